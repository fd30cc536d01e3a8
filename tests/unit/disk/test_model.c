/*
 * Seeded random calls, compared with a model of arrays
 *
 * The volume is small, so it is often full, and names and targets are long, so
 * the tree grows and shrinks by levels. `--seed N` runs one seed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/unit/disk/fixture.h"
#include "tests/unit/seed.h"

enum {
    NODES = 400,
    NAMES = 60,
    MAX_SIZE = 12 * BLOCK,
    STEPS = 6000,
    STEPS_PER_PHASE = 1500,
    STEPS_PER_COMPARISON = 500,
};

typedef struct Node {
    uint64_t number; /* 0 if unused */
    uint32_t type;
    unsigned names;
    uint64_t size;
    struct Node *parent;
    struct Node *entries[NAMES];
    DiskReservation room;
    char *data; /* MAX_SIZE bytes of a file, or a target */
} Node;

typedef struct Spot {
    Node *directory;
    Node **entry;
    DiskName name;
} Spot;

static Node nodes[NODES];
static char names[NAMES][DISK_MAX_NAME + 1];

static Node *pick(uint32_t type)
{
    uint64_t first = random_below(NODES);

    for (uint64_t index = first; index < first + NODES; index++) {
        if (nodes[index % NODES].type == type) {
            return &nodes[index % NODES];
        }
    }
    return NULL;
}

/* In a directory that has not been removed */
static Spot pick_spot(bool taken)
{
    Node *directory = pick(DISK_TYPE_DIRECTORY);
    uint64_t index = random_below(NAMES);

    directory = directory->names > 0 ? directory : &nodes[0];
    for (int left = NAMES; taken && left > 0 && !directory->entries[index];
         left--) {
        index = (index + 1) % NAMES;
    }
    return (Spot){ directory, &directory->entries[index],
                   in(directory->number, names[index]) };
}

/* Whether the call took effect. It may lack space only on a full disk. */
static bool outcome(Status status, Status expected)
{
    if (status == ERR_NO_SPACE && expected == ERR_NONE) {
        uint64_t reserved = 0;

        for (Node *node = nodes; node < nodes + NODES; node++) {
            reserved += node->room.blocks.count;
        }
        assert_true(free_blocks() <= reserved);
        return false;
    }
    assert_status(status, expected);
    return status == ERR_NONE;
}

static void node_forget(Node *node)
{
    free(node->data);
    *node = (Node){ 0 };
}

static void spot_fill(Spot spot, Node *node)
{
    *spot.entry = node;
    spot.directory->size++;
    node->names++;
    node->parent = spot.directory;
}

static Node *spot_vacate(Spot spot)
{
    Node *node = *spot.entry;

    *spot.entry = NULL;
    spot.directory->size--;
    node->names--;
    return node;
}

static void spot_unlink(Spot spot, uint64_t orphan)
{
    Node *node = spot_vacate(spot);

    assert_int_equal(orphan, node->names == 0 ? node->number : 0);
}

static void step_create(void)
{
    static const uint32_t types[] = {
        DISK_TYPE_DIRECTORY, DISK_TYPE_FILE,    DISK_TYPE_FILE,
        DISK_TYPE_SYMLINK,   DISK_TYPE_SYMLINK, DISK_TYPE_SYMLINK,
    };
    Node made = { .type = types[random_below(LENGTH_OF(types))] };
    Node *node = pick(0);
    Spot spot = pick_spot(false);
    Status status;

    if (!node) {
        return;
    }
    made.data = calloc(MAX_SIZE, 1);
    if (made.type == DISK_TYPE_SYMLINK) {
        made.size = 1 + random_below(DISK_MAX_TARGET);
        memset(made.data, 1 + (int)random_below(255), made.size);
        status = disk_symlink(volume.disk, spot.name, made.data, made.size,
                              &made.number);
    } else {
        status =
            disk_create(volume.disk, spot.name, made.type, 0, &made.number);
    }
    *node = made;
    if (outcome(status, *spot.entry ? ERR_EXISTS : ERR_NONE)) {
        spot_fill(spot, node);
    } else {
        node_forget(node);
    }
}

static void step_link(void)
{
    Node *file = pick(DISK_TYPE_FILE);
    Spot spot = pick_spot(false);

    if (file && file->names > 0 &&
        outcome(disk_link(volume.disk, spot.name, file->number),
                *spot.entry ? ERR_EXISTS : ERR_NONE)) {
        spot_fill(spot, file);
    }
}

static bool is_directory(const Node *node)
{
    return node && node->type == DISK_TYPE_DIRECTORY;
}

static Status expected_removal(const Node *node, bool as_directory)
{
    if (is_directory(node) != as_directory) {
        return as_directory ? ERR_NOT_DIRECTORY : ERR_IS_DIRECTORY;
    }
    return as_directory && node->size > 0 ? ERR_NOT_EMPTY : ERR_NONE;
}

static void step_remove(void)
{
    Spot spot = pick_spot(true);
    bool as_directory = is_directory(*spot.entry) != (random_below(10) == 0);
    uint64_t orphan;
    Status status = (as_directory ? disk_rmdir : disk_unlink)(
        volume.disk, spot.name, &orphan);

    assert_status(status, *spot.entry
                              ? expected_removal(*spot.entry, as_directory)
                              : ERR_NOT_FOUND);
    if (*spot.entry && status == ERR_NONE) {
        spot_unlink(spot, orphan);
    }
}

static bool contains(const Node *ancestor, const Node *directory)
{
    while (directory && directory != ancestor) {
        directory = directory->parent;
    }
    return directory != NULL;
}

static Status expected_rename(Spot from, Spot to)
{
    if (!*from.entry) {
        return ERR_NOT_FOUND;
    }
    if (contains(*from.entry, to.directory)) {
        return ERR_BAD_ARGUMENT;
    }
    if (!*to.entry || *to.entry == *from.entry) {
        return ERR_NONE;
    }
    return contains(*to.entry, from.directory)
               ? ERR_NOT_EMPTY
               : expected_removal(*to.entry, is_directory(*from.entry));
}

static void step_rename(void)
{
    Spot from = pick_spot(true);
    Spot to = pick_spot(random_below(2));
    uint64_t orphan;

    if (outcome(disk_rename(volume.disk, from.name, to.name, &orphan),
                expected_rename(from, to)) &&
        *from.entry && *from.entry != *to.entry) {
        if (*to.entry) {
            spot_unlink(to, orphan);
        }
        spot_fill(to, spot_vacate(from));
    }
}

static void step_destroy(void)
{
    for (Node *node = nodes; node < nodes + NODES; node++) {
        if (node->number && node->names == 0 && random_below(2)) {
            disk_release(volume.disk, &node->room);
            assert_ok(disk_destroy(volume.disk, node->number));
            node_forget(node);
        }
    }
}

static void step_write(void)
{
    Node *file = pick(DISK_TYPE_FILE);
    uint64_t offset = random_below(MAX_SIZE);
    size_t size = random_below(min_u64(MAX_SIZE - offset, 4 * BLOCK));
    char data[4 * BLOCK];
    size_t done;

    if (!file) {
        return;
    }
    memset(data, 1 + (int)random_below(255), size);
    disk_release(volume.disk, &file->room);
    if (outcome(
            disk_write(volume.disk, file->number, offset, data, size, &done),
            ERR_NONE)) {
        assert_int_equal(done, size);
    }
    memcpy(file->data + offset, data, done);
    file->size = done > 0 ? max_u64(file->size, offset + done) : file->size;
}

/* The reservation stays open, with more written than committed. */
static void step_append(void)
{
    Node *file = pick(DISK_TYPE_FILE);
    char byte = (char)(1 + random_below(255));

    if (!file || (!file->room.inode &&
                  !outcome(disk_reserve(volume.disk, file->number, file->size,
                                        3 * BLOCK, &file->room),
                           ERR_NONE))) {
        return;
    }

    uint64_t size =
        random_below(1 + min_u64(file->room.range.size, MAX_SIZE - file->size));

    scribble(file->room.range, byte);
    if (outcome(disk_commit(volume.disk, &file->room, size), ERR_NONE)) {
        memset(file->data + file->size, byte, size);
        file->size += size;
    }
}

static void step_truncate(void)
{
    Node *file = pick(DISK_TYPE_FILE);
    uint64_t size = random_below(MAX_SIZE);

    if (file) {
        size = random_below(3) ? size : align_down(size, BLOCK);
        disk_release(volume.disk, &file->room);
        assert_ok(disk_truncate(volume.disk, file->number, size));
        memset(file->data + size, 0, MAX_SIZE - size);
        file->size = size;
    }
}

static void compare_directory(const Node *directory)
{
    DiskListing entry = { .next = 0 };
    uint64_t count = 0;

    while (disk_list(volume.disk, directory->number, entry.next, &entry) ==
           ERR_NONE) {
        count++;
    }
    assert_int_equal(count, directory->names > 0 ? directory->size + 2 : 0);
    for (unsigned index = 0; index < NAMES; index++) {
        if (directory->entries[index]) {
            assert_int_equal(find(in(directory->number, names[index])),
                             directory->entries[index]->number);
        }
    }
}

static void compare_node(const Node *node)
{
    static char data[MAX_SIZE];
    size_t size;

    assert_int_equal(stat_of(node->number).size, node->size);
    if (is_directory(node)) {
        compare_directory(node);
        return;
    }
    assert_int_equal(stat_of(node->number).links, node->names);
    assert_ok(node->type == DISK_TYPE_FILE
                  ? volume_read(node->number, 0, data, sizeof(data), &size)
                  : disk_readlink(volume.disk, node->number, data, &size));
    assert_int_equal(size, node->size);
    assert_true(memcmp(data, node->data, size) == 0);
}

static void compare(void)
{
    uint64_t inodes = 0;

    for (Node *node = nodes; node < nodes + NODES; node++) {
        if (node->number) {
            compare_node(node);
            inodes++;
        }
    }
    assert_int_equal(disk_usage(volume.disk).inodes, inodes);
}

static void remount(void)
{
    volume_remount();
    for (Node *node = nodes; node < nodes + NODES; node++) {
        node->room = (DiskReservation){ 0 };
        if (node->names == 0) {
            node_forget(node);
        }
    }
}

static void take_step(bool growing)
{
    static void (*const steps[])(void) = {
        step_create, step_link,   step_remove,  step_rename,
        step_write,  step_append, step_destroy, step_truncate,
    };

    if (random_below(3) == 0) {
        (growing ? step_create : step_remove)();
    } else {
        steps[random_below(LENGTH_OF(steps))]();
    }
}

static void play(uint64_t seed)
{
    random_seed(seed);
    volume_format(150 + seed % 4 * 250);
    nodes[0] =
        (Node){ .number = DISK_ROOT, .type = DISK_TYPE_DIRECTORY, .names = 1 };
    for (unsigned step = 1; step <= STEPS; step++) {
        take_step(step / STEPS_PER_PHASE % 2 == 0);
        if (step % STEPS_PER_COMPARISON == 0) {
            compare();
            volume_save();
        }
        if (random_below(STEPS_PER_PHASE) == 0) {
            remount();
        }
    }
    for (Node *node = nodes; node < nodes + NODES; node++) {
        disk_release(volume.disk, &node->room);
        node_forget(node);
    }
    assert_volume_clean();
}

static void random_calls_agree_with_the_model(void **state)
{
    for (unsigned index = 0; index < NAMES; index++) {
        snprintf(names[index], sizeof(names[index]), "%0*u",
                 (int)(index * DISK_MAX_NAME / (NAMES - 1)), index);
    }
    play_seeds("disk-model", play, 0, rounds(4, 200));
}

static int tear_down(void **state)
{
    name_failed_seed(state);
    return volume_end(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(random_calls_agree_with_the_model, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
