/*
 * Repeats an operation between two lines of output, which the host times
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/measure.h"

#include <stdio.h>
#include <stdlib.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "tests/bench/expect.h"

/* Warming up takes this share of the duration. */
#define WARM_UP_SHARE 8

static long nanoseconds(void)
{
    struct timespec now;

    expect(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "reading the clock");
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

static long milliseconds(void)
{
    return nanoseconds() / 1000000;
}

void measure_instructions(void (*work)(void))
{
    long begin = nanoseconds();

    work();
    printf("instructions %ld\n", nanoseconds() - begin);
}

static unsigned long repeat(Operation *operation, unsigned long times)
{
    unsigned long units = 0;

    while (times-- > 0) {
        units += operation();
    }
    return units;
}

/* Linux would leave a line in its serial port's buffer for a while. */
static void send_output(void)
{
    fflush(stdout);
    tcdrain(STDOUT_FILENO);
}

void measure_start(void)
{
    printf("start\n");
    send_output();
}

void measure_stop(unsigned long units)
{
    printf("stop %lu\n", units);
    send_output();
}

void measure(Operation *operation, const char *duration)
{
    long limit = strtol(duration, NULL, 10);
    unsigned long batch = 1;
    unsigned long units = 0;

    /* This also finds a batch beside which reading the clock costs nothing. */
    repeat(operation, 1);
    for (long end = milliseconds() + limit / WARM_UP_SHARE;
         repeat(operation, batch) && milliseconds() < end;) {
        batch *= 2;
    }

    measure_start();
    for (long end = milliseconds() + limit; !units || milliseconds() < end;) {
        units += repeat(operation, batch);
    }
    measure_stop(units);
}
