/*
 * The product of a sparse matrix and a vector (thesis 6.7.2)
 *
 * The matrix is in compressed rows: row r has the entries from pointer r up to
 * pointer r + 1, each with a value and a column. A step does a piece of a row.
 * It checks what it loads each time, as the memory may change between steps.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "arrays.h"

#define STEP_ENTRIES 32

enum {
    VALUES,
    COLUMNS,
    POINTERS,
    VECTOR,
    PRODUCT
};

typedef struct Product {
    uint64_t entries;
    uint64_t pointers;
    uint64_t columns;

    uint64_t pointer; /* the one that ends the present row */
    uint64_t entry;
    double sum; /* of the row's entries before it */
} Product;

static const char *plan(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    static const Element elements[] = {
        [VALUES] = { "values", sizeof(double) },
        [COLUMNS] = { "columns", sizeof(int32_t) },
        [POINTERS] = { "row pointers", sizeof(int32_t) },
        [VECTOR] = { "vector elements", sizeof(double) },
        { 0 },
    };
    Product *product = state;
    uint64_t counts[PRODUCT] = { 0 };
    const char *complaint = count_elements(elements, sizes, counts);

    if (complaint) {
        return complaint;
    }
    if (counts[VALUES] != counts[COLUMNS]) {
        return complain("there are %" PRIu64 " values, but %" PRIu64 " columns",
                        counts[VALUES], counts[COLUMNS]);
    }
    product->entries = counts[VALUES];
    product->pointers = counts[POINTERS];
    product->columns = counts[VECTOR];
    if (product->pointers == 0) {
        return product->entries ? "there are values, but no row pointers"
                                : NULL;
    }
    if (product->pointers - 1 > UINT64_MAX / sizeof(double)) {
        return "there are too many rows";
    }
    sizes[PRODUCT] = (product->pointers - 1) * sizeof(double);
    return NULL;
}

static const char *check_pointer(const Product *product, int32_t end)
{
    if (product->pointer == 0 && end != 0) {
        return complain("the first row pointer is %" PRId32 ", and not 0", end);
    }
    if (end < 0 || (uint64_t)end < product->entry) {
        return complain("row pointer %" PRIu64 " decreases from %" PRIu64
                        " to %" PRId32,
                        product->pointer, product->entry, end);
    }
    if ((uint64_t)end > product->entries ||
        ((uint64_t)end < product->entries &&
         product->pointer == product->pointers - 1)) {
        return complain("row pointer %" PRIu64 " is %" PRId32
                        ", but there are %" PRIu64 " values",
                        product->pointer, end, product->entries);
    }
    return NULL;
}

static const char *add_entries(Product *product, SkerryMemory *memory,
                               size_t count)
{
    double values[STEP_ENTRIES];
    int32_t columns[STEP_ENTRIES];

    if (!LOAD(memory, VALUES, product->entry, values, count) ||
        !LOAD(memory, COLUMNS, product->entry, columns, count)) {
        return NULL;
    }
    for (size_t i = 0; i < count; i++) {
        double element;

        if (columns[i] < 0 || (uint64_t)columns[i] >= product->columns) {
            return complain("row %" PRIu64 " has the column %" PRId32
                            ", but the vector has %" PRIu64 " elements",
                            product->pointer - 1, columns[i], product->columns);
        }
        if (!LOAD(memory, VECTOR, columns[i], &element, 1)) {
            return NULL;
        }
        product->sum += values[i] * element;
    }
    product->entry += count;
    return NULL;
}

/* The first pointer ends a row that has no entries and no result. */
static const char *continue_row(Product *product, SkerryMemory *memory)
{
    const char *complaint;
    int32_t end;

    if (!LOAD(memory, POINTERS, product->pointer, &end, 1)) {
        return NULL;
    }
    complaint = check_pointer(product, end);
    if (!complaint && product->entry < (uint64_t)end) {
        complaint = add_entries(product, memory,
                                at_most(end - product->entry, STEP_ENTRIES));
    }
    if (complaint || product->entry < (uint64_t)end) {
        return complaint;
    }
    if (product->pointer > 0) {
        STORE(memory, PRODUCT, product->pointer - 1, &product->sum, 1);
    }
    product->pointer++;
    product->sum = 0;
    return NULL;
}

static const char *step(void *state, SkerryMemory *memory, bool *done)
{
    Product *product = state;
    const char *complaint =
        product->pointers > 0 ? continue_row(product, memory) : NULL;

    *done = product->pointer == product->pointers;
    return complaint;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Product),
    .request = { .inputs = 4, .outputs = 1, .plan = plan, .step = step },
};
