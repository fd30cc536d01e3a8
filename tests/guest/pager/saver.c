/*
 * Changes the file "note" through a shared mapping, before and after a sync
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int main(void)
{
    char *note = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED,
                      open("note", O_RDWR), 0);

    if (note == MAP_FAILED) {
        return 1;
    }
    memset(note + 100, 'x', 100); /* past the end */
    note[0] = 'A';
    sync();
    memset(note + 200, 'x', 100);
    note[1] = 'B';
    return 0;
}
