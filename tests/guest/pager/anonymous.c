/*
 * Anonymous memory: its rights, its changes, and running out of it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/support.h"

#define OWN PAGER_OWN_SPACE
#define RETURN_INSTRUCTION 0xc3

/* What the test's own stack and data may grow by meanwhile */
#define SLACK (512 * KIB)

PAGER_TEST(each_refusal_of_a_fault_has_its_status)
{
    CHECK_STATUS(try_access(AREA, RIGHT_READ), ERR_NOT_MAPPED);
    map_zeros(AREA, PAGE, 0);
    *byte_at(AREA) = RETURN_INSTRUCTION;
    CHECK_STATUS(try_access(AREA + PAGE, RIGHT_WRITE), ERR_NOT_MAPPED);
    CHECK_STATUS(try_access(AREA, RIGHT_EXECUTE), ERR_NO_RIGHT);
    CHECK_OK(pager_protect(OWN, AREA, PAGE, RIGHT_EXECUTE));
    CHECK_OK(try_access(AREA, RIGHT_EXECUTE));
    CHECK_STATUS(try_access(AREA, RIGHT_WRITE), ERR_NO_RIGHT);
    CHECK_OK(pager_protect(OWN, AREA, PAGE, 0));
    CHECK_STATUS(try_access(AREA, RIGHT_READ), ERR_NO_RIGHT);
}

/* Both TLBs hold the page as writable when its rights shrink. */
static int use_then_shrink(void *rights)
{
    map_zeros(AREA, 3 * PAGE, 0);
    mark(AREA, 3 * PAGE, 1);
    CHECK_OK(try_transfer(AREA + PAGE, RIGHT_WRITE));
    *byte_at(AREA + PAGE) = 7;
    CHECK_OK(rights ? pager_protect(OWN, AREA + PAGE, PAGE, *(unsigned *)rights)
                    : pager_unmap(OWN, AREA + PAGE, PAGE));

    CHECK_STATUS(try_transfer(AREA + PAGE, RIGHT_WRITE), ERR_BAD_LOCAL_ADDRESS);
    if (rights && *(unsigned *)rights) {
        CHECK_EQUAL(*byte_at(AREA + PAGE), 7);
        CHECK_OK(try_transfer(AREA + PAGE, RIGHT_READ));
    } else {
        CHECK_STATUS(try_transfer(AREA + PAGE, RIGHT_READ),
                     ERR_BAD_LOCAL_ADDRESS);
    }
    CHECK_OK(try_transfer(AREA, RIGHT_WRITE));
    CHECK_OK(try_transfer(AREA + 2 * PAGE, RIGHT_WRITE));
    *byte_at(AREA + PAGE) = 8;
    return 0;
}

PAGER_TEST(neither_core_nor_dtu_keeps_rights_that_have_shrunk)
{
    CHECK_STATUS(refusal_in(use_then_shrink, &(unsigned){ RIGHT_READ }),
                 ERR_NO_RIGHT);
    CHECK_STATUS(refusal_in(use_then_shrink, &(unsigned){ 0 }), ERR_NO_RIGHT);
    CHECK_STATUS(refusal_in(use_then_shrink, NULL), ERR_NOT_MAPPED);
}

PAGER_TEST(only_touched_parts_take_memory_and_a_part_gives_its_own_back)
{
    uint64_t before = own_usage().resident;

    map_zeros(AREA, 1024 * MIB, 0);
    CHECK(own_usage().resident <= before + SLACK);
    mark(AREA, 4 * MIB, 1);

    PagerUsage full = own_usage();
    CHECK(full.resident >= before + 4 * MIB);
    CHECK_OK(pager_unmap(OWN, AREA + MIB, MIB));
    CHECK_OK(pager_discard(OWN, AREA + 2 * MIB, MIB));
    CHECK_EQUAL(own_usage().free, full.free + 2 * MIB);
    expect_marks(AREA, MIB, 1);
    expect_blank(AREA + 2 * MIB, 16 * PAGE);
    expect_marks(AREA + 3 * MIB, MIB, 1 + 3 * MIB);
}

/* What each page of a small area should be, through random changes */
#define MODEL_PAGES 48
#define MODEL_STEPS 400
#define UNMAPPED UINT64_MAX

static uint64_t model[MODEL_PAGES];

static unsigned choose(unsigned limit)
{
    static uint32_t state = 1;

    state = state * 1664525 + 1013904223;
    return (state >> 16) % limit;
}

static bool model_covers(unsigned first, unsigned count)
{
    for (unsigned i = first; i < first + count; i++) {
        if (model[i] == UNMAPPED) {
            return false;
        }
    }
    return true;
}

static void model_fill(unsigned first, unsigned count, uint64_t value)
{
    for (unsigned i = first; i < first + count; i++) {
        model[i] = value;
    }
}

static void model_move(unsigned first, unsigned count)
{
    unsigned new_count = count + choose(3);
    unsigned to = choose(4) ? choose(MODEL_PAGES - new_count) : first;
    Status status = pager_move(OWN, AREA + first * PAGE, count * PAGE,
                               AREA + to * PAGE, new_count * PAGE);

    if (to != first && to < first + count && first < to + new_count) {
        CHECK_STATUS(status, ERR_BAD_ARGUMENT);
        return;
    }
    CHECK_STATUS(status,
                 model_covers(first, count) ? ERR_NONE : ERR_NOT_MAPPED);
    if (status == ERR_NONE) {
        if (to != first) {
            memcpy(&model[to], &model[first], count * sizeof(model[0]));
            model_fill(first, count, UNMAPPED);
        }
        model_fill(to + count, new_count - count, 0);
    }
}

static void model_change(unsigned first, unsigned count)
{
    uint64_t address = AREA + first * PAGE;
    uint64_t size = count * PAGE;
    Status expected = model_covers(first, count) ? ERR_NONE : ERR_NOT_MAPPED;

    switch (choose(7)) {
    case 0:
    case 1:
        map_zeros(address, size, 0);
        model_fill(first, count, 0);
        break;
    case 2:
        CHECK_OK(pager_unmap(OWN, address, size));
        model_fill(first, count, UNMAPPED);
        break;
    case 3:
        CHECK_STATUS(pager_discard(OWN, address, size), expected);
        model_fill(first, expected == ERR_NONE ? count : 0, 0);
        break;
    case 4:
        CHECK_STATUS(pager_protect(OWN, address, size,
                                   READ_WRITE | choose(2) * RIGHT_EXECUTE),
                     expected);
        break;
    default:
        model_move(first, count);
    }
}

PAGER_TEST(random_changes_keep_every_page_where_it_belongs)
{
    model_fill(0, MODEL_PAGES, UNMAPPED);
    for (unsigned step = 1; step <= MODEL_STEPS; step++) {
        unsigned count = 1 + choose(6);

        model_change(choose(MODEL_PAGES - count - 2), count);
        for (unsigned i = 0; i < MODEL_PAGES; i++) {
            if (model[i] != UNMAPPED && choose(4) == 0) {
                expect_marks(AREA + i * PAGE, PAGE, model[i]);
                model[i] = step * MODEL_PAGES + i;
                mark(AREA + i * PAGE, PAGE, model[i]);
            }
        }
    }
    for (unsigned i = 0; i < MODEL_PAGES; i++) {
        CHECK_STATUS(pager_discard(OWN, AREA + i * PAGE, PAGE),
                     model[i] == UNMAPPED ? ERR_NOT_MAPPED : ERR_NONE);
    }
}

/* Asks as the VMA would, which spares the host the touch. */
static Status ask_for_page(uint64_t address)
{
    PageFault fault = { PAGER_FAULT, RIGHT_READ, address };

    return send_raw(&fault, sizeof(fault));
}

static int take_everything(void *unused)
{
    map_zeros(OTHER_AREA, own_usage().total, 0);
    for (uint64_t at = 0;; at += 16 * PAGE) {
        (void)*byte_at(OTHER_AREA + at);
    }
    return 0;
}

PAGER_TEST(whoever_takes_all_frames_leaves_enough_for_others)
{
    uint64_t at = 0;

    CHECK_STATUS(refusal_in(take_everything, NULL), ERR_NO_MEMORY);

    /* The same again, but it stops just short, and keeps what it has. */
    map_zeros(AREA, own_usage().total, 0);
    for (PagerUsage now = own_usage(); now.free > now.total / 6;
         now = own_usage()) {
        CHECK_OK(ask_for_page(AREA + at));
        at += own_usage().resident - now.resident;
    }
    expect_another_to_run();
}

#define SOILED (4 * MIB)

/* It soils its first frames and gives them back, before it takes the rest. */
static void take_until_refused(void)
{
    uint64_t end = 2 * SOILED;

    map_zeros(AREA, own_usage().total, 0);
    mark(AREA, end, 1);
    CHECK_OK(pager_discard(OWN, AREA, SOILED));
    for (uint64_t had = own_usage().resident;
         ask_for_page(AREA + end) == ERR_NONE; had = own_usage().resident) {
        end += max_u64(own_usage().resident - had, PAGE);
    }
    CHECK_OK(pager_discard(OWN, AREA + SOILED, MIB));
    expect_blank(AREA + end - SOILED, SOILED);
}

static int take_what_is_left(void *unused)
{
    while (!*byte_at(OTHER_AREA)) {
        (void)clock_sleep(100 * MICROSECONDS);
    }
    take_until_refused();
    return 0;
}

PAGER_TEST(the_last_frames_hold_nothing_of_their_last_owner)
{
    Vpe second;

    map_zeros(OTHER_AREA, PAGE, MAPPING_SHARED);
    child_start(&second, NULL, take_what_is_left, NULL);
    take_until_refused();
    *byte_at(OTHER_AREA) = 1;
    child_join(&second);
}

/* QEMU keeps pages that are cleared twice, until others take their place. */
PAGER_TEST(pages_that_the_host_has_kept_lose_nothing_when_it_lets_go)
{
    const uint64_t others = 100 * MIB;

    map_zeros(OTHER_AREA, MIB, 0);
    for (int round = 0; round < 3; round++) {
        CHECK_OK(pager_discard(OWN, OTHER_AREA, MIB));
        expect_blank(OTHER_AREA, MIB);
        mark(OTHER_AREA, MIB / 2, 1);
    }
    map_zeros(AREA, others, 0);
    for (uint64_t at = 0; at < others; at += 16 * PAGE) {
        CHECK_OK(ask_for_page(AREA + at));
    }
    CHECK_OK(pager_discard(OWN, AREA, others));
    expect_marks(OTHER_AREA, MIB / 2, 1);
    expect_blank(OTHER_AREA + MIB / 2, MIB / 2);
}
