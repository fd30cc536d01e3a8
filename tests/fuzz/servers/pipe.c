/*
 * Fuzzes the pipe server
 *
 * The witness has a pipe of its own, with its secret in it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/files.h"

#define SECRET_SIZE 5000

static FilePair own;

static FilePair make_pipe(void)
{
    FileRequest request = { FILE_PIPE, .handle = FILE_ROOT };

    return *(const FilePair *)(witness_do(request, NULL) + 1);
}

static void start(Input *input)
{
    file_moves_reset();
    program_serve(program_create(&pipe_image, take_quota(input, 0)), "pipes",
                  SEL_SERVICE);
    witness_connect(SEL_SERVICE);
    own = make_pipe();
    witness_write(own.writer, SECRET, SECRET_SIZE);

    /* The keys of named pipes */
    hostiles_note(1);
    hostiles_note(2);
}

static void equip(const Client *client, Selector vpe)
{
    hostile_admit(client, vpe, SEL_SERVICE, 0);
    file_equip(client, 0, (FileRequest){ FILE_PIPE, .handle = FILE_ROOT }, "");
}

static void request(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_PIPE, FILE_OPEN_PIPE, FILE_OPEN_PIPE, FILE_UNREAD,      FILE_READ,
        FILE_READ, FILE_WRITE,     FILE_WRITE,     FILE_TAKE_CHANGED
    };

    file_request_any_of(client, input, operations, LENGTH_OF(operations));
}

static void check_old(void)
{
    witness_read(own.reader, SECRET, SECRET_SIZE);
    witness_write(own.writer, SECRET, SECRET_SIZE);
}

/* A named pipe is read through the session's page, which it then gives back. */
static void leave_traces(void)
{
    FileRequest open = { FILE_OPEN_PIPE, .handle = FILE_ROOT,
                         .argument = OPEN_READ_WRITE, .offset = 1 };
    uint32_t both = witness_do(open, NULL)->value;

    witness_write(both, SECRET, 1);
    witness_read(both, SECRET, 1);
    witness_close(both);
}

static void check_new(void)
{
    FilePair pair = make_pipe();
    FileRequest next = { FILE_NEXT_IN, .handle = pair.reader };

    witness_write(pair.writer, SECRET, SECRET_SIZE);
    witness_close(pair.writer);
    witness_read(pair.reader, SECRET, SECRET_SIZE);
    REQUIRE(witness_do(next, NULL)->size == 0);
    witness_close(pair.reader);
    witness_in_other_session(leave_traces);
}

static Move *const moves[] = {
    file_move, file_move, file_move,     file_move,       file_move,
    file_move, file_move, file_move,     request,         request,
    request,   request,   file_move_any, file_move_lease,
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
