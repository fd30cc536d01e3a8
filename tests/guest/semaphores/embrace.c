/*
 * A deadlock: two VPEs each hold one of two locks and want the other, and a
 * third waits behind the second
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/semaphore.h"
#include "skerry/vpe.h"

static Semaphore first;
static Semaphore second;

static int take_first(void *unused)
{
    return semaphore_down(&first, NO_TIME_LIMIT);
}

static int take_second_and_first(void *unused)
{
    TRY(semaphore_down(&second, NO_TIME_LIMIT));
    return take_first(NULL);
}

static Status start_waiter(Vpe *vpe, const char *name, VpeFunction *function,
                           unsigned rights, unsigned place)
{
    SemaphoreInfo info;

    TRY(vpe_create(vpe, name, SEL_QUOTA, NULL));
    TRY(vpe_delegate(vpe, first.selector, rights));
    TRY(vpe_delegate(vpe, second.selector, rights));
    TRY(vpe_run(vpe, function, NULL));
    do {
        TRY(clock_sleep(100 * MICROSECONDS));
        TRY(semaphore_inspect(&first, &info));
    } while (info.waiters < place);
    return ERR_NONE;
}

int main(void)
{
    static Vpe rival;
    static Vpe latecomer;

    TRY(semaphore_create(&first, 0, 1));
    TRY(semaphore_create(&second, 0, 1));
    TRY(semaphore_up(&second));
    TRY(start_waiter(&rival, "rival", take_second_and_first, RIGHTS_ALL, 1));
    TRY(start_waiter(&latecomer, "latecomer", take_first, RIGHT_DOWN, 2));
    puts("embracing");
    fflush(stdout);
    return semaphore_down(&second, NO_TIME_LIMIT);
}
