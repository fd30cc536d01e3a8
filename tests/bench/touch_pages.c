/*
 * touch-pages MILLISECONDS: maps 16 MiB, writes to each page, and unmaps it
 *
 * The same executable runs on Skerry and on Linux.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stddef.h>
#include <sys/mman.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

#define PAGE_SIZE 4096UL
#define SIZE (16UL << 20)

static unsigned long touch_pages(void)
{
    volatile char *pages = mmap(NULL, SIZE, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    expect(pages != MAP_FAILED, "mapping");
    for (size_t at = 0; at < SIZE; at += PAGE_SIZE) {
        pages[at] = 1;
        expect(pages[at + 1] == 0, "finding zeros");
    }
    expect(munmap((void *)pages, SIZE) == 0, "unmapping");
    return SIZE / PAGE_SIZE;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: touch-pages MILLISECONDS");
    measure(touch_pages, argv[1]);
    return 0;
}
