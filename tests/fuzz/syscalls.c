/*
 * Fuzzes the kernel: the input plays every VPE but init, on real DTUs
 *
 * Arguments are mostly sensible, going by their names, so that calls succeed
 * and build on each other. The machine checks the invariants after each step of
 * the kernel. Init keeps its core throughout, and in the end gets all back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "kernel/cap.h"
#include "kernel/pe.h"
#include "kernel/vpe.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/kernel/machine.h"
#include "util/x86.h"

#define MAX_ARGUMENTS 6
#define SELECTORS 40
#define PLAYERS 3
#define PLAYERS_GROUP 2
#define PLAYERS_PRIORITY 10
#define MAX_TICKS 200

/* Every core has this page of its own. */
#define MAILBOX LAYOUT_HELPER_DATA

/* Init's selectors. A player gets those from SERVICE to the last player's. */
enum {
    QUOTA = SEL,
    SERVICE,
    FRAMES,
    FIRST_PLAYER,
    END_OF_PLAYERS = FIRST_PLAYER + 2 * PLAYERS
};

#define TYPE(name) (1U << CAP_##name)
#define EMPTY 1U

/* A selector for one of the types, or else a number from a range */
typedef struct Rule {
    const char *argument;
    unsigned types;
    uint64_t lowest, choices, scale;
} Rule;

static const Rule rules[] = {
    { "destination", EMPTY },
    { "memory_destination", EMPTY },
    { "source", ~EMPTY },
    { "first", ~0U },
    { "vpe", TYPE(VPE) },
    { "member", TYPE(VPE) },
    { "target", TYPE(VPE) | TYPE(ENDPOINT) },
    { "capability", ~EMPTY },
    { "gate", TYPE(RECEIVE_GATE) | TYPE(SEND_GATE) | TYPE(MEMORY) },
    { "memory", TYPE(MEMORY) },
    { "quota", TYPE(QUOTA) },
    { "service", TYPE(SERVICE) },
    { "session", TYPE(SESSION) },
    { "endpoint", 0, EP_REPLY, 7, 1 },
    { "offset", 0, 0, 2, PAGE },
    { "size", 0, 1, 4, PAGE },
    { "rights", 0, 1, RIGHTS_ALL, 1 },
    { "slots", 0, 1, 8, 1 },
    { "slot_size", 0, 1, 2, SYSCALL_SLOT_SIZE },
    { "credits", 0, 1, 2, 1 },
    { "count", 0, 1, 2, 1 },
    { "objects", 0, 1, 4, 8 },
    { "kinds", 0, 1, 7, 1 },
    { "address", 0, LAYOUT_PROGRAM / PAGE - 4, 8, PAGE },
    { "group", 0, PE_ANY, 1, 1 },
    { "pe", 0, PE_ANY, 1, 1 },
    { "priority", 0, PLAYERS_PRIORITY - 2, 4, 1 },
    { NULL, 0, 0, 4, 1 },
};

typedef struct Signature {
    uint64_t opcode;
    unsigned max_data;
    const char *arguments[MAX_ARGUMENTS + 1];
} Signature;

#define ARGUMENT_NAME(argument) #argument,
#define SIGNATURE(NAME, name, Name, number, data, text) \
    { number, data, { NAME##_ARGUMENTS(ARGUMENT_NAME) NULL } },
static const Signature signatures[] = { SYSCALLS(SIGNATURE) };

/* The fuzzer takes long to grow inputs, so it starts with long random ones. */
void fuzz_set_up(void)
{
    fuzz_add_random_seeds(8, 1024);
}

static const Rule *rule_for(const char *argument)
{
    const Rule *rule = rules;

    while (rule->argument && strcmp(rule->argument, argument) != 0) {
        rule++;
    }
    return rule;
}

/* Counts from the last, since the newest capabilities lead furthest. */
static uint64_t take_selector(Input *input, const Vpe *vpe, unsigned types)
{
    Selector fitting[SELECTORS] = { 0 };
    unsigned count = 0;

    for (Selector selector = 0; selector < SELECTORS; selector++) {
        const Cap *cap = cap_find(vpe, selector);

        if (types & (cap ? 1U << cap->type : EMPTY)) {
            fitting[count++] = selector;
        }
    }
    return fitting[take_byte(input) % max_u64(count, 1)];
}

static uint64_t take_argument(Input *input, const Vpe *vpe, const char *name)
{
    const Rule *rule = rule_for(name);

    if (rule->types) {
        return take_mostly(input, take_selector(input, vpe, rule->types));
    }
    return take_mostly(
        input, (rule->lowest + take_below(input, rule->choices)) * rule->scale);
}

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

static void answer_miss(Core *core, uint64_t entry)
{
    DtuRegisters *registers = &core->registers[DTU_SET_HELPER];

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

static void make_call(Input *input, Core *core, const Vpe *vpe)
{
    const Signature *call = &TAKE_ONE_OF(input, signatures);
    uint64_t words[SYSCALL_SLOT_SIZE / sizeof(uint64_t)] = { call->opcode };
    bool ends_caller =
        call->opcode == SYSCALL_EXIT || call->opcode == SYSCALL_FAULT;
    size_t count = 1;
    size_t size;

    if (ends_caller && take_below(input, 8) != 7) {
        return;
    }
    for (; call->arguments[count - 1]; count++) {
        words[count] = take_argument(input, vpe, call->arguments[count - 1]);
    }
    size = count * sizeof(uint64_t) + take_below(input, call->max_data + 1);
    words[count] = take_byte(input);
    if (take_byte(input) == UINT8_MAX) {
        words[0] = take_mostly(input, words[0]);
        size = take_below(input, sizeof(words));
    }
    send_call(core, take_bool(input), words, size);
}

static void use_endpoint(Input *input, Core *core)
{
    static const DtuOpcode opcodes[] = {
        DTU_SEND,  DTU_CALL,  DTU_FETCH,  DTU_REPLY,      DTU_ACK,
        DTU_READ,  DTU_WRITE, DTU_CLEAR,  DTU_ABORT_HARD, DTU_ABORT_SOFT,
        DTU_SLEEP, DTU_WAKE,  DTU_VACATE, DTU_SET_TIMER,
    };
    DtuSet set = take_bool(input);
    DtuRegisters *registers = &core->registers[set];
    DtuOpcode opcode = TAKE_ONE_OF(input, opcodes);

    registers->data_address = take_mostly(input, MAILBOX);
    registers->data_size = take_mostly(input, 8) % (2 * PAGE);
    registers->offset = take_mostly(input, 0);
    registers->timeout = take_below(input, 4) * DTU_QUANTUM_NS;
    registers->reply_endpoint = take_mostly(input, EP_REPLY);
    registers->wait_mask = take_mostly(input, 1U << EP_REPLY);
    registers->message = registers->fetched;
    ring(core, set, opcode, take_below(input, 8));
}

/* Chance alone would seldom get a session as far as its answer. */
static void advance_service(Input *input, Core *core, const Vpe *vpe)
{
    const Cap *cap = cap_find(vpe, SERVICE);
    Selector offer = take_selector(input, vpe, EMPTY);

    if (!cap || cap->type != CAP_SERVICE) {
        return;
    }
    if (!cap->service->server) {
        send_call(core, DTU_SET_PROGRAM,
                  MAKE_CALL(SERVE, Serve, SERVICE, EP_REPLY, 0));
    } else if (cap->service->server == cap) {
        send_call(core, DTU_SET_PROGRAM,
                  MAKE_CALL(CREATE_SESSION, CreateSession, offer, SERVICE, 0));
        pass_time(PAGE);
        if (core->running) {
            send_call(core, DTU_SET_HELPER,
                      MAKE_CALL(ANSWER, Answer, SERVICE, ERR_NONE, offer));
        }
    } else {
        send_call(
            core, DTU_SET_PROGRAM,
            MAKE_CALL(OPEN_SESSION, OpenSession, SERVICE, SEL_VPE, offer, 1));
    }
}

/* Replaces a player. It gets the service, the frames and the other players. */
static void add_player(unsigned number, PeKind kind, uint64_t pe)
{
    Selector vpe = FIRST_PLAYER + 2 * number;

    assert_ok(revoke_one(init, vpe));
    if (CALL(init, CREATE_VPE, CreateVpe, vpe, vpe + 1, QUOTA, 1U << kind,
             kind == PE_SPM ? PLAYERS_GROUP : PE_ANY, pe) != ERR_NONE) {
        return;
    }
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, vpe, PLAYERS_PRIORITY));
    if (CALL(init, DELEGATE, Delegate, vpe, SERVICE, SERVICE, vpe - SERVICE,
             RIGHTS_ALL) != ERR_NONE) {
        (void)CALL(init, DELEGATE, Delegate, vpe, SERVICE, SERVICE, 2,
                   RIGHTS_ALL);
    }
    (void)CALL(init, START_VPE, StartVpe, vpe, 0);
}

static Core *take_player(Input *input)
{
    Core *running[RIG_MAX_ELEMENTS] = { NULL };
    unsigned count = 0;

    for (unsigned pe = 2; pe_get(pe); pe++) {
        if (rig.elements[pe].running && vpe_has_core(pe_get(pe)->vpe)) {
            running[count++] = &rig.elements[pe];
        }
    }
    return running[take_byte(input) % max_u64(count, 1)];
}

static void take_action(Input *input)
{
    unsigned action = take_below(input, 64);
    Core *core = take_player(input);
    const Vpe *vpe = core ? pe_get(core->dtu.element)->vpe : NULL;

    if (!core || action == 63) {
        unsigned number = take_below(input, PLAYERS);
        PeKind kind = take_bool(input) ? PE_PAGED : PE_SPM;

        add_player(number, kind, take_bool(input) ? 2 : PE_ANY);
    } else if (action == 62) {
        core->is_stubborn = !core->is_stubborn;
    } else if (action == 61) {
        answer_miss(core, take_number(input));
    } else if (action >= 58) {
        play_vma(core);
    } else if (action >= 54) {
        pass_time(UINT64_C(1) << take_below(input, 30));
    } else if (action >= 48) {
        advance_service(input, core, vpe);
    } else if (action >= 38) {
        use_endpoint(input, core);
    } else {
        make_call(input, core, vpe);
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

void fuzz_run(Input *input)
{
    uint8_t setting = take_byte(input);
    const Vpe *first;
    Resources before;

    (setting & 1 ? machine_boot : machine_boot_with_swap)(setting & 2 ? setting
                                                                      : 0);
    first = pe_get(1)->vpe;
    before = in_use();
    assert_ok(CALL(init, DERIVE_QUOTA, DeriveQuota, QUOTA, SEL_QUOTA,
                   600 * PAGE, 200, 12, RIGHTS_ALL));
    assert_ok(CALL(init, CREATE_SERVICE, CreateService, SERVICE));
    assert_ok(
        CALL(init, CREATE_MEMORY, CreateMemory, FRAMES, 8 * PAGE, RIGHTS_ALL));
    for (unsigned i = 0; i < PLAYERS; i++) {
        add_player(i, i == 1 ? PE_PAGED : PE_SPM,
                   setting & 4 && i != 1 ? 2 : PE_ANY);
    }
    while (input->size > 0) {
        take_action(input);
        let_kernel_run(input);
        REQUIRE(pe_get(1)->vpe == first && init->running);
    }
    assert_ok(CALL(init, REVOKE, Revoke, QUOTA, END_OF_PLAYERS - QUOTA, 0));
    assert_in_use(before);
}
