/*
 * read-file MILLISECONDS: reads a file of 32 MiB with a buffer of 8 KiB
 *
 * The same executable runs on Skerry and on Linux.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/measure.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define FILE_NAME "read-file.data"
#define FILE_SIZE (32UL << 20)

static unsigned long buffer[8192 / sizeof(unsigned long)];

/* Each piece starts with its offset. */
static void write_file(void)
{
    int file = open(FILE_NAME, O_WRONLY | O_CREAT | O_TRUNC, 0644);

    memset(buffer, 'x', sizeof(buffer));
    for (buffer[0] = 0; buffer[0] < FILE_SIZE; buffer[0] += sizeof(buffer)) {
        expect(write(file, buffer, sizeof(buffer)) == sizeof(buffer),
               "writing the file");
    }
    close(file);
}

static unsigned long read_file(void)
{
    int file = open(FILE_NAME, O_RDONLY);
    unsigned long offset = 0;

    while (read(file, buffer, sizeof(buffer)) == sizeof(buffer) &&
           buffer[0] == offset) {
        offset += sizeof(buffer);
    }
    expect(offset == FILE_SIZE, "reading the file");
    close(file);
    return offset;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: read-file MILLISECONDS");
    write_file();
    measure(read_file, argv[1]);
    return 0;
}
