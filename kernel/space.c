/*
 * The address space of a VPE on a paged core (thesis 5.9.3, 5.11)
 *
 * The kernel finds a table by its own records and never by an entry in DRAM.
 * All that it reads back are the counts of grants, which no core can reach.
 * Tables last as long as their VPE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/grants.h"
#include "memory.h"
#include "pool.h"
#include "quota.h"
#include "space.h"
#include "util/string.h"
#include "util/x86.h"

#define PAGE LAYOUT_PAGE_SIZE
#define BUCKETS 4096

/* Page tables have the levels from 0 to the root's. */
#define ROOT_LEVEL 3
#define GRANT_LEVEL 4

/* Marked as used from the start, since the core cannot write to its tables */
#define PRESENT (X86_PAGE_PRESENT | X86_PAGE_USED)

static Table *buckets[BUCKETS];

void spaces_init(void)
{
    memset(buckets, 0, sizeof(buckets));
}

static inline Table **link_to(const Vpe *vpe, unsigned level, uint64_t index)
{
    const unsigned spread = 1237;
    Table **link =
        &buckets[((vpe->info.id * 8ULL + level) * spread + index) % BUCKETS];

    while (*link && ((*link)->vpe != vpe || (*link)->level != level ||
                     (*link)->index != index)) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

static Table *table_create(Vpe *vpe, unsigned level, uint64_t index)
{
    Table *table = pool_take(&table_pool);

    *link_to(vpe, level, index) = table;
    table->vpe = vpe;
    table->level = level;
    table->index = index;
    table->frame = memory_take_page(vpe->quota);
    list_append(&vpe->space.tables, &table->in_space);
    quota_charge(vpe->quota, (Resources){ .objects = 1 });
    return table;
}

void space_free_table(Table *table)
{
    Vpe *vpe = table->vpe;

    *link_to(vpe, table->level, table->index) = table->next_in_bucket;
    link_remove(&table->in_space);
    memory_return(vpe->quota, (Frames){ table->frame, 1 });
    quota_refund(vpe->quota, (Resources){ .objects = 1 });
    pool_return(&table_pool, table);
}

static void write_entries(uint64_t frame, uint64_t index, const void *entries,
                          size_t entry_size, uint64_t count)
{
    dtu_write(memory_dram(), frame * PAGE + index * entry_size, entries,
              entry_size * count);
}

static void write_entry(uint64_t frame, uint64_t index, uint64_t entry)
{
    write_entries(frame, index, &entry, sizeof(entry), 1);
}

static const Table *need_grant_leaf(Vpe *vpe, uint64_t index)
{
    const Table *leaf = *link_to(vpe, GRANT_LEVEL, index);

    if (!leaf) {
        leaf = table_create(vpe, GRANT_LEVEL, index);
        write_entries(vpe->space.grants, index, &leaf->frame,
                      sizeof(leaf->frame), 1);
    }
    return leaf;
}

static void count_grants(Vpe *vpe, Frames frames, unsigned rights, int change)
{
    static FrameGrant grants[GRANTS_PER_LEAF];
    const int writers = rights & RIGHT_WRITE ? change : 0;

    while (frames.count > 0) {
        const Table *leaf =
            need_grant_leaf(vpe, frames.first / GRANTS_PER_LEAF);
        uint64_t index = frames.first % GRANTS_PER_LEAF;
        uint64_t count = min_u64(frames.count, GRANTS_PER_LEAF - index);

        dtu_read(memory_dram(), leaf->frame * PAGE + index * sizeof(*grants),
                 grants, count * sizeof(*grants));
        for (uint64_t i = 0; i < count; i++) {
            grants[i].readers += change;
            grants[i].writers += writers;
        }
        write_entries(leaf->frame, index, grants, sizeof(*grants), count);
        frames.first += count;
        frames.count -= count;
    }
}

static uint64_t physical(uint64_t frame)
{
    return LAYOUT_DRAM_WINDOW + frame * PAGE;
}

/* The number of the table of a level that covers an address */
static uint64_t index_at(uint64_t address, unsigned level)
{
    return address / LAYOUT_MAP_SPAN >> 9 * level;
}

static Table *page_table_create(Vpe *vpe, unsigned level, uint64_t index)
{
    Table *table = table_create(vpe, level, index);

    count_grants(vpe, (Frames){ table->frame, 1 }, RIGHT_READ, 1);
    return table;
}

Table *space_find_table(const Vpe *vpe, uint64_t address)
{
    return *link_to(vpe, 0, index_at(address, 0));
}

static Table *need_table(Vpe *vpe, uint64_t address)
{
    Table *table = space_find_table(vpe, address);
    uint64_t above = vpe->space.root;

    if (table) {
        return table;
    }
    for (unsigned level = ROOT_LEVEL; level-- > 0;) {
        uint64_t index = index_at(address, level);

        table = *link_to(vpe, level, index);
        if (!table) {
            table = page_table_create(vpe, level, index);
            write_entry(above, index % X86_TABLE_ENTRIES,
                        physical(table->frame) | PRESENT | X86_PAGE_WRITABLE |
                            X86_PAGE_USER);
        }
        above = table->frame;
    }
    return table;
}

/* Each page table may need a leaf of grants, as the frames do. */
Resources space_table_cost(uint64_t pages)
{
    uint64_t spans = align_up(pages, X86_TABLE_ENTRIES) / X86_TABLE_ENTRIES;
    uint64_t tables = 2 * (spans + ROOT_LEVEL - 1) + spans + 1;

    return (Resources){ .memory = tables * PAGE, .objects = tables };
}

/* Writes `entry` and those for the next frames; or zeros, if it is zero. */
static void write_pages(Vpe *vpe, uint64_t address, uint64_t pages,
                        uint64_t entry)
{
    static uint64_t entries[X86_TABLE_ENTRIES];
    const uint64_t step = entry ? PAGE : 0;

    while (pages > 0) {
        uint64_t index = address / PAGE % X86_TABLE_ENTRIES;
        uint64_t count = min_u64(pages, X86_TABLE_ENTRIES - index);

        for (uint64_t i = 0; i < count; i++, entry += step) {
            entries[i] = entry;
        }
        write_entries(need_table(vpe, address)->frame, index, entries,
                      sizeof(*entries), count);
        address += count * PAGE;
        pages -= count;
    }
}

static uint64_t page_flags(unsigned rights)
{
    return PRESENT | (rights & RIGHT_WRITE ? X86_PAGE_WRITABLE : 0) |
           (rights & RIGHT_EXECUTE ? 0 : X86_PAGE_NO_EXECUTE) |
           (rights & SPACE_HELPER_ONLY ? 0 : X86_PAGE_USER);
}

/* The core runs meanwhile, so a frame is granted before its page appears. */
void space_map(Vpe *vpe, uint64_t address, Frames frames, unsigned rights)
{
    count_grants(vpe, frames, rights, 1);
    write_pages(vpe, address, frames.count,
                physical(frames.first) | page_flags(rights));
}

/*
 * A core on another thread may have read an entry and be about to have its
 * frame checked. The flush waits for that, or the access would be lost instead
 * of faulting.
 */
void space_unmap(Vpe *vpe, uint64_t address, uint64_t pages)
{
    if (vpe_is_alive(vpe)) {
        write_pages(vpe, address, pages, 0);
        dtu_flush_tlbs(vpe->element);
    }
}

/* A VPE that has ended has lost all its grants at once, when it was stopped. */
void space_withdraw(Vpe *vpe, Frames frames, unsigned rights)
{
    if (vpe_is_alive(vpe)) {
        count_grants(vpe, frames, rights, -1);
    }
}

void space_flush(const Vpe *vpe)
{
    if (vpe_is_alive(vpe)) {
        dtu_flush_tlbs(vpe->element);
    }
}

uint64_t space_grants_pages(void)
{
    uint64_t leaves = memory_size_with_swap() / PAGE / GRANTS_PER_LEAF + 1;

    return align_up(leaves * sizeof(uint32_t), PAGE) / PAGE;
}

void space_create(Vpe *vpe, uint64_t grants_frame)
{
    const unsigned rights = RIGHT_READ | RIGHT_WRITE;
    const uint64_t set_pages = LAYOUT_DTU_SET_SIZE / PAGE;

    vpe->space.grants = grants_frame;
    vpe->space.root = page_table_create(vpe, ROOT_LEVEL, 0)->frame;
    write_entry(vpe->space.root, LAYOUT_PAGE_TABLES_SLOT,
                physical(vpe->space.root) |
                    page_flags(RIGHT_READ | SPACE_HELPER_ONLY));
    write_pages(vpe, LAYOUT_DTU_PROGRAM, set_pages,
                LAYOUT_DTU_PROGRAM | page_flags(rights));
    write_pages(vpe, LAYOUT_DTU_HELPER, set_pages,
                LAYOUT_DTU_HELPER | page_flags(rights | SPACE_HELPER_ONLY));
}
