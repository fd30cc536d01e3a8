/*
 * Mounting, formatting and saving a volume
 *
 * The superblock and the bitmaps live in memory while it is mounted, and go
 * from there straight into the disk file.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/volume.h"

#include "servers/fs/disk/format.h"

#include <stdlib.h>
#include <string.h>

#define CHUNK_BLOCKS (DISK_SAVE_CHUNK / DISK_BLOCK_SIZE)

static Status volume_open(const DiskDevice *device, size_t cache_blocks,
                          DiskSuperblock superblock, Disk **result)
{
    superblock.capacity =
        min_u64(device->size / DISK_BLOCK_SIZE, DISK_MAX_BLOCKS);
    if (superblock.capacity < max_u64(superblock.length, DISK_MIN_BLOCKS)) {
        return ERR_NO_SPACE;
    }

    Disk *disk = malloc(sizeof(*disk));

    if (!disk) {
        return ERR_NO_MEMORY;
    }
    *disk = (Disk){
        .device = *device,
        .tree = { &disk->cache, &disk->space, .root = superblock.tree },
        .next_inode = superblock.next_inode,
        .inodes = superblock.inodes,
        .orphans = superblock.orphans,
    };
    if (cache_init(&disk->cache, &disk->device, cache_blocks) != ERR_NONE ||
        space_init(&disk->space, &disk->device, &superblock) != ERR_NONE) {
        disk_unmount(disk);
        return ERR_NO_MEMORY;
    }
    *result = disk;
    return ERR_NONE;
}

Status disk_mount(const DiskDevice *device, size_t cache_blocks, Disk **disk)
{
    DiskSuperblock superblock;

    if (device->size < sizeof(superblock)) {
        return ERR_NO_SPACE;
    }
    device->read(device->context, 0, &superblock, sizeof(superblock));
    TRY(format_check_superblock(&superblock));
    TRY(volume_open(device, cache_blocks, superblock, disk));
    inode_destroy_orphans(*disk);
    return ERR_NONE;
}

Status disk_format(const DiskDevice *device, size_t cache_blocks, Disk **disk)
{
    DiskSuperblock superblock = { .next_inode = DISK_ROOT };
    DiskInode root = {
        .mode = DISK_TYPE_DIRECTORY | 0755,
        .links = 2,
        .parent = DISK_ROOT,
    };

    TRY(volume_open(device, cache_blocks, superblock, disk));
    tree_plant(&(*disk)->tree);
    inode_add(*disk, root);
    return ERR_NONE;
}

void disk_unmount(Disk *disk)
{
    cache_destroy(&disk->cache);
    space_destroy(&disk->space);
    free(disk);
}

uint64_t disk_generation(const Disk *disk)
{
    return disk->generation;
}

DiskUsage disk_usage(const Disk *disk)
{
    uint64_t unused = disk->space.free_count;

    LIST_FOR_EACH (reservation, &disk->reservations, DiskReservation, link) {
        unused += reservation->blocks.count;
    }
    return (DiskUsage){
        .blocks = disk->space.capacity,
        .free_blocks = unused - min_u64(unused, SPACE_SPARE_BLOCKS),
        .inodes = disk->inodes,
    };
}

uint64_t disk_unreserved_blocks(const Disk *disk)
{
    return space_available(&disk->space);
}

typedef struct Save {
    Disk *disk;
    DiskSink *sink;
    void *context;
    uint64_t checksum;
    uint64_t length;
    union {
        DiskSuperblock superblock;
        uint64_t words[DISK_SAVE_CHUNK / sizeof(uint64_t)];
    } chunk;
} Save;

static Status save_blocks(Save *save, DiskExtent blocks, const uint64_t *words)
{
    save->checksum += format_checksum(blocks.start, words, blocks.count);
    save->length = max_u64(save->length, blocks.start + blocks.count);
    return save->sink(save->context, blocks.start * DISK_BLOCK_SIZE, words,
                      blocks.count * DISK_BLOCK_SIZE);
}

/* Reads used blocks, without what clients have written but not committed. */
static void save_read_chunk(Save *save, DiskExtent blocks)
{
    Disk *disk = save->disk;
    uint64_t address = blocks.start * DISK_BLOCK_SIZE;
    uint64_t size = blocks.count * DISK_BLOCK_SIZE;

    disk->device.read(disk->device.context, address, &save->chunk, size);
    LIST_FOR_EACH (reservation, &disk->reservations, DiskReservation, link) {
        if (reservation->range.address - address < size) {
            DiskRange tail = data_reserved_tail(disk, reservation);

            memset((char *)&save->chunk + (tail.address - address), 0,
                   tail.size);
        }
    }
}

static Status save_used_blocks(Save *save)
{
    const Space *space = &save->disk->space;

    for (DiskExtent run = space_next_used(space, 0); run.count > 0;
         run = space_next_used(space, run.start + run.count)) {
        for (uint64_t done = 0; done < run.count; done += CHUNK_BLOCKS) {
            DiskExtent chunk = {
                .start = run.start + done,
                .count = min_u64(run.count - done, CHUNK_BLOCKS),
            };

            save_read_chunk(save, chunk);
            TRY(save_blocks(save, chunk, save->chunk.words));
        }
    }
    return ERR_NONE;
}

static Status save_bitmaps(Save *save)
{
    const uint64_t *bitmap = save->disk->space.used;

    for (uint64_t group = 0; disk_bitmap_block(group) < save->length; group++) {
        TRY(save_blocks(save, (DiskExtent){ disk_bitmap_block(group), 1 },
                        bitmap));
        bitmap += DISK_BLOCK_SIZE / sizeof(*bitmap);
    }
    return ERR_NONE;
}

static Status save_superblock(Save *save)
{
    const Disk *disk = save->disk;

    memset(&save->chunk, 0, DISK_BLOCK_SIZE);
    save->chunk.superblock = (DiskSuperblock){
        .magic = DISK_MAGIC,
        .version = DISK_VERSION,
        .version_complement = ~(uint32_t)DISK_VERSION,
        .length = save->length,
        .capacity = disk->space.capacity,
        .used = disk->space.used_count,
        .tree = disk->tree.root,
        .next_inode = disk->next_inode,
        .inodes = disk->inodes,
        .orphans = disk->orphans,
    };
    save->chunk.superblock.checksum =
        save->checksum + format_checksum(0, save->chunk.words, 1);
    return save->sink(save->context, 0, &save->chunk, DISK_BLOCK_SIZE);
}

Status disk_save(Disk *disk, DiskSink *sink, void *context, uint64_t *length)
{
    Save save = { .disk = disk, .sink = sink, .context = context };

    cache_flush(&disk->cache);
    TRY(save_used_blocks(&save));
    TRY(save_bitmaps(&save));
    TRY(save_superblock(&save));
    *length = save.length * DISK_BLOCK_SIZE;
    return ERR_NONE;
}
