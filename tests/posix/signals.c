/*
 * Handlers, masks, timers and faults, within one process
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <xmmintrin.h>

#include "handlers.h"
#include "probe.h"

/* Not static, or the compiler knows that `raise` leaves them alone. */
sigset_t mask_in_handler;
char order[8];

static sigjmp_buf escape;

static sigset_t only(int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    return set;
}

static bool is_blocked(int signal)
{
    sigset_t set;

    CHECK(sigprocmask(SIG_BLOCK, NULL, &set) == 0);
    return sigismember(&set, signal);
}

static void note_mask(int signal, siginfo_t *info, void *context)
{
    sigprocmask(SIG_BLOCK, NULL, &mask_in_handler);
    note(signal, info, context);
}

static void note_and_escape(int signal, siginfo_t *info, void *context)
{
    note(signal, info, context);
    siglongjmp(escape, 1);
}

static void a_handler_learns_who_sent_the_signal(void)
{
    handle(SIGUSR1, note_mask, 0);
    CHECK(kill(getpid(), SIGUSR1) == 0 && calls == 1);
    CHECK(last_info.si_signo == SIGUSR1 && last_info.si_code == SI_USER);
    CHECK(last_info.si_pid == getpid());
    CHECK(sigismember(&mask_in_handler, SIGUSR1) && !is_blocked(SIGUSR1));
    CHECK(raise(SIGUSR1) == 0 && calls == 2 && last_info.si_code == SI_TKILL);
}

static void a_handler_can_be_for_once_and_unmasked(void)
{
    handle(SIGUSR1, note_mask, SA_RESETHAND | SA_NODEFER);
    CHECK(raise(SIGUSR1) == 0 && calls == 1);
    CHECK(!sigismember(&mask_in_handler, SIGUSR1));
    CHECK(signal(SIGUSR1, SIG_DFL) == SIG_DFL);
}

static void a_blocked_signal_comes_once_when_it_is_unblocked(void)
{
    handle(SIGUSR1, note, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    CHECK(raise(SIGUSR1) == 0 && raise(SIGUSR1) == 0 && calls == 0);
    change_mask(SIG_UNBLOCK, SIGUSR1);
    CHECK(calls == 1);
}

static void nest(int signal, siginfo_t *info, void *context)
{
    order[calls++] = signal == SIGUSR1 ? '(' : 'x';
    if (signal == SIGUSR1) {
        raise(SIGUSR2);
        order[calls++] = ')';
    }
}

static void handlers_nest_unless_masked(void)
{
    struct sigaction masking = { .sa_sigaction = nest,
                                 .sa_flags = SA_SIGINFO,
                                 .sa_mask = only(SIGUSR2) };

    handle(SIGUSR1, nest, 0);
    handle(SIGUSR2, nest, 0);
    CHECK(raise(SIGUSR1) == 0);
    CHECK(sigaction(SIGUSR1, &masking, NULL) == 0 && raise(SIGUSR1) == 0);
    CHECK(strcmp(order, "(x)()x") == 0);
}

static void sigsuspend_opens_the_mask_for_one_signal(void)
{
    sigset_t none;

    sigemptyset(&none);
    handle(SIGALRM, note, SA_RESTART);
    change_mask(SIG_BLOCK, SIGALRM);
    ring_once(100);
    FAILS(sigsuspend(&none), EINTR);
    CHECK(calls == 1 && is_blocked(SIGALRM));
    change_mask(SIG_UNBLOCK, SIGALRM);
}

static void sigtimedwait_takes_a_signal_in_place_of_its_handler(void)
{
    sigset_t set = only(SIGALRM);
    siginfo_t info;

    handle(SIGALRM, note, 0);
    change_mask(SIG_BLOCK, SIGALRM);
    FAILS(sigtimedwait(&set, &info, &(struct timespec){ 0, 1000 }), EAGAIN);
    ring_once(100);
    CHECK(sigwaitinfo(&set, &info) == SIGALRM && info.si_signo == SIGALRM);
    change_mask(SIG_UNBLOCK, SIGALRM);
    CHECK(calls == 0);
}

static void an_alarm_ends_a_sleep(void)
{
    struct timespec left = { 0 };

    handle(SIGALRM, note, SA_RESTART);
    CHECK(alarm(100) == 0 && alarm(0) > 50 && alarm(0) == 0);
    ring_every(1000);
    FAILS(nanosleep(&(struct timespec){ 100, 0 }, &left), EINTR);
    CHECK(calls > 0 && left.tv_sec > 50 && left.tv_sec <= 100);
    FAILS(pause(), EINTR);
    ring_every(0);
}

static void spoil_registers(int signal, siginfo_t *info, void *context)
{
    volatile long double third = 1;

    CHECK(_MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    third /= 3;
    __asm__ volatile("pcmpeqb %%xmm0, %%xmm0; pcmpeqb %%xmm1, %%xmm1;"
                     "mov $-1, %%rcx; mov $-1, %%r11; mov $-1, %%rdx"
                     :
                     :
                     : "xmm0", "xmm1", "rcx", "r11", "rdx");
    calls++;
}

/* The calls are there for signals to fall into the layer's ways in and out. */
static void an_interrupted_computation_keeps_its_registers(void)
{
    uint64_t whole = 0;
    uint64_t count = 0;
    double real = 0;

    handle(SIGALRM, spoil_registers, SA_RESTART);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_DOWN);
    ring_every(200);
    while (calls < 30) {
        for (int i = 0; i < 8; i++, count++) {
            whole += count;
            real += 1;
            __asm__ volatile("" : "+r"(whole), "+x"(real));
        }
        CHECK(getuid() == geteuid());
    }
    ring_every(0);
    CHECK(whole == count * (count - 1) / 2 && real == (double)count);
    CHECK(_MM_GET_ROUNDING_MODE() == _MM_ROUND_DOWN);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
}

static void skip_two_bytes(int signal, siginfo_t *info, void *context)
{
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;

    note(signal, info, context);
    registers[REG_RIP] += 2;
    registers[REG_RAX] = 42;
}

static void a_handler_can_change_the_context(void)
{
    long result = 0;

    handle(SIGILL, skip_two_bytes, 0);
    __asm__ volatile("ud2" : "+a"(result) : : "memory");
    CHECK(result == 42 && calls == 1 && last_info.si_code == ILL_ILLOPN);

    handle(SIGFPE, skip_two_bytes, 0);
    __asm__ volatile("div %%ecx" : "+a"(result) : "c"(0) : "rdx", "memory");
    CHECK(calls == 1 && last_info.si_code == FPE_INTDIV);
}

static void a_wild_pointer_can_be_survived(void)
{
    handle(SIGSEGV, note_and_escape, 0);
    while (calls < 2) {
        if (sigsetjmp(escape, true) == 0) {
            *(volatile int *)bad_pointer = 1;
        }
        CHECK(last_info.si_code == SEGV_MAPERR);
        CHECK(last_info.si_addr == bad_pointer);
    }
}

static volatile size_t forever = SIZE_MAX;

/* NOLINTNEXTLINE(misc-no-recursion) */
static int overflow(size_t depth)
{
    volatile char pad[2048];

    pad[0] = 1;
    return depth < forever ? overflow(depth + 1) + pad[0] : 0;
}

static void check_own_stack(int signal, siginfo_t *info, void *context)
{
    stack_t stack;

    CHECK(sigaltstack(NULL, &stack) == 0 && stack.ss_flags == SS_ONSTACK);
    CHECK((uintptr_t)&stack - (uintptr_t)stack.ss_sp < stack.ss_size);
    note_and_escape(signal, info, context);
}

static void a_full_stack_is_reported_on_another(void)
{
    static char memory[65536];
    stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

    CHECK(sigaltstack(&stack, NULL) == 0);
    handle(SIGSEGV, check_own_stack, SA_ONSTACK);
    if (sigsetjmp(escape, true) == 0) {
        overflow(0);
    }
    CHECK(calls == 1);
    CHECK(sigaltstack(&(stack_t){ .ss_flags = SS_DISABLE }, &stack) == 0);
    CHECK(stack.ss_sp == memory && stack.ss_flags == 0);
}

static void a_broken_pipe_runs_its_handler(void)
{
    int ends[2];

    handle(SIGPIPE, note, 0);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    FAILS(write(ends[1], "x", 1), EPIPE);
    CHECK(calls == 1 && close(ends[1]) == 0);
}

static void restore_defaults(void)
{
    static const int used[] = { SIGUSR1, SIGUSR2, SIGALRM, SIGILL,
                                SIGFPE,  SIGSEGV, SIGBUS,  SIGPIPE };

    for (size_t i = 0; i < sizeof(used) / sizeof(used[0]); i++) {
        CHECK(signal(used[i], SIG_DFL) != SIG_ERR);
    }
}

void probe_signals(void)
{
    a_handler_learns_who_sent_the_signal();
    a_handler_can_be_for_once_and_unmasked();
    a_blocked_signal_comes_once_when_it_is_unblocked();
    handlers_nest_unless_masked();
    sigsuspend_opens_the_mask_for_one_signal();
    sigtimedwait_takes_a_signal_in_place_of_its_handler();
    an_alarm_ends_a_sleep();
    an_interrupted_computation_keeps_its_registers();
    a_handler_can_change_the_context();
    a_wild_pointer_can_be_survived();
    a_full_stack_is_reported_on_another();
    a_broken_pipe_runs_its_handler();
    restore_defaults();
}

static void open_page(int signal, siginfo_t *info, void *context)
{
    char *address = info->si_addr;

    note(signal, info, context);
    CHECK(mprotect(address - (uintptr_t)address % PAGE, PAGE,
                   PROT_READ | PROT_WRITE) == 0);
}

void probe_page_faults(void)
{
    int fd = make_file("short", "x");
    volatile char *pages = mmap(NULL, 2 * PAGE, PROT_READ, MAP_PRIVATE, fd, 0);

    handle(SIGSEGV, open_page, 0);
    pages[7] = 'y';
    CHECK(calls == 1 && pages[7] == 'y' && last_info.si_code == SEGV_ACCERR);
    CHECK(last_info.si_addr == pages + 7);

    handle(SIGBUS, note_and_escape, 0);
    if (sigsetjmp(escape, true) == 0) {
        (void)pages[PAGE];
    }
    CHECK(calls == 1 && last_info.si_code == BUS_ADRERR);
    restore_defaults();
}

/* Ways to end */

void end_in_a_fault_handler(void)
{
    handle(SIGSEGV, note, SA_RESETHAND);
    *(volatile int *)bad_pointer = 1;
}

void end_with_no_room_for_a_handler(void)
{
    handle(SIGSEGV, note, 0);
    overflow(0);
}

void end_by_alarm(void)
{
    ring_once(1000);
    while (forever) {
    }
}
