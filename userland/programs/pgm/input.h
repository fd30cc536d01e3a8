/*
 * Buffered input that is parsed where it lies. A call into stdio for each byte
 * would cost more than all else. Any error ends the program with a message.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PGM_INPUT_H
#define PGM_INPUT_H

#include <stddef.h>
#include <stdint.h>

#define INPUT_CAPACITY 65536
#define INPUT_END (-1)

typedef struct Input {
    const char *name;
    int fd;
    const uint8_t *next; /* the caller moves it past what it has used */
    const uint8_t *end;
    uint8_t buffer[INPUT_CAPACITY];
} Input;

/* The path "-" is the standard input. */
void input_open(Input *input, const char *path);

/*
 * Returns how many bytes lie at `next`. They are fewer than `wanted`, which is
 * at most the capacity, only if the input ends with them.
 */
size_t input_fill(Input *input, size_t wanted);

static inline int input_peek(Input *input)
{
    if (input->next == input->end && input_fill(input, 1) == 0) {
        return INPUT_END;
    }
    return *input->next;
}

#endif
