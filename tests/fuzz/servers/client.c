/*
 * Clients, which the harness plays on the DTUs of their cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/client.h"

#include <string.h>

#include "kernel/cap.h"
#include "kernel/kernel.h"
#include "kernel/pool.h"
#include "kernel/space.h"
#include "kernel/vpe.h"
#include "tests/fuzz/servers/port.h"
#include "tests/fuzz/servers/program.h"
#include "tests/unit/kernel/pages.h"
#include "util/x86.h"

#define EXTRA_DRAM (120U << 20)

/* Fewer than a client's credits, so that replies can find no room */
#define ANSWER_SLOTS 4

Client witness;
static Selector witness_end;

/* The board */

void board_boot(unsigned headers)
{
    machine_boot_board(&(Board){ .extra_dram = EXTRA_DRAM,
                                 .headers = headers,
                                 .flat_memory = LAYOUT_MIN_SCRATCHPAD,
                                 .streams = 2 });
    witness = (Client){ init, init->dtu.state.vpe };
    witness_end = SEL_END;
    client_listen(&witness);
}

bool board_step(void)
{
    bool is_busy = machine_has_work();

    if (is_busy) {
        kernel_step();
    }
    for (unsigned i = 0; i < PAGED_CORES; i++) {
        is_busy |= play_rctmux(&rig.elements[FIRST_PAGED + i]);
    }
    return is_busy;
}

void board_settle(void)
{
    while (programs_run() || board_step() || port_step()) {
    }
}

uint8_t *child_page(const Client *client, Selector child, uint64_t address,
                    unsigned *rights)
{
    const Cap *cap =
        client_holds(client, child) ? cap_find(vpe_find(client->id), child) : 0;
    uint64_t entry = 0;

    if (cap && cap->type == CAP_VPE && vpe_is_alive(cap->vpe) &&
        vpe_is_paged(cap->vpe) && address >= LAYOUT_START_INFO &&
        address < LAYOUT_PAGED_END) {
        entry = page_entry_below(cap->vpe->space.root, address);
    }
    *rights = RIGHT_READ | (entry & X86_PAGE_WRITABLE ? RIGHT_WRITE : 0);
    return entry ? rig_at(&rig.elements[FIRST_PAGED], frame_of(entry) * PAGE)
                 : NULL;
}

unsigned board_count_vpes(void)
{
    return vpe_pool.in_use;
}

void board_end_vpe(uint32_t id)
{
    Vpe *vpe = vpe_find(id);

    if (vpe && vpe_is_alive(vpe)) {
        vpe_end(vpe, (VpeExit){ .cause = EXIT_CAUSE_EXITED });
        board_settle();
    }
}

Selector witness_selectors(unsigned count)
{
    witness_end += count;
    return witness_end - count;
}

Core *child_create(Selector first, Selector outer, Resources quota,
                   unsigned priority)
{
    DeriveQuotaCall call = { outer ? SYSCALL_SHARE_QUOTA : SYSCALL_DERIVE_QUOTA,
                             first + 2,
                             outer ?: SEL_QUOTA,
                             quota.memory,
                             quota.objects,
                             quota.vpes,
                             RIGHTS_ALL };
    Core *core;

    if (client_ask(&witness, &call, sizeof(call)) != ERR_NONE ||
        ASK(&witness, CREATE_VPE, CreateVpe, first, first + 1, first + 2,
            1U << PE_SPM, PE_ANY, PE_ANY) != ERR_NONE) {
        return NULL;
    }
    core = &rig.elements[reply.vpe.pe];
    assert_ok(ASK(&witness, SET_PRIORITY, SetPriority, first, priority));
    return core;
}

/* System calls */

bool client_is_alive(const Client *client)
{
    const Vpe *vpe = vpe_find(client->id);

    return vpe && vpe_is_alive(vpe);
}

bool client_holds(const Client *client, Selector selector)
{
    return client_is_alive(client) && cap_find(vpe_find(client->id), selector);
}

/* While one call waits for a server, the helper's channel takes the next. */
Status client_ask(const Client *client, const void *call, size_t size)
{
    for (DtuSet set = 0; set < DTU_SETS && client_is_alive(client); set++) {
        (void)collect(client->core, set);
        if (post(client->core, set, call, size) == ERR_NONE) {
            board_settle();
            return client_is_alive(client) ? collect(client->core, set)
                                           : ERR_VPE_DEAD;
        }
    }
    return ERR_BUSY;
}

Status client_exchange(const Client *client, SessionObtainCall call,
                       const void *data, size_t size)
{
    struct {
        SessionObtainCall call;
        uint8_t data[SERVICE_MAX_DATA];
    } message = { .call = call };

    if (size > 0) {
        memcpy(message.data, data, size);
    }
    return client_ask(client, &message, sizeof(call) + size);
}

Status client_open(const Client *client, Selector service, unsigned session)
{
    return ASK(client, OPEN_SESSION, OpenSession, service, SEL_VPE,
               SEL_SESSION(session), 2);
}

/* Messages */

void client_listen(const Client *client)
{
    (void)ASK(client, CREATE_RECEIVE_GATE, CreateReceiveGate, SEL_ANSWERS,
              ANSWER_SLOTS, REPLY_SLOT_SIZE);
    (void)ASK(client, ACTIVATE, Activate, SEL_VPE, EP_ANSWERS, SEL_ANSWERS,
              INBOX, 0, 0);
}

static Status run(const Client *client, DtuOpcode opcode, unsigned endpoint,
                  DtuRegisters given)
{
    DtuRegisters *registers = &client->core->registers[DTU_SET_PROGRAM];

    if (!client_is_alive(client)) {
        return ERR_VPE_DEAD;
    }
    *registers = given;
    (void)rig_run(client->core, DTU_SET_PROGRAM, opcode, endpoint);
    while (registers->status == ERR_BUSY && board_step()) {
    }
    if (registers->status == ERR_BUSY) {
        (void)rig_ring(client->core, DTU_SET_PROGRAM, DTU_ABORT_HARD, 0);
    }
    return (Status)registers->status;
}

Status client_send(const Client *client, unsigned session, const void *data,
                   size_t size, unsigned reply_endpoint, uint64_t reply_label)
{
    unsigned endpoint = EP_SESSIONS + session;
    Status status;

    if (client->core->dtu.state.endpoints[endpoint].config.type !=
        ENDPOINT_SEND) {
        TRY(ASK(client, ACTIVATE, Activate, SEL_VPE, endpoint,
                SEL_SESSION(session) + 1, 0, 0, 0));
    }
    memcpy(rig_at(client->core, OUTBOX), data, size);
    status = run(client, DTU_SEND, endpoint,
                 (DtuRegisters){ .data_address = OUTBOX,
                                 .data_size = size,
                                 .reply_endpoint = reply_endpoint,
                                 .reply_label = reply_label });
    board_settle();
    return status;
}

const MessageHeader *client_take_reply(const Client *client)
{
    const void *data =
        client_is_alive(client) ? take_message(client->core, EP_ANSWERS) : NULL;

    return data ? (const MessageHeader *)data - 1 : NULL;
}

const void *witness_call(unsigned session, const void *data, size_t size)
{
    const MessageHeader *answer;

    assert_ok(client_send(&witness, session, data, size, EP_ANSWERS, 0));
    answer = client_take_reply(&witness);
    REQUIRE(answer);
    return answer + 1;
}

/* Memory */

Status client_transfer(const Client *client, DtuOpcode opcode,
                       unsigned endpoint, uint64_t offset, uint64_t size)
{
    return run(client, opcode, endpoint,
               (DtuRegisters){
                   .data_address = DATA, .data_size = size, .offset = offset });
}

Status client_activate_memory(const Client *client, Selector memory)
{
    TRY(ASK(client, INSPECT_CAP, InspectCap, memory));
    return ASK(client, ACTIVATE, Activate, SEL_VPE, EP_SPARE, memory, 0,
               reply.cap.size, reply.cap.rights);
}
