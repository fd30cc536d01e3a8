/*
 * Reads Netpbm's grey images
 *
 * A header is "P5" or "P2", the width, the height and the level of white, with
 * white space and comments between them. One line end or space divides it from
 * the pixels, which are bytes in P5 and decimal numbers in P2.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "pgm.h"

#include <err.h>
#include <string.h>

#include "util/macros.h"
#include "util/utf8.h"

/* What read_number gives in place of one */
enum {
    NO_MORE = -1,
    NOT_A_NUMBER = -2,
};

static bool is_space(int byte)
{
    return byte == ' ' || (byte >= '\t' && byte <= '\r');
}

static bool is_digit(int byte)
{
    return byte >= '0' && byte <= '9';
}

static bool skip_text(Input *input, const char *text)
{
    size_t length = strlen(text);

    if (input_fill(input, length) < length ||
        memcmp(input->next, text, length) != 0) {
        return false;
    }
    input->next += length;
    return true;
}

/* Stops before the end of the comment's line. */
static int peek_past_comment(Input *input)
{
    int byte = input_peek(input);

    if (byte == '#') {
        while (byte != '\n' && byte != '\r' && byte != INPUT_END) {
            input->next++;
            byte = input_peek(input);
        }
    }
    return byte;
}

/* Returns whether a line ended in CR alone. */
static bool skip_space(Input *input)
{
    bool has_lone_return = false;
    int byte;

    while (is_space(byte = peek_past_comment(input))) {
        input->next++;
        has_lone_return |= byte == '\r' && input_peek(input) != '\n';
    }
    return has_lone_return;
}

/* A number beyond any limit comes back smaller, but still beyond them. */
static int64_t read_number(Input *input)
{
    int byte = input_peek(input);
    int64_t number = 0;

    if (byte == INPUT_END) {
        return NO_MORE;
    }
    for (; is_digit(byte); byte = input_peek(input)) {
        if (number <= PGM_MAX_SIDE) {
            number = number * 10 + (byte - '0');
        }
        input->next++;
    }
    bool is_whole = is_space(byte) || byte == '#' || byte == INPUT_END;

    return is_whole ? number : NOT_A_NUMBER;
}

static unsigned read_field(Input *input, const char *name, unsigned limit,
                           bool *has_lone_return)
{
    *has_lone_return |= skip_space(input);

    int64_t number = read_number(input);

    if (number == NO_MORE) {
        errx(1, "%s: the header ends before the %s", input->name, name);
    }
    if (number < 1 || number > limit) {
        errx(1, "%s: the %s is not a number from 1 to %u", input->name, name,
             limit);
    }
    return number;
}

Pgm pgm_read_header(Input *input)
{
    Pgm pgm;
    bool has_lone_return = false;

    skip_text(input, BYTE_ORDER_MARK);
    if (input_peek(input) == INPUT_END) {
        errx(1, "%s: empty, where a PGM image was expected", input->name);
    }
    pgm.is_plain = skip_text(input, "P2");
    if (!pgm.is_plain && !skip_text(input, "P5")) {
        errx(1, "%s: not a PGM image, which starts with P5 or P2", input->name);
    }
    pgm.width = read_field(input, "width", PGM_MAX_SIDE, &has_lone_return);
    pgm.height = read_field(input, "height", PGM_MAX_SIDE, &has_lone_return);
    pgm.maxval = read_field(input, "maxval", PGM_MAX_LEVEL, &has_lone_return);

    /* Where lines end in CR alone, an LF after the last is a pixel of 10. */
    if (peek_past_comment(input) != INPUT_END &&
        (has_lone_return || !skip_text(input, "\r\n"))) {
        input->next++;
    }
    return pgm;
}

static _Noreturn void fail_cut_short(const Input *input, const Pgm *pgm,
                                     size_t row)
{
    errx(1, "%s: cut short in row %zu of %zu", input->name, row + 1,
         pgm->height);
}

static _Noreturn void fail_pixel(const Input *input, const Pgm *pgm, size_t row,
                                 size_t column)
{
    errx(1, "%s: the pixel in row %zu, column %zu is not a number from 0 to %u",
         input->name, row + 1, column + 1, pgm->maxval);
}

static void read_plain_row(Input *input, const Pgm *pgm, size_t row,
                           uint16_t *levels)
{
    for (size_t column = 0; column < pgm->width; column++) {
        skip_space(input);

        int64_t level = read_number(input);

        if (level == NO_MORE) {
            fail_cut_short(input, pgm, row);
        }
        if (level < 0 || level > pgm->maxval) {
            fail_pixel(input, pgm, row, column);
        }
        levels[column] = level;
    }
}

static void read_raw_row(Input *input, const Pgm *pgm, size_t row,
                         uint16_t *levels)
{
    size_t size = pgm_pixel_size(pgm);

    for (size_t column = 0; column < pgm->width;) {
        size_t end =
            min_u64(pgm->width, column + input_fill(input, size) / size);
        const uint8_t *bytes = input->next;

        if (end == column) {
            fail_cut_short(input, pgm, row);
        }
        for (; column < end; column++, bytes += size) {
            unsigned level = size == 1 ? bytes[0] : bytes[0] << 8 | bytes[1];

            if (level > pgm->maxval) {
                fail_pixel(input, pgm, row, column);
            }
            levels[column] = level;
        }
        input->next = bytes;
    }
}

/* More pixels mean a wrong header, or further images that would be lost. */
static void read_end(Input *input, const Pgm *pgm)
{
    if (pgm->is_plain) {
        skip_space(input);
    } else if (!skip_text(input, "\r\n")) {
        skip_text(input, "\n");
    }
    if (input_peek(input) != INPUT_END) {
        errx(1, "%s: data follows the image of %zux%zu", input->name,
             pgm->width, pgm->height);
    }
}

void pgm_read_row(Input *input, const Pgm *pgm, size_t row, uint16_t *levels)
{
    if (pgm->is_plain) {
        read_plain_row(input, pgm, row, levels);
    } else {
        read_raw_row(input, pgm, row, levels);
    }
    if (row == pgm->height - 1) {
        read_end(input, pgm);
    }
}
