/*
 * PROGRAM CASE N: prepares a case, and counts the instructions of its work
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/growth.h"

#include <stdlib.h>
#include <string.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

long count;

int main(int argc, char **argv)
{
    const GrowthCase *chosen = growth_cases;

    count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    expect(count > 0, "usage: PROGRAM CASE N");
    while (chosen->name && strcmp(argv[1], chosen->name) != 0) {
        chosen++;
    }
    expect(chosen->name, "finding the case");
    if (chosen->prepare) {
        chosen->prepare();
    }
    measure_instructions(chosen->work);
    return 0;
}
