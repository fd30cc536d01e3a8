/*
 * Multiplies each tile, point by point, with the transform of a filter's
 * kernel. Between fft and ifft, that is a circular convolution (thesis 8.5).
 *
 *     filter=NAME                  one of FILTERS
 *     filter=1,2,1/2,4,2/1,2,1     a kernel: its rows, from the top
 *     scale=NUMBER                 a factor for the kernel
 *
 * The last of each option holds. Without a filter, the kernel is a single 1.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define _GNU_SOURCE

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tile.h"

#define MAX_SIDE (TILE_SIDE - 1)

/* Name, divisor and kernel. None may outgrow pgm-split's default margin. */
#define FILTERS(X)                                                     \
    X("blur", 25, "1,1,1,1,1/1,1,1,1,1/1,1,1,1,1/1,1,1,1,1/1,1,1,1,1") \
    X("gaussian", 4096,                                                \
      "1,6,15,20,15,6,1/"                                              \
      "6,36,90,120,90,36,6/"                                           \
      "15,90,225,300,225,90,15/"                                       \
      "20,120,300,400,300,120,20/"                                     \
      "15,90,225,300,225,90,15/"                                       \
      "6,36,90,120,90,36,6/"                                           \
      "1,6,15,20,15,6,1")                                              \
    X("edges", 1, "-1,-1,-1/-1,8,-1/-1,-1,-1")                         \
    X("sharpen", 1, "0,-1,0/-1,5,-1/0,-1,0")

#define FILTER_ENTRY(name, divisor, kernel) { name, divisor, kernel },
#define FILTER_NAME(name, divisor, kernel) name ", "
#define FILTER_NAMES FILTERS(FILTER_NAME)
#define UNKNOWN_FILTER \
    "unknown filter; use " FILTER_NAMES "or numbers such as 1,2,1/2,4,2/1,2,1"

static const struct {
    const char *name;
    float divisor;
    const char *kernel;
} filters[] = { FILTERS(FILTER_ENTRY) };

typedef struct Kernel {
    unsigned rows;
    unsigned columns;
    float weights[MAX_SIDE][MAX_SIDE];
} Kernel;

typedef struct State {
    bool has_filter;
    bool has_scale;
    float scale;
    Tile filter; /* the kernel, and from `begin` on its transform */
} State;

/* A decimal number with a point, whatever the locale of the host */
static const char *parse_number(const char *text, size_t length, float *number)
{
    static const char *const malformed =
        "expected a decimal number, such as 2, -0.5 or 1e-3";

    if (length == 0 || strspn(text, "0123456789+-.eE") != length) {
        return malformed;
    }
    locale_t locale = newlocale(LC_ALL_MASK, "C", NULL);
    char *end;

    if (!locale) {
        return "the host is out of memory";
    }
    *number = strtof_l(text, &end, locale);
    freelocale(locale);
    if (end != text + length) {
        return malformed;
    }
    return isfinite(*number) ? NULL : "a number is too large for float32";
}

/* Leaves `text` at the slash or the end that follows the row. */
static const char *parse_row(const char **text, float weights[MAX_SIDE],
                             unsigned *count)
{
    for (*count = 1; *count <= MAX_SIDE; ++*count) {
        size_t length = strcspn(*text, ",/");
        const char *error = parse_number(*text, length, &weights[*count - 1]);

        *text += length;
        if (error || **text != ',') {
            return error;
        }
        ++*text;
    }
    return "a kernel has at most 31 columns";
}

static const char *parse_kernel(const char *text, Kernel *kernel)
{
    *kernel = (Kernel){ 0 };
    do {
        if (kernel->rows == MAX_SIDE) {
            return "a kernel has at most 31 rows";
        }
        unsigned count;
        const char *error =
            parse_row(&text, kernel->weights[kernel->rows], &count);

        if (error) {
            return error;
        }
        if (kernel->rows > 0 && count != kernel->columns) {
            return "the kernel's rows differ in length";
        }
        kernel->columns = count;
        kernel->rows++;
    } while (*text++ == '/');

    if (kernel->rows % 2 == 0 || kernel->columns % 2 == 0) {
        return "a kernel needs an odd number of rows and of columns";
    }
    return NULL;
}

/* The centre goes to the origin and the rest wraps, so the image stays put. */
static void place_kernel(const Kernel *kernel, float divisor, Tile *tile)
{
    *tile = (Tile){ 0 };
    for (unsigned row = 0; row < kernel->rows; row++) {
        unsigned y = (TILE_SIDE + row - kernel->rows / 2) % TILE_SIDE;

        for (unsigned column = 0; column < kernel->columns; column++) {
            unsigned x = (TILE_SIDE + column - kernel->columns / 2) % TILE_SIDE;

            tile->points[y * TILE_SIDE + x].r =
                kernel->weights[row][column] / divisor;
        }
    }
}

static const char *set_kernel(State *mul, const char *text, float divisor)
{
    Kernel kernel;
    const char *error = parse_kernel(text, &kernel);

    if (!error) {
        place_kernel(&kernel, divisor, &mul->filter);
        mul->has_filter = true;
    }
    return error;
}

static const char *set_filter(State *mul, const char *value)
{
    if (strspn(value, "0123456789+-.") > 0) {
        return set_kernel(mul, value, 1);
    }
    for (size_t i = 0; i < sizeof(filters) / sizeof(filters[0]); i++) {
        if (strcmp(value, filters[i].name) == 0) {
            return set_kernel(mul, filters[i].kernel, filters[i].divisor);
        }
    }
    return UNKNOWN_FILTER;
}

static const char *option(void *state, const char *name, const char *value)
{
    State *mul = state;

    if (strcmp(name, "filter") == 0) {
        return set_filter(mul, value);
    }
    if (strcmp(name, "scale") == 0) {
        mul->has_scale = true;
        return parse_number(value, strlen(value), &mul->scale);
    }
    return "unknown option; use filter=NAME, filter=KERNEL or scale=NUMBER";
}

static bool is_finite(const Tile *tile)
{
    for (size_t i = 0; i < TILE_POINTS; i++) {
        if (!isfinite(tile->points[i].r) || !isfinite(tile->points[i].i)) {
            return false;
        }
    }
    return true;
}

static const char *begin(void *state)
{
    State *mul = state;

    if (!mul->has_filter) {
        mul->filter.points[0].r = 1;
    }
    for (size_t i = 0; mul->has_scale && i < TILE_POINTS; i++) {
        mul->filter.points[i].r *= mul->scale;
    }
    const char *error = tile_transform(&mul->filter, &mul->filter, FORWARD);

    if (!error && !is_finite(&mul->filter)) {
        return "the scaled kernel is too large for float32";
    }
    return error;
}

static const char *process(void *state, SkerryBlock *block)
{
    const State *mul = state;
    const Tile *input = block->input;
    Tile *output = block->output;

    for (size_t i = 0; i < TILE_POINTS; i++) {
        kiss_fft_cpx a = input->points[i];
        kiss_fft_cpx b = mul->filter.points[i];

        output->points[i].r = a.r * b.r - a.i * b.i;
        output->points[i].i = a.r * b.i + a.i * b.r;
    }
    block->output_size = sizeof(Tile);
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(State),
    .option = option,
    .begin = begin,
    .stream = TILE_STREAM(process),
};
