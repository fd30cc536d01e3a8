/*
 * File data: extents, reservations, holes and a full disk
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/unit/disk/fixture.h"
#include "tests/unit/seed.h"

static DiskRange range_at(uint64_t file, uint64_t offset)
{
    DiskRange range;

    assert_ok(disk_map(volume.disk, file, offset, &range));
    return range;
}

/* Reserves, and writes all over the window as a client may. */
static void reserve(uint64_t file, uint64_t offset, DiskReservation *room,
                    char byte)
{
    assert_ok(disk_reserve(volume.disk, file, offset, DISK_APPEND_SIZE, room));
    scribble(room->range, byte);
}

/* Appends until the disk is full, and returns the file's size. */
static uint64_t fill_disk(uint64_t file)
{
    static const char data[3 * BLOCK + 1] = { 1 };
    uint64_t size = stat_of(file).size;
    size_t done;
    Status status;

    do {
        status = disk_write(volume.disk, file, size, data, sizeof(data), &done);
        size += done;
    } while (status == ERR_NONE);
    assert_status(status, ERR_NO_SPACE);
    return size;
}

static void append_continues_inside_the_last_block(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    fill(file, 0, 100, 'a');

    reserve(file, 100, &room, 'b');
    assert_int_equal(room.range.address, range_at(file, 0).address + 100);
    assert_true(room.range.size >= DISK_APPEND_SIZE);
    assert_ok(disk_commit(volume.disk, &room, 10));
    assert_ok(disk_commit(volume.disk, &room, 2 * BLOCK));
    disk_release(volume.disk, &room);

    assert_int_equal(range_at(file, 0).size, 2 * BLOCK + 110);
    assert_int_equal(stat_of(file).blocks, 3);
    assert_filled(file, 0, 100, 'a');
    assert_filled(file, 100, 2 * BLOCK + 10, 'b');
    assert_volume_clean();
}

static void append_goes_elsewhere_when_a_neighbour_is_in_the_way(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    uint64_t neighbour = make_file(top("n"));
    fill(file, 0, 100, 'a');
    fill(neighbour, 0, BLOCK, 'n');

    reserve(file, 100, &room, 'b');
    assert_int_equal(room.range.size, BLOCK - 100);
    assert_ok(disk_commit(volume.disk, &room, room.range.size));
    assert_status(disk_commit(volume.disk, &room, 1), ERR_BAD_ARGUMENT);
    disk_release(volume.disk, &room);
    fill(file, BLOCK, BLOCK, 'b');

    assert_int_equal(range_at(file, 7).size, BLOCK - 7);
    assert_filled(file, 100, 2 * BLOCK - 100, 'b');
    assert_filled(neighbour, 0, BLOCK, 'n');
}

static void extents_merge_on_both_sides(void **state)
{
    volume_format(1024);
    uint64_t file = make_file(top("f"));
    uint64_t gap = make_file(top("gap"));
    fill(file, 0, BLOCK, 'a');
    fill(gap, 0, BLOCK, 'g');
    fill(file, 2 * BLOCK, BLOCK, 'c');
    erase(top("gap"));

    fill(file, BLOCK, BLOCK, 'b');
    assert_int_equal(range_at(file, 0).size, 3 * BLOCK);
    assert_volume_clean();
}

static void the_last_of_many_commits_meets_the_next_extent(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    uint64_t gap = make_file(top("gap"));
    fill(gap, 0, 8 * BLOCK, 'g');
    fill(file, 8 * BLOCK, BLOCK, 'b');
    erase(top("gap"));

    reserve(file, 0, &room, 'a');
    while (room.range.size > 0) {
        assert_ok(disk_commit(volume.disk, &room, BLOCK));
    }
    disk_release(volume.disk, &room);
    assert_int_equal(range_at(file, 0).size, 9 * BLOCK);
    assert_volume_clean();
}

/* Each round moves the inode and the extent, saves them or evicts them. */
static void commits_count_whatever_happens_between_them(void **state)
{
    const unsigned names = 1000;
    DiskReservation room = { 0 };

    volume_format(1024);
    for (unsigned name = 0; name < names; name++) {
        make_file(numbered(DISK_ROOT, name));
    }
    uint64_t file = make_file(top("f"));
    reserve(file, 0, &room, 'a');
    for (unsigned round = 0; round < 12; round++) {
        for (unsigned step = 0; step < 3; step++) {
            assert_ok(disk_commit(volume.disk, &room, BLOCK));
        }
        if (round % 3 == 0) {
            volume_save();
        }
        for (unsigned name = 0; round % 3 == 1 && name < names; name++) {
            stat_of(find(numbered(DISK_ROOT, name)));
        }
        for (unsigned name = 0; round % 3 == 2 && name < 100; name++) {
            erase(numbered(DISK_ROOT, names - 1 - name));
            make_file(numbered(DISK_ROOT, names - 1 - name));
        }
    }
    volume_remount();
    assert_int_equal(stat_of(file).size, 36 * BLOCK);
    assert_filled(file, 0, 36 * BLOCK, 'a');
}

static void overwriting_keeps_the_size_and_the_rest(void **state)
{
    volume_format(1024);
    uint64_t file = make_file(top("f"));
    fill(file, 0, 3 * BLOCK, 'a');
    int64_t before = stat_of(file).modified;

    fill(file, BLOCK - 5, 10, 'b');
    assert_int_equal(stat_of(file).size, 3 * BLOCK);
    assert_true(stat_of(file).modified > before);
    assert_filled(file, BLOCK - 5, 10, 'b');
    assert_filled(file, BLOCK + 5, 2 * BLOCK - 5, 'a');
    assert_int_equal(range_at(file, 3 * BLOCK).size, 0);
}

static void a_reservation_without_a_commit_leaves_nothing(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    uint64_t before = free_blocks();

    reserve(file, 0, &room, 'x');
    assert_int_equal(free_blocks(), before);
    assert_ok(disk_commit(volume.disk, &room, 0));
    disk_release(volume.disk, &room);
    disk_release(volume.disk, &room);

    assert_int_equal(stat_of(file).size, 0);
    assert_int_equal(free_blocks(), before);
    assert_volume_clean();
}

static void a_save_leaves_out_what_is_not_committed(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    reserve(file, 0, &room, 'x');
    assert_ok(disk_commit(volume.disk, &room, BLOCK + 5));

    Saved saved = volume_save();

    assert_int_equal(saved.size, 5 * BLOCK);
    assert_int_equal(volume.memory[room.range.address], 'x');
    assert_ok(volume_mount(saved, 1024));
    assert_ok(disk_truncate(volume.disk, file, 3 * BLOCK));
    assert_filled(file, 0, BLOCK + 5, 'x');
    assert_filled(file, BLOCK + 5, 2 * BLOCK - 5, 0);
}

static void a_reserved_file_cannot_lose_its_blocks(void **state)
{
    DiskReservation room = { 0 };
    DiskReservation second = { 0 };
    uint64_t orphan;

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    reserve(file, 0, &room, 'x');
    assert_ok(disk_unlink(volume.disk, top("f"), &orphan));

    assert_status(disk_reserve(volume.disk, file, 0, 1, &second), ERR_IN_USE);
    assert_status(disk_truncate(volume.disk, file, 0), ERR_IN_USE);
    assert_status(disk_destroy(volume.disk, file), ERR_IN_USE);
    disk_release(volume.disk, &room);
    assert_ok(disk_destroy(volume.disk, file));
}

static void truncated_data_does_not_come_back(void **state)
{
    volume_format(1024);
    uint64_t file = make_file(top("f"));
    fill(file, 0, 5 * BLOCK, 's');

    assert_ok(disk_truncate(volume.disk, file, BLOCK + 1));
    assert_int_equal(stat_of(file).blocks, 2);
    assert_volume_clean();
    fill(file, 5 * BLOCK - 1, 1, 'e');
    assert_filled(file, 0, BLOCK + 1, 's');
    assert_filled(file, BLOCK + 1, 4 * BLOCK - 2, 0);
}

static void holes_take_no_space_up_to_the_largest_size(void **state)
{
    DiskReservation room = { 0 };
    size_t done;

    volume_format(64);
    uint64_t file = make_file(top("f"));
    assert_ok(disk_truncate(volume.disk, file, UINT64_C(1) << 40));
    assert_int_equal(range_at(file, 5).address, DISK_HOLE);
    assert_int_equal(range_at(file, 5).size, (UINT64_C(1) << 40) - 5);

    assert_status(
        disk_write(volume.disk, file, DISK_MAX_FILE_SIZE - 2, "zzzz", 4, &done),
        ERR_FILE_TOO_LARGE);
    assert_int_equal(done, 2);
    assert_status(disk_reserve(volume.disk, file, UINT64_MAX, 1, &room),
                  ERR_FILE_TOO_LARGE);
    assert_status(disk_truncate(volume.disk, file, DISK_MAX_FILE_SIZE + 1),
                  ERR_FILE_TOO_LARGE);
    volume_remount();
    assert_int_equal(stat_of(file).blocks, 1);
    assert_filled(file, DISK_MAX_FILE_SIZE - 2, 2, 'z');
    assert_filled(file, 12345, BLOCK, 0);
}

static void a_reservation_in_a_hole_ends_at_the_next_data(void **state)
{
    DiskReservation room = { 0 };

    volume_format(1024);
    uint64_t file = make_file(top("f"));
    fill(file, 3 * BLOCK, 1, 'z');

    assert_status(disk_reserve(volume.disk, file, 3 * BLOCK, 1, &room),
                  ERR_BAD_ARGUMENT);
    assert_ok(disk_reserve(volume.disk, file, 10, UINT64_MAX, &room));
    assert_int_equal(room.range.size, 3 * BLOCK - 10);
    disk_release(volume.disk, &room);
}

static void an_unlinked_file_lives_until_destroyed_or_mounted(void **state)
{
    DiskInode inode;
    uint64_t orphan;

    volume_format(1024);
    uint64_t before = free_blocks();
    uint64_t file = make_file(top("f"));
    fill(file, 0, BLOCK, 'a');
    assert_status(disk_destroy(volume.disk, file), ERR_IN_USE);
    assert_ok(disk_unlink(volume.disk, top("f"), &orphan));
    assert_int_equal(orphan, file);

    fill(file, BLOCK, BLOCK, 'a');
    assert_filled(file, 0, 2 * BLOCK, 'a');
    assert_status(disk_link(volume.disk, top("again"), file), ERR_NOT_FOUND);
    volume_remount();
    assert_status(disk_stat(volume.disk, file, &inode), ERR_NOT_FOUND);
    assert_int_equal(free_blocks(), before);
    assert_volume_clean();
}

static void a_full_disk_refuses_and_recovers(void **state)
{
    uint64_t number;

    volume_format(200);
    uint64_t before = free_blocks();
    uint64_t file = make_file(top("f"));

    assert_int_equal(fill_disk(file), before * BLOCK);
    assert_int_equal(free_blocks(), 0);
    assert_status(
        disk_create(volume.disk, top("g"), DISK_TYPE_FILE, 0, &number),
        ERR_NO_SPACE);
    assert_status(disk_symlink(volume.disk, top("g"), "f", 1, &number),
                  ERR_NO_SPACE);
    assert_status(disk_link(volume.disk, top("g"), file), ERR_NO_SPACE);
    assert_ok(disk_rename(volume.disk, top("f"), top("g"), &number));
    assert_volume_clean();

    erase(top("g"));
    assert_int_equal(free_blocks(), before);
    assert_volume_clean();
}

/* Longer names eat the spare blocks, until even a commit finds none. */
static void a_commit_without_a_block_for_its_extent_is_refused(void **state)
{
    enum {
        NAMES = 1500
    };
    char name[DISK_MAX_NAME + 1];
    DiskReservation room = { 0 };
    Status status = ERR_NONE;
    uint64_t orphan;

    volume_format(200);
    uint64_t file = make_file(top("f"));
    for (unsigned index = 0; index < NAMES; index++) {
        assert_ok(disk_link(volume.disk, numbered(DISK_ROOT, index), file));
    }
    assert_ok(disk_reserve(volume.disk, file, 0, 1, &room));
    scribble(room.range, 'x');
    fill_disk(make_file(top("filler")));
    for (unsigned index = 0; status == ERR_NONE; index++) {
        snprintf(name, sizeof(name), "%0255u", index);
        status = disk_rename(volume.disk, numbered(DISK_ROOT, index), top(name),
                             &orphan);
    }
    assert_status(status, ERR_NO_SPACE);

    assert_status(disk_commit(volume.disk, &room, 1), ERR_NO_SPACE);
    assert_int_equal(stat_of(file).size, 0);
    volume_save();
    erase(top("filler"));
    assert_ok(disk_commit(volume.disk, &room, 1));
    disk_release(volume.disk, &room);
    assert_volume_clean();
}

static void many_extents_cost_few_reads_each(void **state)
{
    unsigned extents = rounds(2000, 100000);

    volume_format(2 * (uint64_t)extents);
    uint64_t before = free_blocks();
    uint64_t file = make_file(top("f"));
    for (uint64_t index = extents; index > 0; index--) {
        fill(file, 2 * index * BLOCK, 1, (char)index);
    }
    assert_true(before - free_blocks() < extents + extents / 40);
    for (uint64_t index = 1; index <= extents; index++) {
        assert_filled(file, 2 * index * BLOCK, 1, (char)index);
    }
    erase(top("f"));
    assert_true(volume.reads < 2 * (uint64_t)extents);
    assert_int_equal(free_blocks(), before);
}

static void a_large_file_passes_small_gaps_by(void **state)
{
    volume_format(2048);
    for (unsigned index = 0; index < 400; index++) {
        fill(make_file(numbered(DISK_ROOT, index)), 0, 1, 's');
    }
    for (unsigned index = 0; index < 400; index += 2) {
        erase(numbered(DISK_ROOT, index));
    }

    uint64_t file = make_file(top("large"));

    fill(file, 0, 500 * BLOCK, 'l');
    assert_int_equal(range_at(file, 20 * BLOCK).size, 480 * BLOCK);
}

static void a_gap_in_what_was_full_is_used_again(void **state)
{
    volume_format(2048);
    uint64_t low = make_file(top("low"));
    uint64_t middle = make_file(top("middle"));
    uint64_t filler = make_file(top("filler"));
    fill(low, 0, BLOCK, 'l');
    fill(filler, 0, 500 * BLOCK, 'f');
    fill(middle, 0, BLOCK, 'm');
    fill(filler, 500 * BLOCK, 500 * BLOCK, 'f');
    uint64_t gap = range_at(middle, 0).address;

    /* The search for the high block passes through all of the filler. */
    assert_ok(disk_truncate(volume.disk, low, 0));
    fill(low, 0, BLOCK, 'l');
    fill(make_file(top("high")), 0, BLOCK, 'h');

    assert_ok(disk_truncate(volume.disk, middle, 0));
    fill(middle, 0, BLOCK, 'm');
    assert_int_equal(range_at(middle, 0).address, gap);
}

static void data_steps_over_the_next_bitmap(void **state)
{
    DiskReservation first_group = { 0 };

    volume_format(DISK_GROUP_BLOCKS + 100);
    uint64_t filler = make_file(top("filler"));
    uint64_t file = make_file(top("f"));
    assert_ok(disk_reserve(volume.disk, filler, 0,
                           (DISK_GROUP_BLOCKS - 5) * BLOCK, &first_group));
    fill(file, 0, 4 * BLOCK, 'a');
    assert_int_equal(range_at(file, 2 * BLOCK).address,
                     (DISK_GROUP_BLOCKS + 1) * BLOCK);

    volume_remount();
    assert_filled(file, 0, 4 * BLOCK, 'a');
    erase(top("f"));
    assert_int_equal(volume_save().size, 3 * BLOCK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DISK_TEST(append_continues_inside_the_last_block),
        DISK_TEST(append_goes_elsewhere_when_a_neighbour_is_in_the_way),
        DISK_TEST(extents_merge_on_both_sides),
        DISK_TEST(the_last_of_many_commits_meets_the_next_extent),
        DISK_TEST(commits_count_whatever_happens_between_them),
        DISK_TEST(overwriting_keeps_the_size_and_the_rest),
        DISK_TEST(a_reservation_without_a_commit_leaves_nothing),
        DISK_TEST(a_save_leaves_out_what_is_not_committed),
        DISK_TEST(a_reserved_file_cannot_lose_its_blocks),
        DISK_TEST(truncated_data_does_not_come_back),
        DISK_TEST(holes_take_no_space_up_to_the_largest_size),
        DISK_TEST(a_reservation_in_a_hole_ends_at_the_next_data),
        DISK_TEST(an_unlinked_file_lives_until_destroyed_or_mounted),
        DISK_TEST(a_full_disk_refuses_and_recovers),
        DISK_TEST(a_commit_without_a_block_for_its_extent_is_refused),
        DISK_TEST(many_extents_cost_few_reads_each),
        DISK_TEST(a_large_file_passes_small_gaps_by),
        DISK_TEST(a_gap_in_what_was_full_is_used_again),
        DISK_TEST(data_steps_over_the_next_bitmap),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
