/*
 * Making programs, and running them in children
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spawner.h"

int lifeline[2];

void await_lifeline(void)
{
    char byte;

    CHECK(close(lifeline[1]) == 0 && read(lifeline[0], &byte, 1) == 0);
}

int outcome_of(pid_t child)
{
    int status = status_of(child);

    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

const char *output_of(const char *path, char *const arguments[])
{
    static char text[PAGE];
    size_t size = 0;
    ssize_t done;
    int ends[2];

    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
        CHECK(execve(path, arguments, WORDS("COLOUR=grün")) == 0);
    }
    CHECK(close(ends[1]) == 0);
    while ((done = read(ends[0], text + size, sizeof(text) - 1 - size)) > 0) {
        size += done;
    }
    CHECK(close(ends[0]) == 0 && outcome_of(child) == 0);
    text[size] = '\0';
    return text;
}

void make_program(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);

    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    CHECK(close(fd) == 0);
}
