/*
 * Waiting for several events, in one sleep of the DTU
 *
 * Files, VPEs and processes become requests, whose answers come to EP_REPLY.
 * The sleep covers that and the gates, and its time limit is the nearest time.
 * All of these keep what arrives while nobody sleeps, so no wake-up is lost.
 *
 * A request may be answered while it is being withdrawn, and a message cannot
 * be put back. That is why a wait reports all that happened, and not the first.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/await.h"

#include "userland/lib/interrupt.h"

static Status check_kinds(const Await events[], size_t count)
{
    size_t processes = 0;

    for (size_t i = 0; i < count; i++) {
        if (events[i].kind > AWAIT_MESSAGE) {
            return ERR_BAD_ARGUMENT;
        }
        processes += events[i].kind == AWAIT_PROCESS;
    }
    return processes > 1 ? ERR_BAD_ARGUMENT : ERR_NONE;
}

static void mark(Await *event, Status status)
{
    event->happened = true;
    event->status = status;
}

static Status start_request(Await *event)
{
    switch (event->kind) {
    case AWAIT_FILE:
        event->request = &event->poll.request;
        return file_poll_begin(&event->poll, event->fd, event->wanted);
    case AWAIT_VPE:
        event->request = &event->watch;
        event->watch = (Request){ .reply = &event->notice,
                                  .capacity = sizeof(event->notice) };
        return request_watch(&event->watch, event->vpe->selector);
    case AWAIT_PROCESS:
        event->request = &event->wait.request;
        return process_wait_begin(&event->wait, event->process);
    default:
        return ERR_NONE;
    }
}

static void begin(Await *event)
{
    Status status;

    event->happened = false;
    event->status = ERR_NONE;
    event->request = NULL;
    status = start_request(event);
    if (status != ERR_NONE) {
        event->request = NULL;
        mark(event, status);
    }
}

/* Looks at an event without sleeping, and returns whether it ends the wait. */
static bool look(Await *event)
{
    if (event->happened) {
        return true;
    }
    if (event->kind == AWAIT_TIME) {
        event->happened = clock_now() >= event->time;
    } else if (event->kind == AWAIT_MESSAGE) {
        Status status = receive_gate_fetch(event->gate, &event->message);

        if (status != ERR_NO_MESSAGE) {
            mark(event, status);
        }
    } else if (event->request) {
        event->happened = event->request->status != ERR_BUSY;
    }
    return event->happened;
}

static bool look_at_all(Await events[], size_t count)
{
    bool any = false;

    for (size_t i = 0; i < count; i++) {
        any |= look(&events[i]);
    }
    return any;
}

static void hand_over_fetched(Await events[], size_t count)
{
    Message message = dtu_fetched();

    for (Await *event = events; event < events + count; event++) {
        if (event->kind == AWAIT_MESSAGE &&
            event->gate->endpoint == message_endpoint(message.id)) {
            event->message = message;
            mark(event, ERR_NONE);
            return;
        }
    }
}

/* Fails only if the wait is to end though nothing has happened. */
static Status sleep_once(Await events[], size_t count, uint64_t deadline)
{
    uint64_t wake = deadline;
    uint64_t gates = 0;

    for (size_t i = 0; i < count; i++) {
        const Await *event = &events[i];

        if (event->kind == AWAIT_MESSAGE) {
            gates |= endpoint_bit(event->gate->endpoint);
        } else if (event->kind == AWAIT_TIME &&
                   (wake == NO_TIME_LIMIT || event->time < wake)) {
            wake = event->time;
        }
    }
    Status status = reply_sleep(gates, wake);

    switch (status) {
    case ERR_NONE:
        hand_over_fetched(events, count);
        return ERR_NONE;
    case ERR_TIMED_OUT:
        return wake == deadline ? ERR_TIMED_OUT : ERR_NONE;
    case ERR_NO_MESSAGE:
        return ERR_NONE;
    case ERR_NO_RECEIVE_ENDPOINT: /* the next look finds which gate is gone */
        return gates ? ERR_NONE : status;
    default:
        return status;
    }
}

/* Each of these gives ERR_CANCELLED if its event has not happened. */

static Status end_poll(Await *event)
{
    TRY(file_poll_end(&event->poll, &event->ready));
    return event->ready || event->happened ? ERR_NONE : ERR_CANCELLED;
}

static Status end_watch(Await *event)
{
    if (!request_is_done(&event->watch)) {
        request_abandon(&event->watch);
    }
    TRY(event->watch.status);
    TRY((Status)event->notice.status);
    vpe_note_end(event->vpe, &event->notice.exit);
    return ERR_NONE;
}

static Status end_request(Await *event)
{
    switch (event->kind) {
    case AWAIT_FILE:
        return end_poll(event);
    case AWAIT_VPE:
        return end_watch(event);
    default:
        return process_wait_end(&event->wait, &event->info);
    }
}

static void end(Await *event)
{
    if (event->request) {
        Status status = end_request(event);

        event->request = NULL;
        if (status != ERR_CANCELLED) {
            mark(event, status);
        }
    }
}

Status await_any(Await events[], size_t count, uint64_t time_limit)
{
    uint64_t deadline = deadline_after(time_limit);
    Status status = ERR_NONE;

    TRY(check_kinds(events, count));
    for (size_t i = 0; i < count; i++) {
        begin(&events[i]);
    }
    while (status == ERR_NONE && !look_at_all(events, count)) {
        status = sleep_once(events, count, deadline);
    }
    for (size_t i = 0; i < count; i++) {
        end(&events[i]);
    }
    return look_at_all(events, count) ? ERR_NONE : leave_wait(status);
}
