/*
 * What a program can learn about itself and its machine, and its end
 *
 * A process is one VPE.
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/prctl.h>
#include <linux/prctl.h>
#include <linux/random.h>

#include "skerry/vpe.h"
#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"
#include "util/random.h"
#include "util/string.h"

/* Servers have all that was written, and close what a dead VPE had open. */
long linux_exit_group(int status)
{
    posix_give_back_memory();
    vpe_exit(status & 0xff);
}

long linux_getpid(void)
{
    return vpe_own_id();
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
    char *own = posix_thread->name;

    switch (operation) {
    case PR_GET_NAME:
        return posix_copy_out(name, own, THREAD_NAME_SIZE);
    case PR_SET_NAME:
        TRY_NATIVE(posix_check_path(name));
        memset(own, 0, THREAD_NAME_SIZE);
        memcpy(own, name, strnlen(name, THREAD_NAME_SIZE - 1));
        return 0;
    default:
        return -EINVAL;
    }
}

bool posix_is_self(int process)
{
    return process == 0 || process == linux_getpid() ||
           posix_thread_find(process);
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
