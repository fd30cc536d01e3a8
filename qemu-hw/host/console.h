/*
 * The terminal that QEMU runs in, and the signals that ask it to end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_HOST_CONSOLE_H
#define SKERRY_HOST_CONSOLE_H

/*
 * If input and output are a terminal, and QEMU is in its foreground, makes it
 * pass every key on until QEMU exits, and returns true.
 */
bool host_console_claim(void);

/* Whether the claimed terminal turns LF into CR LF, as it does at first */
void host_console_process_output(bool processes);

void host_console_size(uint32_t *rows, uint32_t *columns);

/*
 * SIGHUP, SIGINT and SIGTERM then call `pressed` from the main loop, and end
 * nothing. SIGQUIT ends QEMU as they would have. If `is_watched`, one that
 * comes from the terminal is left to the watcher, which gets it too.
 */
void host_console_watch_signals(void (*pressed)(void *opaque, int signal),
                                void *opaque, bool is_watched);

/*
 * Has SIGQUIT sent when QEMU's parent ends. Exits if that has happened already,
 * which shows in that nobody reads the pipe; -1 is for none.
 */
void host_console_end_with_parent(int pipe_to_parent);

#endif
