/*
 * The accesses of a CU that reaches its memory only through the DTU, and TOUCH
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"
#include "util/string.h"

/* Finds the next piece of a range, of which `done` bytes are behind. */
static bool next_span(Dtu *dtu, DtuSpan range, uint64_t done, bool is_write,
                      DtuSpan *span)
{
    *span = (DtuSpan){ range.address + done, range.size - done };
    return span->size > 0 && dtu_is_local(dtu, range.address, range.size) &&
           dtu_translate(dtu, span, miss_flags(is_write, true),
                         DTU_NO_ELEMENT) == ERR_NONE;
}

uint64_t dtu_load(Dtu *dtu, uint64_t address, void *data, uint64_t size)
{
    uint64_t done = 0;
    DtuSpan span;

    while (next_span(dtu, (DtuSpan){ address, size }, done, false, &span)) {
        memcpy((uint8_t *)data + done, dtu->ops->view(dtu, span.address),
               span.size);
        done += span.size;
    }
    if (done < size) {
        memset((uint8_t *)data + done, 0, size - done);
    }
    return done;
}

uint64_t dtu_store(Dtu *dtu, uint64_t address, const void *data, uint64_t size)
{
    uint64_t done = 0;
    DtuSpan span;

    while (next_span(dtu, (DtuSpan){ address, size }, done, true, &span)) {
        dtu->ops->store(dtu, span.address, (const uint8_t *)data + done,
                        span.size);
        done += span.size;
    }
    return done;
}

uint64_t dtu_place_store(Dtu *dtu, uint64_t address, uint64_t size,
                         uint64_t *place)
{
    DtuSpan span;

    if (!next_span(dtu, (DtuSpan){ address, size }, 0, true, &span)) {
        return 0;
    }
    *place = span.address;
    return span.size;
}

static Status touch_begin(Dtu *dtu, DtuCommand *command)
{
    command->endpoint = DTU_NO_ENDPOINT;
    command->size = 1;
    return dtu_is_local(dtu, command->address, 1) ? ERR_NONE
                                                  : ERR_BAD_LOCAL_ADDRESS;
}

static Status touch_step(Dtu *dtu, DtuCommand *command)
{
    DtuSpan span = { command->address, 1 };

    TRY(dtu_translate_for(dtu, command, &span, command->offset & RIGHT_WRITE));
    command->size = 0;
    return ERR_NONE;
}

const DtuTransfer dtu_touch_transfer = {
    .begin = touch_begin,
    .step = touch_step,
};
