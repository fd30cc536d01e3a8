/*
 * Roles that exchange numbered messages and data, and check every byte
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

#include <string.h>
#include <sys/mman.h>

#include "skerry/request.h"

char arena[ARENA_SIZE] __attribute__((aligned(PAGE)));

static uint64_t pattern_word(uint64_t number, size_t index)
{
    return (number + 1) * 0x9e3779b97f4a7c15 + index;
}

void pattern_fill(void *data, size_t size, uint64_t number)
{
    uint64_t *words = data;

    for (size_t i = 0; i < size / sizeof(*words); i++) {
        words[i] = pattern_word(number, i);
    }
}

void pattern_check(const void *data, size_t size, uint64_t number)
{
    const uint64_t *words = data;

    for (size_t i = 0; i < size / sizeof(*words); i++) {
        if (words[i] != pattern_word(number, i)) {
            test_fail(__FILE__, __LINE__,
                      "word %zu of %zu bytes with number %lu is %#lx", i, size,
                      number, words[i]);
        }
    }
}

void *fresh_pages(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

void release_pages(void *pages, size_t size)
{
    CHECK_EQUAL(munmap(pages, size), 0);
}

Traffic traffic_create(unsigned slots, size_t largest, unsigned credits)
{
    return (Traffic){ .channel = channel_create(slots, largest, credits),
                      .largest = largest,
                      .credits = credits };
}

void traffic_add_sender(Traffic *traffic, uint64_t label)
{
    traffic->channel.sender =
        channel_add_sender(&traffic->channel, label, traffic->credits);
}

/* Whole words, at least one, and the largest for every fourth number */
static size_t size_of(size_t largest, uint64_t number)
{
    size_t words = largest / sizeof(uint64_t);

    return (number % 4 ? 1 + pattern_word(number, 0) % words : words) *
           sizeof(uint64_t);
}

static size_t reply_size_of(const Traffic *traffic, uint64_t number)
{
    return size_of(min_u64(traffic->largest, REPLY_MAX_SIZE), number);
}

static void dawdle(const Traffic *traffic)
{
    spin(random_below(traffic->most_turns + 1));
}

void sender(uintptr_t traffic)
{
    Traffic *own = (Traffic *)traffic;

    for (uint64_t number = 0; !is_cut(); number++) {
        size_t size = size_of(own->largest, number);
        Status status;

        pattern_fill(arena, size, number);
        while ((status = send_gate_send(&own->channel.sender, arena, size)) ==
               ERR_BUFFER_FULL) {
            CHECK_OK(clock_sleep(50 * MICROSECONDS));
        }
        CHECK_OK(status);
        progress();
        dawdle(own);
    }
}

/* An empty message is not counted, and its credit never comes back. */
static void check_credits(Traffic *traffic)
{
    for (unsigned i = 0; i < traffic->credits; i++) {
        CHECK_OK(send_gate_send(&traffic->channel.sender, NULL, 0));
    }
    CHECK_STATUS(send_gate_send(&traffic->channel.sender, NULL, 0),
                 ERR_NO_CREDITS);
}

static void call_alone(Traffic *traffic, uint64_t number)
{
    static uint64_t reply[REPLY_MAX_SIZE / sizeof(uint64_t)];
    size_t size = size_of(traffic->largest, number);
    size_t reply_size = reply_size_of(traffic, number);

    pattern_fill(arena, size, number);
    CHECK_OK(send_gate_call(&traffic->channel.sender, arena, size, reply,
                            reply_size, NULL));
    pattern_check(reply, reply_size, ~number);
    progress();
}

static void call_with_all_credits(Traffic *traffic, uint64_t first)
{
    static uint64_t replies[REQUEST_LIMIT][REPLY_MAX_SIZE / sizeof(uint64_t)];
    static Request requests[REQUEST_LIMIT];

    for (unsigned i = 0; i < traffic->credits; i++) {
        size_t size = size_of(traffic->largest, first + i);

        requests[i] =
            (Request){ .reply = replies[i], .capacity = sizeof(replies[i]) };
        pattern_fill(arena, size, first + i);
        CHECK_OK(
            request_send(&requests[i], &traffic->channel.sender, arena, size));
    }
    for (unsigned i = 0; i < traffic->credits; i++) {
        CHECK_OK(request_wait(&requests[i]));
        CHECK_EQUAL(requests[i].reply_size, reply_size_of(traffic, first + i));
        pattern_check(replies[i], requests[i].reply_size, ~(first + i));
        progress();
    }
}

void caller(uintptr_t traffic)
{
    Traffic *own = (Traffic *)traffic;

    for (uint64_t number = 0; !is_cut(); number += 1 + own->credits) {
        call_alone(own, number);
        dawdle(own);
        call_with_all_credits(own, number + 1);
        dawdle(own);
    }
    check_credits(own);
}

static void take(const Traffic *traffic, const Message *message)
{
    static uint64_t next[MOST_SENDERS];
    uint64_t number;

    if (message->size == 0) {
        message_drop(message);
        return;
    }
    CHECK(message->label < MOST_SENDERS);
    /* The kernel's part in a delivery lends the sender none of its standing. */
    CHECK(!(message->flags & MESSAGE_FROM_KERNEL));
    number = next[message->label]++;
    CHECK_EQUAL(message->size, size_of(traffic->largest, number));
    pattern_check(message->data, message->size, number);
    progress();
    if (message->flags & MESSAGE_WANTS_REPLY) {
        pattern_fill(arena, reply_size_of(traffic, number), ~number);
        CHECK_OK(message_reply(message, arena, reply_size_of(traffic, number)));
    } else {
        message_drop(message);
    }
    dawdle(traffic);
}

void receiver(uintptr_t traffic)
{
    Traffic *own = (Traffic *)traffic;
    Message message;

    for (;;) {
        CHECK_OK(receive_gate_receive(&own->channel.receiver, &message,
                                      NO_TIME_LIMIT));
        take(own, &message);
    }
}

void polling_receiver(uintptr_t traffic)
{
    Traffic *own = (Traffic *)traffic;
    Message message;

    for (;;) {
        Status status = receive_gate_fetch(&own->channel.receiver, &message);

        if (status == ERR_NO_MESSAGE) {
            take_turns();
        } else {
            CHECK_OK(status);
            take(own, &message);
        }
    }
}

void check_delivery(const Actor *server, Actor *client, uint64_t messages)
{
    await_progress(client, messages);
    call_cut();
    actor_finish(client);
    AWAIT(progress_of(server) >= progress_of(client));
    CHECK_EQUAL(progress_of(server), progress_of(client));
}

Pair start_gang(void)
{
    Traffic traffic = traffic_create(1, 8, 1);
    Pair pair;

    pair.server = actor_create(ANYWHERE, MIDDLE);
    pair.client = actor_create(ANYWHERE, MIDDLE);
    CHECK_OK(actor_join(pair.client, pair.server));
    actor_run(pair.server, receiver, (uintptr_t)&traffic);
    actor_run(pair.client, caller, (uintptr_t)&traffic);
    await_progress(pair.client, 4);
    return pair;
}

void accessor(uintptr_t access)
{
    Access *own = (Access *)access;
    uint64_t address = (uintptr_t)arena + own->offset;

    for (uint64_t number = 0; !is_cut(); number++) {
        size_t size = size_of(own->size, number);
        void *copy = fresh_pages(size);

        pattern_fill(arena, size, number);
        CHECK_OK(memory_gate_write(&own->memory, address, arena, size));
        CHECK_OK(memory_gate_read(&own->memory, address, copy, size));
        pattern_check(copy, size, number);
        release_pages(copy, size);
        if (stage.is_paged && number % 2) {
            CHECK_STATUS(
                memory_gate_read(&own->memory, UNMAPPED + address, arena, size),
                ERR_BAD_REMOTE_ADDRESS);
        }
        progress();
    }
}
