/*
 * Notes: what software shows to a debugger or a trace, by the DTU's NOTE
 *
 * A note changes nothing in the machine, and nobody need be looking.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_NOTE_H
#define ABI_NOTE_H

#include "abi/dtu.h"

typedef enum NoteKind {
    NOTE_FAULT = 1, /* the arguments of the FAULT call that follows */
    NOTE_ABORT,     /* the signal by which a program is about to end itself */
    NOTE_PANIC,     /* where the reason is, in the kernel's scratchpad */

    /* A name fills the four words, with zeros after it if it is shorter. */
    NOTE_VPE_NAME = 8, /* of the NOTE_VPE or NOTE_RENAME that follows */
    NOTE_VPE,          /* the kernel's: a new VPE's id, and its context */
    NOTE_PROGRAM, /* a VPE's id, and the ProgramIdentity that it will run */
    NOTE_REGION_BEGIN, /* its name */
    NOTE_REGION_END,
    NOTE_RENAME,       /* the kernel's: the id of a VPE that has a new name */
    NOTE_MISSING_CALL, /* of Linux: its number and its first arguments */
    NOTE_RESTART,      /* as NOTE_PROGRAM, of a VPE that has replaced its own */
} NoteKind;

#define NOTE_WORDS 4

static inline void note_fill(DtuRegisters *registers, uint64_t first,
                             uint64_t second, uint64_t third, uint64_t fourth)
{
    registers->data_address = first;
    registers->data_size = second;
    registers->offset = third;
    registers->reply_label = fourth;
}

#endif
