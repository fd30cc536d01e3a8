/*
 * The pager at its limits, which take a while to reach
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/support.h"

#define OWN PAGER_OWN_SPACE

/* More than the pager and the file server keep leases */
#define EXTENTS 1500

PAGER_TEST(a_space_has_a_limited_number_of_regions)
{
    PagerMapping batch[PAGER_MAX_MAPPINGS];
    uint64_t end = AREA;
    Status status = ERR_NONE;

    map_zeros(OTHER_AREA, 3 * PAGE, 0);
    while (status == ERR_NONE) {
        for (size_t i = 0; i < LENGTH_OF(batch); i++, end += 2 * PAGE) {
            batch[i] = (PagerMapping){ end, PAGE, .rights = READ_WRITE };
        }
        status = pager_map(OWN, batch, LENGTH_OF(batch));
    }
    CHECK_STATUS(status, ERR_NO_MEMORY);
    CHECK((end - AREA) / (2 * PAGE) > PAGER_MAX_REGIONS - 64);
    CHECK_STATUS(pager_unmap(OWN, OTHER_AREA + PAGE, PAGE), ERR_NO_MEMORY);
    mark(OTHER_AREA, 3 * PAGE, 1);
    CHECK_OK(pager_unmap(OWN, AREA, end - AREA));
    CHECK_OK(pager_unmap(OWN, OTHER_AREA + PAGE, PAGE));
}

static int touch_scattered(void *unused)
{
    map_zeros(AREA, 64 * MIB, 0);
    for (uint64_t at = 0; at < 64 * MIB; at += 128 * KIB) {
        mark(AREA + at, PAGE, at);
    }
    for (uint64_t at = 0; at < 64 * MIB; at += 128 * KIB) {
        expect_marks(AREA + at, PAGE, at);
    }

    /* Each of these splits a mapping. */
    for (uint64_t at = 64 * MIB; at > 0; at -= 128 * KIB) {
        CHECK_OK(pager_unmap(OWN, AREA + at - 128 * KIB + PAGE, PAGE));
    }
    return 0;
}

PAGER_TEST(mappings_make_way_when_the_kernel_objects_run_out)
{
    Selector quota;
    Vpe child;

    CHECK_OK(selector_allocate(1, &quota));
    CHECK_OK(SYSCALL(derive_quota, .destination = quota, .quota = SEL_QUOTA,
                     .memory = 4 * MIB, .objects = 200, .vpes = 1));
    CHECK_OK(vpe_create(&child, "frugal", quota, NULL));
    CHECK_OK(vpe_run(&child, touch_scattered, NULL));
    child_join(&child);
}

/* Each touch leaves a span behind in the pager, but no frame. */
static int touch_every_span(void *unused)
{
    map_zeros(OTHER_AREA, MIB * MIB, 0);
    for (uint64_t at = OTHER_AREA;; at += LAYOUT_MAP_SPAN) {
        (void)*byte_at(at);
        CHECK_OK(pager_discard(OWN, align_down(at, 16 * PAGE) + 3 * PAGE,
                               13 * PAGE));
    }
    return 0;
}

PAGER_TEST(whoever_fills_the_tables_is_ended_alone)
{
    CHECK_STATUS(refusal_in(touch_every_span, NULL), ERR_NO_MEMORY);
    expect_another_to_run();
}

PAGER_TEST(whoever_maps_too_many_files_leaves_room_for_others)
{
    Status status = ERR_NONE;
    uint64_t count = 0;

    for (; status == ERR_NONE; count++) {
        int fd = create_file("f");

        status = try_map_file(fd, (PagerMapping){ AREA + count * PAGE, PAGE,
                                                  .rights = RIGHT_READ });
        CHECK_OK(file_close(fd));
        CHECK_OK(vfs_unlink(VFS_CWD, "f"));
    }
    CHECK_STATUS(status, ERR_NO_MEMORY);
    CHECK(count > 800);
    expect_another_to_run();
}

PAGER_TEST(a_file_may_have_more_extents_than_there_are_leases)
{
    int fd = create_file("f");
    size_t done;

    for (uint64_t at = 0; at < PAGE * 2 * EXTENTS; at += 2 * PAGE) {
        CHECK_OK(file_write_at(fd, &at, sizeof(at), (int64_t)at, &done));
    }
    map_file(fd, AREA, PAGE * 2 * EXTENTS, MAPPING_SHARED);
    for (uint64_t round = 0; round < 2; round++) {
        for (uint64_t at = 0; at < PAGE * 2 * EXTENTS; at += 2 * PAGE) {
            expect_marks(AREA + at, PAGE, at + round);
            mark(AREA + at, PAGE, at + round + 1);
        }
    }
}

static int fill_volume(void *unused)
{
    uint64_t size = (free_blocks() + 1) * PAGE;
    int fd = create_file("f");

    CHECK_OK(file_truncate(fd, (int64_t)size));
    map_file(fd, AREA, size, MAPPING_SHARED);
    mark(AREA, size, 1);
    return 0;
}

PAGER_TEST(a_hole_that_finds_no_block_ends_its_writer)
{
    CHECK_STATUS(refusal_in(fill_volume, NULL), ERR_IO);
}
