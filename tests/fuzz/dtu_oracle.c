/*
 * What the DTUs may do, going by what the kernel has set up
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/dtu_oracle.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

#define MAX_DEBTS 4096

/* A message that its receiver may answer, once */
typedef struct Debt {
    uint32_t debtor;
    uint64_t serial; /* of the channel that gets the credit */
    DtuReturnPath path;
} Debt;

User users[USERS];

static Debt debts[MAX_DEBTS];
static unsigned debt_count;
static uint64_t last_serial;
static bool keeps_books;

/* What successful UPs have given, less what successful DOWNs have taken */
static int64_t units;

static const DtuOps *real;
static DtuOps watched;

/* The innermost packet that is being delivered, and the last header stored */
static const DtuPacket *delivering;
static MessageHeader stored_header;

User *user_at(const Dtu *dtu)
{
    for (User *user = users; user < users + USERS; user++) {
        if (user->place && &user->place->dtu == dtu) {
            return user;
        }
    }
    return NULL;
}

User *user_with_id(uint32_t vpe)
{
    for (User *user = users; user < users + USERS; user++) {
        if (user->vpe == vpe) {
            return user;
        }
    }
    return NULL;
}

static bool lies_within(uint64_t address, uint64_t size, uint64_t base,
                        uint64_t limit)
{
    return address >= base && range_fits(address - base, size, limit);
}

/* Whether a user's DTU may touch these bytes of its memory */
static bool owns(const Dtu *dtu, uint64_t address, uint64_t size,
                 unsigned right)
{
    const User *user = user_at(dtu);
    bool fits = range_fits(address, size, dtu->memory_size);

    if (!fits || !keeps_books || (dtu == &dram->dtu && right == RIGHT_READ)) {
        return fits;
    }
    REQUIRE(user);
    for (uint64_t frame = address / PAGE;
         dtu->is_paged && size > 0 && frame * PAGE < address + size; frame++) {
        if (!(user->rights[frame] & right)) {
            return false;
        }
    }
    return true;
}

static bool is_in_buffer(const Dtu *dtu, uint64_t address, uint64_t size)
{
    const EndpointConfig *config =
        &user_at(dtu)->channels[delivering->endpoint].config;
    const ReceiveConfig *buffer = &config->receive;

    return config->type == ENDPOINT_RECEIVE &&
           lies_within(address, size,
                       dtu->is_paged ? buffer->frame * PAGE : buffer->buffer,
                       (uint64_t)buffer->slots * buffer->slot_size);
}

static bool is_message(const DtuPacket *packet)
{
    return packet->type == DTU_PACKET_MESSAGE ||
           packet->type == DTU_PACKET_REPLY;
}

static void check_change(Dtu *dtu, uint64_t address, uint64_t size)
{
    if (!keeps_books) {
        return;
    }
    /* A READ stores its data after the packet. */
    if (!delivering) {
        REQUIRE(owns(dtu, address, size, RIGHT_WRITE));
    } else if (is_message(delivering)) {
        REQUIRE(user_at(dtu) && is_in_buffer(dtu, address, size));
    } else {
        REQUIRE(delivering->type == DTU_PACKET_WRITE ||
                delivering->type == DTU_PACKET_CLEAR);
        REQUIRE(dtu->is_paged ? size <= delivering->size &&
                                    owns(dtu, address, size, RIGHT_WRITE)
                              : lies_within(address, size, delivering->address,
                                            delivering->size));
    }
}

static void watch_store(Dtu *dtu, uint64_t address, const void *data,
                        uint64_t size)
{
    check_change(dtu, address, size);
    if (size == sizeof(stored_header)) {
        memcpy(&stored_header, data, size);
    }
    real->store(dtu, address, data, size);
}

static void watch_clear(Dtu *dtu, uint64_t address, uint64_t size)
{
    check_change(dtu, address, size);
    real->clear(dtu, address, size);
}

/* A paged DTU also reads its grants, its buffers, and no bytes at address 0. */
static const void *watch_view(Dtu *dtu, uint64_t address)
{
    if (keeps_books && dtu->is_paged && address != 0) {
        REQUIRE(user_at(dtu));
        REQUIRE(owns(dtu, address, 1, RIGHT_READ) ||
                address / PAGE - user_at(dtu)->first_frame < FRAME_SWAP);
    }
    return real->view(dtu, address);
}

/* A view has no size, so this is where its end is checked. */
static void check_source(Dtu *dtu, const DtuPacket *packet)
{
    uintptr_t memory = (uintptr_t)real->view(dtu, 0);
    uintptr_t data = (uintptr_t)packet->data;

    if (packet->data == &dtu->state.mmu.fault) {
        REQUIRE(packet->size <= sizeof(dtu->state.mmu.fault));
    } else if (packet->data != dtu->gathered) {
        REQUIRE(owns(dtu, data - memory, packet->size, RIGHT_READ));
    }
}

static bool may_access(const User *user, const DtuPacket *packet)
{
    unsigned right = packet->type == DTU_PACKET_READ ? RIGHT_READ : RIGHT_WRITE;

    for (unsigned i = 0; i < USER_ENDPOINTS; i++) {
        const EndpointConfig *config = &user->channels[i].config;

        if (config->type == ENDPOINT_MEMORY && config->vpe == packet->vpe &&
            (config->memory.rights & right) &&
            lies_within(packet->address, packet->size, config->memory.base,
                        config->memory.size)) {
            return true;
        }
    }
    return false;
}

static void book_message(User *sender, const DtuPacket *packet)
{
    Channel *channel = &sender->channels[packet->sender.send_endpoint];
    SendConfig *send = &channel->config.send;
    bool wants_reply = packet->sender.reply_endpoint != DTU_NO_ENDPOINT;

    REQUIRE(channel->config.type == ENDPOINT_SEND);
    REQUIRE(packet->vpe == channel->config.vpe &&
            packet->endpoint == send->endpoint);
    REQUIRE(stored_header.label == send->label &&
            stored_header.size <= send->max_size);
    REQUIRE(stored_header.flags == (wants_reply ? MESSAGE_WANTS_REPLY : 0));
    if (send->max_credits != DTU_UNLIMITED_CREDITS) {
        REQUIRE(send->credits > 0);
        send->credits--;
    }
    if (wants_reply) {
        REQUIRE(packet->sender.vpe == sender->vpe && debt_count < MAX_DEBTS);
        debts[debt_count++] =
            (Debt){ packet->vpe, channel->serial, packet->sender };
    }
}

static bool settles(const Debt *debt, const User *sender,
                    const DtuPacket *reply)
{
    return debt->debtor == sender->vpe && debt->path.vpe == reply->vpe &&
           debt->path.reply_endpoint == reply->endpoint &&
           debt->path.label == stored_header.label &&
           debt->path.generation == reply->sender.generation;
}

static void book_reply(const User *sender, const DtuPacket *packet)
{
    Debt *debt = debts;
    Channel *channel;

    while (debt < debts + debt_count && !settles(debt, sender, packet)) {
        debt++;
    }
    REQUIRE(debt < debts + debt_count);
    REQUIRE(stored_header.flags == MESSAGE_IS_REPLY);
    channel = &user_with_id(packet->vpe)->channels[debt->path.send_endpoint];
    if (channel->serial == debt->serial &&
        channel->config.send.max_credits != DTU_UNLIMITED_CREDITS) {
        channel->config.send.credits++;
    }
    *debt = debts[--debt_count];
}

static void book_traffic(User *sender, User *receiver, const DtuPacket *packet)
{
    if (packet->type == DTU_PACKET_READ) {
        sender->traffic.bytes_read += packet->size;
    } else if (packet->type == DTU_PACKET_WRITE) {
        sender->traffic.bytes_written += packet->size;
    } else if (packet->type != DTU_PACKET_CLEAR) {
        sender->traffic.messages_sent++;
        sender->traffic.bytes_sent += packet->size;
        receiver->traffic.messages_received++;
        receiver->traffic.bytes_received += packet->size;
    }
}

/* A packet has been taken at `target`, which may have shortened it. */
static void book_delivery(Dtu *dtu, Dtu *target, const DtuPacket *packet)
{
    User *sender = user_at(dtu);

    REQUIRE(sender);
    REQUIRE(packet->vpe == VPE_ID_NONE
                ? target == &dram->dtu
                : user_at(target) && user_at(target)->vpe == packet->vpe);

    if (packet->type == DTU_PACKET_MESSAGE) {
        book_message(sender, packet);
    } else if (packet->type == DTU_PACKET_REPLY) {
        book_reply(sender, packet);
    } else {
        REQUIRE(may_access(sender, packet));
    }
    book_traffic(sender, user_at(target), packet);
}

static void check_semaphore_right(Dtu *dtu, const DtuPacket *packet)
{
    unsigned right = packet->type == DTU_PACKET_UP ? RIGHT_UP : RIGHT_DOWN;
    const User *user = user_at(dtu);
    const EndpointConfig *config =
        &user->channels[dtu->state.commands[packet->set].endpoint].config;

    REQUIRE(config->type == ENDPOINT_SEMAPHORE &&
            config->semaphore.slot == packet->address &&
            (config->semaphore.rights & right));
}

static int units_given_by(DtuOpcode opcode)
{
    return (opcode == DTU_UP) - (opcode == DTU_DOWN);
}

static void watch_completed(Dtu *dtu, DtuSet set, DtuOpcode opcode,
                            Status status)
{
    units += status == ERR_NONE ? units_given_by(opcode) : 0;
    real->completed(dtu, set, opcode, status);
}

/* A command may have taken effect, and not have ended yet. */
static void check_units(void)
{
    int64_t sum = units;

    for (const User *user = users; user < users + USERS; user++) {
        for (unsigned set = 0; set < DTU_SETS; set++) {
            const DtuCommand *command = &user->place->dtu.state.commands[set];

            if (command->phase == PHASE_FINISHING && !command->is_in_line) {
                sum += units_given_by(command->opcode);
            }
        }
    }
    for (unsigned slot = 0; slot < SEMAPHORES; slot++) {
        sum -= rig.semaphores.state.slots[slot].value;
    }
    REQUIRE(sum == 0);
    rig_check_semaphores();
}

static Status watch_transmit(Dtu *dtu, DtuPacket *packet)
{
    const DtuPacket *outer = delivering;
    Status status;

    REQUIRE(!packet->privileged && packet->type != DTU_PACKET_EXTERNAL);
    delivering = packet;
    status = real->transmit(dtu, packet);
    delivering = outer;
    if (packet->type == DTU_PACKET_UP || packet->type == DTU_PACKET_DOWN) {
        if (keeps_books) {
            check_semaphore_right(dtu, packet);
        }
    } else if (status == ERR_NONE && packet->type < DTU_PACKET_EXTERNAL) {
        Dtu *target = &rig_find(packet->element)->dtu;

        if (packet->type != DTU_PACKET_CLEAR) {
            check_source(packet->type == DTU_PACKET_READ ? target : dtu,
                         packet);
        }
        if (keeps_books) {
            book_delivery(dtu, target, packet);
        }
    }
    return status;
}

void oracle_reset(void)
{
    memset(users, 0, sizeof(users));
    debt_count = 0;
    units = 0;
    keeps_books = true;
}

void oracle_close_books(void)
{
    keeps_books = false;
}

void oracle_watch(RigElement *element)
{
    real = element->dtu.ops;
    watched = *real;
    watched.view = watch_view;
    watched.store = watch_store;
    watched.clear = watch_clear;
    watched.transmit = watch_transmit;
    watched.completed = watch_completed;
    element->dtu.ops = &watched;
}

void oracle_note_endpoint(User *user, unsigned endpoint, EndpointConfig config)
{
    user->channels[endpoint] = (Channel){ config, ++last_serial };
}

/* Only its route and its credits may change without the kernel. */
static void check_endpoint(EndpointConfig actual, const EndpointConfig *booked)
{
    if (actual.type == ENDPOINT_SEND) {
        REQUIRE(actual.send.credits <= booked->send.credits &&
                booked->send.credits <= booked->send.max_credits);
        actual.send.credits = booked->send.credits;
    }
    if (actual.vpe != VPE_ID_NONE) {
        actual.element = booked->element;
    }
    REQUIRE(memcmp(&actual, booked, sizeof(actual)) == 0);
}

void oracle_check(void)
{
    check_units();
    for (const User *user = users; user < users + USERS; user++) {
        const DtuState *state = &user->place->dtu.state;

        REQUIRE(!state->privileged && state->vpe == user->vpe);
        REQUIRE(memcmp(&state->counting.total, &user->traffic,
                       sizeof(user->traffic)) == 0);
        REQUIRE(user->place->dtu.context ||
                user->place->counts_instructions ==
                    (state->counting.is_running || state->counting.is_watched));
        for (unsigned i = 0; i < USER_ENDPOINTS; i++) {
            check_endpoint(state->endpoints[i].config,
                           &user->channels[i].config);
        }
    }
}
