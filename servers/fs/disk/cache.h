/*
 * A write-back cache of metadata blocks
 *
 * The least recently used block makes room, so a pointer stays valid until
 * DISK_MIN_CACHE other blocks have been asked for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DISK_CACHE_H
#define DISK_CACHE_H

#include "servers/fs/disk/disk.h"

typedef struct CacheEntry {
    uint64_t block;
    struct CacheEntry *next_in_bucket;
    Link age;
    bool dirty;
} CacheEntry;

typedef struct Cache {
    const DiskDevice *device;
    CacheEntry *entries;
    uint8_t *data;
    CacheEntry **buckets; /* as many as there are entries */
    size_t size;
    size_t filled; /* later entries have never been touched */
    List oldest_first;
    List dropped;
    uint64_t write_backs;
} Cache;

Status cache_init(Cache *cache, const DiskDevice *device, size_t size);
void cache_destroy(Cache *cache);

const void *cache_read(Cache *cache, uint64_t block);
void *cache_edit(Cache *cache, uint64_t block);

/* Forgets a block without writing it. */
void cache_drop(Cache *cache, uint64_t block);

void cache_flush(Cache *cache);

#endif
