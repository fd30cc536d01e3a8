/*
 * compute-twice ROUNDS: two processes compute at once, and nothing else
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/compute.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

#define PROCESSES 2

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: compute-twice ROUNDS");
    measure_start();
    for (int i = 0; i < PROCESSES; i++) {
        if (fork() == 0) {
            _exit(compute(strtoul(argv[1], NULL, 10)));
        }
    }
    for (int i = 0; i < PROCESSES; i++) {
        int status;

        expect(wait(&status) > 0 && status == 0, "computing");
    }
    measure_stop(1);
    return 0;
}
