/*
 * The data of the transfer benchmarks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/data.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/expect.h"

static unsigned long piece[PIECE_SIZE / sizeof(unsigned long)];

void data_write(int descriptor)
{
    memset(piece, 'x', sizeof(piece));
    for (piece[0] = 0; piece[0] < DATA_SIZE; piece[0] += sizeof(piece)) {
        expect(write(descriptor, piece, sizeof(piece)) == sizeof(piece),
               "writing");
    }
}

void data_read(int descriptor)
{
    for (unsigned long offset = 0; offset < DATA_SIZE; offset += PIECE_SIZE) {
        /* A pipe may give less than it is asked for. */
        for (size_t filled = 0; filled < PIECE_SIZE;) {
            ssize_t size =
                read(descriptor, (char *)piece + filled, PIECE_SIZE - filled);

            expect(size > 0, "reading");
            filled += size;
        }
        expect(piece[0] == offset, "finding what was written");
    }
}

void data_copy(int source, int target)
{
    ssize_t size;

    while ((size = read(source, piece, sizeof(piece))) > 0) {
        expect(write(target, piece, size) == size, "writing");
    }
    expect(size == 0, "reading");
}

void data_write_file(const char *name)
{
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    data_write(file);
    expect(close(file) == 0, "closing");
}

void data_read_file(const char *name)
{
    int file = open(name, O_RDONLY);

    data_read(file);
    expect(read(file, piece, sizeof(piece)) == 0, "finding the end");
    expect(close(file) == 0, "closing");
}

void data_copy_file(const char *source_name, const char *target_name)
{
    int source = open(source_name, O_RDONLY);
    int target = open(target_name, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    data_copy(source, target);
    expect(close(source) == 0 && close(target) == 0, "closing");
}
