/*
 * The program's faults, as signals
 *
 * The helper passes one on only if there may be a handler. If none can run, the
 * instruction faults again, and the helper ends the program as usual: with its
 * own account of the fault, at a place that a debugger can show.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/vpe.h"
#include "userland/posix/internal.h"
#include "util/x86.h"

#define VECTOR_DIVIDE 0
#define VECTOR_ILLEGAL 6

#define FAULT_SIGNALS                                                \
    (SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGFPE) | \
     SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGTRAP))

void posix_catch_faults(sigset_t caught)
{
    UPCALL->takes_faults = (caught & FAULT_SIGNALS) != 0;
}

static int signal_of(const UpcallCause *fault)
{
    VpeExit exit = {
        .cause = EXIT_CAUSE_FAULTED,
        .code = fault->vector,
        .error_code = fault->error_code,
    };

    return vpe_exit_number(&exit);
}

static SignalOrigin page_fault_origin(int signal, uint64_t address)
{
    uint64_t page = align_down(address, LAYOUT_PAGE_SIZE);
    bool is_mapped = page < posix_space->end() &&
                     posix_space->is_mapped(page, LAYOUT_PAGE_SIZE);

    return (SignalOrigin){
        .code = signal == SIGBUS ? BUS_ADRERR
                : is_mapped      ? SEGV_ACCERR
                                 : SEGV_MAPERR,
        .value = address,
    };
}

static SignalOrigin origin_of(int signal, const UpcallCause *fault)
{
    switch (fault->vector) {
    case X86_VECTOR_PAGE_FAULT:
        return page_fault_origin(signal, fault->address);
    case VECTOR_DIVIDE:
        return (SignalOrigin){ FPE_INTDIV, .value = fault->rip };
    case VECTOR_ILLEGAL:
        return (SignalOrigin){ ILL_ILLOPN, .value = fault->rip };
    default:
        return (SignalOrigin){ .code = SI_KERNEL };
    }
}

static bool has_handler(int signal)
{
    __sighandler_t handler = posix_actions[signal].sa_handler;

    return handler != SIG_DFL && handler != SIG_IGN &&
           !(posix_thread->signals.blocked & SIGNAL_BIT(signal));
}

void posix_signal_fault(const UpcallCause *fault)
{
    int signal = signal_of(fault);
    SignalOrigin origin = origin_of(signal, fault);

    if (!has_handler(signal) || !posix_enter_handler(signal, &origin, fault)) {
        /* INT3 is the one that traps after its instruction. */
        posix_frame()->rip -= fault->vector == X86_VECTOR_BREAKPOINT;
        UPCALL->takes_faults = false;
        posix_return();
    }
}
