/*
 * page-costs B|C: TLB misses of a DTU, and page faults (thesis 5.13.4)
 *
 * On type C the pages are the program's own. On type B they are a request
 * accelerator's, and the program reaches them through that PE's DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "abi/layout.h"
#include "skerry/capability.h"
#include "skerry/offload.h"
#include "tests/bench/expect.h"
#include "tests/bench/region.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE
#define WORD sizeof(uint64_t)
#define MISS_PAGES 16
#define FAULT_PAGES 64

static Offload accelerator;
static bool is_type_b;

/* Page N starts with the word N + 1, in both. */
static MemoryGate frames;
static int file;
static uint64_t ticket;

/* Far from all else, and in one page table */
static uint64_t fresh_addresses(void)
{
    static uint64_t next = OFFLOAD_FIRST_ADDRESS / 2;

    return next += LAYOUT_MAP_SPAN;
}

static uint64_t load(uint64_t address)
{
    uint64_t word;

    if (!is_type_b) {
        return *(volatile uint64_t *)address;
    }
    expect_done(memory_gate_read(&accelerator.vpe.memory, address, &word, WORD),
                "reading a word");
    return word;
}

static void store(uint64_t address, uint64_t word)
{
    if (is_type_b) {
        expect_done(
            memory_gate_write(&accelerator.vpe.memory, address, &word, WORD),
            "writing a word");
    } else {
        *(volatile uint64_t *)address = word;
    }
}

/* TLB misses */

/* Has the DTU of the PE under test read a word of each page. */
static void read_by_dtu(const char *region, uint64_t start, bool is_scattered)
{
    uint64_t words[MISS_PAGES];

    region_begin(region);
    for (unsigned page = 0; page < MISS_PAGES; page++) {
        uint64_t address = start + page * PAGE;

        if (is_type_b) {
            words[page] = load(address);
        } else {
            expect_done(memory_gate_write(&frames,
                                          FAULT_PAGES * PAGE + page * WORD,
                                          (void *)address, WORD),
                        "sending a word");
        }
    }
    region_end(region);
    if (!is_type_b) {
        expect_done(
            memory_gate_read(&frames, FAULT_PAGES * PAGE, words, sizeof(words)),
            "fetching the words");
    }
    for (unsigned page = 0; page < MISS_PAGES; page++) {
        expect(words[page] == (page << is_scattered) + 1, "finding a word");
    }
}

/* The second pass is the first without its misses. */
static void miss(const char *name, bool is_scattered)
{
    /* One buffer for both names: a mark's cost depends on its alignment. */
    char region[32];
    Selector vpe = is_type_b ? accelerator.vpe.selector : SEL_VPE;
    uint64_t start = fresh_addresses();

    for (unsigned page = 0; page < MISS_PAGES; page++) {
        expect_done(vpe_map(vpe, start + page * PAGE, &frames,
                            (page << is_scattered) * PAGE, PAGE, RIGHT_READ),
                    "mapping a frame");
    }
    snprintf(region, sizeof(region), "%s cold", name);
    read_by_dtu(region, start, is_scattered);
    snprintf(region, sizeof(region), "%s warm", name);
    read_by_dtu(region, start, is_scattered);
}

/* Page faults */

/* A gap follows each mapping, so no fault can map more than one of them. */
static uint64_t page_address(uint64_t start, unsigned page, unsigned run)
{
    return start + (page / run * 2 * run + page % run) * PAGE;
}

static void fault(const char *region, bool is_file, unsigned run)
{
    AddressSpace space = is_type_b ? accelerator.space : PAGER_OWN_SPACE;
    uint64_t start = fresh_addresses();

    for (unsigned page = 0; page < FAULT_PAGES; page += run) {
        const PagerMapping mapping = {
            .address = page_address(start, page, run),
            .size = run * PAGE,
            .rights = RIGHT_READ | RIGHT_WRITE,
            .ticket = is_file ? ticket : 0,
            .offset = is_file ? page * PAGE : 0,
        };

        expect_done(pager_map(space, &mapping, 1), "mapping");
    }
    region_begin(region);
    for (unsigned page = 0; page < FAULT_PAGES; page++) {
        store(page_address(start, page, run) + WORD, page);
    }
    region_end(region);
    for (unsigned page = 0; page < FAULT_PAGES; page++) {
        uint64_t address = page_address(start, page, run);

        expect(load(address) == (is_file ? page + 1 : 0) &&
                   load(address + WORD) == page,
               "finding a page's words");
    }
    /* The pager then forgets the file, and has to ask its server again. */
    expect_done(pager_unmap(space, start, LAYOUT_MAP_SPAN), "unmapping");
}

static void make_data(void)
{
    static uint64_t pages[FAULT_PAGES + 1][PAGE / WORD];

    for (unsigned page = 0; page < FAULT_PAGES; page++) {
        pages[page][0] = page + 1;
    }
    expect_done(
        memory_gate_create(&frames, sizeof(pages), RIGHT_READ | RIGHT_WRITE),
        "allocating frames");
    expect_done(memory_gate_write(&frames, 0, pages, sizeof(pages)),
                "filling them");
    file = open("pages", O_RDWR | O_CREAT | O_TRUNC, 0644);
    expect(write(file, pages, sizeof(pages)) == sizeof(pages), "writing");
    expect_done(pager_file_ticket(file, &ticket), "getting a ticket");
}

int main(int argc, char **argv)
{
    static const unsigned runs[] = { 1, 4, FAULT_PAGES };

    expect(argc == 2 && (!strcmp(argv[1], "B") || !strcmp(argv[1], "C")),
           "usage: page-costs B|C");
    is_type_b = argv[1][0] == 'B';
    if (is_type_b) {
        expect_done(offload_open(&accelerator, "fft1d"), "opening fft1d");
    }
    make_data();

    miss("warm-up", true);
    miss("scattered", true);
    miss("contiguous", false);

    fault("warm-up", false, 1);
    fault("warm-up", true, 1);
    for (unsigned i = 0; i < LENGTH_OF(runs); i++) {
        char region[32];

        snprintf(region, sizeof(region), "anonymous %u", runs[i]);
        fault(region, false, runs[i]);
        snprintf(region, sizeof(region), "file %u", runs[i]);
        fault(region, true, runs[i]);
    }
    return 0;
}
