/*
 * One system call, for docs/debugging.md
 *
 * SPDX-License-Identifier: MIT
 */

#include <stdio.h>

#include "skerry/gate.h"

int main(void)
{
    MemoryGate memory;
    Status status = memory_gate_create(&memory, 8192, RIGHT_READ);

    puts(status_text(status));
    return 0;
}
