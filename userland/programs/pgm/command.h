/*
 * What the two commands share. Each function ends the program if it fails, with
 * the status 2 for a wrong command line and 1 for anything else.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PGM_COMMAND_H
#define PGM_COMMAND_H

#include <stddef.h>

/* `name` is what the message calls the number. */
unsigned command_number(const char *name, const char *text, unsigned lowest,
                        unsigned highest);

/* Prints all of the text. */
_Noreturn void command_help(const char *help);

/* Prints the text's first line, as an error. */
_Noreturn void command_usage(const char *help);

void *command_allocate_rows(size_t count, size_t row_size);

/* To the standard output, at once */
void command_write(const void *data, size_t size);

#endif
