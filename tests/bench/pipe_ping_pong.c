/*
 * pipe-ping-pong MILLISECONDS: two processes pass a word to and fro
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

enum {
    READ_END,
    WRITE_END
};

static int ping[2];
static int pong[2];

static unsigned long round_trip(void)
{
    static unsigned long sent;
    unsigned long answer;

    sent++;
    expect(write(ping[WRITE_END], &sent, sizeof(sent)) == sizeof(sent) &&
               read(pong[READ_END], &answer, sizeof(answer)) ==
                   sizeof(answer) &&
               answer == sent,
           "a round trip");
    return 1;
}

static void echo(void)
{
    unsigned long word;

    close(ping[WRITE_END]);
    while (read(ping[READ_END], &word, sizeof(word)) == sizeof(word)) {
        expect(write(pong[WRITE_END], &word, sizeof(word)) == sizeof(word),
               "answering");
    }
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: pipe-ping-pong MILLISECONDS");
    expect(pipe(ping) == 0 && pipe(pong) == 0, "making the pipes");

    pid_t child = fork();

    expect(child >= 0, "fork");
    if (child == 0) {
        echo();
    } else {
        measure(round_trip, argv[1]);
    }
    return 0;
}
