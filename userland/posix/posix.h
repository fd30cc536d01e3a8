/*
 * The POSIX layer, as the native library sees it
 *
 * The layer serves Linux's x86-64 system calls inside the program's own VPE.
 * Programs reach it only through the `syscall` instruction, so this header is
 * not theirs: it is for the code that starts and clones them.
 *
 * A call comes in through entry.S, which finds its handler among those that
 * calls.h lists. The handlers are in a folder for each subject.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef POSIX_POSIX_H
#define POSIX_POSIX_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "abi/layout.h"
#include "abi/start.h"
#include "abi/syscall.h"

#define START_INFO ((StartInfo *)LAYOUT_START_INFO)

/* The addresses from `start` up to, but without, `end` */
typedef struct Span {
    uint64_t start;
    uint64_t end;
} Span;

/*
 * For a large static buffer that most programs never use. It lies after all
 * other data, so that a start does not fill it and a fork does not copy it.
 */
#define RARELY_USED __attribute__((section(".lbss")))

/* A loaded program. Its strings stay where they are, and it may change them. */
typedef struct PosixProgram {
    uint64_t entry;
    uint64_t segments; /* the address of its ELF program headers */
    uint64_t segment_count;
    uint64_t end;     /* of its highest segment; memory above is all zeros */
    const char *path; /* of the executable, or "" */

    /* Each is that many strings, one after the other, with their zeros. */
    char *arguments;
    uint64_t argument_count;
    char *environment;
    uint64_t environment_count;
} PosixProgram;

/*
 * Takes over the `syscall` instruction and enters the program as Linux does.
 * The caller runs on the program's stack, and the program goes on below it.
 */
_Noreturn void posix_start(const PosixProgram *program);

typedef Status PosixRangeVisitor(void *context, uint64_t start, uint64_t size);

/*
 * For cloning: visits the memory that the program got from brk and mmap, in
 * rising order, until the visitor fails. The rest of a clone is the program's
 * segments, its StartInfo and its stack. With a pager, the segments and the
 * stack are visited too, and so are ranges that cannot be read.
 */
Status posix_visit_memory(PosixRangeVisitor *visit, void *context);

/* Notes the core's state. The parent calls it before it copies its memory. */
void posix_prepare_clone(void);

/* The clone calls this before any code of the C library. */
void posix_continue_clone(void);

/* The library provides the rest. */
#pragma GCC visibility push(hidden)

/* Where the code of both is, and the whole pages that hold their static data */
extern const Span posix_layer_text;
extern const Span posix_layer_data;

/* Whether a range lies in a receive buffer that the kernel has mapped */
bool endpoints_buffer_holds(uint64_t address, uint64_t size);

/* The exit code, or the signal if the VPE has not exited by itself */
int vpe_exit_number(const VpeExit *exit);

/* Has the pager resolve a fault, and returns a refusal instead of ending. */
Status pager_touch(uint64_t address, unsigned right);

#pragma GCC visibility pop

#endif
