/*
 * A write-back cache of metadata blocks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/cache.h"

#include <stdlib.h>

Status cache_init(Cache *cache, const DiskDevice *device, size_t size)
{
    size = max_u64(size, DISK_MIN_CACHE);
    *cache = (Cache){
        .device = device,
        .entries = malloc(size * sizeof(CacheEntry)),
        .data = malloc(size * DISK_BLOCK_SIZE),
        .buckets = calloc(size, sizeof(CacheEntry *)),
        .size = size,
    };
    return cache->entries && cache->data && cache->buckets ? ERR_NONE
                                                           : ERR_NO_MEMORY;
}

void cache_destroy(Cache *cache)
{
    free(cache->entries);
    free(cache->data);
    free(cache->buckets);
}

static void *entry_data(const Cache *cache, const CacheEntry *entry)
{
    return cache->data + (size_t)(entry - cache->entries) * DISK_BLOCK_SIZE;
}

static void entry_write_back(Cache *cache, CacheEntry *entry)
{
    if (entry->dirty) {
        cache->device->write(cache->device->context,
                             entry->block * DISK_BLOCK_SIZE,
                             entry_data(cache, entry), DISK_BLOCK_SIZE);
        entry->dirty = false;
        cache->write_backs++;
    }
}

/* The pointer that leads to a block's entry, or that ends its bucket */
static CacheEntry **cache_search(const Cache *cache, uint64_t block)
{
    CacheEntry **place = &cache->buckets[block % cache->size];

    while (*place && (*place)->block != block) {
        place = &(*place)->next_in_bucket;
    }
    return place;
}

void cache_drop(Cache *cache, uint64_t block)
{
    CacheEntry **place = cache_search(cache, block);
    CacheEntry *entry = *place;

    if (entry) {
        *place = entry->next_in_bucket;
        link_remove(&entry->age);
        list_append(&cache->dropped, &entry->age);
    }
}

static CacheEntry *cache_take_entry(Cache *cache)
{
    if (list_is_empty(&cache->dropped) && cache->filled < cache->size) {
        return &cache->entries[cache->filled++];
    }
    if (list_is_empty(&cache->dropped)) {
        CacheEntry *oldest =
            CONTAINER_OF(cache->oldest_first.first, CacheEntry, age);

        entry_write_back(cache, oldest);
        cache_drop(cache, oldest->block);
    }

    CacheEntry *entry = CONTAINER_OF(cache->dropped.first, CacheEntry, age);

    link_remove(&entry->age);
    return entry;
}

static CacheEntry *cache_load(Cache *cache, uint64_t block)
{
    CacheEntry *entry = cache_take_entry(cache);

    *entry = (CacheEntry){ .block = block };
    *cache_search(cache, block) = entry;
    cache->device->read(cache->device->context, block * DISK_BLOCK_SIZE,
                        entry_data(cache, entry), DISK_BLOCK_SIZE);
    return entry;
}

static inline CacheEntry *cache_fetch(Cache *cache, uint64_t block)
{
    CacheEntry *entry = *cache_search(cache, block) ?: cache_load(cache, block);

    if (cache->oldest_first.last != &entry->age) {
        link_remove(&entry->age);
        list_append(&cache->oldest_first, &entry->age);
    }
    return entry;
}

const void *cache_read(Cache *cache, uint64_t block)
{
    return entry_data(cache, cache_fetch(cache, block));
}

void *cache_edit(Cache *cache, uint64_t block)
{
    CacheEntry *entry = cache_fetch(cache, block);

    entry->dirty = true;
    return entry_data(cache, entry);
}

void cache_flush(Cache *cache)
{
    LIST_FOR_EACH (entry, &cache->oldest_first, CacheEntry, age) {
        entry_write_back(cache, entry);
    }
}
