/*
 * fork and exec from a thread, and from a handler
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spawner.h"

static int ends[2];

static void *wait_for_ever(void *argument)
{
    char byte;

    CHECK(read(ends[0], &byte, 1) < 0);
    return NULL;
}

static void *spawn_and_exec(void *argument)
{
    CHECK(strcmp(output_of(SELF, WORDS("x", "as", "echo")), "grün") == 0);
    a_vfork_childs_writes_come_back("missing", 9);
    posix_spawn_redirects_and_reports_a_failed_exec();
    CHECK(execv(SELF, WORDS("x", "as", "exit", "10")) == 0);
    return NULL;
}

static void exec_in_thread(void)
{
    CHECK(pipe(ends) == 0);
    start_thread(wait_for_ever, NULL);
    start_thread(spawn_and_exec, NULL);
    wait_for_ever(NULL);
}

static void a_thread_can_spawn_and_exec_while_others_wait(void)
{
    CHECK(outcome_of(start_child(exec_in_thread)) == 10);
}

static volatile pid_t handlers_child = -1;

static void fork_in_handler(int signal)
{
    handlers_child = fork();
}

static void exec_in_handler(int signal)
{
    execv(SELF, WORDS("x", "as", "exit", "11"));
}

static void a_handler_can_fork_and_exec(void)
{
    CHECK(signal(SIGUSR1, fork_in_handler) != SIG_ERR);
    CHECK(signal(SIGUSR2, exec_in_handler) != SIG_ERR);
    CHECK(raise(SIGUSR1) == 0);
    if (handlers_child == 0) {
        _exit(raise(SIGUSR2));
    }
    CHECK(outcome_of(handlers_child) == 11);
}

void spawner_threads(void)
{
    a_thread_can_spawn_and_exec_while_others_wait();
    a_handler_can_fork_and_exec();
}
