/*
 * The mixed workload: every kind of job at once, and kills at random moments
 *
 * Each kind has a lane, which is a process that runs one job after the other.
 * One of a lane's jobs is of its kind and is left to finish. The others are of
 * any kind, and are killed if they take longer than a random time.
 * tests/e2e/test_mixed.py has the command that runs it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "skerry/clock.h"
#include "tests/guest/mixed/mixed.h"
#include "util/macros.h"

#define JOBS_IN_A_LANE 3
#define LONGEST_LIFE 16 /* times what a job usually takes */

typedef void JobFunction(void);

static JobFunction *const kinds[] = {
    job_pipeline, job_relay,   job_threads,     job_forks,
    job_mappings, job_offload, job_revocations,
};

#define KINDS LENGTH_OF(kinds)

/* In memory that all lanes share */
typedef struct Tally {
    atomic_uint finished;
    atomic_uint killed;
    _Atomic uint64_t time_to_finish; /* of all that did */
} Tally;

static Tally *tally;

/* The pipe that `*alive` reads has no writer once the job has ended. */
static pid_t start_job(JobFunction *job, int *alive)
{
    int ends[2];

    CHECK_EQUAL(pipe2(ends, O_CLOEXEC), 0);
    pid_t child = fork_checked();

    if (child == 0) {
        CHECK_EQUAL(setpgid(0, 0), 0);
        CHECK_EQUAL(setpriority(PRIO_PROCESS, 0, random_below(4) == 0), 0);
        bool writes_first = random_below(2);

        (writes_first ? journal_write : job)();
        (writes_first ? job : journal_write)();
        _exit(0);
    }
    CHECK_EQUAL(close(ends[1]), 0);
    *alive = ends[0];
    return child;
}

/* Follows the machine's speed, which without a seed is anything. */
static struct timespec random_life(void)
{
    uint64_t usual = tally->time_to_finish / tally->finished;
    uint64_t life = random_duration(LONGEST_LIFE * usual);

    return (struct timespec){ (time_t)(life / SECONDS),
                              (long)(life % SECONDS) };
}

/* Returns the signal that it has sent, or zero. */
static int kill_if_slow(pid_t job, int alive)
{
    struct timespec life = random_life();
    int signal = random_below(2) ? SIGKILL : SIGTERM;
    int ended = ppoll(&(struct pollfd){ .fd = alive }, 1, &life, NULL);

    CHECK(ended >= 0);
    if (ended) {
        return 0;
    }
    CHECK_EQUAL(kill(job, signal), 0);
    return signal;
}

static void run_job(JobFunction *function, bool is_doomed)
{
    uint64_t start = clock_now();
    int alive;
    pid_t job = start_job(function, &alive);
    int signal = is_doomed ? kill_if_slow(job, alive) : 0;
    int status = status_of(job);

    CHECK_EQUAL(close(alive), 0);
    if (status == 0) {
        tally->time_to_finish += clock_now() - start;
        tally->finished++;
        return;
    }
    CHECK_EQUAL(status, signal ? 128 + signal : 0);
    tally->killed++;
    remove_scratch_file(job);
    if (random_below(2)) {
        CHECK(kill(-job, SIGKILL) == 0 || errno == ESRCH || errno == EPERM);
    }
}

static void run_lane(JobFunction *own)
{
    unsigned spared = random_below(JOBS_IN_A_LANE);

    for (unsigned i = 0; i < JOBS_IN_A_LANE; i++) {
        run_job(i == spared ? own : kinds[random_below(KINDS)], i != spared);
    }
}

/* The census that follows it looks for leaks, in more places than we could. */
TEST_KEEPING(all_kinds_of_jobs_run_at_once_among_kills)
{
    pid_t lanes[KINDS];

    tally = map_shared(sizeof(*tally));
    journal_open();
    run_job(job_forks, false);
    for (unsigned i = 0; i < KINDS; i++) {
        lanes[i] = fork_checked();
        if (lanes[i] == 0) {
            run_lane(kinds[i]);
            _exit(0);
        }
    }
    for (unsigned i = 0; i < KINDS; i++) {
        CHECK_EQUAL(status_of(lanes[i]), 0);
    }
    journal_check();
    CHECK_EQUAL(tally->finished + tally->killed, 1 + KINDS * JOBS_IN_A_LANE);
    printf("%u jobs finished, %u killed\n", tally->finished, tally->killed);
}
