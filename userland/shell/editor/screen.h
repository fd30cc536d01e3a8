/*
 * Shows the line being edited on a terminal that knows VT100's sequences
 *
 * The line may wrap over many rows. If it has more than the terminal, the rows
 * around the cursor are shown. The locale must be one with UTF-8.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_SCREEN_H
#define SHELL_SCREEN_H

#include "userland/shell/memory.h"

typedef struct Place {
    size_t row;
    size_t column;
} Place;

typedef struct Screen {
    int file;
    size_t rows;
    size_t columns;
    size_t top;   /* the first row of the line that is shown */
    Place cursor; /* counted from the start of the prompt */
} Screen;

typedef struct Glyph {
    size_t length; /* in bytes */
    size_t width;  /* in columns */
    bool printable;
} Glyph;

/* The character that a non-empty text begins with, or its one bad byte */
Glyph glyph_at(const char *text);

void screen_write(const Screen *screen, const char *text);

/* Goes to a fresh row, and keeps output that lacked its last newline. */
void screen_begin(Screen *screen);

/* `cursor` is an offset in `line`. */
void screen_draw(Screen *screen, const char *prompt, const char *line,
                 size_t cursor);

/* Shows a character added at the end, unless that takes a screen_draw. */
bool screen_append(Screen *screen, const char *character);

/* After a screen_draw with the cursor at the end: goes to the next row. */
void screen_leave(Screen *screen, const char *mark);

void screen_clear(Screen *screen);

/* Prints names in columns, as ls does. */
void screen_list(const Screen *screen, const Strings *names);

#endif
