/*
 * What entry.S and the layer's C code share
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_ENTRY_H
#define POSIX_ENTRY_H

#define POSIX_CALL_LIMIT 448
#define POSIX_STACK_SIZE 0x10000

#ifndef __ASSEMBLER__

#include <stdint.h>

/* Its real type is that in calls.h. Only assembly code calls it. */
typedef void PosixHandler(void);

/* By Linux's number, and NULL for a call that we lack */
extern PosixHandler *const posix_handlers[POSIX_CALL_LIMIT];

long posix_missing_call(uint64_t number);

void posix_entry(void);
_Noreturn void posix_enter_program(uint64_t entry, const uint64_t *stack);

#endif
#endif
