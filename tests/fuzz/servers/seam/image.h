/*
 * A server for the host: a shared object, with a native library of its own
 *
 * So two servers can run side by side, and no name of theirs meets one of the
 * kernel's.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_SEAM_IMAGE_H
#define TESTS_FUZZ_SERVERS_SEAM_IMAGE_H

#include <stddef.h>

#define IMAGE_SECTIONS 2

typedef struct Section {
    char *start;
    char *end;
} Section;

typedef struct Image {
    int (*main)(int argc, char **argv);
    unsigned (*count_selectors)(void);

    /* Its variables. The counters of coverage lie between the two. */
    Section sections[IMAGE_SECTIONS];
} Image;

extern const Image fs_image, pager_image, pipe_image, process_image,
    terminal_image;

/* What program.c gives it for memory, beside malloc */
void *program_take_pages(size_t size);
void program_give_back_pages(void *pages, size_t size);
size_t program_pages_left(void);

#endif
