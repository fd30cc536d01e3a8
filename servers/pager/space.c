/*
 * Address spaces: making and changing them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pager/fault.h"
#include "servers/pager/space.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"

/* With fewer, a space that starts afresh might never get anywhere. */
#define MIN_MAPS_TO_RECYCLE 64

/* A move may cut at both ends of its destination. */
#define DESTINATION_CUTS 2

/* The kernel's mappings */

static Status unmap(const Space *space, Range range)
{
    return SYSCALL(unmap, .vpe = space->vpe, .address = range.start,
                   .size = range_size(range));
}

Status space_withdraw(Space *space, Range range)
{
    const Region *first =
        regions_first(&space->regions, range.start, range.end);

    if (!first) {
        return ERR_NONE;
    }
    range.start = max_u64(range.start, first->range.start);
    FOR_EACH_SPAN (each, &space->table, range) {
        Range span = range_clip(EVERYTHING, span_range(each));

        /* A part may need a kernel object, to split a mapping. */
        if (unmap(space, range_clip(range, span)) != ERR_NONE) {
            TRY(unmap(space, span));
        }
    }
    return ERR_NONE;
}

/* Each mapping is a kernel object. If the VPE has too many, all make way. */
Status space_install(Space *space, Range range, Selector memory,
                     uint64_t offset, unsigned rights)
{
    MapCall call = { .vpe = space->vpe,
                     .address = range.start,
                     .memory = memory,
                     .offset = offset,
                     .size = range_size(range),
                     .rights = rights | RIGHT_READ };
    Status status = syscall_map(&call, NULL);

    if (status_is_exhaustion(status) && space->maps >= MIN_MAPS_TO_RECYCLE) {
        space->maps = 0;
        TRY(space_withdraw(space, EVERYTHING));
        status = syscall_map(&call, NULL);
    }
    space->maps += status == ERR_NONE;
    return status;
}

/* The life of a space */

Status space_create(Space *space, Selector vpe, Payer *payer)
{
    Account *account = account_create(payer);

    *space = (Space){ .vpe = vpe,
                      .regions.account = account,
                      .regions.all.entry_size = sizeof(Region),
                      .table = table_empty(account) };
    if (!account) {
        return ERR_NO_MEMORY;
    }
    TRY(selector_allocate(1, &space->pool));
    return SYSCALL(derive_memory, .destination = space->pool,
                   .memory = frame_pool.selector,
                   .size = frame_stock.total + PAGE, .rights = RIGHTS_MEMORY);
}

/* The VPE may still run, and may have revoked the pager's capability for it. */
void space_destroy(Space *space)
{
    selector_free(space->pool, 1);
    selector_free(space->vpe, 1);
    if (space->table.account) {
        table_destroy(&space->table);
        regions_destroy(&space->regions);
        account_release(space->table.account);
    }
    *space = (Space){ 0 };
}

/* Changes */

static bool has_no_region(const Table *table, Range span)
{
    const Space *space = CONTAINER_OF(table, Space, table);

    return !regions_first(&space->regions, span.start, span.end);
}

/* The range is withdrawn, and there is room to cut it. */
static void space_forget(Space *space, Range range)
{
    table_clear(&space->table, range);
    regions_remove(&space->regions, range);
}

static Status space_place(Space *space, const Region *region)
{
    Range range = region_range(region);

    if (!region_allows(region, region->rights)) {
        return ERR_DENIED;
    }
    TRY(regions_reserve(&space->regions, range, 1));
    if (regions_first(&space->regions, range.start, range.end)) {
        TRY(space_withdraw(space, range));
        space_forget(space, range);
    }
    regions_insert(&space->regions, region);
    regions_merge(&space->regions, range);
    return ERR_NONE;
}

Status space_map(Space *space, const PagerMapping *mapping)
{
    Region region;

    TRY(region_create(space->table.account, mapping, &region));

    Status status = space_place(space, &region);
    region_release(&region);
    return status;
}

static Status space_vacate(Space *space, Range range)
{
    TRY(regions_reserve(&space->regions, range, 0));
    TRY(space_withdraw(space, range));
    space_forget(space, range);
    return ERR_NONE;
}

Status space_unmap(Space *space, Range range)
{
    TRY(space_vacate(space, range));
    table_prune(&space->table, range, has_no_region);
    return ERR_NONE;
}

Status space_protect(Space *space, Range range, unsigned rights)
{
    Regions *regions = &space->regions;

    if (!regions_cover(regions, range)) {
        return ERR_NOT_MAPPED;
    }
    FOR_EACH_REGION (region, regions, range) {
        if (!region_allows(region, rights)) {
            return ERR_DENIED;
        }
    }
    TRY(regions_reserve(regions, range, 0));
    TRY(space_withdraw(space, range));
    regions_cut(regions, range);
    FOR_EACH_REGION (region, regions, range) {
        region->rights = rights;
    }
    regions_merge(regions, range);
    return ERR_NONE;
}

/* Has the region before the range go on over it. The range is withdrawn. */
static void space_extend(Space *space, Range range)
{
    if (range_size(range) > 0) {
        space_forget(space, range);
        regions_find(&space->regions, range.start - 1)->range.end = range.end;
    }
}

static Status space_grow(Space *space, Range range)
{
    if (range_size(range) > 0) {
        TRY(regions_reserve(&space->regions, range, 0));
        TRY(space_withdraw(space, range));
        space_extend(space, range);
        regions_merge(&space->regions, range);
    }
    return ERR_NONE;
}

static Status space_relocate(Space *space, Range from, Range to)
{
    Regions *regions = &space->regions;

    TRY(regions_reserve(regions, from, DESTINATION_CUTS));
    TRY(table_prepare_move(&space->table, from, to.start));
    TRY(space_withdraw(space, from));
    TRY(space_withdraw(space, to));

    space_forget(space, to);
    table_move(&space->table, from, to.start);
    regions_move(regions, from, to.start);
    space_extend(space, (Range){ to.start + range_size(from), to.end });
    regions_merge(regions, to);
    table_prune(&space->table, from, has_no_region);
    return ERR_NONE;
}

Status space_move(Space *space, Range from, Range to)
{
    bool overlaps = from.start < to.end && to.start < from.end;

    if (range_size(to) < range_size(from) ||
        (overlaps && from.start != to.start)) {
        return ERR_BAD_ARGUMENT;
    }
    if (!regions_cover(&space->regions, from)) {
        return ERR_NOT_MAPPED;
    }

    const Region *last = regions_find(&space->regions, from.end - 1);
    if ((last->file || last->memory) &&
        !range_fits(region_offset(last, from.end),
                    range_size(to) - range_size(from), PAGER_MAX_OFFSET)) {
        return ERR_OUT_OF_BOUNDS;
    }
    return overlaps ? space_grow(space, (Range){ from.end, to.end })
                    : space_relocate(space, from, to);
}

Status space_discard(Space *space, Range range)
{
    if (!regions_cover(&space->regions, range)) {
        return ERR_NOT_MAPPED;
    }
    TRY(space_withdraw(space, range));
    table_clear(&space->table, range);
    return ERR_NONE;
}

Status space_repeat(Space *space, Range from, Range to)
{
    Regions *regions = &space->regions;
    size_t count = 0;

    if (!regions_cover(regions, from)) {
        return ERR_NOT_MAPPED;
    }
    if (regions_first(regions, to.start, to.end)) {
        return ERR_BAD_ARGUMENT;
    }
    FOR_EACH_REGION (region, regions, from) {
        if (!region->file) {
            return ERR_NOT_SUPPORTED;
        }
        count++;
    }
    TRY(regions_reserve(regions, from, count));
    regions_copy(regions, from, to.start);
    return ERR_NONE;
}

/* The new program will want most of the old one's spans. */
Status space_restart(Space *space, Range image, const PagerMapping *stack)
{
    Range to = { LAYOUT_POSIX, LAYOUT_POSIX + range_size(image) };

    if (image.start < to.end) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(space_vacate(space, (Range){ to.start, image.start }));
    TRY(space_vacate(space, (Range){ image.end, EVERYTHING.end }));
    TRY(space_relocate(space, image, to));
    TRY(space_map(space, stack));
    table_prune(&space->table, EVERYTHING, has_no_region);
    faults_anticipate(space, true);
    return ERR_NONE;
}
