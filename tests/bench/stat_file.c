/*
 * stat-file MILLISECONDS: asks for the status of a file, two directories down
 *
 * The same executable runs on Skerry and on Linux.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

#define DIRECTORY "/home/stat-file.directory"
#define FILE_NAME DIRECTORY "/file"
#define FILE_SIZE 1234

static unsigned long stat_file(void)
{
    struct stat status;

    expect(stat(FILE_NAME, &status) == 0 && status.st_size == FILE_SIZE,
           "stat");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 2, "usage: stat-file MILLISECONDS");
    expect(mkdir(DIRECTORY, 0755) == 0 && close(creat(FILE_NAME, 0644)) == 0 &&
               truncate(FILE_NAME, FILE_SIZE) == 0,
           "making the file");
    measure(stat_file, argv[1]);
    expect(unlink(FILE_NAME) == 0 && rmdir(DIRECTORY) == 0, "removing it");
    return 0;
}
