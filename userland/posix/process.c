/*
 * What a program can learn about itself and its machine, and its end
 *
 * A process is one VPE with one thread, and its user is root.
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/prctl.h>
#include <linux/futex.h>
#include <linux/prctl.h>
#include <linux/random.h>

#include "skerry/file.h"
#include "skerry/vpe.h"
#include "userland/posix/internal.h"
#include "util/random.h"

#define TASK_NAME_SIZE 16
#define LOWER_HALF_END (1UL << 47) /* of x86-64's canonical addresses */

static char task_name[TASK_NAME_SIZE];

void posix_process_init(const char *path)
{
    const char *name = path;

    for (; *path; path++) {
        if (*path == '/') {
            name = path + 1;
        }
    }
    memcpy(task_name, name, min_u64(path - name, sizeof(task_name) - 1));
}

/* Servers have all that was written, and close what a dead VPE had open. */
long linux_exit_group(int status)
{
    vpe_exit(status & 0xff);
}

long linux_exit(int status)
{
    return linux_exit_group(status);
}

long linux_getpid(void)
{
    return vpe_own_id();
}

long linux_gettid(void)
{
    return linux_getpid();
}

long linux_getppid(void)
{
    return vpe_parent_id();
}

/* glibc's pthread_once wakes even without threads, and aborts on ENOSYS. */
long linux_futex(const uint32_t *word, int operation)
{
    if ((operation & ~FUTEX_PRIVATE_FLAG) != FUTEX_WAKE) {
        return -ENOSYS;
    }
    return (uintptr_t)word % sizeof(*word) == 0 ? 0 : -EINVAL;
}

long linux_getuid(void)
{
    return 0;
}

long linux_geteuid(void)
{
    return 0;
}

long linux_getgid(void)
{
    return 0;
}

long linux_getegid(void)
{
    return 0;
}

/* There are no supplementary groups. */
long linux_getgroups(int room)
{
    return room < 0 ? -EINVAL : 0;
}

long linux_arch_prctl(int operation, uint64_t address)
{
    uint64_t base;

    switch (operation) {
    case ARCH_SET_FS:
        if (address >= LOWER_HALF_END) {
            return -EPERM;
        }
        posix_set_fs_base(address);
        return 0;
    case ARCH_GET_FS:
        base = posix_fs_base();
        return posix_copy_out((void *)address, &base, sizeof(base));
    default:
        return -EINVAL;
    }
}

long linux_prctl(int operation, char *name)
{
    if (operation != PR_GET_NAME) {
        return -EINVAL;
    }
    return posix_copy_out(name, task_name, sizeof(task_name));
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

bool posix_is_self(int process)
{
    return process == 0 || process == linux_getpid();
}

long linux_prlimit64(int process, unsigned resource, const struct rlimit *limit,
                     struct rlimit *result)
{
    if (limit || !posix_is_self(process)) {
        return -ENOSYS;
    }
    return result ? linux_getrlimit(resource, result) : 0;
}

long linux_uname(struct new_utsname *result)
{
    static const struct new_utsname names = {
        .sysname = "Skerry",
        .nodename = "skerry",
        /* Older versions of glibc refuse to start on an early Linux. */
        .release = "6.1.0",
        .version = SKERRY_VERSION,
        .machine = "x86_64",
        .domainname = "(none)",
    };

    return posix_copy_out(result, &names, sizeof(names));
}

long linux_sysinfo(struct sysinfo *result)
{
    SpaceUsage usage = posix_space->usage();
    struct sysinfo info = {
        .uptime = (long)(clock_now() / SECONDS),
        .totalram = usage.total,
        .freeram = usage.free,
        .mem_unit = 1,
    };

    return posix_copy_out(result, &info, sizeof(info));
}

long linux_getrandom(void *buffer, size_t size, unsigned flags)
{
    if (flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_out(buffer, size));
    random_fill(buffer, size);
    return (long)size;
}
