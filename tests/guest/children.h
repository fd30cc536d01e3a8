/*
 * Shorthand for cases that need a second VPE
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_CHILDREN_H
#define TESTS_GUEST_CHILDREN_H

#include "skerry/capability.h"
#include "skerry/syscall.h"
#include "skerry/vfs.h"
#include "skerry/vpe.h"
#include "tests/guest/harness.h"

#define READ_WRITE (RIGHT_READ | RIGHT_WRITE)

static inline bool has_own_pager(void)
{
    return ((const StartHeader *)LAYOUT_START_INFO)->pager_endpoint != 0;
}

/* Lets a child's checks print. */
static inline void give_output(Vpe *child)
{
    InheritedFile output = { .child = FD_OUTPUT, .parent = FD_OUTPUT };

    CHECK_OK(vfs_bequeath(child,
                          &(Inheritance){ .files = &output, .file_count = 1 }));
}

static inline void create_child(Vpe *child)
{
    CHECK_OK(vpe_create(child, "child", SEL_QUOTA, NULL));
    give_output(child);
}

/* Waits for a child and destroys it. Returns its status. */
static inline int finish_child(Vpe *child)
{
    CHECK_OK(vpe_wait(child));
    vpe_destroy(child);
    return vpe_exit_status(&child->info.exit);
}

/* A VpeFunction whose argument is its exit status */
static inline int return_argument(void *argument)
{
    return (int)(intptr_t)argument;
}

/* A VpeFunction for a child that only has to be there */
static inline _Noreturn int sleep_for_ever(void *argument)
{
    for (;;) {
        (void)clock_sleep(3600 * SECONDS);
    }
}

static inline Selector new_selector(void)
{
    Selector selector;

    CHECK_OK(selector_allocate(1, &selector));
    return selector;
}

#endif
