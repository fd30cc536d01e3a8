/*
 * The library's semaphores, on a board with the unit or without
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/time.h>

#include "skerry/semaphore.h"
#include "tests/guest/switching/scene.h"

#define WAITERS 4
#define ROUNDS 60

static Semaphore semaphore;
static MemoryGate counter;

static void share_semaphore(uint32_t value, uint32_t maximum)
{
    CHECK_OK(semaphore_create(&semaphore, value, maximum));
    scene_share(semaphore.selector);
}

static SemaphoreInfo info_of(const Semaphore *subject)
{
    SemaphoreInfo info;

    CHECK_OK(semaphore_inspect(subject, &info));
    return info;
}

static void check_value_and_destroy(uint32_t value)
{
    CHECK_EQUAL(info_of(&semaphore).value, value);
    CHECK_EQUAL(info_of(&semaphore).waiters, 0);
    semaphore_destroy(&semaphore);
}

static unsigned unit_slots(void)
{
    return inspect_machine().semaphore_slots;
}

static void waiter(uintptr_t expected)
{
    CHECK_STATUS(semaphore_down(&semaphore, NO_TIME_LIMIT), (Status)expected);
}

static Actor *line_up(uint64_t place, unsigned priority, Status expected)
{
    uint32_t before = info_of(&semaphore).waiters;
    Actor *actor = actor_start(place, priority, waiter, expected);

    AWAIT(info_of(&semaphore).waiters > before);
    return actor;
}

static void release(Actor *actor)
{
    CHECK_OK(semaphore_up(&semaphore));
    actor_finish(actor);
}

TEST(a_semaphore_counts_up_to_its_maximum)
{
    CHECK_STATUS(semaphore_create(&semaphore, 0, 0), ERR_BAD_ARGUMENT);
    CHECK_STATUS(semaphore_create(&semaphore, 2, 1), ERR_BAD_ARGUMENT);
    for (uint32_t maximum = 1; maximum <= 3; maximum++) {
        CHECK_OK(semaphore_create(&semaphore, maximum - 1, maximum));
        CHECK_OK(semaphore_up(&semaphore));
        CHECK_STATUS(semaphore_up(&semaphore), ERR_SEMAPHORE_FULL);
        CHECK_OK(semaphore_try_down(&semaphore));
        for (uint32_t left = maximum - 1; left > 0; left--) {
            CHECK_OK(semaphore_down(&semaphore, 1));
        }
        CHECK_STATUS(semaphore_try_down(&semaphore), ERR_WOULD_BLOCK);
        check_value_and_destroy(0);
    }
}

TEST(a_copy_has_the_rights_given_and_ends_with_its_source)
{
    Semaphore copy = { .selector = new_selector() };

    CHECK_OK(semaphore_create(&semaphore, 0, 1));
    CHECK_OK(SYSCALL(obtain, .vpe = SEL_VPE, .source = semaphore.selector,
                     .destination = copy.selector, .count = 1,
                     .rights = RIGHT_UP));
    CHECK_OK(semaphore_up(&copy));
    CHECK_STATUS(semaphore_try_down(&copy), ERR_NO_RIGHT);
    check_value_and_destroy(1);
    CHECK_STATUS(semaphore_up(&copy), ERR_REVOKED);
    semaphore_destroy(&copy);
}

TEST(a_gate_is_no_semaphore)
{
    CHECK_OK(memory_gate_create(&counter, PAGE, READ_WRITE));
    CHECK_OK(memory_gate_clear(&counter, 0, PAGE));
    semaphore = (Semaphore){ counter.selector, counter.endpoint, false };
    CHECK_STATUS(semaphore_up(&semaphore), ERR_WRONG_TYPE);
    memory_gate_destroy(&counter);
}

TEST(the_kernel_sees_one_call_for_each_or_none_with_the_unit)
{
    CHECK_OK(semaphore_create(&semaphore, 1, 1));
    CHECK_OK(semaphore_down(&semaphore, NO_TIME_LIMIT));

    uint64_t expected = unit_slots() ? 0 : 2 * ROUNDS;
    uint64_t before = own_schedule().calls;

    for (unsigned i = 0; i < ROUNDS; i++) {
        CHECK_OK(semaphore_up(&semaphore));
        CHECK_OK(semaphore_down(&semaphore, NO_TIME_LIMIT));
    }
    CHECK_EQUAL(own_schedule().calls - before - 1, expected);
    check_value_and_destroy(0);
}

/* The first timer rings before the wait has begun, and the last long after. */
TEST(a_time_limit_or_an_interrupt_ends_a_wait)
{
    for (uint64_t time = 1; time < MILLISECONDS; time *= 3) {
        CHECK_OK(semaphore_create(&semaphore, 0, 1));
        dtu_set_timer(time);
        CHECK_STATUS(semaphore_down(&semaphore, NO_TIME_LIMIT),
                     ERR_INTERRUPTED);
        CHECK_STATUS(semaphore_down(&semaphore, time), ERR_TIMED_OUT);
        CHECK_OK(semaphore_up(&semaphore));
        check_value_and_destroy(1);
    }
    HELPER_PAGE->interrupts = 0;
}

TEST(more_semaphores_than_slots_and_endpoints_all_work)
{
    static Semaphore many[300];
    unsigned in_unit = 0;

    for (unsigned i = 0; i < LENGTH_OF(many); i++) {
        CHECK_OK(semaphore_create(&many[i], i, i + 1));
        in_unit += info_of(&many[i]).is_in_unit;
    }
    CHECK_EQUAL(in_unit, (unit_slots() + 1) / 2);
    for (unsigned i = 0; i < LENGTH_OF(many); i++) {
        CHECK_OK(semaphore_up(&many[i]));
    }

    /* Each moves into the slot that an earlier one has left. */
    for (unsigned i = 0; i < LENGTH_OF(many); i++) {
        CHECK_OK(semaphore_down(&many[i], NO_TIME_LIMIT));
        CHECK_OK(semaphore_up(&many[i]));
        CHECK_EQUAL(info_of(&many[i]).value, i + 1);
        CHECK_EQUAL(info_of(&many[i]).is_in_unit, in_unit > 0);
        semaphore_destroy(&many[i]);
    }
}

/* They are all on one PE, and the later ones are the more urgent. */
SCENE(suspended_waiters_wake_in_order_whatever_their_priority)
{
    Actor *line[WAITERS];

    share_semaphore(0, 1);
    for (unsigned i = 0; i < WAITERS; i++) {
        line[i] = line_up(0, LOW + i, ERR_NONE);
    }
    CHECK(schedule_of(line[0]).switches > 0);
    for (unsigned i = 0; i < WAITERS; i++) {
        release(line[i]);
    }
    check_value_and_destroy(0);
}

SCENE(a_waiter_wakes_on_another_pe_if_its_own_is_taken,
      ONLY_IF(stage_is_private))
{
    share_semaphore(0, 1);

    Actor *actor = line_up(ANYWHERE, LOW, ERR_NONE);
    ScheduleInfo before = schedule_of(actor);

    start_spinner(before.pe - stage.first_pe, HIGH);
    CHECK_OK(semaphore_up(&semaphore));
    CHECK(actor_finish(actor).migrations > before.migrations);
    check_value_and_destroy(0);
}

SCENE(killed_waiters_take_no_unit)
{
    Actor *line[WAITERS];

    share_semaphore(0, 1);
    for (unsigned i = 0; i < WAITERS; i++) {
        line[i] = line_up(0, LOW, ERR_NONE);
    }
    actor_destroy(line[0]);
    actor_destroy(line[3]);
    release(line[1]);
    release(line[2]);
    CHECK_OK(semaphore_up(&semaphore));
    check_value_and_destroy(1);
}

SCENE(a_revocation_ends_the_waits)
{
    share_semaphore(0, 1);
    for (unsigned round = 0; round < 2; round++) {
        Actor *first = line_up(0, LOW, ERR_REVOKED);
        Actor *second = line_up(0, LOW, ERR_REVOKED);

        if (round == 0) {
            CHECK_OK(SYSCALL(revoke, .first = semaphore.selector, .count = 1,
                             .flags = REVOKE_CHILDREN_ONLY));
        } else {
            semaphore_destroy(&semaphore);
        }
        actor_finish(first);
        actor_finish(second);
    }
}

static void impatient_taker(uintptr_t uses_timer)
{
    progress();
    while (!is_cut()) {
        uint64_t time = 1 + random_below(20 * MICROSECONDS);
        Status status;

        dtu_set_timer(uses_timer ? time : 0);
        status = semaphore_down(&semaphore, uses_timer ? NO_TIME_LIMIT : time);
        if (status == ERR_NONE) {
            progress();
        } else {
            CHECK_STATUS(status, uses_timer ? ERR_INTERRUPTED : ERR_TIMED_OUT);
        }
    }
}

SCENE(waits_that_end_early_neither_lose_nor_make_a_unit)
{
    const unsigned given = 4 * ROUNDS;
    Actor *takers[2];

    share_semaphore(0, given);
    for (unsigned i = 0; i < LENGTH_OF(takers); i++) {
        takers[i] = actor_start(i, LOW, impatient_taker, i);
        AWAIT(progress_of(takers[i]) > 0);
    }
    for (unsigned i = 0; i < given; i++) {
        CHECK_OK(clock_sleep(1 + random_below(20 * MICROSECONDS)));
        CHECK_OK(semaphore_up(&semaphore));
    }
    AWAIT(info_of(&semaphore).value == 0);
    call_cut();
    AWAIT(schedule_of(takers[0]).state == RUN_ENDED &&
          schedule_of(takers[1]).state == RUN_ENDED);
    CHECK_EQUAL(progress_of(takers[0]) + progress_of(takers[1]), 2 + given);
    check_value_and_destroy(0);
}

static uint64_t read_counter(void)
{
    uint64_t count;

    CHECK_OK(memory_gate_read(&counter, 0, &count, sizeof(count)));
    return count;
}

static void incrementer(uintptr_t rounds)
{
    while (rounds-- > 0) {
        CHECK_OK(semaphore_down(&semaphore, NO_TIME_LIMIT));

        uint64_t count = read_counter() + 1;

        take_turns();
        CHECK_OK(memory_gate_write(&counter, 0, &count, sizeof(count)));
        CHECK_OK(semaphore_up(&semaphore));
    }
}

SCENE(a_binary_semaphore_excludes_under_contention)
{
    const unsigned rounds = stage.is_paged ? ROUNDS : 5;
    Actor *actors[WAITERS];

    share_semaphore(0, 1);
    CHECK_OK(memory_gate_create(&counter, PAGE, READ_WRITE));
    scene_share(counter.selector);
    for (unsigned i = 0; i < WAITERS; i++) {
        actors[i] = actor_start(ANYWHERE, LOW, incrementer, rounds);
    }
    AWAIT(info_of(&semaphore).waiters == WAITERS);
    CHECK_OK(semaphore_up(&semaphore));
    for (unsigned i = 0; i < WAITERS; i++) {
        actor_finish(actors[i]);
    }
    CHECK_EQUAL(read_counter(), WAITERS * rounds);
    memory_gate_destroy(&counter);
    check_value_and_destroy(1);
}

static void up_from_handler(int number)
{
    CHECK_OK(semaphore_up(&semaphore));
}

/* It comes last, since a handler changes how interrupts reach the program. */
TEST_KEEPING(a_signal_ends_a_wait_and_its_handler_may_up)
{
    struct sigaction action = { .sa_handler = up_from_handler };
    struct itimerval timer = { .it_value.tv_usec = 20000 };

    CHECK_OK(semaphore_create(&semaphore, 0, 1));
    CHECK_EQUAL(sigaction(SIGALRM, &action, NULL), 0);
    CHECK_EQUAL(setitimer(ITIMER_REAL, &timer, NULL), 0);

    Status status;

    while ((status = semaphore_down(&semaphore, NO_TIME_LIMIT)) != ERR_NONE) {
        CHECK_STATUS(status, ERR_INTERRUPTED);
    }
    check_value_and_destroy(0);
}
