/*
 * Checks of the program's pointers
 *
 * The layer shares its address space, so a bad pointer that got through would
 * be a fault and not EFAULT. A buffer is checked as a whole before a call does
 * anything. Most lie in the span that the last check found.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_POINTERS_H
#define POSIX_POINTERS_H

#include "userland/posix/memory/space.h"
#include "util/macros.h"

extern Span posix_readable;
extern Span posix_writable;

Status posix_look_up(uint64_t address, uint64_t size, unsigned right,
                     Span *known);

/* For whoever takes access away */
static inline void posix_forget_spans(void)
{
    posix_readable = posix_writable = (Span){ 0 };
}

static inline Status posix_check(uint64_t address, uint64_t size,
                                 unsigned right, Span *known)
{
    return address >= known->start && range_fits(address, size, known->end)
               ? ERR_NONE
               : posix_look_up(address, size, right, known);
}

/* For what the call reads */
static inline Status posix_check_in(const void *pointer, uint64_t size)
{
    return posix_check((uintptr_t)pointer, size, RIGHT_READ, &posix_readable);
}

/* For what the call writes, and may read too */
static inline Status posix_check_out(const void *pointer, uint64_t size)
{
    return posix_check((uintptr_t)pointer, size, RIGHT_WRITE, &posix_writable);
}

static inline Status posix_check_out_unless_null(const void *pointer,
                                                 uint64_t size)
{
    return pointer ? posix_check_out(pointer, size) : ERR_NONE;
}

/* Makes sure that a search for its end, among PATH_MAX bytes, cannot fault. */
Status posix_check_path(const char *path);

/* Checks the pointer and fills it, as the last step of a handler. */
long posix_copy_out(void *destination, const void *source, size_t size);

#endif
