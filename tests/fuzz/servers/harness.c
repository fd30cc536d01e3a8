/*
 * The course of one input, and the checks that are the same for all servers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/harness.h"

#include "tests/fuzz/servers/heap.h"
#include "tests/fuzz/servers/hostile.h"
#include "tests/fuzz/servers/port.h"

#define SEEDS 48
#define SEED_SIZE 512

typedef struct Census {
    Resources kernel;
    Holdings servers;
} Census;

void fuzz_set_up(void)
{
    programs_set_up();
    fuzz_add_random_seeds(SEEDS, SEED_SIZE);
    if (subject.set_up) {
        subject.set_up();
    }
}

Resources take_quota(Input *input, uint64_t memory)
{
    static const Resources quotas[] = {
        { 24 << 20, 1024, 12 },
        { 24 << 20, 1024, 12 },
        { 768 << 10, 1024, 12 },
        { 24 << 20, 128, 12 },
    };
    Resources quota = TAKE_ONE_OF(input, quotas);

    quota.memory += memory;
    return quota;
}

static Census take_census(void)
{
    assert_ok(ASK(&witness, INSPECT_MACHINE, InspectMachine, SEL_QUOTA));
    return (Census){ reply.quota.used, programs_holdings() };
}

static void check_census(Census before)
{
    Census after = take_census();

    REQUIRE(after.kernel.vpes == before.kernel.vpes);
    REQUIRE(after.kernel.memory == before.kernel.memory);
    REQUIRE(after.kernel.objects == before.kernel.objects);
    REQUIRE(after.servers.selectors == before.servers.selectors);
    REQUIRE(after.servers.messages == before.servers.messages);
    REQUIRE(after.servers.heap_blocks == before.servers.heap_blocks);
    REQUIRE(after.servers.pages == before.servers.pages);
}

static void check_machine(void)
{
    assert_kernel_invariants();
    REQUIRE(programs_are_idle());
}

/* The moves that follow happen in the middle of a server's handler. */
static void make_moves_in_stall(Input *input)
{
    programs_stall_at(1 + take_below(input, 12));
    for (unsigned moves = 2 + take_below(input, 3); moves > 0; moves--) {
        hostile_move(input, false);
    }
    programs_go_on();
    board_settle();
}

/* Often enough to come to a limit of the server's */
static void repeat_move(Input *input)
{
    unsigned times = 2 + take_below(input, 48);
    const Input move = *input;

    while (times-- > 0) {
        *input = move;
        hostile_move(input, true);
    }
}

static void make_moves(Input *input)
{
    while (input->size > 0) {
        uint8_t kind = take_byte(input);

        if (kind >= 240) {
            make_moves_in_stall(input);
        } else if (kind >= 236) {
            repeat_move(input);
        } else {
            heap_fail_at(kind >= 228 ? 1 + kind % 4 : 0);
            hostile_move(input, true);
            heap_fail_at(0);
        }
        REQUIRE(programs_are_idle());
    }
}

void fuzz_run(Input *input)
{
    port_reset();
    board_boot(take_bool(input) ? CORE_HEADERS : 2 * CORE_HEADERS);
    hostiles_reset();
    subject.start(input);
    subject.check_old();
    subject.check_new();

    Census before = take_census();

    hostiles_arrive();
    make_moves(input);
    check_machine();
    subject.check_old();

    hostiles_leave();
    if (subject.clean_up) {
        subject.clean_up();
    }
    subject.check_new();
    subject.check_old();
    check_machine();
    check_census(before);
    programs_end();
}
