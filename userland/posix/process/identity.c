/*
 * A program's user and group
 *
 * Every program is root's and in root's group. That cannot change, so a call to
 * set them succeeds only if it leaves them as they are.
 *
 * SPDX-License-Identifier: MIT
 */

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
