/*
 * Copy-on-write clones (thesis 5.12.4)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/support.h"

#define GENERATIONS 3
#define SIZE (20 * PAGE)
#define ORIGINAL 1

/* Each order has its own pages, so three VPEs serve for all six. */
static const unsigned orders[][GENERATIONS] = {
    { 0, 1, 2 }, { 0, 2, 1 }, { 1, 0, 2 },
    { 1, 2, 0 }, { 2, 0, 1 }, { 2, 1, 0 },
};

#define TURNS (LENGTH_OF(orders) * GENERATIONS)

/* In shared memory. It is zero until the last generation exists. */
static volatile unsigned *const turn = (volatile unsigned *)OTHER_AREA;

static void await_turn(unsigned wanted)
{
    while (*turn < wanted) {
        (void)clock_sleep(50 * MICROSECONDS);
    }
}

static void write_in_turn(unsigned generation)
{
    for (unsigned step = 0; step < TURNS; step++) {
        uint64_t address = AREA + step / GENERATIONS * SIZE;

        if (orders[step / GENERATIONS][step % GENERATIONS] == generation) {
            await_turn(step + 1);
            expect_marks(address, SIZE, ORIGINAL + address);
            mark(address, SIZE - PAGE, 100 + generation);
            *turn = step + 2;
        }
    }
    await_turn(TURNS + 1);
    for (uint64_t at = AREA; at < AREA + LENGTH_OF(orders) * SIZE; at += SIZE) {
        uint64_t last = at + SIZE - PAGE;

        expect_marks(at, SIZE - PAGE, 100 + generation);
        expect_marks(last, PAGE, ORIGINAL + last);
    }
}

static int descend(void *argument)
{
    unsigned generation = *(unsigned *)argument;
    Vpe child;

    if (generation == GENERATIONS - 1) {
        *turn = 1;
        write_in_turn(generation);
        return 0;
    }
    child_start(&child, NULL, descend, &(unsigned){ generation + 1 });
    write_in_turn(generation);
    child_join(&child);
    return 0;
}

PAGER_TEST(clones_of_clones_can_be_written_in_every_order)
{
    map_zeros(OTHER_AREA, PAGE, MAPPING_SHARED);
    map_zeros(AREA, LENGTH_OF(orders) * SIZE, 0);
    mark(AREA, LENGTH_OF(orders) * SIZE, ORIGINAL + AREA);
    descend(&(unsigned){ 0 });
}

static int read_in_place(void *free_before)
{
    expect_marks(AREA, 4 * MIB, ORIGINAL);
    CHECK(own_usage().free > *(uint64_t *)free_before - MIB);
    CHECK_OK(try_transfer(AREA + PAGE, RIGHT_WRITE));
    CHECK_EQUAL(*byte_at(AREA + PAGE), 0);
    return 0;
}

PAGER_TEST(a_clone_copies_only_what_it_or_its_dtu_writes)
{
    map_zeros(AREA, 4 * MIB, 0);
    mark(AREA, 4 * MIB, ORIGINAL);
    child_run(NULL, read_in_place, &(uint64_t){ own_usage().free });
    expect_marks(AREA, 4 * MIB, ORIGINAL);
}

static int move_and_write(void *unused)
{
    CHECK_OK(pager_move(PAGER_OWN_SPACE, AREA + 4 * PAGE, SIZE - 4 * PAGE,
                        OTHER_AREA, SIZE - 4 * PAGE));
    CHECK_OK(pager_protect(PAGER_OWN_SPACE, OTHER_AREA, PAGE, READ_WRITE));
    expect_marks(OTHER_AREA, 4 * PAGE, ORIGINAL + 4 * PAGE);
    mark(OTHER_AREA, SIZE - 4 * PAGE, 2);
    return 0;
}

PAGER_TEST(moved_pages_stay_as_shared_or_private_as_they_were)
{
    map_zeros(AREA, SIZE, 0);
    mark(AREA, 8 * PAGE, ORIGINAL);
    child_run(NULL, move_and_write, NULL);
    expect_marks(AREA, 8 * PAGE, ORIGINAL);

    map_zeros(AREA, SIZE, MAPPING_SHARED);
    mark(AREA, 8 * PAGE, ORIGINAL);
    child_run(NULL, move_and_write, NULL);
    CHECK_OK(pager_discard(PAGER_OWN_SPACE, AREA, SIZE));
    expect_marks(AREA, 4 * PAGE, ORIGINAL);
    expect_marks(AREA + 4 * PAGE, SIZE - 4 * PAGE, 2);
}

static int send_twice(void *gate)
{
    ReceiveGate own;

    CHECK_OK(receive_gate_create(&own, 2, 8));
    CHECK_OK(receive_gate_activate(&own));
    CHECK_OK(send_gate_send(gate, "second", 7));
    CHECK_OK(send_gate_send(gate, "third", 6));
    return 0;
}

PAGER_TEST(a_vpe_with_receive_gates_can_be_cloned)
{
    static const char *const expected[] = { "first", "second", "third" };
    ReceiveGate receiver;
    SendGate mine;
    SendGate theirs;
    Message message;
    Vpe child;

    CHECK_OK(receive_gate_create(&receiver, 4, 8));
    CHECK_OK(receive_gate_activate(&receiver));
    CHECK_OK(send_gate_create(&mine, &receiver, 0, 1));
    CHECK_OK(send_gate_create(&theirs, &receiver, 0, 2));
    CHECK_OK(send_gate_send(&mine, "first", 6));

    CHECK_OK(vpe_create(&child, "sender", SEL_QUOTA, NULL));
    CHECK_OK(vpe_delegate(&child, theirs.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&child, send_twice, &theirs));
    child_join(&child);
    for (size_t i = 0; i < LENGTH_OF(expected); i++) {
        CHECK_OK(receive_gate_fetch(&receiver, &message));
        CHECK_STRING(message.data, expected[i]);
    }
}
