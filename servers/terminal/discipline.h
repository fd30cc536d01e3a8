/*
 * The line discipline: what becomes of typed keys until a program reads them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TERMINAL_DISCIPLINE_H
#define TERMINAL_DISCIPLINE_H

#include "abi/file.h"
#include "util/macros.h"

#define DISCIPLINE_CAPACITY 65536

/* As on Linux, further keys are dropped until the line ends. */
#define DISCIPLINE_MAX_LINE 4095

typedef struct Discipline {
    TerminalModes modes;
    void (*echo)(const char *text, size_t size);
    uint64_t interrupts; /* how often Ctrl-C or Ctrl-] was pressed */
    uint64_t last_kill;  /* that count after the last Ctrl-] */
    uint64_t discards;   /* how often unread input was dropped */
    bool is_literal;     /* the next key has no special meaning */
    uint8_t last_key;

    /* Counts of cells. Those from `ready` to `end` can still be edited. */
    uint64_t read;
    uint64_t ready;
    uint64_t end;
    uint16_t cells[DISCIPLINE_CAPACITY];
} Discipline;

/* Sets up zeroed memory, in line mode with echo. */
void discipline_init(Discipline *discipline,
                     void (*echo)(const char *text, size_t size));

void discipline_set_modes(Discipline *discipline, const TerminalModes *modes);

/* How many keys it can take */
size_t discipline_room(const Discipline *discipline);
void discipline_type(Discipline *discipline, uint8_t key);

bool discipline_is_readable(const Discipline *discipline);

/* The bytes that reads would get without waiting */
size_t discipline_unread(const Discipline *discipline);

/*
 * Copies what one read would get. If that is nothing although the discipline
 * is readable, it is the end of the file, and consuming 0 bytes passes it.
 */
size_t discipline_peek(const Discipline *discipline, uint8_t *buffer,
                       size_t size);
void discipline_consume(Discipline *discipline, size_t size);

void discipline_discard(Discipline *discipline);

#endif
