/*
 * poll and select
 *
 * Both become a list of watches on the thread's stack. A handler ends them with
 * EINTR, whatever SA_RESTART says.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/file.h"
#include "userland/posix/internal.h"
#include "userland/posix/signal/signals.h"
#include "userland/posix/thread/thread.h"
#include "util/string.h"

_Static_assert(EVENT_READABLE == POLLIN && EVENT_WRITABLE == POLLOUT &&
                   EVENT_BROKEN == POLLERR && EVENT_HANGUP == POLLHUP &&
                   EVENT_CLOSED == POLLNVAL,
               "events pass through as they are");

#define POLL_INPUT (POLLIN | POLLRDNORM)
#define POLL_OUTPUT (POLLOUT | POLLWRNORM)
#define POLL_ALWAYS (POLLERR | POLLHUP | POLLNVAL)

#define WORD_BITS 64

/* How long a call may wait, and with which signals blocked */
typedef struct Patience {
    bool waits;
    uint64_t deadline;
    bool has_mask;
    sigset_t mask;
} Patience;

/* A negative duration has no end. */
static Patience patience_for(int64_t duration)
{
    return (Patience){ .waits = duration != 0,
                       .deadline = duration < 0 ? NO_TIME_LIMIT
                                                : clock_now() + duration };
}

static Status patience_decode(const struct timespec *time, const sigset_t *mask,
                              size_t mask_size, Patience *patience)
{
    if (time && (time->tv_sec < 0 || !posix_time_is_normal(time))) {
        return ERR_BAD_ARGUMENT;
    }
    *patience = patience_for(time ? posix_to_nanoseconds(time) : -1);
    if (mask) {
        if (mask_size != sizeof(*mask)) {
            return ERR_BAD_ARGUMENT;
        }
        TRY(posix_check_in(mask, sizeof(*mask)));
        patience->has_mask = true;
        patience->mask = *mask;
    }
    return ERR_NONE;
}

static int64_t patience_left(const Patience *patience)
{
    uint64_t now = clock_now();

    return (int64_t)(patience->deadline - min_u64(now, patience->deadline));
}

/* As in Linux, a time that cannot be written stays as it is. */
static void report_time_left(const Patience *patience, struct timespec *time)
{
    if (time && posix_check_out(time, sizeof(*time)) == ERR_NONE) {
        *time = posix_from_nanoseconds(patience_left(patience));
    }
}

/* Succeeds if any watch is ready, and if the time has run out with none. */
static Status watch_all(FileWatch watches[], size_t count, Patience *patience)
{
    PosixWait wait = { .files = watches,
                       .file_count = count,
                       .deadline = patience->deadline };
    Status status = file_poll_all(watches, count, false, NO_TIME_LIMIT);

    if (status == ERR_WOULD_BLOCK && patience->has_mask) {
        posix_mask_until_return(patience->mask);
        patience->has_mask = false;
    } else if (!patience->waits) {
        return ERR_NONE;
    }
    while (status == ERR_WOULD_BLOCK) {
        Status waited = posix_wait(&wait);

        status = file_poll_all(watches, count, false, NO_TIME_LIMIT);
        if (status == ERR_WOULD_BLOCK && waited != ERR_NONE) {
            return waited == ERR_TIMED_OUT ? ERR_NONE : waited;
        }
    }
    return status;
}

static long wait_error(Status status)
{
    return status == ERR_INTERRUPTED ? -EINTR : posix_error(status);
}

/* poll */

static unsigned poll_events(unsigned wanted)
{
    return (wanted & POLL_INPUT ? EVENT_READABLE : 0) |
           (wanted & POLL_OUTPUT ? EVENT_WRITABLE : 0);
}

static unsigned poll_answer(unsigned ready, unsigned wanted)
{
    ready |= (ready & EVENT_READABLE ? POLL_INPUT : 0) |
             (ready & EVENT_WRITABLE ? POLL_OUTPUT : 0);
    return ready & (wanted | POLL_ALWAYS);
}

static long poll_entries(struct pollfd *entries, unsigned count,
                         Patience *patience)
{
    FileWatch watches[FILE_MAX_DESCRIPTORS];
    long ready = 0;

    if (count > FILE_MAX_DESCRIPTORS) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(entries, count * sizeof(*entries)));
    for (unsigned i = 0; i < count; i++) {
        watches[i] = (FileWatch){ .fd = entries[i].fd,
                                  .events = poll_events(entries[i].events) };
    }

    Status status = watch_all(watches, count, patience);

    TRY_NATIVE(posix_check_out(entries, count * sizeof(*entries)));
    for (unsigned i = 0; i < count; i++) {
        entries[i].revents =
            (short)poll_answer(watches[i].ready, entries[i].events);
        ready += entries[i].revents != 0;
    }
    return status == ERR_NONE ? ready : wait_error(status);
}

long linux_poll(struct pollfd *entries, unsigned count, int milliseconds)
{
    Patience patience = patience_for(milliseconds * (int64_t)MILLISECONDS);

    return poll_entries(entries, count, &patience);
}

long linux_ppoll(struct pollfd *entries, unsigned count, struct timespec *time,
                 const sigset_t *mask, size_t mask_size)
{
    Patience patience;

    TRY_NATIVE(posix_check_in(time, time ? sizeof(*time) : 0));
    TRY_NATIVE(patience_decode(time, mask, mask_size, &patience));

    long result = poll_entries(entries, count, &patience);
    report_time_left(&patience, time);
    return result;
}

/* select */

enum {
    SET_READ,
    SET_WRITE,
    SET_EXCEPT, /* nothing here has urgent data */
    SETS,
};

/* What each set asks for, and what counts as its answer */
static const struct {
    unsigned wanted;
    unsigned counted;
} set_events[SETS] = {
    [SET_READ] = { EVENT_READABLE,
                   EVENT_READABLE | EVENT_HANGUP | EVENT_BROKEN },
    [SET_WRITE] = { EVENT_WRITABLE, EVENT_WRITABLE | EVENT_BROKEN },
};

typedef struct Selection {
    uint64_t *sets[SETS]; /* the program's; any may be NULL */
    unsigned limit;       /* of the descriptors */
    size_t count;
    FileWatch watches[FILE_MAX_DESCRIPTORS];
} Selection;

static size_t selection_set_size(const Selection *selection)
{
    return align_up(selection->limit, WORD_BITS) / 8;
}

static Status selection_check_sets(const Selection *selection)
{
    for (unsigned set = 0; set < SETS; set++) {
        TRY(posix_check_out_unless_null(selection->sets[set],
                                        selection_set_size(selection)));
    }
    return ERR_NONE;
}

static void selection_decode(Selection *selection)
{
    selection->count = 0;
    for (unsigned fd = 0; fd < selection->limit; fd++) {
        FileWatch watch = { .fd = -1 };

        for (unsigned set = 0; set < SETS; set++) {
            const uint64_t *words = selection->sets[set];

            if (words && (words[fd / WORD_BITS] >> fd % WORD_BITS & 1)) {
                watch.fd = (int)fd;
                watch.events |= set_events[set].wanted;
            }
        }
        if (watch.fd >= 0) {
            selection->watches[selection->count++] = watch;
        }
    }
}

static bool watch_counts_in(const FileWatch *watch, unsigned set)
{
    return (watch->events & set_events[set].wanted) &&
           (watch->ready & set_events[set].counted);
}

/* A hang-up that no set asks about is no answer, and is watched no longer. */
static Status selection_wait(Selection *selection, Patience *patience)
{
    bool has_answer = false;
    bool has_dropped = true;

    while (has_dropped && !has_answer) {
        TRY(watch_all(selection->watches, selection->count, patience));
        has_dropped = false;
        for (size_t i = 0; i < selection->count; i++) {
            FileWatch *watch = &selection->watches[i];

            if (watch->ready & EVENT_CLOSED) {
                return ERR_BAD_FILE;
            }
            if (watch_counts_in(watch, SET_READ) ||
                watch_counts_in(watch, SET_WRITE)) {
                has_answer = true;
            } else if (watch->ready) {
                watch->fd = -1;
                has_dropped = true;
            }
        }
    }
    return ERR_NONE;
}

static long selection_report(const Selection *selection, unsigned set)
{
    uint64_t *words = selection->sets[set];
    long ready = 0;

    if (!words) {
        return 0;
    }
    memset(words, 0, selection_set_size(selection));
    for (size_t i = 0; i < selection->count; i++) {
        const FileWatch *watch = &selection->watches[i];

        if (watch_counts_in(watch, set)) {
            words[watch->fd / WORD_BITS] |= UINT64_C(1)
                                            << watch->fd % WORD_BITS;
            ready++;
        }
    }
    return ready;
}

static long select_sets(int limit, uint64_t *const sets[SETS],
                        Patience *patience)
{
    Selection selection;
    long ready = 0;

    if (limit < 0) {
        return -EINVAL;
    }
    memcpy(selection.sets, sets, sizeof(selection.sets));
    selection.limit = min_u64(limit, FILE_MAX_DESCRIPTORS);
    TRY_NATIVE(selection_check_sets(&selection));
    selection_decode(&selection);

    Status status = selection_wait(&selection, patience);
    if (status != ERR_NONE) {
        return wait_error(status);
    }
    TRY_NATIVE(selection_check_sets(&selection));
    for (unsigned set = 0; set < SETS; set++) {
        ready += selection_report(&selection, set);
    }
    return ready;
}

/* Linux carries the microseconds over before it checks the time. */
static struct timespec to_timespec(const LinuxTimeval *time)
{
    return (struct timespec){
        .tv_sec = (long)((uint64_t)time->tv_sec +
                         time->tv_usec / MICROSECONDS_PER_SECOND),
        .tv_nsec = time->tv_usec % MICROSECONDS_PER_SECOND * (long)MICROSECONDS,
    };
}

long linux_select(int limit, uint64_t *reads, uint64_t *writes,
                  uint64_t *exceptions, LinuxTimeval *time)
{
    Patience patience = patience_for(-1);

    if (time) {
        TRY_NATIVE(posix_check_in(time, sizeof(*time)));

        struct timespec exact = to_timespec(time);
        TRY_NATIVE(patience_decode(&exact, NULL, 0, &patience));
    }

    long result = select_sets(
        limit, (uint64_t *[]){ reads, writes, exceptions }, &patience);

    if (time && posix_check_out(time, sizeof(*time)) == ERR_NONE) {
        *time = posix_to_timeval(patience_left(&patience));
    }
    return result;
}

long linux_pselect6(int limit, uint64_t *reads, uint64_t *writes,
                    uint64_t *exceptions, struct timespec *time,
                    const LinuxMaskArgument *mask)
{
    Patience patience;

    TRY_NATIVE(posix_check_in(time, time ? sizeof(*time) : 0));
    TRY_NATIVE(posix_check_in(mask, mask ? sizeof(*mask) : 0));
    TRY_NATIVE(patience_decode(time, mask ? mask->set : NULL,
                               mask ? mask->size : 0, &patience));

    long result = select_sets(
        limit, (uint64_t *[]){ reads, writes, exceptions }, &patience);

    report_time_left(&patience, time);
    return result;
}
