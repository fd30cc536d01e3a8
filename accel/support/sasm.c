/*
 * The support module for stream accelerators (thesis 6.6.1)
 *
 * It waits for a whole block only while more input is at hand. Before it waits
 * for any, it passes on all that it can, so a line that is typed is answered.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "module.h"

#define SIGNAL_PIPE 13

#define SETUP_AT(member) (STREAM_SETUP + offsetof(StreamSetup, member))
#define LOAD_SETUP(accelerator, member, into) \
    dtu_load((accelerator)->dtu, SETUP_AT(member), &(into), sizeof(into))

static bool is_assisted(const Sasm *sasm)
{
    return sasm->ports[PORT_INPUT].mode == PORT_ASSISTED;
}

void sasm_end(Accelerator *accelerator, SasmOutcome outcome)
{
    Sasm *sasm = sasm_of(accelerator);

    if (sasm->outcome == OUTCOME_SUCCESS) {
        sasm->outcome = outcome;
        sasm->phase = SASM_END;
    }
}

void sasm_fail(Accelerator *accelerator, const char *format, ...)
{
    Sasm *sasm = sasm_of(accelerator);
    char cause[ACCELERATOR_MESSAGE_SIZE];
    char line[VPE_NAME_SIZE + sizeof(cause) + sizeof(": \n")];
    va_list arguments;

    if (sasm->outcome != OUTCOME_SUCCESS) {
        return;
    }
    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    sasm->complaint_size = snprintf(line, sizeof(line), "%.*s: %s\n",
                                    VPE_NAME_SIZE, sasm->name, cause);
    dtu_store(accelerator->dtu, STREAM_COMPLAINT, line, sasm->complaint_size);
    sasm_end(accelerator, OUTCOME_FAILURE);
}

/* SETUP */

static void read_setup(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);
    uint8_t modes[STREAM_PORTS];

    LOAD_SETUP(accelerator, name, sasm->name);
    LOAD_SETUP(accelerator, modes, modes);
    for (unsigned port = 0; port < STREAM_PORTS; port++) {
        sasm->ports[port].mode = modes[port];
    }
}

static void make_call(Accelerator *accelerator, unsigned index)
{
    DtuRegisters *registers = registers_of(accelerator);
    uint64_t address = SETUP_AT(calls) + index * sizeof(StreamCall);

    dtu_load(accelerator->dtu, address + offsetof(StreamCall, size),
             &registers->data_size, sizeof(registers->data_size));
    registers->data_address = address + offsetof(StreamCall, words);
    registers->reply_endpoint = EP_REPLY;
    registers->wait_mask = 1U << EP_REPLY;
    module_ring(accelerator, DTU_CALL, EP_SYSCALL);
}

static void take_call_result(Accelerator *accelerator, Status status)
{
    DtuRegisters *registers = registers_of(accelerator);
    uint32_t answer = status;

    if (status == ERR_NONE) {
        dtu_load(accelerator->dtu, registers->value + sizeof(MessageHeader),
                 &answer, sizeof(answer));
        registers->release = registers->fetched;
    }
    if (answer != ERR_NONE) {
        sasm_fail(accelerator, "cannot start: %s", status_text(answer));
    }
}

static void set_up(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);
    char options[STREAM_OPTIONS_SIZE];
    char error[ACCELERATOR_MESSAGE_SIZE];
    uint32_t call_count;

    if (sasm->calls_made == 0) {
        read_setup(accelerator);
    }
    LOAD_SETUP(accelerator, call_count, call_count);
    if (sasm->calls_made < min_u64(call_count, STREAM_MAX_CALLS)) {
        make_call(accelerator, sasm->calls_made++);
        return;
    }
    LOAD_SETUP(accelerator, options, options);
    if (module_begin(accelerator, options, sizeof(options), error)) {
        sasm->phase = SASM_IN;
        port_watch_neighbour(accelerator);
    } else {
        sasm_fail(accelerator, "%s", error);
    }
}

/* IN */

static void end_input(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);

    if (sasm->filled > 0) {
        sasm_fail(accelerator,
                  "the last block is truncated: it has %lu of %zu bytes",
                  sasm->filled, accelerator->logic->stream.unit);
    } else {
        sasm->is_finishing = true;
        sasm->phase = SASM_COMPUTE;
    }
}

static void get_input(Accelerator *accelerator)
{
    const SkerryStream *stream = &accelerator->logic->stream;
    Sasm *sasm = sasm_of(accelerator);
    const SasmPort *input = &sasm->ports[PORT_INPUT];

    if (!port_read(accelerator)) {
        return;
    }
    if (sasm->filled == stream->max_input ||
        (sasm->filled >= stream->unit && !input->has_more)) {
        sasm->phase = SASM_COMPUTE;
    } else if (input->is_ended) {
        end_input(accelerator);
    } else if (input->has_more || port_flush(accelerator, PORT_OUTPUT)) {
        port_await_input(accelerator);
    }
}

/* COMPUTE */

static uint64_t whole_units(const Accelerator *accelerator)
{
    uint64_t filled = sasm_of(accelerator)->filled;

    return filled - filled % accelerator->logic->stream.unit;
}

/* The logic may have used the block's other fields as its cursors. */
static void keep_output(Accelerator *accelerator, size_t size, bool again)
{
    Sasm *sasm = sasm_of(accelerator);
    Dtu *dtu = accelerator->dtu;
    uint64_t used = whole_units(accelerator);

    sasm->outgoing = STREAM_BUFFERS + stream_buffer_size(dtu->memory_size);
    sasm->outgoing_size = size;
    dtu_store(dtu, sasm->outgoing, accelerator->buffer, size);

    sasm->again = again;
    if (!again) {
        sasm->filled -= used;
        dtu_store(dtu, STREAM_BUFFERS,
                  dtu->ops->view(dtu, STREAM_BUFFERS + used), sasm->filled);
    }
    sasm->phase = SASM_OUT;
}

static uint64_t compute(Accelerator *accelerator)
{
    const SkerryStream *stream = &accelerator->logic->stream;
    Sasm *sasm = sasm_of(accelerator);
    Dtu *dtu = accelerator->dtu;
    const char *(*function)(void *, SkerryBlock *) =
        sasm->is_finishing ? stream->finish : stream->process;
    SkerryBlock block = {
        .input = dtu->ops->view(dtu, STREAM_BUFFERS),
        .input_size = whole_units(accelerator),
        .output = accelerator->buffer,
    };
    const char *error =
        function ? function(state_of(accelerator)->logic, &block) : NULL;

    if (error) {
        sasm_fail(accelerator, "%s", error);
    } else if (block.output_size > stream->max_output) {
        sasm_fail(accelerator, "its logic gave more than its max_output");
    } else {
        keep_output(accelerator, block.output_size, block.again);
    }
    memset(accelerator->buffer, 0, stream->max_output);
    return function ? accelerator->cost : 0;
}

/* OUT */

static void put_output(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);

    if (!port_write(accelerator, PORT_OUTPUT)) {
        return;
    }
    if (sasm->again) {
        sasm->phase = SASM_COMPUTE;
    } else {
        sasm->phase = sasm->is_finishing ? SASM_END : SASM_IN;
    }
}

/* IN and OUT of the assisted variant */

/* The logic relies on the order of its calls, whoever feeds it. */
static bool may_come_next(const Accelerator *accelerator, uint64_t size)
{
    const SkerryStream *stream = &accelerator->logic->stream;
    const Sasm *sasm = sasm_of(accelerator);

    if (sasm->again) {
        return size == sasm->filled;
    }
    return !sasm->is_finishing && size <= stream->max_input &&
           size % stream->unit == 0;
}

static void take_assist_request(Accelerator *accelerator, Status status)
{
    Sasm *sasm = sasm_of(accelerator);
    AssistRequest request;

    if (status != ERR_NONE) {
        /* Its scratchpad was needed until now, for the last output. */
        sasm_end(accelerator, sasm->is_finishing && !sasm->again
                                  ? OUTCOME_SUCCESS
                                  : OUTCOME_FAILURE);
    } else if (!module_read_message(accelerator, &request, sizeof(request)) ||
               !may_come_next(accelerator, request.size)) {
        sasm_fail(accelerator, "%s", status_text(ERR_MALFORMED));
    } else {
        sasm->request = registers_of(accelerator)->fetched;
        sasm->filled = request.size;
        sasm->is_finishing = request.size == 0;
        sasm->phase = SASM_COMPUTE;
    }
}

static void answer_assist_request(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);
    AssistReply reply = { sasm->outgoing_size, sasm->again };

    sasm->phase = SASM_IN;
    module_reply(accelerator, sasm->request, &reply, sizeof(reply));
}

/* END, COMPLAIN and EXIT */

static void close_output(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);

    if (port_close(accelerator, PORT_OUTPUT,
                   sasm->outcome == OUTCOME_SUCCESS)) {
        sasm->outgoing = STREAM_COMPLAINT;
        sasm->outgoing_size = sasm->complaint_size;
        sasm->phase = SASM_COMPLAIN;
    }
}

static void complain(Accelerator *accelerator)
{
    if (port_write(accelerator, PORT_ERROR) &&
        port_close(accelerator, PORT_ERROR, false)) {
        sasm_of(accelerator)->phase = SASM_EXIT;
    }
}

static void make_exit_call(Accelerator *accelerator)
{
    SasmOutcome outcome = sasm_of(accelerator)->outcome;
    KillVpeCall kill = { SYSCALL_KILL_VPE, SEL_VPE, SIGNAL_PIPE };
    ExitCall exit = { SYSCALL_EXIT, outcome != OUTCOME_SUCCESS };

    if (outcome == OUTCOME_BROKEN_PIPE) {
        module_exit(accelerator, &kill, sizeof(kill));
    } else {
        module_exit(accelerator, &exit, sizeof(exit));
    }
}

uint64_t sasm_advance(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);

    if (port_serve_neighbour(accelerator)) {
        return 0;
    }
    switch ((SasmPhase)sasm->phase) {
    case SASM_SETUP:
        set_up(accelerator);
        break;
    case SASM_IN:
        if (is_assisted(sasm)) {
            module_sleep(accelerator, 1U << EP_REQUESTS);
        } else {
            get_input(accelerator);
        }
        break;
    case SASM_COMPUTE:
        return compute(accelerator);
    case SASM_OUT:
        (is_assisted(sasm) ? answer_assist_request : put_output)(accelerator);
        break;
    case SASM_END:
        close_output(accelerator);
        break;
    case SASM_COMPLAIN:
        complain(accelerator);
        break;
    case SASM_EXIT:
        make_exit_call(accelerator);
        break;
    }
    return 0;
}

void sasm_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status)
{
    Sasm *sasm = sasm_of(accelerator);

    if (command == DTU_CALL) {
        take_call_result(accelerator, status);
    } else if (command == DTU_SLEEP && is_assisted(sasm) &&
               sasm->phase == SASM_IN) {
        take_assist_request(accelerator, status);
    } else {
        port_take_result(accelerator, command, status);
    }
}
