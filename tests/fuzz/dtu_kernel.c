/*
 * The machine of the DTU's target, and a kernel that does anything at any time
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/dtu_kernel.h"

#include <string.h>

#include "abi/grants.h"
#include "util/x86.h"

#define FIRST_PAGED_PE 3
#define ACCELERATOR_PE 5
#define USER_MEMORY (USER_PAGES * PAGE)
#define MAX_SLOTS 4
#define MAX_SLOT_SIZE 128

static uint32_t last_vpe;

/* No time passes meanwhile, so the books are never behind. */
static Status command(RigElement *target, ExternalOpcode opcode,
                      DtuExternal request)
{
    bool noisy = rig.noisy;
    Status status;

    rig.noisy = false;
    status = external(target, opcode, request);
    rig.noisy = noisy;
    return status;
}

static void *frame_of(const User *user, unsigned which)
{
    return rig_at(dram, (user->first_frame + which) * PAGE);
}

static RigElement *context_of(const User *user)
{
    return rig_find(DTU_FIRST_CONTEXT + (user - users));
}

static DtuExternal swap_of(const User *user)
{
    return (DtuExternal){ .swap = { context_of(user)->dtu.context, user->vpe,
                                    (user->first_frame + FRAME_SWAP) * PAGE } };
}

static void grant(User *user, unsigned frame, unsigned rights)
{
    FrameGrant *leaf = frame_of(user, FRAME_LEAF);

    leaf[frame] = (FrameGrant){ rights & RIGHT_READ, rights & RIGHT_WRITE };
    user->rights[frame] = rights;
}

static void set_entry(const User *user, unsigned page, uint64_t frame,
                      uint64_t flags)
{
    uint64_t *table = frame_of(user, FRAME_PAGE_TABLE);

    table[page] = (LAYOUT_DRAM_WINDOW + frame * PAGE) | X86_PAGE_USER | flags;
}

static void connect(User *user, unsigned endpoint, EndpointConfig config)
{
    if (command(user->place, EXTERNAL_CONFIGURE,
                (DtuExternal){ .endpoint = endpoint, .config = config }) ==
        ERR_NONE) {
        oracle_note_endpoint(user, endpoint, config);
    }
}

static EndpointConfig leading_to(const User *peer, EndpointType type)
{
    return (EndpointConfig){ type, peer->place->dtu.element, peer->vpe };
}

static EndpointConfig sending(const User *peer, SendConfig send)
{
    EndpointConfig config = leading_to(peer, ENDPOINT_SEND);

    config.send = send;
    return config;
}

static EndpointConfig receiving(const User *user, unsigned endpoint,
                                unsigned slots, unsigned slot_size)
{
    return (EndpointConfig){
        .type = ENDPOINT_RECEIVE,
        .receive = { (uint64_t)endpoint * MAX_SLOTS * MAX_SLOT_SIZE, slots,
                     slot_size, endpoint * MAX_SLOTS,
                     user->first_frame + FRAME_BUFFERS },
    };
}

/* With no peer, it leads to the shared frames. */
static EndpointConfig accessing(const User *peer, MemoryConfig memory)
{
    EndpointConfig config = { ENDPOINT_MEMORY, dram->dtu.element };

    if (peer) {
        config = leading_to(peer, ENDPOINT_MEMORY);
    } else {
        memory.base = FIRST_SHARED_FRAME * PAGE + memory.base % USER_MEMORY;
        memory.size %= USER_MEMORY;
    }
    config.memory = memory;
    return config;
}

static EndpointConfig counting(unsigned slot, unsigned rights)
{
    return (EndpointConfig){ .type = ENDPOINT_SEMAPHORE,
                             .semaphore = { .slot = slot, .rights = rights } };
}

static void supervise(const User *user, DtuLimits limits)
{
    assert_ok(command(user->place, EXTERNAL_SUPERVISE,
                      (DtuExternal){ .limits = limits }));
}

static void start(const User *user)
{
    CuStart start = { .page_table = user->first_frame + FRAME_PAGE_TABLE,
                      .grants = user->first_frame + FRAME_DIRECTORY };

    assert_ok(
        command(user->place, EXTERNAL_START, (DtuExternal){ .start = start }));
}

static void select_bank(RigElement *pe, unsigned number)
{
    RigElement *major = rig_bank(pe, pe->dtu.state.bank);
    User *leaving = user_at(&pe->dtu);
    User *coming = user_at(&rig_bank(pe, number)->dtu);
    DtuBanking banking = { number, 0,
                           leaving ? swap_of(leaving).swap.address : 0 };

    if (command(pe, EXTERNAL_SELECT, (DtuExternal){ .banking = banking }) !=
        ERR_NONE) {
        return;
    }
    if (leaving) {
        leaving->place = major;
    }
    if (coming) {
        coming->place = pe;
    }
}

/* Spills the bank if it holds the user, and otherwise tries to fill it. */
static void move_bank(User *user, RigElement *pe, unsigned number)
{
    bool is_in = user->place == rig_bank(pe, number);
    DtuBanking banking = { number, context_of(user)->dtu.context };

    if (command(pe, is_in ? EXTERNAL_SPILL : EXTERNAL_FILL,
                (DtuExternal){ .banking = banking }) == ERR_NONE) {
        user->place = is_in ? context_of(user) : rig_bank(pe, number);
    }
}

static void take_banking(Input *input, User *user)
{
    RigElement *pe = take_bool(input)
                         ? user->home
                         : &rig.elements[1 + take_below(input, PES)];
    unsigned number = take_below(input, DTU_MIN_BANKS);

    if (!pe->dtu.banks) {
        return;
    }
    if (take_bool(input)) {
        select_bank(pe, number);
    } else {
        move_bank(user, pe, number);
    }
}

static void restore(User *user, RigElement *pe)
{
    if (user->place != context_of(user)) {
        return;
    }
    if (pe->dtu.banks && !user_at(&pe->dtu)) {
        move_bank(user, pe, pe->dtu.state.bank);
        select_bank(pe, pe->dtu.state.bank);
    } else if (command(pe, EXTERNAL_RESTORE, swap_of(user)) == ERR_NONE) {
        user->place = pe;
    }
}

static void save(User *user)
{
    if (command(user->place, EXTERNAL_SAVE, swap_of(user)) == ERR_NONE) {
        user->place = context_of(user);
    }
}

/* Ends the user's VPE, and makes a new one. */
static void renew(User *user)
{
    assert_ok(command(user->place, EXTERNAL_RESET, (DtuExternal){ 0 }));
    memset(user->channels, 0, sizeof(user->channels));
    user->traffic = (PerfCounters){ 0 };
    user->vpe = ++last_vpe;
    user->place = context_of(user);
    assert_ok(command(user->home, EXTERNAL_PREPARE, swap_of(user)));
    supervise(user, (DtuLimits){ 0 });
    start(user);
    restore(user, user->home);
}

/* To begin with: two gates, two channels, two windows and the semaphores */
static void wire(User *user)
{
    unsigned index = user - users;
    const SendConfig channel = { index, REPLIES, MAX_PAYLOAD, 2, 2 };
    const MemoryConfig window = { PAGE + 8, 2 * PAGE, READ_WRITE };

    connect(user, REPLIES, receiving(user, REPLIES, MAX_SLOTS, SLOT_SIZE));
    connect(user, EP_HELPER_REPLY,
            receiving(user, EP_HELPER_REPLY, 1, SLOT_SIZE));
    connect(user, TO_SERVER, sending(&users[(index + 1) % USERS], channel));
    connect(user, EP_PAGER, sending(&users[1], channel));
    connect(user, WINDOW, accessing(NULL, window));
    connect(user, SPARE,
            accessing(&users[(index + USERS / 2) % USERS], window));
    for (unsigned slot = 0; slot < SEMAPHORES; slot++) {
        connect(user, EP_SEMAPHORE + slot,
                counting(slot, RIGHT_UP | RIGHT_DOWN));
    }
}

static void take_endpoint(Input *input, User *user)
{
    unsigned endpoint = take_below(input, USER_ENDPOINTS);
    const User *peer = &TAKE_ONE_OF(input, users);
    unsigned choice = take_below(input, 4);
    uint64_t first = take_number(input);
    uint64_t second = take_number(input);
    unsigned small = take_below(input, 4);

    if (command(user->place, EXTERNAL_INVALIDATE,
                (DtuExternal){ .endpoint = endpoint,
                               .force = take_bool(input) }) != ERR_NONE) {
        return;
    }
    oracle_note_endpoint(user, endpoint, (EndpointConfig){ 0 });
    if (choice == 0) {
        unsigned credits = small ?: DTU_UNLIMITED_CREDITS;

        connect(user, endpoint,
                sending(peer, (SendConfig){ first, take_mostly(input, REPLIES),
                                            second, credits, credits }));
    } else if (choice == 1) {
        connect(
            user, endpoint,
            receiving(user, endpoint, 1 + small, first % (MAX_SLOT_SIZE + 1)));
    } else if (choice == 2) {
        connect(user, endpoint,
                accessing(take_bool(input) ? peer : NULL,
                          (MemoryConfig){ first, second, small }));
    } else if (small > 0) {
        connect(user, endpoint, counting(first % (SEMAPHORES + 1), small));
    }
}

/* An entry may lead anywhere, since it is the grants that protect. */
static void take_mapping(Input *input, User *user)
{
    static const unsigned rights[] = { 0, RIGHT_READ, READ_WRITE };
    unsigned frame = FIRST_SHARED_FRAME + take_below(input, SHARED_FRAMES);
    unsigned page = 1 + take_below(input, USER_PAGES);
    uint64_t flags = take_below(input, 4);

    set_entry(user, page, take_mostly(input, frame), flags);
    grant(user, frame, TAKE_ONE_OF(input, rights));
    assert_ok(command(user->place, EXTERNAL_FLUSH, (DtuExternal){ 0 }));
}

/* The target may be another than the command is for, as after a late report. */
void relay_parked(Input *input, const User *user)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        uint32_t vpe = user->place->dtu.state.commands[set].parked_for;
        DtuRelay relay = { vpe, set, DTU_NO_ELEMENT };
        const User *target;

        if (vpe == VPE_ID_NONE) {
            continue;
        }
        target = take_byte(input) < 240 ? user_with_id(vpe)
                                        : &TAKE_ONE_OF(input, users);
        if (target) {
            relay.element = rig_number(target->place);
            relay.refused = target->place->dtu.state.mmu.refused;
        }
        (void)command(user->place, EXTERNAL_RELAY,
                      (DtuExternal){ .relay = relay });
    }
}

void take_kernel_action(Input *input, User *user)
{
    static const ExternalOpcode plain[] = { EXTERNAL_EVICT, EXTERNAL_INTERRUPT,
                                            EXTERNAL_POLL, EXTERNAL_STOP,
                                            EXTERNAL_COUNT };
    unsigned action = take_below(input, 16);

    if (action < 3) {
        relay_parked(input, user);
    } else if (action < 6) {
        restore(user, &rig.elements[1 + take_below(input, PES)]);
    } else if (action < 8) {
        take_endpoint(input, user);
    } else if (action == 8) {
        take_mapping(input, user);
    } else if (action == 9) {
        (void)command(user->place, TAKE_ONE_OF(input, plain),
                      (DtuExternal){ .take = UINT32_MAX });
    } else if (action == 10) {
        uint64_t slice = take_number(input);

        supervise(user, (DtuLimits){ slice, take_number(input) });
    } else if (action == 11) {
        start(user);
    } else if (action == 12 && take_bool(input)) {
        (void)run(kernel, DTU_SLEEP, 0);
        (void)ring(kernel, DTU_ABORT_HARD, 0);
    } else if (action == 12) {
        renew(user);
        wire(user);
    } else if (user->home->dtu.banks) {
        take_banking(input, user);
    } else {
        if (action < 15 && command(user->place, EXTERNAL_EVICT,
                                   (DtuExternal){ 0 }) == ERR_NONE) {
            (void)dtu_ring(&user->place->dtu, DTU_SET_HELPER, DTU_VACATE);
        }
        save(user);
    }
}

static void add_user(User *user, RigElement *home)
{
    *user = (User){
        .home = home,
        .place = context_of(user),
        .first_frame =
            FIRST_SHARED_FRAME + SHARED_FRAMES + (user - users) * USER_FRAMES,
    };
    oracle_watch(user->place);
    *(uint32_t *)frame_of(user, FRAME_DIRECTORY) =
        user->first_frame + FRAME_LEAF;
    if (home->dtu.is_paged) {
        /* One table serves on all levels, through its first entry. */
        grant(user, user->first_frame + FRAME_PAGE_TABLE, RIGHT_READ);
        set_entry(user, 0, user->first_frame + FRAME_PAGE_TABLE, READ_WRITE);
        for (unsigned i = 1; i < USER_PAGES; i++) {
            grant(user, FIRST_SHARED_FRAME + i,
                  i > 1 ? READ_WRITE : RIGHT_READ);
        }
        set_entry(user, 2, FIRST_SHARED_FRAME + 2, READ_WRITE);
    }
    renew(user);
}

void build_machine(unsigned banks)
{
    static const unsigned homes[USERS] = { 1, 2, 1, 3, 4, 5 };

    rig_reset(0);
    oracle_reset();
    last_vpe = 0;
    rig.semaphores.slot_count = SEMAPHORES;
    for (unsigned slot = 0; slot < SEMAPHORES; slot++) {
        rig.semaphores.state.slots[slot].maximum = slot + 1;
    }
    kernel = rig_add(MEMORY_SIZE, USER_ENDPOINTS, HEADERS);
    for (unsigned i = 1; i <= PES; i++) {
        rig_add(i < FIRST_PAGED_PE ? USER_MEMORY : RIG_HOST_MEMORY,
                USER_ENDPOINTS, HEADERS);
    }
    dram = rig_add(DRAM_FRAMES * PAGE, 0, 0);
    for (unsigned i = FIRST_PAGED_PE; i <= PES; i++) {
        rig_make_paged(&rig.elements[i], dram);
    }
    rig.elements[ACCELERATOR_PE].dtu.has_mmu = true;
    rig.elements[ACCELERATOR_PE].dtu.cu_type = 1;
    for (unsigned i = 1; i < rig.count; i++) {
        assert_ok(
            command(&rig.elements[i], EXTERNAL_DOWNGRADE, (DtuExternal){ 0 }));
        oracle_watch(&rig.elements[i]);
    }
    for (unsigned i = 1; i < ACCELERATOR_PE; i++) {
        rig_give_banks(&rig.elements[i], banks);
        for (unsigned number = 0; number < banks; number++) {
            oracle_watch(rig_bank(&rig.elements[i], number));
        }
    }
    for (unsigned i = 0; i < USERS; i++) {
        add_user(&users[i], &rig.elements[homes[i]]);
    }
    for (unsigned i = 0; i < USERS; i++) {
        wire(&users[i]);
    }
}
