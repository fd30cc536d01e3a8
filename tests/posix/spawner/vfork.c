/*
 * vfork, and what the C library builds on it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <spawn.h>

#include "spawner.h"

static volatile int variable;
static int ends[2];

/* NOLINTBEGIN(clang-analyzer-*): what POSIX forbids here, programs do. */

void a_vfork_childs_writes_come_back(const char *path, int outcome)
{
    volatile int *volatile heap = calloc(MIB, 1);
    volatile int local = 0;
    pid_t child = vfork();

    if (child == 0) {
        local = variable = heap[PAGE] = outcome;
        close(STDOUT_FILENO);
        execv(path, WORDS("x", "as", "exit", "8"));
        _exit(9);
    }
    CHECK(local == outcome && variable == outcome && heap[PAGE] == outcome);
    CHECK(outcome_of(child) == outcome && fcntl(STDOUT_FILENO, F_GETFD) == 0);
    free((void *)heap);
}

static void a_vfork_child_can_grow_its_parents_heap(void)
{
    volatile int local = 0;
    pid_t child = vfork();

    if (child == 0) {
        for (int i = 0; i < 64; i++) {
            local += malloc(40000) != NULL;
        }
        _exit(0);
    }
    CHECK(local == 64 && outcome_of(child) == 0);
    for (int i = 0; i < 64; i++) {
        variable = *(uint8_t *)memset(malloc(40000), 1, 40000);
    }
}

/* The child outlasts its parent, which once had the signal blocked. */
static void a_parent_that_waits_in_vfork_can_be_ended(void)
{
    pid_t child = fork();
    sigset_t set;
    int status;
    char byte;

    if (child == 0) {
        CHECK(pipe(ends) == 0 && sigfillset(&set) == 0);
        CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
        CHECK(sigprocmask(SIG_UNBLOCK, &set, NULL) == 0);
        if (vfork() == 0) {
            close(ends[1]);
            kill(getppid(), SIGTERM);
            _exit((int)read(ends[0], &byte, 1));
        }
        _exit(1);
    }
    CHECK(waitpid(child, &status, 0) == child && status == SIGTERM);
}

/* NOLINTEND(clang-analyzer-*) */

void posix_spawn_redirects_and_reports_a_failed_exec(void)
{
    posix_spawn_file_actions_t actions;
    char **arguments = WORDS("x", "as", "echo", "spawned");
    char text[16] = "";
    pid_t child;

    CHECK(posix_spawn(&child, "missing", NULL, NULL, arguments, NULL) ==
          ENOENT);
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output",
                                           O_WRONLY | O_CREAT, 0644) == 0);
    CHECK(posix_spawn(&child, SELF, &actions, NULL, arguments, NULL) == 0);
    CHECK(outcome_of(child) == 0);
    CHECK(read(open("output", O_RDONLY), text, sizeof(text) - 1) > 0);
    CHECK(strcmp(text, "[spawned]") == 0);
}

/* NOLINTBEGIN(cert-env33-c) */
static void popen_and_system_run_the_shell(void)
{
    FILE *stream = popen("echo $((6 * 7))", "r");
    char text[16];

    CHECK(stream && fgets(text, sizeof(text), stream) && pclose(stream) == 0);
    CHECK(strcmp(text, "42\n") == 0);
    CHECK(system("exit 3") == 3 << 8);
}
/* NOLINTEND(cert-env33-c) */

void spawner_vfork(void)
{
    a_vfork_childs_writes_come_back(SELF, 8);
    a_vfork_childs_writes_come_back("missing", 9);
    a_vfork_child_can_grow_its_parents_heap();
    a_parent_that_waits_in_vfork_can_be_ended();
    posix_spawn_redirects_and_reports_a_failed_exec();
    popen_and_system_run_the_shell();
}
