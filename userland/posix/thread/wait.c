/*
 * Which thread runs: waiting, preemption, and the way back to the program
 *
 * Ready threads take turns. While one runs and another is ready or may become
 * so, the DTU's timer ticks. When none is ready, the VPE sleeps once for all of
 * them: on their files, until their first deadline, or until an interrupt.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/await.h"
#include "skerry/dtu.h"
#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"

#define TICK (2 * MILLISECONDS)

/* Beside the DTU's causes: the layer has more to do before it returns. */
#define CAUSE_LAYER (1UL << 32)

#define ALWAYS_REPORTED (POLLERR | POLLHUP | POLLNVAL)

static List ready;
static List waiting_threads; /* the debugger knows this name */

/* The waiting threads again, by what can wake them */
#define KEY_HASH_BITS 9
static List keyed[1 << KEY_HASH_BITS];
static List watching;
static List awaiting_change;
static HeapEntry *deadline_entries[MAX_THREADS + 1];
static Heap deadlines = { deadline_entries, 0 };

/* When the DTU's timer rings, or zero if it is not the layer's now */
static uint64_t timer_due;
static bool is_ticking;

/* What the waiting threads watch, with each descriptor once */
static struct {
    FileWatch watches[FILE_MAX_DESCRIPTORS];
    uint16_t place[FILE_MAX_DESCRIPTORS]; /* by descriptor; may be stale */
    size_t count;
} watched;

void posix_upcalls_init(void)
{
    UPCALL->entry = (uintptr_t)posix_upcall_entry;
    UPCALL->quiet_start = posix_layer_text.start;
    UPCALL->quiet_end = posix_layer_text.end;
    UPCALL->return_start = (uintptr_t)posix_return_start;
    UPCALL->return_end = (uintptr_t)posix_return_end;

    /* Only a native program is ever in the library without a call to end. */
    UPCALL->retry = posix_is_native() ? TICK : 0;
    timer_due = 0;
    is_ticking = false;
}

void posix_want_attention(void)
{
    __atomic_fetch_or(&UPCALL->pending, CAUSE_LAYER, __ATOMIC_RELAXED);
}

void posix_dequeue(Thread *thread)
{
    link_remove(&thread->queue);
    link_remove(&thread->keyed);
    link_remove(&thread->watching);
    heap_remove(&deadlines, &thread->deadline);
}

void posix_make_ready(Thread *thread)
{
    posix_dequeue(thread);
    list_append(&ready, &thread->queue);
    if (!is_ticking) {
        posix_want_attention();
    }
}

static void wake(Thread *thread, Status cause)
{
    thread->woken_by = cause;
    posix_make_ready(thread);
}

void posix_interrupt(Thread *thread)
{
    if (thread->queue.list == &waiting_threads) {
        wake(thread, ERR_INTERRUPTED);
    }
}

/* The body may take the thread out of the list, or move it to the end. */
#define FOR_EACH_WAITER(thread, list, member)                               \
    for (Thread *thread = LIST_FIRST_OF(list, Thread, member), *next_;      \
         thread &&                                                          \
         (next_ = LIST_ELEMENT(thread->member.next, Thread, member), true); \
         thread = next_)

/* Keys */

/* The factor is 2^64 divided by the golden ratio. */
static List *keyed_like(const void *key)
{
    return &keyed[(uintptr_t)key * 0x9e3779b97f4a7c15 >> (64 - KEY_HASH_BITS)];
}

unsigned posix_wake(const void *key, unsigned most)
{
    unsigned found = 0;

    FOR_EACH_WAITER(thread, keyed_like(key), keyed)
    {
        if (found == most) {
            break;
        }
        if (thread->wait.key == key) {
            wake(thread, ERR_NONE);
            found++;
        }
    }
    return found;
}

unsigned posix_requeue(const void *key, const void *new_key, unsigned most)
{
    unsigned found = 0;

    FOR_EACH_WAITER(thread, keyed_like(key), keyed)
    {
        if (found == most) {
            break;
        }
        found += thread->wait.key == key;
        if (thread->wait.key == key && new_key != key) {
            thread->wait.key = new_key;
            link_remove(&thread->keyed);
            list_append(keyed_like(new_key), &thread->keyed);
        }
    }
    return found;
}

/* Files */

static FileWatch *find_watch(unsigned fd)
{
    unsigned place = watched.place[fd];

    if (place >= watched.count || watched.watches[place].fd != (int)fd) {
        place = watched.place[fd] = watched.count++;
        watched.watches[place] = (FileWatch){ .fd = (int)fd };
    }
    return &watched.watches[place];
}

bool posix_files_are_awaited(void)
{
    return !list_is_empty(&watching) || !list_is_empty(&awaiting_change);
}

/* The pipe of the first who awaits a change is polled for all of them. */
static void watch_for_changes(void)
{
    FOR_EACH_WAITER(thread, &awaiting_change, watching)
    {
        if (pipe_handle(thread->wait.files->fd) >= 0) {
            find_watch(thread->wait.files->fd)->events |= EVENT_CHANGED;
            return;
        }
        wake(thread, ERR_NONE);
    }
}

static void wake_changed(const FileChanged *changed)
{
    for (int word = 0; word < FILE_MAX_HANDLES / 64; word++) {
        for (uint64_t rest = changed->handles[word]; rest; rest &= rest - 1) {
            int handle = word * 64 + __builtin_ctzll(rest);

            posix_wake(posix_change_key(handle, EVENT_READABLE), 1);
            posix_wake(posix_change_key(handle, EVENT_WRITABLE), UINT32_MAX);
        }
    }
}

static void wake_for_changes(Status polled)
{
    Thread *first = LIST_FIRST_OF(&awaiting_change, Thread, watching);
    unsigned events = first ? find_watch(first->wait.files->fd)->ready : 0;
    FileChanged changed;

    if (polled == ERR_NONE && !(events & (EVENT_CHANGED | ALWAYS_REPORTED))) {
        return;
    }
    if (polled != ERR_NONE ||
        pipes_take_changed(first->wait.files->fd, &changed) != ERR_NONE) {
        FOR_EACH_WAITER(thread, &awaiting_change, watching)
        {
            wake(thread, ERR_NONE);
        }
        return;
    }
    wake_changed(&changed);
    if ((events & ALWAYS_REPORTED) && link_is_listed(&first->watching)) {
        wake(first, ERR_NONE);
    }
}

static void gather_watches(void)
{
    watched.count = 0;
    watch_for_changes();
    FOR_EACH_WAITER(thread, &watching, watching)
    {
        for (size_t i = 0; i < thread->wait.file_count; i++) {
            const FileWatch *file = &thread->wait.files[i];

            if ((unsigned)file->fd < FILE_MAX_DESCRIPTORS) {
                find_watch(file->fd)->events |= file->events;
            }
        }
    }
}

static bool has_a_ready_file(const PosixWait *wait)
{
    for (size_t i = 0; i < wait->file_count; i++) {
        const FileWatch *file = &wait->files[i];

        if ((unsigned)file->fd < FILE_MAX_DESCRIPTORS &&
            (find_watch(file->fd)->ready & (file->events | ALWAYS_REPORTED))) {
            return true;
        }
    }
    return false;
}

/* After an error, each thread has to look, and finds it out for itself. */
static void wake_for_files(Status polled)
{
    if (polled == ERR_WOULD_BLOCK || polled == ERR_TIMED_OUT ||
        polled == ERR_INTERRUPTED) {
        return;
    }
    wake_for_changes(polled);
    FOR_EACH_WAITER(thread, &watching, watching)
    {
        if (polled != ERR_NONE || has_a_ready_file(&thread->wait)) {
            wake(thread, ERR_NONE);
        }
    }
}

/* Time */

static uint64_t earlier(uint64_t first, uint64_t second)
{
    return first == NO_TIME_LIMIT || second == NO_TIME_LIMIT
               ? first | second
               : min_u64(first, second);
}

/* Returns the next deadline. */
static uint64_t wake_for_time(uint64_t now)
{
    uint64_t next = posix_ring_alarm(now);
    HeapEntry *first;

    while ((first = heap_top(&deadlines)) && first->time <= now) {
        wake(CONTAINER_OF(first, Thread, deadline), ERR_TIMED_OUT);
    }
    return first ? earlier(next, first->time) : next;
}

static bool needs_ticks(void)
{
    return !list_is_empty(&ready) || posix_files_are_awaited() ||
           deadlines.count > 0;
}

/* A timer that is no longer needed rings once more, for nothing. */
static void set_timer(void)
{
    bool starts_ticking = !is_ticking && needs_ticks();
    uint64_t due = earlier(timer_due, posix_alarm_due());

    if (starts_ticking || due != timer_due) {
        uint64_t now = clock_now();

        is_ticking |= starts_ticking;
        timer_due = starts_ticking ? earlier(due, now + TICK) : due;
        UPCALL->causes |= DTU_CAUSE_TIMER;
        dtu_set_timer(timer_due > now ? timer_due - now : 1);
    }
}

/* Deals with the interrupts so far, and returns whether the timer has rung. */
static bool attend(void)
{
    uint64_t all = 0;
    uint64_t causes;

    while (
        (causes = __atomic_exchange_n(&UPCALL->pending, 0, __ATOMIC_RELAXED))) {
        /* The helper may have set the timer, to try this upcall again. */
        if (UPCALL->retry && (UPCALL->causes & DTU_CAUSE_TIMER) &&
            causes != CAUSE_LAYER) {
            dtu_set_timer(0);
            causes |= DTU_CAUSE_TIMER;
        }
        if (causes & DTU_CAUSE_TIMER) {
            UPCALL->causes &= ~DTU_CAUSE_TIMER;
            timer_due = 0;
            is_ticking = false;
            (void)wake_for_time(clock_now());
        }
        if (causes & DTU_CAUSE_EXTERNAL) {
            posix_take_signals();
        }
        all |= causes;
    }
    return all & DTU_CAUSE_TIMER;
}

static void look_at_files(void)
{
    gather_watches();
    if (watched.count > 0) {
        wake_for_files(file_poll_all(watched.watches, watched.count, false, 0));
    }
}

static void sleep_for_all(void)
{
    uint64_t start = clock_now();
    uint64_t deadline = wake_for_time(start);
    uint64_t limit = deadline == NO_TIME_LIMIT ? deadline : deadline - start;

    gather_watches();
    if (!list_is_empty(&ready)) {
        return;
    }
    if (watched.count > 0) {
        wake_for_files(
            file_poll_all(watched.watches, watched.count, true, limit));
    } else {
        (void)await_any(NULL, 0, limit);
    }
    posix_count_sleep(clock_now() - start);
}

void posix_run_others(void)
{
    Thread *next;

    /* Threads that keep waking each other must not starve those on files. */
    if (attend() && !list_is_empty(&ready)) {
        look_at_files();
    }
    while (list_is_empty(&ready)) {
        sleep_for_all();
        (void)attend();
    }
    next = LIST_FIRST_OF(&ready, Thread, queue);
    link_remove(&next->queue);
    posix_thread_switch(next);
    posix_want_attention();
}

bool posix_yield(void)
{
    if (list_is_empty(&ready)) {
        return false;
    }
    posix_make_ready(posix_thread);
    posix_run_others();
    return true;
}

bool posix_may_block(void)
{
    return posix_has_one_thread() && posix_signals_are_quiet() &&
           !UPCALL->pending;
}

Status posix_wait(const PosixWait *wait)
{
    Thread *self = posix_thread;

    if (posix_signal_is_due()) {
        return ERR_INTERRUPTED;
    }
    self->wait = *wait;
    list_append(&waiting_threads, &self->queue);
    if (wait->key) {
        list_append(keyed_like(wait->key), &self->keyed);
    }
    if (wait->file_count > 0) {
        list_append(wait->is_for_change ? &awaiting_change : &watching,
                    &self->watching);
    }
    if (wait->deadline != NO_TIME_LIMIT) {
        heap_add(&deadlines, &self->deadline, wait->deadline);
    }
    posix_run_others();
    return self->woken_by;
}

void posix_resume(void)
{
    if (attend()) {
        look_at_files();
        (void)posix_yield();
    }
    posix_deliver_signals();
    set_timer();

    /* What has asked for attention meanwhile has had it. */
    __atomic_fetch_and(&UPCALL->pending, ~CAUSE_LAYER, __ATOMIC_RELAXED);
    posix_return();
}

void posix_take_upcall(void)
{
    Frame *frame = posix_frame();
    UpcallCause cause = UPCALL->cause;

    frame->flags = cause.flags;
    frame->call = FRAME_NO_CALL;
    if (cause.vector != DTU_INTERRUPT_VECTOR) {
        posix_signal_fault(&cause);
    }
    posix_resume();
}
