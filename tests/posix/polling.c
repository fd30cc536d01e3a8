/*
 * Waiting for descriptors: poll, select, and their signal masks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "polling.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/select.h>
#include <time.h>

#include "handlers.h"
#include "probe.h"

#define MANY 70 /* more than one message to a server can name */

int unread(int fd)
{
    int count = -1;

    CHECK(ioctl(fd, FIONREAD, &count) == 0);
    return count;
}

short events_of(int fd, short wanted)
{
    struct pollfd entry = { fd, wanted, -1 };

    CHECK(poll(&entry, 1, 0) == (entry.revents != 0));
    return entry.revents;
}

void *write_later(void *fd)
{
    usleep(2000);
    CHECK(write(*(int *)fd, "x", 1) == 1);
    return NULL;
}

static void poll_reports_what_linux_does(void)
{
    const short all = POLLIN | POLLOUT | POLLPRI | POLLRDNORM | POLLWRNORM;
    int file = make_file("polled", "");
    int ends[2];
    char byte;

    CHECK(pipe(ends) == 0);
    CHECK(events_of(file, all) == (all & ~POLLPRI) && events_of(file, 0) == 0);
    CHECK(events_of(-1, all) == 0 && events_of(999, 0) == POLLNVAL);
    CHECK(events_of(ends[0], all) == 0);
    CHECK(events_of(ends[1], all) == (POLLOUT | POLLWRNORM));
    CHECK(write(ends[1], "ab", 2) == 2 && read(ends[0], &byte, 1) == 1);
    CHECK(unread(ends[0]) == 1 && close(ends[1]) == 0);
    CHECK(events_of(ends[0], POLLIN) == (POLLIN | POLLHUP));
    CHECK(read(ends[0], &byte, 1) == 1);
    CHECK(events_of(ends[0], POLLIN) == POLLHUP);
    CHECK(close(ends[0]) == 0 && pipe(ends) == 0 && close(ends[0]) == 0);
    CHECK(events_of(ends[1], POLLOUT) == (POLLOUT | POLLERR));
    FAILS(poll(bad_pointer, 1, 0), EFAULT);
    CHECK(close(ends[1]) == 0 && close(file) == 0);
}

static void poll_waits_for_any_of_many(void)
{
    struct pollfd entries[MANY + 2];
    int ends[MANY][2];
    char byte;

    for (int i = 0; i < MANY; i++) {
        CHECK(pipe(ends[i]) == 0);
        entries[i] = (struct pollfd){ .fd = ends[i][0], .events = POLLIN };
    }
    entries[MANY] = entries[0];
    entries[MANY + 1] = (struct pollfd){ .fd = STDOUT_FILENO };
    CHECK(poll(entries, MANY + 2, 1) == 0);
    for (int i = 0; i < MANY; i += MANY / 2 - 1) {
        pthread_t writer = start_thread(write_later, &ends[i][1]);

        CHECK(poll(entries, MANY + 2, -1) == (i == 0 ? 2 : 1));
        CHECK(entries[i].revents == POLLIN && read(ends[i][0], &byte, 1) == 1);
        CHECK(join(writer) == 0);
    }
    for (int i = 0; i < MANY; i++) {
        close_both(ends[i]);
    }
}

static void select_sorts_descriptors_into_sets(void)
{
    struct timeval time = { 0, 1000 };
    fd_set reads;
    fd_set writes;
    int ends[2];

    CHECK(pipe(ends) == 0);
    FD_ZERO(&reads);
    FD_SET(ends[0], &reads);
    FD_SET(ends[1], &reads);
    writes = reads;
    CHECK(select(FD_SETSIZE, &reads, &writes, NULL, NULL) == 1);
    CHECK(!FD_ISSET(ends[0], &reads) && FD_ISSET(ends[1], &writes));

    /* A hang-up counts for reading only. */
    CHECK(close(ends[1]) == 0);
    FAILS(select(FD_SETSIZE, NULL, &writes, NULL, NULL), EBADF);
    FD_SET(ends[0], &reads);
    CHECK(syscall(SYS_select, FD_SETSIZE, NULL, NULL, &reads, &time) == 0);
    CHECK(time.tv_sec == 0 && time.tv_usec == 0 && !FD_ISSET(ends[0], &reads));
    FD_SET(ends[0], &reads);
    time.tv_sec = 1000;
    CHECK(syscall(SYS_select, ends[0] + 1, &reads, NULL, NULL, &time) == 1);
    CHECK(time.tv_sec == 999 && FD_ISSET(ends[0], &reads));

    time.tv_usec = -1;
    FAILS(syscall(SYS_select, 0, NULL, NULL, NULL, &time), EINVAL);
    FAILS(select(-1, NULL, NULL, NULL, NULL), EINVAL);
    FAILS(select(1, bad_pointer, NULL, NULL, NULL), EFAULT);
    CHECK(close(ends[0]) == 0);
}

static void a_mask_holds_for_the_wait_alone(void)
{
    struct pollfd ready = { .fd = STDOUT_FILENO, .events = POLLOUT };
    struct timespec time = { 1000, 0 };
    sigset_t none;
    sigset_t one;

    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    handle(SIGUSR1, note, SA_RESTART);
    CHECK(sigprocmask(SIG_BLOCK, &one, NULL) == 0 && raise(SIGUSR1) == 0);
    CHECK(ppoll(&ready, 1, NULL, &none) == 1 && calls == 0);
    FAILS(syscall(SYS_ppoll, NULL, 0, &time, &none, 8), EINTR);
    CHECK(calls == 1 && time.tv_sec == 999);
    CHECK(raise(SIGUSR1) == 0 && calls == 1);
    FAILS(pselect(0, NULL, NULL, NULL, &(struct timespec){ 0 }, &none), EINTR);
    CHECK(calls == 2 && sigprocmask(SIG_UNBLOCK, &one, NULL) == 0);
    FAILS(ppoll(NULL, 0, &(struct timespec){ 0, -1 }, NULL), EINVAL);
    CHECK(signal(SIGUSR1, SIG_DFL) != SIG_ERR);
}

void probe_polling(void)
{
    poll_reports_what_linux_does();
    poll_waits_for_any_of_many();
    select_sorts_descriptors_into_sets();
    a_mask_holds_for_the_wait_alone();
}
