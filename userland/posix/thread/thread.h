/*
 * The threads of a program, and how its calls wait
 *
 * Each thread has a stack in the layer. Threads take turns only on their way
 * back to the program and inside posix_wait, so the library is never entered
 * twice. A handler must rely on nothing static, and on no open file, across a
 * posix_wait.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_THREAD_H
#define POSIX_THREAD_H

#include "skerry/file.h"
#include "userland/posix/entry.h"
#include "userland/posix/signal/signals.h"
#include "util/heap.h"
#include "util/list.h"

#define MAX_THREADS 1024
#define THREAD_NAME_SIZE 16

/* The x87 and SSE registers, as FXSAVE writes them */
typedef struct FloatingPoint {
    _Alignas(16) struct _fpstate_64 state;
} FloatingPoint;

typedef struct PosixWait {
    const FileWatch *files;
    size_t file_count;
    uint64_t deadline;  /* since boot, or NO_TIME_LIMIT */
    const void *key;    /* for posix_wake, or NULL */
    bool is_for_change; /* its one file is not polled: see posix_change_key */
} PosixWait;

typedef struct Thread {
    Link link;  /* in posix_threads */
    Link queue; /* among the ready or the waiting, unless it runs */
    int id;
    int *cleared_at_exit;
    char name[THREAD_NAME_SIZE];
    ThreadSignals signals;

    PosixWait wait;
    Status woken_by;

    /* While it waits with a key, for files, and until a deadline */
    Link keyed;
    Link watching;
    HeapEntry deadline;

    /* While another runs */
    Frame *frame;
    void *stack_pointer;
    uint64_t fs_base;
    FloatingPoint floating_point;
} Thread;

#pragma GCC visibility push(hidden)

/* thread.c */

extern Thread *posix_thread; /* the running one */
extern List posix_threads;   /* the oldest first */

static inline Frame *posix_frame(void)
{
    return posix_current_frame;
}

static inline bool posix_has_one_thread(void)
{
    return posix_threads.first == posix_threads.last;
}

void posix_threads_init(const char *path);
Thread *posix_thread_find(int id);

/* The same for an id that the C library may have kept from before vpe_run */
Thread *posix_thread_addressed(int id);

/* Returns once the caller runs again. */
void posix_thread_switch(Thread *next);

/* The parent's part of a clone, and the child's, which has only this thread */
void posix_thread_save(void);
void posix_thread_continue_alone(void);

/* wait.c */

/*
 * Whether a call may just block in the library, since there is no other thread
 * and nothing that could interrupt it
 */
bool posix_may_block(void);

/*
 * Lets the other threads run. ERR_NONE says to look again, since a file may be
 * ready or the key was woken. ERR_INTERRUPTED says that a handler is due, and
 * ERR_TIMED_OUT that the deadline has passed.
 */
Status posix_wait(const PosixWait *wait);

/* Whether another thread waits for a file */
bool posix_files_are_awaited(void);

/*
 * A pipe that has given ERR_BUSY needs no poll of its own, as the server
 * reports its next change. That wakes this key for all who want
 * EVENT_WRITABLE, and for the first who wants EVENT_READABLE. No futex is at
 * such an address.
 */
static inline const void *posix_change_key(int handle, unsigned event)
{
    return (const void *)((uintptr_t)handle << 2 |
                          (event == EVENT_READABLE ? 1 : 2));
}

/* Takes a thread out of the ready or the waiting. */
void posix_dequeue(Thread *thread);

/* Both take the longest waiters first, and return how many they found. */
unsigned posix_wake(const void *key, unsigned most);
unsigned posix_requeue(const void *key, const void *new_key, unsigned most);

/* Ends the thread's posix_wait, if it is in one. */
void posix_interrupt(Thread *thread);

void posix_make_ready(Thread *thread);

/* Returns false at once if no other thread is ready. */
bool posix_yield(void);

/* Gives the core to the other threads, until the caller is made ready. */
void posix_run_others(void);

/* In a new VPE: asks the helper for upcalls, and forgets all who waited. */
void posix_upcalls_init(void);

/* Has the way back to the program lead through posix_resume. */
void posix_want_attention(void);

/* futex.c. Whether another process may share some of the memory */
extern bool posix_has_shared_memory;

#pragma GCC visibility pop

static inline void floating_point_save(FloatingPoint *saved)
{
    __asm__ volatile("fxsave64 %0" : "=m"(*saved));
}

static inline void floating_point_load(const FloatingPoint *saved)
{
    __asm__ volatile("fxrstor64 %0" : : "m"(*saved));
}

#endif
