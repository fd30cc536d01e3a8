/*
 * The protocol of the pager (thesis 5.9.4)
 *
 * A session belongs to an address space, unless it was opened at the service.
 * Either kind can make spaces for other VPEs, and change those that it made.
 * A space ends with its session, which only its VPE holds.
 *
 * To make one:
 * 1. SESSION_DELEGATE offers one capability, for the VPE. If that is the VPE's
 *    own SEL_VPE, the space does not depend on its creator.
 * 2. SESSION_OBTAIN, with a PagerCreate, puts the new session and its send gate
 *    into the VPE. The answer is the space's number, of 64 bits.
 *
 * A message is a PageFault (abi/helper.h) or a PagerRequest. Addresses, sizes
 * and offsets are whole pages, and ranges lie between LAYOUT_START_INFO and
 * LAYOUT_PAGED_END. Every kind of exhaustion is ERR_NO_MEMORY.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_PAGER_H
#define ABI_PAGER_H

#include "abi/helper.h"

#define PAGER_SERVICE "pager"

/* The grant under which a VPE finds the session of its address space */
#define PAGER_SESSION_GRANT "pager:session"

/* One for the program's request, and one for a fault while that is sent */
#define PAGER_CREDITS 2

#define PAGER_OWN_SPACE 0
#define PAGER_MAX_MAPPINGS 16                /* in a request */
#define PAGER_MAX_REGIONS 16384              /* in a space */
#define PAGER_MAX_OFFSET (UINT64_C(1) << 63) /* of a mapping's end */

#define PAGER_CLONE 1U /* of the session's own space; else it starts empty */

/* With CLONE */
#define PAGER_LEND 2U  /* the clone may GIVE_BACK, until a RESTART */
#define PAGER_EAGER 4U /* short writable runs may be copied at once */

typedef struct PagerCreate {
    uint32_t flags;
    uint32_t endpoint; /* of the VPE, where the send gate is activated */
} PagerCreate;

typedef enum PagerOperation {
    PAGER_FAULT = PAGER_OPERATION_FAULT,
    PAGER_MAP, /* the PagerMappings that follow, in turn */
    PAGER_UNMAP,
    PAGER_PROTECT,
    PAGER_MOVE,
    PAGER_DISCARD,
    PAGER_USAGE,

    /*
     * For exec: drops all but the StartInfo and the range, and moves that down
     * to LAYOUT_POSIX, which it must not overlap then. Maps zeros at the new
     * range, for a stack. A failure may leave a part of this done.
     */
    PAGER_RESTART,

    /*
     * For vfork: the space that this one is a clone of gets its private pages
     * in the range, wherever that has private memory too. This one loses them.
     */
    PAGER_GIVE_BACK,

    /*
     * For exec: maps the files of the range again, as they were before any
     * write, at the free `new_address`. ERR_NOT_SUPPORTED if a part has none.
     */
    PAGER_REPEAT,
} PagerOperation;

/* skerry/pager.h says what the other operations do. */
typedef struct PagerRequest {
    uint32_t operation;
    uint32_t rights; /* PROTECT, RESTART */
    uint64_t space;
    uint64_t address;
    uint64_t size;
    uint64_t new_address; /* MOVE, RESTART, REPEAT */
    uint64_t new_size;    /* MOVE, RESTART */
} PagerRequest;
_Static_assert(sizeof(PagerRequest) == 48, "PagerRequest has no padding");

/* Writes reach the file, and clones share the pages. */
#define MAPPING_SHARED 1U

/* A private mapping has only `length` bytes of its file, and then zeros. */
#define MAPPING_PADDED 2U

typedef struct PagerMapping {
    uint64_t address;
    uint64_t size;
    uint32_t rights;
    uint32_t flags;
    uint64_t ticket; /* for a file (FILE_TICKET); zero for anonymous memory */
    uint64_t offset; /* in the file */
    uint64_t length;
} PagerMapping;
_Static_assert(sizeof(PagerMapping) == 48, "PagerMapping has no padding");

/* In bytes */
typedef struct PagerUsage {
    uint64_t total; /* that the pager has for all spaces */
    uint64_t free;
    uint64_t resident; /* in this space, also what it shares with clones */
} PagerUsage;

/*
 * Only the reply to USAGE goes on after `reserved`. A fault is refused with
 * ERR_NOT_MAPPED, ERR_NO_RIGHT, ERR_PAST_END, ERR_NO_MEMORY, or ERR_IO if the
 * file server cannot provide the page, as when a hole finds no free block.
 */
typedef struct PagerReply {
    uint32_t status;
    uint32_t reserved;
    PagerUsage usage;
} PagerReply;
_Static_assert(sizeof(PagerReply) == 32, "PagerReply has no padding");

#endif
