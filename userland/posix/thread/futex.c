/*
 * Futexes: a thread waits with the word's address as its key
 *
 * No other thread runs during a call, so a comparison and the wait after it are
 * one step.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/futex.h>

#include "skerry/clock.h"
#include "userland/posix/internal.h"

/* Another process cannot wake a thread, which therefore looks so often. */
#define SHARED_INTERVAL MILLISECONDS

bool posix_has_shared_memory;

static Status check_word(const uint32_t *word)
{
    return (uintptr_t)word % sizeof(*word) == 0
               ? posix_check_in(word, sizeof(*word))
               : ERR_BAD_ARGUMENT;
}

static Status wait_shared(const uint32_t *word, uint32_t value,
                          uint64_t deadline)
{
    Status status;

    do {
        uint64_t next = clock_now() + SHARED_INTERVAL;

        if (deadline != NO_TIME_LIMIT && deadline <= next) {
            return posix_wait(
                &(PosixWait){ .deadline = deadline, .key = word });
        }
        status = posix_wait(&(PosixWait){ .deadline = next, .key = word });
        TRY(check_word(word));
    } while (status == ERR_TIMED_OUT && *word == value);
    return status == ERR_TIMED_OUT ? ERR_NONE : status;
}

static long wait(const uint32_t *word, int operation, uint32_t value,
                 const struct timespec *limit)
{
    int clock =
        operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    bool is_absolute = (operation & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET;
    uint64_t deadline = NO_TIME_LIMIT;
    Status status;

    if (limit) {
        TRY_NATIVE(posix_deadline(clock, is_absolute, limit, &deadline));
    }
    TRY_NATIVE(check_word(word));
    if (*word != value) {
        return -EAGAIN;
    }
    status =
        posix_has_shared_memory && !(operation & FUTEX_PRIVATE_FLAG)
            ? wait_shared(word, value, deadline)
            : posix_wait(&(PosixWait){ .deadline = deadline, .key = word });
    return status == ERR_INTERRUPTED && limit ? -EINTR : posix_result(status);
}

/* Linux wakes one waiter even if it is asked for none. */
static long wake(const uint32_t *word, int most)
{
    if ((uintptr_t)word % sizeof(*word) != 0) {
        return -EINVAL;
    }
    return word ? posix_wake(word, most > 0 ? most : 1) : 0;
}

static long requeue(const uint32_t *word, int to_wake, int to_move,
                    const uint32_t *other, const uint32_t *expected)
{
    unsigned woken;

    if (to_wake < 0 || to_move < 0) {
        return -EINVAL;
    }
    TRY_NATIVE(check_word(word));
    TRY_NATIVE(check_word(other));
    if (expected && *word != *expected) {
        return -EAGAIN;
    }
    woken = posix_wake(word, to_wake);
    return woken + posix_requeue(word, other, to_move);
}

long linux_futex(const uint32_t *word, int operation, uint32_t value,
                 uint64_t limit, const uint32_t *other, uint32_t last)
{
    int command = operation & FUTEX_CMD_MASK;

    if ((command == FUTEX_WAIT_BITSET || command == FUTEX_WAKE_BITSET) &&
        last != FUTEX_BITSET_MATCH_ANY) {
        return last == 0 ? -EINVAL : posix_missing_case();
    }
    switch (command) {
    case FUTEX_WAIT:
    case FUTEX_WAIT_BITSET:
        return wait(word, operation, value, (const struct timespec *)limit);
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(word, (int)value);
    case FUTEX_REQUEUE:
    case FUTEX_CMP_REQUEUE:
        return requeue(word, (int)value, (int)limit, other,
                       command == FUTEX_CMP_REQUEUE ? &last : NULL);
    default:
        return posix_missing_case();
    }
}
