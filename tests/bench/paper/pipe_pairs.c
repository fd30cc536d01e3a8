/*
 * pipe-pairs GROUP KIB...: rand or cat, through a pipe, into wc or sink
 *
 * These are the four pairs of thesis 7.7.3, on that group's cores, each in a
 * region like "rand|wc 512". cat's file holds what rand writes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/data.h"
#include "tests/bench/expect.h"
#include "tests/bench/paper/child.h"
#include "util/macros.h"

#define FILE_NAME "random"

typedef struct Tally {
    size_t bytes;
    size_t lines;
    size_t words;
    size_t samples; /* the sum of every PIECE_SIZE-th byte */
} Tally;

typedef struct Role {
    const char *name;
    VpeFunction *function;
} Role;

static unsigned char buffer[PIECE_SIZE];
static size_t stream_size;
static Tally expected; /* of the file, without any pipe */

static void write_random(int output)
{
    uint64_t state = 1;

    for (size_t done = 0; done < stream_size; done += PIECE_SIZE) {
        for (size_t i = 0; i < PIECE_SIZE; i++) {
            state = state * 6364136223846793005 + 1;
            buffer[i] = state >> 56;
        }
        expect(write(output, buffer, PIECE_SIZE) == PIECE_SIZE, "writing");
    }
}

static void count_words(Tally *tally, size_t size, bool *is_in_word)
{
    for (size_t i = 0; i < size; i++) {
        bool is_letter = buffer[i] > ' ';

        tally->lines += buffer[i] == '\n';
        tally->words += is_letter && !*is_in_word;
        *is_in_word = is_letter;
    }
}

static Tally read_all(int input, bool counts_words)
{
    Tally tally = { 0 };
    bool is_in_word = false;
    ssize_t size;

    while ((size = read(input, buffer, PIECE_SIZE)) > 0) {
        size_t sample = -tally.bytes % PIECE_SIZE;

        tally.samples += sample < (size_t)size ? buffer[sample] : 0;
        tally.bytes += size;
        if (counts_words) {
            count_words(&tally, size, &is_in_word);
        }
    }
    expect(size == 0, "reading");
    return tally;
}

static int run_rand(void *unused)
{
    write_random(STDOUT_FILENO);
    return 0;
}

static int run_cat(void *unused)
{
    int file = open(FILE_NAME, O_RDONLY);

    data_copy(file, STDOUT_FILENO);
    return 0;
}

static int run_wc(void *unused)
{
    Tally tally = read_all(STDIN_FILENO, true);

    return memcmp(&tally, &expected, sizeof(tally)) != 0;
}

static int run_sink(void *unused)
{
    Tally tally = read_all(STDIN_FILENO, false);

    return tally.bytes != expected.bytes || tally.samples != expected.samples;
}

static void make_file(void)
{
    int file = open(FILE_NAME, O_RDWR | O_CREAT | O_TRUNC, 0644);

    write_random(file);
    expect(lseek(file, 0, SEEK_SET) == 0, "seeking");
    expected = read_all(file, true);
    expect(expected.bytes == stream_size && close(file) == 0, "making a file");
}

static void run_pairs(const Placement *placement, const char *kib)
{
    static const Role writers[] = { { "rand", run_rand }, { "cat", run_cat } };
    static const Role readers[] = { { "wc", run_wc }, { "sink", run_sink } };

    stream_size = strtoul(kib, NULL, 10) << 10;
    make_file();
    for (unsigned w = 0; w < LENGTH_OF(writers); w++) {
        for (unsigned r = 0; r < LENGTH_OF(readers); r++) {
            char region[32];

            snprintf(region, sizeof(region), "%s|%s %s", writers[w].name,
                     readers[r].name, kib);
            children_pipe(region, placement, writers[w].function,
                          readers[r].function);
        }
    }
}

int main(int argc, char **argv)
{
    Placement placement;

    expect(argc > 2, "usage: pipe-pairs GROUP KIB...");
    expect_done(placement_parse(argv[1], &placement), "finding the group");
    for (char **kib = argv + 2; *kib; kib++) {
        run_pairs(&placement, *kib);
    }
    return 0;
}
