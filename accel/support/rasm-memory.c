/*
 * One step of a request logic, and its port to memory (thesis 6.5.2)
 *
 * The thesis repeats a step only if the logic leaves its input alone. Here any
 * step can be repeated: its stores wait in a buffer until it has ended, and the
 * logic's state has a checkpoint.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <string.h>

#include "module.h"

typedef struct Store {
    uint64_t address;
    uint64_t size;
} Store;

typedef struct Step {
    SkerryMemory port;
    Accelerator *accelerator;
    Rasm *rasm;
    StepResult *result;

    uint8_t *stored; /* the data of the stores, one after the other */
    size_t stored_size;
    unsigned store_count;
    Store stores[SKERRY_MAX_STORES];
} Step;

static bool step_goes_on(const Step *step)
{
    return step->result->end == STEP_COMPLETE;
}

static bool find_address(Step *step, unsigned area, uint64_t offset,
                         size_t size, bool is_write, uint64_t *address)
{
    const SkerryRequest *logic = &step->accelerator->logic->request;
    StepResult *result = step->result;
    bool exists = area < logic->inputs + logic->outputs &&
                  (!is_write || area >= logic->inputs);
    uint64_t limit = exists ? step->rasm->sizes[area] : 0;

    if (!step_goes_on(step)) {
        return false;
    }
    if (!exists || !range_fits(offset, size, limit)) {
        result->end = STEP_OUT_OF_BOUNDS;
        snprintf(result->error, sizeof(result->error),
                 "its logic %s %zu bytes at offset %lu of area %u, which has "
                 "%lu for that",
                 is_write ? "stores" : "loads", size, offset, area, limit);
        return false;
    }
    *address = step->rasm->addresses[area] + offset;
    if (!range_fits(step->rasm->addresses[area], limit, LAYOUT_PAGED_END)) {
        result->end = STEP_OUT_OF_BOUNDS;
        snprintf(result->error, sizeof(result->error),
                 "area %u lies outside the address space", area);
    }
    result->accesses++;
    return step_goes_on(step);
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
        step->result->end = STEP_FAILED;
        snprintf(step->result->error, sizeof(step->result->error),
                 "its logic stores more than %d times or %d bytes in one step",
                 SKERRY_MAX_STORES, SKERRY_MAX_STORED);
        return false;
    }
    if (!check_reach(step, address,
                     dtu_store(step->accelerator->dtu, address, NULL, size),
                     size, true)) {
        return false;
    }
    step->stores[step->store_count++] = (Store){ address, size };
    memcpy(step->stored + step->stored_size, data, size);
    step->stored_size += size;
    return true;
}

static void commit_stores(const Step *step)
{
    const uint8_t *data = step->stored;

    for (unsigned i = 0; i < step->store_count; i++) {
        const Store *store = &step->stores[i];

        dtu_store(step->accelerator->dtu, store->address, data, store->size);
        data += store->size;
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
        result->end = STEP_FAILED;
        snprintf(result->error, sizeof(result->error), "%s", error);
    }
    if (step_goes_on(&step)) {
        commit_stores(&step);
        state->rasm.is_done = is_done;
    } else {
        memcpy(state->logic, checkpoint, logic->state_size);
    }
    memset(checkpoint, 0, logic->state_size + step.stored_size);
}
