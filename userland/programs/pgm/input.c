/*
 * Buffered input that is parsed where it lies
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "input.h"

#include <err.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

void input_open(Input *input, const char *path)
{
    input->next = input->end = input->buffer;
    if (strcmp(path, "-") == 0) {
        input->name = "standard input";
        input->fd = STDIN_FILENO;
        return;
    }
    input->name = path;
    input->fd = open(path, O_RDONLY);
    if (input->fd < 0) {
        err(1, "%s", path);
    }
}

size_t input_fill(Input *input, size_t wanted)
{
    size_t held = input->end - input->next;

    if (held >= wanted) {
        return held;
    }
    memmove(input->buffer, input->next, held);
    while (held < wanted) {
        ssize_t count =
            read(input->fd, input->buffer + held, INPUT_CAPACITY - held);

        if (count < 0) {
            err(1, "%s", input->name);
        }
        if (count == 0) {
            break;
        }
        held += count;
    }
    input->next = input->buffer;
    input->end = input->buffer + held;
    return held;
}
