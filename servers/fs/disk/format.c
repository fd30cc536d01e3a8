/*
 * The rules of the format that reading, writing and checking share
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/format.h"

#include <string.h>

#define BLOCK_WORDS (DISK_BLOCK_SIZE / sizeof(uint64_t))

#define CHECKSUM_FACTOR UINT64_C(0x9e3779b97f4a7c15)
#define CHECKSUM_ROTATION 29

#define FNV_OFFSET_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)
#define NAME_HASH_BITS (DISK_INDEX_BITS - DISK_SERIAL_BITS)

/* One-to-one in either argument, so a change to one word always shows. */
static uint64_t checksum_mix(uint64_t state, uint64_t word)
{
    uint64_t product = (state ^ word) * CHECKSUM_FACTOR;

    return product << CHECKSUM_ROTATION | product >> (64 - CHECKSUM_ROTATION);
}

/* Four lanes keep the host's multiplier busy. */
static uint64_t checksum_block(const uint64_t *words)
{
    uint64_t a = 0;
    uint64_t b = 0;
    uint64_t c = 0;
    uint64_t d = 0;

    for (size_t index = 0; index < BLOCK_WORDS; index += 4) {
        a = checksum_mix(a, words[index]);
        b = checksum_mix(b, words[index + 1]);
        c = checksum_mix(c, words[index + 2]);
        d = checksum_mix(d, words[index + 3]);
    }
    return checksum_mix(checksum_mix(checksum_mix(checksum_mix(0, a), b), c),
                        d);
}

uint64_t format_checksum(uint64_t first_block, const uint64_t *words,
                         uint64_t blocks)
{
    uint64_t sum = 0;

    for (uint64_t index = 0; index < blocks; index++) {
        uint64_t weight = 2 * (first_block + index) + 1;

        sum += weight * checksum_block(words + index * BLOCK_WORDS);
    }
    return sum;
}

uint64_t format_name_index(const char *text, size_t length)
{
    uint64_t hash = FNV_OFFSET_BASIS;

    for (size_t index = 0; index < length; index++) {
        hash = (hash ^ (uint8_t)text[index]) * FNV_PRIME;
    }
    return hash >> (64 - NAME_HASH_BITS) << DISK_SERIAL_BITS;
}

Status format_check_name(const char *text, size_t length)
{
    if (length == 0) {
        return ERR_NOT_FOUND;
    }
    if (length > DISK_MAX_NAME) {
        return ERR_NAME_TOO_LONG;
    }
    for (size_t index = 0; index < length; index++) {
        if (text[index] == '/' || text[index] == '\0') {
            return ERR_BAD_ARGUMENT;
        }
    }
    return ERR_NONE;
}

bool format_is_dot_or_dot_dot(const char *text, size_t length)
{
    return (length == 1 || length == 2) && text[0] == '.' &&
           text[length - 1] == '.';
}

bool format_is_mode(uint32_t mode)
{
    switch (mode & ~DISK_PERMISSION_MASK) {
    case DISK_TYPE_FIFO:
    case DISK_TYPE_DEVICE:
    case DISK_TYPE_DIRECTORY:
    case DISK_TYPE_FILE:
    case DISK_TYPE_SYMLINK:
    case DISK_TYPE_SOCKET:
        return true;
    default:
        return false;
    }
}

Status format_check_superblock(const DiskSuperblock *superblock)
{
    if (memcmp(superblock->magic, DISK_MAGIC, sizeof(superblock->magic)) != 0 ||
        superblock->version != (uint32_t)~superblock->version_complement) {
        return ERR_DAMAGED;
    }
    if (superblock->version > DISK_VERSION) {
        return ERR_NEWER_FORMAT;
    }

    bool sound = superblock->version == DISK_VERSION &&
                 superblock->capacity >= DISK_MIN_BLOCKS &&
                 superblock->capacity <= DISK_MAX_BLOCKS &&
                 superblock->length <= superblock->capacity &&
                 superblock->used < superblock->length &&
                 superblock->tree < superblock->length &&
                 superblock->next_inode <= DISK_MAX_NEXT_INODE;

    return sound ? ERR_NONE : ERR_DAMAGED;
}
