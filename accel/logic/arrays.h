/*
 * What the request logics share: arrays of numbers, options and complaints
 *
 * An array is little-endian, as the host is, and has no header. A step whose
 * load has failed is undone whatever it returns, so it just stops there.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef ACCEL_LOGIC_ARRAYS_H
#define ACCEL_LOGIC_ARRAYS_H

#include <inttypes.h>
#include <math.h>
#include <skerry/logic.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define COMPLAINT_SIZE 192

/* These two count in elements, of the type that `data` points to. */
#define LOAD(memory, area, first, data, count)                      \
    (memory)->load(memory, area, (first) * sizeof(*(data)), (data), \
                   (count) * sizeof(*(data)))
#define STORE(memory, area, first, data, count)                      \
    (memory)->store(memory, area, (first) * sizeof(*(data)), (data), \
                    (count) * sizeof(*(data)))

static inline uint64_t at_most(uint64_t count, uint64_t limit)
{
    return count < limit ? count : limit;
}

/* The text lasts until the next call. */
__attribute__((format(printf, 1, 2))) static inline const char *
complain(const char *format, ...)
{
    static _Thread_local char text[COMPLAINT_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    return text;
}

/* What an input is an array of */
typedef struct Element {
    const char *plural;
    size_t size;
} Element;

/* Finds how many elements each input has. The list ends with a size of zero. */
static inline const char *count_elements(const Element elements[],
                                         const uint64_t sizes[],
                                         uint64_t counts[])
{
    for (size_t i = 0; elements[i].size > 0; i++) {
        if (sizes[i] % elements[i].size != 0) {
            return complain("%" PRIu64 " bytes are not a whole number of %s, "
                            "which have %zu bytes each",
                            sizes[i], elements[i].plural, elements[i].size);
        }
        counts[i] = sizes[i] / elements[i].size;
    }
    return NULL;
}

static inline const char *parse_real(const char *value, double *number)
{
    char *end;

    *number = strtod(value, &end);
    return end != value && *end == '\0' && isfinite(*number)
               ? NULL
               : "not a finite number";
}

#endif
