/*
 * Shows the line being edited on a terminal
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/editor/screen.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#define CURSOR_UP "\033[%zuA"
#define CURSOR_RIGHT "\033[%zuC"
#define ERASE_TO_END_OF_ROW "\033[K"
#define ERASE_BELOW "\033[J"
#define ERASE_ALL "\033[H\033[2J"

#define LIST_GAP 2

Glyph glyph_at(const char *text)
{
    wchar_t character;
    mbstate_t state = { 0 };
    ssize_t length =
        (ssize_t)mbrtowc(&character, text, strnlen(text, MB_CUR_MAX), &state);
    int width = length > 0 ? wcwidth(character) : -1;

    return (Glyph){
        .length = length > 0 ? length : 1,
        .width = width < 0 ? 1 : width,
        .printable = width >= 0,
    };
}

/* A tab, or a control character in a file's name, must not move the cursor. */
static void add_glyph(Text *output, const char *text, Glyph glyph)
{
    if (glyph.printable) {
        text_insert(output, output->length, text, glyph.length);
    } else {
        text_add(output, *text == '\t' ? ' ' : '?');
    }
}

void screen_write(const Screen *screen, const char *text)
{
    size_t left = strlen(text);
    ssize_t count;

    while (left && (count = write(screen->file, text, left)) > 0) {
        text += count;
        left -= count;
    }
}

static void flush(const Screen *screen, Text *output)
{
    screen_write(screen, text_string(output));
    text_free(output);
}

static void measure(Screen *screen)
{
    struct winsize size = { 0 };

    ioctl(screen->file, TIOCGWINSZ, &size);
    screen->rows = size.ws_row > 1 ? size.ws_row : 24;
    screen->columns = size.ws_col > 1 ? size.ws_col : 80;
}

static void forget_line(Screen *screen)
{
    screen->top = 0;
    screen->cursor = (Place){ 0 };
}

/* A row of spaces wraps only if it did not begin in the first column. */
void screen_begin(Screen *screen)
{
    Text output = { 0 };

    measure(screen);
    forget_line(screen);
    text_printf(&output, "%*s\r", (int)screen->columns, "");
    flush(screen, &output);
}

static bool row_is_shown(const Screen *screen, size_t row)
{
    return row >= screen->top && row < screen->top + screen->rows;
}

/* Moves a place over a text, and adds what is shown of it to any `output`. */
static Place lay_out(const Screen *screen, Place place, const char *text,
                     size_t length, Text *output)
{
    for (const char *end = text + length; text < end;) {
        Glyph glyph = glyph_at(text);

        if (place.column + glyph.width > screen->columns) {
            if (output && place.column < screen->columns &&
                row_is_shown(screen, place.row)) {
                text_add(output, ' ');
            }
            place = (Place){ .row = place.row + 1 };
        }
        if (output && row_is_shown(screen, place.row)) {
            add_glyph(output, text, glyph);
        }
        place.column += glyph.width;
        text += glyph.length;
    }
    return place;
}

/* Where the cursor stands when it is on the first character of `rest` */
static Place settle(const Screen *screen, Place place, const char *rest)
{
    size_t width = *rest ? max_u64(glyph_at(rest).width, 1) : 1;

    if (place.column + width > screen->columns) {
        return (Place){ .row = place.row + 1 };
    }
    return place;
}

static void scroll_to(Screen *screen, size_t row, size_t last_row)
{
    size_t lowest = row < screen->rows ? 0 : row - screen->rows + 1;
    size_t highest = last_row < screen->rows ? 0 : last_row - screen->rows + 1;

    screen->top = min_u64(max_u64(screen->top, lowest), min_u64(row, highest));
}

static void move_cursor(Text *output, size_t rows_up, size_t column)
{
    text_add(output, '\r');
    if (rows_up) {
        text_printf(output, CURSOR_UP, rows_up);
    }
    if (column) {
        text_printf(output, CURSOR_RIGHT, column);
    }
}

/*
 * Erasing below from the top left corner would make tmux copy the screen to
 * its history, so the first row is erased apart and the rest after drawing.
 */
static size_t draw_rows(Screen *screen, const char *prompt, const char *line,
                        Text *output)
{
    Place end = { 0 };

    text_append(output, ERASE_TO_END_OF_ROW);
    end = lay_out(screen, end, prompt, strlen(prompt), output);
    end = lay_out(screen, end, line, strlen(line), output);

    size_t last_row = settle(screen, end, "").row;

    if (!row_is_shown(screen, last_row)) {
        return screen->top + screen->rows - 1;
    }
    if (last_row > end.row) {
        text_append(output, " \r"); /* A terminal wraps only when it must. */
    }
    text_append(output, ERASE_BELOW);
    return last_row;
}

void screen_draw(Screen *screen, const char *prompt, const char *line,
                 size_t cursor)
{
    Text output = { 0 };
    const char *rest = line + cursor;

    move_cursor(&output, screen->cursor.row - screen->top, 0);
    measure(screen);

    Place start = lay_out(screen, (Place){ 0 }, prompt, strlen(prompt), NULL);
    Place place = lay_out(screen, start, line, cursor, NULL);
    Place end = lay_out(screen, place, rest, strlen(rest), NULL);

    screen->cursor = settle(screen, place, rest);
    scroll_to(screen, screen->cursor.row, settle(screen, end, "").row);

    size_t row = draw_rows(screen, prompt, line, &output);

    if (*rest) {
        move_cursor(&output, row - screen->cursor.row, screen->cursor.column);
    }
    flush(screen, &output);
}

bool screen_append(Screen *screen, const char *character)
{
    Glyph glyph = glyph_at(character);

    if (!glyph.printable ||
        screen->cursor.column + glyph.width >= screen->columns) {
        return false;
    }
    screen_write(screen, character);
    screen->cursor.column += glyph.width;
    return true;
}

void screen_leave(Screen *screen, const char *mark)
{
    screen_write(screen, mark);
    if (*mark || screen->cursor.column) {
        screen_write(screen, "\n");
    }
    forget_line(screen);
}

void screen_clear(Screen *screen)
{
    screen_write(screen, ERASE_ALL);
    forget_line(screen);
}

/* Returns the name's width. */
static size_t add_name(Text *output, const char *name)
{
    size_t width = 0;

    while (*name) {
        Glyph glyph = glyph_at(name);

        add_glyph(output, name, glyph);
        width += glyph.width;
        name += glyph.length;
    }
    return width;
}

static size_t widest(const Strings *names)
{
    Text ignored = { 0 };
    size_t width = 0;

    for (size_t i = 0; i < names->count; i++) {
        width = max_u64(width, add_name(&ignored, names->items[i]));
    }
    text_free(&ignored);
    return width;
}

void screen_list(const Screen *screen, const Strings *names)
{
    size_t width = widest(names) + LIST_GAP;
    size_t columns = max_u64(screen->columns / width, 1);
    size_t rows = (names->count + columns - 1) / columns;
    Text output = { 0 };

    for (size_t row = 0; row < rows; row++) {
        for (size_t i = row; i < names->count; i += rows) {
            size_t used = add_name(&output, names->items[i]);

            if (i + rows < names->count) {
                text_printf(&output, "%*s", (int)(width - used), "");
            }
        }
        text_add(&output, '\n');
    }
    flush(screen, &output);
}
