/*
 * Disk files: their size, their capacity, damage, and the sample of version 1
 *
 * The sample must open for good. Never make it again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/format.h"
#include "servers/fs/disk/node.h"
#include "tests/unit/disk/fixture.h"
#include "tests/unit/seed.h"

#define SAMPLE_BLOCKS 64

static union {
    DiskSuperblock superblock;
    uint64_t words[SAMPLE_BLOCKS * BLOCK / sizeof(uint64_t)];
    uint8_t bytes[SAMPLE_BLOCKS * BLOCK];
} sample;

static Saved sample_load(void)
{
    FILE *file = fopen(SAMPLE_PATH, "rb");

    assert_non_null(file);
    memset(&sample, 0, sizeof(sample));

    Saved saved = { sample.bytes, fread(&sample, 1, sizeof(sample), file) };

    fclose(file);
    return saved;
}

/* Checks a copy of the exact size, so that ASan sees any read beyond it. */
static DiskReport sample_check(uint64_t size)
{
    void *copy = memcpy(malloc(max_u64(size, 1)), &sample, size);
    DiskReport report = disk_check(copy, size);

    free(copy);
    return report;
}

/* Gives a changed sample the right checksum, as a faulty writer would. */
static DiskReport sample_reseal(uint64_t size)
{
    sample.superblock.checksum = 0;
    sample.superblock.checksum = format_checksum(0, sample.words, size / BLOCK);
    return sample_check(size);
}

static DiskNode *sample_node(uint64_t block)
{
    return (DiskNode *)(sample.bytes + block * BLOCK);
}

/* The sample's tree has two levels. */
static void *sample_value(DiskKey key)
{
    DiskNode *root = sample_node(sample.superblock.tree);
    DiskNode *leaf = sample_node(node_child(root, node_rank(root, key) - 1));
    Item item = node_item(leaf, node_rank(leaf, key) - 1);

    assert_true(key_equals(item.key, key));
    return (void *)item.value;
}

static DiskInode *sample_inode(uint64_t number)
{
    return sample_value(key_make(number, DISK_ITEM_INODE, 0));
}

static DiskEntry *sample_entry(DiskName name)
{
    return sample_value(key_make(name.directory, DISK_ITEM_ENTRY,
                                 format_name_index(name.text, name.length)));
}

static DiskExtent *sample_extent(uint64_t number)
{
    return sample_value(key_make(number, DISK_ITEM_EXTENT, 0));
}

/* Also undoes the change. */
static void assert_damage(const char *fault)
{
    DiskReport report = sample_reseal(sample.superblock.length * BLOCK);

    assert_int_equal(report.verdict, DISK_DAMAGED);
    if (!strstr(report.text, fault)) {
        fail_msg("\"%s\" does not say \"%s\"", report.text, fault);
    }
    sample_load();
}

static void the_sample_of_version_1_opens(void **state)
{
    char target[DISK_MAX_TARGET + 1];
    Saved saved = sample_load();
    size_t length;

    assert_int_equal(sample_check(saved.size).verdict, DISK_SOUND);
    assert_int_equal(sample.superblock.orphans, 1);
    assert_ok(volume_mount(saved, SAMPLE_BLOCKS));

    uint64_t text = find(top("text"));
    uint64_t directory = find(top("café au lait"));

    assert_int_equal(stat_of(text).mode, DISK_TYPE_FILE | 0640);
    assert_int_equal(stat_of(text).user, 1000);
    assert_int_equal(stat_of(text).modified, INT64_C(1700000000123456789));
    assert_int_equal(stat_of(text).size, BLOCK + 10);
    assert_filled(text, 0, BLOCK + 10, 't');
    assert_int_equal(find(in(directory, "hard link")), text);
    assert_filled(find(top("sparse")), 0, 1, 's');
    assert_filled(find(top("sparse")), 1, 2 * BLOCK, 0);
    assert_filled(find(top("sparse")), UINT64_C(1) << 33, 1, 'e');
    assert_ok(disk_readlink(volume.disk, find(top("link")), target, &length));
    assert_int_equal(strspn(target, "l"), 1500);
    assert_int_equal(stat_of(find(top("null"))).device, DISK_DEVICE(1, 3));
    assert_int_not_equal(find(top("6a4f7cded7c0")), find(top("f5ccec0e6606")));
    for (unsigned index = 0; index < 40; index++) {
        assert_int_equal(stat_of(find(numbered(directory, index))).size, 0);
    }
    assert_volume_clean();
}

static void a_file_ends_at_its_last_used_block(void **state)
{
    volume_format(DISK_MAX_BLOCKS / 1024);
    assert_int_equal(volume_save().size, 3 * BLOCK);
    fill(make_file(top("f")), 0, 10 * BLOCK, 'a');
    assert_int_equal(volume_save().size, 13 * BLOCK);
    erase(top("f"));
    assert_int_equal(volume_save().size, 3 * BLOCK);
}

static void a_volume_takes_any_capacity_that_holds_it(void **state)
{
    volume_format(256);
    uint64_t file = make_file(top("f"));
    fill(file, 0, 97 * BLOCK, 'a');
    uint64_t before = free_blocks();
    Saved saved = volume_save();

    assert_status(volume_mount(saved, 99), ERR_NO_SPACE);
    assert_ok(volume_mount(saved, 100));
    assert_int_equal(free_blocks(), 0);
    assert_ok(volume_mount(saved, 1256));
    assert_int_equal(volume.reads, 2);
    assert_int_equal(free_blocks(), before + 1000);
    fill(file, 97 * BLOCK, free_blocks() * BLOCK, 'a');
    assert_filled(file, 0, 1000 * BLOCK, 'a');
    volume_save();
}

static Status refuse(void *context, uint64_t offset, const void *data,
                     size_t size)
{
    return --*(int *)context > 0 ? ERR_NONE : ERR_IO;
}

static void a_failed_save_can_be_repeated(void **state)
{
    uint64_t length;

    volume_format(64);
    make_file(top("f"));
    for (int failing_piece = 1; failing_piece <= 3; failing_piece++) {
        int left = failing_piece;

        assert_status(disk_save(volume.disk, refuse, &left, &length), ERR_IO);
        assert_int_equal(left, 0);
    }
    volume_remount();
    find(top("f"));
}

static void any_flipped_byte_is_noticed(void **state)
{
    uint64_t size = sample_load().size;
    uint64_t stride = rounds(61, 1);

    for (uint64_t at = 0; at < size;
         at += at < sizeof(DiskSuperblock) ? 1 : stride) {
        sample.bytes[at] ^= 1U << at % 8;
        assert_int_equal(disk_check(&sample, size).verdict,
                         at < strlen(DISK_MAGIC) ? DISK_FOREIGN : DISK_DAMAGED);
        sample.bytes[at] ^= 1U << at % 8;
    }
}

static void a_wrong_length_is_noticed(void **state)
{
    uint64_t size = sample_load().size;
    uint64_t sizes[] = {
        8, 79, 80, BLOCK, size - BLOCK, size - 1, size + BLOCK
    };

    for (size_t index = 0; index < LENGTH_OF(sizes); index++) {
        assert_int_equal(sample_check(sizes[index]).verdict, DISK_DAMAGED);
    }
    assert_int_equal(sample_check(0).verdict, DISK_FOREIGN);
    assert_int_equal(sample_check(7).verdict, DISK_FOREIGN);
}

static void a_newer_file_is_not_called_damaged(void **state)
{
    Saved saved = sample_load();

    sample.superblock.version = DISK_VERSION + 1;
    assert_status(volume_mount(saved, SAMPLE_BLOCKS), ERR_DAMAGED);
    sample.superblock.version_complement = ~sample.superblock.version;
    sample.superblock.length = 0;
    assert_int_equal(sample_check(saved.size).verdict, DISK_NEWER);
    assert_status(volume_mount(saved, SAMPLE_BLOCKS), ERR_NEWER_FORMAT);
}

static void faults_behind_a_right_checksum_are_named(void **state)
{
    assert_ok(volume_mount(sample_load(), SAMPLE_BLOCKS));
    uint64_t text = find(top("text"));
    uint64_t sparse = find(top("sparse"));
    DiskNode *root = sample_node(sample.superblock.tree);

    sample_inode(text)->links++;
    assert_damage("wrong number of links");
    sample_inode(text)->size--;
    assert_damage("data past its end");
    sample_inode(find(top("link")))->size++;
    assert_damage("wrong size");
    sample_extent(sparse)->start = sample_extent(text)->start;
    assert_damage("used twice");
    sample_extent(text)->start = UINT64_MAX;
    assert_damage("outside the file");
    sample_entry(top("text"))->inode = 9999;
    assert_damage("matches no inode");
    sample_entry(top("text"))->name[1] = '/';
    assert_damage("malformed entry");
    memcpy(sample_entry(top("6a4f7cded7c0"))->name, "f5ccec0e6606", 12);
    assert_damage("two entries of one name");
    *(uint64_t *)node_item(root, 1).value = sample.superblock.tree;
    assert_damage("used twice");
    sample.bytes[BLOCK + 7] = 1;
    assert_damage("bitmap");
    sample.superblock.length++;
    assert_damage("last block");
    sample.bytes[sample.superblock.length++ * BLOCK] = 1;
    assert_damage("holds data");
}

static void the_last_inode_number_leaves_a_sound_file(void **state)
{
    Saved saved = sample_load();
    uint64_t number;

    sample.superblock.next_inode = DISK_MAX_NEXT_INODE - 1;
    assert_int_equal(sample_reseal(saved.size).verdict, DISK_SOUND);
    assert_ok(volume_mount(saved, 2 * SAMPLE_BLOCKS));
    make_file(top("last"));

    assert_status(
        disk_create(volume.disk, top("more"), DISK_TYPE_FILE, 0, &number),
        ERR_NO_SPACE);
    assert_status(disk_symlink(volume.disk, top("more"), "x", 1, &number),
                  ERR_NO_SPACE);
    assert_status(disk_create_orphan(volume.disk, 0, &number), ERR_NO_SPACE);
    assert_ok(disk_link(volume.disk, top("more"), find(top("last"))));
    volume_remount();
}

static void a_ring_of_directories_is_noticed(void **state)
{
    assert_ok(volume_mount(sample_load(), SAMPLE_BLOCKS));
    uint64_t outer = find(top("café au lait"));
    uint64_t inner = find(in(outer, "inner"));

    sample_entry(top("café au lait"))->inode = inner;
    sample_entry(in(outer, "inner"))->inode = outer;
    sample_inode(inner)->parent = DISK_ROOT;
    sample_inode(outer)->parent = outer;
    assert_damage("cut off from the root");
}

/* Reads and then removes what is in a directory, but for its directories. */
static void empty_out(uint64_t directory)
{
    static char data[2 * BLOCK];
    DiskListing entry = { .next = 0 };
    size_t size;

    while (disk_list(volume.disk, directory, entry.next, &entry) == ERR_NONE) {
        if (entry.type == DISK_TYPE_FILE) {
            assert_ok(volume_read(entry.inode, 0, data, sizeof(data), &size));
        } else if (entry.type == DISK_TYPE_SYMLINK) {
            assert_ok(disk_readlink(volume.disk, entry.inode, data, &size));
        }
        if (entry.type != DISK_TYPE_DIRECTORY) {
            erase(in(directory, entry.name));
        }
    }
}

/* Changes a byte in or near a word of metadata that is not zero. */
static void sample_mutate(uint64_t size)
{
    uint64_t word;

    do {
        word = random_below(size / sizeof(uint64_t));
    } while (sample.words[word] == 0 ||
             sample.words[word] == sample.words[word + 1]);

    uint8_t *byte = (uint8_t *)&sample.words[word] + random_below(8);

    *byte = random_below(2) ? random_below(256) : *byte ^ 1U << random_below(8);
}

static void whatever_passes_the_check_is_safe_to_use(void **state)
{
    unsigned tries = rounds(1000, 200000);
    unsigned passed = 0;

    random_seed(seed_or(1));
    for (unsigned round = 0; round < tries; round++) {
        Saved saved = sample_load();

        for (uint64_t left = 1 + random_below(3); left > 0; left--) {
            sample_mutate(saved.size);
        }
        if (sample_reseal(saved.size).verdict == DISK_SOUND) {
            passed++;
            assert_ok(volume_mount(saved, SAMPLE_BLOCKS));
            fill(make_file(top("new")), 0, BLOCK, 'n');
            empty_out(DISK_ROOT);
            empty_out(find(top("café au lait")));
            volume_save();
        }
    }
    assert_in_range(passed, 1, tries / 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        DISK_TEST(the_sample_of_version_1_opens),
        DISK_TEST(a_file_ends_at_its_last_used_block),
        DISK_TEST(a_volume_takes_any_capacity_that_holds_it),
        DISK_TEST(a_failed_save_can_be_repeated),
        DISK_TEST(any_flipped_byte_is_noticed),
        DISK_TEST(a_wrong_length_is_noticed),
        DISK_TEST(a_newer_file_is_not_called_damaged),
        DISK_TEST(faults_behind_a_right_checksum_are_named),
        DISK_TEST(the_last_inode_number_leaves_a_sound_file),
        DISK_TEST(a_ring_of_directories_is_noticed),
        DISK_TEST(whatever_passes_the_check_is_safe_to_use),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
