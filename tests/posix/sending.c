/*
 * Signals and futexes between processes, and the races that they can lose
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "handlers.h"
#include "probe.h"

#define ROUNDS 100
#define STREAM_SIZE (1 * MIB)

static int ends[2];

static void spin_until_signalled(void)
{
    while (calls == 0) {
    }
    CHECK(last_info.si_pid == getppid() && last_info.si_code == SI_USER);
}

/* The first is sent before the child has run. */
static void a_signal_reaches_a_child_that_computes(void)
{
    handle(SIGUSR1, note, 0);
    for (int delay = 0; delay < 3000; delay += 1000) {
        pid_t child = start_child(spin_until_signalled);

        CHECK(delay == 0 || usleep(delay) == 0);
        CHECK(kill(child, SIGUSR1) == 0 && status_of(child) == 0);
    }
}

static void read_after_a_mask(void)
{
    char byte;

    change_mask(SIG_BLOCK, SIGTERM);
    CHECK(write(ends[1], "x", 1) == 1 && pipe(ends) == 0);
    change_mask(SIG_UNBLOCK, SIGTERM);
    CHECK(read(ends[0], &byte, 1) == 1);
}

static void a_signal_that_was_once_blocked_ends_a_read(void)
{
    char byte;

    CHECK(signal(SIGUSR1, SIG_DFL) != SIG_ERR && pipe(ends) == 0);
    for (int delay = 0; delay < 2000; delay += 1000) {
        pid_t child = start_child(read_after_a_mask);

        CHECK(read(ends[0], &byte, 1) == 1);
        CHECK(delay == 0 || usleep(delay) == 0);
        CHECK(kill(child, SIGTERM) == 0 && status_of(child) == SIGTERM);
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void exit_with_3(void)
{
    _exit(3);
}

static void a_parent_hears_of_a_childs_end(void)
{
    handle(SIGCHLD, note, SA_RESTART);
    pid_t child = start_child(exit_with_3);

    while (calls == 0) {
    }
    CHECK(last_info.si_pid == child && last_info.si_code == CLD_EXITED);
    CHECK(last_info.si_status == 3 && status_of(child) == 3 << 8);
    CHECK(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

/* In turns by each way to wait. A lost wake-up would be a hang. */
static void await_signal(int round)
{
    struct pollfd silent = { .fd = ends[0], .events = POLLIN };
    sigset_t none;

    sigemptyset(&none);
    FAILS(round % 2 ? sigsuspend(&none) : ppoll(&silent, 1, NULL, &none),
          EINTR);
    CHECK(calls == round + 1);
}

static void answer_signals(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        await_signal(round);
        CHECK(kill(first_parent, SIGUSR1) == 0);
    }
}

static void no_signal_is_lost_to_and_fro(void)
{
    CHECK(pipe(ends) == 0);
    handle(SIGUSR1, note, 0);
    change_mask(SIG_BLOCK, SIGUSR1);
    pid_t child = start_child(answer_signals);

    for (int round = 0; round < ROUNDS; round++) {
        CHECK(kill(child, SIGUSR1) == 0);
        await_signal(round);
    }
    CHECK(status_of(child) == 0);
    close_both(ends);
    change_mask(SIG_UNBLOCK, SIGUSR1);
}

static void write_and_signal(void)
{
    uint32_t words[1000];

    for (uint32_t next = 0; next < STREAM_SIZE / sizeof(next);) {
        for (size_t i = 0; i < sizeof(words) / sizeof(next); i++) {
            words[i] = next++;
        }
        CHECK(write(ends[1], words, sizeof(words)) == sizeof(words));
        CHECK(kill(first_parent, SIGUSR1) == 0);
    }
}

static void *await_child(void *child)
{
    return (void *)(long)status_of((pid_t)(long)child);
}

static void a_stream_is_whole_in_a_storm_while_a_thread_waits(void)
{
    uint32_t words[333];
    uint32_t next = 0;
    ssize_t size;

    handle(SIGUSR1, note, SA_RESTART);
    CHECK(pipe(ends) == 0);
    long child = start_child(write_and_signal);

    CHECK(close(ends[1]) == 0);
    pthread_t thread = start_thread(await_child, (void *)child);

    while ((size = read(ends[0], words, sizeof(words))) > 0) {
        for (size_t i = 0; i < size / sizeof(next); i++) {
            CHECK(words[i] == next++);
        }
    }
    CHECK(size == 0 && next >= STREAM_SIZE / sizeof(next) && calls > 0);
    CHECK(join(thread) == 0);
    CHECK(close(ends[0]) == 0 && signal(SIGUSR1, SIG_DFL) != SIG_ERR);
}

static sem_t *semaphores;

static void answer_semaphore(void)
{
    CHECK(sem_wait(&semaphores[0]) == 0 && usleep(1000) == 0);
    CHECK(sem_post(&semaphores[1]) == 0);
}

static void a_semaphore_works_in_shared_memory(void)
{
    semaphores = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    CHECK(sem_init(&semaphores[0], true, 0) == 0);
    CHECK(sem_init(&semaphores[1], true, 0) == 0);
    pid_t child = start_child(answer_semaphore);

    CHECK(sem_post(&semaphores[0]) == 0 && sem_wait(&semaphores[1]) == 0);
    CHECK(status_of(child) == 0);
}

void probe_sending(void)
{
    a_signal_reaches_a_child_that_computes();
    a_signal_that_was_once_blocked_ends_a_read();
    a_parent_hears_of_a_childs_end();
    no_signal_is_lost_to_and_fro();
    a_stream_is_whole_in_a_storm_while_a_thread_waits();
    a_semaphore_works_in_shared_memory();
}
