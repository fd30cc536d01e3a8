/*
 * Where fork and exec are Skerry's own
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <elf.h>

#include "spawner.h"

static struct {
    Elf64_Ehdr header;
    Elf64_Phdr segments[];
} * image;

static void write_image(const char *path, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT, 0755);

    CHECK(write(fd, image, size) == (ssize_t)size && close(fd) == 0);
}

/* It leaves these files for the test to give to a shell. */
void check_refusals(void)
{
    char **arguments = WORDS("x");

    image = malloc(PAGE);
    CHECK(read(open(SELF, O_RDONLY), image, PAGE) == (ssize_t)PAGE);
    write_image("../damaged", PAGE);
    image->segments[0].p_type = PT_INTERP;
    write_image("../dynamic", PAGE);
    image->header.e_machine = EM_AARCH64;
    write_image("../foreign", PAGE);
    FAILS(execv("../damaged", arguments), EINVAL);
    FAILS(execv("../dynamic", arguments), ELIBACC);
    FAILS(execv("../foreign", arguments), EINVAL);
}

static int ends[2];

static void wait_for_end_of_pipe(void)
{
    char byte;

    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
}

static int fork_until_refused(void)
{
    int count = 0;

    CHECK(pipe(ends) == 0);
    while (start_child(wait_for_end_of_pipe) > 0) {
        count++;
    }
    CHECK(errno == EAGAIN);
    for (int i = 0; i < 20; i++) {
        FAILS(start_child(wait_for_end_of_pipe), EAGAIN);
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    for (int i = 0, status; i < count; i++) {
        CHECK(wait(&status) > 0 && status == 0);
    }
    FAILS(wait(NULL), ECHILD);
    return count;
}

void check_quota(void)
{
    int count = fork_until_refused();

    CHECK(count > 0 && fork_until_refused() == count);
}

void check_without_pager(void)
{
    FAILS(start_child(abort), ENOSYS);
    FAILS(execv(SELF, WORDS("x")), ENOSYS);
}
