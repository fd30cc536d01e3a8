/*
 * null-call MILLISECONDS: calls the kernel's core, which does nothing
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/syscall.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static unsigned long call_kernel(void)
{
    expect(SYSCALL(noop) == ERR_NONE, "calling the kernel");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: null-call MILLISECONDS");
    measure(call_kernel, argv[1]);
    return 0;
}
