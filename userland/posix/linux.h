/*
 * Linux's x86-64 ABI, and the ways in which a handler fails
 *
 * Numbers and structures come from Linux's own headers for user space. Only
 * the few that Linux does not export are defined here.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_LINUX_H
#define POSIX_LINUX_H

#include <asm/stat.h>
#include <asm/statfs.h>
#include <linux/errno.h>
#include <linux/fcntl.h>
#include <linux/poll.h>
#include <linux/resource.h>
#include <linux/signal.h>
#include <linux/stat.h>
#include <linux/sysinfo.h>
#include <linux/time.h>
#include <linux/times.h>
#include <linux/uio.h>
#include <linux/utsname.h>

#include "abi/error.h"
#include "userland/posix/pointers.h"
#include "util/macros.h"

#define LINUX_SIGNALS 64

/* An errno that becomes EINTR, or has the call made again (SA_RESTART) */
#define LINUX_RESTART 512

#define LINUX_TICKS_PER_SECOND 100
#define LINUX_UTIME_NOW ((1L << 30) - 1)
#define LINUX_UTIME_OMIT ((1L << 30) - 2)
#define LINUX_WRITE_OK 2
#define LINUX_EXECUTE_OK 1
#define LINUX_ACCESS_MASK 7
#define LINUX_STATFS_READ_ONLY 1
#define LINUX_STATFS_FLAGS_VALID 0x20

#define NANOSECONDS_PER_SECOND 1000000000L
#define MICROSECONDS_PER_SECOND 1000000L

typedef struct __kernel_old_timeval LinuxTimeval;

/* pselect6 has no registers left for these. */
typedef struct LinuxMaskArgument {
    const sigset_t *set;
    size_t size;
} LinuxMaskArgument;

/* What a system call returns for a Status: zero, or an errno below zero */
long posix_error(Status status);

static inline long posix_result(Status status)
{
    return status == ERR_NONE ? 0 : posix_error(status);
}

/* Returns from the calling handler unless the expression is ERR_NONE. */
#define TRY_NATIVE(expression)          \
    do {                                \
        Status tried_ = (expression);   \
        if (tried_ != ERR_NONE) {       \
            return posix_error(tried_); \
        }                               \
    } while (0)

/* For a handler to return in place of -ENOSYS, so that a trace shows it */
long posix_missing_case(void);

#endif
