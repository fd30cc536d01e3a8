/*
 * A thread's life, and the switch from one to another
 *
 * All threads of a program share its VPE. wait.c decides which of them runs.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/sched.h>

#include "skerry/vpe.h"
#include "userland/posix/internal.h"
#include "util/string.h"

/* Far above the ids of processes, and within what a mutex has room for */
#define FIRST_THREAD_ID 0x20000000
#define THREAD_IDS 0x10000000

#define NEEDED_FLAGS \
    (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD)
#define OPTIONAL_FLAGS                                                     \
    (CLONE_SYSVSEM | CLONE_DETACHED | CLONE_SETTLS | CLONE_PARENT_SETTID | \
     CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | CSIGNAL)

/* Of each thread but the first. The stack grows down from the frame. */
typedef struct ThreadMemory {
    uint8_t stack[POSIX_STACK_SIZE - sizeof(Frame) - sizeof(Thread)];
    Frame frame;
    Thread thread;
} ThreadMemory;

static Thread first_thread;
Thread *posix_thread;
List posix_threads;

/* Threads that have ended, and whose memory serves the next */
static List spare;

static unsigned thread_count = 1;
static unsigned threads_made;
static int first_exit_status;

/* What the C library takes for its id in a clone, until it asks again */
static int former_id;

void posix_threads_init(const char *path)
{
    const char *name = posix_last_name(path);

    memcpy(first_thread.name, name, strnlen(name, THREAD_NAME_SIZE - 1));
    first_thread.id = (int)vpe_own_id();
    first_thread.frame = &posix_first_frame;
    posix_thread = &first_thread;
    list_append(&posix_threads, &first_thread.link);
}

Thread *posix_thread_find(int id)
{
    LIST_FOR_EACH (thread, &posix_threads, Thread, link) {
        if (thread->id == id) {
            return thread;
        }
    }
    return NULL;
}

Thread *posix_thread_addressed(int id)
{
    return posix_thread_find(id == former_id ? (int)vpe_own_id() : id);
}

void posix_thread_save(void)
{
    posix_thread->fs_base = posix_fs_base();
    floating_point_save(&posix_thread->floating_point);
}

static void load(Thread *thread)
{
    posix_thread = thread;
    posix_current_frame = thread->frame;
    posix_set_fs_base(thread->fs_base);
    floating_point_load(&thread->floating_point);
}

void posix_thread_switch(Thread *next)
{
    Thread *self = posix_thread;

    if (next != self) {
        posix_thread_save();
        load(next);
        posix_switch_stacks(&self->stack_pointer, next->stack_pointer);
    }
}

static void retire(Thread *thread)
{
    posix_dequeue(thread);
    link_remove(&thread->link);
    list_append(&spare, &thread->link);
    thread_count--;
}

void posix_thread_continue_alone(void)
{
    Thread *self = posix_thread;

    link_remove(&self->link);
    while (!list_is_empty(&posix_threads)) {
        retire(LIST_FIRST_OF(&posix_threads, Thread, link));
    }
    list_append(&posix_threads, &self->link);
    former_id = former_id ?: self->id;
    self->id = (int)vpe_own_id();
    load(self);
}

static Thread *allocate(void)
{
    Thread *thread = LIST_FIRST_OF(&spare, Thread, link);
    ThreadMemory *memory;

    if (thread) {
        link_remove(&thread->link);
        return thread;
    }
    memory = posix_allocate_pages(sizeof(*memory));
    if (!memory) {
        return NULL;
    }
    memory->thread.frame = &memory->frame;
    return &memory->thread;
}

static int new_id(void)
{
    int id;

    do {
        id = FIRST_THREAD_ID + (int)(threads_made++ % THREAD_IDS);
    } while (threads_made > THREAD_IDS && posix_thread_find(id));
    return id;
}

/* Its first switch "returns" to where a frame is taken back to the program. */
static void copy_caller(Thread *thread, uint64_t stack)
{
    Frame *frame = thread->frame;
    uint64_t *return_address = (uint64_t *)frame - 1;

    *frame = *posix_frame();
    frame->rax = 0;
    frame->rsp = stack ?: frame->rsp;
    *return_address = (uintptr_t)posix_return_end;
    *thread = (Thread){
        .id = new_id(),
        .signals.blocked = posix_thread->signals.blocked,
        .frame = frame,
        .stack_pointer = return_address - SWITCHED_REGISTERS,
        .fs_base = posix_fs_base(),
    };
    memcpy(thread->name, posix_thread->name, sizeof(thread->name));
    floating_point_save(&thread->floating_point);
}

/* As in Linux, a bad address for an id is no error. */
static void store_id(int *address, int id)
{
    (void)posix_copy_out(address, &id, sizeof(id));
}

long linux_clone(unsigned long flags, uint64_t stack, int *parent_id,
                 int *child_id, uint64_t tls)
{
    Thread *thread;

    if (!(flags & CLONE_THREAD)) {
        return posix_fork(flags, stack, parent_id, child_id, tls);
    }
    if ((flags & ~OPTIONAL_FLAGS) != NEEDED_FLAGS) {
        return -EINVAL;
    }
    if ((flags & CLONE_SETTLS) && tls >= LOWER_HALF_END) {
        return -EPERM;
    }
    if (thread_count == MAX_THREADS || !(thread = allocate())) {
        return -EAGAIN;
    }
    copy_caller(thread, stack);
    if (flags & CLONE_SETTLS) {
        thread->fs_base = tls;
    }
    if (flags & CLONE_PARENT_SETTID) {
        store_id(parent_id, thread->id);
    }
    if (flags & CLONE_CHILD_SETTID) {
        store_id(child_id, thread->id);
    }
    if (flags & CLONE_CHILD_CLEARTID) {
        thread->cleared_at_exit = child_id;
    }
    list_append(&posix_threads, &thread->link);
    thread_count++;
    posix_make_ready(thread);
    return thread->id;
}

/* The process has the status of its first thread, whichever ends last. */
long linux_exit(int status)
{
    Thread *self = posix_thread;

    if (self->id == linux_getpid()) {
        first_exit_status = status;
    }
    if (posix_has_one_thread()) {
        return linux_exit_group(first_exit_status);
    }
    if (self->cleared_at_exit) {
        store_id(self->cleared_at_exit, 0);
        posix_wake(self->cleared_at_exit, 1);
    }
    retire(self);
    posix_run_others();
    __builtin_unreachable();
}

long linux_gettid(void)
{
    return posix_thread->id;
}

long linux_set_tid_address(int *address)
{
    posix_thread->cleared_at_exit = address;
    former_id = 0;
    return linux_gettid();
}
