/*
 * What the tool does with a mounted image
 *
 * Those that change it end the program at the first error, so that nothing is
 * saved. Those that read it complain, carry on, and return false.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_COMMANDS_H
#define TOOL_COMMANDS_H

#include "images/tool/image.h"

/* Follows `host` if it is a symbolic link, but none below it. */
void add_path(const Image *image, const char *host, const char *path);

/* The kinds and their arguments are in the usage text. */
void build_entry(const Image *image, const char *kind, const char *path,
                 const char *argument);

/* Follows both if they are symbolic links, but none below them. */
bool extract_path(const Image *image, const char *path, const char *host);

bool list_path(const Image *image, const char *path);

#endif
