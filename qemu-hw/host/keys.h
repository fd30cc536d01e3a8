/*
 * Watches the keyboard for Ctrl-\, whether or not the guest reads it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_HOST_KEYS_H
#define SKERRY_HOST_KEYS_H

/*
 * From now on, Ctrl-\ on standard input sends SIGQUIT to `watcher`. Returns a
 * descriptor from which all other keys can be read.
 */
int host_keys_filter(pid_t watcher, Error **errp);

#endif
