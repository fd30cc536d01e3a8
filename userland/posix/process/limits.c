/*
 * A program's resource limits
 *
 * They are the machine's and cannot change, so a call to set one succeeds only
 * if it leaves it as it is.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/file.h"
#include "userland/posix/internal.h"

static uint64_t limit_of(unsigned resource)
{
    switch (resource) {
    case RLIMIT_STACK:
        return posix_space->stack_size;
    case RLIMIT_AS:
    case RLIMIT_DATA:
        return posix_space->end();
    case RLIMIT_NOFILE:
        return FILE_MAX_DESCRIPTORS;
    case RLIMIT_CORE:
        return 0;
    default:
        return RLIM_INFINITY;
    }
}

long linux_getrlimit(unsigned resource, struct rlimit *result)
{
    struct rlimit limit = { limit_of(resource), limit_of(resource) };

    if (resource >= RLIM_NLIMITS) {
        return -EINVAL;
    }
    return posix_copy_out(result, &limit, sizeof(limit));
}

/* Nothing would enforce a lower one. */
long linux_setrlimit(unsigned resource, const struct rlimit *limit)
{
    TRY_NATIVE(posix_check_in(limit, sizeof(*limit)));
    if (resource >= RLIM_NLIMITS || limit->rlim_cur > limit->rlim_max) {
        return -EINVAL;
    }
    if (limit->rlim_max > limit_of(resource)) {
        return -EPERM;
    }
    return limit->rlim_cur == limit_of(resource) ? 0 : posix_missing_case();
}

long linux_prlimit64(int process, unsigned resource, const struct rlimit *limit,
                     struct rlimit *result)
{
    long error;

    if (!posix_is_self(process)) {
        return posix_missing_case();
    }
    error = limit ? linux_setrlimit(resource, limit) : 0;
    return error || !result ? error : linux_getrlimit(resource, result);
}
