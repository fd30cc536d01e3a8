/*
 * The user, and the limits
 *
 * Every program is root's and in root's group, and its limits are those of the
 * machine. Neither can change, so a call to set them succeeds only if it leaves
 * them as they are.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/file.h"
#include "userland/posix/internal.h"

#define ROOT 0
#define UNCHANGED (-1)

long linux_getuid(void)
{
    return ROOT;
}

long linux_geteuid(void)
{
    return ROOT;
}

long linux_getgid(void)
{
    return ROOT;
}

long linux_getegid(void)
{
    return ROOT;
}

long linux_getresuid(int *real, int *effective, int *saved)
{
    static const int root = ROOT;

    return posix_copy_out(real, &root, sizeof(root))
               ?: posix_copy_out(effective, &root, sizeof(root))
               ?: posix_copy_out(saved, &root, sizeof(root));
}

long linux_getresgid(int *real, int *effective, int *saved)
{
    return linux_getresuid(real, effective, saved);
}

static bool stays_root(int id)
{
    return id == ROOT || id == UNCHANGED;
}

/* Linux gives EINVAL too for an id that does not exist in a user namespace. */
long linux_setresuid(int real, int effective, int saved)
{
    return stays_root(real) && stays_root(effective) && stays_root(saved)
               ? 0
               : -EINVAL;
}

long linux_setresgid(int real, int effective, int saved)
{
    return linux_setresuid(real, effective, saved);
}

long linux_setreuid(int real, int effective)
{
    return linux_setresuid(real, effective, UNCHANGED);
}

long linux_setregid(int real, int effective)
{
    return linux_setreuid(real, effective);
}

long linux_setuid(int user)
{
    return user == ROOT ? 0 : -EINVAL;
}

long linux_setgid(int group)
{
    return linux_setuid(group);
}

/* There are no supplementary groups. */
long linux_getgroups(int room)
{
    return room < 0 ? -EINVAL : 0;
}

/* Root's own group adds nothing, and initgroups always names it. */
long linux_setgroups(int count, const int *groups)
{
    if (count < 0) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_in(groups, count * sizeof(*groups)));
    for (int i = 0; i < count; i++) {
        if (groups[i] != ROOT) {
            return -EINVAL;
        }
    }
    return 0;
}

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
