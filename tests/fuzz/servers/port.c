/*
 * A host behind the port, as the terminal and the file server see it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/port.h"

#include <string.h>

#include "abi/manifest.h"
#include "servers/fs/disk/check.h"

#define SLOTS 8

typedef struct Gate {
    const char *name;
    unsigned channels;
    unsigned credits;
} Gate;

#define GATE_ENTRY(name, channels, credits) { name, channels, credits },
static const Gate gates[] = { MANIFEST_HOST_GATES(GATE_ENTRY) };

typedef struct Waiting {
    MessageId message;
    uint64_t value;
} Waiting;

typedef struct Queue {
    Waiting entries[SLOTS];
    unsigned count;
} Queue;

Host host;

static Core *port;
static Queue queues[HOST_CHANNELS];

/* The file server saves one at a time. */
static _Alignas(8) uint8_t disk[PORT_DISK_SIZE];

void port_reset(void)
{
    port = NULL;
    host = (Host){ 0 };
    memset(queues, 0, sizeof(queues));
}

void port_grant(Program *program, unsigned channels)
{
    Selector vpe = witness_selectors(2);
    Selector receiver = witness_selectors(1);

    assert_ok(ASK(&witness, CREATE_VPE, CreateVpe, vpe, vpe + 1, SEL_QUOTA,
                  1U << PE_HOST_PORT, PE_ANY, PE_ANY));
    port = &rig.elements[reply.vpe.pe];
    assert_ok(ASK(&witness, CREATE_RECEIVE_GATE, CreateReceiveGate, receiver,
                  SLOTS, HOST_SLOT_SIZE));
    assert_ok(ASK(&witness, ACTIVATE, Activate, vpe, EP_FIRST_FREE, receiver,
                  INBOX, 0, 0));
    for (const Gate *gate = gates; gate < gates + LENGTH_OF(gates); gate++) {
        Selector sender = witness_selectors(1);

        if (gate->channels & channels) {
            assert_ok(ASK(&witness, CREATE_SEND_GATE, CreateSendGate, sender,
                          receiver, gate->channels, gate->credits));
            program_grant(program, gate->name, sender, RIGHTS_ALL);
        }
    }
}

/* Any data is in place behind the reply. */
static void answer(MessageId message, HostReply header, size_t data_size)
{
    *(HostReply *)rig_at(port, OUTBOX) = header;
    port->registers[DTU_SET_PROGRAM] =
        (DtuRegisters){ .data_address = OUTBOX,
                        .data_size = sizeof(header) + data_size,
                        .message = message };
    assert_ok(rig_run(port, DTU_SET_PROGRAM, DTU_REPLY, 0));
}

static Waiting take_oldest(Queue *queue)
{
    Waiting oldest = queue->entries[0];

    memmove(queue->entries, queue->entries + 1,
            --queue->count * sizeof(oldest));
    return oldest;
}

bool port_type(const void *keys, size_t count, Status status)
{
    if (queues[HOST_STDIN].count == 0) {
        return false;
    }

    Waiting read = take_oldest(&queues[HOST_STDIN]);

    count = min_u64(count, read.value);
    memcpy(rig_at(port, OUTBOX + sizeof(HostReply)), keys, count);
    answer(read.message, (HostReply){ .status = status, .value = count },
           count);
    board_settle();
    return true;
}

bool port_finish_write(HostChannel channel)
{
    if (queues[channel].count == 0) {
        return false;
    }
    answer(take_oldest(&queues[channel]).message,
           (HostReply){ .status = host.status }, 0);
    board_settle();
    return true;
}

static Status save(const HostRequest *request, size_t size)
{
    if (request->operation == HOST_SAVE_BEGIN) {
        memset(disk, 0, sizeof(disk));
        return ERR_NONE;
    }
    REQUIRE(range_fits(request->value, size, sizeof(disk)));
    TRY(host.status);
    if (request->operation == HOST_SAVE_WRITE) {
        memcpy(disk + request->value, request + 1, size);
    } else {
        DiskReport report = disk_check(disk, request->value);

        assert_string_equal(report.text, "sound");
    }
    return ERR_NONE;
}

static void serve(MessageId message, const HostRequest *request, size_t size)
{
    Queue *queue = &queues[request->channel];
    HostReply header = { 0 };

    if (request->operation == HOST_WRITE && request->channel == HOST_STDOUT) {
        host.last_written = ((const char *)(request + 1))[size - 1];
    }
    if (request->operation == HOST_READ ||
        (request->operation == HOST_WRITE &&
         (host.is_slow || queue->count > 0))) {
        queue->entries[queue->count++] = (Waiting){ message, request->value };
        return;
    }
    if (request->operation == HOST_DESCRIBE) {
        header.value =
            HOST_ATTACHED |
            (host.terminals >> request->channel & 1 ? HOST_IS_TERMINAL : 0);
        header.rows = host.rows;
    } else {
        header.status =
            request->channel >= HOST_DISK0 ? save(request, size) : host.status;
    }
    answer(message, header, 0);
}

bool port_step(void)
{
    if (!port ||
        rig_run(port, DTU_SET_PROGRAM, DTU_FETCH, EP_FIRST_FREE) != ERR_NONE) {
        return false;
    }

    const DtuRegisters *registers = &port->registers[DTU_SET_PROGRAM];
    const MessageHeader *header = rig_at(port, registers->value);
    const HostRequest *request = (const HostRequest *)(header + 1);

    REQUIRE(request->channel < HOST_CHANNELS &&
            header->label >> request->channel & 1);
    serve(registers->fetched, request, header->size - sizeof(*request));
    return true;
}
