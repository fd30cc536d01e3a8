/*
 * The SASM's ports: the file protocol as a client, and as the server of a
 * neighbour that writes into its scratchpad (thesis 4.3, 6.6.2)
 *
 * A request does not hold up the module. Its reply is taken when the port is
 * next needed, so neighbours compute at the same time.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "module.h"

static SasmPort *port_of(const Accelerator *accelerator, StreamPort number)
{
    return &sasm_of(accelerator)->ports[number];
}

static bool has_server(const SasmPort *port)
{
    return port->mode == PORT_FILE || port->mode == PORT_NEIGHBOUR;
}

static uint64_t input_room(const Accelerator *accelerator)
{
    return accelerator->logic->stream.max_input - sasm_of(accelerator)->filled;
}

/* A neighbour that has failed has said why; one that was killed is known. */
static void port_fail(Accelerator *accelerator, StreamPort number,
                      Status status)
{
    bool is_neighbour = port_of(accelerator, number)->mode == PORT_NEIGHBOUR;

    *port_of(accelerator, number) = (SasmPort){ .mode = PORT_NULL };
    if (number == PORT_INPUT && is_neighbour) {
        sasm_end(accelerator, OUTCOME_FAILURE);
    } else if (number == PORT_INPUT) {
        sasm_fail(accelerator, "cannot read: %s", status_text(status));
    } else if (is_neighbour || status == ERR_BROKEN_PIPE) {
        sasm_end(accelerator, OUTCOME_BROKEN_PIPE);
    } else if (status == ERR_WINDOW_LOST) {
        sasm_fail(accelerator, "cannot write: another program has changed the "
                               "file, or filled its volume");
    } else {
        sasm_fail(accelerator, "cannot write: %s", status_text(status));
    }
}

/* The client's side */

static void send_request(Accelerator *accelerator, StreamPort number,
                         const FileRequest *request)
{
    sasm_of(accelerator)->port = number;
    module_send(accelerator, EP_PORT_SEND + number, request, sizeof(*request));
}

/* Commits what was used of the window, and gives that up. */
static void port_ask(Accelerator *accelerator, StreamPort number,
                     FileOperation operation)
{
    SasmPort *port = port_of(accelerator, number);
    FileRequest request = {
        .operation = operation,
        .flags = port->used < port->size ? REQUEST_PARTIAL : 0,
        .used = port->used,
    };

    port->asked = operation;
    port->size = 0;
    port->used = 0;
    send_request(accelerator, number, &request);
}

static void await_reply(Accelerator *accelerator)
{
    module_sleep(accelerator, 1U << EP_REPLY);
}

static bool has_window(const SasmPort *port)
{
    return port->used < port->size && !port->is_lost;
}

static void transfer(Accelerator *accelerator, StreamPort number,
                     uint64_t address, uint64_t most)
{
    DtuRegisters *registers = registers_of(accelerator);
    const SasmPort *port = port_of(accelerator, number);
    Sasm *sasm = sasm_of(accelerator);

    sasm->port = number;
    sasm->moving = min_u64(most, port->size - port->used);
    registers->data_address = address;
    registers->data_size = sasm->moving;
    registers->offset = port->offset + port->used;
    module_ring(accelerator, number == PORT_INPUT ? DTU_READ : DTU_WRITE,
                EP_PORT_MEMORY + number);
}

bool port_read(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);
    SasmPort *port = &sasm->ports[PORT_INPUT];
    uint64_t room = input_room(accelerator);

    if (port->mode == PORT_ZEROS) {
        /* Nothing writes to the buffer. */
        sasm->filled += room;
    } else if (!has_server(port)) {
        port->is_ended = true;
    } else if (port->mode == PORT_FILE && room > 0 && has_window(port)) {
        transfer(accelerator, PORT_INPUT, STREAM_BUFFERS + sasm->filled, room);
        return false;
    }
    return true;
}

void port_await_input(Accelerator *accelerator)
{
    const SasmPort *port = port_of(accelerator, PORT_INPUT);

    if (port->mode == PORT_NEIGHBOUR) {
        module_sleep(accelerator, 1U << EP_REPLY | 1U << EP_REQUESTS);
    } else if (port->asked) {
        await_reply(accelerator);
    } else {
        port_ask(accelerator, PORT_INPUT, FILE_NEXT_IN);
    }
}

bool port_write(Accelerator *accelerator, StreamPort number)
{
    const SasmPort *port = port_of(accelerator, number);
    const Sasm *sasm = sasm_of(accelerator);
    bool is_full = port->size > 0 && port->used == port->size;

    /* A neighbour gets a full block at once, to work on while we do. */
    if (!has_server(port) || (sasm->outgoing_size == 0 &&
                              !(is_full && port->mode == PORT_NEIGHBOUR))) {
        return true;
    }
    if (port->asked) {
        await_reply(accelerator);
    } else if (has_window(port)) {
        transfer(accelerator, number, sasm->outgoing, sasm->outgoing_size);
    } else {
        port_ask(accelerator, number, FILE_NEXT_OUT);
    }
    return false;
}

bool port_flush(Accelerator *accelerator, StreamPort number)
{
    SasmPort *port = port_of(accelerator, number);

    if (!port->is_dirty) {
        return true;
    }
    if (port->asked) {
        await_reply(accelerator);
    } else {
        port->is_dirty = false;
        port_ask(accelerator, number, FILE_COMMIT);
    }
    return false;
}

bool port_close(Accelerator *accelerator, StreamPort number, bool is_whole)
{
    SasmPort *port = port_of(accelerator, number);

    if (!port_flush(accelerator, number)) {
        return false;
    }
    if (port->asked) {
        await_reply(accelerator);
        return false;
    }
    if (is_whole && port->mode == PORT_NEIGHBOUR && !port->is_ended) {
        port->is_ended = true;
        port_ask(accelerator, number, FILE_CLOSE);
        return false;
    }
    return true;
}

void port_watch_neighbour(Accelerator *accelerator)
{
    if (port_of(accelerator, PORT_OUTPUT)->mode == PORT_NEIGHBOUR) {
        send_request(accelerator, PORT_OUTPUT,
                     &(FileRequest){ .operation = FILE_POLL });
    }
}

/* The server may take a window back. What was moved by then is reported. */
static void take_transfer_result(Accelerator *accelerator, Status status)
{
    Sasm *sasm = sasm_of(accelerator);
    SasmPort *port = &sasm->ports[sasm->port];

    if (status == ERR_NO_MEMORY_ENDPOINT) {
        port->is_lost = true;
        port->has_more = true;
        return;
    }
    if (status != ERR_NONE) {
        port_fail(accelerator, sasm->port, status);
        return;
    }
    port->used += sasm->moving;
    if (sasm->port == PORT_INPUT) {
        sasm->filled += sasm->moving;
    } else {
        port->is_dirty = true;
        sasm->outgoing += sasm->moving;
        sasm->outgoing_size -= sasm->moving;
    }
}

static Status take_window(SasmPort *port, const FileReply *reply)
{
    FileOperation asked = port->asked;

    port->asked = 0;
    TRY((Status)reply->status);
    if (asked == FILE_NEXT_OUT && reply->size == 0) {
        return ERR_BAD_ANSWER;
    }
    if (asked == FILE_NEXT_IN || asked == FILE_NEXT_OUT) {
        port->offset = reply->offset;
        port->size = reply->size;
        port->is_lost = false;
        port->is_ended = reply->size == 0;
        port->has_more = reply->size > 0 && (reply->flags & REPLY_MORE);
    }
    return ERR_NONE;
}

static void take_reply(Accelerator *accelerator)
{
    DtuRegisters *registers = registers_of(accelerator);
    MessageHeader header;
    FileReply reply;
    uint64_t number;
    Status status = ERR_BAD_ANSWER;

    registers->release = registers->fetched;
    dtu_load(accelerator->dtu, registers->value, &header, sizeof(header));
    number = header.label - EP_PORT_SEND;
    if (number >= STREAM_PORTS || !port_of(accelerator, number)->asked) {
        return;
    }
    if (module_read_message(accelerator, &reply, sizeof(reply))) {
        status = take_window(port_of(accelerator, number), &reply);
    }
    if (status != ERR_NONE) {
        port_fail(accelerator, number, status);
    }
}

/* The server's side */

static Status accept_request(Accelerator *accelerator,
                             const FileRequest *request)
{
    Sasm *sasm = sasm_of(accelerator);
    SasmPort *port = &sasm->ports[PORT_INPUT];
    bool is_next = request->operation == FILE_NEXT_OUT;
    uint64_t used = is_next && !(request->flags & REQUEST_PARTIAL)
                        ? port->size
                        : request->used;

    if (request->operation == FILE_POLL) {
        return ERR_NONE;
    }
    if (used > port->size || (!is_next && request->operation != FILE_COMMIT &&
                              request->operation != FILE_CLOSE)) {
        return ERR_MALFORMED;
    }
    sasm->request = registers_of(accelerator)->fetched;
    sasm->filled += used;
    port->size = 0;
    port->has_more = is_next;
    port->is_ended = request->operation == FILE_CLOSE;
    return ERR_NONE;
}

static void take_request(Accelerator *accelerator)
{
    FileRequest request;

    if (!module_read_message(accelerator, &request, sizeof(request)) ||
        accept_request(accelerator, &request) != ERR_NONE) {
        port_fail(accelerator, PORT_INPUT, ERR_MALFORMED);
    }
}

/*
 * The buffer does not move under an open window: that is opened only after a
 * NEXT_OUT, and then the logic waits for a full buffer or the next request.
 */
bool port_serve_neighbour(Accelerator *accelerator)
{
    Sasm *sasm = sasm_of(accelerator);
    SasmPort *port = &sasm->ports[PORT_INPUT];
    FileReply reply = { .flags = REPLY_COMMITTED, .offset = sasm->filled };
    MessageId request = sasm->request;

    if (port->mode != PORT_NEIGHBOUR || !request ||
        input_room(accelerator) == 0) {
        return false;
    }
    port->size = reply.size = port->has_more ? input_room(accelerator) : 0;
    sasm->request = 0;
    module_reply(accelerator, request, &reply, sizeof(reply));
    return true;
}

/* Both */

static void take_sleep_result(Accelerator *accelerator, Status status)
{
    const DtuRegisters *registers = registers_of(accelerator);
    uint64_t lost = registers->value;

    if (status == ERR_NONE) {
        (message_endpoint(registers->fetched) == EP_REPLY
             ? take_reply
             : take_request)(accelerator);
        return;
    }
    if (status != ERR_CHANNEL_LOST || (lost & 1U << EP_REQUESTS)) {
        port_fail(accelerator, PORT_INPUT, status);
        return;
    }
    for (unsigned number = 0; number < STREAM_PORTS; number++) {
        if (lost & 1U << (EP_PORT_SEND + number)) {
            port_fail(accelerator, number, ERR_SERVER_GONE);
        }
    }
}

/* A reply that fails has nobody to go to, and the next sleep will show it. */
void port_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status)
{
    if (command == DTU_READ || command == DTU_WRITE) {
        take_transfer_result(accelerator, status);
    } else if (command == DTU_SLEEP) {
        take_sleep_result(accelerator, status);
    } else if (command == DTU_SEND && status != ERR_NONE) {
        port_fail(accelerator, sasm_of(accelerator)->port, ERR_SERVER_GONE);
    }
}
