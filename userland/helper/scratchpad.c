/*
 * Page tables for a core with a scratchpad
 *
 * Long mode cannot do without them. They translate nothing, and only leave out
 * what a program reaches by mistake: the first pages, the gap below the stack,
 * and what lies past the end of the scratchpad.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "helper.h"

#define LARGE_PAGE ((uint64_t)X86_TABLE_ENTRIES * LAYOUT_PAGE_SIZE)

/* Marked as used, or the core would write that into them. */
#define FOR_HELPER (X86_PAGE_PRESENT | X86_PAGE_WRITABLE | X86_PAGE_USED)
#define FOR_PROGRAM (FOR_HELPER | X86_PAGE_USER)

typedef uint64_t Table[X86_TABLE_ENTRIES]
    __attribute__((aligned(LAYOUT_PAGE_SIZE)));

static Table root, gigabytes, large_pages, first_pages, last_pages;

static void map(uint64_t *table, uint64_t page_size, uint64_t start,
                uint64_t end, uint64_t flags)
{
    for (uint64_t address = start; address < end; address += page_size) {
        table[address / page_size % X86_TABLE_ENTRIES] = address | flags;
    }
}

static void map_first_pages(uint64_t start, uint64_t end, uint64_t flags)
{
    map(first_pages, LAYOUT_PAGE_SIZE, start, end, flags);
}

uint64_t scratchpad_map(uint64_t memory_size)
{
    uint64_t whole = memory_size - memory_size % LARGE_PAGE;

    _Static_assert(LAYOUT_STACK == LARGE_PAGE, "the stack is a large page");
    _Static_assert(LAYOUT_MAX_SCRATCHPAD <= X86_TABLE_ENTRIES * LARGE_PAGE,
                   "one directory covers the scratchpad");

    map_first_pages(LAYOUT_DTU_PROGRAM,
                    LAYOUT_DTU_PROGRAM + LAYOUT_DTU_SET_SIZE, FOR_PROGRAM);
    map_first_pages(LAYOUT_DTU_HELPER, LAYOUT_REPLIES, FOR_HELPER);
    map_first_pages(LAYOUT_REPLIES, LAYOUT_POSIX_END, FOR_PROGRAM);
    large_pages[0] = (uint64_t)first_pages | FOR_PROGRAM;

    map(large_pages, LARGE_PAGE, LAYOUT_STACK, whole,
        FOR_PROGRAM | X86_PAGE_LARGE);
    if (whole < memory_size) {
        map(last_pages, LAYOUT_PAGE_SIZE, whole, memory_size, FOR_PROGRAM);
        large_pages[whole / LARGE_PAGE] = (uint64_t)last_pages | FOR_PROGRAM;
    }

    gigabytes[0] = (uint64_t)large_pages | FOR_PROGRAM;
    root[0] = (uint64_t)gigabytes | FOR_PROGRAM;
    return (uint64_t)root;
}
