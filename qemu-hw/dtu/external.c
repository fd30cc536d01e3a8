/*
 * External commands, at both ends, and the state after a reset
 *
 * Even a privileged DTU cannot set up a state in which another one would reach
 * outside its memory or its tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"
#include "util/string.h"

static Status check_request_at(Dtu *dtu, uint64_t address)
{
    if (!dtu->state.privileged) {
        return ERR_NOT_PRIVILEGED;
    }
    if (dtu->is_paged || !dtu_is_local(dtu, address, sizeof(DtuExternal))) {
        return ERR_BAD_LOCAL_ADDRESS;
    }
    return ERR_NONE;
}

unsigned dtu_element_to_halt(Dtu *dtu, DtuSet set, uint64_t word)
{
    uint64_t address = dtu->registers[set]->data_address;
    DtuExternal request;

    if ((uint8_t)word != DTU_EXTERNAL || check_request_at(dtu, address)) {
        return DTU_NO_ELEMENT;
    }
    memcpy(&request, dtu->ops->view(dtu, address), sizeof(request));
    switch (request.opcode) {
    case EXTERNAL_RESET:
    case EXTERNAL_START:
    case EXTERNAL_STOP:
    case EXTERNAL_FLUSH:
    case EXTERNAL_SAVE:
    case EXTERNAL_RESTORE:
    case EXTERNAL_SELECT:
    case EXTERNAL_COUNT:
        return request.element;
    default:
        return DTU_NO_ELEMENT;
    }
}

static Status external_begin(Dtu *dtu, DtuCommand *command)
{
    TRY(check_request_at(dtu, command->address));
    command->endpoint = DTU_NO_ENDPOINT;
    command->size = 0;
    return ERR_NONE;
}

static bool controls_cu(const DtuExternal *request)
{
    return request->opcode == EXTERNAL_RESET ||
           request->opcode == EXTERNAL_START ||
           request->opcode == EXTERNAL_STOP ||
           request->opcode >= EXTERNAL_SUPERVISE;
}

static Status external_step(Dtu *dtu, DtuCommand *command)
{
    DtuExternal request;
    DtuReport report;
    DtuPacket packet = {
        .type = DTU_PACKET_EXTERNAL,
        .privileged = dtu->state.privileged,
        .data = &request,
        .sender.element = dtu->element,
        .report = &report,
        .counters = &dtu_registers_of(dtu, command)->counters,
    };

    memcpy(&request, dtu->ops->view(dtu, command->address), sizeof(request));
    if (request.element == dtu->element && controls_cu(&request)) {
        return ERR_BAD_EXTERNAL;
    }
    packet.element = request.element;
    TRY(dtu->ops->transmit(dtu, &packet));
    dtu_registers_of(dtu, command)->value = packet.value;
    if (request.opcode == EXTERNAL_POLL || request.opcode == EXTERNAL_SELECT) {
        dtu->ops->store(dtu, command->address + offsetof(DtuExternal, report),
                        &report, sizeof(report));
    }
    return ERR_NONE;
}

const DtuTransfer dtu_external_transfer = {
    .begin = external_begin,
    .step = external_step,
};

static bool headers_are_free(const Dtu *dtu, const ReceiveConfig *wanted)
{
    for (uint64_t rest = dtu->state.receiving; rest; rest &= rest - 1) {
        const ReceiveConfig *taken =
            &dtu->state.endpoints[__builtin_ctzll(rest)].config.receive;

        if (wanted->first_header < taken->first_header + taken->slots &&
            taken->first_header < wanted->first_header + wanted->slots) {
            return false;
        }
    }
    return true;
}

static bool is_sound(const Dtu *dtu, const EndpointConfig *config)
{
    const ReceiveConfig *receive = &config->receive;

    switch (config->type) {
    case ENDPOINT_SEND:
        return config->send.credits <= config->send.max_credits;
    case ENDPOINT_MEMORY:
        return range_fits(config->memory.base, config->memory.size, UINT64_MAX);
    case ENDPOINT_SEMAPHORE:
        return true;
    case ENDPOINT_RECEIVE:
        return receive->slots > 0 &&
               receive->slot_size >= sizeof(MessageHeader) &&
               receive->slot_size <= DTU_MAX_SLOT_SIZE &&
               range_fits(receive->first_header, receive->slots,
                          dtu->headers) &&
               headers_are_free(dtu, receive) &&
               range_fits(dtu_buffer_base(dtu, receive),
                          (uint64_t)receive->slots * receive->slot_size,
                          dtu->memory_size);
    default:
        return false;
    }
}

static Status external_configure(Dtu *dtu, const DtuExternal *request,
                                 DtuPacket *packet)
{
    TRY(dtu_check_endpoint(dtu, request->endpoint, ENDPOINT_INVALID,
                           ERR_ENDPOINT_IN_USE));
    if (!is_sound(dtu, &request->config)) {
        return ERR_BAD_EXTERNAL;
    }

    dtu->state.endpoints[request->endpoint] = (DtuEndpoint){
        .config = request->config,
        .generation = ++dtu->state.generation,
    };
    for (unsigned set = 0; set < DTU_SETS; set++) {
        dtu->state.commands[set].lost &= ~endpoint_bit(request->endpoint);
    }
    if (request->config.type == ENDPOINT_RECEIVE) {
        dtu_buffer_init(dtu, request->endpoint);
    }
    return ERR_NONE;
}

/* Checks the credits and invalidates in one step, as thesis 3.5.6 needs. */
static Status external_invalidate(Dtu *dtu, const DtuExternal *request,
                                  DtuPacket *packet)
{
    static const Status cancelled[] = {
        [ENDPOINT_SEND] = ERR_NO_SEND_ENDPOINT,
        [ENDPOINT_RECEIVE] = ERR_BAD_MESSAGE,
        [ENDPOINT_MEMORY] = ERR_NO_MEMORY_ENDPOINT,
        [ENDPOINT_SEMAPHORE] = ERR_NO_SEMAPHORE_ENDPOINT,
    };
    DtuEndpoint *endpoint;
    uint64_t bit;

    if (request->endpoint >= dtu->endpoints) {
        return ERR_BAD_ENDPOINT;
    }
    endpoint = &dtu->state.endpoints[request->endpoint];
    bit = endpoint_bit(request->endpoint);
    if (endpoint->replies_due > 0) {
        if (!request->force) {
            return ERR_CREDITS_OUTSTANDING;
        }
        for (unsigned set = 0; set < DTU_SETS; set++) {
            if (endpoint->waiting_sets & 1U << set) {
                dtu->state.commands[set].lost |= bit;
            }
        }
    }

    dtu_cancel_transfers(dtu, request->endpoint,
                         cancelled[endpoint->config.type]);
    if (endpoint->config.type == ENDPOINT_SEND) {
        packet->value = endpoint->config.send.credits;
    }
    *endpoint = (DtuEndpoint){ 0 };
    dtu->state.receiving &= ~bit;
    dtu->state.unread &= ~bit;
    dtu_wake_sleepers(dtu);
    return ERR_NONE;
}

static Status external_downgrade(Dtu *dtu, const DtuExternal *request,
                                 DtuPacket *packet)
{
    dtu->state.privileged = false;
    return ERR_NONE;
}

static void stop_cu(Dtu *dtu)
{
    dtu->state.started = false;
    dtu->state.cu_is_kept = false;
    dtu->ops->stop(dtu);
    dtu_vacate(dtu);
    dtu_retract(dtu, DTU_EVENTS_HOPELESS);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        dtu_abort(dtu, &dtu->state.commands[set], 0);
    }
    dtu->state.timer = DTU_NEVER;
    dtu->state.interrupting = 0;
    dtu_take_causes(dtu);
    dtu_stop_translating(dtu);
}

/* The generation goes on counting, so no old reply matches a new endpoint. */
void dtu_reset_state(Dtu *dtu, uint32_t vpe)
{
    DtuState *state = &dtu->state;

    dtu_retract(dtu, UINT32_MAX);
    dtu_reset_counting(dtu);
    state->supervision = (DtuSupervision){ .idle_at = DTU_NEVER };
    state->attention = (DtuAttention){ .alert = DTU_NEVER };
    state->vpe = vpe;
    state->last_fetched = 0;
    state->receiving = 0;
    state->unread = 0;
    memset(state->commands, 0, sizeof(state->commands));
    memset(state->endpoints, 0, sizeof(state->endpoints));
    memset(state->cu, 0, dtu->cu_size);
    state->cu_is_kept = false;
    for (unsigned set = 0; set < DTU_SETS; set++) {
        *dtu->registers[set] = (DtuRegisters){ 0 };
    }
    dtu->ops->wipe(dtu);
}

static Status external_reset(Dtu *dtu, const DtuExternal *request,
                             DtuPacket *packet)
{
    stop_cu(dtu);
    dtu_reset_state(dtu, request->vpe);
    return ERR_NONE;
}

static Status external_start(Dtu *dtu, const DtuExternal *request,
                             DtuPacket *packet)
{
    stop_cu(dtu);
    dtu->state.mmu.grants = dtu->is_paged ? request->start.grants : 0;
    dtu->state.start = request->start;
    dtu->state.started = true;
    if (dtu->state.supervision.switch_phase == SWITCH_NONE) {
        dtu->ops->start(dtu, &request->start);
    }
    return ERR_NONE;
}

static Status external_stop(Dtu *dtu, const DtuExternal *request,
                            DtuPacket *packet)
{
    stop_cu(dtu);
    return ERR_NONE;
}

static Status external_interrupt(Dtu *dtu, const DtuExternal *request,
                                 DtuPacket *packet)
{
    dtu_raise(dtu, DTU_CAUSE_EXTERNAL);
    return ERR_NONE;
}

static Status external_flush(Dtu *dtu, const DtuExternal *request,
                             DtuPacket *packet)
{
    dtu_flush(dtu);
    return ERR_NONE;
}

/* These are for the semaphore unit. */
static Status external_set_semaphore(Dtu *dtu, const DtuExternal *request,
                                     DtuPacket *packet)
{
    return ERR_BAD_EXTERNAL;
}

static Status external_get_semaphore(Dtu *dtu, const DtuExternal *request,
                                     DtuPacket *packet)
{
    return ERR_BAD_EXTERNAL;
}

#define EXTERNAL_CASE(NAME, name, number, text) \
    case EXTERNAL_##NAME:                       \
        return external_##name(dtu, request, packet);

Status dtu_receive_external(Dtu *dtu, DtuPacket *packet)
{
    const DtuExternal *request = packet->data;

    if (!packet->privileged) {
        return ERR_NOT_PRIVILEGED;
    }
    switch (request->opcode) {
        DTU_EXTERNALS(EXTERNAL_CASE)
    default:
        return ERR_BAD_EXTERNAL;
    }
}

void dtu_power_on(Dtu *dtu)
{
    stop_cu(dtu);
    dtu_reset_state(dtu, VPE_ID_NONE);
    dtu->state.privileged = !dtu->context;
    dtu->state.bank = 0;
    dtu->state.alarm = DTU_NEVER;
    if (!dtu->context) {
        dtu->ops->set_alarm(dtu, DTU_NEVER);
    }
}
