/*
 * The locks of fcntl and flock, between processes and between threads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <pthread.h>
#include <signal.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "handlers.h"
#include "probe.h"

#define WORKERS 3
#define CROWD 8
#define ROUNDS 20

static int lock(int fd, int command, short type, off_t start, off_t length)
{
    return fcntl(
        fd, command,
        &(struct flock){ .l_type = type, .l_start = start, .l_len = length });
}

/* What another process finds in its way, from `start` on */
static struct flock seen_from(int fd, off_t start)
{
    struct flock found = { .l_type = F_WRLCK, .l_start = start };
    int ends[2];

    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(fcntl(fd, F_GETLK, &found) == 0);
        _exit(write(ends[1], &found, sizeof(found)) != sizeof(found));
    }
    CHECK(status_of(child) == 0);
    CHECK(read(ends[0], &found, sizeof(found)) == sizeof(found));
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    return found;
}

static bool is_seen(int fd, short type, off_t start, off_t length)
{
    struct flock found = seen_from(fd, start);

    return found.l_type == type && found.l_start == start &&
           found.l_len == length && found.l_pid == getpid();
}

static void ranges_are_decoded_as_in_linux(int fd)
{
    struct flock back = { F_RDLCK, SEEK_END, .l_start = -1, .l_len = -3 };
    int reader = open("locked", O_RDONLY);

    CHECK(fcntl(fd, F_SETLK, &back) == 0 &&
          lock(fd, F_SETLK, F_WRLCK, 9, 0) == 0);
    CHECK(is_seen(fd, F_RDLCK, 6, 3) && is_seen(fd, F_WRLCK, 9, 0));
    CHECK(fcntl(fd, F_GETLK, &back) == 0 && back.l_type == F_UNLCK);
    FAILS(lock(fd, F_SETLK, F_RDLCK, -1, 1), EINVAL);
    FAILS(lock(fd, F_SETLK, F_RDLCK, 1, -2), EINVAL);
    FAILS(lock(fd, F_SETLK, F_RDLCK, 2, INT64_MAX), EOVERFLOW);
    FAILS(lock(fd, F_SETLK, 7, 0, 0), EINVAL);
    FAILS(lock(fd, F_GETLK, F_UNLCK, 0, 0), EINVAL);
    FAILS(lock(reader, F_SETLK, F_WRLCK, 0, 0), EBADF);
    FAILS(fcntl(fd, F_SETLK, bad_pointer), EFAULT);

    CHECK(truncate("locked", 10) == 0 && is_seen(fd, F_RDLCK, 6, 3));
    CHECK(close(reader) == 0 && seen_from(fd, 0).l_type == F_UNLCK);
    CHECK(lock(fd, F_SETLK, F_WRLCK, 0, 0) == 0 && close(dup(fd)) == 0);
    CHECK(seen_from(fd, 0).l_type == F_UNLCK);
}

static void waiting_is_interrupted(int fd)
{
    handle(SIGALRM, note, 0);
    ring_every(1000);
    FAILS(lock(fd, F_SETLKW, F_RDLCK, 0, 1), EINTR);
    ring_every(0);
}

/* The child has the lock, and has executed another program. */
static void a_lock_lasts_until_its_process_dies(int fd)
{
    int ends[2];
    char byte;

    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(lock(fd, F_SETLK, F_WRLCK, 0, 0) == 0);
        CHECK(execl("/bin/sleep", "sleep", "100", NULL) == 0);
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    CHECK(close(ends[0]) == 0 && seen_from(fd, 0).l_pid == child);
    FAILS(lock(fd, F_SETLK, F_RDLCK, 0, 1), EAGAIN);
    waiting_is_interrupted(fd);
    CHECK(kill(child, SIGKILL) == 0 && WIFSIGNALED(status_of(child)));
    CHECK(lock(fd, F_SETLK, F_WRLCK, 0, 0) == 0);
    CHECK(lock(fd, F_SETLK, F_UNLCK, 0, 0) == 0);
}

/* A server hears of many deaths one by one. */
static void nothing_outlasts_the_wait_for_its_holder(int fd)
{
    pid_t children[CROWD];
    int alive[2];
    int ready[2];
    char byte;

    CHECK(pipe(ready) == 0 && pipe2(alive, O_NONBLOCK) == 0);
    for (int i = 0; i < CROWD; i++) {
        children[i] = fork();
        CHECK(children[i] >= 0);
        if (children[i] == 0) {
            CHECK(lock(fd, F_SETLK, F_WRLCK, i, 1) == 0);
            for (int j = 0; j < 100; j++) {
                CHECK(open("/", O_RDONLY) >= 0);
            }
            CHECK(close(ready[1]) == 0 && pause() == 0);
        }
    }
    CHECK(close(ready[1]) == 0 && read(ready[0], &byte, 1) == 0);
    for (int i = 0; i < CROWD; i++) {
        CHECK(kill(children[i], SIGKILL) == 0);
    }
    for (int i = CROWD - 1; i >= 0; i--) {
        CHECK(WIFSIGNALED(status_of(children[i])));
        CHECK(lock(fd, F_SETLK, F_WRLCK, i, 1) == 0);
    }
    CHECK(close(alive[1]) == 0 && read(alive[0], &byte, 1) == 0);
    CHECK(close(alive[0]) == 0 && close(ready[0]) == 0);
    CHECK(lock(fd, F_SETLK, F_UNLCK, 0, 0) == 0);
}

/* Returns whether this was the one that was refused. */
static bool cross_over(int fd, off_t wanted)
{
    bool is_refused = lock(fd, F_SETLKW, F_WRLCK, wanted, 1) != 0;

    CHECK(!is_refused || errno == EDEADLK);
    CHECK(lock(fd, F_SETLK, F_UNLCK, 0, 0) == 0);
    return is_refused;
}

static void one_of_two_is_told_of_a_deadlock(int fd)
{
    int ends[2];
    char byte;

    CHECK(pipe(ends) == 0 && lock(fd, F_SETLK, F_WRLCK, 0, 1) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(lock(fd, F_SETLK, F_WRLCK, 1, 1) == 0 && close(ends[1]) == 0);
        _exit(cross_over(fd, 0));
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);

    bool is_refused = cross_over(fd, 1);
    CHECK(WEXITSTATUS(status_of(child)) == !is_refused && close(ends[0]) == 0);
}

static void count_once(int fd)
{
    int count = 0;

    CHECK(pread(fd, &count, sizeof(count), 0) >= 0 && usleep(20) == 0);
    count++;
    CHECK(pwrite(fd, &count, sizeof(count), 0) == sizeof(count));
}

static void *count_under_flock(void *unused)
{
    int fd = open("count", O_RDWR);

    for (int i = 0; i < ROUNDS; i++) {
        CHECK(flock(fd, LOCK_EX) == 0);
        count_once(fd);
        CHECK(flock(fd, LOCK_UN) == 0);
    }
    CHECK(close(fd) == 0);
    return NULL;
}

static pid_t count_in_a_child(int fd)
{
    pid_t child = fork();

    if (child == 0) {
        for (int i = 0; i < ROUNDS; i++) {
            CHECK(lock(fd, F_SETLKW, F_WRLCK, 0, 0) == 0);
            count_once(fd);
            CHECK(lock(fd, F_SETLK, F_UNLCK, 0, 0) == 0);
        }
        _exit(0);
    }
    return child;
}

static void no_count_is_lost_under_a_lock(void)
{
    int fd = make_file("count", "");
    pthread_t threads[WORKERS];
    pid_t children[WORKERS];
    int count;

    for (int i = 0; i < WORKERS; i++) {
        children[i] = count_in_a_child(fd);
    }
    for (int i = 0; i < WORKERS; i++) {
        CHECK(status_of(children[i]) == 0);
    }
    for (int i = 0; i < WORKERS; i++) {
        threads[i] = start_thread(count_under_flock, NULL);
    }
    for (int i = 0; i < WORKERS; i++) {
        join(threads[i]);
    }
    CHECK(read(fd, &count, sizeof(count)) == sizeof(count));
    CHECK(count == 2 * WORKERS * ROUNDS && close(fd) == 0);
}

static void flock_belongs_to_the_open_file(int fd)
{
    int other = open("locked", O_RDONLY);

    CHECK(flock(fd, LOCK_SH) == 0 && flock(other, LOCK_SH) == 0);
    FAILS(flock(other, LOCK_EX | LOCK_NB), EWOULDBLOCK);
    CHECK(flock(fd, LOCK_EX | LOCK_NB) == 0 && close(dup(fd)) == 0);
    CHECK(seen_from(fd, 0).l_type == F_UNLCK);
    FAILS(flock(other, LOCK_SH | LOCK_NB), EWOULDBLOCK);
    FAILS(flock(other, LOCK_SH | LOCK_EX), EINVAL);
    CHECK(close(fd) == 0 && flock(other, LOCK_EX | LOCK_NB) == 0);
    CHECK(close(other) == 0);
}

void probe_locks(void)
{
    int fd = make_file("locked", "0123456789");

    ranges_are_decoded_as_in_linux(fd);
    a_lock_lasts_until_its_process_dies(fd);
    nothing_outlasts_the_wait_for_its_holder(fd);
    one_of_two_is_told_of_a_deadlock(fd);
    no_count_is_lost_under_a_lock();
    flock_belongs_to_the_open_file(fd);
}
