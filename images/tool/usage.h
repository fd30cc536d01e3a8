/*
 * The image tool's command line
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_USAGE_H
#define TOOL_USAGE_H

#define USAGE                                                                  \
    "usage: skerry-image COMMAND [OPTION]... [--] IMAGE [ARGUMENT]...\n"       \
    "\n"                                                                       \
    "  new IMAGE                     make an empty image; IMAGE must be new\n" \
    "  add IMAGE [HOST PATH]...      copy files and trees in\n"                \
    "  extract IMAGE [PATH HOST]...  copy files and trees out\n"               \
    "  ls IMAGE [PATH]               list a file or a whole tree\n"            \
    "  check IMAGE                   verify checksum and structure\n"          \
    "  build IMAGE [ENTRY]...        make an image whose times are all 0:\n"   \
    "      file PATH HOST | symlink PATH TARGET |\n"                           \
    "      directory PATH OCTAL-MODE | device PATH MAJOR:MINOR\n"              \
    "\n"                                                                       \
    "  --capacity BYTES  the volume's room, in place of the image's own\n"     \
    "                    (512 MiB for a new one); the content must fit\n"      \
    "  --output FILE     add: write to FILE, and leave IMAGE as it is\n"       \
    "  --at DIRECTORY    where the guest mounts the volume (default /);\n"     \
    "                    a relative PATH starts there\n"                       \
    "\n"                                                                       \
    "Missing parent directories are made, files replaced and directories\n"    \
    "merged. A file copied to a directory goes into it. Every command\n"       \
    "checks the image first, and an image is replaced atomically. An error\n"  \
    "is one line, FILE: CAUSE, and status 1.\n"

#endif
