/*
 * Crashes in the way that its argument names, for test_crash.py
 *
 * A comment with a word in capitals marks a line that a backtrace should show.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FRAME static __attribute__((noipa))

static int *volatile nowhere;
static void (*volatile no_function)(void);
static const char *volatile no_string = (const char *)16;
static volatile int calls;

static inline __attribute__((always_inline)) void store(void)
{
    *nowhere = 1; /* STORE */
}

FRAME void write_null(void)
{
    store(); /* WRITE */
    calls++;
}

FRAME void call_null(void)
{
    no_function(); /* CALL */
    calls++;
}

FRAME void fail_assertion(void)
{
    assert(calls < 0); /* ASSERT */
}

FRAME void print_bad_string(void)
{
    printf("%d %s %f\n", calls, no_string, 0.5); /* PRINT */
    calls++;
}

FRAME int compare(const void *one, const void *other)
{
    return *nowhere; /* COMPARE */
}

FRAME void sort(void)
{
    int numbers[] = { 3, 1, 2 };

    qsort(numbers, 3, sizeof(int), compare); /* SORT */
    calls++;
}

FRAME void pong(void);

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void ping(void)
{
    if (calls >= 0) {
        pong(); /* PING */
    }
    calls++;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
FRAME void pong(void)
{
    ping(); /* PONG */
    calls++;
}

FRAME void fill(char *buffer, size_t size)
{
    memset(buffer, 'A', size);
}

FRAME void overrun(void)
{
    char buffer[16];

    fill(buffer, (char *)__builtin_frame_address(0) + 16 - buffer);
}

FRAME void smash(void)
{
    overrun();
    calls++;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*crash)(void);
    } ways[] = {
        { "write", write_null },
        { "call", call_null },
        { "assert", fail_assertion },
        { "print", print_bad_string },
        { "sort", sort },
        { "overflow", ping },
        { "smash", smash },
    };

    for (size_t i = 0; count > 1 && i < sizeof(ways) / sizeof(ways[0]); i++) {
        if (strcmp(arguments[1], ways[i].name) == 0) {
            ways[i].crash(); /* MAIN */
        }
    }
    return 0;
}
