/*
 * One step of a request logic, and its port to memory (thesis 6.5.2)
 *
 * The thesis repeats a step only if the logic leaves its input alone. Here any
 * step can be repeated: its stores wait in a buffer until it has ended, and the
 * logic's state has a checkpoint.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "module.h"

/*
 * A part of a store, already translated. While the kernel changes a mapping, a
 * second translation could fail where the first did not.
 */
typedef struct Piece {
    uint64_t place;
    uint64_t size;
} Piece;

/* A store has one for each whole page at most, and one at either end. */
#define MAX_PIECES \
    (SKERRY_MAX_STORED / LAYOUT_PAGE_SIZE + 2 * SKERRY_MAX_STORES)

typedef struct Step {
    SkerryMemory port;
    Accelerator *accelerator;
    Rasm *rasm;
    StepResult *result;

    uint8_t *stored; /* the data of the stores, one after the other */
    size_t stored_size;
    unsigned store_count;
    unsigned piece_count;
    Piece pieces[MAX_PIECES];
} Step;

static bool step_goes_on(const Step *step)
{
    return step->result->end == STEP_COMPLETE;
}

PRINTF_LIKE(3)
static void step_fail(Step *step, StepEnd end, const char *format, ...)
{
    va_list arguments;

    step->result->end = end;
    va_start(arguments, format);
    vsnprintf(step->result->error, sizeof(step->result->error), format,
              arguments);
    va_end(arguments);
}

static bool find_address(Step *step, unsigned area, uint64_t offset,
                         size_t size, bool is_write, uint64_t *address)
{
    const SkerryRequest *logic = &step->accelerator->logic->request;
    const Rasm *rasm = step->rasm;

    if (!step_goes_on(step)) {
        return false;
    }
    if (area >= logic->inputs + logic->outputs) {
        step_fail(step, STEP_OUT_OF_BOUNDS,
                  "its logic uses area %u, which it does not have", area);
    } else if (is_write && area < logic->inputs) {
        step_fail(step, STEP_OUT_OF_BOUNDS,
                  "its logic stores to area %u, which is an input", area);
    } else if (!range_fits(offset, size, rasm->sizes[area])) {
        step_fail(step, STEP_OUT_OF_BOUNDS,
                  "its logic %s %zu byte%s at offset %lu of area %u, whose "
                  "size is %lu",
                  is_write ? "stores" : "loads", size, size == 1 ? "" : "s",
                  offset, area, rasm->sizes[area]);
    } else if (!range_fits(rasm->addresses[area], rasm->sizes[area],
                           LAYOUT_PAGED_END)) {
        step_fail(step, STEP_OUT_OF_BOUNDS,
                  "area %u lies outside the address space", area);
    } else {
        *address = rasm->addresses[area] + offset;
        step->result->accesses++;
        return true;
    }
    return false;
}

static bool check_reach(Step *step, uint64_t address, uint64_t reach,
                        size_t size, bool is_write)
{
    if (reach < size) {
        step->result->end = STEP_FAULTED;
        step->rasm->fault_address = address + reach;
        step->rasm->fault_is_write = is_write;
    }
    return step_goes_on(step);
}

static bool port_load(SkerryMemory *port, unsigned area, uint64_t offset,
                      void *data, size_t size)
{
    Step *step = CONTAINER_OF(port, Step, port);
    uint64_t address;

    if (find_address(step, area, offset, size, false, &address) &&
        check_reach(step, address,
                    dtu_load(step->accelerator->dtu, address, data, size), size,
                    false)) {
        return true;
    }
    memset(data, 0, size);
    return false;
}

/* Returns how many of the bytes come before a fault. */
static uint64_t add_pieces(Step *step, uint64_t address, uint64_t size)
{
    uint64_t done = 0;

    while (done < size) {
        Piece *piece = &step->pieces[step->piece_count];

        piece->size = dtu_place_store(step->accelerator->dtu, address + done,
                                      size - done, &piece->place);
        if (piece->size == 0) {
            break;
        }
        step->piece_count++;
        done += piece->size;
    }
    return done;
}

static bool port_store(SkerryMemory *port, unsigned area, uint64_t offset,
                       const void *data, size_t size)
{
    Step *step = CONTAINER_OF(port, Step, port);
    uint64_t address;

    if (!find_address(step, area, offset, size, true, &address)) {
        return false;
    }
    if (step->store_count == SKERRY_MAX_STORES ||
        !range_fits(step->stored_size, size, SKERRY_MAX_STORED)) {
        step_fail(step, STEP_FAILED,
                  "its logic stores more than %d times or %d bytes in one step",
                  SKERRY_MAX_STORES, SKERRY_MAX_STORED);
        return false;
    }
    if (!check_reach(step, address, add_pieces(step, address, size), size,
                     true)) {
        return false;
    }
    step->store_count++;
    memcpy(step->stored + step->stored_size, data, size);
    step->stored_size += size;
    return true;
}

static void commit_stores(const Step *step)
{
    Dtu *dtu = step->accelerator->dtu;
    const uint8_t *data = step->stored;

    for (unsigned i = 0; i < step->piece_count; i++) {
        const Piece *piece = &step->pieces[i];

        dtu->ops->store(dtu, piece->place, data, piece->size);
        data += piece->size;
    }
}

void rasm_step(Accelerator *accelerator, StepResult *result)
{
    const SkerryLogic *logic = accelerator->logic;
    ModuleState *state = state_of(accelerator);
    uint8_t *checkpoint = accelerator->buffer;
    Step step = {
        .port = { port_load, port_store },
        .accelerator = accelerator,
        .rasm = &state->rasm,
        .result = result,
        .stored = checkpoint + logic->state_size,
    };
    bool is_done = false;
    const char *error;

    *result = (StepResult){ .end = STEP_COMPLETE };
    memcpy(checkpoint, state->logic, logic->state_size);
    error = logic->request.step(state->logic, &step.port, &is_done);
    if (error && step_goes_on(&step)) {
        step_fail(&step, STEP_FAILED, "%s", error);
    }
    if (step_goes_on(&step)) {
        commit_stores(&step);
        state->rasm.is_done = is_done;
    } else {
        memcpy(state->logic, checkpoint, logic->state_size);
    }
    memset(checkpoint, 0, logic->state_size + step.stored_size);
}
