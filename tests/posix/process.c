/*
 * Clocks, signal state and the process's own attributes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <time.h>

#include "probe.h"

#define SECOND 1000000000L
#define MILLISECOND 1000000L

static int64_t now(clockid_t clock)
{
    struct timespec time;

    CHECK(clock_gettime(clock, &time) == 0);
    CHECK(time.tv_nsec >= 0 && time.tv_nsec < SECOND);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static void the_wall_clocks_agree(void)
{
    struct timeval middle;
    time_t first = time(NULL);

    CHECK(gettimeofday(&middle, NULL) == 0);
    CHECK(first > 0 && first <= middle.tv_sec);
    CHECK(middle.tv_sec * SECOND + middle.tv_usec * 1000 <=
          now(CLOCK_REALTIME));
    FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, bad_pointer), EFAULT);
    FAILS(clock_gettime(99, &(struct timespec){ 0 }), EINVAL);
}

static void a_sleep_never_ends_early(void)
{
    int64_t start = now(CLOCK_MONOTONIC);

    CHECK(nanosleep(&(struct timespec){ 0, MILLISECOND }, NULL) == 0);
    CHECK(now(CLOCK_MONOTONIC) >= start + MILLISECOND);

    int64_t end = now(CLOCK_REALTIME) + MILLISECOND;
    struct timespec deadline = { end / SECOND, end % SECOND };
    for (int round = 0; round < 2; round++) {
        CHECK(clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &deadline, NULL) ==
              0);
        CHECK(now(CLOCK_REALTIME) >= end);
    }
    CHECK(nanosleep(&(struct timespec){ 0, 0 }, NULL) == 0);
    FAILS(nanosleep(&(struct timespec){ 0, SECOND }, NULL), EINVAL);
    FAILS(nanosleep(&(struct timespec){ -1, 0 }, NULL), EINVAL);
}

static void cpu_time_passes(void)
{
    clock_t start = clock();

    CHECK(start >= 0);
    while (clock() == start) {
    }
    CHECK(clock() > start);
}

static void on_signal(int signal)
{
}

static void dispositions_are_reported(void)
{
    struct sigaction action = { .sa_handler = on_signal,
                                .sa_flags = SA_RESTART };
    struct sigaction old;

    sigaddset(&action.sa_mask, SIGHUP);
    CHECK(sigaction(SIGUSR1, &action, &old) == 0 && old.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGUSR1, NULL, &old) == 0 && old.sa_handler == on_signal);
    CHECK((old.sa_flags & SA_RESTART) && sigismember(&old.sa_mask, SIGHUP));
    FAILS(sigaction(SIGKILL, &action, NULL), EINVAL);
    CHECK(signal(SIGUSR1, SIG_IGN) == on_signal && raise(SIGUSR1) == 0);
    CHECK(raise(SIGWINCH) == 0 && kill(getpid(), 0) == 0);
}

static void a_blocked_signal_waits_until_it_is_ignored(void)
{
    sigset_t set;
    sigset_t old;

    sigfillset(&set);
    CHECK(sigprocmask(SIG_SETMASK, &set, &old) == 0 && raise(SIGUSR2) == 0);
    CHECK(sigpending(&set) == 0 && sigismember(&set, SIGUSR2));
    CHECK(signal(SIGUSR2, SIG_IGN) == SIG_DFL);
    CHECK(sigpending(&set) == 0 && !sigismember(&set, SIGUSR2));
    CHECK(sigprocmask(SIG_SETMASK, &old, &set) == 0);
    CHECK(sigismember(&set, SIGTERM) && !sigismember(&set, SIGKILL));
}

static void the_process_knows_itself(void)
{
    struct utsname names;
    struct rlimit limit;
    char first[21] = { 0 };
    char second[20];

    CHECK(getpid() > 0 && getpid() != getppid());
    CHECK(syscall(SYS_gettid) == getpid());
    CHECK(uname(&names) == 0 && strcmp(names.machine, "x86_64") == 0);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= 1024);
    CHECK(getrandom(first, 20, 0) == 20 && getrandom(second, 20, 0) == 20);
    CHECK(memcmp(first, second, 20) != 0 && first[20] == 0);
}

static void the_affinity_needs_a_core(void)
{
    cpu_set_t cores;

    CHECK(sched_getaffinity(getppid(), sizeof(cores), &cores) == 0);
    FAILS(sched_getaffinity(INT32_MAX, sizeof(cores), &cores), ESRCH);
    CHECK(sched_getaffinity(0, sizeof(cores), &cores) == 0);
    CHECK(CPU_COUNT(&cores) > 0);
    CHECK(sched_setaffinity(0, sizeof(cores), &cores) == 0);
    CPU_ZERO(&cores);
    FAILS(sched_setaffinity(0, sizeof(cores), &cores), EINVAL);
}

static int initializations;

static void initialize(void)
{
    initializations++;
}

static void one_time_initialization_needs_no_threads(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    CHECK(pthread_once(&once, initialize) == 0);
    CHECK(pthread_once(&once, initialize) == 0 && initializations == 1);
}

void probe_process(void)
{
    the_wall_clocks_agree();
    a_sleep_never_ends_early();
    cpu_time_passes();
    dispositions_are_reported();
    a_blocked_signal_waits_until_it_is_ignored();
    the_process_knows_itself();
    the_affinity_needs_a_core();
    one_time_initialization_needs_no_threads();
}
