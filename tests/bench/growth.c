/*
 * Programs that count the instructions of some work on N things
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/growth.h"

#include <stdlib.h>
#include <string.h>

long count;

void growth_run(int argc, char **argv, const GrowthCase *cases, size_t length)
{
    expect(argc == 3, "usage: PROGRAM CASE N");
    count = strtol(argv[2], NULL, 10);
    for (size_t i = 0; i < length; i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            if (cases[i].prepare) {
                cases[i].prepare();
            }
            measure_instructions(cases[i].work);
            return;
        }
    }
    expect(false, "finding the case");
}
