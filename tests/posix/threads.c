/*
 * Threads: preemption, futexes, thread-local storage, and signals among them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>
#include <xmmintrin.h>

#include "probe.h"

#define THREADS 8
#define ROUNDS 200

/* As in linux/futex.h, which musl lacks */
enum {
    FUTEX_WAIT_PRIVATE = 128,
    FUTEX_WAKE_PRIVATE = 129
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static volatile long turn;
static _Thread_local long own = 7;
static sem_t semaphore;
static sem_t may_return;

static void run_all(void *(*function)(void *), long count)
{
    pthread_t threads[THREADS];

    turn = 0;
    for (long i = 0; i < count; i++) {
        threads[i] = start_thread(function, (void *)i);
    }
    for (long i = 0; i < count; i++) {
        CHECK(join(threads[i]) == i);
    }
}

/* Only preemption lets the other take its turn. */
static void *spin(void *number)
{
    unsigned mode = number ? _MM_ROUND_UP : _MM_ROUND_DOWN;
    double sum = 0;
    long count = 0;

    CHECK(own == 7 && syscall(SYS_gettid) != getpid());
    own = (long)number;
    _MM_SET_ROUNDING_MODE(mode);
    for (long next = own; next < 6; next += 2) {
        for (; turn != next; count++) {
            sum += 1;
        }
        turn = next + 1;
    }
    CHECK(sum == (double)count && _MM_GET_ROUNDING_MODE() == mode);
    return (void *)own;
}

static void threads_that_spin_keep_their_own_state(void)
{
    run_all(spin, 2);
    CHECK(own == 7 && _MM_GET_ROUNDING_MODE() == _MM_ROUND_NEAREST);
}

static void *take_turns(void *number)
{
    for (int round = 0; round < ROUNDS / THREADS; round++) {
        CHECK(pthread_mutex_lock(&mutex) == 0);
        while (turn % THREADS != (long)number) {
            CHECK(pthread_cond_wait(&changed, &mutex) == 0);
        }
        turn++;
        CHECK(pthread_cond_broadcast(&changed) == 0);
        CHECK(pthread_mutex_unlock(&mutex) == 0);
    }
    return number;
}

static void a_condition_wakes_all(void)
{
    run_all(take_turns, THREADS);
    CHECK(turn == ROUNDS);
}

static void a_futex_checks_its_word_and_its_time(void)
{
    uint32_t word = 1;
    struct timespec limit = { 0, 100000 };

    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL), EAGAIN);
    FAILS(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, &limit), ETIMEDOUT);
    FAILS(syscall(SYS_futex, bad_pointer, FUTEX_WAIT_PRIVATE, 0, NULL), EFAULT);
    CHECK(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1) == 0);

    CHECK(clock_gettime(CLOCK_REALTIME, &limit) == 0);
    FAILS(sem_timedwait(&semaphore, &limit), ETIMEDOUT);
}

static void *sleep_then_stop_spinner(void *unused)
{
    CHECK(usleep(500) == 0);
    turn = 1;
    return NULL;
}

static void a_sleeper_wakes_while_another_computes(void)
{
    turn = 0;
    pthread_t sleeper = start_thread(sleep_then_stop_spinner, NULL);

    while (turn == 0) {
    }
    join(sleeper);
}

static void *post(void *unused)
{
    CHECK(pthread_detach(pthread_self()) == 0 && sem_post(&semaphore) == 0);
    return NULL;
}

static void detached_threads_come_and_go(void)
{
    for (int i = 0; i < 20; i++) {
        start_thread(post, NULL);
        CHECK(sem_wait(&semaphore) == 0);
    }
}

static volatile long handled_in;

static void note_thread(int signal)
{
    handled_in = own;
}

static void *await_handler(void *number)
{
    sigset_t none;

    own = (long)number;
    sigemptyset(&none);
    FAILS(sigsuspend(&none), EINTR);
    return NULL;
}

static void *take_signal(void *set)
{
    int signal;

    CHECK(sigwait(set, &signal) == 0);
    return (void *)(long)signal;
}

static void a_signal_finds_the_thread_that_wants_it(void)
{
    pthread_t thread;
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    CHECK(signal(SIGUSR1, note_thread) != SIG_ERR);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);

    thread = start_thread(await_handler, (void *)1);
    CHECK(pthread_kill(thread, SIGUSR1) == 0 && join(thread) == 0);
    CHECK(handled_in == 1);

    thread = start_thread(await_handler, (void *)2);
    CHECK(usleep(100) == 0 && kill(getpid(), SIGUSR1) == 0);
    CHECK(join(thread) == 0 && handled_in == 2);

    CHECK(signal(SIGUSR1, SIG_DFL) != SIG_ERR);
    thread = start_thread(take_signal, &set);
    CHECK(usleep(100) == 0 && kill(getpid(), SIGUSR1) == 0);
    CHECK(join(thread) == SIGUSR1);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
}

static sigset_t both_user_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGUSR1);
    sigaddset(&set, SIGUSR2);
    return set;
}

static void two_signals_reach_two_waiters(void)
{
    sigset_t set = both_user_signals();
    pthread_t first;
    pthread_t second;

    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    first = start_thread(take_signal, &set);
    second = start_thread(take_signal, &set);
    CHECK(usleep(500) == 0);
    CHECK(kill(getpid(), SIGUSR1) == 0 && kill(getpid(), SIGUSR2) == 0);
    CHECK(join(first) + join(second) == SIGUSR1 + SIGUSR2);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
}

static void linger(int signal)
{
    CHECK(sem_post(&semaphore) == 0 && sem_wait(&may_return) == 0);
}

static void a_signal_leaves_a_thread_that_masks_it(void)
{
    struct sigaction action = { .sa_handler = linger,
                                .sa_mask = both_user_signals() };
    sigset_t set = both_user_signals();
    int taken;

    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    CHECK(sigaction(SIGUSR2, &action, NULL) == 0);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);

    pthread_t thread = start_thread(await_handler, NULL);
    CHECK(usleep(500) == 0);
    CHECK(kill(getpid(), SIGUSR1) == 0 && kill(getpid(), SIGUSR2) == 0);
    CHECK(sem_wait(&semaphore) == 0);
    CHECK(sigwait(&set, &taken) == 0 && taken == SIGUSR2);
    CHECK(sem_post(&may_return) == 0 && join(thread) == 0);
    CHECK(signal(SIGUSR1, SIG_DFL) != SIG_ERR);
    CHECK(signal(SIGUSR2, SIG_DFL) != SIG_ERR);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0);
}

static void *poll_unmasked(void *fd)
{
    struct pollfd entry = { .fd = (int)(long)fd, .events = POLLIN };
    sigset_t none;

    own = 1;
    sigemptyset(&none);
    return (void *)(long)ppoll(&entry, 1, NULL, &none);
}

/* Its caller looks for signals only after EINTR. */
static void a_poll_that_succeeds_runs_no_handler(void)
{
    sigset_t set = both_user_signals();
    int ends[2];

    handled_in = 0;
    CHECK(pipe(ends) == 0 && signal(SIGUSR1, note_thread) != SIG_ERR);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);

    pthread_t thread = start_thread(poll_unmasked, (void *)(long)ends[0]);
    CHECK(usleep(500) == 0 && write(ends[1], "x", 1) == 1);
    CHECK(kill(getpid(), SIGUSR1) == 0);
    CHECK(join(thread) == 1 && handled_in == 0);
    CHECK(pthread_sigmask(SIG_UNBLOCK, &set, NULL) == 0 && handled_in == own);
    CHECK(signal(SIGUSR1, SIG_DFL) != SIG_ERR);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void the_cpu_clocks_have_ids(void)
{
    struct timespec time;
    clockid_t clock;

    CHECK(pthread_getcpuclockid(pthread_self(), &clock) == 0);
    CHECK(clock_gettime(clock, &time) == 0 && time.tv_sec + time.tv_nsec > 0);
    CHECK(clock_getcpuclockid(getpid(), &clock) == 0);
    CHECK(clock_gettime(clock, &time) == 0 && time.tv_sec + time.tv_nsec > 0);
}

static void *sleep_long(void *unused)
{
    sleep(1000);
    return NULL;
}

static void a_sleeping_thread_can_be_cancelled(void)
{
    pthread_t thread = start_thread(sleep_long, NULL);

    CHECK(usleep(100) == 0 && pthread_cancel(thread) == 0);
    CHECK(join(thread) == (long)PTHREAD_CANCELED);
}

void probe_threads(void)
{
    CHECK(sem_init(&semaphore, false, 0) == 0);
    CHECK(sem_init(&may_return, false, 0) == 0);
    threads_that_spin_keep_their_own_state();
    a_condition_wakes_all();
    a_futex_checks_its_word_and_its_time();
    a_sleeper_wakes_while_another_computes();
    detached_threads_come_and_go();
    a_signal_finds_the_thread_that_wants_it();
    two_signals_reach_two_waiters();
    a_signal_leaves_a_thread_that_masks_it();
    a_poll_that_succeeds_runs_no_handler();
    the_cpu_clocks_have_ids();
    a_sleeping_thread_can_be_cancelled();
}

/* Ways to end */

static void *outlive_first(void *first)
{
    join((pthread_t)first);
    exit(9);
}

void end_in_a_later_thread(void)
{
    start_thread(sleep_long, NULL);
    start_thread(outlive_first, (void *)pthread_self());
    pthread_exit(NULL);
}
