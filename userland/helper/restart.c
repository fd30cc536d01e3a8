/*
 * Entering another program in the same VPE, for exec
 *
 * A program cannot ask for this at the pager itself, since the reply would find
 * its code gone. The helper's is pinned.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/note.h"
#include "helper.h"
#include "util/macros.h"

/* As FXSAVE writes it after a reset (Intel SDM, volume 1, 10.5.1) */
static const _Alignas(16) uint32_t clean_x87_and_sse[128] = {
    [0] = 0x37f,  /* the x87's control word */
    [6] = 0x1f80, /* MXCSR */
};

static void clean_core(void)
{
    __asm__ volatile("fxrstor64 %0" : : "m"(clean_x87_and_sse));
    __asm__ volatile("mov %k0, %%ds; mov %k0, %%es; mov %k0, %%fs;"
                     "mov %k0, %%gs; wrfsbase %0; wrgsbase %0"
                     :
                     : "r"(0UL));
}

static void clean_general_registers(ExceptionFrame *frame)
{
    if (WINDOW->shows_program) {
        for (unsigned i = 0; i < LENGTH_OF(WINDOW->general); i++) {
            WINDOW->general[i] = 0;
        }
    } else {
        *CONTAINER_OF(frame, TrapFrame, exception) = (TrapFrame){ 0 };
    }
}

static void forget_interrupts(void)
{
    REGISTERS->timeout = 0;
    (void)helper_run(DTU_SET_TIMER, 0);
    HELPER_PAGE->upcall = (Upcall){ 0 };
    HELPER_PAGE->interrupts = 0;
}

void helper_restart(ExceptionFrame *frame)
{
    HelperRestart *order = &HELPER_PAGE->restart;
    Status status = vma_call_pager(order->request, sizeof(order->request));

    if (status != ERR_NONE) {
        helper_report_fault(X86_VECTOR_PAGE_FAULT,
                            (uint64_t)status << FAULT_STATUS_SHIFT,
                            HELPER_PAGE->entry, HELPER_PAGE->entry);
    }
    order->request[0] = 0;
    note_fill(REGISTERS, order->note[0], order->note[1], order->note[2], 0);
    (void)helper_run(DTU_NOTE, NOTE_RESTART);

    forget_interrupts();
    clean_core();
    clean_general_registers(frame);
    *frame = (ExceptionFrame){ .rip = HELPER_PAGE->entry,
                               .cs = SEGMENT_USER_CODE,
                               .rflags = FLAGS_INTERRUPTS_ON,
                               .rsp = HELPER_PAGE->stack_top,
                               .ss = SEGMENT_USER_DATA };
}
