/*
 * map-sparsely: maps 1 GiB, and touches 10 MiB that are spread over all of it
 *
 * Before and after, it waits for a line, so that the host can look at its own
 * memory. The same executable runs on Skerry and on Linux.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/bench/expect.h"

#define SIZE (1UL << 30)
#define PIECES 128
#define PIECE_SIZE ((10UL << 20) / PIECES)

static void pause_at(const char *point)
{
    char line[8];

    printf("%s\n", point);
    expect(fflush(stdout) == 0 && fgets(line, sizeof(line), stdin), "pausing");
}

static void touch_sparsely(size_t size)
{
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    expect(pages != MAP_FAILED, "mapping");
    for (size_t at = 0; at < size; at += SIZE / PIECES) {
        memset(pages + at, 1, PIECE_SIZE);
    }
}

int main(void)
{
    /* QEMU's translated code grows 2 MiB at a time, so all of it runs first. */
    touch_sparsely(SIZE / PIECES);
    pause_at("ready");

    pause_at("start");
    touch_sparsely(SIZE);
    pause_at("stop");
    return 0;
}
