/*
 * One wait for several events: each kind alone, all together, and in races
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/await.h"

#include <signal.h>

#include "skerry/pipe.h"
#include "tests/guest/children.h"
#include "util/macros.h"

#define MOMENT (100 * MICROSECONDS)
#define RACES 12

enum {
    TIME,
    INPUT,
    CHILD,
    PROCESS,
    MESSAGE,
    KINDS,
};

static ReceiveGate receiver;
static SendGate sender;
static int reader;
static int writer;
static Vpe child;
static uint32_t process;
static Await events[KINDS];

static uint32_t start_process(VpeFunction *function, uintptr_t argument)
{
    Vpe vpe;

    CHECK_OK(process_create(&vpe, "process", PROCESS_NEW_JOB, NULL));
    CHECK_OK(vpe_delegate(&vpe, sender.selector, RIGHTS_ALL));
    CHECK_OK(vpe_load_clone(&vpe, function, (void *)argument));
    CHECK_OK(process_start(&vpe));
    return vpe.info.id;
}

static void open_gate(void)
{
    CHECK_OK(receive_gate_create(&receiver, 2, sizeof(uint64_t)));
    CHECK_OK(receive_gate_activate(&receiver));
    CHECK_OK(send_gate_create(&sender, &receiver, 7, DTU_UNLIMITED_CREDITS));
}

static void close_gate(void)
{
    send_gate_destroy(&sender);
    receive_gate_destroy(&receiver);
}

static void send(uint64_t number)
{
    CHECK_OK(send_gate_send(&sender, &number, sizeof(number)));
}

static uint64_t take(const Await *event)
{
    uint64_t number = *(const uint64_t *)event->message.data;

    CHECK_EQUAL(event->message.label, 7);
    message_drop(&event->message);
    return number;
}

static void set_up(void)
{
    open_gate();
    CHECK_OK(pipe_create(0, &reader, &writer));
    create_child(&child);
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    process = start_process(sleep_for_ever, 0);
    events[TIME] = (Await){ AWAIT_TIME, .time = UINT64_MAX };
    events[INPUT] =
        (Await){ AWAIT_FILE, .fd = reader, .wanted = EVENT_READABLE };
    events[CHILD] = (Await){ AWAIT_VPE, .vpe = &child };
    events[PROCESS] = (Await){ AWAIT_PROCESS, .process = process };
    events[MESSAGE] = (Await){ AWAIT_MESSAGE, .gate = &receiver };
}

static void tear_down(void)
{
    vpe_destroy(&child);
    CHECK_OK(file_close(reader));
    CHECK_OK(file_close(writer));
    close_gate();
}

/* Waits, and returns a bit for each event that has happened. */
static unsigned wait_for(uint64_t time_limit)
{
    Status status = await_any(events, KINDS, time_limit);
    unsigned happened = 0;

    for (unsigned kind = 0; kind < KINDS; kind++) {
        CHECK_OK(events[kind].status);
        happened |= (unsigned)events[kind].happened << kind;
    }
    CHECK_STATUS(status, happened ? ERR_NONE : ERR_TIMED_OUT);
    return happened;
}

/* The library keeps its session with the pipe server. */
TEST_WARMING_UP(each_event_ends_the_wait_and_leaves_the_others)
{
    size_t done;
    char byte;

    set_up();
    CHECK_EQUAL(wait_for(MOMENT), 0);

    events[TIME].time = clock_now() + 10 * MOMENT;
    CHECK_EQUAL(wait_for(NO_TIME_LIMIT), 1U << TIME);
    CHECK(clock_now() >= events[TIME].time);
    events[TIME].kind = AWAIT_NOTHING;

    CHECK_OK(file_write(writer, "x", 1, &done));
    CHECK_EQUAL(wait_for(NO_TIME_LIMIT), 1U << INPUT);
    CHECK_EQUAL(events[INPUT].ready, EVENT_READABLE);
    CHECK_OK(file_read(reader, &byte, 1, &done));
    CHECK_EQUAL(byte, 'x');

    send(1);
    send(2);
    for (uint64_t number = 1; number <= 2; number++) {
        CHECK_EQUAL(wait_for(NO_TIME_LIMIT), 1U << MESSAGE);
        CHECK_EQUAL(take(&events[MESSAGE]), number);
    }

    CHECK_OK(vpe_kill(&child, SIGHUP));
    CHECK_EQUAL(wait_for(NO_TIME_LIMIT), 1U << CHILD);
    CHECK_EQUAL(vpe_exit_status(&child.info.exit), 128 + SIGHUP);
    events[CHILD].kind = AWAIT_NOTHING;

    CHECK_OK(process_kill(process, SIGTERM, 0));
    CHECK_EQUAL(wait_for(NO_TIME_LIMIT), 1U << PROCESS);
    CHECK_EQUAL(events[PROCESS].info.id, process);
    CHECK_EQUAL(vpe_exit_status(&events[PROCESS].info.exit), 128 + SIGTERM);
    tear_down();
}

TEST(what_has_happened_before_the_wait_is_all_reported)
{
    VpeInfo info;
    size_t done;

    set_up();
    events[TIME].time = 0;
    events[PROCESS].kind = AWAIT_NOTHING;
    CHECK_OK(process_kill(process, SIGKILL, 0));
    CHECK_OK(process_wait(process, 0, &info));
    CHECK_OK(file_write(writer, "x", 1, &done));
    CHECK_OK(vpe_kill(&child, SIGKILL));
    CHECK_OK(vpe_wait(&child));
    send(3);
    CHECK_EQUAL(wait_for(1),
                1U << TIME | 1U << INPUT | 1U << CHILD | 1U << MESSAGE);
    CHECK_EQUAL(take(&events[MESSAGE]), 3);
    tear_down();
}

static int send_and_end(void *number)
{
    CHECK_OK(clock_sleep((uintptr_t)number * MOMENT / 4));
    send((uintptr_t)number);
    return (int)(uintptr_t)number;
}

/* Time limits that are always running out make answers cross cancellations. */
TEST(no_message_or_exit_is_lost_or_doubled_in_a_race)
{
    open_gate();
    for (uintptr_t race = 0; race < RACES; race++) {
        Await pair[] = {
            { AWAIT_MESSAGE, .gate = &receiver },
            { AWAIT_PROCESS, .process = start_process(send_and_end, race) },
        };
        unsigned messages = 0;

        while (!pair[1].happened) {
            Status status = await_any(pair, 2, 1 + race * MOMENT / 8);

            CHECK(status == ERR_NONE || status == ERR_TIMED_OUT);
            if (pair[0].happened) {
                CHECK_EQUAL(take(&pair[0]), race);
                messages++;
            }
        }
        CHECK_OK(pair[1].status);
        CHECK_EQUAL(vpe_exit_status(&pair[1].info.exit), race);
        CHECK_EQUAL(messages, 1);
    }
    close_gate();
}

TEST(a_message_wakes_the_wait_at_its_own_gate)
{
    ReceiveGate quiet;
    VpeInfo info;
    Await pair[] = {
        { AWAIT_MESSAGE, .gate = &quiet },
        { AWAIT_MESSAGE, .gate = &receiver },
    };

    open_gate();
    CHECK_OK(receive_gate_create(&quiet, 1, 8));
    process = start_process(send_and_end, 40);
    CHECK_OK(await_any(pair, 2, NO_TIME_LIMIT));
    CHECK(!pair[0].happened && pair[1].happened);
    CHECK_EQUAL(take(&pair[1]), 40);
    CHECK_OK(process_wait(process, 0, &info));
    receive_gate_destroy(&quiet);
    close_gate();
}

TEST(many_waits_for_one_child_take_one_request)
{
    Await event = { AWAIT_VPE, .vpe = &child };

    create_child(&child);
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    for (unsigned i = 0; i < 2 * REQUEST_LIMIT; i++) {
        CHECK_STATUS(await_any(&event, 1, 1), ERR_TIMED_OUT);
    }
    CHECK_OK(vpe_kill(&child, SIGKILL));
    CHECK_EQUAL(finish_child(&child), 128 + SIGKILL);
}

TEST(what_cannot_be_waited_for_happens_with_its_error)
{
    Await bad[] = {
        { AWAIT_FILE, .fd = 99, .wanted = EVENT_READABLE },
        { AWAIT_MESSAGE, .gate = &receiver },
        { AWAIT_PROCESS, .process = PROCESS_ANY },
        { AWAIT_PROCESS, .process = PROCESS_ANY },
    };

    open_gate();
    CHECK_OK(SYSCALL(revoke, .first = receiver.selector, .count = 1));
    CHECK_OK(await_any(bad, 3, NO_TIME_LIMIT));
    CHECK(bad[0].happened && bad[1].happened && bad[2].happened);
    CHECK_STATUS(bad[0].status, ERR_BAD_FILE);
    CHECK_STATUS(bad[1].status, ERR_REVOKED);
    CHECK_STATUS(bad[2].status, ERR_NO_PROCESS);

    CHECK_STATUS(await_any(bad, LENGTH_OF(bad), 1), ERR_BAD_ARGUMENT);
    bad[0].kind = AWAIT_MESSAGE + 1;
    CHECK_STATUS(await_any(bad, 1, 1), ERR_BAD_ARGUMENT);
    close_gate();
}
