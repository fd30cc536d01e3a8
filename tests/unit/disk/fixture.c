/*
 * A volume in the host's memory
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/unit/disk/fixture.h"

#include <sys/mman.h>

Volume volume;

static Saved latest;
static uint64_t latest_room;

/* Untouched pages cost nothing, which is not so with ASan's malloc. */
static uint8_t *map_zeros(uint64_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    assert_true(memory != MAP_FAILED);
    return memory;
}

static uint8_t *device_bytes(uint64_t address, uint64_t size)
{
    assert_true(range_fits(address, size, volume.size));
    return volume.memory + address;
}

static void device_read(void *context, uint64_t address, void *data,
                        size_t size)
{
    volume.reads++;
    memcpy(data, device_bytes(address, size), size);
}

static void device_write(void *context, uint64_t address, const void *data,
                         size_t size)
{
    memcpy(device_bytes(address, size), data, size);
}

static void device_clear(void *context, uint64_t address, uint64_t size)
{
    memset(device_bytes(address, size), 0, size);
}

static int64_t device_now(void *context)
{
    return ++volume.time;
}

int volume_end(void **state)
{
    if (volume.disk) {
        disk_unmount(volume.disk);
    }
    if (volume.memory) {
        munmap(volume.memory, volume.size);
    }
    volume = (Volume){ .time = volume.time };
    return 0;
}

static DiskDevice device_begin(uint64_t blocks)
{
    volume_end(NULL);
    volume.size = blocks * BLOCK;
    volume.memory = map_zeros(volume.size);
    return (DiskDevice){
        .size = volume.size,
        .read = device_read,
        .write = device_write,
        .clear = device_clear,
        .now = device_now,
    };
}

void volume_format(uint64_t blocks)
{
    DiskDevice device = device_begin(blocks);

    assert_ok(disk_format(&device, DISK_MIN_CACHE, &volume.disk));
}

static bool is_zero(const uint8_t *block)
{
    static const uint8_t zeros[BLOCK];

    return memcmp(block, zeros, BLOCK) == 0;
}

static void copy_blocks(uint8_t *to, const uint8_t *from, uint64_t size)
{
    for (uint64_t done = 0; done < size; done += BLOCK) {
        if (!is_zero(from + done)) {
            memcpy(to + done, from + done, BLOCK);
        }
    }
}

Status volume_mount(Saved saved, uint64_t blocks)
{
    DiskDevice device = device_begin(blocks);

    copy_blocks(volume.memory, saved.bytes, min_u64(saved.size, volume.size));
    return disk_mount(&device, DISK_MIN_CACHE, &volume.disk);
}

static Status save_piece(void *context, uint64_t offset, const void *data,
                         size_t size)
{
    assert_in_range(size, 1, DISK_SAVE_CHUNK);
    assert_true(range_fits(offset, size, latest_room));
    copy_blocks(latest.bytes + offset, data, size);
    return ERR_NONE;
}

Saved volume_save(void)
{
    if (latest.bytes) {
        munmap(latest.bytes, latest_room);
    }
    latest_room = volume.size;
    latest.bytes = map_zeros(latest_room);
    assert_ok(disk_save(volume.disk, save_piece, NULL, &latest.size));

    DiskReport report = disk_check(latest.bytes, latest.size);

    assert_string_equal(report.text, "sound");
    return latest;
}

void volume_remount(void)
{
    assert_ok(volume_mount(volume_save(), volume.size / BLOCK));
}

void assert_volume_clean(void)
{
    Saved saved = volume_save();

    for (uint64_t block = 1; block < volume.size / BLOCK; block++) {
        if (block != disk_bitmap_block(block / DISK_GROUP_BLOCKS) &&
            memcmp(volume.memory + block * BLOCK, saved.bytes + block * BLOCK,
                   BLOCK) != 0) {
            fail_msg("block %u holds what was not saved", (unsigned)block);
        }
    }
}

uint64_t free_blocks(void)
{
    return disk_usage(volume.disk).free_blocks;
}

DiskName in(uint64_t directory, const char *name)
{
    return (DiskName){ directory, name, strlen(name) };
}

DiskName top(const char *name)
{
    return in(DISK_ROOT, name);
}

DiskName numbered(uint64_t directory, unsigned number)
{
    static char name[16];

    snprintf(name, sizeof(name), "%u", number);
    return in(directory, name);
}

uint64_t make_file(DiskName name)
{
    uint64_t number;

    assert_ok(
        disk_create(volume.disk, name, DISK_TYPE_FILE | 0644, 0, &number));
    return number;
}

uint64_t make_directory(DiskName name)
{
    uint64_t number;

    assert_ok(
        disk_create(volume.disk, name, DISK_TYPE_DIRECTORY | 0755, 0, &number));
    return number;
}

uint64_t find(DiskName name)
{
    uint64_t number;

    assert_ok(disk_lookup(volume.disk, name, &number));
    return number;
}

DiskInode stat_of(uint64_t number)
{
    DiskInode inode;

    assert_ok(disk_stat(volume.disk, number, &inode));
    return inode;
}

void erase(DiskName name)
{
    uint64_t orphan;
    Status status = disk_unlink(volume.disk, name, &orphan);

    if (status == ERR_IS_DIRECTORY) {
        status = disk_rmdir(volume.disk, name, &orphan);
    }
    assert_ok(status);
    if (orphan) {
        assert_ok(disk_destroy(volume.disk, orphan));
    }
}

static char *bytes_of(uint64_t size, char byte)
{
    char *bytes = malloc(size + 1);

    assert_non_null(bytes);
    return memset(bytes, byte, size);
}

Status volume_read(uint64_t number, uint64_t offset, void *data, size_t size,
                   size_t *done)
{
    DiskRange range;

    *done = 0;
    do {
        char *to = (char *)data + *done;

        TRY(disk_map(volume.disk, number, offset + *done, &range));
        range.size = min_u64(range.size, size - *done);
        if (range.address == DISK_HOLE) {
            memset(to, 0, range.size);
        } else {
            device_read(NULL, range.address, to, range.size);
        }
        *done += range.size;
    } while (range.size > 0 && *done < size);
    return ERR_NONE;
}

void fill(uint64_t number, uint64_t offset, uint64_t size, char byte)
{
    char *data = bytes_of(size, byte);
    size_t done;

    assert_ok(disk_write(volume.disk, number, offset, data, size, &done));
    assert_int_equal(done, size);
    free(data);
}

void assert_filled(uint64_t number, uint64_t offset, uint64_t size, char byte)
{
    char *expected = bytes_of(size, byte);
    char *data = bytes_of(size, (char)~byte);
    size_t done;

    assert_ok(volume_read(number, offset, data, size, &done));
    assert_int_equal(done, size);
    assert_true(memcmp(data, expected, size) == 0);
    free(data);
    free(expected);
}

void scribble(DiskRange range, char byte)
{
    memset(device_bytes(range.address, range.size), byte, range.size);
}
