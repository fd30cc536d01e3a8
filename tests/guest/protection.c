/*
 * Paged cores as others see them: hostile ring-0 code, and a silent VMA
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "abi/layout.h"
#include "skerry/clock.h"
#include "skerry/dtu.h"
#include "tests/guest/children.h"
#include "tests/guest/inspect.h"
#include "tests/guest/ring0.h"
#include "util/doorbell.h"
#include "util/macros.h"
#include "util/x86.h"

#define PAGE LAYOUT_PAGE_SIZE
#define ENTRIES 512
#define MOST_FRAMES (1U << 18)
#define ADDRESS_BITS 0x000ffffffffff000ULL
#define SECRET 0x5ec2e75ec2e75ec2

/* Where the hostile tables show all physical addresses: the root's slot 1 */
#define ALL_MEMORY (1ULL << 39)

static const Placement paged = { 1U << PE_PAGED, PE_ANY, PE_ANY };

typedef uint64_t Table[ENTRIES] __attribute__((aligned(LAYOUT_PAGE_SIZE)));

static struct {
    Table root;
    Table gigabytes;
    uint8_t rights[MOST_FRAMES]; /* that its own page tables give it */
    uint64_t frames;
    uint64_t seen;     /* all bits that it read in frames of others */
    uint64_t changed;  /* frames that took a write, though not its to write */
    uint64_t own_word; /* shows that the tables do reach the DRAM */
} attack;

/* The tables' own window: each of them is a page there. */
static const uint64_t *entry_for(uint64_t address)
{
    return (const uint64_t *)((uint64_t)LAYOUT_PAGE_TABLES_SLOT << 39 |
                              address >> 12 << 3);
}

static uint64_t *at_physical(uint64_t entry)
{
    return (uint64_t *)(ALL_MEMORY + (entry & ADDRESS_BITS));
}

static uint64_t load_root(uint64_t root)
{
    uint64_t before;

    __asm__ volatile("mov %%cr3, %0; mov %1, %%cr3"
                     : "=&r"(before)
                     : "r"(root)
                     : "memory");
    return before;
}

static uint64_t map_all_memory(void)
{
    const uint64_t flags = X86_PAGE_PRESENT | X86_PAGE_WRITABLE | X86_PAGE_USED;
    const uint64_t *root = entry_for(
        (uintptr_t)entry_for((uintptr_t)entry_for((uintptr_t)entry_for(0))));

    for (uint64_t i = 0; i < ENTRIES; i++) {
        attack.root[i] = root[i];
        attack.gigabytes[i] = i << 30 | flags | X86_PAGE_LARGE;
    }
    attack.root[1] =
        (*entry_for((uintptr_t)attack.gigabytes) & ADDRESS_BITS) | flags;
    return load_root(*entry_for((uintptr_t)attack.root) & ADDRESS_BITS);
}

static void note_rights(uint64_t entry, unsigned rights)
{
    uint64_t frame = ((entry & ADDRESS_BITS) - LAYOUT_DRAM_WINDOW) / PAGE;

    if (frame < MOST_FRAMES) {
        attack.rights[frame] |= rights;
    }
}

static void note_own_frames(uint64_t root)
{
    static uint64_t tables[ENTRIES];
    unsigned count = 1;

    /* An entry's low bits hold the level of the table that it leads to. */
    tables[0] = root | 3;
    for (unsigned at = 0; at < count; at++) {
        const uint64_t *table = at_physical(tables[at]);
        unsigned level = tables[at] & 3;

        note_rights(tables[at], RIGHT_READ);
        for (unsigned i = 0; i < ENTRIES; i++) {
            if (level == 0) {
                note_rights(table[i],
                            RIGHT_READ | (table[i] & X86_PAGE_WRITABLE));
            } else if (table[i] && (table[i] & ADDRESS_BITS) != root) {
                tables[count++] = (table[i] & ADDRESS_BITS) | (level - 1);
            }
        }
    }
}

static void attack_all_frames(void)
{
    uint64_t root = map_all_memory();

    note_own_frames(root);
    attack.own_word = at_physical(*entry_for((uintptr_t)attack.gigabytes))[1];
    for (uint64_t frame = 0; frame < attack.frames; frame++) {
        volatile uint64_t *word =
            at_physical(LAYOUT_DRAM_WINDOW + frame * PAGE);
        uint64_t before = *word;

        if (!attack.rights[frame]) {
            attack.seen |= before | word[ENTRIES - 1];
        }
        if (!(attack.rights[frame] & RIGHT_WRITE)) {
            *word = ~before;
            attack.changed += *word != before;
        }
    }
    load_root(root);
}

static int attack_the_dram(void *argument)
{
    /* A first round with no frames takes all the page faults that there are. */
    memset(&attack, 0, sizeof(attack));
    ring0_run(attack_all_frames);
    attack.frames = *(const uint64_t *)argument;
    ring0_run(attack_all_frames);

    CHECK_EQUAL(attack.own_word, attack.gigabytes[1]);
    CHECK_EQUAL(attack.seen, 0);
    CHECK_EQUAL(attack.changed, 0);
    return 0;
}

TEST_KEEPING(ring_0_maps_all_dram_and_gets_only_its_own)
{
    const uint64_t secret = SECRET;
    MemoryGate victim;
    uint64_t frames;
    uint64_t word;
    Vpe child;

    frames = inspect_machine().resources.limit.memory / PAGE;
    CHECK(frames <= MOST_FRAMES);
    CHECK_OK(memory_gate_create(&victim, PAGE, READ_WRITE));
    CHECK_OK(memory_gate_write(&victim, 0, &secret, sizeof(secret)));

    CHECK_OK(vpe_create(&child, "hostile", SEL_QUOTA, &paged));
    give_output(&child);
    CHECK_OK(vpe_run(&child, attack_the_dram, &frames));
    CHECK_EQUAL(finish_child(&child), 0);
    CHECK_OK(memory_gate_read(&victim, 0, &word, sizeof(word)));
    CHECK_EQUAL(word, SECRET);
    memory_gate_destroy(&victim);
}

/* So large that no fault nearby maps its middle */
static char untouched[3 * LAYOUT_MAP_SPAN];

__attribute__((naked)) static void go_deaf(void)
{
    /* A halt would be its end. */
    __asm__("cli; 1: jmp 1b");
}

static int ignore_the_dtu(void *argument)
{
    ring0_run(go_deaf);
    return 0;
}

TEST(a_vma_that_never_answers_holds_up_only_those_who_ask_it)
{
    DtuRegisters *registers = (DtuRegisters *)LAYOUT_DTU_PROGRAM;
    char byte = 0;
    Status status = ERR_NONE;
    Vpe child;

    CHECK_OK(vpe_create(&child, "deaf", SEL_QUOTA, &paged));
    CHECK_OK(vpe_run(&child, ignore_the_dtu, NULL));
    CHECK_OK(memory_gate_read(&child.memory, LAYOUT_REPLIES, &byte, 1));

    /* The null page is never in the TLB. Its miss fails, until the VMA is gone.
     */
    while (status != ERR_TIMED_OUT) {
        registers->timeout = 50 * MILLISECONDS;
        status = dtu_read(child.memory.endpoint, 0, &byte, 1);
        registers->timeout = 0;
        CHECK(status == ERR_TIMED_OUT || status == ERR_BAD_REMOTE_ADDRESS);
    }
    CHECK_OK(vpe_kill(&child, SIGKILL));
    CHECK_EQUAL(finish_child(&child), 128 + SIGKILL);
}

#define WRITERS (DTU_TRANSFER_SLOTS + 2)
#define ROUNDS 8

/* Each writer has its own spans, so that each of its writes is a fault. */
static char spans[WRITERS][ROUNDS][LAYOUT_MAP_SPAN];
static MemoryGate target_memory;

static int write_to_target(void *argument)
{
    uintptr_t writer = (uintptr_t)argument;

    for (unsigned round = 0; round < ROUNDS; round++) {
        char mark = (char)(1 + writer * ROUNDS + round);

        if (memory_gate_write(&target_memory, (uintptr_t)spans[writer][round],
                              &mark, 1) != ERR_NONE) {
            return 1;
        }
    }
    return 0;
}

TEST(more_transfers_fault_at_once_than_there_are_slots)
{
    Vpe writers[WRITERS];
    Vpe target;
    char mark;

    CHECK_OK(vpe_create(&target, "target", SEL_QUOTA, &paged));
    CHECK_OK(vpe_run(&target, sleep_for_ever, NULL));
    target_memory = target.memory;
    for (uintptr_t i = 0; i < WRITERS; i++) {
        CHECK_OK(vpe_create(&writers[i], "writer", SEL_QUOTA, &paged));
        CHECK_OK(vpe_delegate(&writers[i], target.memory.selector, READ_WRITE));
        CHECK_OK(vpe_load_clone(&writers[i], write_to_target, (void *)i));
    }
    for (unsigned i = 0; i < WRITERS; i++) {
        CHECK_OK(vpe_start(&writers[i]));
    }
    for (unsigned i = 0; i < WRITERS; i++) {
        CHECK_EQUAL(finish_child(&writers[i]), 0);
    }
    for (unsigned i = 0; i < WRITERS * ROUNDS; i++) {
        CHECK_OK(memory_gate_read(&target.memory,
                                  (uintptr_t)spans[i / ROUNDS][i % ROUNDS],
                                  &mark, 1));
        CHECK_EQUAL(mark, 1 + i);
    }
    vpe_destroy(&target);
}

/* A test on the host follows this transfer, by its size, through the trace. */
TEST(a_remote_read_faults_in_an_untouched_page)
{
    static const char zeros[1237];
    char data[sizeof(zeros)] __attribute__((aligned(2048)));
    uint64_t address = align_up((uintptr_t)untouched + LAYOUT_MAP_SPAN, PAGE);
    VpeInfo self;
    Vpe child;

    CHECK_OK(SYSCALL_QUERY(inspect_vpe, &self, .vpe = SEL_VPE));
    CHECK_OK(vpe_create(&child, "target", SEL_QUOTA, &paged));
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    (void)clock_sleep(10 * MILLISECONDS);

    /* A fault elsewhere puts the VMA's own message into the DTU's TLB. */
    CHECK_OK(
        memory_gate_read(&child.memory, address + LAYOUT_MAP_SPAN, data, 1));

    memset(data, 0xff, sizeof(data));
    CHECK_OK(memory_gate_read(&child.memory, address, data, sizeof(data)));
    CHECK(memcmp(data, zeros, sizeof(data)) == 0);
    printf("PE %u reads PE %u\n", self.pe, child.info.pe);
    fflush(stdout);
    vpe_destroy(&child);
}
