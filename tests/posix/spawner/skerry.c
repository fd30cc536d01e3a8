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
void exec_says_what_is_wrong_with_an_elf_file(void)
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

static int fork_until_refused(void)
{
    int count = 0;

    CHECK(pipe(lifeline) == 0);
    while (try_start_child(await_lifeline) > 0) {
        count++;
    }
    CHECK(errno == EAGAIN);
    for (int i = 0; i < 20; i++) {
        FAILS(try_start_child(await_lifeline), EAGAIN);
    }
    close_both(lifeline);
    for (int i = 0, status; i < count; i++) {
        CHECK(wait(&status) > 0 && status == 0);
    }
    FAILS(wait(NULL), ECHILD);
    return count;
}

void forks_end_at_the_quota_and_leak_nothing(void)
{
    int count = fork_until_refused();

    CHECK(count > 0 && fork_until_refused() == count);
}

void fork_and_exec_need_a_pager(void)
{
    FAILS(try_start_child(abort), ENOSYS);
    FAILS(execv(SELF, WORDS("x")), ENOSYS);
}
