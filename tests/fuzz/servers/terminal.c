/*
 * Fuzzes the terminal server
 *
 * The input also plays the host: it types, ends the input, takes output late or
 * with an error, and resizes the window. All clients share the streams, so the
 * witness can count on its input only when the others have gone.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/fuzz/servers/files.h"
#include "tests/fuzz/servers/port.h"

#define STREAMS (1U << HOST_STDIN | 1U << HOST_STDOUT | 1U << HOST_STDERR)

static bool has_input_ended;
static TerminalModes first_modes;

static bool is_terminal(void)
{
    return host.terminals & 1U << HOST_STDIN;
}

static void start(Input *input)
{
    static const unsigned terminals[] = { STREAMS, STREAMS, 0,
                                          1U << HOST_STDOUT };
    Program *program = program_create(&terminal_image, take_quota(input, 0));

    file_moves_reset();
    has_input_ended = false;
    host.terminals = TAKE_ONE_OF(input, terminals);
    port_grant(program, STREAMS);
    program_serve(program, "terminal", SEL_SERVICE);
    witness_connect(SEL_SERVICE);
    if (is_terminal()) {
        FileRequest get = { FILE_GET_TERMINAL };

        first_modes = *(const TerminalModes *)(witness_do(get, NULL) + 1);
    }
}

static void equip(const Client *client, Selector vpe)
{
    hostile_admit(client, vpe, SEL_SERVICE, 0);
    file_equip(client, 0, (FileRequest){ FILE_OPEN, .handle = FILE_ROOT }, "");
}

static void request(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_OPEN,          FILE_GET_TERMINAL,   FILE_SET_TERMINAL,
        FILE_SET_TERMINAL,  FILE_TERMINAL_SIZE,  FILE_RESIZE_TERMINAL,
        FILE_DISCARD_INPUT, FILE_TAKE_INTERRUPT, FILE_UNREAD,
        FILE_DRAIN,
    };

    file_request_any_of(client, input, operations, LENGTH_OF(operations));
}

/* The host */

static void type(const Client *client, Input *input)
{
    static const uint8_t usual[] = { 'a',  '\n', '\r',      ' ', '\t', 3,
                                     4,    127,  21,        22,  23,   1,
                                     0xc3, 0xa9, ']' - '@', 0 };
    static const size_t repeats[] = { 1, 1, 1, 1, 1, 2, 300, 4000 };
    uint8_t keys[HOST_MAX_READ];
    size_t count = 0;

    do {
        size_t run = min_u64(TAKE_ONE_OF(input, repeats), sizeof(keys) - count);

        memset(keys + count, TAKE_ONE_OF(input, usual), run);
        count += run;
    } while (take_byte(input) >= 96);
    (void)port_type(keys, count, ERR_NONE);
}

static void end_input(Input *input)
{
    has_input_ended |= port_type("", 0, take_bool(input) ? ERR_IO : ERR_NONE);
}

static void change_host(const Client *client, Input *input)
{
    switch (take_below(input, 8)) {
    case 0:
        host.rows++;
        break;
    case 1:
        host.status = take_bool(input) ? ERR_BROKEN_PIPE : ERR_NONE;
        break;
    case 2:
        end_input(input);
        break;
    case 3:
    case 4:
        host.is_slow ^= true;
        break;
    default:
        (void)port_finish_write(take_bool(input) ? HOST_STDERR : HOST_STDOUT);
    }
}

/* Checks */

static void check_old(void)
{
    host.is_slow = false;
    host.status = ERR_NONE;
    while (port_finish_write(HOST_STDOUT) || port_finish_write(HOST_STDERR)) {
    }
    host.last_written = 0;
    witness_write(HOST_STDOUT, SECRET, 100);
    REQUIRE((uint8_t)host.last_written == SECRET);
}

static void reset_terminal(void)
{
    FileMessage message = { .request = { FILE_SET_TERMINAL } };
    const FileReply *answer;

    message_add(&message, &first_modes, sizeof(first_modes));
    answer = witness_call(SIDE_SESSION, &message.request,
                          sizeof(FileRequest) + message.size);
    assert_ok((Status)answer->status);
    witness_do((FileRequest){ FILE_DISCARD_INPUT }, NULL);
}

/* A READ that the server has begun may be for one key only. */
static void check_new(void)
{
    witness_in_other_session(check_old);
    if (is_terminal() && !has_input_ended) {
        reset_terminal();
        REQUIRE(port_type("w", 1, ERR_NONE) && port_type("\n", 1, ERR_NONE));
        witness_read(HOST_STDIN, 'w', 1);
        witness_read(HOST_STDIN, '\n', 1);
    }
}

static Move *const moves[] = {
    file_move,   file_move,   file_move,     file_move, file_move,
    file_move,   request,     request,       type,      type,
    change_host, change_host, file_move_any,
};

const Subject subject = {
    .start = start,
    .equip = equip,
    .moves = moves,
    .move_count = LENGTH_OF(moves),
    .learn = file_learn,
    .check_old = check_old,
    .check_new = check_new,
};
