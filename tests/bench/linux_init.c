/*
 * linux-init [PROGRAM [ARGUMENT]...]: all of the baseline's user level
 *
 * It runs the program, if any, in a fresh tmpfs, and powers off.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <sys/mount.h>
#include <sys/reboot.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/expect.h"

static void run(char **arguments)
{
    expect(mkdir("/home", 0755) == 0 &&
               mount("home", "/home", "tmpfs", 0, NULL) == 0 &&
               chdir("/home") == 0,
           "mounting /home");

    pid_t child = fork();

    if (child == 0) {
        execv(arguments[0], arguments);
    }
    expect(child > 0, "starting the program");
    waitpid(child, NULL, 0);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        run(argv + 1);
    }

    /* QEMU's status is 0 after a panic too. */
    dprintf(STDOUT_FILENO, "powering off\n");
    return reboot(RB_POWER_OFF);
}
