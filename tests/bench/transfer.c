/*
 * transfer MILLISECONDS read|write|copy|pipe: moves 32 MiB with 8 KiB buffers
 *
 * The same executable runs on Skerry and on Linux.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/data.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

#define SOURCE "transfer.data"
#define TARGET "transfer.copy"

static unsigned long read_file(void)
{
    data_read_file(SOURCE);
    return DATA_SIZE;
}

static unsigned long write_file(void)
{
    data_write_file(SOURCE);
    return DATA_SIZE;
}

static unsigned long copy_file(void)
{
    data_copy_file(SOURCE, TARGET);
    return DATA_SIZE;
}

/* The writer's start and end are part of the work. */
static unsigned long pipe_data(void)
{
    int ends[2];
    int status;

    expect(pipe(ends) == 0, "making the pipe");

    pid_t writer = fork();

    if (writer == 0) {
        close(ends[0]);
        data_write(ends[1]);
        _exit(0);
    }
    close(ends[1]);
    data_read(ends[0]);
    close(ends[0]);
    expect(waitpid(writer, &status, 0) == writer && status == 0, "the writer");
    return DATA_SIZE;
}

int main(int argc, char **argv)
{
    const char *way = argc == 3 ? argv[2] : "";

    if (strcmp(way, "read") == 0) {
        write_file();
        measure(read_file, argv[1]);
    } else if (strcmp(way, "write") == 0) {
        measure(write_file, argv[1]);
        read_file();
    } else if (strcmp(way, "copy") == 0) {
        write_file();
        measure(copy_file, argv[1]);
        data_read_file(TARGET);
    } else {
        expect(strcmp(way, "pipe") == 0,
               "usage: transfer MILLISECONDS read|write|copy|pipe");
        measure(pipe_data, argv[1]);
    }
    unlink(SOURCE);
    unlink(TARGET);
    return 0;
}
