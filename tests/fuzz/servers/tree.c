/*
 * The disk files that the file server begins with
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/tree.h"

#include "abi/file.h"
#include "tests/unit/disk/fixture.h"

static void furnish(uint64_t directory)
{
    uint64_t number = make_file(in(directory, "a"));

    fill(number, 0, TREE_RUN, TREE_BYTE);
    fill(number, 4 * BLOCK, TREE_RUN, TREE_BYTE);
    make_file(in(make_directory(in(directory, "d")), "b"));
    assert_ok(
        disk_symlink(volume.disk, in(directory, "link"), "d/..", 4, &number));
    assert_ok(disk_create(volume.disk, in(directory, "fifo"), DISK_TYPE_FIFO, 0,
                          &number));
    assert_ok(disk_create(volume.disk, in(directory, "null"), DISK_TYPE_DEVICE,
                          DEVICE_NULL, &number));
}

Tree tree_make(uint64_t capacity, bool is_root)
{
    volume_format(capacity / BLOCK);
    if (is_root) {
        make_directory(top("home"));
        furnish(DISK_ROOT);
        furnish(make_directory(top("jail")));
    }

    Saved saved = volume_save();

    return (Tree){ memcpy(malloc(saved.size), saved.bytes, saved.size),
                   saved.size };
}
