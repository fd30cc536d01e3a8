/*
 * The steps of adding a file that building an image takes too
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TOOL_ADD_H
#define TOOL_ADD_H

#include "images/tool/image.h"

/* Removes the file that has the name, if any. `path` is for messages. */
void make_way(const Image *image, DiskName name, const char *path);

/*
 * Copies a file to a free name, with the mode 0755 or 0644. Nothing of the
 * host's umask or clock shows.
 */
void add_contents(const Image *image, const char *host, const char *path,
                  DiskName name);

#endif
