/*
 * Running a DTU command from an x86 core
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_DOORBELL_H
#define UTIL_DOORBELL_H

#include "abi/dtu.h"
#include "abi/layout.h"

static inline void doorbell_ring(DtuRegisters *registers, uint64_t word)
{
    /*
     * The core stalls at the next branch. Without one here it would read the
     * status first, find ERR_BUSY, and pay for a second trapped access.
     */
    __asm__ volatile("movq %1, %c2(%0)\n\tjmp 1f\n1:"
                     :
                     : "r"(registers), "r"(word),
                       "i"(LAYOUT_DTU_DOORBELL_OFFSET)
                     : "memory");
}

/* Runs the command for which the registers are filled in, to its end. */
static inline Status doorbell_run(DtuRegisters *registers, DtuOpcode opcode,
                                  unsigned endpoint)
{
    doorbell_ring(registers, opcode | endpoint << DTU_ENDPOINT_SHIFT);
    while (__builtin_expect(registers->status == ERR_BUSY, 0)) {
        doorbell_ring(registers, DTU_STALL);
    }
    return (Status)registers->status;
}

#endif
