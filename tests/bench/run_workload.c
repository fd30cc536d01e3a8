/*
 * run-workload RUNS COMMAND [+ COMMAND]: times a command, or a pipeline of two
 *
 * Run N has the empty directory N to itself, and its output goes to N/output.
 * The host times all runs together, from the first fork to the last wait.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define _GNU_SOURCE

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static const char *directory_of(unsigned long run)
{
    static char name[24];

    snprintf(name, sizeof(name), "%lu", run);
    return name;
}

/* Ends the first command at the +, and returns the second if there is one. */
static char **split(char **words)
{
    for (; *words; words++) {
        if (strcmp(*words, "+") == 0) {
            *words = NULL;
            return words + 1;
        }
    }
    return NULL;
}

/* The child gets `fd` as its `stream`. */
static void start(char **command, int fd, int stream, bool is_last)
{
    pid_t child = fork();

    expect(child >= 0, "fork");
    if (child > 0) {
        return;
    }
    if (fd >= 0) {
        expect(dup2(fd, stream) == stream, "connecting the pipe");
    }
    if (is_last) {
        close(STDOUT_FILENO);
        expect(creat("output", 0644) == STDOUT_FILENO, "creating the output");
    }
    execv(command[0], command);
    expect(false, command[0]);
}

static void await_child(void)
{
    int status;

    expect(wait(&status) > 0 && status == 0, "the workload");
}

static void run_pipeline(char **writer, char **reader)
{
    int ends[2];

    expect(pipe2(ends, O_CLOEXEC) == 0, "making a pipe");
    start(writer, ends[1], STDOUT_FILENO, false);
    close(ends[1]);
    start(reader, ends[0], STDIN_FILENO, true);
    close(ends[0]);
    await_child();
    await_child();
}

int main(int argc, char **argv)
{
    expect(argc > 2, "reading the arguments");

    unsigned long runs = strtoul(argv[1], NULL, 10);
    char **first = argv + 2;
    char **second = split(first);

    for (unsigned long run = 1; run <= runs; run++) {
        expect(mkdir(directory_of(run), 0755) == 0, "making a directory");
    }
    measure_start();
    for (unsigned long run = 1; run <= runs; run++) {
        expect(chdir(directory_of(run)) == 0, "entering a directory");
        if (second) {
            run_pipeline(first, second);
        } else {
            start(first, -1, STDIN_FILENO, true);
            await_child();
        }
        expect(chdir("..") == 0, "leaving a directory");
    }
    measure_stop(runs);
    return EXIT_SUCCESS;
}
