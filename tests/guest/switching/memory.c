/*
 * Accesses to the memory of VPEs that are not on their PEs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

/* The end of this page is pinned, and nobody's. */
#define PINNED (LAYOUT_HELPER_PAGE + PAGE / 2)
#define PINNED_SIZE (PAGE / 2)

static uint64_t buffer[ARENA_SIZE / sizeof(uint64_t)];

static void check_round_trip(Actor *target, uint64_t address, size_t size)
{
    pattern_fill(buffer, size, address);
    CHECK_OK(memory_gate_write(&target->vpe.memory, address, buffer, size));
    pattern_fill(buffer, size, 0);
    CHECK_OK(memory_gate_read(&target->vpe.memory, address, buffer, size));
    pattern_check(buffer, size, address);
}

static void check_at_the_cut(uintptr_t address)
{
    while (!is_cut()) {
        progress();
    }
    pattern_check((void *)address, address == PINNED ? PINNED_SIZE : ARENA_SIZE,
                  address);
}

static void check_access_past_a_hog(uint64_t address, size_t size)
{
    Actor *target = actor_start(0, LOW, check_at_the_cut, address);
    uint64_t before;
    Actor *hog;

    await_progress(target, 2);
    hog = start_spinner(0, MIDDLE);
    check_round_trip(target, address, size);

    /* What priority it was lent for that is gone again. */
    await_progress(hog, 2);
    before = progress_of(target);
    await_progress(hog, 50);
    CHECK_EQUAL(progress_of(target), before);
    CHECK_EQUAL(schedule_of(target).priority, LOW);
    call_cut();
    actor_destroy(hog);
    actor_finish(target);
}

SCENE(pinned_memory_is_reached_though_a_hog_keeps_its_vpe_waiting)
{
    check_access_past_a_hog(PINNED, PINNED_SIZE);
}

SCENE(untouched_memory_is_reached_though_a_hog_keeps_its_vpe_waiting)
{
    check_access_past_a_hog((uintptr_t)arena, ARENA_SIZE);
}

SCENE(an_access_to_a_sleeping_vpe_does_not_end_its_sleep)
{
    Actor *target = actor_start(0, MIDDLE, napper, 3600 * SECONDS);
    Actor *other = start_spinner(0, LOW);

    AWAIT(progress_of(target) == 1 && schedule_of(target).state == RUN_BLOCKED);
    check_round_trip(target, (uintptr_t)arena, ARENA_SIZE);
    await_progress(other, 2);
    AWAIT(schedule_of(target).state == RUN_BLOCKED);
    CHECK_EQUAL(progress_of(target), 1);
}

SCENE(a_bad_access_to_a_suspended_vpe_fails_for_the_accessor_alone)
{
    Actor *target = start_spinner(0, LOW);
    Actor *hog = start_spinner(0, MIDDLE);
    MemoryGate *memory = &target->vpe.memory;

    if (stage.is_paged) {
        CHECK_STATUS(memory_gate_read(memory, 0, buffer, 8),
                     ERR_BAD_REMOTE_ADDRESS);
        CHECK_STATUS(memory_gate_write(memory, UNMAPPED, buffer, ARENA_SIZE),
                     ERR_BAD_REMOTE_ADDRESS);
        CHECK_STATUS(memory_gate_write(memory, LAYOUT_HELPER, buffer, 8),
                     ERR_BAD_REMOTE_ADDRESS);
    } else {
        CHECK_STATUS(memory_gate_write(memory, target->vpe.info.memory_size - 8,
                                       buffer, 16),
                     ERR_OUT_OF_BOUNDS);
    }
    CHECK_STATUS(memory_gate_read(memory, PINNED, (void *)UNMAPPED, 8),
                 ERR_BAD_LOCAL_ADDRESS);
    actor_destroy(hog);
    await_progress(target, 2);
}

/* More than there are transfer slots, from the target's own PE and another */
#define ACCESSORS (DTU_TRANSFER_SLOTS + 1)

SCENE(accesses_get_through_while_both_ends_are_switched)
{
    Actor *target = start_spinner(0, MIDDLE);
    Access access = { target->vpe.memory, 0, ARENA_SIZE / 8 };
    Actor *accessors[ACCESSORS];

    scene_share(access.memory.selector);
    for (unsigned i = 0; i < ACCESSORS; i++, access.offset += access.size) {
        accessors[i] = actor_create(i, MIDDLE);
        actor_load(accessors[i], accessor, (uintptr_t)&access);
    }
    for (unsigned i = 0; i < ACCESSORS; i++) {
        CHECK_OK(vpe_start(&accessors[i]->vpe));
    }
    for (unsigned i = 0; i < ACCESSORS; i++) {
        AWAIT(progress_of(accessors[i]) >= 4);
    }
    call_cut();
    for (unsigned i = 0; i < ACCESSORS; i++) {
        actor_finish(accessors[i]);
    }
}

SCENE(two_vpes_on_one_pe_fault_in_each_others_memory)
{
    Actor *actors[] = { actor_create(0, MIDDLE), actor_create(0, MIDDLE) };

    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        Access access = { actors[!i]->vpe.memory, ARENA_SIZE / 2,
                          ARENA_SIZE / 4 };

        CHECK_OK(
            vpe_delegate(&actors[i]->vpe, access.memory.selector, READ_WRITE));
        actor_load(actors[i], accessor, (uintptr_t)&access);
    }
    for (unsigned i = 0; i < LENGTH_OF(actors); i++) {
        CHECK_OK(vpe_start(&actors[i]->vpe));
    }
    AWAIT(progress_of(actors[0]) >= 3 && progress_of(actors[1]) >= 3);

    /* One must not outlive the other, and find it gone. */
    start_spinner(0, HIGH);
}

static void write_until_revoked(uintptr_t memory)
{
    Status status;

    while ((status = memory_gate_write((MemoryGate *)memory, 0, arena, PAGE)) ==
           ERR_NONE) {
        progress();
    }
    CHECK_STATUS(status, ERR_REVOKED);
}

SCENE(a_revocation_reaches_the_endpoint_of_a_suspended_vpe)
{
    MemoryGate memory;
    Actor *writer;
    Actor *hog;

    CHECK_OK(memory_gate_create(&memory, PAGE, READ_WRITE));
    scene_share(memory.selector);
    pattern_fill(arena, PAGE, 1);
    writer = actor_start(0, LOW, write_until_revoked, (uintptr_t)&memory);
    await_progress(writer, 2);
    hog = start_spinner(0, MIDDLE);

    CHECK_OK(SYSCALL(revoke, .first = memory.selector, .count = 1,
                     .flags = REVOKE_CHILDREN_ONLY));
    CHECK_OK(memory_gate_clear(&memory, 0, PAGE));
    actor_destroy(hog);
    actor_finish(writer);
    CHECK_OK(memory_gate_read(&memory, 0, buffer, PAGE));
    CHECK_EQUAL(buffer[0] | buffer[PAGE / sizeof(uint64_t) - 1], 0);
    memory_gate_destroy(&memory);
}

static void read_for_ever(uintptr_t address)
{
    for (;;) {
        (void)*(const volatile uint64_t *)address;
        progress();
    }
}

SCENE(a_page_that_is_unmapped_while_its_vpe_is_suspended_is_gone,
      ONLY_IF(stage_is_paged))
{
    MemoryGate memory;
    Actor *reader;
    Actor *hog;

    CHECK_OK(memory_gate_create(&memory, PAGE, READ_WRITE));
    reader = actor_create(0, LOW);
    reader->may_die = true;
    actor_load(reader, read_for_ever, UNMAPPED);
    CHECK_OK(
        vpe_map(reader->vpe.selector, UNMAPPED, &memory, 0, PAGE, RIGHT_READ));
    CHECK_OK(vpe_start(&reader->vpe));
    await_progress(reader, 2);
    hog = start_spinner(0, MIDDLE);

    memory_gate_destroy(&memory);
    CHECK_STATUS(memory_gate_read(&reader->vpe.memory, UNMAPPED, buffer, 8),
                 ERR_BAD_REMOTE_ADDRESS);
    actor_destroy(hog);
    CHECK_OK(vpe_wait(&reader->vpe));
    CHECK_EQUAL(reader->vpe.info.exit.cause, EXIT_CAUSE_FAULTED);
    CHECK_EQUAL(reader->vpe.info.exit.address, UNMAPPED);
}
