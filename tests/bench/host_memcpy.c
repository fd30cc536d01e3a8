/*
 * host-memcpy MILLISECONDS read|write|copy|pipe: the limit of transfer.c
 *
 * It runs on the host, and makes only the copies that each way needs, between
 * memory that is there already.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/bench/data.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

#define PIPE_SIZE (64UL << 10)

static _Alignas(4096) char file[DATA_SIZE];
static _Alignas(4096) char other_file[DATA_SIZE];
static _Alignas(4096) char buffer[PIECE_SIZE];
static _Alignas(4096) char other_buffer[PIECE_SIZE];

/* The C library's own, which the compiler can neither replace nor leave out */
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;

static unsigned long read_file(void)
{
    for (size_t at = 0; at < DATA_SIZE; at += PIECE_SIZE) {
        copy(buffer, file + at, PIECE_SIZE);
    }
    return DATA_SIZE;
}

static unsigned long write_file(void)
{
    for (size_t at = 0; at < DATA_SIZE; at += PIECE_SIZE) {
        copy(file + at, buffer, PIECE_SIZE);
    }
    return DATA_SIZE;
}

static unsigned long copy_file(void)
{
    for (size_t at = 0; at < DATA_SIZE; at += PIECE_SIZE) {
        copy(buffer, file + at, PIECE_SIZE);
        copy(other_file + at, buffer, PIECE_SIZE);
    }
    return DATA_SIZE;
}

static unsigned long pipe_data(void)
{
    for (size_t at = 0; at < DATA_SIZE; at += PIECE_SIZE) {
        copy(file + at % PIPE_SIZE, buffer, PIECE_SIZE);
        copy(other_buffer, file + at % PIPE_SIZE, PIECE_SIZE);
    }
    return DATA_SIZE;
}

int main(int argc, char **argv)
{
    const char *way = argc == 3 ? argv[2] : "";
    Operation *operation = strcmp(way, "read") == 0    ? read_file
                           : strcmp(way, "write") == 0 ? write_file
                           : strcmp(way, "copy") == 0  ? copy_file
                           : strcmp(way, "pipe") == 0  ? pipe_data
                                                       : NULL;

    expect(operation, "usage: host-memcpy MILLISECONDS read|write|copy|pipe");
    /* Pages that nobody has written would all be the same one. */
    write_file();
    measure(operation, argv[1]);
    return 0;
}
