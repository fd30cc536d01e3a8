/*
 * Cases in which VPEs compete for PEs
 *
 * The harness is the director. It starts actors, which are clones of it, on the
 * stage: the board's group "stage", or else its own group. They have lower
 * priorities, so it can watch them even from the same PE. It waits for what
 * they do and never for a time. When a scene ends, its actors and gates go.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_SWITCHING_SCENE_H
#define TESTS_GUEST_SWITCHING_SCENE_H

#include "abi/helper.h"
#include "skerry/dtu.h"
#include "tests/guest/children.h"
#include "tests/guest/inspect.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE
#define HELPER_PAGE ((volatile HelperPage *)LAYOUT_HELPER_PAGE)

/* Priorities, all below that of the shell's commands */
enum {
    LOW = 4,
    MIDDLE = 8,
    HIGH = 12
};

/* ONLY_IF may follow the name. */
#define SCENE(name, ...)           \
    static void play_##name(void); \
    TEST_CASE(name, __VA_ARGS__)   \
    {                              \
        scene_begin();             \
        play_##name();             \
        scene_end();               \
    }                              \
    static void play_##name(void)

void scene_begin(void);
void scene_end(void);

typedef struct Stage {
    Placement placement;
    unsigned first_pe;
    unsigned pes;
    unsigned banks; /* of each */
    bool is_paged;
    bool is_private; /* only actors run there */
} Stage;

extern Stage stage;

/* For ONLY_IF, which asks before any scene has begun */
bool stage_is_paged(void);
bool stage_is_private(void);

/* A place counts the stage's PEs from zero, round and round, and pins. */
#define ANYWHERE PE_ANY

typedef struct Actor {
    Vpe vpe;
    bool is_cast;
    bool may_die; /* otherwise a fault or a failed check fails the scene */
} Actor;

/* An actor exits with status 0 if its role returns. */
typedef void Role(uintptr_t argument);

/* It gets the gates that the scene has by now. */
Actor *actor_create(uint64_t place, unsigned priority);
void actor_load(Actor *actor, Role *role, uintptr_t argument);
void actor_run(Actor *actor, Role *role, uintptr_t argument);
Actor *actor_start(uint64_t place, unsigned priority, Role *role,
                   uintptr_t argument);

/* Waits for it to succeed, and returns its last counters. */
ScheduleInfo actor_finish(Actor *actor);
void actor_destroy(Actor *actor);

void actor_set_priority(const Actor *actor, unsigned priority);
Status actor_join(const Actor *actor, const Actor *member);
ScheduleInfo schedule_of(const Actor *actor);

/* Each actor has a counter in DRAM, which it alone advances. */
void progress(void);
uint64_t progress_of(const Actor *actor);
void await_progress(const Actor *actor, uint64_t steps);

/* One more word there, for the director to tell its actors to stop */
void call_cut(void);
bool is_cut(void);

/* Roles that advance for ever, with a pause of that many nanoseconds or none */
_Noreturn void spinner(uintptr_t unused);
_Noreturn void napper(uintptr_t pause);

/* One that takes turns with the others after each step */
_Noreturn void yielder(uintptr_t unused);

/* Starts a spinner, and waits until it needs its pager no more. */
Actor *start_spinner(uint64_t place, unsigned priority);

/* Makes an actor leave its PE for another, which has to be free. */
void push_off(const Actor *actor);

typedef struct Channel {
    ReceiveGate receiver;
    SendGate sender;
} Channel;

Channel channel_create(unsigned slots, size_t size, unsigned credits);
SendGate channel_add_sender(const Channel *channel, uint64_t label,
                            unsigned credits);

/* Lets the actors that are created from now on use a capability. */
void scene_share(Selector selector);

/* Takes about two instructions for each turn. */
void spin(uint64_t turns);
void yield(void);

/* Yields after a little work: a switch costs the host far more than spinning.
 */
void take_turns(void);

uint64_t random_below(uint64_t limit);

/*
 * Repeats a step that spins for as long as it is told, and advances each time
 * that the caller was preempted during one.
 */
_Noreturn void repeat_preempted(void (*step)(uint64_t turns));

#define AWAIT(condition)                                    \
    for (unsigned polls = 0; !(condition); polls++) {       \
        scene_pause(polls, __FILE__, __LINE__, #condition); \
    }

void scene_pause(unsigned polls, const char *file, int line, const char *text);

#endif
