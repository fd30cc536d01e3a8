/*
 * The hostile clients, and what they can do to any server
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/hostile.h"

#include <string.h>

#include "skerry/schedule.h"
#include "tests/fuzz/servers/harness.h"

#define HOSTILES 3
#define KNOWN_VALUES 8

/* Of 256: how often a move is spoilt, and how often it is no protocol's own */
#define SPOILT 16
#define COMMON 56

typedef struct Hostile {
    Client client;
    Selector vpe;     /* the witness's */
    unsigned session; /* that it has used or made last */
    bool is_deaf;     /* it leaves its replies where they are */
} Hostile;

static Hostile hostiles[HOSTILES];
static uint64_t known[KNOWN_VALUES];
static unsigned known_count;

static bool take_chance(Input *input, unsigned in_256)
{
    return take_byte(input) >= 256 - in_256;
}

/* What they know and have */

void hostiles_note(uint64_t value)
{
    if (value != 0) {
        known[known_count++ % KNOWN_VALUES] = value;
    }
}

uint64_t take_known(Input *input)
{
    unsigned count = min_u64(known_count, KNOWN_VALUES);

    if (count == 0 || take_chance(input, SPOILT)) {
        return take_number(input);
    }

    unsigned dice = take_byte(input);
    unsigned age = dice < 128 ? dice % 2 : dice;

    return known[(known_count - 1 - age % count) % KNOWN_VALUES];
}

/* Looks through pairs of selectors, from one that the input chooses. */
static unsigned take_pair(const Client *client, Input *input, Selector first,
                          unsigned count, bool is_held)
{
    unsigned pair = take_below(input, count);

    for (unsigned left = count; left > 0; left--, pair = (pair + 1) % count) {
        if (client_holds(client, first + 2 * pair) == is_held) {
            break;
        }
    }
    if (!is_held && (client_holds(client, first + 2 * pair) ||
                     client_holds(client, first + 2 * pair + 1))) {
        (void)ASK(client, REVOKE, Revoke, first + 2 * pair, 2, 0);
    }
    return pair;
}

unsigned take_session(const Client *client, Input *input)
{
    unsigned *last = &CONTAINER_OF(client, Hostile, client)->session;

    if (take_bool(input) || !client_holds(client, SEL_SESSION(*last))) {
        *last = take_pair(client, input, SEL_SESSIONS, SESSIONS, true);
    }
    return *last;
}

unsigned take_free_session(const Client *client, Input *input)
{
    unsigned *last = &CONTAINER_OF(client, Hostile, client)->session;

    *last = take_pair(client, input, SEL_SESSIONS, SESSIONS, false);
    return *last;
}

Selector take_child(const Client *client, Input *input)
{
    return SEL_CHILD(take_pair(client, input, SEL_CHILDREN, CHILDREN, true));
}

Selector take_free_child(const Client *client, Input *input)
{
    return SEL_CHILD(take_pair(client, input, SEL_CHILDREN, CHILDREN, false));
}

static Selector take_selector(Input *input)
{
    unsigned choice = take_below(input, SEL_END - SEL + SEL_QUOTA + 1);

    return choice < SEL_END - SEL ? SEL_END - 1 - choice
                                  : choice - (SEL_END - SEL);
}

static Selector take_vpe(const Client *client, Input *input)
{
    return take_bool(input) ? SEL_PEER : take_child(client, input);
}

/* Messages and exchanges */

/* Copies a message, and may change its size or any of its fields. */
static size_t spoil(Input *input, uint8_t *to, size_t capacity,
                    const void *from, size_t size)
{
    memset(to, 0, capacity);
    if (size > 0) {
        memcpy(to, from, size);
    }
    while (take_chance(input, SPOILT)) {
        size_t width = 1U << take_below(input, 4);
        size_t at = align_down(take_below(input, size + 1), width);
        uint64_t value = take_number(input);

        if (at < size) {
            memcpy(to + at, &value, width);
        }
        if (at >= size || take_chance(input, 64)) {
            size = (size + value) % (capacity + 1);
        }
    }
    return size;
}

void hostile_send(const Client *client, Input *input, unsigned session,
                  unsigned operation, const void *data, size_t size)
{
    static const unsigned elsewhere[] = { DTU_NO_ENDPOINT, EP_REPLY };
    uint8_t message[HOSTILE_MAX_MESSAGE];

    size = spoil(input, message, sizeof(message), data, size);
    (void)client_send(client, session, message, size,
                      take_chance(input, 2) ? TAKE_ONE_OF(input, elsewhere)
                                            : EP_ANSWERS,
                      operation);
}

static Status exchange(const Client *client, Input *input,
                       SessionObtainCall call, const void *data, size_t size)
{
    uint8_t message[SERVICE_MAX_DATA];

    size = spoil(input, message, sizeof(message), data, size);
    if (take_chance(input, 2 * SPOILT)) {
        switch (take_below(input, 3)) {
        case 0:
            call.vpe = take_vpe(client, input);
            break;
        case 1:
            call.first = take_selector(input);
            break;
        default:
            call.count = take_below(input, 4);
        }
    }

    unsigned vpes = board_count_vpes();
    Status status = client_exchange(client, call, message, size);

    /* A refusal leaves no process behind that its creator cannot know of. */
    REQUIRE(status == ERR_NONE || status == ERR_BUSY ||
            board_count_vpes() <= vpes);
    return status;
}

Status hostile_obtain(const Client *client, Input *input, unsigned session,
                      Selector first, unsigned count, const void *data,
                      size_t size)
{
    return exchange(client, input,
                    (SessionObtainCall){ SYSCALL_SESSION_OBTAIN,
                                         SEL_SESSION(session), SEL_VPE, first,
                                         count },
                    data, size);
}

Status hostile_delegate(const Client *client, Input *input, unsigned session,
                        Selector source, const void *data, size_t size)
{
    return exchange(client, input,
                    (SessionObtainCall){ SYSCALL_SESSION_DELEGATE,
                                         SEL_SESSION(session), SEL_VPE, source,
                                         1 },
                    data, size);
}

/* Moves */

void hostile_rummage(const Client *client, Input *input)
{
    uint8_t *data = rig_at(client->core, DATA);

    for (unsigned endpoint = EP_SPARE; endpoint < EP_SESSIONS; endpoint++) {
        const EndpointConfig *config =
            &client->core->dtu.state.endpoints[endpoint].config;
        uint64_t size = min_u64(config->memory.size, DATA_SIZE / 4);

        if (config->type != ENDPOINT_MEMORY || !client_is_alive(client)) {
            continue;
        }
        if (client_transfer(client, DTU_READ, endpoint, 0, size) == ERR_NONE) {
            REQUIRE(!memchr(data, SECRET, size));
        }
        if (config->memory.rights & RIGHT_WRITE) {
            memset(data, SCRIBBLE, size);
            (void)client_transfer(client, DTU_WRITE, endpoint, 0, size);
        }
    }
}

static void open_session(const Client *client, Input *input)
{
    Selector first = SEL_SESSION(take_free_session(client, input));

    (void)exchange(client, input,
                   (SessionObtainCall){ SYSCALL_OPEN_SESSION, SEL_SERVICE,
                                        SEL_VPE, first, 2 },
                   NULL, 0);
}

static void close_session(const Client *client, Input *input)
{
    Selector first = SEL_SESSION(take_session(client, input));

    (void)ASK(client, REVOKE, Revoke, first, 2, 0);
}

static void revoke_any(const Client *client, Input *input)
{
    Selector selector = take_selector(input);

    (void)ASK(client, REVOKE, Revoke, selector, 1,
              take_bool(input) ? REVOKE_CHILDREN_ONLY : 0);
}

static void deactivate(const Client *client, Input *input)
{
    (void)ASK(client, DEACTIVATE, Deactivate, SEL_VPE,
              take_below(input, CORE_ENDPOINTS));
}

static void pass_on(const Client *client, Input *input)
{
    Selector vpe = take_vpe(client, input);
    Selector source = SEL_SESSION(take_session(client, input));

    (void)ASK(client, DELEGATE, Delegate, vpe, source,
              SEL_SESSION(take_below(input, SESSIONS)), 2, RIGHTS_ALL);
}

static void delegate_any(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);

    (void)hostile_delegate(client, input, session, take_selector(input), NULL,
                           0);
}

static void obtain_any(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);

    (void)hostile_obtain(client, input, session, SEL_SPARE, take_bool(input),
                         NULL, 0);
}

/* So that the kernel cannot give it what a server has made for it */
static void use_up_objects(const Client *client, Input *input)
{
    if (ASK(client, INSPECT_QUOTA, InspectQuota, SEL_QUOTA) == ERR_NONE) {
        uint64_t left = reply.quota.limit.objects - reply.quota.used.objects;

        (void)ASK(client, DERIVE_QUOTA, DeriveQuota, SEL_SPARE, SEL_QUOTA, 0,
                  left - 1 - take_below(input, 3), 0, RIGHTS_ALL);
    }
}

static void toggle_hearing(const Client *client, Input *input)
{
    CONTAINER_OF(client, Hostile, client)->is_deaf ^= true;
}

static void let_time_pass(const Client *client, Input *input)
{
    (void)rig_tick();
    board_settle();
}

static void die(const Client *client, Input *input)
{
    (void)ASK(client, EXIT, Exit, 0);
}

/* Coming and going */

void hostile_admit(const Client *client, Selector vpe, Selector service,
                   unsigned session)
{
    (void)ASK(&witness, DELEGATE, Delegate, vpe, service, service, 1,
              RIGHT_OPEN);
    (void)client_open(client, service, session);
}

static void introduce(const Hostile *holder, const Hostile *peer)
{
    (void)ASK(&witness, DELEGATE, Delegate, holder->vpe, peer->vpe, SEL_PEER, 1,
              RIGHTS_ALL);
}

static void dismiss(const Hostile *hostile)
{
    assert_ok(ASK(&witness, REVOKE, Revoke, hostile->vpe, CHILD_SELECTORS, 0));
}

/*
 * The first has a quota of its own, the second a share of the witness's, and
 * the third a share of the second's. The third runs before the servers.
 */
static void arrive(unsigned index)
{
    const Resources quota = { 4 << 20, 96, 1 + CHILDREN };
    Hostile *hostile = &hostiles[index];
    const Selector outer[HOSTILES] = { 0, SEL_QUOTA, hostiles[1].vpe + 2 };
    Core *core = child_create(hostile->vpe, outer[index], quota,
                              index == HOSTILES - 1 ? PRIORITY_SERVER + 1
                                                    : PRIORITY_PROGRAM);

    if (core) {
        hostile->client = (Client){ core, core->dtu.state.vpe };
        hostile->is_deaf = false;
        assert_ok(
            ASK(&witness, START_VPE, StartVpe, hostile->vpe, LAYOUT_PROGRAM));
        client_listen(&hostile->client);
        introduce(hostile, &hostiles[(index + 1) % HOSTILES]);
        introduce(&hostiles[(index + HOSTILES - 1) % HOSTILES], hostile);
        subject.equip(&hostile->client, hostile->vpe);
    }
}

void hostiles_reset(void)
{
    known_count = 0;
    for (unsigned i = 0; i < HOSTILES; i++) {
        hostiles[i] = (Hostile){ .vpe = witness_selectors(CHILD_SELECTORS) };
    }
}

void hostiles_arrive(void)
{
    for (unsigned i = 0; i < HOSTILES; i++) {
        arrive(i);
    }
}

void hostiles_leave(void)
{
    for (unsigned i = 0; i < HOSTILES; i++) {
        hostile_rummage(&hostiles[i].client, NULL);
        dismiss(&hostiles[i]);
    }
}

void hostile_take_replies(const Client *client)
{
    const Hostile *hostile = CONTAINER_OF(client, Hostile, client);
    const MessageHeader *header;

    while (!hostile->is_deaf && (header = client_take_reply(client))) {
        if (subject.learn) {
            subject.learn(header->label, header + 1, header->size);
        }
    }
}

void hostile_move(Input *input, bool may_arrive)
{
    static const unsigned movers[] = { 0, 0, 0, 0, 0, 1, 1, 2 };
    static Move *const common[] = {
        open_session,   open_session,   open_session,  close_session,
        close_session,  revoke_any,     revoke_any,    deactivate,
        pass_on,        pass_on,        delegate_any,  obtain_any,
        use_up_objects, toggle_hearing, let_time_pass, die,
    };
    unsigned index = TAKE_ONE_OF(input, movers);
    const Client *client = &hostiles[index].client;

    if (!client_is_alive(client)) {
        dismiss(&hostiles[index]);
        if (may_arrive) {
            arrive(index);
        }
    } else if (take_chance(input, COMMON)) {
        TAKE_ONE_OF(input, common)(client, input);
    } else {
        subject.moves[take_below(input, subject.move_count)](client, input);
    }
    for (unsigned i = 0; i < HOSTILES; i++) {
        hostile_take_replies(&hostiles[i].client);
    }
}
