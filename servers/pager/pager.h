/*
 * The pager (thesis 5.9.4): address spaces, their regions, and what backs those
 *
 * The pager's tables say what a page holds. The kernel's mappings are only a
 * cache of them, which a fault refills, so unmapping is always safe. Every
 * change unmaps first, and changes nothing if that fails.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_PAGER_H
#define PAGER_PAGER_H

#include "abi/layout.h"
#include "abi/pager.h"
#include "servers/payer/payer.h"
#include "skerry/capability.h"
#include "skerry/gate.h"
#include "skerry/syscall.h"
#include "util/intervals.h"
#include "util/list.h"

#define PAGE ((uint64_t)LAYOUT_PAGE_SIZE)
#define SPAN ((uint64_t)LAYOUT_MAP_SPAN)
#define SPAN_PAGES (SPAN / PAGE)

/* Addresses, offsets or numbers, from `start` up to `end` */
typedef struct Range {
    uint64_t start;
    uint64_t end;
} Range;

#define EVERYTHING ((Range){ LAYOUT_START_INFO, LAYOUT_PAGED_END })

static inline uint64_t range_size(Range range)
{
    return range.end - range.start;
}

static inline Range range_clip(Range range, Range bounds)
{
    return (Range){ max_u64(range.start, bounds.start),
                    min_u64(range.end, bounds.end) };
}

static inline bool status_is_exhaustion(Status status)
{
    return status == ERR_NO_MEMORY || status == ERR_MEMORY_QUOTA ||
           status == ERR_OBJECT_QUOTA || status == ERR_NO_FREE_SELECTOR ||
           status == ERR_TOO_MANY_FILES;
}

/* account.c */

/* A space is refused before its payer is, so that its siblings can go on. */
#define PAYER_RATIO 64

/* What a space has taken. It lasts while clones still use any of that. */
typedef struct Account {
    unsigned holders;
    Payer *payer;
    uint64_t frames; /* in its tables, shared or not */
    uint64_t heap;   /* bytes of the pager's own memory */
    uint64_t files;  /* that it was the first to map */
} Account;

/* Whether an account that has `own` of the stock may take `amount` more */
bool account_may_take(const Account *account, const Stock *stock, uint64_t own,
                      uint64_t amount);

/* `unused` is what the pager has left of its own memory. */
void accounts_start(uint64_t unused);

Account *account_create(Payer *payer);
Account *account_hold(Account *account);
void account_release(Account *account);

/* As calloc and free, but charged. NULL if the account may have no more. */
void *account_allocate(Account *account, size_t size);
void account_free(Account *account, void *memory, size_t size);

/* Makes room in a set for `needed` entries in all, which may move them. */
Status account_grow(Account *account, Intervals *set, size_t *capacity,
                    size_t needed);

/* frame.c */

/* A page of the pool, by number. Zero is none. */
typedef uint32_t Frame;

extern MemoryGate frame_pool;
extern Stock frame_stock; /* in bytes, without frame zero */

Status frames_start(void);

/* Takes up to `wanted` frames in a row, all zeros. Returns how many. */
size_t frames_take(const Account *account, size_t wanted, Frame *first);

/* Both fill frames in a row. */
#define FRAMES_BUFFER_SIZE (16 * PAGE) /* the most for the second */
Status frames_copy(Frame to, const Frame *from, size_t count);
Status frames_load(Frame first, MemoryGate *memory, uint64_t offset,
                   uint64_t size);

/* Gives back frames of one payer that nobody else holds or has mapped. */
void frames_free(Frame first, size_t count);

void frame_hold(Frame frame);
bool frame_is_shared(Frame frame);

/* Empties the entries, and returns how many of them held a frame. */
size_t frames_release(Frame *entries, size_t count);

/* table.c */

/* The frames of an aligned 2 MiB, which is as much as one MAP can cover */
typedef struct Span {
    uint64_t start;
    size_t count; /* of the entries that hold a frame */
    Range used;   /* none outside these addresses does */
    Frame frames[SPAN_PAGES];
} Span;

typedef struct TableEntry {
    Interval range;
    Span *span;
} TableEntry;

typedef struct Table {
    Account *account;
    Intervals spans; /* of TableEntry */
    size_t capacity;
} Table;

static inline Table table_empty(Account *account)
{
    return (Table){ account, .spans.entry_size = sizeof(TableEntry) };
}

static inline Range span_range(const Span *span)
{
    return (Range){ span->start, span->start + SPAN };
}

static inline Frame *span_entry(Span *span, uint64_t address)
{
    return &span->frames[(address - span->start) / PAGE];
}

/* The first span that overlaps these addresses, or NULL */
Span *table_first(const Table *table, uint64_t start, uint64_t end);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_SPAN(span, table, within)                                    \
    for (Span *span = table_first(table, (within).start, (within).end); span; \
         span = table_first(table, span->start + SPAN, (within).end))
/* NOLINTEND(bugprone-macro-parentheses) */

/* Finds the address's span, or makes it. */
Status table_reach(Table *table, uint64_t address, Span **span);

/* Takes over frames in a row, in place of those that were there. */
void table_set(Table *table, Span *span, Range range, Frame first);

void table_clear(Table *table, Range range);

/* Frees the empty spans in the range for which `is_unused` holds. */
void table_prune(Table *table, Range range,
                 bool (*is_unused)(const Table *table, Range span));

/* A move cannot fail once it is prepared. Its destination must be clear. */
Status table_prepare_move(Table *table, Range from, uint64_t to);
void table_move(Table *table, Range from, uint64_t to);

/* Has a span share another's frames in a range, where it has none itself. */
void table_share(Table *table, Span *span, Span *source, Range range);

void table_destroy(Table *table);

/* file.c */

typedef struct MappedFile {
    unsigned holders;
    uint64_t ticket;
    uint32_t handle; /* in the pager's session with the file server */
    uint8_t server;  /* which of those sessions */
    bool is_writable;
    Account *account;
    List leases;
    List large_leases; /* of those; the newest last */
    Link link;
} MappedFile;

/* Frames of the file server's. It may have revoked them at any time. */
typedef struct Lease {
    MemoryGate memory;
    Range offsets; /* in the file */
    unsigned rights;
    const MappedFile *file; /* NULL while it is unused */
    Link in_file;
    Link in_search; /* the file's large leases, or a bucket of small ones */
    Link in_line;   /* to be used again */
} Lease;

Status mapped_file_open(Account *account, uint64_t ticket, MappedFile **file);
void mapped_file_release(MappedFile *file);

Status lease_find(MappedFile *file, uint64_t offset, bool for_writing,
                  Lease **lease);
void lease_drop(Lease *lease);

/* region.c */

/* Anonymous memory that clones share. Its table goes by offsets. */
typedef struct SharedMemory {
    unsigned holders;
    Table table;
} SharedMemory;

#define NO_PADDING UINT64_MAX

/*
 * A part of a dataspace (thesis 5.9.4) at its addresses. With neither `file`
 * nor `memory`, it is private anonymous memory.
 */
typedef struct Region {
    Interval range;
    uint8_t rights;
    bool is_shared;
    MappedFile *file;
    SharedMemory *memory;
    uint64_t offset;  /* of its start, in either of those */
    uint64_t padding; /* the offset in the file from which zeros take over */
} Region;

typedef struct Regions {
    Account *account;
    Intervals all; /* of Region */
    size_t capacity;
} Regions;

static inline Range region_range(const Region *region)
{
    return (Range){ region->range.start, region->range.end };
}

static inline uint64_t region_offset(const Region *region, uint64_t address)
{
    return region->offset + (address - region->range.start);
}

/* Opens or makes what backs a mapping that has been checked. */
Status region_create(Account *account, const PagerMapping *mapping,
                     Region *region);
void region_release(const Region *region);
bool region_allows(const Region *region, unsigned rights);

/* The first region that overlaps these addresses, or NULL */
Region *regions_first(const Regions *regions, uint64_t start, uint64_t end);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FOR_EACH_REGION(region, regions, within)                   \
    for (Region *region =                                          \
             regions_first(regions, (within).start, (within).end); \
         region;                                                   \
         region = regions_first(regions, region->range.end, (within).end))
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL if nothing is mapped there */
Region *regions_find(const Regions *regions, uint64_t address);

bool regions_cover(const Regions *regions, Range range);

/* Makes room for `extra` regions, and for cutting at the ends of the range. */
Status regions_reserve(Regions *regions, Range range, size_t extra);

/* These need that room. */
void regions_cut(Regions *regions, Range range);
void regions_remove(Regions *regions, Range range);
void regions_insert(Regions *regions, const Region *region);

/* Both put those in a range where there are none. A move needs only the cuts.
 */
void regions_copy(Regions *regions, Range from, uint64_t to);
void regions_move(Regions *regions, Range from, uint64_t to);

/* Fills an empty set. */
Status regions_clone(Regions *regions, const Regions *source);

/* Joins those in and beside the range that continue each other. */
void regions_merge(Regions *regions, Range range);

void regions_destroy(Regions *regions);

/* space.c */

typedef struct Space {
    Selector vpe;

    /* A child of the pool's capability. Revoking it unmaps all its frames. */
    Selector pool;

    Regions regions;

    /* Its private pages. Nothing is mapped where this has no span. */
    Table table;

    size_t maps; /* MAP calls since all was last unmapped */
} Space;

/* Takes over the VPE's selector. Destroy the space even after an error. */
Status space_create(Space *space, Selector vpe, Payer *payer);
void space_destroy(Space *space);

/* As in skerry/pager.h. The caller has checked alignment and bounds. */
Status space_map(Space *space, const PagerMapping *mapping);
Status space_unmap(Space *space, Range range);
Status space_protect(Space *space, Range range, unsigned rights);
Status space_move(Space *space, Range from, Range to);
Status space_discard(Space *space, Range range);

Status space_repeat(Space *space, Range from, Range to);
Status space_restart(Space *space, Range image, const PagerMapping *stack);

/* Every page in the range faults when it is next used. */
Status space_withdraw(Space *space, Range range);

/* Has the kernel map pages within one span. */
Status space_install(Space *space, Range range, Selector memory,
                     uint64_t offset, unsigned rights);

/* clone.c */

Status space_clone(Space *space, Space *source, bool is_eager);
Status space_give_back(Space *space, Range range, Space *lender);

/* fault.c */

Status fault_resolve(Space *space, uint64_t address, unsigned access);

/* Resolves the faults with which a new program, or a fork's child, begins. */
void faults_anticipate(Space *space, bool is_new_program);

#endif
