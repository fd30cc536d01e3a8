/*
 * Reading and checking an executable. Nothing in the file is trusted.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/executable.h"

#include "userland/lib/file/layer.h"
#include "util/utf8.h"

#define MODE_ANY_EXECUTE 0111
#define SEGMENT_GNU_STACK 0x6474e551
#define NOTE_GNU_BUILD_ID 3

/* Notes beyond this much of a segment are not searched. */
#define NOTES_SIZE 512

typedef struct NoteHeader {
    uint32_t name_size;
    uint32_t description_size;
    uint32_t type;
} NoteHeader;

Status executable_read(Executable *executable, uint64_t offset, void *buffer,
                       size_t size)
{
    if (executable->memory) {
        return memory_gate_read(executable->memory, offset, buffer, size);
    }
    for (size_t at = 0, done; at < size; at += done) {
        TRY(file_read_at(executable->fd, (char *)buffer + at, size - at,
                         (int64_t)(offset + at), &done));
        if (done == 0) {
            return ERR_DAMAGED_ELF; /* it has shrunk meanwhile */
        }
    }
    return ERR_NONE;
}

static Status read_head(Executable *executable)
{
    memset(executable->head, 0, sizeof(executable->head));
    return executable_read(executable, 0, executable->head,
                           min_u64(executable->size, sizeof(executable->head)));
}

static Status examine_file(Executable *executable)
{
    FileInfo info;

    TRY(file_stat(executable->fd, &info));
    if ((info.mode & MODE_TYPE_MASK) == MODE_DIRECTORY) {
        return ERR_IS_DIRECTORY;
    }
    if ((info.mode & MODE_TYPE_MASK) != MODE_REGULAR ||
        !(info.mode & MODE_ANY_EXECUTE)) {
        return ERR_DENIED;
    }
    executable->size = info.size;
    return read_head(executable);
}

Status executable_open(Executable *executable, const char *path)
{
    Status status;

    executable->memory = NULL;
    status = vfs_open_unnoticed(path, OPEN_READ, &executable->fd);
    if (status != ERR_NONE) {
        return status == ERR_NOT_SUPPORTED ? ERR_DENIED : status;
    }
    status = examine_file(executable);
    if (status != ERR_NONE) {
        executable_close(executable);
    }
    return status;
}

Status executable_open_memory(Executable *executable, MemoryGate *memory,
                              uint64_t size)
{
    executable->memory = memory;
    executable->size = size;
    return read_head(executable);
}

void executable_close(Executable *executable)
{
    if (!executable->memory) {
        (void)file_close_keeping_locks(executable->fd);
    }
}

size_t executable_text_after(const Executable *executable, const char *magic)
{
    size_t at = utf8_mark_size(executable->head, sizeof(executable->head));
    size_t length = strlen(magic);

    return memcmp(executable->head + at, magic, length) == 0 ? at + length : 0;
}

static bool is_note(const NoteHeader *note, const uint8_t *name,
                    const char *wanted, uint32_t type)
{
    return note->type == type && note->name_size == strlen(wanted) + 1 &&
           memcmp(name, wanted, note->name_size) == 0;
}

static void take_notes(Executable *executable, const uint8_t *notes,
                       size_t size, size_t alignment)
{
    uint64_t *build_id = &executable->build_id;
    NoteHeader note;

    for (uint64_t at = 0; range_fits(at, sizeof(note), size);) {
        const uint8_t *name = notes + at + sizeof(note);

        memcpy(&note, notes + at, sizeof(note));
        if (!range_fits(at + sizeof(note), note.name_size, size)) {
            return;
        }
        at = align_up(at + sizeof(note) + note.name_size, alignment);
        if (is_note(&note, name, NATIVE_NOTE_NAME, NATIVE_NOTE_TYPE)) {
            executable->is_native = true;
        } else if (is_note(&note, name, "GNU", NOTE_GNU_BUILD_ID) &&
                   note.description_size >= sizeof(*build_id) &&
                   range_fits(at, sizeof(*build_id), size)) {
            memcpy(build_id, notes + at, sizeof(*build_id));
        }
        at = align_up(at + note.description_size, alignment);
    }
}

static Status parse_notes(Executable *executable, const ElfSegment *segment)
{
    uint8_t notes[NOTES_SIZE];
    size_t size = min_u64(segment->file_size, sizeof(notes));

    if (!range_fits(segment->offset, size, executable->size)) {
        return ERR_DAMAGED_ELF;
    }
    TRY(executable_read(executable, segment->offset, notes, size));
    take_notes(executable, notes, size, segment->alignment == 8 ? 8 : 4);
    return ERR_NONE;
}

static Status parse_load(Executable *executable, ElfSegment *segment,
                         uint64_t bias, uint64_t low, uint64_t high)
{
    uint64_t headers = executable->header.segments_offset - segment->offset;

    if (__builtin_add_overflow(segment->address, bias, &segment->address)) {
        return ERR_PROGRAM_TOO_LARGE;
    }
    TRY(elf_check_segment(segment, executable->size, low, high));
    if (segment->memory_size == 0) {
        return ERR_NONE;
    }
    if (segment->address < executable->end) {
        return ERR_DAMAGED_ELF; /* they have to rise, and not overlap */
    }
    executable->end = segment->address + segment->memory_size;
    if (headers < segment->file_size) {
        executable->segments_address = segment->address + headers;
    }
    return ERR_NONE;
}

static bool has_segment(const Executable *executable, uint32_t type)
{
    for (unsigned index = 0; index < executable->header.segment_count;
         index++) {
        if (executable->segments[index].type == type) {
            return true;
        }
    }
    return false;
}

static bool has_code_at_entry(const Executable *executable)
{
    for (unsigned index = 0; index < executable->header.segment_count;
         index++) {
        const ElfSegment *segment = &executable->segments[index];

        if (segment->type == ELF_SEGMENT_LOAD &&
            (segment->flags & SEGMENT_EXECUTABLE) &&
            executable->entry - segment->address < segment->file_size) {
            return true;
        }
    }
    return false;
}

Status executable_parse(Executable *executable, uint64_t low, uint64_t high)
{
    const ElfHeader *header = &executable->header;
    uint64_t bias = header->type == ELF_TYPE_SHARED ? low : 0;

    TRY(elf_check_header(header, executable->size));
    TRY(executable_read(executable, header->segments_offset,
                        executable->segments,
                        header->segment_count * sizeof(ElfSegment)));
    if (has_segment(executable, ELF_SEGMENT_INTERPRETER)) {
        return ERR_DYNAMIC_ELF;
    }

    executable->entry = header->entry + bias;
    executable->segments_address = 0;
    executable->end = 0;
    executable->build_id = 0;
    executable->is_native = false;
    executable->executes_stack = false;
    for (unsigned index = 0; index < header->segment_count; index++) {
        ElfSegment *segment = &executable->segments[index];

        if (segment->type == ELF_SEGMENT_LOAD) {
            TRY(parse_load(executable, segment, bias, low, high));
        } else if (segment->type == ELF_SEGMENT_NOTE) {
            TRY(parse_notes(executable, segment));
        } else if (segment->type == SEGMENT_GNU_STACK) {
            executable->executes_stack = segment->flags & SEGMENT_EXECUTABLE;
        }
    }
    if (header->type == ELF_TYPE_SHARED && header->entry == 0) {
        return ERR_NOT_EXECUTABLE; /* a shared library */
    }
    return has_code_at_entry(executable) ? ERR_NONE : ERR_DAMAGED_ELF;
}
