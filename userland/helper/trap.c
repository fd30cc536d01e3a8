/*
 * The program's faults, the DTU's interrupt, and upcalls for both
 *
 * The helper has its own command set and its own channel to the kernel, so it
 * works whatever the program was doing with the DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdbool.h>

#include "abi/note.h"
#include "abi/syscall.h"
#include "helper.h"
#include "util/doorbell.h"

#define UPCALL (&HELPER_PAGE->upcall)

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
    REGISTERS->wait_mask = 0;

    /* The kernel may hear of a halt sooner than of the message before it. */
    if (helper_run(DTU_SEND, EP_HELPER_SYSCALL) == ERR_NONE) {
        for (;;) {
            (void)helper_run(DTU_SLEEP, 0);
        }
    }
    x86_halt();
}

static bool is_within(uint64_t rip, uint64_t start, uint64_t end)
{
    return rip - start < end - start;
}

static bool takes_upcall(const ExceptionFrame *frame)
{
    return frame->cs == SEGMENT_USER_CODE &&
           !is_within(frame->rip, UPCALL->quiet_start, UPCALL->quiet_end);
}

static void continue_at(ExceptionFrame *frame, uint64_t rip)
{
    frame->rip = rip;
    frame->rflags = FLAGS_INTERRUPTS_ON;
}

static void make_upcall(ExceptionFrame *frame, uint64_t address)
{
    UPCALL->cause = (UpcallCause){
        frame->vector, frame->error_code, address,
        frame->rip,    frame->rsp,        frame->rflags,
    };
    continue_at(frame, UPCALL->entry);
}

/* Returns false if the interrupt has to wait. */
static bool break_in(ExceptionFrame *frame)
{
    if (takes_upcall(frame)) {
        make_upcall(frame, 0);
        return true;
    }
    if (is_within(frame->rip, UPCALL->return_start, UPCALL->return_end)) {
        continue_at(frame, UPCALL->return_end);
        return true;
    }
    if (UPCALL->retry) {
        UPCALL->causes |= DTU_CAUSE_TIMER;
        REGISTERS->timeout = UPCALL->retry;
        (void)helper_run(DTU_SET_TIMER, 0);
        REGISTERS->timeout = 0;
    }
    return false;
}

static void pass_on_interrupt(ExceptionFrame *frame)
{
    uint64_t causes =
        helper_run(DTU_TAKE_INTERRUPTS, 0) == ERR_NONE ? REGISTERS->value : 0;
    uint64_t for_upcall = causes & UPCALL->causes;

    HELPER_PAGE->interrupts |= causes & ~for_upcall;
    UPCALL->pending |= for_upcall;
    if (for_upcall && break_in(frame)) {
        causes &= ~for_upcall;
    }
    if (causes) {
        doorbell_ring(REGISTERS, DTU_WAKE | DTU_OTHER_SET | DTU_NO_STALL);
    }
}

static void pass_on_fault(ExceptionFrame *frame, uint64_t address)
{
    if (!UPCALL->takes_faults || !takes_upcall(frame) ||
        frame->error_code >> FAULT_STATUS_SHIFT == ERR_NO_MEMORY) {
        helper_report_fault(frame->vector, frame->error_code, address,
                            frame->rip);
    }
    make_upcall(frame, address);
}

static unsigned access_of(uint64_t error_code)
{
    if (error_code & X86_FAULT_FETCH) {
        return RIGHT_EXECUTE;
    }
    return error_code & X86_FAULT_WRITE ? RIGHT_WRITE : RIGHT_READ;
}

static void handle_page_fault(ExceptionFrame *frame)
{
    uint64_t address = x86_fault_address();
    Status status = ERR_NONE;

    if (HELPER_PAGE->pager_endpoint) {
        status = vma_ask_pager(address, access_of(frame->error_code));
        if (status == ERR_NONE) {
            return;
        }
    }
    frame->error_code |= (uint64_t)status << FAULT_STATUS_SHIFT;
    pass_on_fault(frame, address);
}

void helper_trap(ExceptionFrame *frame)
{
    if (frame->vector == DTU_INTERRUPT_VECTOR) {
        /* If there is more, the line is still high afterwards. */
        if (REGISTERS->switch_request) {
            rctmux_poll();
            return;
        }
        pass_on_interrupt(frame);
    } else if (frame->vector == X86_VECTOR_PAGE_FAULT) {
        handle_page_fault(frame);
    } else if (HELPER_PAGE->restart.request[0]) {
        helper_restart(frame);
    } else {
        pass_on_fault(frame, 0);
    }
    vma_serve_misses(frame->rip);
}
