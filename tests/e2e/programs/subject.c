/*
 * A program to debug, which builds with any C library
 *
 * The tests find a line by the word in its comment.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGE 4096
#define MOST_ROUNDS 64

int counter = FIRST_COUNT;
int limit = 5;

/* More than SMALL_RUN, or the pager would supply them all at the start */
static char fresh_pages[4 * MOST_ROUNDS][PAGE];

static int twice(int n)
{
    return 2 * n;
}

static int accrue(int n)
{
    int doubled = twice(n); /* DOUBLE */

    doubled += 1;       /* INCREMENT */
    counter += doubled; /* COUNT */
    return counter;     /* RETURN */
}

/* The instruction at `faulting` has to wait for the pager. */
static void touch(int round)
{
    __asm__ volatile("faulting: movb $1, %0" : "=m"(fresh_pages[round][0]));
}

static void work(int rounds, int pause)
{
    for (int round = 0; round < rounds; round++) {
        touch(round);                              /* TOUCH */
        for (volatile int i = 0; i < pause; i++) { /* PAUSE */
        }
    }
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void count(void)
{
    int numbers[] = { 3, 1, 2 };

    for (int i = 0; i < limit; i++) {
        accrue(i); /* ADD */
    }
    qsort(numbers, 3, sizeof(numbers[0]), compare); /* SORT */
    printf("counted %d %.1f\n", counter, 1.5);      /* PRINT */
    (void)fflush(stdout);                           /* FLUSH */
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    volatile int *nowhere = (int *)(long)(argc * 8);

    if (strcmp(mode, "work") == 0) {
        work((int)strtol(argv[2], NULL, 0), (int)strtol(argv[3], NULL, 0));
    } else if (strcmp(mode, "store") == 0) {
        *nowhere = 1; /* STORE */
    } else if (strcmp(mode, "divide") == 0) {
        counter /= argc - 2; /* DIVIDE */
    } else if (strcmp(mode, "trap") == 0) {
        __builtin_trap(); /* TRAP */
    } else if (strcmp(mode, "abort") == 0) {
        abort(); /* ABORT */
    } else if (strcmp(mode, "strlen") == 0) {
        return (int)strlen((char *)nowhere); /* STRLEN */
    } else if (strcmp(mode, "spin") == 0) {
        (void)!write(1, "spinning\n", 9);
        while (*(volatile int *)&limit) { /* SPIN */
        }
    } else {
        count(); /* MAIN */
    }
    return 0;
}
