/*
 * Roles that exchange numbered messages and data, and check every byte
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_SWITCHING_TRAFFIC_H
#define TESTS_GUEST_SWITCHING_TRAFFIC_H

#include "tests/guest/switching/scene.h"

#define MOST_SENDERS 4
#define UNMAPPED (1ULL << 44)
#define LARGEST_MESSAGE (DTU_MAX_SLOT_SIZE - sizeof(MessageHeader))

/* No two numbers give the same bytes, and no two places. */
void pattern_fill(void *data, size_t size, uint64_t number);
void pattern_check(const void *data, size_t size, uint64_t number);

/* Pages that nothing has touched, so that the DTU is the first to miss them */
void *fresh_pages(size_t size);
void release_pages(void *pages, size_t size);

/*
 * The director sets this up, and hands its address to each role. A sender's
 * label is its own, and below MOST_SENDERS.
 */
typedef struct Traffic {
    Channel channel;
    size_t largest;      /* each message has another size, up to this */
    unsigned credits;    /* of each caller, which it keeps in use */
    uint64_t most_turns; /* that each side spins for between two messages */
} Traffic;

/* The credits may be DTU_UNLIMITED_CREDITS, for `sender`. */
Traffic traffic_create(unsigned slots, size_t largest, unsigned credits);

/* Gives the next sender to be created a gate of its own. */
void traffic_add_sender(Traffic *traffic, uint64_t label);

/*
 * Each advances with every message. `sender` and `caller` go on until the cut,
 * and `caller` then checks that it has all its credits and no more.
 */
void sender(uintptr_t traffic);
void caller(uintptr_t traffic);

/* Both insist on each sender's order, and answer where they can. */
_Noreturn void receiver(uintptr_t traffic);
_Noreturn void polling_receiver(uintptr_t traffic);

/* Calls the cut after that many messages more. All have to arrive. */
void check_delivery(const Actor *server, Actor *client, uint64_t messages);

typedef struct Pair {
    Actor *server;
    Actor *client;
} Pair;

/* Starts a receiver and its caller as a gang, and waits for some calls. */
Pair start_gang(void);

/*
 * Until the cut, `accessor` writes to a part of `arena` in an actor and reads
 * it back. Now and then it tries an address where there is nothing.
 */
#define ARENA_SIZE (64 * PAGE)
extern char arena[ARENA_SIZE];

typedef struct Access {
    MemoryGate memory;
    size_t offset;
    size_t size;
} Access;

void accessor(uintptr_t access);

#endif
