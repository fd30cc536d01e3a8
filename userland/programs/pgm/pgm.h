/*
 * Reads Netpbm's grey images, raw (P5) and plain (P2). Any error ends the
 * program with a message.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PGM_PGM_H
#define PGM_PGM_H

#include <stdbool.h>

#include "input.h"

#define PGM_MAX_SIDE INT32_MAX
#define PGM_MAX_LEVEL UINT16_MAX

typedef struct Pgm {
    size_t width;
    size_t height;
    unsigned maxval; /* the level of white */
    bool is_plain;
} Pgm;

/* In a raw image. Of two bytes, the high one comes first. */
static inline size_t pgm_pixel_size(const Pgm *pgm)
{
    return pgm->maxval > UINT8_MAX ? 2 : 1;
}

Pgm pgm_read_header(Input *input);

/* Takes the rows in order, from 0. The last must end the file. */
void pgm_read_row(Input *input, const Pgm *pgm, size_t row, uint16_t *levels);

#endif
