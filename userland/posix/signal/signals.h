/*
 * Signals: who holds one, and when it acts
 *
 * The process server gives a signal its default effect, unless the layer has
 * said that it handles that one. Then the server keeps it and interrupts the
 * VPE, and the layer takes it and picks a thread. A handler is entered when
 * that thread next returns to the program.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_SIGNALS_H
#define POSIX_SIGNALS_H

#include <asm/sigcontext.h>

#include "abi/start.h"
#include "userland/posix/linux.h"
#include "util/signals.h"

/* What a handler is told in its siginfo_t */
typedef struct SignalOrigin {
    int code; /* SI_USER, CLD_EXITED, SEGV_MAPERR and so on */
    int process;
    uint64_t value; /* a child's status, or the address of a fault */
} SignalOrigin;

/* A signal is pending once, however often it was sent. */
typedef struct PendingSignals {
    sigset_t set;
    SignalOrigin origins[LINUX_SIGNALS];
} PendingSignals;

typedef struct ThreadSignals {
    sigset_t blocked;
    sigset_t awaited; /* in sigtimedwait */
    bool restores_mask;
    sigset_t saved_mask;
    stack_t stack; /* for handlers; none if its size is zero */
    PendingSignals pending;
    sigset_t for_process; /* those of them that another thread could take */
} ThreadSignals;

struct Thread;

#pragma GCC visibility push(hidden)

/* signals.c */

extern struct sigaction posix_actions[LINUX_SIGNALS + 1];

/* At the start of a program, of a clone, and for the program after an exec */
void posix_signals_init(const StartSignals *inherited);
void posix_signals_continue_clone(void);
void posix_signals_bequeath(StartSignals *bequest);

void posix_set_action(int signal, const struct sigaction *action);

/* Both change the calling thread's mask, the second for this call alone. */
void posix_set_mask(sigset_t mask);
void posix_mask_until_return(sigset_t mask);

/* Neither returns if the signal ends the program. */
void posix_send_self(int signal, const SignalOrigin *origin);
void posix_send_thread(struct Thread *thread, int signal,
                       const SignalOrigin *origin);

/* Offers other threads the process's signals that the caller now blocks. */
void posix_pass_on_signals(void);

/* To the calling thread, as from its own process */
void posix_raise(int signal);

/* Whether the signal would stop the program, which the layer cannot do */
bool posix_signal_stops(int signal);

/* Asks the process server now, as after a kill that may have hit the caller. */
void posix_take_signals(void);

/* Those of the calling thread and of the process */
sigset_t posix_pending_signals(void);

/* Takes the lowest of them that is in the set, or returns zero. */
int posix_dequeue_signal(sigset_t set, SignalOrigin *origin);

/* Whether the calling thread has a handler to run */
bool posix_signal_is_due(void);

/* Lets the server end the program by itself, while that is in the library. */
void posix_prepare_to_block(void);

/* Whether none could become due, with only one thread */
bool posix_signals_are_quiet(void);

/* Ends the call, and has the frame lead into the handlers that are due. */
void posix_deliver_signals(void);

/*
 * The key that is woken whenever a child may have ended. Ask for it before
 * looking. It is NULL in a program that is no process of the server's.
 */
const void *posix_watch_children(void);

/* handler.c */

/* Returns false, and changes nothing, if the stack has no room. */
bool posix_enter_handler(int signal, const SignalOrigin *origin,
                         const UpcallCause *fault);

void posix_describe_signal(int signal, const SignalOrigin *origin,
                           siginfo_t *info);

/* fault.c */

/* Asks the helper for the faults that one of these signals would report. */
void posix_catch_faults(sigset_t caught);
void posix_signal_fault(const UpcallCause *fault);

/* alarm.c. Times count from boot, and are NO_TIME_LIMIT for none. */

extern StartAlarm posix_alarm;

static inline uint64_t posix_alarm_due(void)
{
    return posix_alarm.due;
}

/* Sends SIGALRM if that is due, and returns when it next will be. */
uint64_t posix_ring_alarm(uint64_t now);

#pragma GCC visibility pop

#endif
