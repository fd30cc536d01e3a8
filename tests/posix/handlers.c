/*
 * Short ways to catch, block and time signals in a check
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "handlers.h"

#include <sys/time.h>

volatile sig_atomic_t calls;
volatile siginfo_t last_info;

void note(int signal, siginfo_t *info, void *context)
{
    last_info = *info;
    calls++;
}

void handle(int signal, Handler *handler, int flags)
{
    struct sigaction action = { .sa_sigaction = handler,
                                .sa_flags = SA_SIGINFO | flags };

    calls = 0;
    CHECK(sigaction(signal, &action, NULL) == 0);
}

void change_mask(int how, int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    CHECK(sigprocmask(how, &set, NULL) == 0);
}

static void set_timer(long delay, long period)
{
    struct itimerval timer = { { 0, period }, { 0, delay } };

    CHECK(setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

void ring_once(long delay)
{
    set_timer(delay, 0);
}

void ring_every(long period)
{
    set_timer(period, period);
}
