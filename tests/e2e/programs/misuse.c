/*
 * Misuses its DTU in each way that ring 3 can, for -d guest_errors
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <skerry/dtu.h>
#include <skerry/gate.h>

#include "util/doorbell.h"

#define REGISTERS DTU_PROGRAM_REGISTERS
#define NO_OPCODE ((DtuOpcode)200)

static char data[2 * SYSCALL_SLOT_SIZE];

static void run(DtuOpcode opcode, unsigned endpoint, size_t size)
{
    REGISTERS->data_address = (uintptr_t)data;
    REGISTERS->data_size = size;
    REGISTERS->reply_endpoint = EP_REPLY;
    (void)doorbell_run(REGISTERS, opcode, endpoint);
}

int main(void)
{
    MemoryGate memory;

    run(NO_OPCODE, 0, 0);
    run(DTU_SEND, DTU_MAX_ENDPOINTS, 8);
    run(DTU_SEND, EP_REPLY, 8);
    run(DTU_SEND, EP_SYSCALL, sizeof(data));
    run(DTU_READ, EP_SYSCALL, 8);
    run(DTU_EXTERNAL, 0, 0);
    (void)*(volatile uint64_t *)(LAYOUT_DTU_PROGRAM +
                                 LAYOUT_DTU_DOORBELL_OFFSET);
    return memory_gate_create(&memory, 4096, RIGHT_READ) != ERR_NONE ||
           memory_gate_write(&memory, 0, data, 8) != ERR_NOT_WRITABLE ||
           memory_gate_read(&memory, 4096, data, 8) != ERR_OUT_OF_BOUNDS;
}
