/*
 * The file protocol, as hostile clients speak it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/fuzz/servers/files.h"

/* What any of them was given last */
static uint64_t window_size;
static uint32_t newest_handle;

void file_moves_reset(void)
{
    window_size = 0;
    newest_handle = 0;
}

void file_learn(unsigned operation, const void *data, size_t size)
{
    const FileReply *answer = data;

    if (size < sizeof(*answer) || answer->status != ERR_NONE) {
        return;
    }
    if (operation == FILE_NEXT_IN || operation == FILE_NEXT_OUT) {
        window_size = answer->size;
    } else if (operation == FILE_TICKET || operation == FILE_PIPE_KEY) {
        hostiles_note(answer->position);
    } else if (operation == FILE_OPEN || operation == FILE_OPEN_PIPE ||
               operation == FILE_REDEEM || operation == FILE_CREATE_DRAFT) {
        newest_handle = answer->value;
    }
}

/* Fields */

static uint64_t take_amount(Input *input)
{
    static const uint64_t usual[] = {
        0, 1, 100, 4095, 4096, 4097, 8192, 20000, 32768, 65536, 70000, 300000
    };

    return take_byte(input) < 224 ? TAKE_ONE_OF(input, usual)
                                  : take_number(input);
}

static uint32_t take_handle(Input *input)
{
    const uint32_t usual[] = {
        0, 0, 0, 1, 1, 2, 3, newest_handle, newest_handle, newest_handle
    };

    return TAKE_ONE_OF(input, usual);
}

static uint32_t take_directory(Input *input)
{
    return take_byte(input) < 192 ? FILE_ROOT : take_handle(input);
}

/* Each of the bits, in one case of four */
static uint32_t take_bits(Input *input, uint32_t mask)
{
    uint32_t bits = 0;

    for (unsigned left = 0, dice = 0; mask; mask &= mask - 1, dice >>= 2) {
        if (left++ % 4 == 0) {
            dice = take_byte(input);
        }
        bits |= dice % 4 == 3 ? mask & -mask : 0;
    }
    return bits;
}

static uint32_t take_open_flags(Input *input)
{
    static const uint32_t usual[] = {
        OPEN_READ_WRITE | OPEN_CREATE,
        OPEN_READ,
        OPEN_READ_WRITE,
        OPEN_WRITE | OPEN_CREATE | OPEN_APPEND,
        OPEN_WRITE,
        OPEN_READ_WRITE | OPEN_TRUNCATE,
    };
    uint32_t flags = TAKE_ONE_OF(input, usual);

    return take_byte(input) < 192
               ? flags
               : flags | take_bits(input, OPEN_EXCLUSIVE | OPEN_NONBLOCK |
                                              OPEN_DIRECTORY | OPEN_NO_FOLLOW);
}

static void add_name(FileMessage *message, Input *input)
{
    static const char *const names[] = {
        "a", "a", "b",    "c",    "d",    "d",      "link", "..",
        ".", "",  "home", "fifo", "null", "secret", "jail",
    };
    char name[FILE_NAME_SIZE];
    size_t length = take_below(input, LENGTH_OF(names) + 1);

    if (length < LENGTH_OF(names)) {
        message_add(message, names[length], strlen(names[length]));
        return;
    }
    length = sizeof(name) - take_below(input, 4);
    memset(name, take_byte(input), length);
    message_add(message, name, length);
}

static void add_path(FileMessage *message, Input *input)
{
    add_name(message, input);
    while (take_byte(input) >= 176) {
        message_add(message, "/", 1);
        add_name(message, input);
    }
    message_add_text(message, "");
}

static void add_poll(FileMessage *message, Input *input)
{
    const uint32_t events = EVENT_READABLE | EVENT_INTERRUPT | EVENT_WRITABLE |
                            EVENT_MET | EVENT_DRAINED | EVENT_UNLOCKED |
                            EVENT_CHANGED;

    for (unsigned count = 1 + take_below(input, 3); count > 0; count--) {
        FilePollEntry entry = { .handle = take_handle(input) };

        entry.events = take_bits(input, events);
        message_add(message, &entry, sizeof(entry));
    }
}

static void add_bytes(FileMessage *message, Input *input)
{
    static const char bytes[PIPE_SHORT_SIZE];

    message_add(message, bytes, sizeof(bytes) - take_byte(input));
}

static void add_lock(FileMessage *message, Input *input)
{
    FileLock lock = { .first = take_below(input, 8) };
    uint64_t length = take_below(input, 8);

    lock.last = length == 7 ? INT64_MAX : lock.first + length;
    lock.type = take_below(input, LOCK_NONE + 1);
    message_add(message, &lock, sizeof(lock));
}

static void add_change(FileMessage *message, Input *input)
{
    FileChange change = { .fields = take_below(input, 2 * CHANGE_MODIFIED) };

    change.mode = take_number(input);
    change.accessed = take_bool(input) ? CHANGE_TIME_NOW : 1;
    change.modified = (int64_t)take_number(input);
    message_add(message, &change, sizeof(change));
}

static void add_modes(FileMessage *message, Input *input)
{
    TerminalModes modes = {
        .input = take_bits(input, INPUT_NL_TO_CR | INPUT_IGNORE_CR |
                                      INPUT_CR_TO_NL | INPUT_UTF8),
        .keys = { [KEY_INTERRUPT] = 3,
                  [KEY_ERASE] = 127,
                  [KEY_KILL] = 21,
                  [KEY_END_OF_FILE] = 4,
                  [KEY_ERASE_WORD] = 23,
                  [KEY_LITERAL] = 22 },
    };

    modes.output = take_byte(input);
    modes.local = take_byte(input);
    modes.keys[KEY_TIME] = take_below(input, 2);
    modes.keys[KEY_MINIMUM] = take_below(input, 3);
    message_add(message, &modes, sizeof(modes));
}

/* Requests */

static void fill_transfer(FileRequest *request, Input *input)
{
    request->flags = take_byte(input) < 128
                         ? 0
                         : take_bits(input, REQUEST_PARTIAL | REQUEST_KEEP |
                                                REQUEST_AT_OFFSET |
                                                REQUEST_NO_WAIT | REQUEST_TRY);
    request->used = take_byte(input) < 160 ? window_size : take_amount(input);
    if (request->operation != FILE_COMMIT) {
        request->endpoint = take_below(input, WINDOWS);
        request->size = take_amount(input);
    }
    if (request->flags & REQUEST_AT_OFFSET) {
        request->offset = (int64_t)take_amount(input);
    }
}

static void fill_paths(FileMessage *message, Input *input, unsigned count)
{
    message->request.handle = count ? take_directory(input) : 0;
    message->request.flags =
        take_bits(input, REQUEST_NO_FOLLOW | REQUEST_NO_REPLACE);
    message->request.other = count == 2 ? take_directory(input) : 0755;
    while (count-- > 0) {
        add_path(message, input);
    }
}

static void fill(FileMessage *message, Input *input)
{
    FileRequest *request = &message->request;

    switch (request->operation) {
    case FILE_NEXT_IN:
    case FILE_NEXT_OUT:
    case FILE_COMMIT:
        fill_transfer(request, input);
        break;
    case FILE_WRITE:
        add_bytes(message, input);
        /* fall through */
    case FILE_READ:
        request->flags = take_bits(input, REQUEST_NO_WAIT | REQUEST_TRY);
        request->size = take_amount(input);
        break;
    case FILE_SEEK:
    case FILE_TRUNCATE:
    case FILE_ALLOCATE:
    case FILE_LIST:
        request->argument = take_below(input, FROM_END + 1);
        request->offset = (int64_t)take_amount(input);
        request->size = take_amount(input);
        break;
    case FILE_POLL:
    case FILE_LOCK:
        request->argument = take_below(input, LOCK_FIND + 1);
        request->flags = take_bits(input, REQUEST_NO_WAIT | REQUEST_TRY |
                                              REQUEST_WHOLE_ROUND);
        (request->operation == FILE_POLL ? add_poll : add_lock)(message, input);
        break;
    case FILE_CLOSE:
    case FILE_CANCEL:
        request->flags = take_bits(input, REQUEST_KEEP);
        break;
    case FILE_FLAGS:
    case FILE_PIPE:
        request->argument = take_bits(input, OPEN_STATUS_MASK);
        request->other = OPEN_STATUS_MASK;
        request->handle =
            request->operation == FILE_PIPE ? FILE_ROOT : request->handle;
        break;
    case FILE_OPEN:
        request->argument = take_open_flags(input);
        /* fall through */
    case FILE_MAKE_DIRECTORY:
    case FILE_REMOVE_DIRECTORY:
    case FILE_READLINK:
    case FILE_UNLINK:
    case FILE_MAKE_PIPE:
    case FILE_CREATE_DRAFT:
        fill_paths(message, input, 1);
        break;
    case FILE_PIPE_KEY:
        if (take_bool(input)) {
            fill_paths(message, input, 1);
        } else {
            request->handle = FILE_ROOT;
            message_add_text(message, "fifo");
        }
        break;
    case FILE_PUBLISH:
        fill_paths(message, input, 1);
        request->other = take_handle(input);
        break;
    case FILE_LINK:
    case FILE_SYMLINK:
    case FILE_RENAME:
        fill_paths(message, input, 2);
        break;
    case FILE_CHANGE:
        add_change(message, input);
        /* fall through */
    case FILE_STAT:
    case FILE_SPACE:
        if (take_bool(input)) {
            fill_paths(message, input, 1);
        }
        break;
    case FILE_SET_TERMINAL:
        add_modes(message, input);
        break;
    case FILE_RESIZE_TERMINAL:
        message_add(message, &(TerminalSize){ 1, 1 }, sizeof(TerminalSize));
        break;
    case FILE_REDEEM:
    case FILE_OPEN_PIPE:
        request->offset = (int64_t)take_known(input);
        request->argument = take_open_flags(input);
        /* fall through */
    case FILE_SYNC:
        request->handle = FILE_ROOT;
        break;
    default:
        break;
    }
}

static void request_on(const Client *client, Input *input, unsigned session,
                       FileOperation operation, uint32_t handle)
{
    FileMessage message;

    message.size = 0;
    message.request = (FileRequest){ operation, .handle = handle };
    fill(&message, input);
    hostile_send(client, input, session, operation, &message.request,
                 sizeof(FileRequest) + message.size);
}

void file_request(const Client *client, Input *input, unsigned session,
                  FileOperation operation)
{
    request_on(client, input, session, operation, take_handle(input));
}

void file_request_any_of(const Client *client, Input *input,
                         const FileOperation operations[], size_t count)
{
    unsigned session = take_session(client, input);

    file_request(client, input, session, operations[take_below(input, count)]);
}

/* Requests that build on each other, on one handle */
static void request_series(const Client *client, Input *input)
{
    static const FileOperation series[][3] = {
        { FILE_NEXT_OUT, FILE_COMMIT },
        { FILE_NEXT_OUT, FILE_NEXT_OUT, FILE_COMMIT },
        { FILE_NEXT_IN, FILE_COMMIT, FILE_NEXT_IN },
        { FILE_LOCK, FILE_LOCK, FILE_LOCK },
    };
    const FileOperation *operations = TAKE_ONE_OF(input, series);
    unsigned session = take_session(client, input);
    uint32_t handle = take_handle(input);

    for (unsigned i = 0; i < LENGTH_OF(series[0]) && operations[i]; i++) {
        request_on(client, input, session, operations[i], handle);
        hostile_take_replies(client);
    }
}

void file_move_any(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);

    file_request(client, input, session,
                 take_below(input, FILE_OPERATION_LIMIT + 1));
}

/* Exchanges */

static void give_windows(const Client *client, unsigned session)
{
    for (unsigned window = 0; window < WINDOWS; window++) {
        (void)file_give_window(client, session, window);
    }
}

static void give_window(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);
    FileDelegation delegation = { take_below(input, WINDOWS) };
    unsigned window = take_below(input, WINDOWS);

    (void)ASK(client, DERIVE_ENDPOINT, DeriveEndpoint, SEL_WINDOWS + window,
              SEL_VPE, EP_WINDOWS + window);
    (void)hostile_delegate(client, input, session, SEL_WINDOWS + window,
                           &delegation, sizeof(delegation));
}

static void clone_session(const Client *client, Input *input)
{
    static const uint64_t handles[] = { 3, 3, 3, 1, 7, 2, 0, 13 };
    unsigned source = take_session(client, input);
    unsigned session = take_free_session(client, input);
    FileClone clone = { .root = take_directory(input) };

    clone.flags = take_bits(input, CLONE_READ_ONLY | CLONE_NO_ROOT |
                                       CLONE_CONFINED | CLONE_NO_NAMES);
    clone.handles[0] = TAKE_ONE_OF(input, handles);
    if (hostile_obtain(client, input, source, SEL_SESSION(session), 2, &clone,
                       sizeof(clone)) == ERR_NONE) {
        give_windows(client, session);
    }
}

/* A session and its new clone take turns on one open file. */
static void contend(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_NEXT_IN,  FILE_NEXT_IN,  FILE_NEXT_IN, FILE_NEXT_IN,
        FILE_NEXT_OUT, FILE_NEXT_OUT, FILE_COMMIT,  FILE_SEEK,
    };
    unsigned sessions[2] = { take_session(client, input) };
    uint32_t handle = take_handle(input) % 64;
    FileClone clone = { .root = FILE_ROOT,
                        .handles = { UINT64_C(1) << handle } };

    sessions[1] = take_free_session(client, input);
    if (hostile_obtain(client, input, sessions[0], SEL_SESSION(sessions[1]), 2,
                       &clone, sizeof(clone)) != ERR_NONE) {
        return;
    }
    give_windows(client, sessions[1]);
    for (unsigned turns = 3 + take_below(input, 4); turns > 0; turns--) {
        bool is_clone = turns % 2;

        request_on(client, input, sessions[is_clone],
                   TAKE_ONE_OF(input, operations), is_clone ? 0 : handle);
        hostile_take_replies(client);
    }
}

void file_move_lease(const Client *client, Input *input)
{
    unsigned session = take_session(client, input);
    FileLease terms = { .handle = take_handle(input) };

    terms.rights = take_bool(input) ? RIGHT_WRITE : 0;
    terms.offset = align_down(take_amount(input), PAGE);
    (void)ASK(client, REVOKE, Revoke, SEL_SPARE, 1, 0);
    if (hostile_obtain(client, input, session, SEL_SPARE, 1, &terms,
                       sizeof(terms)) == ERR_NONE &&
        client_activate_memory(client, SEL_SPARE) == ERR_NONE) {
        hostile_rummage(client, input);
    }
}

void file_move(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_NEXT_IN,  FILE_NEXT_IN, FILE_NEXT_IN, FILE_NEXT_OUT, FILE_NEXT_OUT,
        FILE_NEXT_OUT, FILE_COMMIT,  FILE_COMMIT,  FILE_SEEK,     FILE_CLOSE,
        FILE_FLAGS,    FILE_POLL,    FILE_CANCEL,  FILE_LOCK,     FILE_STAT,
    };
    static Move *const others[] = {
        contend,        contend,        hostile_rummage, hostile_rummage,
        clone_session,  clone_session,  give_window,     request_series,
        request_series, request_series, request_series,
    };
    size_t choice =
        take_below(input, LENGTH_OF(operations) + LENGTH_OF(others));

    if (choice < LENGTH_OF(operations)) {
        file_request(client, input, take_session(client, input),
                     operations[choice]);
    } else {
        others[choice - LENGTH_OF(operations)](client, input);
    }
}

void file_equip(const Client *client, unsigned session, FileRequest request,
                const char *path)
{
    FileMessage message;

    message.size = 0;
    message.request = request;
    message_add_text(&message, path);
    give_windows(client, session);
    (void)client_send(client, session, &message.request,
                      sizeof(request) + message.size, EP_ANSWERS,
                      request.operation);
}
