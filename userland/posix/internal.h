/*
 * What the files of the POSIX layer ask of each other
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_INTERNAL_H
#define POSIX_INTERNAL_H

#include "userland/posix/calls.h"
#include "userland/posix/thread/thread.h"

#define UPCALL (&HELPER_PAGE->upcall)
#define LOWER_HALF_END (1UL << 47) /* of x86-64's canonical addresses */

static inline bool posix_is_native(void)
{
    return posix_layer_text.start >= LAYOUT_PROGRAM;
}

/* A `clone` that makes no thread */
long posix_fork(unsigned long flags, uint64_t stack, int *parent_id,
                int *child_id, uint64_t tls);

/* Each sets up its part, before the program runs. */
void posix_memory_init(uint64_t program_end);
void posix_time_init(void);

/* Whether a call's argument names the caller, as zero does too */
bool posix_is_self(int process);

/* The ioctls of job control: TIOCGPGRP and its kin */
long posix_control_jobs(int fd, unsigned request, void *argument);

/* F_GETLK, F_SETLK and F_SETLKW */
long posix_lock_range(int fd, unsigned command, struct flock *range);

/*
 * After an open of /proc/mounts, which is a fixed file: has the descriptor give
 * the program's further mounts too. It leaves other paths alone. After an error
 * the descriptor is closed.
 */
Status posix_complete_mount_list(const char *path, int fd);

/* The N of /dev/fd/N or /proc/self/fd/N, or -1. The path has been checked. */
int posix_named_descriptor(const char *path);

/* What follows the last slash, which may be nothing */
static inline const char *posix_last_name(const char *path)
{
    const char *name = path;

    for (; *path; path++) {
        if (*path == '/') {
            name = path + 1;
        }
    }
    return name;
}

static inline bool posix_time_is_normal(const struct timespec *time)
{
    return time->tv_nsec >= 0 && time->tv_nsec < NANOSECONDS_PER_SECOND;
}

/* Gives the nearest time that 64 bits can hold, for a normal one. */
int64_t posix_to_nanoseconds(const struct timespec *time);

static inline struct timespec posix_from_nanoseconds(int64_t nanoseconds)
{
    struct timespec time = {
        .tv_sec = nanoseconds / NANOSECONDS_PER_SECOND,
        .tv_nsec = nanoseconds % NANOSECONDS_PER_SECOND,
    };

    if (time.tv_nsec < 0) {
        time.tv_sec--;
        time.tv_nsec += NANOSECONDS_PER_SECOND;
    }
    return time;
}
LinuxTimeval posix_to_timeval(uint64_t nanoseconds);

/* Checks a program's time on a clock, or from now, and makes it a deadline. */
Status posix_deadline(int clock, bool is_absolute, const struct timespec *time,
                      uint64_t *deadline);

/* Takes it off the program's CPU time. */
void posix_count_sleep(uint64_t duration);

/* The C library's thread pointer */
static inline uint64_t posix_fs_base(void)
{
    uint64_t base;

    __asm__ volatile("rdfsbase %0" : "=r"(base));
    return base;
}

static inline void posix_set_fs_base(uint64_t base)
{
    __asm__ volatile("wrfsbase %0" : : "r"(base));
}

#endif
