/*
 * Killing clients: before and during each step, and at moments in between
 *
 * The moments reach what has no steps of the library: page faults, an exec, and
 * the accelerators' own messages.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "skerry/syscall.h"
#include "tests/guest/death/chain.h"
#include "tests/guest/death/support.h"

#define MOMENTS 100

static Victim victim;

/* Returns whether it was in time. */
static bool kill_victim(void)
{
    (void)SYSCALL(kill_vpe, .vpe = victim.handle, .code = SIGKILL);
    victim_join(&victim);
    if (victim.exit.cause != EXIT_CAUSE_KILLED) {
        CHECK_EQUAL(vpe_exit_status(&victim.exit), 0);
    }
    return victim.exit.cause == EXIT_CAUSE_KILLED;
}

/* The output is there whole or not at all, and no other file is. */
static void check_offload(void)
{
    if (try_stat(OUTPUT_NAME) == ERR_NONE) {
        CHECK(info_of(OUTPUT_NAME).allocated > 0);
        CHECK_EQUAL(info_of(OUTPUT_NAME).allocated, info_of(OUTPUT_NAME).size);
        CHECK_OK(vfs_unlink(VFS_CWD, OUTPUT_NAME));
    }
    CHECK_EQUAL(info_of(".").size, 0);
}

static void end_trial(const char *scenario)
{
    if (strcmp(scenario, "offload") == 0) {
        check_offload();
    }
    trial_end(0);
}

static unsigned kill_at_steps(const char *scenario, Timing timing)
{
    Sample sample = sample_read();
    unsigned deaths = 0;
    bool has_step = true;

    for (unsigned step = sample.first; has_step; step += sample.stride) {
        trial_begin("%s step %u", timing == BEFORE_STEP ? "before" : "during",
                    step);
        victim_start(&victim, scenario, step, timing, NULL);
        has_step = victim_await_step(&victim);
        deaths += kill_victim();
        if (has_step) {
            victim_release(&victim);
        }
        end_trial(scenario);
    }
    return deaths;
}

static unsigned kill_at_moments(const char *scenario)
{
    Sample sample = sample_read();
    uint64_t duration = scenario_run(scenario);
    unsigned deaths = 0;

    for (unsigned i = sample.first - 1; i < MOMENTS; i += sample.stride) {
        trial_begin("at moment %u", i);
        victim_start(&victim, scenario, 0, BEFORE_STEP, NULL);
        (void)clock_sleep(duration * i / MOMENTS);
        deaths += kill_victim();
        end_trial(scenario);
    }
    return deaths;
}

static void sweep(const char *scenario)
{
    sweep_begin(scenario);

    unsigned before = kill_at_steps(scenario, BEFORE_STEP);
    unsigned during = kill_at_steps(scenario, DURING_STEP);
    unsigned between = kill_at_moments(scenario);

    sweep_end();
    printf("%s: killed %u times before a step, %u during one, %u at a moment\n",
           scenario, before, during, between);
    CHECK(before > 0);
}

TEST_KEEPING(a_client_of_files_dies)
{
    sweep("files");
}

TEST_KEEPING(a_client_of_pipes_dies)
{
    sweep("pipes");
}

TEST_KEEPING(a_client_of_the_terminal_dies)
{
    sweep("terminal");
}

TEST_KEEPING(a_client_of_the_pager_dies)
{
    sweep("pager");
}

TEST_KEEPING(a_client_of_processes_dies)
{
    sweep("processes");
}

TEST_KEEPING(a_client_that_starts_a_chain_dies)
{
    sweep("chain");
}

TEST_KEEPING(a_client_that_offloads_dies)
{
    sweep("offload");
}

/* Signal zero leaves it alone. Returns whether the stage was killed. */
static bool run_chain(int stage, unsigned signal, uint64_t *time)
{
    static Vpe stages[CHAIN_STAGES];
    bool was_killed = false;

    CHECK_OK(chain_start(stages));

    uint64_t start = clock_now();

    (void)clock_sleep(*time);
    CHECK_OK(process_kill(stages[stage].info.id, signal, 0));
    for (int i = 0; i < CHAIN_STAGES; i++) {
        VpeExit exit = await_exit(stages[i].info.id);

        was_killed |= i == stage && exit.cause == EXIT_CAUSE_KILLED;
    }
    *time = clock_now() - start;
    return was_killed;
}

TEST_KEEPING(a_stage_of_a_chain_dies)
{
    Sample sample = sample_read();
    uint64_t duration = 0;
    unsigned deaths = 0;

    sweep_begin("chain");
    trial_begin("undisturbed");
    run_chain(0, 0, &duration);
    trial_end(0);
    for (unsigned i = sample.first - 1; i < MOMENTS; i += sample.stride) {
        for (int stage = 0; stage < CHAIN_STAGES; stage++) {
            trial_begin("stage %d at moment %u", stage, i);
            deaths += run_chain(stage, SIGKILL,
                                &(uint64_t){ duration * i / MOMENTS });
            trial_end(0);
        }
    }
    sweep_end();
    printf("stages: killed %u times\n", deaths);
    CHECK(deaths > 0);
}
