/*
 * move-data files [BLOCKS] | pipe: moves 32 MiB with 8 KiB buffers
 *
 * "files" has the regions write, read and copy, and "check" for reading the
 * copy. With BLOCKS, it first leaves the volume no longer run of free blocks
 * than that (thesis 4.8.2).
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "abi/disk.h"
#include "tests/bench/data.h"
#include "tests/bench/expect.h"
#include "tests/bench/paper/child.h"
#include "tests/bench/region.h"

#define USAGE "usage: move-data files [BLOCKS] | pipe"

/*
 * Its first block comes alone. A longer request would pass over a short run of
 * free blocks, where the walls would then gather.
 */
static int grow(int file, off_t offset, off_t size)
{
    return posix_fallocate(file, offset, DISK_BLOCK_SIZE)
               ?: posix_fallocate(file, offset, size);
}

/* Two files grow in turns until the volume is full, and one of them goes. */
static void fragment_volume(long blocks)
{
    int gaps = open("gaps", O_WRONLY | O_CREAT, 0644);
    int walls = open("walls", O_WRONLY | O_CREAT, 0644);
    const off_t wall = DISK_BLOCK_SIZE;
    const off_t gap = blocks * wall;
    int error = 0;

    expect(blocks > 0, USAGE);
    for (off_t i = 0; error == 0; i++) {
        error =
            grow(gaps, i * gap, gap) ?: posix_fallocate(walls, i * wall, wall);
    }
    expect(error == ENOSPC, "filling the volume");
    expect(close(gaps) == 0 && close(walls) == 0 && unlink("gaps") == 0,
           "freeing the gaps");
}

static void move_files(void)
{
    region_begin("write");
    data_write_file("source");
    region_end("write");

    region_begin("read");
    data_read_file("source");
    region_end("read");

    region_begin("copy");
    data_copy_file("source", "target");
    region_end("copy");

    region_begin("check");
    data_read_file("target");
    region_end("check");
}

static int write_pipe(void *unused)
{
    data_write(STDOUT_FILENO);
    return 0;
}

static int read_pipe(void *unused)
{
    char more;

    data_read(STDIN_FILENO);
    expect(read(STDIN_FILENO, &more, 1) == 0, "finding the end");
    return 0;
}

int main(int argc, char **argv)
{
    expect(argc == 2 || argc == 3, USAGE);
    if (strcmp(argv[1], "pipe") == 0) {
        children_pipe("pipe", NULL, write_pipe, read_pipe);
        return 0;
    }
    expect(strcmp(argv[1], "files") == 0, USAGE);
    if (argc == 3) {
        fragment_volume(strtol(argv[2], NULL, 10));
    }
    move_files();
    return 0;
}
