/*
 * The guest's string functions that go by words, at every alignment
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>
#include <sys/mman.h>

#include "tests/unit/assertions.h"

#define PAGE 4096
#define LONGEST 40

/* Those of util/string.c, which is linked with these names */
size_t guest_strnlen(const char *string, size_t limit);
int guest_memcmp(const void *a, const void *b, size_t size);

/* A page between two that cannot be read */
static char *page;

static int map_page(void **state)
{
    page = mmap(NULL, 3 * (size_t)PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
    page += PAGE;
    return mprotect(page, PAGE, PROT_READ | PROT_WRITE);
}

static void a_length_ends_at_the_zero_or_the_limit(void **state)
{
    for (size_t start = 0; start < 16; start++) {
        for (size_t length = 0; length < LONGEST; length++) {
            memset(page, 0, PAGE);
            memset(page + start, "\x01\x80\xff"[length % 3], length);
            for (size_t limit = 0; limit <= LONGEST; limit++) {
                assert_int_equal(guest_strnlen(page + start, limit),
                                 strnlen(page + start, limit));
            }
        }
    }
}

static void a_length_reads_no_further_page(void **state)
{
    char *end = page + PAGE;

    memset(page, 'x', PAGE);
    for (size_t length = 0; length < LONGEST; length++) {
        assert_int_equal(guest_strnlen(end - length, length), length);
    }
    end[-1] = '\0';
    for (size_t length = 0; length < LONGEST; length++) {
        assert_int_equal(guest_strnlen(end - 1 - length, SIZE_MAX), length);
    }
}

static void the_first_difference_decides_a_comparison(void **state)
{
    for (size_t size = 1; size < LONGEST; size++) {
        char *last = page + PAGE - size;

        for (size_t at = 0; at < size; at++) {
            memset(page, 'm', PAGE);
            memset(last + at, 'a', size - at);
            last[at] = '\xff';
            assert_int_equal(guest_memcmp(page, last, at), 0);
            assert_true(guest_memcmp(page, last, size) < 0);
            assert_true(guest_memcmp(last, page, size) > 0);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_length_ends_at_the_zero_or_the_limit),
        cmocka_unit_test(a_length_reads_no_further_page),
        cmocka_unit_test(the_first_difference_decides_a_comparison),
    };

    return cmocka_run_group_tests(tests, map_page, NULL);
}
