/*
 * Fuzzes the DTU: the input plays six hostile VPEs, the kernel and the clock
 *
 * The VPEs write any values to their registers, and dtu_oracle.c judges what
 * happens. From some point on, the input may also send any external command and
 * any packet. Nothing is promised to the VPEs then, but a DTU must still keep
 * within its own memory and tables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/fuzz/dtu_kernel.h"

#define MAX_TICKS 64
#define END_OF_ORDER 255

void fuzz_set_up(void)
{
    fuzz_add_random_seeds(16, 1024);
}

/* Replaces a word of 32 or 64 bits. */
static void scribble(Input *input, void *words, size_t size)
{
    uint64_t value = take_number(input);
    size_t width = take_bool(input) ? sizeof(uint32_t) : sizeof(uint64_t);

    memcpy((char *)words + take_below(input, size / width) * width, &value,
           width);
}

static void take_registers(Input *input, DtuRegisters *registers)
{
    uint8_t chosen = take_byte(input);

    registers->message = registers->fetched;
    if (chosen < 224) {
        registers->data_address = 2 * PAGE;
        registers->data_size = 8;
        registers->offset = 0;
        registers->wait_mask = 1U << REPLIES;
        registers->reply_endpoint = chosen < 208 ? REPLIES : DTU_NO_ENDPOINT;
        registers->reply_label = chosen;
    }
    if (chosen % 4 == 1) {
        registers->data_address =
            take_mostly(input, PAGE - 16 + take_below(input, 4) * PAGE);
        registers->data_size = take_number(input);
    }
    if (chosen % 8 == 2) {
        registers->offset = take_number(input);
        registers->timeout = take_number(input);
    }
    if (chosen % 16 == 12) {
        scribble(input, registers, sizeof(*registers));
    }
}

static void take_miss_answer(Input *input, DtuRegisters *registers)
{
    uint64_t frame = take_mostly(input, FIRST_SHARED_FRAME +
                                            take_below(input, SHARED_FRAMES));
    unsigned slot = take_mostly(input, miss_slot(registers->miss_request)) %
                    DTU_TRANSFER_SLOTS;

    registers->miss_answer = (LAYOUT_DRAM_WINDOW + frame * PAGE) |
                             slot << MISS_SLOT_SHIFT |
                             (take_mostly(input, READ_WRITE) % 16);
    registers->miss_pages = take_number(input);
}

static unsigned usual_endpoint(Input *input, DtuOpcode opcode)
{
    if (opcode == DTU_SEND || opcode == DTU_CALL) {
        return TO_SERVER;
    }
    if (opcode == DTU_UP || opcode == DTU_DOWN) {
        return EP_SEMAPHORE + take_below(input, SEMAPHORES);
    }
    if (opcode == DTU_FETCH) {
        return REPLIES;
    }
    return take_bool(input) ? WINDOW : SPARE;
}

static void take_user_command(Input *input, RigElement *pe)
{
    static const DtuOpcode common[] = {
        DTU_SEND,  DTU_CALL,        DTU_FETCH,       DTU_REPLY, DTU_READ,
        DTU_WRITE, DTU_ANSWER_MISS, DTU_REPLY_SLEEP, DTU_ACK,   DTU_SEND,
        DTU_REPLY, DTU_UP,          DTU_DOWN
    };
    uint8_t form = take_byte(input);
    DtuSet set = form & 1;
    uint8_t opcode =
        (form & 18) == 18 ? take_below(input, 32) : TAKE_ONE_OF(input, common);
    uint64_t endpoint =
        (form & 20) == 4 ? take_mostly(input, take_below(input, USER_ENDPOINTS))
                         : usual_endpoint(input, opcode);
    uint64_t word =
        opcode | endpoint << DTU_ENDPOINT_SHIFT | (form >> 5) * DTU_NO_STALL;

    /* An accelerator is hardware, and leaves the page-fault unit alone. */
    if (pe->dtu.has_mmu) {
        if (opcode == DTU_ACCEPT_MISS || opcode == DTU_ANSWER_MISS) {
            return;
        }
        set = DTU_SET_PROGRAM;
        word &= ~DTU_OTHER_SET;
    }
    if ((opcode == DTU_REPLY || opcode == DTU_REPLY_SLEEP ||
         opcode == DTU_ACK) &&
        (form & 8)) {
        (void)dtu_ring(&pe->dtu, set,
                       DTU_FETCH | REPLIES << DTU_ENDPOINT_SHIFT);
    }
    if (opcode == DTU_ANSWER_MISS) {
        take_miss_answer(input, &pe->registers[DTU_SET_HELPER]);
    }
    take_registers(input, &pe->registers[set]);
    REQUIRE(pe->dtu.state.privileged ||
            dtu_element_to_halt(&pe->dtu, set, word) == DTU_NO_ELEMENT);
    (void)dtu_ring(&pe->dtu, set, word);
}

static void take_local_access(Input *input, RigElement *pe)
{
    static uint8_t data[2 * PAGE];
    uint64_t address = take_number(input);
    uint64_t size = take_number(input) % sizeof(data);
    uint64_t place;

    dtu_load(&pe->dtu, address, data, size);
    dtu_store(&pe->dtu, address, data, size);
    size = dtu_place_store(&pe->dtu, address, size, &place);
    if (size > 0) {
        pe->dtu.ops->store(&pe->dtu, place, data, size);
    }
}

/* The clock stays far from its end, which is centuries away. */
static void pass_time(unsigned ticks)
{
    while (ticks-- > 0 && rig_next_alarm() < INT64_MAX) {
        rig_tick();
    }
}

static void take_timing(Input *input)
{
    rig.latency = take_below(input, 4) / 2 * 100;
    rig.packet_size = take_below(input, 4) * 1000;
    rig.noisy = take_below(input, 4) == 3;
}

static void take_action(Input *input, uint8_t choice)
{
    User *user = &users[choice % USERS];
    unsigned action = choice / USERS;

    if (action == 0) {
        take_timing(input);
    } else if (action < 6) {
        pass_time(take_below(input, MAX_TICKS));
    } else if (action < 12 || user->place->dtu.context) {
        take_kernel_action(input, user);
    } else if (action == 12 && take_byte(input) >= 224) {
        dtu_cu_halted(&user->place->dtu, take_bool(input));
    } else if (action == 12) {
        take_local_access(input, user->place);
    } else {
        take_user_command(input, user->place);
        if (action > 20) {
            relay_parked(input, user);
        }
    }
}

/* Disorder */

static unsigned take_element(Input *input)
{
    unsigned choice = take_below(input, rig.count + USERS + 2);

    if (choice == rig.count + USERS + 1) {
        unsigned pe = 1 + take_below(input, PES);
        unsigned bank = dtu_bank_element(pe, take_below(input, DTU_MIN_BANKS));

        return rig_find(bank) ? bank : pe;
    }
    return choice < rig.count ? choice : DTU_FIRST_CONTEXT + choice - rig.count;
}

/* A request that would make sense, but for the words that are then replaced */
static void take_external(Input *input, RigElement *target)
{
    const User *user = &TAKE_ONE_OF(input, users);
    unsigned opcode = take_below(input, 24);
    DtuExternal request = { .endpoint = take_below(input, USER_ENDPOINTS + 1) };

    if (opcode >= EXTERNAL_PREPARE && opcode <= EXTERNAL_RESTORE) {
        request.swap.context = take_element(input);
        request.swap.vpe = user->vpe;
        request.swap.address = take_below(input, DRAM_FRAMES) * PAGE;
    } else if (opcode >= EXTERNAL_SELECT && opcode <= EXTERNAL_FILL) {
        request.banking.bank = take_below(input, DTU_MIN_BANKS + 1);
        request.banking.context = take_element(input);
        request.banking.address = take_below(input, DRAM_FRAMES) * PAGE;
    } else if (opcode == EXTERNAL_RELAY) {
        request.relay = (DtuRelay){ user->vpe, take_bool(input) };
        request.relay.element = take_element(input);
    } else if (opcode == EXTERNAL_START) {
        request.start = user->place->dtu.state.start;
    } else if (opcode == EXTERNAL_CONFIGURE || opcode >= 20) {
        (void)invalidate(target, request.endpoint, true);
        opcode = EXTERNAL_CONFIGURE;
        request.config = user->channels[take_below(input, SPARE + 1)].config;
    }
    for (unsigned count = take_below(input, 3); count > 0; count--) {
        scribble(input, &request, sizeof(request));
    }
    (void)external(target, opcode, request);
}

/* The sender's element and endpoint exist, since hardware fills them in. */
static void take_packet(Input *input, Dtu *target)
{
    static const uint8_t data[DTU_MAX_SLOT_SIZE];
    DtuPacket packet = { .data = data };
    Status status;

    packet.type = take_below(input, DTU_PACKET_GRANT + 1);
    packet.vpe = take_mostly(input, target->state.vpe);
    packet.no_fault = take_bool(input);
    packet.relayed = take_bool(input);
    packet.set = take_below(input, DTU_SETS);
    packet.size = take_number(input);
    packet.address = take_number(input);
    packet.endpoint = take_mostly(input, REPLIES);
    packet.value = take_bool(input);
    packet.sender.generation = take_below(input, 16);
    packet.sender.vpe = TAKE_ONE_OF(input, users).vpe;
    packet.sender.reply_endpoint = take_mostly(input, REPLIES);
    packet.sender.element =
        take_mostly(input, take_element(input)) % DTU_ELEMENTS;
    packet.sender.send_endpoint = take_below(input, DTU_MAX_ENDPOINTS);
    if (packet.type == DTU_PACKET_WRITE) {
        packet.size %= sizeof(data);
    }
    status = dtu_receive(target, &packet);
    REQUIRE(packet.type != DTU_PACKET_EXTERNAL || status == ERR_NOT_PRIVILEGED);
}

static void take_disorder(Input *input)
{
    unsigned action = take_below(input, 16);
    RigElement *element = rig_find(take_element(input));

    if (action == 0) {
        pass_time(take_below(input, MAX_TICKS));
    } else if (action < 3) {
        take_packet(input, &element->dtu);
    } else if (action < 9 || element->dtu.context || element == dram) {
        take_external(input, element);
    } else if (action == 9) {
        take_local_access(input, element);
    } else {
        take_user_command(input, element);
        /* The kernel needs its set for the next external command. */
        (void)ring(kernel, DTU_ABORT_HARD, 0);
    }
}

void fuzz_run(Input *input)
{
    uint8_t choice;

    build_machine(take_bool(input) ? DTU_MIN_BANKS : 0);
    while (input->size > 0 && (choice = take_byte(input)) != END_OF_ORDER) {
        take_action(input, choice);
        oracle_check();
    }
    oracle_close_books();
    while (input->size > 0) {
        take_disorder(input);
    }
}
