/*
 * A signal's handler runs though the program does nothing but wait
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include "skerry/await.h"
#include "skerry/file.h"
#include "skerry/gate.h"
#include "skerry/request.h"
#include "tests/guest/harness.h"

/* An interrupt that has had its handler can still end the next wait. */
#define MOST_WAITS 5

static volatile sig_atomic_t was_handled;
static ReceiveGate gate;
static int ends[2];

static void handle(int number)
{
    was_handled = true;
}

/* The alarm repeats, since its first ring may come before the wait. */
static void check_handler_runs_after(Status (*wait)(void))
{
    struct sigaction action = { .sa_handler = handle };
    struct itimerval timer = { { .tv_usec = 20000 }, { .tv_usec = 20000 } };

    CHECK_EQUAL(sigaction(SIGALRM, &action, NULL), 0);
    CHECK_EQUAL(setitimer(ITIMER_REAL, &timer, NULL), 0);
    was_handled = false;
    for (unsigned i = 0; i < MOST_WAITS && !was_handled; i++) {
        CHECK_STATUS(wait(), ERR_INTERRUPTED);
    }
    CHECK(was_handled);
    CHECK_EQUAL(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL), 0);
}

static Status sleep_long(void)
{
    return clock_sleep(3600 * SECONDS);
}

TEST_KEEPING(a_handler_runs_after_a_sleep)
{
    check_handler_runs_after(sleep_long);
}

static Status await_nothing(void)
{
    return await_any(NULL, 0, NO_TIME_LIMIT);
}

TEST_KEEPING(a_handler_runs_after_a_wait_for_events)
{
    check_handler_runs_after(await_nothing);
}

static Status await_no_request(void)
{
    size_t index;

    return request_wait_any(NULL, 0, NO_TIME_LIMIT, &index);
}

TEST_KEEPING(a_handler_runs_after_a_wait_for_requests)
{
    check_handler_runs_after(await_no_request);
}

static Status receive(void)
{
    Message message;

    return receive_gate_receive(&gate, &message, NO_TIME_LIMIT);
}

TEST_KEEPING(a_handler_runs_after_a_wait_for_a_message)
{
    CHECK_OK(receive_gate_create(&gate, 1, 8));
    check_handler_runs_after(receive);
    receive_gate_destroy(&gate);
}

static Status poll_pipe(void)
{
    FileWatch watch = { .fd = ends[0], .events = EVENT_READABLE };

    return file_poll_all(&watch, 1, true, NO_TIME_LIMIT);
}

TEST_KEEPING(a_handler_runs_after_a_wait_for_files)
{
    CHECK_EQUAL(pipe(ends), 0);
    check_handler_runs_after(poll_pipe);
    close(ends[0]);
    close(ends[1]);
}
