/*
 * Directories, links, renaming and attributes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/format.h"
#include "tests/unit/disk/fixture.h"
#include "tests/unit/seed.h"

static Status create(DiskName name)
{
    uint64_t number;

    return disk_create(volume.disk, name, DISK_TYPE_FILE, 0, &number);
}

static Status look_up(DiskName name)
{
    uint64_t number;

    return disk_lookup(volume.disk, name, &number);
}

static Status move(DiskName from, DiskName to)
{
    uint64_t orphan;

    return disk_rename(volume.disk, from, to, &orphan);
}

static void names_are_any_bytes_up_to_255(void **state)
{
    char name[DISK_MAX_NAME + 1];

    volume_format(64);
    memset(name, '\xe9', sizeof(name));
    uint64_t file = make_file((DiskName){ DISK_ROOT, name, DISK_MAX_NAME });
    make_file(top("a b\r\n"));
    make_file(top("..."));

    assert_status(create((DiskName){ DISK_ROOT, name, sizeof(name) }),
                  ERR_NAME_TOO_LONG);
    assert_status(create((DiskName){ DISK_ROOT, "a\0b", 3 }), ERR_BAD_ARGUMENT);
    assert_status(create(top("a/b")), ERR_BAD_ARGUMENT);
    assert_status(create(top("")), ERR_NOT_FOUND);
    assert_status(create(top("..")), ERR_EXISTS);
    assert_status(create(top("...")), ERR_EXISTS);
    assert_status(create(in(file, "x")), ERR_NOT_DIRECTORY);
    assert_status(create(in(999, "x")), ERR_NOT_FOUND);
    volume_remount();
    assert_int_equal(find((DiskName){ DISK_ROOT, name, DISK_MAX_NAME }), file);
}

static void names_with_one_hash_stay_apart(void **state)
{
    DiskName first = top("6a4f7cded7c0");
    DiskName second = top("f5ccec0e6606");

    assert_int_equal(format_name_index(first.text, first.length),
                     format_name_index(second.text, second.length));
    volume_format(64);
    make_file(first);
    assert_status(look_up(second), ERR_NOT_FOUND);
    uint64_t file = make_file(second);
    volume_remount();

    erase(first);
    assert_int_equal(find(second), file);
    assert_status(create(second), ERR_EXISTS);
    assert_ok(move(second, first));
    assert_int_equal(find(first), file);
    assert_status(look_up(second), ERR_NOT_FOUND);
    volume_save();
}

static void hard_links_share_an_inode_until_the_last_goes(void **state)
{
    uint64_t orphan;

    volume_format(64);
    uint64_t directory = make_directory(top("d"));
    uint64_t file = make_file(top("f"));
    assert_ok(disk_link(volume.disk, in(directory, "g"), file));
    assert_int_equal(stat_of(file).links, 2);
    assert_status(disk_link(volume.disk, top("e"), directory),
                  ERR_NOT_PERMITTED);

    assert_ok(move(top("f"), in(directory, "g")));
    assert_int_equal(find(top("f")), file);
    assert_ok(disk_unlink(volume.disk, top("f"), &orphan));
    assert_int_equal(orphan, 0);
    assert_ok(disk_unlink(volume.disk, in(directory, "g"), &orphan));
    assert_int_equal(orphan, file);
}

static void rename_refuses_what_posix_refuses(void **state)
{
    volume_format(64);
    uint64_t outer = make_directory(top("outer"));
    uint64_t inner = make_directory(in(outer, "inner"));
    make_directory(top("empty"));
    make_file(top("file"));
    make_file(in(inner, "file"));

    assert_status(move(top("none"), top("x")), ERR_NOT_FOUND);
    assert_status(move(top("file"), top("empty")), ERR_IS_DIRECTORY);
    assert_status(move(top("empty"), top("file")), ERR_NOT_DIRECTORY);
    assert_status(move(top("empty"), top("outer")), ERR_NOT_EMPTY);
    assert_status(move(top("outer"), in(outer, "x")), ERR_BAD_ARGUMENT);
    assert_status(move(top("outer"), in(inner, "x")), ERR_BAD_ARGUMENT);
    assert_status(move(in(inner, "file"), top("outer")), ERR_NOT_EMPTY);
    assert_status(move(in(inner, "."), top("x")), ERR_IN_USE);
    assert_status(move(top("empty"), in(inner, "..")), ERR_IN_USE);
    volume_save();
}

static void a_directory_moves_over_an_empty_one(void **state)
{
    uint64_t orphan;

    volume_format(64);
    uint64_t from = make_directory(top("from"));
    uint64_t to = make_directory(top("to"));
    uint64_t moved = make_directory(in(from, "d"));
    uint64_t replaced = make_directory(in(to, "e"));

    assert_ok(disk_rename(volume.disk, in(from, "d"), in(to, "e"), &orphan));
    assert_int_equal(orphan, replaced);
    assert_int_equal(find(in(to, "e")), moved);
    assert_int_equal(find(in(moved, "..")), to);
    assert_int_equal(stat_of(from).links, 2);
    assert_int_equal(stat_of(to).links, 3);
    volume_save();
}

static void a_removed_directory_takes_no_entries(void **state)
{
    DiskListing entry;
    uint64_t orphan;

    volume_format(64);
    uint64_t directory = make_directory(top("d"));
    make_file(top("f"));
    assert_status(disk_rmdir(volume.disk, top("f"), &orphan),
                  ERR_NOT_DIRECTORY);
    assert_status(disk_rmdir(volume.disk, in(directory, "."), &orphan),
                  ERR_BAD_ARGUMENT);
    assert_status(disk_rmdir(volume.disk, top(".."), &orphan), ERR_NOT_EMPTY);
    assert_ok(disk_rmdir(volume.disk, top("d"), &orphan));

    assert_status(create(in(directory, "x")), ERR_NOT_FOUND);
    assert_status(move(top("f"), in(directory, "x")), ERR_NOT_FOUND);
    assert_status(look_up(in(directory, "..")), ERR_NOT_FOUND);
    assert_status(disk_list(volume.disk, directory, 0, &entry),
                  ERR_END_OF_LIST);
    volume_remount();
    assert_int_equal(disk_usage(volume.disk).inodes, 2);
}

static void targets_up_to_the_longest_come_back(void **state)
{
    static const size_t lengths[] = { 1, 1023, 1024, 1025, DISK_MAX_TARGET };
    char target[DISK_MAX_TARGET + 1];
    char found[DISK_MAX_TARGET + 1];
    uint64_t number;
    size_t length;

    volume_format(64);
    for (size_t index = 0; index < sizeof(target); index++) {
        target[index] = (char)(1 + index % 251);
    }
    for (size_t index = 0; index < LENGTH_OF(lengths); index++) {
        assert_ok(disk_symlink(volume.disk, top("l"), target, lengths[index],
                               &number));
        volume_remount();
        assert_ok(disk_readlink(volume.disk, number, found, &length));
        assert_int_equal(length, lengths[index]);
        assert_int_equal(strlen(found), length);
        assert_memory_equal(found, target, length);
        erase(top("l"));
    }
    assert_status(
        disk_symlink(volume.disk, top("l"), target, sizeof(target), &number),
        ERR_NAME_TOO_LONG);
    assert_status(disk_symlink(volume.disk, top("l"), "", 0, &number),
                  ERR_NOT_FOUND);
    assert_status(disk_readlink(volume.disk, DISK_ROOT, found, &length),
                  ERR_BAD_ARGUMENT);
}

static void only_the_chosen_attributes_change(void **state)
{
    DiskInode values = {
        .mode = DISK_TYPE_DIRECTORY | 04711,
        .user = 7,
        .group = 8,
        .accessed = -5,
        .modified = INT64_C(1700000000123456789),
    };
    uint64_t device;

    volume_format(64);
    assert_ok(disk_create(volume.disk, top("null"), DISK_TYPE_DEVICE | 0666,
                          DISK_DEVICE(1, 3), &device));
    DiskInode expected = stat_of(device);
    assert_true(stat_of(DISK_ROOT).modified >= expected.modified);

    assert_ok(disk_set(volume.disk, device,
                       DISK_SET_MODE | DISK_SET_GROUP | DISK_SET_MODIFIED,
                       &values));
    expected.mode = DISK_TYPE_DEVICE | 04711;
    expected.group = values.group;
    expected.modified = values.modified;
    expected.changed = volume.time;
    volume_remount();
    DiskInode found = stat_of(device);
    assert_memory_equal(&found, &expected, sizeof(found));
    assert_int_equal(found.device, 0x103);

    assert_ok(disk_set(volume.disk, device, DISK_SET_USER | DISK_SET_ACCESSED,
                       &values));
    assert_int_equal(stat_of(device).user, values.user);
    assert_int_equal(stat_of(device).accessed, values.accessed);
    assert_status(disk_truncate(volume.disk, device, 0), ERR_BAD_ARGUMENT);
}

static void a_listing_survives_removals_and_additions(void **state)
{
    enum {
        OLD = 1000
    };
    unsigned seen[OLD] = { 0 };
    unsigned added = 0;
    DiskListing entry;

    volume_format(1024);
    uint64_t directory = make_directory(top("d"));
    for (unsigned index = 0; index < OLD; index++) {
        make_file(numbered(directory, index));
    }
    assert_ok(disk_list(volume.disk, directory, 0, &entry));
    assert_string_equal(entry.name, ".");
    assert_ok(disk_list(volume.disk, directory, entry.next, &entry));
    assert_string_equal(entry.name, "..");
    assert_int_equal(entry.inode, DISK_ROOT);

    while (disk_list(volume.disk, directory, entry.next, &entry) == ERR_NONE) {
        unsigned long index = strtoul(entry.name, NULL, 10);

        erase(in(directory, entry.name));
        if (index < OLD) {
            seen[index]++;
            make_file(numbered(directory, OLD + added++));
        }
    }
    for (unsigned index = 0; index < OLD; index++) {
        assert_int_equal(seen[index], 1);
    }
    assert_status(disk_list(volume.disk, directory, UINT64_MAX, &entry),
                  ERR_END_OF_LIST);
}

static void a_large_directory_costs_few_reads_for_each_entry(void **state)
{
    unsigned entries = rounds(10000, 100000);

    volume_format(8192);
    uint64_t before = free_blocks();
    for (unsigned index = 0; index < entries; index++) {
        make_file(numbered(DISK_ROOT, index));
    }
    assert_true(volume.reads < 2 * (uint64_t)entries);
    volume_remount();
    for (unsigned index = 0; index < entries; index++) {
        erase(numbered(DISK_ROOT, index));
    }
    assert_true(volume.reads < 6 * (uint64_t)entries);
    assert_int_equal(free_blocks(), before);
}

static void assert_named(uint64_t directory, const char *name)
{
    DiskListing entry;

    assert_ok(disk_find_entry(volume.disk, directory, &entry));
    assert_string_equal(entry.name, name);
}

static void a_directory_knows_its_name_wherever_it_has_moved(void **state)
{
    DiskListing entry;
    uint64_t orphan;

    volume_format(1024);
    uint64_t parent = make_directory(top("parent"));
    uint64_t child = make_directory(top("old"));
    uint64_t generation = disk_generation(volume.disk);

    assert_named(child, "old");
    assert_ok(disk_rename(volume.disk, top("old"), in(parent, "new"), &orphan));
    assert_true(disk_generation(volume.disk) > generation);
    make_directory(top("old"));
    assert_named(child, "new");
    volume_remount();
    assert_named(child, "new");
    assert_named(parent, "parent");

    assert_ok(disk_rmdir(volume.disk, in(parent, "new"), &orphan));
    assert_true(disk_generation(volume.disk) > 0);
    make_directory(in(parent, "new"));
    assert_status(disk_find_entry(volume.disk, child, &entry), ERR_NOT_FOUND);
    assert_status(disk_find_entry(volume.disk, DISK_ROOT, &entry),
                  ERR_NOT_FOUND);
}

static void a_name_that_was_just_used_is_found_without_a_listing(void **state)
{
    const unsigned entries = 2000;
    DiskListing entry;

    volume_format(1024);
    for (unsigned index = 0; index < entries; index++) {
        make_directory(numbered(DISK_ROOT, index));
    }
    volume_remount();
    for (unsigned index = 0; index < entries; index++) {
        uint64_t directory = find(numbered(DISK_ROOT, index));
        uint64_t reads = volume.reads;

        assert_ok(disk_find_entry(volume.disk, directory, &entry));
        assert_int_equal(entry.inode, directory);
        assert_true(volume.reads - reads <= 1);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DISK_TEST(names_are_any_bytes_up_to_255),
        DISK_TEST(names_with_one_hash_stay_apart),
        DISK_TEST(hard_links_share_an_inode_until_the_last_goes),
        DISK_TEST(rename_refuses_what_posix_refuses),
        DISK_TEST(a_directory_moves_over_an_empty_one),
        DISK_TEST(a_removed_directory_takes_no_entries),
        DISK_TEST(targets_up_to_the_longest_come_back),
        DISK_TEST(only_the_chosen_attributes_change),
        DISK_TEST(a_listing_survives_removals_and_additions),
        DISK_TEST(a_large_directory_costs_few_reads_for_each_entry),
        DISK_TEST(a_directory_knows_its_name_wherever_it_has_moved),
        DISK_TEST(a_name_that_was_just_used_is_found_without_a_listing),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
