/*
 * Fuzzes the kernel: the input plays every VPE but init, on real DTUs
 *
 * The machine checks the invariants after each step of the kernel. Init keeps
 * its core and its data throughout, and in the end gets all back, cleared.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "kernel/cap.h"
#include "kernel/memory.h"
#include "kernel/pe.h"
#include "kernel/vpe.h"
#include "tests/fuzz/syscalls_calls.h"
#include "tests/unit/kernel/calls.h"
#include "tests/unit/kernel/pages.h"
#include "util/x86.h"

#define PLAYERS 4
#define PLAYERS_GROUP 2
#define MAX_TICKS 128
#define SECRET_BYTE 0x5e

/* Every VPE has this page of its own. */
#define MAILBOX (LAYOUT_START_INFO - PAGE)

/* Init's selectors. A player gets those from SERVICE to the last player's. */
enum {
    SECRET = SEL,
    QUOTA,
    SERVICE,
    FRAMES,
    SEMAPHORE,
    FIRST_PLAYER,
    FIRST_GATE = FIRST_PLAYER + 2 * PLAYERS,
    END_OF_GATES = FIRST_GATE + 2 * PLAYERS
};

/* The fuzzer takes long to grow inputs, so it starts with long random ones. */
void fuzz_set_up(void)
{
    fuzz_add_random_seeds(8, 1024);
}

/* What a player does */

static void *mailbox_of(const Core *core)
{
    return rig_at(core, core->dtu.is_paged
                            ? frame_of(page_entry(core, MAILBOX)) * PAGE
                            : MAILBOX);
}

/* The DTU ignores a command while its set is busy. */
static void ring(Core *core, DtuSet set, unsigned word, unsigned endpoint)
{
    (void)dtu_ring(&core->dtu, set, word | endpoint << DTU_ENDPOINT_SHIFT);
}

/* A DTU with an MMU keeps the helper's set for its page-fault unit. */
static DtuSet take_set(Input *input, const Core *core)
{
    return take_bool(input) && !core->dtu.has_mmu ? DTU_SET_HELPER
                                                  : DTU_SET_PROGRAM;
}

static void answer_miss(Core *core, uint64_t entry)
{
    DtuRegisters *registers = &core->registers[DTU_SET_HELPER];

    if (core->dtu.has_mmu) {
        return;
    }

    registers->miss_answer =
        frame_of(entry) * PAGE + LAYOUT_DRAM_WINDOW +
        (miss_slot(registers->miss_request) << MISS_SLOT_SHIFT) +
        (entry & (X86_PAGE_PRESENT | X86_PAGE_WRITABLE));
    registers->miss_pages = 1;
    ring(core, DTU_SET_HELPER, DTU_ANSWER_MISS, 0);
}

static void play_vma(Core *core)
{
    uint64_t request = core->registers[DTU_SET_HELPER].miss_request;

    if (core->running && request) {
        answer_miss(core,
                    request < LAYOUT_PAGED_END ? page_entry(core, request) : 0);
    }
}

static void pass_time(uint64_t time)
{
    uint64_t end = rig.now + time;

    for (unsigned i = 0; i < MAX_TICKS && rig_next_alarm() <= end; i++) {
        rig_tick();
        machine_settle();
    }
}

static void send_call(Core *core, DtuSet set, const void *call, size_t size)
{
    unsigned replies = set == DTU_SET_PROGRAM ? EP_REPLY : EP_HELPER_REPLY;
    DtuRegisters *registers = &core->registers[set];

    while (core->dtu.state.commands[set].phase == PHASE_IDLE &&
           rig_ring(core, set, DTU_FETCH, replies) == ERR_NONE) {
        registers->release = registers->fetched;
    }
    memcpy(mailbox_of(core), call, size);
    registers->data_address = MAILBOX;
    registers->data_size = size;
    registers->reply_endpoint = replies;
    ring(core, set, DTU_SEND,
         set == DTU_SET_PROGRAM ? EP_SYSCALL : EP_HELPER_SYSCALL);
    play_vma(core);
}

static unsigned take_endpoint(Input *input, const Core *core, EndpointType type)
{
    unsigned first = take_below(input, CORE_ENDPOINTS);

    for (unsigned i = EP_FIRST_FREE; i < CORE_ENDPOINTS; i++) {
        unsigned endpoint =
            EP_FIRST_FREE + (first + i) % (CORE_ENDPOINTS - EP_FIRST_FREE);

        if (core->dtu.state.endpoints[endpoint].config.type == type) {
            return take_mostly(input, endpoint) % CORE_ENDPOINTS;
        }
    }
    return first;
}

static void use_endpoint(Input *input, Core *core)
{
    static const struct {
        DtuOpcode opcode;
        EndpointType type;
    } commands[] = {
        { DTU_SEND, ENDPOINT_SEND },
        { DTU_CALL, ENDPOINT_SEND },
        { DTU_READ, ENDPOINT_MEMORY },
        { DTU_WRITE, ENDPOINT_MEMORY },
        { DTU_CLEAR, ENDPOINT_MEMORY },
        { DTU_REPLY, ENDPOINT_RECEIVE },
        { DTU_REPLY_SLEEP, ENDPOINT_RECEIVE },
        { DTU_ACK, ENDPOINT_RECEIVE },
        { DTU_SLEEP, ENDPOINT_RECEIVE },
        { DTU_UP, ENDPOINT_SEMAPHORE },
        { DTU_DOWN, ENDPOINT_SEMAPHORE },
        { DTU_SLEEP },
        { DTU_ABORT_HARD },
        { DTU_ABORT_SOFT },
        { DTU_WAKE },
        { DTU_VACATE },
        { DTU_SET_TIMER },
    };
    DtuSet set = take_set(input, core);
    DtuRegisters *registers = &core->registers[set];
    unsigned choice = take_below(input, LENGTH_OF(commands));
    unsigned endpoint = take_endpoint(input, core, commands[choice].type);

    registers->data_address = take_mostly(input, MAILBOX);
    registers->data_size = take_mostly(input, 8) % (2 * PAGE);
    registers->offset = take_mostly(input, 0);
    registers->timeout = take_below(input, 4) * DTU_QUANTUM_NS;
    registers->reply_endpoint = take_mostly(input, EP_REPLY);
    registers->wait_mask =
        take_mostly(input, core->dtu.state.receiving & -1ULL << EP_FIRST_FREE);
    if (commands[choice].opcode == DTU_CALL) {
        registers->wait_mask = 1U << EP_REPLY;
    } else if (commands[choice].type == ENDPOINT_RECEIVE) {
        ring(core, set, DTU_FETCH, endpoint);
    }
    registers->message = registers->fetched;
    ring(core, set, commands[choice].opcode, endpoint);
    play_vma(core);
}

/* Chance alone would seldom get a session as far as its answer. */
static void advance_service(Input *input, Core *core, const Vpe *vpe)
{
    const Cap *cap = cap_find(vpe, SERVICE);
    Selector empty = take_selector(input, vpe, EMPTY);
    Selector session = take_selector(input, vpe, TYPE(SESSION));
    DtuSet set = take_set(input, core);

    if (!cap || cap->type != CAP_SERVICE) {
        return;
    }
    if (!cap->service->server) {
        send_call(core, set, MAKE_CALL(SERVE, Serve, SERVICE, EP_REPLY, 0));
    } else if (cap->service->server != cap && session && take_bool(input)) {
        send_call(core, set,
                  MAKE_CALL(SESSION_DELEGATE, SessionDelegate, session, SEL_VPE,
                            FRAMES, 1));
    } else if (cap->service->server != cap) {
        send_call(
            core, set,
            MAKE_CALL(OPEN_SESSION, OpenSession, SERVICE, SEL_VPE, empty, 1));
    } else if (session && cap->service->awaits_answer) {
        bool is_offer = cap->service->asked_operation == SERVICE_DELEGATE;

        send_call(core, set,
                  MAKE_CALL(ANSWER, Answer, SERVICE, ERR_NONE,
                            is_offer ? empty : session));
    } else {
        send_call(core, set,
                  MAKE_CALL(CREATE_SESSION, CreateSession, empty, SERVICE, 0));
    }
}

/* What init does */

static Selector take_player_selector(Input *input)
{
    return FIRST_PLAYER + 2 * take_below(input, PLAYERS);
}

/* Replaces a player. It gets the shared objects and the other players. */
static void add_player(Selector vpe, unsigned choice)
{
    static const struct {
        PeKind kind;
        uint64_t group, pe;
    } places[] = {
        { PE_PAGED, PE_ANY, PE_ANY },      { PE_SPM, PLAYERS_GROUP, PE_ANY },
        { PE_PAGED, PE_ANY, PE_ANY },      { PE_SPM, PLAYERS_GROUP, PE_ANY },
        { PE_PAGED, PE_ANY, FIRST_PAGED }, { PE_SPM, PLAYERS_GROUP, 2 },
        { PE_STREAM, PE_ANY, PE_ANY },     { PE_REQUEST, PE_ANY, PE_ANY },
    };
    unsigned place = choice % LENGTH_OF(places);

    assert_ok(revoke_one(init, vpe));
    if (CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, QUOTA,
             1U << places[place].kind, places[place].group,
             places[place].pe) != ERR_NONE) {
        return;
    }
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, vpe,
                   PLAYERS_PRIORITY - (choice >= 224)));
    if (CALL(init, DELEGATE, Delegate, vpe, SERVICE, SERVICE, vpe - SERVICE,
             RIGHTS_ALL) != ERR_NONE) {
        (void)CALL(init, DELEGATE, Delegate, vpe, SERVICE, SERVICE, 2,
                   RIGHTS_ALL);
    }
    (void)CALL(init, ACTIVATE, Activate, vpe, EP_FIRST_FREE + 3, SEMAPHORE, 0,
               0, 0);
    (void)CALL(init, START_VPE, StartVpe, vpe, 0);
}

/* One player gets a channel to another, and a window onto its memory. */
static void connect_players(Input *input)
{
    Selector from = take_player_selector(input);
    Selector to = take_player_selector(input);
    uint64_t window = take_bool(input) ? MAILBOX : LAYOUT_PROGRAM;
    Selector gate = FIRST_GATE + to - FIRST_PLAYER;

    assert_ok(revoke_one(init, gate));
    assert_ok(CALL(init, CREATE_RECEIVE_GATE, CreateReceiveGate, gate, 2,
                   SYSCALL_SLOT_SIZE));
    assert_ok(
        CALL(init, CREATE_SEND_GATE, CreateSendGate, gate + 1, gate, 0, 2));
    (void)CALL(init, ACTIVATE, Activate, to, EP_FIRST_FREE, gate, PAGE, 0, 0);
    (void)CALL(init, DELEGATE, Delegate, from, gate, gate, 2, RIGHTS_ALL);
    (void)CALL(init, ACTIVATE, Activate, from, EP_FIRST_FREE + 1, gate + 1, 0,
               0, 0);
    (void)CALL(init, ACTIVATE, Activate, from, EP_FIRST_FREE + 2, to + 1,
               window, PAGE, READ_WRITE);
}

/* The run */

static Core *take_player(Input *input)
{
    Core *running[RIG_MAX_ELEMENTS] = { NULL };
    unsigned count = 0;

    for (unsigned pe = 2; pe_get(pe); pe++) {
        if (rig.elements[pe].running && vpe_makes_calls(pe_get(pe)->vpe)) {
            running[count++] = &rig.elements[pe];
        }
    }
    return running[take_byte(input) % max_u64(count, 1)];
}

static void take_action(Input *input)
{
    unsigned action = take_below(input, 128);
    Core *core = take_player(input);
    const Vpe *vpe = core ? pe_get(core->dtu.element)->vpe : NULL;
    uint64_t words[CALL_WORDS];

    if (!core || action == 127) {
        Selector selector = take_player_selector(input);

        add_player(selector, take_byte(input));
    } else if (action == 126) {
        core->is_stubborn = !core->is_stubborn;
    } else if (action == 125) {
        answer_miss(core, take_number(input));
    } else if (action == 124) {
        dtu_cu_halted(&core->dtu, take_bool(input));
    } else if (action >= 121) {
        connect_players(input);
    } else if (action >= 116) {
        play_vma(core);
    } else if (action >= 102) {
        pass_time(UINT64_C(1) << (12 + take_below(input, 16)));
    } else if (action >= 84) {
        advance_service(input, core, vpe);
    } else if (action >= 58) {
        use_endpoint(input, core);
    } else {
        size_t size = take_call(input, vpe, words);

        send_call(core, take_set(input, core), words, size);
    }
}

static void let_kernel_run(Input *input)
{
    unsigned choice = take_below(input, 4);

    if (choice == 0) {
        machine_settle();
    } else if (choice < 3) {
        machine_step();
    }
}

static uint8_t *dram_at(uint64_t address)
{
    return rig_at(&rig.elements[rig.count - 1], address);
}

static uint8_t *keep_secret(Selector selector)
{
    assert_ok(
        CALL(init, CREATE_MEMORY, CreateMemory, selector, PAGE, RIGHTS_ALL));
    return memset(dram_at(cap_find(pe_get(1)->vpe, selector)->memory.base),
                  SECRET_BYTE, PAGE);
}

static void set_stage(Input *input)
{
    DeriveQuotaCall quota = { take_bool(input) ? SYSCALL_SHARE_QUOTA
                                               : SYSCALL_DERIVE_QUOTA,
                              QUOTA,
                              SEL_QUOTA,
                              600 * PAGE,
                              300,
                              12,
                              RIGHTS_ALL };

    assert_ok(call_kernel(init, &quota, sizeof(quota)));
    assert_ok(CALL(init, CREATE_SERVICE, CreateService, SERVICE));
    assert_ok(
        CALL(init, CREATE_MEMORY, CreateMemory, FRAMES, 8 * PAGE, RIGHTS_ALL));
    assert_ok(CALL(init, CREATE_SEMAPHORE, CreateSemaphore, SEMAPHORE, 0, 2));
    for (Selector vpe = FIRST_PLAYER; vpe < FIRST_GATE; vpe += 2) {
        add_player(vpe, take_byte(input));
    }
    connect_players(input);
}

void fuzz_run(Input *input)
{
    uint8_t setting = take_byte(input);

    machine_boot_board(&(Board){ .seed = setting & 1 ? setting : 0,
                                 .swap = setting & 6 ? SWAP_SIZE : 0,
                                 .semaphores = setting >> 6,
                                 .banks = setting & 8 ? DTU_MIN_BANKS : 0,
                                 .is_varied = true });

    const Vpe *first = pe_get(1)->vpe;
    const uint8_t *secret = keep_secret(SECRET);
    Resources before = in_use();
    uint64_t most_memory = 0;

    set_stage(input);
    do {
        take_action(input);
        let_kernel_run(input);
        REQUIRE(pe_get(1)->vpe == first && init->running);
        most_memory = max_u64(most_memory, memory_in_use());
    } while (input->size > 0);

    assert_ok(CALL(init, REVOKE, Revoke, QUOTA, END_OF_GATES - QUOTA, 0));
    assert_in_use(before);
    REQUIRE(is_filled(secret, SECRET_BYTE, PAGE));
    /* Frames are handed out from the lowest, so the players' came next. */
    REQUIRE(is_filled(secret + PAGE, 0, most_memory - memory_in_use()));
}
