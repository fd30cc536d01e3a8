/*
 * A signal's way from its sender to a thread
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/process.h"
#include "userland/lib/internal.h"
#include "userland/posix/internal.h"

struct sigaction posix_actions[LINUX_SIGNALS + 1];

/* By their actions */
static sigset_t caught;
static sigset_t ignored;

/* Those that every thread has blocked */
static PendingSignals pending;

/* Those that the process server keeps for us */
static sigset_t told;
static bool watches_children;

/* Whether the server was told that our children shall leave no record */
static bool drops_records;

static sigset_t fatal_signals(void)
{
    return ~(caught | ignored | IGNORED_BY_DEFAULT | STOPS_BY_DEFAULT);
}

bool posix_signal_stops(int signal)
{
    return SIGNAL_BIT(signal) & STOPS_BY_DEFAULT & ~(caught | ignored);
}

/* The process server */

static bool is_process(void)
{
    Selector session;

    return grant_find(PROCESS_SESSION_GRANT, &session) == ERR_NONE;
}

static sigset_t handled_signals(void)
{
    sigset_t handled = caught | ignored;

    LIST_FOR_EACH (thread, &posix_threads, Thread, link) {
        handled |= thread->signals.blocked | thread->signals.awaited;
    }
    return handled | (watches_children ? SIGNAL_BIT(SIGCHLD) : 0);
}

static SignalOrigin origin_of(const ProcessSignal *taken)
{
    SignalOrigin origin = { .code = SI_USER, .process = (int)taken->sender };

    if (taken->is_child_end) {
        bool has_exited = taken->exit.cause == EXIT_CAUSE_EXITED;

        origin.code = has_exited ? CLD_EXITED : CLD_KILLED;
        origin.value = vpe_exit_number(&taken->exit);
    }
    return origin;
}

static void tell_server(sigset_t handled)
{
    ProcessSignal taken;

    told = handled;
    if (!is_process()) {
        return;
    }
    UPCALL->causes |= DTU_CAUSE_EXTERNAL;
    while (process_take_signal(handled, &taken) == ERR_NONE && taken.signal) {
        SignalOrigin origin = origin_of(&taken);

        if (taken.signal == SIGCHLD) {
            posix_wake(&watches_children, UINT32_MAX);
        }
        posix_send_self((int)taken.signal, &origin);
        if (!taken.has_more) {
            break;
        }
    }
}

void posix_take_signals(void)
{
    tell_server(handled_signals());
}

/*
 * The C library blocks all signals for a moment quite often, so the server need
 * not hear when that is over: it is enough before a call blocks. A native
 * program can block in the library, where the layer has no say.
 */
static void update_server(void)
{
    sigset_t handled = handled_signals();

    if (posix_is_native() ? handled != told : (handled & ~told) != 0) {
        tell_server(handled);
    }
}

void posix_prepare_to_block(void)
{
    if (told & ~posix_thread->signals.blocked & fatal_signals()) {
        posix_take_signals();
    }
}

bool posix_signals_are_quiet(void)
{
    if ((caught & ~posix_thread->signals.blocked) ||
        posix_alarm_due() != NO_TIME_LIMIT) {
        return false;
    }
    posix_prepare_to_block();
    return true;
}

const void *posix_watch_children(void)
{
    watches_children = is_process();
    update_server();
    return watches_children ? &watches_children : NULL;
}

static bool children_are_ignored(void)
{
    return (ignored & SIGNAL_BIT(SIGCHLD)) ||
           (posix_actions[SIGCHLD].sa_flags & SA_NOCLDWAIT);
}

static void drop_records(bool wanted)
{
    if (wanted != drops_records) {
        drops_records = wanted;
        (void)process_request(PROCESS_DROP_RECORDS, 0, wanted);
    }
}

/* Sending */

static void add_pending(PendingSignals *signals, int signal,
                        const SignalOrigin *origin)
{
    if (!(signals->set & SIGNAL_BIT(signal))) {
        signals->set |= SIGNAL_BIT(signal);
        signals->origins[signal - 1] = *origin;
    }
}

void posix_send_thread(Thread *thread, int signal, const SignalOrigin *origin)
{
    ThreadSignals *signals = &thread->signals;
    sigset_t bit = SIGNAL_BIT(signal);

    if (!(bit & signals->blocked)) {
        if (bit & fatal_signals() & ~signals->awaited) {
            vpe_exit_by_signal(signal);
        }
        if (!(bit & (caught | signals->awaited))) {
            return;
        }
    }
    add_pending(&signals->pending, signal, origin);
    signals->for_process &= ~bit;
    if (bit & (~signals->blocked | signals->awaited)) {
        posix_interrupt(thread);
        posix_want_attention();
    }
}

/* Like Linux, it prefers the first thread. */
void posix_send_self(int signal, const SignalOrigin *origin)
{
    sigset_t bit = SIGNAL_BIT(signal);

    LIST_FOR_EACH (thread, &posix_threads, Thread, link) {
        ThreadSignals *signals = &thread->signals;

        if (bit & (~signals->blocked | signals->awaited)) {
            if (!(bit & signals->pending.set)) {
                posix_send_thread(thread, signal, origin);
                signals->for_process |= bit;
            }
            return;
        }
    }
    add_pending(&pending, signal, origin);
}

void posix_pass_on_signals(void)
{
    ThreadSignals *signals = &posix_thread->signals;
    sigset_t stuck =
        signals->pending.set & signals->for_process & signals->blocked;

    signals->pending.set &= ~stuck;
    for (; stuck; stuck &= stuck - 1) {
        int signal = __builtin_ffsl((long)stuck);

        posix_send_self(signal, &signals->pending.origins[signal - 1]);
    }
}

void posix_raise(int signal)
{
    posix_send_thread(
        posix_thread, signal,
        &(SignalOrigin){ .code = SI_USER, .process = (int)linux_getpid() });
}

/* Actions and masks */

void posix_set_action(int signal, const struct sigaction *action)
{
    sigset_t bit = SIGNAL_BIT(signal);

    posix_actions[signal] = *action;
    caught &= ~bit;
    ignored &= ~bit;
    if (action->sa_handler != SIG_DFL) {
        *(action->sa_handler == SIG_IGN ? &ignored : &caught) |= bit;
    }
    if (bit & (ignored | (IGNORED_BY_DEFAULT & ~caught))) {
        pending.set &= ~bit;
        LIST_FOR_EACH (thread, &posix_threads, Thread, link) {
            thread->signals.pending.set &= ~bit;
        }
    }
    posix_catch_faults(caught);
    update_server();
    drop_records(children_are_ignored());
}

void posix_set_mask(sigset_t mask)
{
    posix_thread->signals.blocked = mask & ~UNCHANGEABLE_SIGNALS;
    posix_pass_on_signals();
    if (posix_is_native() || (mask & ~UNCHANGEABLE_SIGNALS & ~told)) {
        update_server();
    }
    if (posix_pending_signals() & ~mask) {
        posix_want_attention();
    }
}

void posix_mask_until_return(sigset_t mask)
{
    ThreadSignals *signals = &posix_thread->signals;

    signals->saved_mask = signals->blocked;
    signals->restores_mask = true;
    posix_set_mask(mask);
    posix_want_attention();
}

/* Taking */

sigset_t posix_pending_signals(void)
{
    return posix_thread->signals.pending.set | pending.set;
}

int posix_dequeue_signal(sigset_t set, SignalOrigin *origin)
{
    PendingSignals *own = &posix_thread->signals.pending;
    PendingSignals *from = own->set & set ? own : &pending;
    int signal = __builtin_ffsl((long)(from->set & set));

    if (signal) {
        from->set &= ~SIGNAL_BIT(signal);
        *origin = from->origins[signal - 1];
    }
    return signal;
}

/* Those that were blocked when they came have their effect now. */
bool posix_signal_is_due(void)
{
    sigset_t open = ~posix_thread->signals.blocked;
    SignalOrigin origin;
    int signal;

    while ((signal = posix_dequeue_signal(open & ~caught, &origin))) {
        if (SIGNAL_BIT(signal) & fatal_signals()) {
            vpe_exit_by_signal(signal);
        }
    }
    return posix_pending_signals() & open;
}

static void end_call(Frame *frame, bool restarts)
{
    const unsigned syscall_size = 2;

    if (frame->call != FRAME_NO_CALL && (long)frame->rax == -LINUX_RESTART) {
        frame->rax = restarts ? frame->call : -EINTR;
        frame->rip -= restarts ? syscall_size : 0;
    }
    frame->call = FRAME_NO_CALL;
}

/* SIGSEGV may have a stack of its own, to tell that the other is full. */
static void enter_or_fail(int signal, const SignalOrigin *origin)
{
    sigset_t segv = SIGNAL_BIT(SIGSEGV);

    if (!posix_enter_handler(signal, origin, NULL) &&
        !((caught & ~posix_thread->signals.blocked & segv) &&
          posix_enter_handler(SIGSEGV, &(SignalOrigin){ .code = SI_KERNEL },
                              NULL))) {
        vpe_exit_by_signal(SIGSEGV);
    }
}

static void restore_mask(ThreadSignals *signals)
{
    signals->restores_mask = false;
    posix_set_mask(signals->saved_mask);
}

void posix_deliver_signals(void)
{
    ThreadSignals *signals = &posix_thread->signals;
    SignalOrigin origin;

    /* A call's own mask lets signals in only if they have interrupted it. */
    if (signals->restores_mask && (long)posix_frame()->rax != -EINTR) {
        restore_mask(signals);
    }
    while (posix_signal_is_due() || signals->restores_mask) {
        int signal = posix_dequeue_signal(~signals->blocked, &origin);

        if (signal) {
            end_call(posix_frame(),
                     posix_actions[signal].sa_flags & SA_RESTART);
            enter_or_fail(signal, &origin);
        } else {
            restore_mask(signals);
        }
    }
    end_call(posix_frame(), true);
    if ((caught & ~told) != 0) {
        update_server(); /* after an exec that has failed */
        drop_records(children_are_ignored());
    }
}

/* New programs and processes. What was sent before their start is waiting. */

void posix_signals_init(const StartSignals *inherited)
{
    posix_alarm = inherited->alarm;
    if (posix_alarm.due != NO_TIME_LIMIT) {
        posix_want_attention();
    }
    if (!(inherited->ignored | inherited->blocked)) {
        return;
    }
    ignored = inherited->ignored;
    drops_records = ignored & SIGNAL_BIT(SIGCHLD);
    for (sigset_t rest = ignored; rest; rest &= rest - 1) {
        posix_actions[__builtin_ffsl((long)rest)].sa_handler = SIG_IGN;
    }
    posix_thread->signals.blocked = inherited->blocked;
    pending.set = inherited->pending;
    posix_take_signals();
}

void posix_signals_continue_clone(void)
{
    posix_alarm = (StartAlarm){ 0 };
    pending.set = 0;
    posix_thread->signals.pending.set = 0;
    watches_children = false;
    posix_catch_faults(caught);
    if (told) {
        posix_take_signals();
    }
}

void posix_signals_bequeath(StartSignals *bequest)
{
    sigset_t blocked = posix_thread->signals.blocked;

    drop_records(ignored & SIGNAL_BIT(SIGCHLD));
    if (told != (ignored | blocked)) {
        tell_server(ignored | blocked);
        watches_children = false;
        posix_wake(&watches_children, UINT32_MAX);
        posix_want_attention();
    }
    *bequest = (StartSignals){
        .ignored = ignored,
        .blocked = blocked,
        .pending = posix_pending_signals() & blocked,
        .alarm = posix_alarm,
    };
}
