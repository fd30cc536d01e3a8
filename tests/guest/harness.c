/*
 * Runs the registered cases, and checks each for leaks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/harness.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/vpe.h"
#include "tests/guest/inspect.h"

/* Servers release a client's things in their own time. This is for a leak. */
#define SETTLE_LIMIT (10 * SECONDS)

static TestCase *first_case;
static TestCase **last_link = &first_case;

static const TestCase *current;
static jmp_buf case_failed;
static uint32_t harness_id;

void test_register(TestCase *test)
{
    *last_link = test;
    last_link = &test->next;
}

void test_fail(const char *file, int line, const char *format, ...)
{
    va_list arguments;

    printf("FAILED %s: %s:%d: ", current->name, file, line);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    fflush(stdout);
    if (vpe_own_id() != harness_id) {
        vpe_exit(EXIT_FAILURE);
    }
    longjmp(case_failed, 1);
}

void test_check_equal(const char *file, int line, const char *text,
                      int64_t actual, int64_t expected)
{
    if (actual != expected) {
        test_fail(file, line, "%s is %ld, not %ld", text, actual, expected);
    }
}

void test_check_status(const char *file, int line, const char *text,
                       Status actual, Status expected)
{
    if (actual != expected) {
        test_fail(file, line, "%s gave \"%s\", not \"%s\"", text,
                  status_text(actual), status_text(expected));
    }
}

void test_check_string(const char *file, int line, const char *text,
                       const char *actual, const char *expected)
{
    if (!actual || strcmp(actual, expected) != 0) {
        test_fail(file, line, "%s is \"%s\", not \"%s\"", text,
                  actual ? actual : "(null)", expected);
    }
}

static void check_for_leaks(Resources before)
{
    for (uint64_t pause = 100 * MICROSECONDS;; pause *= 2) {
        Resources now = machine_in_use();

        if (now.objects <= before.objects && now.memory <= before.memory &&
            now.vpes <= before.vpes) {
            return;
        }
        if (pause > SETTLE_LIMIT / 2) {
            test_fail(__FILE__, __LINE__,
                      "leaked %ld objects, %ld bytes and %ld VPEs",
                      (long)(now.objects - before.objects),
                      (long)(now.memory - before.memory),
                      (long)(now.vpes - before.vpes));
        }
        (void)clock_sleep(pause);
    }
}

static bool can_run(const TestCase *test)
{
    current = test;
    return !test->can_run || test->can_run();
}

static bool run_case(const TestCase *test)
{
    current = test;
    if (setjmp(case_failed)) {
        return false;
    }
    if (!can_run(test)) {
        printf("skipped %s: %s is false\n", test->name, test->condition);
        fflush(stdout);
        return true;
    }
    if (test->may_keep) {
        test->run();
    } else {
        Resources before = machine_in_use();

        test->run();
        check_for_leaks(before);
    }
    printf("ok %s\n", test->name);
    fflush(stdout);
    return true;
}

static bool is_chosen(const TestCase *test, char *const names[])
{
    for (char *const *name = names; *name; name++) {
        if (strcmp(*name, test->name) == 0) {
            return true;
        }
    }
    return !names[0] || test->warms_up;
}

static bool has_case(const char *name)
{
    for (const TestCase *test = first_case; test; test = test->next) {
        if (strcmp(name, test->name) == 0) {
            return true;
        }
    }
    return false;
}

static void list_cases(void)
{
    for (const TestCase *test = first_case; test; test = test->next) {
        if (can_run(test)) {
            printf("%s\n", test->name);
        }
    }
}

int main(int argc, char **argv)
{
    int count = 0;
    bool passed = true;

    if (argc == 2 && strcmp(argv[1], "--list") == 0) {
        list_cases();
        return EXIT_SUCCESS;
    }
    for (char **name = argv + 1; *name; name++) {
        if (!has_case(*name)) {
            fprintf(stderr, "%s: %s: no such case\n", argv[0], *name);
            return EXIT_FAILURE;
        }
    }
    for (const TestCase *test = first_case; test; test = test->next) {
        count += is_chosen(test, argv + 1) && can_run(test);
    }

    /* Until here there was no case to end, so a failed check would exit. */
    harness_id = vpe_own_id();

    /* This also opens whatever printing needs, before anything is counted. */
    printf("%d cases\n", count);
    fflush(stdout);
    for (const TestCase *test = first_case; test; test = test->next) {
        if (is_chosen(test, argv + 1) && !run_case(test)) {
            passed = false;
        }
    }
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
