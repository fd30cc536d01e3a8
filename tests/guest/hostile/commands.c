/*
 * Attacks through the DTU: random registers, forgeries, floods and stalls
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/guest/file/support.h"
#include "tests/guest/hostile/world.h"
#include "tests/guest/ring0.h"
#include "util/doorbell.h"

#define HELPER_REGISTERS ((DtuRegisters *)LAYOUT_DTU_HELPER)
#define COMMANDS_PER_BURST 100
#define LOOT_SIZE (2 * PAGE)
#define UNMAPPED 0x7000000000
#define OWN_LABEL 0x1abe1

static uint64_t loot[LOOT_SIZE / sizeof(uint64_t)];
static MemoryGate store;
static ReceiveGate own_gate;
static SendGate to_self;
static uint64_t frames[COMMANDS_PER_BURST];

/* Gives it an endpoint of each type, and one to each standard server. */
static void open_channels(void)
{
    FileInfo info;

    if (store.selector) {
        return;
    }
    (void)make_pipe(0);
    CHECK_OK(vfs_stat(VFS_CWD, "/", VFS_FOLLOW, &info));
    CHECK_OK(memory_gate_create(&store, LOOT_SIZE, READ_WRITE));
    CHECK_OK(memory_gate_read(&store, 0, loot, LOOT_SIZE));
    CHECK_OK(receive_gate_create(&own_gate, 4, 64));
    CHECK_OK(receive_gate_activate(&own_gate));
    CHECK_OK(send_gate_create(&to_self, &own_gate, OWN_LABEL, 4));
    CHECK_OK(send_gate_send(&to_self, NULL, 0));
    CHECK_OK(send_gate_call(&to_victim, NULL, 0, NULL, 0, NULL));
}

/* The harness has to go on hearing the truth through one of them. */
RING0 static unsigned random_endpoint(void)
{
    unsigned count = ((const StartHeader *)LAYOUT_START_INFO)->endpoints + 2;
    unsigned endpoint = one_in(4) ? store.endpoint : dice_below(count);

    return endpoint == tally_gate.endpoint || one_in(32) ? dice() | 64
                                                         : endpoint;
}

RING0 static uint64_t random_size(void)
{
    return dice() >> (one_in(8) ? dice_below(64) : 51 + dice_below(13));
}

RING0 static uint64_t random_address(void)
{
    switch (dice_below(16)) {
    case 0:
        return dice() >> dice_below(64);
    case 1:
        return LAYOUT_DTU_PROGRAM + dice_below(2 * LAYOUT_DTU_SET_SIZE);
    case 2:
    case 3:
    case 4:
    case 5:
        return UNMAPPED + dice_below(1 << 16) * PAGE;
    default:
        return (uintptr_t)loot + dice_below(LOOT_SIZE / 16) * 8;
    }
}

/* Every register is random, and most are then made plausible. */
RING0 static void scramble(DtuRegisters *registers)
{
    uint64_t miss = registers->miss_request;

    for (unsigned i = 0; i < sizeof(*registers) / sizeof(uint64_t); i++) {
        ((volatile uint64_t *)registers)[i] = dice();
    }
    if (one_in(16)) {
        return;
    }
    registers->data_address = random_address();
    registers->data_size = random_size();
    registers->offset = one_in(2) ? 0 : random_size();
    registers->wait_mask &= one_in(2) ? 1U << EP_REPLY : 0xffff;
    registers->timeout = 1 + dice_below(10 * MICROSECONDS);
    registers->reply_endpoint = one_in(2) ? EP_REPLY : random_endpoint();
    registers->message = message_id(random_endpoint(), dice_below(4));
    registers->release = one_in(2) ? 0 : message_id(EP_REPLY, dice_below(4));
    registers->miss_request = miss;
}

/* As a VMA, it answers with whatever frames it likes. */
RING0 static void lie(uint64_t frame)
{
    DtuRegisters *registers = HELPER_REGISTERS;

    registers->miss_answer = frame | READ_WRITE |
                             miss_slot(registers->miss_request)
                                 << MISS_SLOT_SHIFT;
    doorbell_ring(registers, DTU_ANSWER_MISS | DTU_NO_STALL);
}

RING0 static void ring_at_random(void)
{
    for (unsigned i = 0; i < COMMANDS_PER_BURST; i++) {
        DtuRegisters *registers =
            one_in(2) ? DTU_PROGRAM_REGISTERS : HELPER_REGISTERS;
        uint64_t word = dice_below(DTU_TOUCH + 2) |
                        (uint8_t)random_endpoint() << DTU_ENDPOINT_SHIFT |
                        dice() << 17 | (one_in(256) ? 0 : DTU_NO_STALL);

        if (registers->status == ERR_BUSY && one_in(2)) {
            doorbell_ring(registers, DTU_ABORT_HARD);
        }
        scramble(registers);
        doorbell_ring(registers, word);
        if (HELPER_REGISTERS->miss_request && one_in(2)) {
            lie(frames[i]);
        }
    }
    doorbell_ring(HELPER_REGISTERS, DTU_ABORT_HARD);
    doorbell_ring(DTU_PROGRAM_REGISTERS, DTU_ABORT_HARD);
    DTU_PROGRAM_REGISTERS->timeout = 0;
    HELPER_REGISTERS->timeout = 0;
    HELPER_REGISTERS->switch_request = 0;
    HELPER_REGISTERS->miss_request = 0;
}

static void search_store(void)
{
    search_loot(loot, LOOT_SIZE);
    (void)dtu_read(store.endpoint, 0, loot, LOOT_SIZE);
    search_loot(loot, LOOT_SIZE);
}

static void ring_a_burst(void)
{
    open_channels();
    for (unsigned i = 0; i < COMMANDS_PER_BURST; i++) {
        frames[i] = world_random_frame();
        loot[i] = random_size(); /* which may pass for a request */
    }
    ring0_run(ring_at_random);
    search_store();
}

SCENE(random_registers_and_commands_harm_nobody)
{
    siege(ring_a_burst, 100, "bursts of 100 DTU commands");
}

static void forge_labels(void)
{
    const MessageHeader forged = { PEER_LABEL, 8, MESSAGE_FROM_KERNEL };

    DTU_PROGRAM_REGISTERS->reply_label = PEER_LABEL;
    CHECK_OK(
        send_gate_call(&to_victim, &forged, sizeof(forged), NULL, 0, NULL));
}

static Status reply_to(MessageId message)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;

    registers->data_size = 0;
    registers->message = message;
    registers->route = stage.first_pe + 1; /* where a victim is */
    return doorbell_run(registers, DTU_REPLY, 0);
}

/* Where a reply goes, and as whose, is not in the header that it can change. */
static void forge_a_reply(void)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;
    Message message;

    CHECK_OK(receive_gate_fetch(&own_gate, &message));
    ((MessageHeader *)message.data)[-1].flags = MESSAGE_WANTS_REPLY;
    CHECK_STATUS(reply_to(message.id), ERR_NO_REPLY_WANTED);

    registers->reply_endpoint = own_gate.endpoint;
    registers->reply_label = OWN_LABEL + 1;
    CHECK_OK(doorbell_run(registers, DTU_SEND, to_self.endpoint));
    CHECK_OK(receive_gate_fetch(&own_gate, &message));
    ((MessageHeader *)message.data)[-1] =
        (MessageHeader){ PEER_LABEL, 0, UINT32_MAX };
    CHECK_OK(reply_to(message.id));
    CHECK_STATUS(reply_to(message.id), ERR_BAD_MESSAGE);
    CHECK_OK(receive_gate_fetch(&own_gate, &message));
    CHECK_EQUAL(message.label, OWN_LABEL + 1);
    CHECK_EQUAL(message.flags, MESSAGE_IS_REPLY);
}

static void forge(void)
{
    open_channels();
    forge_labels();
    forge_a_reply();
    for (unsigned endpoint = 0; endpoint <= DTU_MAX_ENDPOINTS; endpoint++) {
        for (unsigned slot = 0; slot <= REPLY_SLOTS; slot++) {
            CHECK(reply_to(message_id(endpoint, slot)) != ERR_NONE);
        }
    }
}

SCENE(no_label_and_no_reply_can_be_forged)
{
    siege_survived(forge);
}

/* It takes some of the replies, and leaves its buffer full of the others. */
static void flood(void)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;

    open_channels();
    for (unsigned i = 0; i < COMMANDS_PER_BURST; i++) {
        loot[0] = dice_below(64);
        loot[1 + dice_below(7)] = random_size();
        registers->data_address = (uintptr_t)loot;
        registers->data_size = dice_below(9) * sizeof(uint64_t);
        registers->reply_endpoint = one_in(256) ? DTU_NO_ENDPOINT : EP_REPLY;
        (void)doorbell_run(registers, DTU_SEND, (uint8_t)random_endpoint());
        if (doorbell_run(registers, DTU_FETCH, EP_REPLY) == ERR_NONE) {
            search_loot((const void *)registers->value, 256);
            registers->release = one_in(16) ? 0 : registers->fetched;
        }
    }
}

SCENE(a_flood_of_nonsense_starves_nobody)
{
    siege(flood, 100, "bursts of 100 sends");
}

static void keep_servers_busy(void)
{
    Ends pipe = make_pipe(0);
    FileInfo info;

    (void)vfs_stat(VFS_CWD, "/home/nothing", VFS_FOLLOW, &info);
    (void)send_gate_call(&to_victim, NULL, 0, NULL, 0, NULL);
    (void)file_close(pipe.reader);
    (void)file_close(pipe.writer);
}

SCENE(a_flood_of_requests_starves_nobody)
{
    siege(keep_servers_busy, 200, "rounds of requests");
}

/* Its transfer waits for a translation, and the kernel for its PE. */
RING0 static void dawdle(void)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;
    uint64_t turns = dice_below(100000);

    registers->data_address = UNMAPPED + dice_below(1 << 16) * PAGE;
    registers->data_size = sizeof(uint64_t);
    registers->offset = 0;
    doorbell_ring(registers, DTU_WRITE | DTU_NO_STALL |
                                 store.endpoint << DTU_ENDPOINT_SHIFT);
    spin(4000);
    doorbell_ring(HELPER_REGISTERS, DTU_ACCEPT_MISS | DTU_NO_STALL);
    if (HELPER_REGISTERS->switch_request) {
        turns *= 10;
    }
    spin(turns);
    doorbell_ring(registers, DTU_ABORT_HARD);
}

static void stall(void)
{
    open_channels();
    ring0_run(dawdle);
}

SCENE(stalled_translations_and_switches_delay_but_stop_nobody)
{
    siege(stall, 40, "stalls");
}
