/*
 * A volume in the host's memory, with the smallest cache, and short words for
 * the calls that a test expects to succeed
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_DISK_FIXTURE_H
#define TESTS_UNIT_DISK_FIXTURE_H

#include "servers/fs/disk/check.h"
#include "servers/fs/disk/disk.h"
#include "tests/unit/assertions.h"
#include "tests/unit/random.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BLOCK DISK_BLOCK_SIZE

typedef struct Volume {
    Disk *disk;
    uint8_t *memory;
    uint64_t size;
    int64_t time;   /* advances whenever it is read */
    uint64_t reads; /* of the device */
} Volume;

/* A disk file */
typedef struct Saved {
    uint8_t *bytes;
    uint64_t size;
} Saved;

extern Volume volume;

/* Each of these ends the volume before it. */
void volume_format(uint64_t blocks);
Status volume_mount(Saved saved, uint64_t blocks);
int volume_end(void **state);

#define DISK_TEST(function) cmocka_unit_test_teardown(function, volume_end)

/* The file is checked, and lasts until the next save. */
Saved volume_save(void);

/* Saves, and mounts what was saved. */
void volume_remount(void);

/* Also verifies what no file shows: the zeros of the device's free blocks. */
void assert_volume_clean(void);

uint64_t free_blocks(void);

DiskName in(uint64_t directory, const char *name);
DiskName top(const char *name);

/* A name that lasts until the next call */
DiskName numbered(uint64_t directory, unsigned number);

uint64_t make_file(DiskName name);
uint64_t make_directory(DiskName name);
uint64_t find(DiskName name);
DiskInode stat_of(uint64_t number);

/* Unlinks a file or removes a directory, and destroys the orphan. */
void erase(DiskName name);

/* Reads through disk_map, as a client does through its windows. */
Status volume_read(uint64_t number, uint64_t offset, void *data, size_t size,
                   size_t *done);

void fill(uint64_t number, uint64_t offset, uint64_t size, char byte);
void assert_filled(uint64_t number, uint64_t offset, uint64_t size, char byte);

/* What a client does with its window */
void scribble(DiskRange range, char byte);

#endif
