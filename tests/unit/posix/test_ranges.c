/*
 * The POSIX layer's table of ranges, beside an array with an entry for each
 * page
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/pager.h"
#include "tests/unit/assertions.h"
#include "tests/unit/random.h"
#include "tests/unit/seed.h"
#include "userland/posix/memory/ranges.h"
#include "util/macros.h"

#define PAGES 48
#define STEPS 20000

/* A page is mapped if its `end` is not zero. */
static Range model[PAGES];

Status pager_map(AddressSpace space, const PagerMapping *mappings, size_t count)
{
    return ERR_NO_MEMORY;
}

static void change_both(void)
{
    Range range = { .place.start = random_below(PAGES),
                    .rights = random_below(3),
                    .file = random_below(2) };
    uint64_t longest = random_below(8) ? 4 : PAGES;
    bool is_removal = random_below(3) == 0;
    bool is_protection = !is_removal && random_below(2) == 0;

    range.place.end =
        min_u64(range.place.start + 1 + random_below(longest), PAGES);
    assert_ok(ranges_reserve());
    if (is_protection) {
        ranges_protect(range.place.start, range.place.end, range.rights);
    } else if (is_removal) {
        ranges_remove(range.place.start, range.place.end);
    } else {
        ranges_put(&range);
    }
    for (uint64_t page = range.place.start; page < range.place.end; page++) {
        if (is_protection) {
            model[page].rights = range.rights;
        } else {
            model[page] = is_removal ? (Range){ 0 } : range;
        }
    }
}

static bool are_alike(const Range *a, const Range *b)
{
    return a->place.end && b->place.end && a->rights == b->rights &&
           a->file == b->file;
}

/* An AVL tree of n entries is less than 1.45 log2(n + 2) high. */
static ptrdiff_t count_ranges(void)
{
    ptrdiff_t count = 0;
    unsigned height = 0;

    for (const Range *range = ranges_find(0); range;
         range = ranges_find(range->place.end)) {
        count++;
        height = max_u64(height, range->place.height);
    }
    assert_true(1U << height * 2 / 3 <= count + 2);
    return count;
}

static bool is_free(uint64_t start, uint64_t size)
{
    while (size > 0 && !model[start + size - 1].place.end) {
        size--;
    }
    return size == 0;
}

static void room_is_found_at_the_highest_place_that_fits(void **state)
{
    for (int step = 0; step < STEPS; step++) {
        uint64_t size = 1 + random_below(5);
        uint64_t alignment = 1U << random_below(3);
        uint64_t bottom = 1 + random_below(PAGES / 2);
        uint64_t top = PAGES - random_below(PAGES / 2);
        uint64_t highest = 0;

        change_both();
        for (uint64_t at = bottom; at + size <= top; at++) {
            highest = at % alignment == 0 && is_free(at, size) ? at : highest;
        }
        assert_int_equal(ranges_find_room(size, alignment, bottom, top),
                         highest);
    }
}

static void the_table_is_the_shortest_that_matches_the_pages(void **state)
{
    for (int step = 0; step < STEPS; step++) {
        ptrdiff_t runs = 0;

        change_both();
        for (uint64_t page = 0; page < PAGES; page++) {
            const Range *range = ranges_find(page);
            bool is_mapped = range && range->place.start <= page;

            assert_int_equal(is_mapped, model[page].place.end != 0);
            assert_true(!is_mapped || are_alike(range, &model[page]));
            runs += is_mapped && !(page && are_alike(range, &model[page - 1]));
        }
        assert_int_equal(count_ranges(), runs);
    }
}

static void a_table_that_cannot_grow_refuses_and_stays(void **state)
{
    uint64_t page = 0;

    ranges_remove(0, UINT64_MAX);
    for (; ranges_reserve() == ERR_NONE; page += 2) {
        ranges_put(&(Range){ .place = { page, page + 1 } });
    }
    assert_true(page / 2 > START_MAX_RANGES);
    assert_int_equal(count_ranges(), page / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_is_the_shortest_that_matches_the_pages),
        cmocka_unit_test(room_is_found_at_the_highest_place_that_fits),
        cmocka_unit_test(a_table_that_cannot_grow_refuses_and_stays),
    };

    random_seed(seed_or(1));
    return cmocka_run_group_tests(tests, NULL, NULL);
}
