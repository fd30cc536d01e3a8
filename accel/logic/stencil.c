/*
 * A stencil of seven points on a grid of three dimensions (thesis 6.7.2)
 *
 * An inner cell becomes c0 times itself plus c1 times the sum of its six
 * neighbours. A cell on a face is copied. A step does a piece of one row.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "arrays.h"

#define STEP_CELLS 128

enum {
    GRID,
    RESULT
};
enum {
    PLANES,
    ROWS,
    COLUMNS,
    AXES
};

typedef struct Stencil {
    uint64_t shape[AXES];
    double c0;
    double c1;
    bool has_shape;
    bool has_c0;
    bool has_c1;

    uint64_t cells;
    uint64_t next;
} Stencil;

static const char *parse_shape(const char *text, uint64_t shape[AXES])
{
    static const char *const malformed = "not three lengths, as in 16x32x32";

    for (unsigned axis = 0; axis < AXES; axis++) {
        char *end;

        if (!isdigit((unsigned char)*text)) {
            return malformed;
        }
        errno = 0;
        shape[axis] = strtoull(text, &end, 10);
        if (errno == ERANGE) {
            return "a length is too large";
        }
        if (*end != (axis == COLUMNS ? '\0' : 'x')) {
            return malformed;
        }
        text = end + 1;
    }
    return NULL;
}

static const char *option(void *state, const char *name, const char *value)
{
    Stencil *stencil = state;

    if (strcmp(name, "shape") == 0) {
        stencil->has_shape = true;
        return parse_shape(value, stencil->shape);
    }
    if (strcmp(name, "c0") == 0) {
        stencil->has_c0 = true;
        return parse_real(value, &stencil->c0);
    }
    if (strcmp(name, "c1") == 0) {
        stencil->has_c1 = true;
        return parse_real(value, &stencil->c1);
    }
    return "unknown option; the options are shape, c0 and c1";
}

/* The defaults give the discrete Laplacian. */
static const char *begin(void *state)
{
    Stencil *stencil = state;

    if (!stencil->has_c0) {
        stencil->c0 = -6;
    }
    if (!stencil->has_c1) {
        stencil->c1 = 1;
    }
    return stencil->has_shape ? NULL
                              : "needs the grid's shape, as in shape=16x32x32";
}

static bool shape_holds(const uint64_t shape[AXES], uint64_t cells)
{
    uint64_t product;

    return !__builtin_mul_overflow(shape[ROWS], shape[COLUMNS], &product) &&
           !__builtin_mul_overflow(product, shape[PLANES], &product) &&
           product == cells;
}

static const char *plan(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    static const Element elements[] = { { "cells", sizeof(double) }, { 0 } };
    Stencil *stencil = state;
    const uint64_t *shape = stencil->shape;
    const char *complaint = count_elements(elements, sizes, &stencil->cells);

    if (complaint) {
        return complaint;
    }
    if (!shape_holds(shape, stencil->cells)) {
        return complain("the grid has %" PRIu64 " cells, and not %" PRIu64
                        "x%" PRIu64 "x%" PRIu64,
                        stencil->cells, shape[PLANES], shape[ROWS],
                        shape[COLUMNS]);
    }
    sizes[RESULT] = sizes[GRID];
    return NULL;
}

static bool is_inner(uint64_t position, uint64_t length)
{
    return position > 0 && position < length - 1;
}

/* Replaces the next `count` cells, but for those at the ends of their row. */
static void apply(const Stencil *stencil, SkerryMemory *memory, double *cells,
                  size_t count)
{
    uint64_t first = stencil->next;
    uint64_t row = stencil->shape[COLUMNS];
    uint64_t plane = stencil->shape[ROWS] * row;
    const uint64_t starts[] = { first - 1,   first + 1,     first - row,
                                first + row, first - plane, first + plane };
    double sums[STEP_CELLS] = { 0 };

    for (size_t side = 0; side < sizeof(starts) / sizeof(*starts); side++) {
        double neighbours[STEP_CELLS];

        if (!LOAD(memory, GRID, starts[side], neighbours, count)) {
            return;
        }
        for (size_t i = 0; i < count; i++) {
            sums[i] += neighbours[i];
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (is_inner(first % row + i, row)) {
            cells[i] = stencil->c0 * cells[i] + stencil->c1 * sums[i];
        }
    }
}

static void compute_piece(Stencil *stencil, SkerryMemory *memory)
{
    const uint64_t *shape = stencil->shape;
    uint64_t row = stencil->next / shape[COLUMNS];
    size_t count =
        at_most(shape[COLUMNS] - stencil->next % shape[COLUMNS], STEP_CELLS);
    double cells[STEP_CELLS];

    if (!LOAD(memory, GRID, stencil->next, cells, count)) {
        return;
    }
    if (is_inner(row / shape[ROWS], shape[PLANES]) &&
        is_inner(row % shape[ROWS], shape[ROWS])) {
        apply(stencil, memory, cells, count);
    }
    STORE(memory, RESULT, stencil->next, cells, count);
    stencil->next += count;
}

static const char *step(void *state, SkerryMemory *memory, bool *done)
{
    Stencil *stencil = state;

    if (stencil->next < stencil->cells) {
        compute_piece(stencil, memory);
    }
    *done = stencil->next == stencil->cells;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Stencil),
    .option = option,
    .begin = begin,
    .request = { .inputs = 1, .outputs = 1, .plan = plan, .step = step },
};
