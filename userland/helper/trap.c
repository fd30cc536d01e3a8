/*
 * The program's faults, and the DTU's interrupt
 *
 * The helper has its own command set and its own channel to the kernel, so it
 * works whatever the program was doing with the DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/syscall.h"
#include "helper.h"
#include "util/doorbell.h"

#define REGISTERS ((DtuRegisters *)LAYOUT_DTU_HELPER)

static _Noreturn void report_fault(const ExceptionFrame *frame)
{
    FaultCall call = {
        .opcode = SYSCALL_FAULT,
        .vector = frame->vector,
        .error_code = frame->error_code,
        .address =
            frame->vector == X86_VECTOR_PAGE_FAULT ? x86_fault_address() : 0,
        .instruction = frame->rip,
    };

    REGISTERS->data_address = (uint64_t)&call;
    REGISTERS->data_size = sizeof(call);
    REGISTERS->reply_endpoint = DTU_NO_ENDPOINT;
    (void)doorbell_run(REGISTERS, DTU_SEND, EP_HELPER_SYSCALL);
    x86_halt();
}

static void pass_on_interrupt(void)
{
    if (doorbell_run(REGISTERS, DTU_TAKE_INTERRUPTS, 0) == ERR_NONE) {
        HELPER_PAGE->interrupts |= REGISTERS->value;
    }
    doorbell_ring(REGISTERS, DTU_WAKE | DTU_OTHER_SET | DTU_NO_STALL);
}

void helper_trap(const ExceptionFrame *frame)
{
    if (frame->vector == DTU_INTERRUPT_VECTOR) {
        pass_on_interrupt();
    } else {
        report_fault(frame);
    }
}
