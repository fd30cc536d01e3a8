/*
 * fork-exec MILLISECONDS PROGRAM: starts a program and waits for it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static char **arguments;

static unsigned long run_program(void)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        execve(arguments[0], arguments, (char *[]){ NULL });
        _exit(EXIT_FAILURE);
    }
    expect(child > 0 && waitpid(child, &status, 0) == child && status == 0,
           "running the program");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 3, "usage: fork-exec MILLISECONDS PROGRAM");
    arguments = argv + 2;
    measure(run_program, argv[1]);
    return 0;
}
