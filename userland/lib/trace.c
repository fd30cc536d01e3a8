/*
 * The marks of regions
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/trace.h"
#include "abi/note.h"
#include "userland/lib/internal.h"
#include "util/string.h"

static Status mark(NoteKind kind, const char *name)
{
    uint64_t words[NOTE_WORDS] = { 0 };
    size_t length = strlen(name);

    if (length == 0 || length > sizeof(words)) {
        return ERR_BAD_ARGUMENT;
    }
    memcpy(words, name, length);
    note_fill(REGISTERS, words[0], words[1], words[2], words[3]);
    return doorbell_run(REGISTERS, DTU_NOTE, kind);
}

Status trace_region_begin(const char *name)
{
    return mark(NOTE_REGION_BEGIN, name);
}

Status trace_region_end(const char *name)
{
    return mark(NOTE_REGION_END, name);
}
