/*
 * Mappings, page tables, grants and pinned memory
 *
 * After every call, the machine checks that the grants match the page tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "calls.h"
#include "pages.h"
#include "util/x86.h"

enum {
    CHILD = SEL,
    OTHER = SEL + 2,
    MEMORY = SEL + 4,
    PART,
    QUOTA,
    GATE
};

#define BASE LAYOUT_PROGRAM
#define PAGES 8

/* One after the entries are cleared, and one after the grants are withdrawn */
#define FLUSHES_TO_UNMAP 2

static Core *child;

static void create_child_and_memory(Selector quota)
{
    child = create_paged(init, CHILD, quota);
    assert_ok(CALL(init, CREATE_MEMORY, CreateMemory, MEMORY, PAGES * PAGE,
                   RIGHTS_ALL));
}

static Status map(Selector vpe, unsigned page, Selector memory, unsigned offset,
                  unsigned pages, unsigned rights)
{
    return CALL(init, MAP, Map, vpe, BASE + page * PAGE, memory, offset * PAGE,
                pages * PAGE, rights);
}

static Status unmap(unsigned page, unsigned pages)
{
    return CALL(init, UNMAP, Unmap, CHILD, BASE + page * PAGE, pages * PAGE);
}

static uint64_t entry(unsigned page)
{
    return page_entry(child, BASE + page * PAGE);
}

/* One letter for each page: absent, readable or writable */
static void assert_pages(const char *expected)
{
    char actual[PAGES + 1] = "";

    for (unsigned page = 0; page < PAGES; page++) {
        actual[page] =
            ".rw"[!!entry(page) + !!(entry(page) & X86_PAGE_WRITABLE)];
    }
    assert_string_equal(actual, expected);
}

static void a_new_paged_vpe_runs_its_helper_and_shares_the_text(void **state)
{
    Core *other = create_paged(init, OTHER, SEL_QUOTA);

    create_child_and_memory(SEL_QUOTA);
    assert_true(child->running && !child->interrupted);
    assert_int_equal(page_entry(child, LAYOUT_HELPER),
                     page_entry(other, LAYOUT_HELPER));
    assert_false(page_entry(child, LAYOUT_HELPER) &
                 (X86_PAGE_WRITABLE | X86_PAGE_USER));
    assert_int_not_equal(page_entry(child, LAYOUT_REPLIES),
                         page_entry(other, LAYOUT_REPLIES));
    assert_int_equal(page_entry(child, 0), 0);
    assert_ok(CALL(init, START_VPE, StartVpe, CHILD, BASE));
    assert_true(child->interrupted);
}

static void
a_mapping_shows_the_frames_at_its_offset_with_its_rights(void **state)
{
    create_child_and_memory(SEL_QUOTA);
    assert_ok(map(CHILD, 0, MEMORY, 0, 1, RIGHT_READ | RIGHT_EXECUTE));
    assert_ok(CALL(init, DERIVE_MEMORY, DeriveMemory, PART, MEMORY, 2 * PAGE,
                   4 * PAGE, READ_WRITE));
    assert_ok(map(CHILD, 4, PART, 1, 2, READ_WRITE));
    assert_pages("r...ww..");
    assert_int_equal(frame_of(entry(5)), frame_of(entry(0)) + 4);
    assert_false(entry(0) & X86_PAGE_NO_EXECUTE);
    assert_true(entry(4) & X86_PAGE_NO_EXECUTE);
    assert_int_equal(child->flushes, 0);
}

static void map_and_unmap_replace_trim_and_split(void **state)
{
    uint64_t first;

    create_child_and_memory(SEL_QUOTA);
    assert_ok(map(CHILD, 0, MEMORY, 0, PAGES, READ_WRITE));
    first = frame_of(entry(0));
    assert_ok(map(CHILD, 2, MEMORY, 2, 3, RIGHT_READ));
    assert_pages("wwrrrwww");
    assert_int_equal(child->flushes, FLUSHES_TO_UNMAP);
    assert_ok(unmap(1, 2));
    assert_ok(unmap(6, 1));
    assert_pages("w..rrw.w");
    assert_int_equal(frame_of(entry(7)), first + 7);
    assert_ok(unmap(0, 512));
    assert_pages("........");
}

static void a_frame_stays_granted_while_any_mapping_shows_it(void **state)
{
    uint64_t frame;

    create_child_and_memory(SEL_QUOTA);
    assert_ok(map(CHILD, 0, MEMORY, 0, 1, READ_WRITE));
    assert_ok(map(CHILD, 1, MEMORY, 0, 1, RIGHT_READ));
    frame = frame_of(entry(0));
    assert_ok(unmap(0, 1));
    assert_int_equal(dtu_granted_rights(&child->dtu, frame), RIGHT_READ);
    assert_ok(unmap(1, 1));
    assert_int_equal(dtu_granted_rights(&child->dtu, frame), 0);
}

static void revoking_memory_removes_its_pages_everywhere_at_once(void **state)
{
    Core *other = create_paged(init, OTHER, SEL_QUOTA);

    create_child_and_memory(SEL_QUOTA);
    assert_ok(CALL(init, DERIVE_MEMORY, DeriveMemory, PART, MEMORY, 0, 4 * PAGE,
                   READ_WRITE));
    assert_ok(map(CHILD, 0, PART, 0, 4, READ_WRITE));
    assert_ok(map(CHILD, 4, MEMORY, 4, 4, READ_WRITE));
    assert_ok(map(OTHER, 0, PART, 0, 1, READ_WRITE));
    assert_ok(unmap(1, 1));
    assert_ok(revoke_one(init, PART));
    assert_pages("....wwww");
    assert_int_equal(page_entry(other, BASE), 0);
    assert_int_equal(other->flushes, FLUSHES_TO_UNMAP);
}

static void each_refusal_of_map_is_named(void **state)
{
    create_child_and_memory(SEL_QUOTA);
    assert_ok(CALL(init, DERIVE_MEMORY, DeriveMemory, PART, MEMORY, 8, 2 * PAGE,
                   RIGHT_READ));
    assert_refused(map(SEL_VPE, 0, MEMORY, 0, 1, READ_WRITE), ERR_NOT_PAGED, 1);
    assert_refused(CALL(init, UNMAP, Unmap, CHILD, LAYOUT_REPLIES, PAGE),
                   ERR_BAD_ARGUMENT, 2);
    assert_refused(CALL(init, UNMAP, Unmap, CHILD, LAYOUT_BUFFERS, PAGE),
                   ERR_BAD_ARGUMENT, 2);
    assert_refused(CALL(init, UNMAP, Unmap, CHILD, BASE + 1, PAGE),
                   ERR_MISALIGNED, 2);
    assert_refused(unmap(511, 2), ERR_BAD_ARGUMENT, 3);
    assert_refused(map(CHILD, 0, SEL_MEMORY, 0, 1, READ_WRITE), ERR_NOT_DRAM,
                   3);
    assert_refused(map(CHILD, 0, PART, 0, 1, RIGHT_READ), ERR_MISALIGNED, 4);
    assert_refused(map(CHILD, 0, MEMORY, 1, PAGES, READ_WRITE),
                   ERR_OUT_OF_BOUNDS, 5);
    assert_refused(map(CHILD, 0, PART, 0, 1, READ_WRITE), ERR_NO_RIGHT, 6);
    assert_refused(map(CHILD, 0, MEMORY, 0, 1, RIGHT_WRITE), ERR_BAD_ARGUMENT,
                   6);
    assert_pages("........");
}

static void a_receive_buffer_is_pinned_where_no_mapping_reaches(void **state)
{
    const uint64_t buffer =
        LAYOUT_BUFFERS + EP_FIRST_FREE * (uint64_t)LAYOUT_BUFFER_SIZE;

    create_child_and_memory(SEL_QUOTA);
    assert_ok(
        CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, GATE, 3, PAGE));
    assert_ok(
        CALL(init, ACTIVATE, Activate, CHILD, EP_FIRST_FREE, GATE, 0, 0, 0));
    assert_refused(
        CALL(init, MAP, Map, CHILD, buffer, MEMORY, 0, PAGE, READ_WRITE),
        ERR_BAD_ARGUMENT, 2);
    assert_int_equal(
        frame_of(page_entry(child, buffer + 2 * PAGE)),
        child->dtu.state.endpoints[EP_FIRST_FREE].config.receive.frame + 2);
    assert_ok(revoke_one(init, GATE));
    assert_int_equal(page_entry(child, buffer), 0);
    assert_int_equal(child->flushes, FLUSHES_TO_UNMAP);
}

static void page_tables_are_charged_and_come_back(void **state)
{
    Resources before = in_use();
    Status status = ERR_NONE;

    assert_ok(CALL(init, DERIVE_QUOTA, DeriveQuota, QUOTA, SEL_QUOTA,
                   100 * PAGE, 100, 1, 0));
    create_child_and_memory(QUOTA);
    for (uint64_t address = BASE; status == ERR_NONE; address += 1ULL << 39) {
        status =
            CALL(init, MAP, Map, CHILD, address, MEMORY, 0, PAGE, READ_WRITE);
    }
    assert_refused(status, ERR_MEMORY_QUOTA, 1);
    assert_ok(revoke_one(init, QUOTA));
    assert_ok(revoke_one(init, MEMORY));
    assert_in_use(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_new_paged_vpe_runs_its_helper_and_shares_the_text),
        TEST(a_mapping_shows_the_frames_at_its_offset_with_its_rights),
        TEST(map_and_unmap_replace_trim_and_split),
        TEST(a_frame_stays_granted_while_any_mapping_shows_it),
        TEST(revoking_memory_removes_its_pages_everywhere_at_once),
        TEST(each_refusal_of_map_is_named),
        TEST(a_receive_buffer_is_pinned_where_no_mapping_reaches),
        TEST(page_tables_are_charged_and_come_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
