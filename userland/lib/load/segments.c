/*
 * Putting an executable's segments into a VPE
 *
 * A scratchpad or a flat VPE is all zeros, so only what the file holds is
 * copied. With a pager, each segment becomes a dataspace (thesis 5.9.4), and
 * nothing is copied unless the pager cannot map the file.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/executable.h"

_Static_assert(ELF_MAX_SEGMENTS < START_MAX_RANGES, "the stack takes one too");

/* The mappings of one executable, in rising order */
typedef struct Plan {
    PagerMapping mappings[ELF_MAX_SEGMENTS];
    unsigned count;
    bool must_copy;
} Plan;

RARELY_USED uint8_t load_buffer[LOAD_BUFFER_SIZE];

static bool is_loaded(const ElfSegment *segment)
{
    return segment->type == ELF_SEGMENT_LOAD && segment->memory_size > 0;
}

static AddressSpace space_of(const LoadTarget *target)
{
    return target->vpe ? target->vpe->space : PAGER_OWN_SPACE;
}

static Status copy_segment(const LoadTarget *target, Executable *executable,
                           const ElfSegment *segment)
{
    if (!target->vpe) {
        return executable_read(executable, segment->offset,
                               (void *)(target->offset + segment->address),
                               segment->file_size);
    }
    for (uint64_t at = 0; at < segment->file_size; at += sizeof(load_buffer)) {
        size_t size = min_u64(segment->file_size - at, sizeof(load_buffer));

        TRY(executable_read(executable, segment->offset + at, load_buffer,
                            size));
        TRY(memory_gate_write(&target->vpe->memory, segment->address + at,
                              load_buffer, size));
    }
    return ERR_NONE;
}

static Status copy_segments(const LoadTarget *target, Executable *executable)
{
    for (unsigned index = 0; index < executable->header.segment_count;
         index++) {
        if (is_loaded(&executable->segments[index])) {
            TRY(copy_segment(target, executable, &executable->segments[index]));
        }
    }
    return ERR_NONE;
}

static PagerMapping mapping_of(const ElfSegment *segment, uint64_t offset,
                               uint64_t ticket)
{
    uint64_t lead = segment->address % LAYOUT_PAGE_SIZE;
    PagerMapping mapping = {
        .address = offset + segment->address - lead,
        .size = align_up(lead + segment->memory_size, LAYOUT_PAGE_SIZE),
        .rights = RIGHT_READ |
                  (segment->flags & SEGMENT_WRITABLE ? RIGHT_WRITE : 0) |
                  (segment->flags & SEGMENT_EXECUTABLE ? RIGHT_EXECUTE : 0),
    };

    if (ticket && segment->file_size > 0) {
        mapping.ticket = ticket;
        mapping.offset = segment->offset - lead;
        if (segment->memory_size > segment->file_size) {
            mapping.flags = MAPPING_PADDED;
            mapping.length = lead + segment->file_size;
        }
    }
    return mapping;
}

/* A page that two segments share gets the rights of the later, as in Linux. */
static void plan_add(Plan *plan, PagerMapping mapping)
{
    if (plan->count > 0) {
        PagerMapping *last = &plan->mappings[plan->count - 1];

        if (last->address + last->size > mapping.address) {
            last->size = mapping.address - last->address;
            plan->count -= last->size == 0;
            plan->must_copy = true;
        }
    }
    plan->mappings[plan->count++] = mapping;
}

/* With no ticket, the mappings are anonymous. */
static void plan_make(Plan *plan, const Executable *executable, uint64_t offset,
                      uint64_t ticket)
{
    plan->count = 0;
    plan->must_copy = !ticket;
    for (unsigned index = 0; index < executable->header.segment_count;
         index++) {
        const ElfSegment *segment = &executable->segments[index];

        if (is_loaded(segment)) {
            plan_add(plan, mapping_of(segment, offset, ticket));
            plan->must_copy |=
                segment->file_size > 0 &&
                (segment->address - segment->offset) % LAYOUT_PAGE_SIZE != 0;
        }
    }
}

static Status map_file(const LoadTarget *target, const Executable *executable,
                       Plan *plan)
{
    uint64_t ticket = 0;

    if (!executable->memory) {
        TRY(pager_file_ticket(executable->fd, &ticket));
    }
    plan_make(plan, executable, target->offset, ticket);
    return plan->must_copy
               ? ERR_NOT_SUPPORTED
               : pager_map(space_of(target), plan->mappings, plan->count);
}

static Status map_copy(const LoadTarget *target, Executable *executable,
                       Plan *plan)
{
    const PagerMapping *end;

    plan_make(plan, executable, target->offset, 0);
    end = plan->mappings + plan->count;
    for (const PagerMapping *each = plan->mappings; each < end; each++) {
        PagerMapping zeros = { each->address, each->size,
                               .rights = RIGHT_READ | RIGHT_WRITE };

        TRY(pager_map(space_of(target), &zeros, 1));
    }
    TRY(copy_segments(target, executable));
    for (const PagerMapping *each = plan->mappings; each < end; each++) {
        TRY(pager_protect(space_of(target), each->address, each->size,
                          each->rights));
    }
    return ERR_NONE;
}

Status segments_load(const LoadTarget *target, Executable *executable)
{
    StartHeader *start = target->start;
    Plan plan;
    Status status;

    if (!target_has_pager(target)) {
        return copy_segments(target, executable);
    }
    status = map_file(target, executable, &plan);
    TRY(status == ERR_NOT_SUPPORTED ? map_copy(target, executable, &plan)
                                    : status);

    for (unsigned index = 0; index < plan.count; index++) {
        const PagerMapping *mapping = &plan.mappings[index];
        uint64_t address = mapping->address - target->offset;

        if (address >= LAYOUT_PROGRAM) {
            start->ranges[start->range_count++] =
                (StartRange){ address, mapping->size, mapping->rights,
                              .is_file = mapping->ticket != 0 };
        }
    }
    return ERR_NONE;
}
