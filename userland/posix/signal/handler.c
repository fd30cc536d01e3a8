/*
 * Into a signal handler and out again, with the frame that Linux would build
 *
 * Handlers read and change that frame, and unwinders find their way through it.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/vpe.h"
#include "userland/posix/internal.h"
#include "util/string.h"

/* It needs the types of the headers above. */
#include <asm/ucontext.h>

#define RED_ZONE 128
#define STACK_ALIGNMENT 16
#define FLOATING_POINT_ALIGNMENT 64

#define FLAG_TRAP 0x100UL
#define FLAG_DIRECTION 0x400UL
#define PROGRAMS_FLAGS 0x40dd5UL /* those that sigreturn takes over */

#define DEFAULT_X87_CONTROL 0x37f
#define DEFAULT_MXCSR 0x1f80
#define VALID_MXCSR 0xffff

typedef struct SignalFrame {
    __sigrestore_t return_address;
    struct ucontext context;
    siginfo_t info;
} SignalFrame;

_Static_assert(offsetof(struct sigcontext, rsp) == offsetof(Frame, rip),
               "both begin with the same registers");

/* The stack for handlers */

static bool is_on_own_stack(uint64_t stack_pointer)
{
    const stack_t *stack = &posix_thread->signals.stack;

    return stack_pointer - (uintptr_t)stack->ss_sp - 1 < stack->ss_size;
}

static stack_t describe_stack(uint64_t stack_pointer)
{
    stack_t stack = posix_thread->signals.stack;

    stack.ss_flags = stack.ss_size == 0               ? SS_DISABLE
                     : is_on_own_stack(stack_pointer) ? SS_ONSTACK
                                                      : 0;
    return stack;
}

static long set_stack(stack_t stack)
{
    if (is_on_own_stack(posix_frame()->rsp)) {
        return -EPERM;
    }
    if (stack.ss_flags == SS_DISABLE) {
        stack = (stack_t){ 0 };
    } else if (stack.ss_flags & ~SS_ONSTACK) {
        return -EINVAL;
    } else if (stack.ss_size < MINSIGSTKSZ) {
        return -ENOMEM;
    }
    posix_thread->signals.stack = stack;
    return 0;
}

long linux_sigaltstack(const stack_t *stack, stack_t *old)
{
    stack_t before = describe_stack(posix_frame()->rsp);
    long result = 0;

    if (stack) {
        TRY_NATIVE(posix_check_in(stack, sizeof(*stack)));
        result = set_stack(*stack);
    }
    return result == 0 && old ? posix_copy_out(old, &before, sizeof(before))
                              : result;
}

/* Entering */

void posix_describe_signal(int signal, const SignalOrigin *origin,
                           siginfo_t *info)
{
    memset(info, 0, sizeof(*info));
    info->si_signo = signal;
    info->si_code = origin->code;
    if (origin->code <= SI_USER || signal == SIGCHLD) {
        info->si_pid = origin->process;
        info->si_status = (int)origin->value;
    } else {
        info->si_addr = (void *)origin->value;
    }
}

/* Returns NULL if the stack has no room. */
static SignalFrame *place_frame(const struct sigaction *action,
                                FloatingPoint **floating_point)
{
    const stack_t *own = &posix_thread->signals.stack;
    uint64_t top = posix_frame()->rsp - RED_ZONE;
    bool uses_own = is_on_own_stack(posix_frame()->rsp);
    uint64_t state;
    uint64_t frame;

    if ((action->sa_flags & SA_ONSTACK) && own->ss_size > 0 && !uses_own) {
        top = (uintptr_t)own->ss_sp + own->ss_size;
        uses_own = true;
    }
    state = align_down(top - sizeof(FloatingPoint), FLOATING_POINT_ALIGNMENT);

    /* As after a call */
    frame = align_down(state - sizeof(SignalFrame), STACK_ALIGNMENT) -
            sizeof(uint64_t);
    if ((uses_own && !is_on_own_stack(frame)) ||
        posix_check_out((void *)frame, top - frame) != ERR_NONE) {
        return NULL;
    }
    *floating_point = (FloatingPoint *)state;
    return (SignalFrame *)frame;
}

static void save_context(struct ucontext *context, const UpcallCause *fault,
                         FloatingPoint *floating_point)
{
    const ThreadSignals *signals = &posix_thread->signals;
    const Frame *frame = posix_frame();
    struct sigcontext *machine = &context->uc_mcontext;

    *context = (struct ucontext){
        .uc_stack = describe_stack(frame->rsp),
        .uc_sigmask =
            signals->restores_mask ? signals->saved_mask : signals->blocked,
    };
    memcpy(machine, frame, offsetof(Frame, rip));
    machine->rsp = frame->rsp;
    machine->rip = frame->rip;
    machine->eflags = frame->flags;
    machine->fpstate = (struct _fpstate *)floating_point;
    if (fault) {
        machine->trapno = fault->vector;
        machine->err = (uint32_t)fault->error_code;
        machine->cr2 = fault->address;
    }

    /* What FXSAVE leaves out would be taken for a note of further state. */
    floating_point->state.sw_reserved = (struct _fpx_sw_bytes){ 0 };
    floating_point_save(floating_point);
}

static void reset_floating_point(void)
{
    static const FloatingPoint initial = {
        .state = { .cwd = DEFAULT_X87_CONTROL, .mxcsr = DEFAULT_MXCSR },
    };

    floating_point_load(&initial);
}

bool posix_enter_handler(int signal, const SignalOrigin *origin,
                         const UpcallCause *fault)
{
    struct sigaction action = posix_actions[signal];
    ThreadSignals *signals = &posix_thread->signals;
    Frame *frame = posix_frame();
    FloatingPoint *floating_point;
    SignalFrame *placed = place_frame(&action, &floating_point);

    if (!placed || !(action.sa_flags & SA_RESTORER) ||
        (uintptr_t)action.sa_handler >= LOWER_HALF_END) {
        return false;
    }
    placed->return_address = action.sa_restorer;
    save_context(&placed->context, fault, floating_point);
    posix_describe_signal(signal, origin, &placed->info);

    frame->rip = (uintptr_t)action.sa_handler;
    frame->rsp = (uintptr_t)placed;
    frame->rdi = signal;
    frame->rsi = (uintptr_t)&placed->info;
    frame->rdx = (uintptr_t)&placed->context;
    frame->rax = 0;
    frame->flags &= ~(FLAG_TRAP | FLAG_DIRECTION);
    reset_floating_point();

    signals->restores_mask = false;
    posix_set_mask(signals->blocked | action.sa_mask |
                   (action.sa_flags & SA_NODEFER ? 0 : SIGNAL_BIT(signal)));
    if (action.sa_flags & SA_RESETHAND) {
        action.sa_handler = SIG_DFL;
        posix_set_action(signal, &action);
    }
    return true;
}

/* Returning */

static Status restore_floating_point(const void *saved)
{
    FloatingPoint copy;

    if (!saved) {
        reset_floating_point();
        return ERR_NONE;
    }
    TRY(posix_check_in(saved, sizeof(copy)));
    memcpy(&copy, saved, sizeof(copy));
    if (copy.state.mxcsr & ~VALID_MXCSR) {
        return ERR_BAD_ARGUMENT;
    }
    floating_point_load(&copy);
    return ERR_NONE;
}

static Status restore_context(const struct ucontext *context)
{
    const struct sigcontext *machine = &context->uc_mcontext;
    Frame *frame = posix_frame();

    TRY(posix_check_in(context, sizeof(*context)));
    if (machine->rip >= LOWER_HALF_END) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(restore_floating_point(machine->fpstate));
    memcpy(frame, machine, offsetof(Frame, rip));
    frame->rsp = machine->rsp;
    frame->rip = machine->rip;
    frame->flags =
        (frame->flags & ~PROGRAMS_FLAGS) | (machine->eflags & PROGRAMS_FLAGS);
    frame->call = FRAME_NO_CALL;
    posix_set_mask(context->uc_sigmask);
    (void)set_stack(context->uc_stack);
    return ERR_NONE;
}

/* The handler's return has taken the address off the frame. */
long linux_rt_sigreturn(void)
{
    if (restore_context((const void *)posix_frame()->rsp) != ERR_NONE) {
        vpe_exit_by_signal(SIGSEGV);
    }
    posix_resume();
}
