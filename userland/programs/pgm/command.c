/*
 * What the two commands share: arguments, memory and output
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "command.h"

#include <ctype.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned command_number(const char *name, const char *text, unsigned lowest,
                        unsigned highest)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);

    if (!isdigit((unsigned char)*text) || *end || number < lowest ||
        number > highest) {
        errx(2, "the %s \"%s\" is not a number from %u to %u", name, text,
             lowest, highest);
    }
    return number;
}

void command_help(const char *help)
{
    command_write(help, strlen(help));
    exit(0);
}

void command_usage(const char *help)
{
    fprintf(stderr, "%.*s\n", (int)strcspn(help, "\n"), help);
    exit(2);
}

void *command_allocate_rows(size_t count, size_t row_size)
{
    void *rows = reallocarray(NULL, count, row_size);

    if (!rows) {
        errx(1, "the image is too wide: no memory for %zu rows of %zu bytes",
             count, row_size);
    }
    return rows;
}

void command_write(const void *data, size_t size)
{
    if (fwrite(data, 1, size, stdout) != size || fflush(stdout) != 0) {
        err(1, "cannot write");
    }
}
