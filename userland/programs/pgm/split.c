/*
 * pgm-split: cuts an image into overlapping blocks for the FFT (blocks.h)
 *
 * It holds the 32 rows of one band. Beyond the image, the nearest pixel
 * repeats.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <getopt.h>
#include <string.h>

#include "blocks.h"
#include "command.h"
#include "pgm.h"
#include "util/macros.h"

static const char help[] =
    "usage: pgm-split [--margin N] [FILE]\n"
    "\n"
    "Cuts a PGM image into overlapping blocks of 32 x 32 complex float32.\n"
    "Without FILE, it reads the standard input.\n"
    "\n"
    "  --margin N  The overlap, from 0 to 15; 4 by default. A kernel may have\n"
    "              sides up to 2N + 1. Give pgm-join the same.\n"
    "\n"
    "pgm-split a.pgm | fft | mul filter=blur | ifft |\n"
    "    pgm-join --like a.pgm > b.pgm\n";

typedef struct Splitter {
    Input input;
    Pgm pgm;
    size_t margin;

    /* A ring of rows, each as wide as the blocks of a band reach */
    uint16_t *rows;
    size_t row_length;
    size_t rows_read;

    uint32_t floats[PGM_MAX_LEVEL + 1]; /* the bits for each level */

    /* Each write costs a message, so it takes several blocks. */
    Block batch[8];
    size_t batched;
} Splitter;

static const char *parse_arguments(Splitter *splitter, int argc, char **argv)
{
    static const struct option options[] = {
        { "margin", required_argument, NULL, 'm' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    int option;

    splitter->margin = DEFAULT_MARGIN;
    while ((option = getopt_long(argc, argv, "", options, NULL)) != -1) {
        switch (option) {
        case 'm':
            splitter->margin = command_number("margin", optarg, 0, MAX_MARGIN);
            break;
        case 'h':
            command_help(help);
        default:
            command_usage(help);
        }
    }
    if (argc - optind > 1) {
        command_usage(help);
    }
    return optind < argc ? argv[optind] : "-";
}

static void prepare(Splitter *splitter)
{
    const Pgm *pgm = &splitter->pgm;
    size_t margin = splitter->margin;

    splitter->row_length =
        blocks_across(pgm->width, margin) * interior_side(margin) + 2 * margin;
    splitter->rows =
        command_allocate_rows(min_u64(pgm->height, BLOCK_SIDE),
                              splitter->row_length * sizeof(uint16_t));
    for (unsigned level = 0; level <= pgm->maxval; level++) {
        float value = (float)level;

        memcpy(&splitter->floats[level], &value, sizeof(value));
    }
}

static uint16_t *row_in_ring(const Splitter *splitter, size_t row)
{
    return splitter->rows + row % BLOCK_SIDE * splitter->row_length;
}

static void read_row(Splitter *splitter)
{
    uint16_t *levels = row_in_ring(splitter, splitter->rows_read);
    size_t first = splitter->margin;
    size_t last = first + splitter->pgm.width - 1;

    pgm_read_row(&splitter->input, &splitter->pgm, splitter->rows_read++,
                 levels + first);
    for (size_t x = 0; x < first; x++) {
        levels[x] = levels[first];
    }
    for (size_t x = last + 1; x < splitter->row_length; x++) {
        levels[x] = levels[last];
    }
}

/* `top` is the first row of the band's interior. */
static void read_band(Splitter *splitter, size_t top,
                      const uint16_t *band[BLOCK_SIDE])
{
    for (size_t y = 0; y < BLOCK_SIDE; y++) {
        size_t row = max_u64(top + y, splitter->margin) - splitter->margin;

        row = min_u64(row, splitter->pgm.height - 1);
        if (row == splitter->rows_read) {
            read_row(splitter);
        }
        band[y] = row_in_ring(splitter, row);
    }
}

static void write_batch(Splitter *splitter)
{
    command_write(splitter->batch, splitter->batched * sizeof(Block));
    splitter->batched = 0;
}

/* The imaginary parts are never written, and stay zero. */
static void add_block(Splitter *splitter, const uint16_t *band[BLOCK_SIDE],
                      size_t left)
{
    Block *block = &splitter->batch[splitter->batched++];

    for (size_t y = 0; y < BLOCK_SIDE; y++) {
        const uint16_t *levels = band[y] + left;

#pragma GCC unroll 32
        for (size_t x = 0; x < BLOCK_SIDE; x++) {
            block->points[y][x].real = splitter->floats[levels[x]];
        }
    }
    if (splitter->batched == LENGTH_OF(splitter->batch)) {
        write_batch(splitter);
    }
}

int main(int argc, char **argv)
{
    static Splitter splitter;

    input_open(&splitter.input, parse_arguments(&splitter, argc, argv));
    splitter.pgm = pgm_read_header(&splitter.input);
    prepare(&splitter);

    size_t step = interior_side(splitter.margin);

    for (size_t top = 0; top < splitter.pgm.height; top += step) {
        const uint16_t *band[BLOCK_SIDE];

        read_band(&splitter, top, band);
        for (size_t left = 0; left < splitter.pgm.width; left += step) {
            add_block(&splitter, band, left);
        }
    }
    write_batch(&splitter);
    return 0;
}
