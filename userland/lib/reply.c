/*
 * EP_REPLY: matching replies and Notices to those who wait for them
 *
 * No label is used twice, so the late answer to a request that was given up
 * matches nothing. A reply's slot is freed through `release`, by whichever
 * command comes next.
 *
 * EP_REPLY has a slot for each pending request and for one blocking call. The
 * rest are for replies that were on their way when their channel was lost.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/interrupt.h"

/* The extra entry is for the Notice that a blocking function waits for. */
#define PENDING_ENTRIES (REQUEST_LIMIT + 1)
_Static_assert(PENDING_ENTRIES + 1 < REPLY_SLOTS, "every reply has a slot");

typedef struct Pending {
    uint64_t label;   /* zero if the entry is free */
    Request *request; /* NULL once it is abandoned */
    uint64_t channel; /* the bit of the send endpoint; zero for a watch */
    Selector watched;
} Pending;

static Pending pending[PENDING_ENTRIES];
static uint64_t last_label;
static uint64_t interrupts;

List replies_done;

static void complete(Pending *entry, Status status)
{
    Request *request = entry->request;

    *entry = (Pending){ 0 };
    if (request) {
        request->status = status;
        if (request->on_done) {
            list_append(&replies_done, &request->link);
        }
    }
}

static void deliver(Pending *entry, const Message *reply)
{
    Request *request = entry->request;

    if (request && reply->size > request->capacity) {
        complete(entry, ERR_BAD_ANSWER);
        return;
    }
    if (request) {
        if (reply->size > 0) {
            memcpy(request->reply, reply->data, reply->size);
        }
        request->reply_size = reply->size;
    }
    complete(entry, ERR_NONE);
}

static void absorb_fetched(void)
{
    Message reply = dtu_fetched();

    REGISTERS->release = reply.id;
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->label && entry->label == reply.label) {
            deliver(entry, &reply);
            return;
        }
    }
}

static void absorb_unread(void)
{
    while (doorbell_run(REGISTERS, DTU_FETCH, EP_REPLY) == ERR_NONE) {
        absorb_fetched();
    }
}

static void lose_channels(uint64_t channels)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->channel & channels) {
            complete(entry, ERR_CHANNEL_LOST);
        }
    }
}

Status reply_absorb(Status slept)
{
    if (slept == ERR_CHANNEL_LOST) {
        lose_channels(REGISTERS->value);
        return ERR_NO_MESSAGE;
    }
    if (slept == ERR_NONE && message_endpoint(REGISTERS->fetched) == EP_REPLY) {
        absorb_fetched();
        return ERR_NO_MESSAGE;
    }
    return slept;
}

Status reply_sleep(uint64_t wait_mask, uint64_t deadline)
{
    return reply_absorb(dtu_sleep(wait_mask | endpoint_bit(EP_REPLY),
                                  deadline_remaining(deadline)));
}

/* For a call that has not woken to its own reply */
static __attribute__((noinline)) Status
await_reply(unsigned endpoint, uint64_t label, Status status)
{
    if (!dtu_has_slept(status)) {
        return status;
    }
    while (status != ERR_NONE || dtu_fetched().label != label) {
        interrupts += status == ERR_INTERRUPTED;
        (void)reply_absorb(status);
        if (status == ERR_CHANNEL_LOST &&
            (REGISTERS->value & endpoint_bit(endpoint))) {
            return ERR_CHANNEL_LOST;
        }
        status = dtu_sleep(endpoint_bit(EP_REPLY), NO_TIME_LIMIT);
    }
    return ERR_NONE;
}

Status reply_call(unsigned endpoint, const void *data, size_t size,
                  Message *reply)
{
    uint64_t label = ++last_label;
    Status status;

    dtu_set_data(data, size);
    REGISTERS->reply_endpoint = EP_REPLY;
    REGISTERS->reply_label = label;
    REGISTERS->wait_mask = endpoint_bit(EP_REPLY);
    status = doorbell_run(REGISTERS, DTU_CALL, endpoint);
    if (status != ERR_NONE || dtu_fetched().label != label) {
        TRY(await_reply(endpoint, label, status));
    }
    *reply = dtu_fetched();
    REGISTERS->release = reply->id;
    return ERR_NONE;
}

uint64_t replies_interrupts(void)
{
    return interrupts;
}

uint64_t replies_due(void)
{
    uint64_t channels = 0;

    for (unsigned index = 0; index < PENDING_ENTRIES; index++) {
        channels |= pending[index].channel;
    }
    return channels;
}

void replies_give_up(unsigned endpoint)
{
    if (replies_due() & endpoint_bit(endpoint)) {
        absorb_unread();
        lose_channels(endpoint_bit(endpoint));
    }
}

/*
 * Only a sleep reports a lost channel. To learn of one without sleeping, offer
 * the endpoint a message that is too large, and see which refusal comes.
 */
static bool is_lost(unsigned endpoint)
{
    return dtu_send(endpoint, NULL, SIZE_MAX, DTU_NO_ENDPOINT, 0) ==
           ERR_NO_SEND_ENDPOINT;
}

void replies_poll(void)
{
    absorb_unread();
    for (uint64_t rest = replies_due(); rest; rest &= rest - 1) {
        if (is_lost(__builtin_ctzll(rest))) {
            replies_give_up(__builtin_ctzll(rest));
        }
    }
}

static Pending *find_free(unsigned limit)
{
    for (Pending *entry = pending; entry < pending + limit; entry++) {
        if (!entry->label) {
            return entry;
        }
    }
    return NULL;
}

static Status claim(unsigned limit, Pending **entry)
{
    *entry = find_free(limit);
    if (!*entry) {
        replies_poll();
        *entry = find_free(limit);
    }
    return *entry ? ERR_NONE : ERR_TOO_MANY_REQUESTS;
}

Status reply_expect(Request *request, unsigned endpoint, const void *data,
                    size_t size)
{
    uint64_t label = ++last_label;
    Pending *entry;

    TRY(claim(REQUEST_LIMIT, &entry));
    TRY(dtu_send(endpoint, data, size, EP_REPLY, label));
    *entry = (Pending){ .label = label,
                        .request = request,
                        .channel = endpoint_bit(endpoint) };
    request->status = ERR_BUSY;
    return ERR_NONE;
}

/* A WATCH cannot be withdrawn, so a new request takes an abandoned one over. */
static bool resume_watch(Request *request, Selector capability)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->watched && entry->watched == capability && !entry->request) {
            entry->request = request;
            return true;
        }
    }
    return false;
}

static Status watch(Request *request, Selector capability, unsigned limit)
{
    Pending *entry;
    Status status;

    request->status = ERR_BUSY;
    if (resume_watch(request, capability)) {
        return ERR_NONE;
    }
    TRY(claim(limit, &entry));

    /* The Notice may overtake the reply to the system call. */
    *entry = (Pending){ .label = ++last_label,
                        .request = request,
                        .watched = capability };
    status = SYSCALL(watch, .capability = capability, .endpoint = EP_REPLY,
                     .label = entry->label);
    if (status != ERR_NONE) {
        *entry = (Pending){ 0 };
    }
    return status;
}

Status request_watch(Request *request, Selector capability)
{
    Status status;

    request_abandon(request);
    status = watch(request, capability, REQUEST_LIMIT);
    if (status != ERR_NONE) {
        request->status = status;
    }
    return status;
}

Status reply_await_notice(Selector capability, Notice *notice)
{
    Request request = { .reply = notice, .capacity = sizeof(*notice) };

    TRY(watch(&request, capability, PENDING_ENTRIES));
    TRY(request_wait(&request));
    return (Status)notice->status;
}

uint64_t reply_new_label(void)
{
    return ++last_label;
}

void reply_expect_notice(Request *request, uint64_t label)
{
    Pending *entry = pending;

    /* Requests leave one free. */
    while (entry->label) {
        entry++;
    }
    *entry = (Pending){ .label = label, .request = request };
    request->status = ERR_BUSY;
}

void reply_forget_notice(uint64_t label)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->label == label) {
            complete(entry, ERR_CANCELLED);
        }
    }
}

void replies_forget_watches(Selector first, unsigned count)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->watched - first < count) {
            entry->watched = 0;
        }
    }
}

void replies_drain(void)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        selector_free(entry->watched, 1);
    }
    absorb_unread();
}

Status request_wait(Request *request)
{
    while (request->status == ERR_BUSY) {
        (void)reply_sleep(0, NO_TIME_LIMIT);
    }
    return request->status;
}

Status request_wait_any(Request *const requests[], size_t count,
                        uint64_t time_limit, size_t *index)
{
    uint64_t deadline = deadline_after(time_limit);
    Status status;

    do {
        for (*index = 0; *index < count; ++*index) {
            if (requests[*index] && requests[*index]->status != ERR_BUSY) {
                return ERR_NONE;
            }
        }

        /* A call since the interrupt may have used up its wake-up. */
        status =
            upcall_is_pending() ? ERR_INTERRUPTED : reply_sleep(0, deadline);
    } while (status == ERR_NO_MESSAGE);
    return leave_wait(status);
}

bool request_is_done(Request *request)
{
    if (request->status == ERR_BUSY) {
        replies_poll();
    }
    return request->status != ERR_BUSY;
}

void request_abandon(Request *request)
{
    link_remove(&request->link);
    if (request->status != ERR_BUSY) {
        return;
    }
    request->status = ERR_CANCELLED;
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        if (entry->request == request) {
            entry->request = NULL;
        }
    }
}

void replies_reset(void)
{
    for (Pending *entry = pending; entry < pending + PENDING_ENTRIES; entry++) {
        complete(entry, ERR_CANCELLED);
    }
    while (!list_is_empty(&replies_done)) {
        link_remove(replies_done.first);
    }
}
