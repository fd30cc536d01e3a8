/*
 * What both support modules have: RCTMux, the way to the DTU, and options
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "module.h"
#include "util/utf8.h"

#define MAX_BLOCK_SIZE (4 << 20)

_Static_assert(sizeof(ModuleState) + SKERRY_MAX_STATE <= DTU_MAX_CU_STATE,
               "the DTU has room for any state");
_Static_assert(SKERRY_MAX_AREAS == JOB_MAX_AREAS, "a request names all areas");

PeKind logic_kind(const SkerryLogic *logic)
{
    return logic->request.step ? PE_REQUEST : PE_STREAM;
}

static const char *check_stream(const SkerryStream *stream)
{
    if (stream->unit == 0 || stream->max_input == 0 ||
        stream->max_input % stream->unit != 0) {
        return "its max_input is not one or more of its unit";
    }
    if (max_u64(stream->max_input, stream->max_output) > MAX_BLOCK_SIZE) {
        return "its max_input or max_output is more than 4 MiB";
    }
    return NULL;
}

const char *logic_check(const SkerryLogic *logic)
{
    const SkerryRequest *request = &logic->request;

    if (!logic->stream.process == !request->step) {
        return "it needs either stream.process or request.step";
    }
    if (logic->state_size > SKERRY_MAX_STATE) {
        return "its state_size is more than SKERRY_MAX_STATE";
    }
    if (logic_kind(logic) == PE_STREAM) {
        return check_stream(&logic->stream);
    }
    return range_fits(request->inputs, request->outputs, SKERRY_MAX_AREAS)
               ? NULL
               : "its inputs and outputs are more than SKERRY_MAX_AREAS";
}

uint64_t logic_scratchpad_size(const SkerryLogic *logic)
{
    uint64_t block = max_u64(logic->stream.max_input, logic->stream.max_output);

    return align_up(STREAM_BUFFERS + 2 * block, LAYOUT_PAGE_SIZE);
}

void accelerator_connect(Accelerator *accelerator)
{
    const SkerryLogic *logic = accelerator->logic;
    Dtu *dtu = accelerator->dtu;

    dtu->has_mmu = logic_kind(logic) == PE_REQUEST;
    dtu->cu_size = sizeof(ModuleState) + logic->state_size;
    accelerator->buffer =
        calloc(1, dtu->has_mmu ? logic->state_size + SKERRY_MAX_STORED
                               : logic->stream.max_output + 1);
    if (!accelerator->buffer) {
        abort();
    }
}

bool accelerator_is_awake(const Accelerator *accelerator)
{
    return dtu_cu_may_run(accelerator->dtu);
}

/*
 * This is all of RCTMux (thesis 7.5.2). The state is whole between any two
 * steps, and the DTU saves it with its own and with the scratchpad. A command
 * in progress moves along, and one whose target is away is forwarded.
 */
uint64_t accelerator_step(Accelerator *accelerator)
{
    ModuleState *state = state_of(accelerator);
    Dtu *dtu = accelerator->dtu;
    DtuOpcode command = state->command;
    Status status = (Status)registers_of(accelerator)->status;

    if (dtu->registers[DTU_SET_HELPER]->switch_request) {
        dtu_ring(dtu, DTU_SET_PROGRAM, DTU_VACATE | DTU_NO_STALL);
    } else if (command && status == ERR_BUSY) {
        dtu_ring(dtu, DTU_SET_PROGRAM, DTU_STALL);
    } else if (state->has_exited) {
        module_sleep(accelerator, 0);
    } else if (command) {
        state->command = 0;
        (dtu->has_mmu ? rasm_take_result : sasm_take_result)(accelerator,
                                                             command, status);
    } else {
        return (dtu->has_mmu ? rasm_advance : sasm_advance)(accelerator);
    }
    return 0;
}

void module_ring(Accelerator *accelerator, DtuOpcode opcode, unsigned endpoint)
{
    state_of(accelerator)->command = opcode;
    dtu_ring(accelerator->dtu, DTU_SET_PROGRAM,
             opcode | endpoint << DTU_ENDPOINT_SHIFT);
}

void module_sleep(Accelerator *accelerator, uint64_t endpoints)
{
    registers_of(accelerator)->wait_mask = endpoints;
    module_ring(accelerator, DTU_SLEEP, 0);
}

static void fill_outbox(Accelerator *accelerator, const void *data, size_t size)
{
    DtuRegisters *registers = registers_of(accelerator);

    registers->data_address =
        accelerator->dtu->has_mmu ? JOB_OUTBOX : STREAM_OUTBOX;
    registers->data_size = size;
    dtu_store(accelerator->dtu, registers->data_address, data, size);
}

void module_send(Accelerator *accelerator, unsigned endpoint, const void *data,
                 size_t size)
{
    fill_outbox(accelerator, data, size);
    registers_of(accelerator)->reply_endpoint = EP_REPLY;
    registers_of(accelerator)->reply_label = endpoint;
    module_ring(accelerator, DTU_SEND, endpoint);
}

void module_reply(Accelerator *accelerator, MessageId message, const void *data,
                  size_t size)
{
    fill_outbox(accelerator, data, size);
    registers_of(accelerator)->message = message;
    module_ring(accelerator, DTU_REPLY, 0);

    /* If the reply is refused, the next command frees the slot. */
    registers_of(accelerator)->release = message;
}

void module_exit(Accelerator *accelerator, const void *call, size_t size)
{
    state_of(accelerator)->has_exited = true;
    module_send(accelerator, EP_SYSCALL, call, size);
}

bool module_read_message(Accelerator *accelerator, void *payload, size_t size)
{
    uint64_t address = registers_of(accelerator)->value;
    MessageHeader header;

    dtu_load(accelerator->dtu, address, &header, sizeof(header));
    return dtu_load(accelerator->dtu, address + sizeof(header), payload,
                    size) == size &&
           header.size == size;
}

static const char *give_option(Accelerator *accelerator, char *option)
{
    char *equals = strchr(option, '=');
    const char *error;

    if (!accelerator->logic->option) {
        return "it takes no options";
    }
    if (equals) {
        *equals = '\0';
    }
    error = accelerator->logic->option(state_of(accelerator)->logic, option,
                                       equals ? equals + 1 : "");
    if (equals) {
        *equals = '=';
    }
    return error;
}

/* A long option is cut, so that its cause fits. */
static int shown_length(const char *option)
{
    return (int)utf8_cut(option, min_u64(strlen(option), 48));
}

bool module_begin(Accelerator *accelerator, char *options, size_t size,
                  char error[ACCELERATOR_MESSAGE_SIZE])
{
    const SkerryLogic *logic = accelerator->logic;
    const char *cause;

    memset(state_of(accelerator)->logic, 0, logic->state_size);
    options[size - 1] = '\0';
    for (char *option = options; option < options + size && *option;
         option += strlen(option) + 1) {
        cause = give_option(accelerator, option);
        if (cause) {
            int shown = shown_length(option);

            snprintf(error, ACCELERATOR_MESSAGE_SIZE, "%.*s%s: %s", shown,
                     option, option[shown] ? "..." : "", cause);
            return false;
        }
    }
    cause = logic->begin ? logic->begin(state_of(accelerator)->logic) : NULL;
    snprintf(error, ACCELERATOR_MESSAGE_SIZE, "%s", cause ?: "");
    return !cause;
}
