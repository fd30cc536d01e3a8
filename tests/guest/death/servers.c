/*
 * Killing servers, before and during each step of a client
 *
 * The client has to end, and must not have read anything wrong. Then the same
 * work succeeds with the new server, and nothing is left of the old one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "skerry/server.h"
#include "tests/guest/death/support.h"

#define MAX_VICTIMS 100

/* A new server lies elsewhere in DRAM, so its tables of grants may differ. */
#define SPARE_TABLES 2

static bool is_fair_end(const VpeExit *exit)
{
    switch (exit->cause) {
    case EXIT_CAUSE_NONE: /* with the process server */
        return true;
    case EXIT_CAUSE_EXITED:
        return exit->code == ERR_NONE || exit->code == ERR_SERVER_GONE ||
               exit->code == ERR_VPE_DEAD ||        /* a child has failed */
               exit->code == ERR_BAD_LOCAL_ADDRESS; /* a buffer is gone */
    default:
        return vpe_exit_status(exit) == 128 + SIGBUS;
    }
}

/* Returns whether the victim has noticed. */
static bool check_exit(const VpeExit *exit)
{
    if (!is_fair_end(exit)) {
        TRIAL_FAIL("the victim ends with %d", vpe_exit_status(exit));
    }
    return exit->cause != EXIT_CAUSE_EXITED || exit->code != ERR_NONE;
}

static unsigned kill_at_steps(const char *server, const char *scenario,
                              Timing timing)
{
    static Victim victim;
    Sample sample = sample_read();
    unsigned noticed = 0;
    bool has_step = true;

    for (unsigned step = sample.first; has_step; step += sample.stride) {
        trial_begin("%s step %u of %s",
                    timing == BEFORE_STEP ? "before" : "during", step,
                    scenario);
        victim_start(&victim, scenario, step, timing, NULL);
        has_step = victim_await_step(&victim);
        if (has_step) {
            CHECK_OK(server_kill(server));
            victim_release(&victim);
        }
        victim_join(&victim);
        noticed += check_exit(&victim.exit);
        scratch_leave();
        scenario_run(scenario);
        trial_end(SPARE_TABLES);
    }
    return noticed;
}

static void sweep(const char *server, const char *scenario)
{
    /* Each trial ends with a server that has served this scenario alone. */
    CHECK_OK(server_kill(server));
    sweep_begin(scenario);

    unsigned before = kill_at_steps(server, scenario, BEFORE_STEP);
    unsigned during = kill_at_steps(server, scenario, DURING_STEP);

    sweep_end();
    printf("%s: its death failed %s %u times before a step, %u during one\n",
           server, scenario, before, during);
    CHECK(before > 0);
}

TEST_KEEPING(the_server_of_pipes_dies)
{
    sweep("pipe", "pipes");
    sweep("pipe", "chain");
}

TEST_KEEPING(the_server_of_the_terminal_dies)
{
    sweep("terminal", "terminal");
}

TEST_KEEPING(the_server_of_memory_dies)
{
    sweep("pager", "pager");
    sweep("pager", "offload");
}

TEST_KEEPING(the_server_of_processes_dies)
{
    sweep("process", "processes");
}

/*
 * It can die only once, so there is a victim waiting before each step. On
 * scratchpads they get errors, where paged ones would lose their code.
 */
TEST_KEEPING(the_server_of_files_dies)
{
    static Victim victims[MAX_VICTIMS];
    unsigned count = 0;
    unsigned failed = 0;

    sweep_begin("files");
    trial_begin("with a victim at each step");
    for (;; count++) {
        CHECK(count < MAX_VICTIMS);
        victim_start(&victims[count], "files", count + 1, BEFORE_STEP,
                     &(Placement){ 1U << PE_SPM, PE_ANY, PE_ANY });
        if (!victim_await_step(&victims[count])) {
            break;
        }
    }
    CHECK_OK(server_kill("fs"));
    for (unsigned i = 0; i < count; i++) {
        victim_release(&victims[i]);
        victim_join(&victims[i]);
        failed += check_exit(&victims[i].exit);
    }
    printf("fs: its death failed files before %u of %u steps\n", failed, count);

    /* Runs differ by a step or two, so a few may have only their exit left. */
    CHECK(failed > 0 && count - failed <= 3);
}
