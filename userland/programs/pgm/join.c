/*
 * pgm-join: puts the interiors of blocks together into an image (blocks.h)
 *
 * It holds one band, and writes the last only once the input has ended. So
 * after an error the output is never a whole image.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "blocks.h"
#include "command.h"
#include "pgm.h"
#include "util/macros.h"

/* The fields of a float32 */
#define FLOAT_SIGN 0x80000000U
#define FLOAT_EXPONENT 0x7f800000U
#define FLOAT_FRACTION_BITS 23
#define FLOAT_BIAS 127

static const char help[] =
    "usage: pgm-join (--like FILE | --size WxH) [OPTION]...\n"
    "\n"
    "Makes a PGM image of blocks such as pgm-split's, from the standard\n"
    "input. It rounds their real parts and limits them to black and white.\n"
    "\n"
    "  --like FILE  Take the size and the maxval from this PGM image.\n"
    "  --size WxH   The width and the height, with a maxval of 255.\n"
    "  --maxval N   Another level of white, up to 65535.\n"
    "  --margin N   As for pgm-split; 4 by default.\n"
    "  --abs        Take absolute values. Otherwise negative ones are black.\n"
    "\n"
    "pgm-split a.pgm | fft | mul filter=edges | ifft |\n"
    "    pgm-join --abs --like a.pgm > b.pgm\n";

typedef struct Joiner {
    Input input;
    Pgm pgm;
    size_t margin;
    bool is_absolute;

    uint8_t *band; /* as it is written */
    size_t row_size;
    size_t blocks_read;
} Joiner;

static void parse_size(char *text, Pgm *pgm)
{
    char *cross = strchr(text, 'x');

    if (!cross) {
        errx(2, "the size \"%s\" is not of the form 640x480", text);
    }
    *cross = '\0';
    pgm->width = command_number("width", text, 1, PGM_MAX_SIDE);
    pgm->height = command_number("height", cross + 1, 1, PGM_MAX_SIDE);
    pgm->maxval = UINT8_MAX;
}

static void choose_size(Joiner *joiner, const char *like, char *size)
{
    if (size && !like) {
        parse_size(size, &joiner->pgm);
    } else if (like && !size) {
        if (strcmp(like, "-") == 0) {
            errx(2, "--like needs a file: the standard input has the blocks");
        }
        input_open(&joiner->input, like);
        joiner->pgm = pgm_read_header(&joiner->input);
    } else {
        warnx("give either --like or --size");
        command_usage(help);
    }
}

static void parse_arguments(Joiner *joiner, int argc, char **argv)
{
    static const struct option options[] = {
        { "like", required_argument, NULL, 'l' },
        { "size", required_argument, NULL, 's' },
        { "maxval", required_argument, NULL, 'w' },
        { "margin", required_argument, NULL, 'm' },
        { "abs", no_argument, NULL, 'a' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    const char *like = NULL;
    char *size = NULL;
    unsigned maxval = 0;
    int option;

    joiner->margin = DEFAULT_MARGIN;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        switch (option) {
        case 'l':
            like = optarg;
            break;
        case 's':
            size = optarg;
            break;
        case 'w':
            maxval = command_number("maxval", optarg, 1, PGM_MAX_LEVEL);
            break;
        case 'm':
            joiner->margin = command_number("margin", optarg, 0, MAX_MARGIN);
            break;
        case 'a':
            joiner->is_absolute = true;
            break;
        case 'h':
            command_help(help);
        default:
            command_usage(help);
        }
    }
    if (optind < argc) {
        command_usage(help);
    }
    choose_size(joiner, like, size);
    if (maxval) {
        joiner->pgm.maxval = maxval;
    }
}

static _Noreturn void fail_length(const Joiner *joiner, const char *what)
{
    const Pgm *pgm = &joiner->pgm;

    errx(
        1,
        "the input %s after %zu blocks; %zux%zu with a margin of %zu takes %zu",
        what, joiner->blocks_read, pgm->width, pgm->height, joiner->margin,
        blocks_across(pgm->width, joiner->margin) *
            blocks_across(pgm->height, joiner->margin));
}

/* Rounds the magnitude of a float32, halves upwards, to at most `maxval`. */
static unsigned round_magnitude(uint32_t bits, unsigned maxval)
{
    uint32_t leading_one = 1U << FLOAT_FRACTION_BITS;
    uint32_t significand = leading_one | (bits & (leading_one - 1));
    int exponent =
        (int)((bits & FLOAT_EXPONENT) >> FLOAT_FRACTION_BITS) - FLOAT_BIAS;

    if (exponent < -1) {
        return 0;
    }
    if (exponent >= 16) {
        return maxval;
    }
    uint32_t halves = significand >> (FLOAT_FRACTION_BITS - 1 - exponent);

    return min_u64((halves + 1) / 2, maxval);
}

static void convert_row(const Joiner *joiner, const uint8_t *points,
                        size_t count, uint8_t *pixels)
{
    unsigned maxval = joiner->pgm.maxval;
    bool is_wide = pgm_pixel_size(&joiner->pgm) == 2;
    uint32_t black_if = joiner->is_absolute ? 0 : FLOAT_SIGN;

    for (size_t x = 0; x < count; x++) {
        uint32_t bits;

        memcpy(&bits, points + x * sizeof(Point), sizeof(bits));
        if ((bits & FLOAT_EXPONENT) == FLOAT_EXPONENT) {
            errx(1, "block %zu holds an infinity or a NaN",
                 joiner->blocks_read);
        }
        unsigned level = bits & black_if ? 0 : round_magnitude(bits, maxval);

        if (is_wide) {
            *pixels++ = level >> 8;
        }
        *pixels++ = level;
    }
}

static void read_block(Joiner *joiner, size_t left, size_t rows)
{
    Input *input = &joiner->input;
    size_t margin = joiner->margin;
    size_t columns = min_u64(interior_side(margin), joiner->pgm.width - left);
    uint8_t *pixels = joiner->band + left * pgm_pixel_size(&joiner->pgm);

    if (input_fill(input, sizeof(Block)) < sizeof(Block)) {
        fail_length(joiner, "is cut short");
    }
    joiner->blocks_read++;
    for (size_t y = 0; y < rows; y++) {
        size_t first = (margin + y) * BLOCK_SIDE + margin;

        convert_row(joiner, input->next + first * sizeof(Point), columns,
                    pixels + y * joiner->row_size);
    }
    input->next += sizeof(Block);
}

static void join_band(Joiner *joiner, size_t top)
{
    const Pgm *pgm = &joiner->pgm;
    size_t step = interior_side(joiner->margin);
    size_t rows = min_u64(step, pgm->height - top);

    for (size_t left = 0; left < pgm->width; left += step) {
        read_block(joiner, left, rows);
    }
    if (top + rows == pgm->height && input_peek(&joiner->input) != INPUT_END) {
        fail_length(joiner, "goes on");
    }
    if (top == 0) {
        printf("P5\n%zu %zu\n%u\n", pgm->width, pgm->height, pgm->maxval);
    }
    command_write(joiner->band, rows * joiner->row_size);
}

int main(int argc, char **argv)
{
    static Joiner joiner;

    parse_arguments(&joiner, argc, argv);
    input_open(&joiner.input, "-");

    size_t step = interior_side(joiner.margin);

    joiner.row_size = joiner.pgm.width * pgm_pixel_size(&joiner.pgm);
    joiner.band = command_allocate_rows(min_u64(step, joiner.pgm.height),
                                        joiner.row_size);
    for (size_t top = 0; top < joiner.pgm.height; top += step) {
        join_band(&joiner, top);
    }
    return 0;
}
