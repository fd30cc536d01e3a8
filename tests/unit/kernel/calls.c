/*
 * System calls from a test's cores, and short words for the usual ones
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "calls.h"

#define REPLY_TO_CALL 0xca11

SyscallReply reply;

Status post(Core *core, DtuSet set, const void *call, size_t size)
{
    DtuRegisters *registers = &core->registers[set];
    bool is_program = set == DTU_SET_PROGRAM;

    memcpy(rig_at(core, OUTBOX), call, size);
    registers->data_address = OUTBOX;
    registers->data_size = size;
    registers->reply_endpoint = is_program ? EP_REPLY : EP_HELPER_REPLY;
    registers->reply_label = REPLY_TO_CALL;
    return rig_run(core, set, DTU_SEND,
                   is_program ? EP_SYSCALL : EP_HELPER_SYSCALL);
}

static const MessageHeader *take(Core *core, unsigned endpoint)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];
    const MessageHeader *header;

    if (rig_run(core, DTU_SET_PROGRAM, DTU_FETCH, endpoint) != ERR_NONE) {
        return NULL;
    }
    header = rig_at(core, registers->value);
    registers->message = registers->fetched;
    assert_ok(rig_run(core, DTU_SET_PROGRAM, DTU_ACK, 0));
    return header;
}

const void *take_message(Core *core, unsigned endpoint)
{
    const MessageHeader *header = take(core, endpoint);

    return header ? header + 1 : NULL;
}

Status collect(Core *core, DtuSet set)
{
    const MessageHeader *header;

    do {
        header =
            take(core, set == DTU_SET_PROGRAM ? EP_REPLY : EP_HELPER_REPLY);
    } while (header && header->label != REPLY_TO_CALL);
    if (!header) {
        return ERR_BUSY;
    }
    memset(&reply, 0, sizeof(reply));
    memcpy(&reply, header + 1, min_u64(header->size, sizeof(reply)));
    return (Status)reply.status;
}

Status call_kernel(Core *core, const void *call, size_t size)
{
    assert_ok(post(core, DTU_SET_PROGRAM, call, size));
    machine_settle();
    return collect(core, DTU_SET_PROGRAM);
}

Core *spawn(Core *parent, Selector vpe, Selector quota)
{
    Core *core;

    assert_ok(CALL(parent, CREATE_VPE, CreateVpe, vpe, vpe + 1, quota,
                   1U << PE_SPM, PE_ANY, PE_ANY));
    core = &rig.elements[reply.vpe.pe];
    assert_ok(CALL(parent, START_VPE, StartVpe, vpe, LAYOUT_PROGRAM));
    return core;
}

Core *create_paged(Core *parent, Selector vpe, Selector quota)
{
    assert_ok(CALL(parent, CREATE_VPE, CreateVpe, vpe, vpe + 1, quota,
                   1U << PE_PAGED, PE_ANY, PE_ANY));
    return &rig.elements[reply.vpe.pe];
}

void give(Core *from, Selector vpe, Selector source, Selector destination)
{
    assert_ok(CALL(from, DELEGATE, Delegate, vpe, source, destination, 1,
                   RIGHTS_ALL));
}

Status revoke_one(Core *core, Selector selector)
{
    return CALL(core, REVOKE, Revoke, selector, 1, 0);
}

bool holds(Core *core, Selector selector)
{
    return CALL(core, INSPECT_CAP, InspectCap, selector) == ERR_NONE;
}

Resources in_use(void)
{
    assert_ok(CALL(init, INSPECT_MACHINE, InspectMachine, SEL_QUOTA));
    return reply.quota.used;
}

void assert_in_use(Resources expected)
{
    Resources actual = in_use();

    assert_int_equal(actual.memory, expected.memory);
    assert_int_equal(actual.objects, expected.objects);
    assert_int_equal(actual.vpes, expected.vpes);
}

void listen_on(Core *core, Selector gate, unsigned endpoint)
{
    assert_ok(CALL(core, CREATE_RECEIVE_GATE, CreateReceiveGate, gate, 4,
                   SYSCALL_SLOT_SIZE));
    assert_ok(CALL(core, ACTIVATE, Activate, SEL_VPE, endpoint, gate,
                   INBOX + endpoint * PAGE, 0, 0));
}

Status access_on(Core *core, DtuOpcode opcode, unsigned endpoint,
                 uint64_t offset)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];

    registers->data_address = INBOX;
    registers->data_size = 1;
    registers->offset = offset;
    registers->reply_endpoint = EP_REPLY;
    registers->reply_label = 0;
    return run_forwarded(core, opcode, endpoint);
}

Status send_on(Core *core, unsigned endpoint)
{
    return access_on(core, DTU_SEND, endpoint, 0);
}
