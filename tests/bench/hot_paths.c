/*
 * hot-paths TIMES: repeats the commonest operations, each in a --stats region
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "skerry/session.h"
#include "tests/bench/data.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"
#include "tests/bench/region.h"

/* So far apart that the pager cannot serve two with one request */
#define FAULT_DISTANCE (1UL << 20)

static Session echo;
static int file;
static char buffer[PIECE_SIZE];
static volatile char *fresh_memory;

static void round_trip(void)
{
    echo_round_trip(&echo.gate);
}

static void read_piece(void)
{
    expect(read(file, buffer, sizeof(buffer)) == sizeof(buffer), "reading");
}

static void write_piece(void)
{
    expect(write(file, buffer, sizeof(buffer)) == sizeof(buffer), "writing");
}

static void ask_status(void)
{
    struct stat status;

    expect(stat("/home/hot-paths.data", &status) == 0, "stat");
}

static void fault(void)
{
    *fresh_memory = 1;
    fresh_memory += FAULT_DISTANCE;
}

int main(int argc, char **argv)
{
    long times = argc == 2 ? strtol(argv[1], NULL, 10) : 0;

    expect(times > 0, "usage: hot-paths TIMES");
    expect_done(session_open(&echo, "echo", NULL), "connecting");
    region_repeat("round trip", round_trip, times);

    file = open("hot-paths.data", O_RDWR | O_CREAT | O_TRUNC, 0644);
    write_piece();
    region_repeat("write", write_piece, times);
    region_repeat("stat", ask_status, times);
    expect(lseek(file, 0, SEEK_SET) == 0, "seeking");
    region_repeat("read", read_piece, times);

    fresh_memory =
        mmap(NULL, (times + 1) * FAULT_DISTANCE, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    expect(fresh_memory != MAP_FAILED, "mapping");
    region_repeat("fault", fault, times);
    return 0;
}
