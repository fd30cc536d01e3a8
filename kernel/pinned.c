/*
 * The memory of a paged VPE that never faults (thesis 5.9.5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "loader.h"
#include "memory.h"
#include "pinned.h"
#include "quota.h"
#include "space.h"

#define PAGE LAYOUT_PAGE_SIZE
#define READ_WRITE (RIGHT_READ | RIGHT_WRITE)

#define HELPER_PAGES ((LAYOUT_REPLIES - LAYOUT_HELPER_DATA) / PAGE)
#define SHARED_PAGES ((LAYOUT_START_INFO - LAYOUT_REPLIES) / PAGE)

_Static_assert(DTU_MAX_HEADERS <= LAYOUT_BUFFER_SIZE / DTU_MAX_SLOT_SIZE,
               "any receive buffer fits its place");

/* The directory of grants comes last in these frames, and is not mapped. */
Status pinned_plan_space(Frames *frames, Resources *cost)
{
    const Resources root_and_text = space_table_cost(1);

    frames->count = HELPER_PAGES + SHARED_PAGES + space_grants_pages();
    *cost = space_table_cost(frames->count);
    cost->memory += root_and_text.memory + frames->count * PAGE;
    cost->objects += root_and_text.objects;
    return memory_find(frames);
}

void pinned_create_space(Vpe *vpe, Frames frames)
{
    Frames helper = { frames.first, HELPER_PAGES };
    Frames shared = { helper.first + HELPER_PAGES, SHARED_PAGES };

    memory_take(vpe->quota, frames);
    vpe->space.pinned = frames;
    space_create(vpe, shared.first + SHARED_PAGES);
    space_map(vpe, LAYOUT_HELPER, loader_helper_text(),
              RIGHT_READ | RIGHT_EXECUTE | SPACE_HELPER_ONLY);
    space_map(vpe, LAYOUT_HELPER_DATA, helper, READ_WRITE | SPACE_HELPER_ONLY);
    space_map(vpe, LAYOUT_REPLIES, shared, READ_WRITE);
}

void pinned_free_space(Vpe *vpe)
{
    memory_return(vpe->quota, vpe->space.pinned);
    vpe->space.pinned = (Frames){ 0 };
}

uint64_t pinned_dram_address(const Vpe *vpe, uint64_t address)
{
    return vpe->space.pinned.first * PAGE + address - LAYOUT_HELPER_DATA;
}

static uint64_t buffer_address(const Binding *binding)
{
    return LAYOUT_BUFFERS + (uint64_t)binding->endpoint * LAYOUT_BUFFER_SIZE;
}

static Frames buffer_frames(const ReceiveConfig *config)
{
    uint64_t size = (uint64_t)config->slots * config->slot_size;

    return (Frames){ config->frame, align_up(size, PAGE) / PAGE };
}

Status pinned_plan_buffer(const Binding *binding, ReceiveConfig *config)
{
    Frames frames = buffer_frames(config);
    Resources cost = space_table_cost(frames.count);

    cost.memory += frames.count * PAGE;
    TRY(quota_check(binding->vpe->quota, cost));
    TRY(memory_find(&frames));
    config->buffer = buffer_address(binding);
    config->frame = frames.first;
    return ERR_NONE;
}

void pinned_create_buffer(Binding *binding, const ReceiveConfig *config)
{
    binding->buffer = buffer_frames(config);
    memory_take(binding->vpe->quota, binding->buffer);
    space_map(binding->vpe, config->buffer, binding->buffer, READ_WRITE);
}

void pinned_free_buffer(Binding *binding)
{
    space_unmap(binding->vpe, buffer_address(binding), binding->buffer.count);
    space_withdraw(binding->vpe, binding->buffer, READ_WRITE);
    space_flush(binding->vpe);
    memory_return(binding->vpe->quota, binding->buffer);
    binding->buffer = (Frames){ 0 };
}
