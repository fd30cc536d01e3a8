/*
 * What a VPE has in its core and its memory is still there after a switch
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>
#include <sys/mman.h>

#include "tests/guest/switching/core.h"
#include "tests/guest/switching/traffic.h"

#define ROUNDS 4

static void hold_spinning(uintptr_t unused)
{
    repeat_preempted(core_hold_spinning);
}

SCENE(all_registers_survive_preemption)
{
    Actor *first = actor_start(0, MIDDLE, hold_spinning, 0);
    Actor *second = actor_start(0, MIDDLE, hold_spinning, 0);

    await_progress(first, ROUNDS);
    AWAIT(progress_of(second) >= ROUNDS);
}

static void hold_sleeping(uintptr_t unused)
{
    for (;;) {
        core_hold_sleeping(1 + random_below(200 * MICROSECONDS));
        progress();
    }
}

SCENE(all_registers_survive_a_sleep_while_others_run)
{
    Actor *sleeper = actor_start(0, HIGH, hold_sleeping, 0);
    uint64_t before;

    actor_start(0, MIDDLE, hold_spinning, 0);
    await_progress(sleeper, 1);
    before = schedule_of(sleeper).switches;
    AWAIT(schedule_of(sleeper).switches > before + 4 * ROUNDS);
    await_progress(sleeper, 2);
}

#define PAGES 32

/*
 * Both actors have these pages at the same address. Few change between two
 * switches, by the core or by the DTU, and some become zeros again.
 */
static void change_pages(uintptr_t unused)
{
    static const char zeros[PAGE];
    MemoryGate self = { .selector = SEL_MEMORY };
    char *pages = fresh_pages(PAGES * PAGE);
    uint64_t numbers[PAGES] = { 0 };

    for (unsigned round = 0;; round++) {
        size_t chosen = random_below(PAGES);
        char *page = pages + chosen * PAGE;

        numbers[chosen] = round % 4 == 3 ? 0 : 1 + random_below(UINT32_MAX);
        if (!numbers[chosen]) {
            CHECK_OK(memory_gate_clear(&self, (uintptr_t)page, PAGE));
        } else if (round % 2) {
            pattern_fill(arena, PAGE, numbers[chosen]);
            CHECK_OK(memory_gate_write(&self, (uintptr_t)page, arena, PAGE));
        } else {
            pattern_fill(page, PAGE, numbers[chosen]);
        }
        take_turns();
        for (size_t i = 0; i < PAGES; i++) {
            if (numbers[i]) {
                pattern_check(pages + i * PAGE, PAGE, numbers[i]);
            } else {
                CHECK(memcmp(pages + i * PAGE, zeros, 64) == 0);
            }
        }
        progress();
    }
}

SCENE(each_vpe_finds_its_own_memory_as_it_left_it)
{
    Actor *first = actor_start(0, MIDDLE, change_pages, 0);
    Actor *second = actor_start(0, MIDDLE, change_pages, 0);

    await_progress(second, 4 * ROUNDS);
    CHECK(progress_of(first) > 0);
    CHECK(schedule_of(second).switches >= ROUNDS);
}

/* Both actors have this function at the same address, with other code in it. */
static void run_own_code(uintptr_t number)
{
    const uint8_t code[] = { 0xb8, number, 0, 0, 0, 0xc3 }; /* MOV, RET */
    void *page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(page != MAP_FAILED);
    memcpy(page, code, sizeof(code));
    for (;;) {
        CHECK_EQUAL(((int (*)(void))page)(), number);
        progress();
        take_turns();
    }
}

SCENE(each_vpe_runs_its_own_code)
{
    Actor *first = actor_start(0, MIDDLE, run_own_code, 1);
    Actor *second = actor_start(0, MIDDLE, run_own_code, 2);

    await_progress(second, ROUNDS);
    await_progress(first, ROUNDS);
}
