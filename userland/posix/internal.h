/*
 * What the files of the POSIX layer ask of each other
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_INTERNAL_H
#define POSIX_INTERNAL_H

#include "userland/posix/calls.h"

/* Each sets up its part, before the program runs. */
void posix_memory_init(uint64_t program_end);
void posix_process_init(const char *path);
void posix_time_init(void);

/* Whether a call's argument names the caller, as zero does too */
bool posix_is_self(int process);

/*
 * Sends the program a signal, and does not return if that ends it. Gives
 * -ENOSYS if it would take a handler or a stop.
 */
long posix_raise(int signal);

static inline bool posix_time_is_normal(const struct timespec *time)
{
    return time->tv_nsec >= 0 && time->tv_nsec < NANOSECONDS_PER_SECOND;
}

/* Gives the nearest time that 64 bits can hold, for a normal one. */
int64_t posix_to_nanoseconds(const struct timespec *time);
struct timespec posix_from_nanoseconds(int64_t nanoseconds);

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
