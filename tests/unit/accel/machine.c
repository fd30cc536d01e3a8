/*
 * Support modules and stack cores on the DTUs' rig, with the test as all the
 * software
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "machine.h"

#define MAX_GUESTS 4
#define FIRST_GUEST_ID 20
#define MAX_ROUNDS 20000
#define SERVER_SLOTS 16
#define SERVER_SLOT_SIZE 512

/* The server's endpoints */
enum {
    FOR_SERVICES,
    FOR_CLIENT,
    TO_GUEST,
};

Pe *pes[2];

static Pe all_pes[2 * LENGTH_OF(pes)];
static Guest guests[MAX_GUESTS];
static unsigned guest_count;
static uint64_t frames_used;

static void command(RigElement *target, ExternalOpcode opcode,
                    DtuExternal request)
{
    assert_ok(external(target, opcode, request));
}

/* The board */

static void add_pe(Pe *pe, const SkerryLogic *logic, unsigned type)
{
    uint64_t memory = STACK_MIN_SCRATCHPAD;

    if (logic) {
        assert_null(logic_check(logic));
        memory = logic_kind(logic) == PE_STREAM ? logic_scratchpad_size(logic)
                                                : RIG_HOST_MEMORY;
    }
    pe->element = rig_add(memory, ACCELERATOR_ENDPOINTS, HEADERS);
    pe->element->dtu.cu_type = type;
    pe->module = (Accelerator){ &pe->element->dtu, logic, 1, 0, NULL };
    pe->core = (StackCore){ &pe->element->dtu, NULL };
    pe->twin = &all_pes[(pe - all_pes) ^ 1];
    if (logic) {
        accelerator_connect(&pe->module);
    } else {
        stack_core_connect(&pe->core);
    }
}

static bool pe_is_awake(const Pe *pe)
{
    return pe->module.logic ? accelerator_is_awake(&pe->module)
                            : stack_core_is_awake(&pe->core);
}

/* A restless stack core's step is one instruction. */
static uint64_t guest_step(const Guest *guest)
{
    Pe *pe = guest->pe;

    return pe->module.logic
               ? accelerator_step(&pe->module)
               : stack_core_run(&pe->core, guest->is_restless ? 1 : 100);
}

static void open_server(void)
{
    command(server, EXTERNAL_RESET, (DtuExternal){ .vpe = SERVER_VPE });
    command(server, EXTERNAL_SUPERVISE, (DtuExternal){ 0 });
    for (unsigned endpoint = 0; endpoint <= FOR_CLIENT; endpoint++) {
        EndpointConfig config = {
            .type = ENDPOINT_RECEIVE,
            .receive = { endpoint * SERVER_SLOTS * SERVER_SLOT_SIZE,
                         SERVER_SLOTS, SERVER_SLOT_SIZE,
                         endpoint * SERVER_SLOTS, 0 },
        };

        assert_ok(configure(server, endpoint, config));
    }
}

void machine_create(const SkerryLogic *first, const SkerryLogic *second)
{
    rig_reset(0);
    guest_count = 0;
    frames_used = 1;
    kernel = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);
    server = rig_add(MEMORY_SIZE, ENDPOINTS, HEADERS);
    for (unsigned i = 0; i < LENGTH_OF(all_pes); i++) {
        free(all_pes[i].module.buffer);
        add_pe(&all_pes[i], i >= 2 && second ? second : first, i / 2);
    }
    dram = rig_add(DRAM_FRAMES * PAGE, 0, 0);
    for (unsigned i = 0; i < LENGTH_OF(all_pes); i++) {
        if (all_pes[i].element->dtu.has_mmu) {
            rig_make_paged(all_pes[i].element, dram);
        }
    }
    for (RigElement *element = server; element <= dram; element++) {
        command(element, EXTERNAL_DOWNGRADE, (DtuExternal){ 0 });
    }
    pes[0] = &all_pes[0];
    pes[1] = &all_pes[2];
    open_server();
}

uint64_t frames_allocate(unsigned count)
{
    frames_used += count;
    assert_in_range(frames_used, 0, DRAM_FRAMES);
    return frames_used - count;
}

/* The server */

static bool forward(RigElement *sender)
{
    uint32_t vpe = sender->dtu.state.commands[DTU_SET_PROGRAM].parked_for;
    const Guest *target;
    DtuRelay relay = { vpe, DTU_SET_PROGRAM, DTU_NO_ELEMENT, 0 };

    if (vpe == VPE_ID_NONE) {
        return false;
    }
    target = &guests[vpe - FIRST_GUEST_ID];
    if (!target->has_ended) {
        relay.element = rig_number(target->at);
    }
    command(sender, EXTERNAL_RELAY, (DtuExternal){ .relay = relay });
    return true;
}

/* It takes no time, so that the accelerators' transfers stay where they are. */
static Status server_run(DtuOpcode opcode, unsigned endpoint, size_t size)
{
    uint64_t latency = rig.latency;

    REGISTERS(server)->data_address = DATA;
    REGISTERS(server)->data_size = size;
    rig.latency = 0;
    (void)ring(server, opcode, endpoint);
    rig.latency = latency;
    forward(server);
    return status_of(server);
}

void service_reply(const Service *service, const void *reply, size_t size)
{
    memcpy(rig_at(server, DATA), reply, size);
    REGISTERS(server)->message = service->message;
    assert_ok(server_run(DTU_REPLY, 0, size));
}

void service_resume(Service *service)
{
    const MessageHeader *header = service->kept;

    assert_non_null(header);
    service->kept = NULL;
    service->serve(service, header + 1, header->size);
}

static bool serve_next(void)
{
    Service *service;

    if (!(server->dtu.state.unread & 1U << FOR_SERVICES)) {
        return false;
    }
    assert_ok(server_run(DTU_FETCH, FOR_SERVICES, 0));
    service = (Service *)fetched_header(server)->label;
    assert_null(service->kept);
    service->kept = fetched_header(server);
    service->message = REGISTERS(server)->fetched;
    if (!service->is_silent) {
        service_resume(service);
    }
    return true;
}

static void aim_at(const Guest *guest, EndpointConfig config)
{
    config.element = guest->pe->element->dtu.element;
    config.vpe = guest->id;
    assert_ok(invalidate(server, TO_GUEST, true));
    assert_ok(configure(server, TO_GUEST, config));
}

void client_send(Guest *guest, const void *request, size_t size)
{
    aim_at(guest, (EndpointConfig){ .type = ENDPOINT_SEND,
                                    .send = { 0, EP_REQUESTS, size, 1, 1 } });
    memcpy(rig_at(server, DATA), request, size);
    REGISTERS(server)->reply_endpoint = FOR_CLIENT;
    assert_ok(server_run(DTU_SEND, TO_GUEST, size));
}

bool client_receive(void *reply, size_t size)
{
    machine_run();
    if (server_run(DTU_FETCH, FOR_CLIENT, 0) != ERR_NONE) {
        return false;
    }
    assert_int_equal(fetched_header(server)->size, size);
    memcpy(reply, fetched_header(server) + 1, size);
    REGISTERS(server)->release = REGISTERS(server)->fetched;
    return true;
}

Status client_access(Guest *guest, DtuOpcode opcode, uint64_t address,
                     size_t size)
{
    aim_at(guest, (EndpointConfig){
                      .type = ENDPOINT_MEMORY,
                      .memory = { address, size, READ_WRITE, 0 },
                  });
    REGISTERS(server)->offset = 0;
    return server_run(opcode, TO_GUEST, size);
}

/* VPEs */

static void serve_system_call(Service *service, const void *call, size_t size)
{
    Guest *guest = CONTAINER_OF(service, Guest, system_calls);
    const uint64_t *words = call;

    if (words[0] == SYSCALL_EXIT) {
        assert_int_equal(size, sizeof(ExitCall));
        guest->exit_code = words[1];
        guest_end(guest);
    } else if (words[0] == SYSCALL_KILL_VPE) {
        assert_int_equal(size, sizeof(KillVpeCall));
        assert_int_equal(words[1], SEL_VPE);
        guest->signal = words[2];
        guest_end(guest);
    } else {
        guest->calls++;
        service_reply(service, &(uint64_t){ guest->call_status },
                      sizeof(uint64_t));
    }
}

void guest_connect(Guest *guest, unsigned endpoint, Service *service)
{
    EndpointConfig config = {
        .type = ENDPOINT_SEND,
        .element = server->dtu.element,
        .vpe = SERVER_VPE,
        .send = { (uintptr_t)service, FOR_SERVICES,
                  SERVER_SLOT_SIZE - sizeof(MessageHeader), 1, 1 },
    };

    assert_ok(configure(guest->at, endpoint, config));
}

void guest_receive(Guest *guest, unsigned endpoint, ReceiveConfig buffer)
{
    buffer.first_header = endpoint * STREAM_REPLY_SLOTS;
    assert_ok(configure(
        guest->at, endpoint,
        (EndpointConfig){ .type = ENDPOINT_RECEIVE, .receive = buffer }));
}

Guest *guest_create(Pe *pe)
{
    const Dtu *dtu = &pe->element->dtu;
    Guest *guest = &guests[guest_count];

    assert_in_range(guest_count, 0, MAX_GUESTS - 1);
    *guest = (Guest){
        .id = FIRST_GUEST_ID + guest_count,
        .pe = pe,
        .at = pe->element,
        .context = rig_find(DTU_FIRST_CONTEXT + guest_count),
        .swap = frames_allocate(dtu->is_paged ? 0 : dtu->memory_size / PAGE),
        .system_calls.serve = serve_system_call,
    };
    guest_count++;
    command(guest->at, EXTERNAL_RESET, (DtuExternal){ .vpe = guest->id });
    command(guest->at, EXTERNAL_SUPERVISE, (DtuExternal){ 0 });
    guest_connect(guest, EP_SYSCALL, &guest->system_calls);
    return guest;
}

void guest_start(Guest *guest)
{
    if (guest->is_restless) {
        guest_suspend(guest);
    }
    command(guest->at, EXTERNAL_START, (DtuExternal){ .start = guest->start });
}

static bool is_zeros(const void *bytes, size_t size)
{
    static const uint8_t zeros[sizeof(DtuState)];

    assert_in_range(size, 0, sizeof(zeros));
    return memcmp(bytes, zeros, size) == 0;
}

/* The kernel clears the scratchpad of a VPE that has ended. */
static void assert_nothing_is_left(const Pe *pe, bool has_ended)
{
    const SkerryLogic *logic = pe->module.logic;
    const Dtu *dtu = &pe->element->dtu;

    assert_true(is_zeros(dtu->state.cu, dtu->cu_size));
    assert_true(is_zeros(dtu->state.mmu.tlb, sizeof(dtu->state.mmu.tlb)));
    assert_true(
        is_zeros(pe->element->registers, sizeof(pe->element->registers)));
    assert_true(!logic ||
                is_zeros(pe->module.buffer,
                         dtu->has_mmu ? logic->state_size + SKERRY_MAX_STORED
                                      : logic->stream.max_output));
    assert_true(dtu->is_paged || has_ended ||
                is_zeros(rig_at(pe->element, 0), dtu->memory_size));
    assert_false(pe_is_awake(pe));
}

void guest_end(Guest *guest)
{
    const Guest *writer = guest->writer;

    guest->has_ended = true;
    command(guest->at, EXTERNAL_RESET, (DtuExternal){ .vpe = VPE_ID_NONE });
    if (guest->at != guest->context) {
        assert_nothing_is_left(guest->pe, true);
    }
    if (guest->reader && !guest->reader->has_ended) {
        assert_ok(invalidate(guest->reader->at, EP_REQUESTS, true));
    }
    if (writer && !writer->has_ended) {
        assert_ok(invalidate(writer->at, EP_PORT_MEMORY + PORT_OUTPUT, true));
        assert_ok(invalidate(writer->at, EP_PORT_SEND + PORT_OUTPUT, true));
    }
}

static void swap(const Guest *guest, ExternalOpcode opcode)
{
    DtuSwap where = { guest->context->dtu.context, 0, guest->swap * PAGE };

    command(guest->pe->element, opcode, (DtuExternal){ .swap = where });
}

void guest_suspend(Guest *guest)
{
    command(guest->at, EXTERNAL_EVICT, (DtuExternal){ 0 });
    if (pe_is_awake(guest->pe)) {
        assert_int_equal(guest_step(guest), 0);
    }
    swap(guest, EXTERNAL_SAVE);
    guest->at = guest->context;
    guest->switches++;
    assert_nothing_is_left(guest->pe, false);
}

void guest_resume(Guest *guest, Pe *pe)
{
    guest->pe = pe;
    guest->at = pe->element;
    swap(guest, EXTERNAL_RESTORE);
}

bool guest_is_blocked(const Guest *guest)
{
    command(guest->at, EXTERNAL_POLL, (DtuExternal){ .take = UINT32_MAX });
    return ((const DtuExternal *)rig_at(kernel, DATA))->report.is_blocked;
}

/* Time */

/* As with the kernel, one that waits stays away, so a lost wake-up shows. */
static bool guest_take_turn(Guest *guest)
{
    bool has_moved = forward(guest->at);

    if (guest->at == guest->context) {
        if (!guest->is_restless || guest_is_blocked(guest)) {
            return has_moved;
        }
        guest_resume(guest, guest->pe->twin);
    }
    has_moved |= rig_tick();
    if (pe_is_awake(guest->pe)) {
        guest_step(guest);
        has_moved = true;
    }
    if (guest->is_restless) {
        guest_suspend(guest);
    }
    return has_moved;
}

bool machine_step(void)
{
    bool has_moved = false;

    for (unsigned i = 0; i < guest_count; i++) {
        if (!guests[i].has_ended) {
            has_moved |= guest_take_turn(&guests[i]);
        }
    }
    return serve_next() || has_moved;
}

void machine_run(void)
{
    for (unsigned round = 0; machine_step(); round++) {
        assert_in_range(round, 0, MAX_ROUNDS);
    }
}
