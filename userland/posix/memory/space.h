/*
 * The program's address space: all that depends on whether it has a pager
 *
 * memory.c decodes Linux's calls and comes here with whole pages, in ranges
 * that are not empty. paged.c serves a VPE with a pager. scratchpad.c serves
 * the others, which have all their memory from the start.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_SPACE_H
#define POSIX_SPACE_H

#include <stdbool.h>
#include <stdint.h>

#include "abi/dtu.h"
#include "abi/helper.h"
#include "abi/layout.h"
#include "userland/posix/posix.h"

#define HELPER_PAGE ((HelperPage *)LAYOUT_HELPER_PAGE)

#define SPACE_NO_FILE (-1)

typedef struct SpaceMapping {
    uint64_t start;
    uint64_t size;
    unsigned rights;
    bool is_shared;
    bool is_internal; /* for the layer or the library, and not the program */
    int fd;           /* of a regular file, or SPACE_NO_FILE for zeros */
    uint64_t offset;
} SpaceMapping;

typedef struct SpaceUsage {
    uint64_t total;
    uint64_t free;
} SpaceUsage;

typedef struct Space {
    uint64_t stack_size;
    uint64_t break_step; /* by which the heap grows, if there is room */
    bool is_on_demand;   /* so more can be mapped than there is memory */

    /* The memory from `program_end` on is free. */
    void (*init)(uint64_t program_end);

    /* All addresses lie below it. */
    uint64_t (*end)(void);

    /* Whether the program may map there, by force if need be */
    bool (*is_mappable)(uint64_t start, uint64_t size);

    /* Whether every page of the range is free, or is mapped */
    bool (*is_free)(uint64_t start, uint64_t size);
    bool (*is_mapped)(uint64_t start, uint64_t size);

    /* Returns a high free range that ends below `limit`, or zero. */
    uint64_t (*find)(uint64_t size, uint64_t limit);

    /* Replaces what was in a mappable range. */
    Status (*map)(const SpaceMapping *mapping);

    /* Frees those pages of the range that are mapped. */
    Status (*unmap)(uint64_t start, uint64_t size);

    /* These two give ERR_NOT_MAPPED unless all of the range is mapped. */
    Status (*protect)(uint64_t start, uint64_t size, unsigned rights);
    Status (*discard)(uint64_t start, uint64_t size);

    /*
     * Makes a mapping at least as long as it was, at `*to`. That is its own
     * start, if what follows is free; or a mappable range apart from it; or
     * zero, to have a place chosen. After an error the mapping is as it was.
     */
    Status (*move)(uint64_t start, uint64_t size, uint64_t new_size,
                   uint64_t *to);

    /*
     * Whether the layer can touch all of a buffer with that right, and not
     * fault. Around a good one it may find a span of which the same holds until
     * the space changes.
     */
    bool (*allows)(uint64_t address, uint64_t size, unsigned right,
                   Span *around);

    Status (*visit)(PosixRangeVisitor *visit, void *context);
    SpaceUsage (*usage)(void);
} Space;

extern const Space posix_paged_space;
extern const Space posix_scratchpad_space;

/* One of those two, from the program's start on */
extern const Space *posix_space;

/* With a pager: how often the program has changed what is mapped */
extern uint64_t posix_space_changes;

/* For the native library: readable and writable zeros, or NULL */
void *posix_allocate_pages(uint64_t size);
void posix_free_pages(void *pages, uint64_t size);

#endif
