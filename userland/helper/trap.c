/*
 * The program's faults, and the DTU's interrupt
 *
 * The helper has its own command set and its own channel to the kernel, so it
 * works whatever the program was doing with the DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/note.h"
#include "abi/syscall.h"
#include "helper.h"
#include "util/doorbell.h"

void helper_report_fault(uint64_t vector, uint64_t error_code, uint64_t address,
                         uint64_t instruction)
{
    FaultCall call = { SYSCALL_FAULT, vector, error_code, address,
                       instruction };

    note_fill(REGISTERS, vector, error_code, address, instruction);
    (void)helper_run(DTU_NOTE, NOTE_FAULT);
    REGISTERS->data_address = (uint64_t)&call;
    REGISTERS->data_size = sizeof(call);
    REGISTERS->reply_endpoint = DTU_NO_ENDPOINT;
    (void)helper_run(DTU_SEND, EP_HELPER_SYSCALL);
    x86_halt();
}

static void pass_on_interrupt(void)
{
    if (helper_run(DTU_TAKE_INTERRUPTS, 0) == ERR_NONE && REGISTERS->value) {
        HELPER_PAGE->interrupts |= REGISTERS->value;
        doorbell_ring(REGISTERS, DTU_WAKE | DTU_OTHER_SET | DTU_NO_STALL);
    }
}

static unsigned access_of(uint64_t error_code)
{
    if (error_code & X86_FAULT_FETCH) {
        return RIGHT_EXECUTE;
    }
    return error_code & X86_FAULT_WRITE ? RIGHT_WRITE : RIGHT_READ;
}

static void handle_page_fault(const ExceptionFrame *frame)
{
    uint64_t address = x86_fault_address();
    Status status = ERR_NONE;

    if (HELPER_PAGE->pager_endpoint) {
        status = vma_ask_pager(address, access_of(frame->error_code));
        if (status == ERR_NONE) {
            return;
        }
    }
    helper_report_fault(frame->vector,
                        frame->error_code | (uint64_t)status
                                                << FAULT_STATUS_SHIFT,
                        address, frame->rip);
}

void helper_trap(const ExceptionFrame *frame)
{
    if (frame->vector == DTU_INTERRUPT_VECTOR) {
        /* If there is more, the line is still high afterwards. */
        if (REGISTERS->switch_request) {
            rctmux_poll();
            return;
        }
        pass_on_interrupt();
    } else if (frame->vector == X86_VECTOR_PAGE_FAULT) {
        handle_page_fault(frame);
    } else {
        helper_report_fault(frame->vector, frame->error_code, 0, frame->rip);
    }
    vma_serve_misses(frame->rip);
}
