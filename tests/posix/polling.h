/*
 * What the checks of pipes borrow from those of poll
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_POSIX_POLLING_H
#define TESTS_POSIX_POLLING_H

/* The bytes that FIONREAD reports */
int unread(int fd);

/* What a poll finds that does not wait */
short events_of(int fd, short wanted);

/* For a thread: writes a byte, once its creator has had time to block. */
void *write_later(void *fd);

#endif
