/*
 * Sets of signals, and what Linux does with one that has no handler
 *
 * The signals' numbers come from whichever <signal.h> the includer uses.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef UTIL_SIGNALS_H
#define UTIL_SIGNALS_H

#define SIGNAL_BIT(signal) (1UL << ((signal)-1))

/* They cannot be handled, ignored or blocked. */
#define UNCHANGEABLE_SIGNALS (SIGNAL_BIT(SIGKILL) | SIGNAL_BIT(SIGSTOP))

/* All others end the process. */
#define IGNORED_BY_DEFAULT                                            \
    (SIGNAL_BIT(SIGCHLD) | SIGNAL_BIT(SIGCONT) | SIGNAL_BIT(SIGURG) | \
     SIGNAL_BIT(SIGWINCH))
#define STOPS_BY_DEFAULT                                               \
    (SIGNAL_BIT(SIGSTOP) | SIGNAL_BIT(SIGTSTP) | SIGNAL_BIT(SIGTTIN) | \
     SIGNAL_BIT(SIGTTOU))

#endif
