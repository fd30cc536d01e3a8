/*
 * Fuzzes the disk format: the input forges disk files, and works on them
 *
 * It patches one of a few sound files, and gets the checksum for free. Whatever
 * disk_check accepts must mount, read to its end, and after any changes be
 * saved as a file that is sound again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/format.h"
#include "servers/fs/disk/node.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/disk/fixture.h"

#define SAMPLES 3
#define SAMPLE_BLOCKS 32
#define IMAGE_BLOCKS (SAMPLE_BLOCKS + 32)
#define MAX_PATCHES 6
#define MAX_CHANGES 40
#define MAX_AT_ONCE 128
#define MAX_INODES 1024
#define MAX_WRITE (8 * BLOCK)

typedef union Image {
    DiskSuperblock superblock;
    uint8_t bytes[IMAGE_BLOCKS * BLOCK];
    uint64_t words[IMAGE_BLOCKS * BLOCK / sizeof(uint64_t)];
} Image;

typedef struct Sample {
    Image image;
    unsigned field_count;
    uint32_t
        fields[SAMPLE_BLOCKS * BLOCK / 8]; /* the words that are not zero */
} Sample;

static Sample samples[SAMPLES];
static Image image;

/* Those that have been met, in that order. Some are gone by now. */
static uint64_t inodes[MAX_INODES];
static unsigned inode_count;

static DiskReservation reservations[2];
static char letters[MAX_WRITE];

static void keep_sample(Sample *sample)
{
    Saved saved = volume_save();

    REQUIRE(saved.size <= SAMPLE_BLOCKS * BLOCK);
    memcpy(sample->image.bytes, saved.bytes, saved.size);
    for (unsigned word = 0; word < saved.size / sizeof(uint64_t); word++) {
        if (sample->image.words[word] || word < sizeof(DiskSuperblock) / 8) {
            sample->fields[sample->field_count++] = word * sizeof(uint64_t);
        }
    }
}

static void add_one_of_each(void)
{
    uint64_t directory = make_directory(top("directory"));
    uint64_t file =
        make_file(in(make_directory(in(directory, "inner")), "file"));
    uint64_t other;

    fill(file, 0, 9, 'a');
    fill(file, 5 * BLOCK - 2, 9, 'b');
    assert_ok(disk_link(volume.disk, top("twin"), file));
    assert_ok(disk_symlink(volume.disk, top("link"), "twin", 4, &other));
    assert_ok(disk_create(volume.disk, top("null"), DISK_TYPE_DEVICE,
                          DISK_DEVICE(1, 3), &other));
    fill(make_file(top("orphan")), 0, 1, 'c');
    assert_ok(disk_unlink(volume.disk, top("orphan"), &other));
    make_directory(top("orphan"));
    assert_ok(disk_rmdir(volume.disk, top("orphan"), &other));
}

/* An empty volume, one with a single node, and one with a tree of two levels */
void fuzz_set_up(void)
{
    uint64_t link;

    memset(letters, 'x', sizeof(letters));
    volume_format(IMAGE_BLOCKS);
    keep_sample(&samples[0]);
    add_one_of_each();
    keep_sample(&samples[1]);
    for (unsigned i = 0; i < 50; i++) {
        make_file(numbered(DISK_ROOT, i));
    }
    assert_ok(disk_symlink(volume.disk, top("long"), letters,
                           DISK_MAX_VALUE + 1, &link));
    keep_sample(&samples[2]);
    fuzz_add_random_seeds(32, 128);
}

/* Forging */

static DiskNode *append_node(unsigned level, uint64_t *block)
{
    *block = image.superblock.length++;
    image.superblock.used++;
    image.bytes[BLOCK + *block / 8] |= 1U << *block % 8;

    DiskNode *node = memset(image.bytes + *block * BLOCK, 0, BLOCK);

    node_init(node, level);
    return node;
}

/* Adds a root that our own code would not make, but the format allows. */
static void heighten_tree(Input *input)
{
    uint64_t child = image.superblock.tree;
    unsigned level = ((DiskNode *)(image.bytes + child * BLOCK))->level + 1;
    DiskNode *root = append_node(level, &image.superblock.tree);

    node_insert(root, 0, (Item){ { 0, 0 }, &child, sizeof(child) });
    if (level <= 4 && take_bool(input)) {
        DiskKey key = {
            image.superblock.next_inode + level + take_below(input, 4), 0
        };

        append_node(0, &child);
        for (unsigned above = 1; above < level; above++) {
            uint64_t below = child;

            node_insert(append_node(above, &child), 0,
                        (Item){ key, &below, sizeof(below) });
        }
        node_insert(root, 1, (Item){ key, &child, sizeof(child) });
    }
}

/* A number at one of the format's limits */
static uint64_t take_limit(Input *input)
{
    static const uint64_t limits[] = {
        0, BLOCK, DISK_MAX_VALUE, DISK_MAX_BLOCKS, UINT32_MAX, INT64_MAX
    };
    uint64_t limit = TAKE_ONE_OF(input, limits);

    return limit + 1 - take_below(input, 4);
}

static void patch(Input *input, const Sample *sample, uint64_t size)
{
    uint8_t form = take_byte(input);
    uint64_t width = form & 64 ? 8 : 1U << form % 4;
    uint64_t at = sample->fields[take_below(input, sample->field_count)];
    uint64_t value = 0;

    if (form & 4) {
        at = form & 8 ? take_below(input, size) : at + 8;
    } else if (form % 16 >= 10) {
        at = at % sizeof(DiskSuperblock);
    }
    at = min_u64(at + take_below(input, 8 / width) * width, size - width);
    if (form & 16) {
        memcpy(&value, image.bytes + at, width);
        value += (int8_t)take_byte(input);
    } else {
        value = form & 32 ? take_limit(input) : take_number(input);
    }
    memcpy(image.bytes + at, &value, width);
}

/* Returns the size of the file. */
static uint64_t forge(Input *input)
{
    const Sample *sample = &TAKE_ONE_OF(input, samples);
    uint8_t form = take_byte(input);
    uint64_t size;

    memcpy(&image, &sample->image, sample->image.superblock.length * BLOCK);
    for (unsigned i = form % 4 == 3 ? take_below(input, 9) : 0; i > 0; i--) {
        heighten_tree(input);
    }
    size = image.superblock.length * BLOCK;
    for (unsigned i = form % 16 < 4 ? take_below(input, MAX_PATCHES) : 1; i > 0;
         i--) {
        patch(input, sample, size);
    }
    image.superblock.checksum = 0;
    image.superblock.checksum = format_checksum(0, image.words, size / BLOCK);
    return form >= 248 ? take_number(input) % size : size;
}

/* Reading */

static void remember(uint64_t number)
{
    for (unsigned i = 0; i < inode_count; i++) {
        if (inodes[i] == number) {
            return;
        }
    }
    REQUIRE(inode_count < MAX_INODES);
    inodes[inode_count++] = number;
}

static void read_directory(uint64_t number, const DiskInode *inode)
{
    DiskListing entry = { .next = 0 };
    uint64_t count = 0;

    for (; disk_list(volume.disk, number, entry.next, &entry) == ERR_NONE;
         count++) {
        REQUIRE(find(in(number, entry.name)) == entry.inode);
        remember(entry.inode);
    }
    REQUIRE(count == inode->size + 2);
    if (number != DISK_ROOT) {
        assert_ok(disk_find_entry(volume.disk, number, &entry));
        REQUIRE(find(in(inode->parent, entry.name)) == number);
    }
}

static void read_file(uint64_t number, const DiskInode *inode)
{
    DiskRange range;
    uint64_t offset = 0;

    for (; offset < inode->size; offset += range.size) {
        char byte;
        size_t done;

        assert_ok(disk_map(volume.disk, number, offset, &range));
        assert_ok(volume_read(number, offset, &byte, 1, &done));
        REQUIRE(range.size > 0 && done == 1);
        REQUIRE(range.address == DISK_HOLE ||
                range_fits(range.address, range.size, volume.size));
    }
    REQUIRE(offset == inode->size);
}

/* A volume that was just mounted has no orphans, so a walk meets all inodes. */
static void walk(void)
{
    inode_count = 0;
    remember(DISK_ROOT);
    for (unsigned i = 0; i < inode_count; i++) {
        DiskInode inode = stat_of(inodes[i]);
        char target[DISK_MAX_TARGET + 1];
        size_t length;

        if ((inode.mode & DISK_TYPE_MASK) == DISK_TYPE_DIRECTORY) {
            read_directory(inodes[i], &inode);
        } else if ((inode.mode & DISK_TYPE_MASK) == DISK_TYPE_FILE) {
            read_file(inodes[i], &inode);
        } else if (disk_readlink(volume.disk, inodes[i], target, &length) ==
                   ERR_NONE) {
            REQUIRE(strlen(target) == length);
        }
    }
    REQUIRE(inode_count == disk_usage(volume.disk).inodes);
}

/* Changing */

/* Prefers an inode of that type, of which there may be none. */
static uint64_t take_inode(Input *input, uint32_t type)
{
    uint8_t choice = take_byte(input);
    uint64_t number = 0;
    DiskInode inode;

    for (unsigned i = 0; i < inode_count; i++) {
        number = inodes[(choice + i) % inode_count];
        if (choice >= 240 ||
            (disk_stat(volume.disk, number, &inode) == ERR_NONE &&
             (inode.mode & DISK_TYPE_MASK) == type)) {
            break;
        }
    }
    return number;
}

/* One that the directory has, or a new one of any length. */
static DiskName take_name(Input *input, DiskListing *entry)
{
    uint64_t directory = take_inode(input, DISK_TYPE_DIRECTORY);
    uint8_t choice = take_byte(input);
    uint64_t cookie = choice < 2 ? choice : (uint64_t)(choice - 2) << 49 | 2;

    if (choice < 128 &&
        disk_list(volume.disk, directory, cookie, entry) == ERR_NONE) {
        return (DiskName){ directory, entry->name, entry->length };
    }
    if (choice >= 224) {
        /* These two have the same hash. */
        return in(directory, choice % 2 ? "6a4f7cded7c0" : "f5ccec0e6606");
    }
    memset(entry->name, choice, sizeof(entry->name));
    return (DiskName){ directory, entry->name,
                       take_below(input, sizeof(entry->name) + 1) };
}

static void change_name(Input *input)
{
    static const uint32_t types[] = { DISK_TYPE_FILE, DISK_TYPE_DIRECTORY };
    DiskListing entries[2];
    DiskName name = take_name(input, &entries[0]);
    uint64_t number = DISK_ROOT;
    uint64_t draft;

    switch (take_below(input, 7)) {
    case 0:
        (void)disk_create(volume.disk, name,
                          take_mostly(input, TAKE_ONE_OF(input, types)), 0,
                          &number);
        break;
    case 1:
        (void)disk_symlink(volume.disk, name, letters,
                           take_below(input, DISK_MAX_TARGET + 2), &number);
        break;
    case 2:
        (void)disk_link(volume.disk, name, take_inode(input, DISK_TYPE_FILE));
        break;
    case 3:
        (void)disk_unlink(volume.disk, name, &number);
        break;
    case 4:
        (void)disk_rmdir(volume.disk, name, &number);
        break;
    case 5:
        if (disk_create_orphan(volume.disk, 0, &draft) == ERR_NONE) {
            (void)disk_adopt(volume.disk, draft, name, &number);
            remember(draft);
        }
        break;
    default:
        (void)disk_rename(volume.disk, name, take_name(input, &entries[1]),
                          &number);
    }
    remember(number ?: DISK_ROOT);
    if (take_bool(input)) {
        (void)disk_destroy(volume.disk, number);
    }
}

static void change_data(Input *input)
{
    DiskReservation *reservation = &TAKE_ONE_OF(input, reservations);
    uint64_t number = take_inode(input, DISK_TYPE_FILE);
    uint64_t offset = take_bool(input) ? take_number(input) : take_limit(input);
    uint64_t size = take_number(input);
    size_t done;

    switch (take_below(input, 7)) {
    case 0:
        (void)disk_write(volume.disk, number, offset, letters, size % MAX_WRITE,
                         &done);
        if (done > 0) {
            assert_filled(number, offset, done, letters[0]);
        }
        break;
    case 1:
        (void)disk_truncate(volume.disk, number, offset);
        break;
    case 2:
        if (disk_reserve(volume.disk, number, offset, size, reservation) ==
            ERR_NONE) {
            scribble(reservation->range, 's');
        }
        break;
    case 3:
        (void)disk_commit(volume.disk, reservation, size);
        break;
    case 4:
        disk_release(volume.disk, reservation);
        break;
    case 5:
        disk_clear_tail(volume.disk, number);
        break;
    default:
        (void)disk_set(volume.disk, number, size,
                       &(DiskInode){ .mode = offset });
    }
}

/* Enough items at once for nodes to split and merge, and to leave the cache */
static void change_much(Input *input, unsigned kind)
{
    uint64_t directory = take_inode(input, DISK_TYPE_DIRECTORY);
    uint64_t file = take_inode(input, DISK_TYPE_FILE);
    unsigned stride = 1 + take_below(input, 2);
    uint64_t number;
    size_t done;

    for (unsigned i = take_below(input, MAX_AT_ONCE); i > 0; i--) {
        DiskName name = numbered(directory, i * stride);

        if (kind == 0) {
            (void)disk_symlink(volume.disk, name, letters, DISK_MAX_VALUE,
                               &number);
        } else if (kind == 1) {
            (void)disk_write(volume.disk, file, (uint64_t)i * stride * BLOCK,
                             letters, 1, &done);
        } else if (disk_unlink(volume.disk, name, &number) == ERR_NONE) {
            (void)disk_destroy(volume.disk, number);
        }
    }
}

static void change_volume(Input *input)
{
    for (unsigned i = take_below(input, MAX_CHANGES); i > 0 && input->size > 0;
         i--) {
        uint8_t choice = take_byte(input);

        if (choice >= 253) {
            change_much(input, choice - 253);
        } else {
            (choice % 2 ? change_name : change_data)(input);
        }
    }
    volume_save();
    for (unsigned i = 0; i < LENGTH_OF(reservations); i++) {
        disk_release(volume.disk, &reservations[i]);
    }
    assert_volume_clean();
}

static void try_file(Input *input)
{
    uint64_t size = forge(input);

    /* In a block of just its size, so that ASan sees a read past the end */
    Saved file = { memcpy(malloc(size), &image, size), size };

    if (disk_check(file.bytes, size).verdict == DISK_SOUND) {
        volume.time = 0;
        assert_ok(volume_mount(file, DISK_MIN_BLOCKS + take_below(input, 96)));
        walk();
        change_volume(input);
        volume_remount();
        walk();
    }
    free(file.bytes);
}

/* Several files to an input, or most mutations would miss the forging. */
void fuzz_run(Input *input)
{
    while (input->size > 0) {
        try_file(input);
    }
}
