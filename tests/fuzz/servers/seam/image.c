/*
 * What a server gets in place of the start code and the POSIX layer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/seam/image.h"

#include <stdlib.h>

#include "skerry/await.h"
#include "userland/lib/internal.h"

/* More than a server holds with so few clients */
#define PROBED_SELECTORS 512

int main(int argc, char **argv);

#pragma GCC visibility push(hidden)
extern char image_data[], image_data_end[], image_bss[], _end[];
#pragma GCC visibility pop

void *pages_allocate(size_t size)
{
    return program_take_pages(size);
}

void pages_free(void *pages, size_t size)
{
    program_give_back_pages(pages, size);
}

size_t pages_available(void)
{
    return program_pages_left();
}

/* A server waits nowhere but in its loop. */
Status await_any(Await events[], size_t count, uint64_t time_limit)
{
    abort();
}

/* The lowest are given out first, so the last one tells how many are taken. */
static unsigned count_selectors(void)
{
    Selector probes[PROBED_SELECTORS];

    for (unsigned i = 0; i < PROBED_SELECTORS; i++) {
        if (selector_allocate(1, &probes[i]) != ERR_NONE) {
            abort();
        }
    }
    for (unsigned i = 0; i < PROBED_SELECTORS; i++) {
        selector_disown(probes[i], 1);
    }
    return probes[PROBED_SELECTORS - 1] + 1 - PROBED_SELECTORS - SEL_FIRST_OWN;
}

__attribute__((visibility("default"))) const Image IMAGE = {
    main,
    count_selectors,
    { { image_data, image_data_end }, { image_bss, _end } },
};
