/*
 * New processes
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/internal.h"

long posix_fork(unsigned long flags, uint64_t stack, int *parent_id,
                int *child_id, uint64_t tls)
{
    return -ENOSYS;
}
