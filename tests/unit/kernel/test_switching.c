/*
 * More VPEs than cores, which call, sleep, yield, gang up and die at random
 *
 * Whichever VPE is on a core does one small thing at a time, between any two
 * steps of the kernel and of the DTUs. Every call has to arrive once and in
 * order, and every VPE has to get through its part.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "calls.h"
#include "kernel/pe.h"
#include "kernel/vpe.h"
#include "tests/unit/seed.h"

#define PLAYERS 18
#define CALLS_EACH 6
#define MOST_MOVES 400000
#define MOST_ROUNDS_TO_REST 4000
#define EP_IN EP_FIRST_FREE
#define EP_OUT (EP_FIRST_FREE + 1)
#define EP_NEIGHBOUR (EP_FIRST_FREE + 2)
#define MAILBOX 0x300000

/* Each calls the one before it, and writes into the memory of the next. */
typedef struct Player {
    uint32_t id;
    Selector selector;
    uint64_t sent, answered, received, written;
    DtuOpcode doing; /* zero between two commands */
    bool is_killed;
} Player;

static Player players[PLAYERS];

static Player *player_on(const Core *core)
{
    for (unsigned i = 0; i < PLAYERS; i++) {
        if (players[i].id == core->dtu.state.vpe) {
            return &players[i];
        }
    }
    return NULL;
}

static Player *neighbour(const Player *player, int step)
{
    return &players[(player - players + PLAYERS + step) % PLAYERS];
}

static bool has_calls_left(const Player *player)
{
    return player->answered < CALLS_EACH && !player->is_killed &&
           !neighbour(player, -1)->is_killed;
}

/* The word is the data, and also the time limit of a sleep. */
static void begin(Player *player, Core *core, DtuOpcode opcode,
                  unsigned endpoint, uint64_t word)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];

    memcpy(rig_at(core, OUTBOX), &word, sizeof(word));
    registers->data_address = OUTBOX;
    registers->data_size = sizeof(word);
    registers->offset = MAILBOX;
    registers->reply_endpoint = EP_REPLY;
    registers->reply_label = endpoint;
    registers->wait_mask = 1U << EP_IN | 1U << EP_REPLY;
    registers->timeout =
        opcode == DTU_SLEEP || opcode == DTU_REPLY_SLEEP ? word : 0;
    player->doing = opcode;
    (void)rig_ring(core, DTU_SET_PROGRAM, opcode, endpoint);
}

static void take_in(Player *player, Core *core)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];
    const MessageHeader *header = rig_at(core, registers->value);
    uint64_t number = *(const uint64_t *)(header + 1);

    if (message_endpoint(registers->fetched) == EP_IN) {
        assert_int_equal(number, ++player->received);
        registers->message = registers->fetched;
        begin(player, core, random_below(2) ? DTU_REPLY : DTU_REPLY_SLEEP, 0,
              number);
        return;
    }
    registers->release = registers->fetched;
    if (header->label == EP_OUT) {
        assert_int_equal(number, ++player->answered);
    }
}

static void finish(Player *player, Core *core, Status status)
{
    DtuOpcode done = player->doing;

    player->doing = 0;
    if (status == ERR_NONE && done != DTU_REPLY && done != DTU_SEND &&
        done != DTU_WRITE) {
        take_in(player, core);
    } else if (status != ERR_NONE && status != ERR_TIMED_OUT &&
               !(done == DTU_SEND && status == ERR_NO_CREDITS)) {
        assert_true(neighbour(player, -1)->is_killed ||
                    neighbour(player, 1)->is_killed);
    }
}

static void move(Player *player, Core *core)
{
    Status status = (Status)core->registers[DTU_SET_PROGRAM].status;
    uint64_t choice = random_below(8);

    if (player->doing && status == ERR_BUSY) {
        (void)rig_ring(core, DTU_SET_PROGRAM, DTU_STALL, 0);
    } else if (player->doing) {
        finish(player, core, status);
    } else if (!has_calls_left(player) || player->sent > player->answered) {
        /* Whoever is busy while it waits rightly starves the less urgent. */
        begin(player, core, DTU_SLEEP, 0, 0);
    } else if (choice < 4) {
        begin(player, core, DTU_CALL, EP_OUT, ++player->sent);
    } else if (choice == 4) {
        begin(player, core, DTU_WRITE, EP_NEIGHBOUR, ++player->written);
    } else if (choice == 5) {
        begin(player, core, DTU_SEND, EP_SYSCALL, SYSCALL_YIELD);
    } else {
        begin(player, core, DTU_SLEEP, 0, 1 + random_below(50000));
    }
}

static void move_core(Core *core)
{
    Player *player = player_on(core);

    if (player && core->running && !core->stalled && !play_rctmux(core)) {
        move(player, core);
    }
}

/* Init's calls are not waited for, so that they fall into other business. */
static void interfere(void)
{
    Player *player = &players[random_below(PLAYERS)];
    Selector other = players[random_below(PLAYERS)].selector;
    uint64_t choice = random_below(16);

    (void)collect(init, DTU_SET_PROGRAM);
    if (choice == 0) {
        player->is_killed |=
            post(init, DTU_SET_PROGRAM,
                 MAKE_CALL(KILL_VPE, KillVpe, player->selector, 9)) == ERR_NONE;
    } else if (choice < 5) {
        (void)post(init, DTU_SET_PROGRAM,
                   MAKE_CALL(JOIN_GANG, JoinGang, player->selector, other));
    } else {
        (void)post(init, DTU_SET_PROGRAM,
                   MAKE_CALL(SET_PRIORITY, SetPriority, player->selector,
                             random_below(3)));
    }
}

static void wire(const Player *player)
{
    Selector vpe = player->selector;
    Selector server = neighbour(player, -1)->selector;

    assert_ok(CALL(init, CREATE_SEND_GATE, CreateSendGate, vpe + 3, server + 2,
                   0, 1));
    assert_ok(CALL(init, ACTIVATE, Activate, vpe, EP_OUT, vpe + 3, 0, 0, 0));
    assert_ok(CALL(init, ACTIVATE, Activate, vpe, EP_NEIGHBOUR,
                   neighbour(player, 1)->selector + 1, 0, LAYOUT_MIN_SCRATCHPAD,
                   RIGHT_WRITE));
    assert_ok(CALL(init, START_VPE, StartVpe, vpe, 0));
}

static void create_players(void)
{
    for (unsigned i = 0; i < PLAYERS; i++) {
        Selector vpe = SEL + 4 * i;

        assert_ok(CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, SEL_QUOTA,
                       1U << PE_SPM, random_below(4) ? 2 : CORES, PE_ANY));
        players[i] = (Player){ .id = reply.vpe.id, .selector = vpe };
        assert_ok(CALL(init, SET_PRIORITY, SetPriority, vpe, 1));
        assert_ok(
            CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, vpe + 2, 1, 64));
        assert_ok(
            CALL(init, ACTIVATE, Activate, vpe, EP_IN, vpe + 2, INBOX, 0, 0));
    }
    for (unsigned i = 0; i < PLAYERS; i++) {
        wire(&players[i]);
    }
}

static void collect_replies(void)
{
    machine_settle();
    while (collect(init, DTU_SET_PROGRAM) != ERR_BUSY) {
    }
}

static bool is_over(void)
{
    for (unsigned i = 0; i < PLAYERS; i++) {
        if (has_calls_left(&players[i])) {
            return false;
        }
    }
    return true;
}

/* Once all sleep, nothing is switched any more: gangs stop summoning too. */
static void come_to_rest(void)
{
    bool is_busy = true;

    for (unsigned round = 0; is_busy; round++) {
        assert_true(round < MOST_ROUNDS_TO_REST);
        is_busy = machine_step();
        for (Core *core = &rig.elements[2]; core <= &rig.elements[CORES];
             core++) {
            is_busy |= core->running && !core->stalled;
            move_core(core);
        }
        is_busy = is_busy || rig_tick();
    }
}

static void check_mailboxes(void)
{
    for (unsigned i = 0; i < PLAYERS; i++) {
        const Player *writer = neighbour(&players[i], -1);

        if (!players[i].is_killed && !writer->is_killed &&
            writer->doing != DTU_WRITE) {
            const Core *place = rig_find(vpe_find(players[i].id)->element);

            assert_memory_equal(rig_at(place, MAILBOX), &writer->written, 8);
        }
    }
}

static void play(uint64_t seed)
{
    static const unsigned banks[] = { 0, 2, 0, 3 };
    Resources before;

    machine_boot_board(&(Board){ .seed = seed,
                                 .swap = SWAP_SIZE,
                                 .banks = banks[seed % LENGTH_OF(banks)] });
    before = in_use();
    create_players();
    for (unsigned moves = 0; !is_over(); moves++) {
        uint64_t choice = random_below(200);

        assert_true(moves < MOST_MOVES);
        if (choice == 0 && moves < 8000) {
            interfere();
        } else if (choice < 30) {
            machine_step();
        } else if (choice < 40 && rig_next_alarm() < rig.now + 10000) {
            rig_tick();
        } else {
            rig.now += random_below(100);
            move_core(&rig.elements[2 + random_below(CORES - 1)]);
        }
    }
    come_to_rest();
    check_mailboxes();
    collect_replies();
    assert_ok(CALL(init, REVOKE, Revoke, SEL, 4 * PLAYERS, 0));
    assert_in_use(before);
}

static void every_call_arrives_once_and_everybody_gets_on(void **state)
{
    play_seeds("kernel-switching", play, 1, rounds(10, 300));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(every_call_arrives_once_and_everybody_gets_on,
                                  name_failed_seed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
