/*
 * Fuzzes the pager, with the file server behind it
 *
 * A client takes over the sessions of its children's spaces, sends their
 * faults, and uses the pages that their tables then show. The witness has a
 * space with its secret, and has given back frames that held it. When the
 * others have gone, all their frames must be free, and new pages must hold
 * zeros.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/pager.h"
#include "tests/fuzz/servers/files.h"
#include "tests/fuzz/servers/volumes.h"

#define EP_PAGER (CORE_ENDPOINTS - 1)

/* Of the witness, and of the mapping that a hostile client begins with */
#define FIRST_PAGES 20

typedef struct MapMessage {
    PagerRequest request;
    PagerMapping mappings[PAGER_MAX_MAPPINGS];
} MapMessage;

static const MapMessage first_map = {
    { PAGER_MAP },
    { { LAYOUT_PROGRAM, FIRST_PAGES *PAGE, READ_WRITE } },
};
#define MAP_SIZE(count) (sizeof(PagerRequest) + (count) * sizeof(PagerMapping))

static uint64_t free_at_first;
static uint64_t own_ticket;

static Status create_child(const Client *client, Selector child)
{
    return ASK(client, CREATE_VPE, CreateVpe, child, child + 1, SEL_QUOTA,
               1U << PE_PAGED, PE_ANY, PE_ANY);
}

/* The client gets the session, and frees its gate to use it itself. */
static Status create_space(const Client *client, Selector child,
                           unsigned session)
{
    PagerCreate request = { 0, EP_PAGER };

    TRY(create_child(client, child));
    TRY(ASK(client, SESSION_DELEGATE, SessionDelegate, SEL_SESSION(0), SEL_VPE,
            child, 1));
    TRY(client_exchange(client,
                        (SessionObtainCall){ SYSCALL_SESSION_OBTAIN,
                                             SEL_SESSION(0), SEL_VPE,
                                             SEL_SESSION(session), 2 },
                        &request, sizeof(request)));
    return ASK(client, DEACTIVATE, Deactivate, child, EP_PAGER);
}

/* The witness: its child n has the space of its session n + 1. */

static const PagerReply *witness_ask(unsigned child, const void *data,
                                     size_t size)
{
    const PagerReply *answer = witness_call(child + 1, data, size);

    assert_ok(answer->status);
    return answer;
}

static uint8_t *witness_touch(unsigned child, unsigned page, unsigned access)
{
    PageFault fault = { PAGER_FAULT, access, LAYOUT_PROGRAM + page * PAGE };
    unsigned rights;
    uint8_t *bytes;

    witness_ask(child, &fault, sizeof(fault));
    bytes = child_page(&witness, SEL_CHILD(child), fault.address, &rights);
    REQUIRE(bytes && rights & access);
    return bytes;
}

static void witness_fill_space(unsigned child)
{
    assert_ok(create_space(&witness, SEL_CHILD(child), child + 1));
    witness_ask(child, &first_map, MAP_SIZE(1));
    for (unsigned page = 0; page < FIRST_PAGES; page++) {
        uint8_t *bytes = witness_touch(child, page, RIGHT_WRITE);

        REQUIRE(is_filled(bytes, 0, PAGE));
        memset(bytes, SECRET, PAGE);
    }
}

static uint64_t free_memory(void)
{
    PagerRequest request = { PAGER_USAGE };

    return witness_ask(0, &request, sizeof(request))->usage.free;
}

static void check_old(void)
{
    for (unsigned page = 0; page < FIRST_PAGES; page++) {
        REQUIRE(is_filled(witness_touch(0, page, RIGHT_READ), SECRET, PAGE));
    }
}

static void check_new(void)
{
    MapMessage map = first_map;

    witness_fill_space(1);
    map.mappings[0].ticket = own_ticket;
    witness_ask(1, &map, MAP_SIZE(1));
    REQUIRE(is_filled(witness_touch(1, 0, RIGHT_READ), 'w', PAGE));
    assert_ok(ASK(&witness, REVOKE, Revoke, SEL_SESSION(2), 2, 0));
    assert_ok(ASK(&witness, REVOKE, Revoke, SEL_CHILD(1), 1, 0));
    REQUIRE(free_memory() == free_at_first);
}

static void start(Input *input)
{
    Program *pager;
    uint32_t file;

    file_moves_reset();
    volumes_serve(SEL_SIDE_SERVICE, (Resources){ 2 << 20, 1024, 1 });
    witness_connect(SEL_SIDE_SERVICE);
    file = witness_open("own", OPEN_READ_WRITE | OPEN_CREATE);
    witness_write(file, 'w', PAGE);
    witness_close(file);
    file = witness_open("own", OPEN_READ);
    own_ticket = witness_do((FileRequest){ FILE_TICKET, .handle = file }, NULL)
                     ->position;
    witness_do((FileRequest){ FILE_UNLINK, .handle = FILE_ROOT }, "own");
    hostiles_note(own_ticket);

    pager = program_create(&pager_image, take_quota(input, 2 << 20));
    program_grant(pager, "files", SEL_SIDE_SERVICE, RIGHT_OPEN);
    program_serve(pager, PAGER_SERVICE, SEL_SERVICE);
    assert_ok(client_open(&witness, SEL_SERVICE, 0));
    witness_fill_space(0);
    free_at_first = free_memory();
}

/* Hostile clients */

static void equip(const Client *client, Selector vpe)
{
    FileRequest open = { FILE_OPEN, .handle = FILE_ROOT,
                         .argument = OPEN_READ_WRITE };
    FileRequest ticket = { FILE_TICKET };

    hostile_admit(client, vpe, SEL_SIDE_SERVICE, SIDE_SESSION);
    file_equip(client, SIDE_SESSION, open, "a");
    (void)client_send(client, SIDE_SESSION, &ticket, sizeof(ticket), EP_ANSWERS,
                      FILE_TICKET);
    hostile_admit(client, vpe, SEL_SERVICE, 0);
    if (create_space(client, SEL_CHILD(0), 1) == ERR_NONE) {
        (void)client_send(client, 1, &first_map, MAP_SIZE(1), EP_ANSWERS, 0);
    }
}

static unsigned take_space(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);

    return session == 0 && take_byte(input) < 224 ? 1 : session;
}

static uint64_t take_address(Input *input)
{
    static const uint64_t places[] = {
        LAYOUT_PROGRAM,
        LAYOUT_PROGRAM,
        LAYOUT_PROGRAM,
        LAYOUT_PROGRAM + 16 * PAGE,
        LAYOUT_PROGRAM + LAYOUT_MAP_SPAN - 4 * PAGE,
        LAYOUT_POSIX,
        LAYOUT_START_INFO,
        LAYOUT_PAGED_END - 8 * PAGE,
    };
    uint64_t place = TAKE_ONE_OF(input, places);

    return place + take_below(input, 8) * PAGE;
}

static uint64_t take_size(Input *input)
{
    static const uint64_t pages[] = { 1, 1, 2, 3, 4, 8, 17, 100, 600, 1 << 30 };

    return TAKE_ONE_OF(input, pages) * PAGE;
}

static unsigned take_rights(Input *input)
{
    return take_below(input, 2 * RIGHT_EXECUTE) ^ READ_WRITE;
}

static void make_space(const Client *client, Input *input)
{
    static const uint32_t flags[] = { PAGER_CLONE, 0, PAGER_CLONE | PAGER_LEND,
                                      PAGER_CLONE | PAGER_EAGER,
                                      PAGER_CLONE | PAGER_LEND | PAGER_EAGER };
    unsigned maker = take_space(client, input);
    unsigned session = take_free_session(client, input);
    Selector child = take_byte(input) < 224 ? take_free_child(client, input)
                                            : take_child(client, input);
    PagerCreate request = { TAKE_ONE_OF(input, flags), EP_PAGER };

    (void)create_child(client, child);
    (void)hostile_delegate(client, input, maker, child, NULL, 0);
    if (hostile_obtain(client, input, maker, SEL_SESSION(session), 2, &request,
                       sizeof(request)) == ERR_NONE) {
        (void)ASK(client, DEACTIVATE, Deactivate, child, EP_PAGER);
    }
}

/* Spaces are numbered as they are made. */
static uint64_t take_space_number(Input *input)
{
    return take_byte(input) < 224 ? PAGER_OWN_SPACE : take_below(input, 12);
}

static void map(const Client *client, Input *input)
{
    unsigned session = take_space(client, input);
    MapMessage message = { { PAGER_MAP, .space = take_space_number(input) } };
    unsigned count = 0;

    do {
        PagerMapping *mapping = &message.mappings[count++];

        mapping->address = take_address(input);
        mapping->size = take_size(input);
        mapping->rights = take_rights(input);
        mapping->flags = take_below(input, MAPPING_PADDED + 1);
        mapping->ticket = mapping->flags == MAPPING_PADDED || take_bool(input)
                              ? take_known(input)
                              : 0;
        mapping->offset = take_below(input, 4) * PAGE;
        mapping->length = take_below(input, 16) * (PAGE / 4);
    } while (count < PAGER_MAX_MAPPINGS && take_byte(input) >= 192);
    hostile_send(client, input, session, 0, &message, MAP_SIZE(count));
}

static void change(const Client *client, Input *input)
{
    unsigned session = take_space(client, input);
    PagerRequest request = { PAGER_UNMAP + take_below(input, PAGER_REPEAT + 1 -
                                                                 PAGER_UNMAP) };

    request.rights = take_rights(input);
    request.space = take_space_number(input);
    request.address = take_address(input);
    request.size = take_size(input);
    request.new_address = take_address(input);
    request.new_size = take_bool(input) ? take_size(input) : request.size;
    hostile_send(client, input, session, 0, &request, sizeof(request));
}

static void use_pages(const Client *client, uint64_t address)
{
    for (unsigned child = 0; child < CHILDREN; child++) {
        unsigned rights;
        uint8_t *bytes = child_page(client, SEL_CHILD(child), address, &rights);

        REQUIRE(!bytes || !memchr(bytes, SECRET, PAGE));
        if (bytes && rights & RIGHT_WRITE) {
            memset(bytes, SCRIBBLE, PAGE);
        }
    }
}

static unsigned take_access(Input *input)
{
    static const unsigned accesses[] = { RIGHT_WRITE, RIGHT_READ, RIGHT_WRITE,
                                         RIGHT_READ, RIGHT_EXECUTE };

    return TAKE_ONE_OF(input, accesses);
}

static void touch(const Client *client, Input *input)
{
    unsigned session = take_space(client, input);
    PageFault fault = { PAGER_FAULT, take_access(input) };

    fault.address = take_address(input);
    hostile_send(client, input, session, 0, &fault, sizeof(fault));
    use_pages(client, fault.address);
}

/* It uses up the frames, or the objects for the mappings. */
static void walk_far(const Client *client, Input *input)
{
    static const uint64_t strides[] = { 16 * PAGE, 33 * PAGE, LAYOUT_MAP_SPAN };
    unsigned session = take_space(client, input);
    uint64_t stride = TAKE_ONE_OF(input, strides);
    unsigned steps = 1 + take_below(input, 100);
    PageFault fault = { PAGER_FAULT, take_access(input), LAYOUT_PROGRAM };
    MapMessage message = first_map;

    if (take_bool(input)) {
        message.mappings[0].size = steps * stride;
        hostile_send(client, input, session, 0, &message, MAP_SIZE(1));
    }
    for (; steps > 0; steps--, fault.address += stride) {
        hostile_take_replies(client);
        (void)client_send(client, session, &fault, sizeof(fault), EP_ANSWERS,
                          0);
        use_pages(client, fault.address);
    }
}

static void touch_or_walk(const Client *client, Input *input)
{
    (take_byte(input) < 160 ? touch : walk_far)(client, input);
}

/* As a child of vfork does, if the session is of a clone that may */
static void write_and_give_back(const Client *client, Input *input)
{
    unsigned session = take_space(client, input);
    PageFault fault = { PAGER_FAULT, RIGHT_WRITE, take_address(input) };
    PagerRequest request = { PAGER_GIVE_BACK, .address = LAYOUT_PROGRAM,
                             .size = take_size(input) };

    hostile_send(client, input, session, 0, &fault, sizeof(fault));
    hostile_send(client, input, session, 0, &request, sizeof(request));
}

static void use_file(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_TRUNCATE, FILE_TICKET, FILE_OPEN,     FILE_CLOSE,  FILE_SYNC,
        FILE_NEXT_OUT, FILE_COMMIT, FILE_ALLOCATE, FILE_UNLINK,
    };

    file_request(client, input, SIDE_SESSION, TAKE_ONE_OF(input, operations));
}

static Move *const moves[] = {
    touch_or_walk, touch,      touch,      touch,    touch,
    map,           map,        map,        change,   change,
    change,        make_space, make_space, use_file, write_and_give_back,
};

const Subject subject = {
    .set_up = volumes_set_up,
    .start = start,
    .equip = equip,
    .moves = moves,
    .move_count = LENGTH_OF(moves),
    .learn = file_learn,
    .check_old = check_old,
    .check_new = check_new,
};
