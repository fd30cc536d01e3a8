/*
 * The harness of the tests that run inside the machine
 *
 *     TEST(a_new_gate_has_no_message)
 *     {
 *         CHECK_OK(receive_gate_create(&gate, 1, 8));
 *         CHECK_STATUS(receive_gate_fetch(&gate, &message), ERR_NO_MESSAGE);
 *         receive_gate_destroy(&gate);
 *     }
 *
 * The harness has `main`. It runs the cases in the order of the source, or
 * those named as arguments, and prints "ok NAME" or "FAILED NAME: why" for
 * each. A check that fails ends its case. A case also fails if it leaves the
 * machine with more kernel objects, memory or VPEs than it found. Each has to
 * pass when it alone is named. `--list` prints those that this board can run.
 *
 * A case that only some boards can run names a function that tells whether this
 * one can. If not, it gets "skipped NAME: why", and is not among the "N cases".
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_HARNESS_H
#define TESTS_GUEST_HARNESS_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/error.h"

typedef struct TestCase {
    const char *name;
    void (*run)(void);
    bool may_keep; /* exempt from the check for leaks */
    bool warms_up; /* runs whichever cases are named */
    bool (*can_run)(void);
    const char *condition;
    struct TestCase *next;
} TestCase;

void test_register(TestCase *test);

#define TEST_CASE(function, ...)                                       \
    static void function(void);                                        \
    __attribute__((constructor)) static void register_##function(void) \
    {                                                                  \
        static TestCase test = { .name = #function,                    \
                                 .run = (function),                    \
                                 __VA_ARGS__ };                        \
        test_register(&test);                                          \
    }                                                                  \
    static void function(void)

#define TEST(name) TEST_CASE(name)

/* For TEST_CASE */
#define ONLY_IF(function) .can_run = (function), .condition = #function

/*
 * For a case after which the library rightly keeps a session or a window, or
 * that may not inspect the machine
 */
#define TEST_KEEPING(name) TEST_CASE(name, .may_keep = true)

/*
 * For such a case if the others would count what it keeps as their own leak. It
 * comes first in the source, and runs even if only others are named.
 */
#define TEST_WARMING_UP(name) \
    TEST_CASE(name, .may_keep = true, .warms_up = true)

/* In a clone, a failure prints if it can, and exits with status 1. */
__attribute__((format(printf, 3, 4))) _Noreturn void
test_fail(const char *file, int line, const char *format, ...);

void test_check_equal(const char *file, int line, const char *text,
                      int64_t actual, int64_t expected);
void test_check_status(const char *file, int line, const char *text,
                       Status actual, Status expected);
void test_check_string(const char *file, int line, const char *text,
                       const char *actual, const char *expected);

#define CHECK(condition) \
    ((condition) ? (void)0 : test_fail(__FILE__, __LINE__, "%s", #condition))
#define CHECK_EQUAL(actual, expected)                                \
    test_check_equal(__FILE__, __LINE__, #actual, (int64_t)(actual), \
                     (int64_t)(expected))
#define CHECK_STATUS(actual, expected) \
    test_check_status(__FILE__, __LINE__, #actual, actual, expected)
#define CHECK_OK(actual) \
    test_check_status(__FILE__, __LINE__, #actual, actual, ERR_NONE)
#define CHECK_STRING(actual, expected) \
    test_check_string(__FILE__, __LINE__, #actual, actual, expected)

#endif
