/*
 * Short ways to catch, block and time signals in a check
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_HANDLERS_H
#define TESTS_POSIX_HANDLERS_H

#include "support.h"

typedef void Handler(int signal, siginfo_t *info, void *context);

/* What `note` has seen. `handle` begins the count anew. */
extern volatile sig_atomic_t calls;
extern volatile siginfo_t last_info;

Handler note;
void handle(int signal, Handler *handler, int flags);

/* Blocks or unblocks one signal. */
void change_mask(int how, int signal);

/* Both set the timer of SIGALRM, in microseconds. Zero stops it. */
void ring_once(long delay);

/* For an alarm that might come before the call that it is meant for */
void ring_every(long period);

#endif
