/*
 * get-parent MILLISECONDS: getppid, which is Linux's null call
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static unsigned long call_kernel(void)
{
    expect(getppid() > 0, "calling the kernel");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: get-parent MILLISECONDS");
    measure(call_kernel, argv[1]);
    return 0;
}
