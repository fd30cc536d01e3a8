/*
 * Fuzzes the library's loader: the input is a program, a script or a
 * description
 *
 * It is loaded into each kind of child, and staged as execve does. This file
 * stands in for the file system, the pager and the child's memory, and checks
 * what the loader asks of them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "skerry/accelerator.h"
#include "tests/fuzz/elf_seeds.h"
#include "tests/fuzz/fuzz.h"
#include "userland/lib/file/layer.h"
#include "userland/lib/load/executable.h"

#define PAGE LAYOUT_PAGE_SIZE
#define SCRATCHPAD (16 << 20)
#define MAX_MAPPINGS (2 * ELF_MAX_SEGMENTS)

/* What execve stages lies so much higher, where the host has nothing. */
#define STAGE (UINT64_C(1) << 62)

/* The file goes on with zeros, for as many pages as the input's first byte. */
typedef struct MockFile {
    Input start;
    uint64_t size;
} MockFile;

enum {
    FILE_INPUT,
    FILE_LAYER,
    FILE_INTERPRETER,
    FILES
};

static MockFile files[FILES];
static int open_files;

static Vpe child;
static bool child_is_touched;
static uint64_t stage; /* STAGE, or zero for a child */
static PagerMapping mapped[MAX_MAPPINGS];
static unsigned mapping_count;

static void add_seed(const void *file, size_t size)
{
    uint8_t seed[1 + sizeof(SmallProgram)] = { 0 };

    memcpy(seed + 1, file, size);
    fuzz_add_seed(seed, 1 + size);
}

void fuzz_set_up(void)
{
    static const char *const texts[] = {
        "#! /bin/sh -e x\r\n",
        "\xef\xbb\xbf#!/again\n",
        "@=mul # a comment\n\tsize=8 kernel=1,2\r\n",
    };
    static SmallProgram layer;
    static SmallProgram program;
    SmallProgram movable = small_program(PAGE);

    movable.header.type = ELF_TYPE_SHARED;
    movable.segments[1].address -= PAGE / 2;
    layer = small_program(LAYOUT_POSIX);
    program = small_program(LAYOUT_PROGRAM);
    files[FILE_LAYER] =
        (MockFile){ { (uint8_t *)&layer, sizeof(layer) }, sizeof(layer) };
    files[FILE_INTERPRETER] =
        (MockFile){ { (uint8_t *)&program, sizeof(program) }, sizeof(program) };
    add_seed(&program, sizeof(program));
    add_seed(&movable, sizeof(movable));
    for (size_t i = 0; i < LENGTH_OF(texts); i++) {
        add_seed(texts[i], strlen(texts[i]));
    }
}

/* The file system */

static void read_file(const MockFile *file, uint64_t offset, void *data,
                      size_t size)
{
    uint64_t skipped = min_u64(offset, file->start.size);

    REQUIRE(range_fits(offset, size, file->size));
    take_bytes(
        &(Input){ file->start.bytes + skipped, file->start.size - skipped },
        data, size);
}

Status vfs_open_unnoticed(const char *path, unsigned flags, int *fd)
{
    if (strcmp(path, "/lib/posix") == 0) {
        *fd = FILE_LAYER;
    } else if (strcmp(path, "/bin/sh") == 0) {
        *fd = FILE_INTERPRETER;
    } else if (strcmp(path, "/again") == 0 || strcmp(path, "input") == 0) {
        *fd = FILE_INPUT;
    } else {
        return ERR_NOT_FOUND;
    }
    open_files++;
    return ERR_NONE;
}

Status file_close_keeping_locks(int fd)
{
    REQUIRE(open_files-- > 0);
    return ERR_NONE;
}

Status file_stat(int fd, FileInfo *info)
{
    *info = (FileInfo){ .mode = MODE_REGULAR | 0755, .size = files[fd].size };
    return ERR_NONE;
}

Status file_read_at(int fd, void *buffer, size_t size, int64_t offset,
                    size_t *done)
{
    *done = size;
    if ((uintptr_t)buffer >= STAGE) {
        REQUIRE(range_fits(offset, size, files[fd].size));
        return memory_gate_write(NULL, (uintptr_t)buffer - STAGE, NULL, size);
    }
    read_file(&files[fd], offset, buffer, size);
    return ERR_NONE;
}

Status memory_gate_read(MemoryGate *gate, uint64_t offset, void *data,
                        size_t size)
{
    read_file(&files[FILE_INPUT], offset, data, size);
    return ERR_NONE;
}

Status vfs_absolute_path(int directory, const char *path, char *buffer)
{
    memcpy(buffer, path, strlen(path) + 1);
    return ERR_NONE;
}

/* The child */

static bool lies_between(uint64_t address, uint64_t size, uint64_t low,
                         uint64_t high)
{
    return address >= low && range_fits(address, size, high);
}

static bool is_for_segments(uint64_t address, uint64_t size)
{
    return lies_between(address, size, LAYOUT_POSIX, LAYOUT_POSIX_END) ||
           lies_between(address, size, LAYOUT_PROGRAM,
                        child.has_pager ? START_GUARD : SCRATCHPAD);
}

static PagerMapping *mapping_at(uint64_t address)
{
    for (unsigned i = 0; i < mapping_count; i++) {
        if (address - mapped[i].address < mapped[i].size) {
            return &mapped[i];
        }
    }
    return NULL;
}

Status memory_gate_write(MemoryGate *gate, uint64_t offset, const void *data,
                         size_t size)
{
    child_is_touched = true;
    if (lies_between(offset, size, (uintptr_t)START_INFO->strings,
                     LAYOUT_START_INFO_END)) {
        return ERR_NONE;
    }
    REQUIRE(is_for_segments(offset, size));
    for (uint64_t at = offset; child.has_pager && at < offset + size;
         at = align_up(at + 1, PAGE)) {
        REQUIRE(mapping_at(at) && (mapping_at(at)->rights & RIGHT_WRITE));
    }
    return ERR_NONE;
}

static void add_mapping(const PagerMapping *mapping)
{
    REQUIRE(mapping->size > 0 &&
            is_for_segments(mapping->address, mapping->size));
    REQUIRE((mapping->address | mapping->size | mapping->offset) % PAGE == 0);
    for (unsigned i = 0; i < mapping_count; i++) {
        REQUIRE(mapped[i].address >= mapping->address + mapping->size ||
                mapping->address >= mapped[i].address + mapped[i].size);
    }
    if (mapping->ticket) {
        REQUIRE(range_fits(mapping->offset,
                           mapping->flags & MAPPING_PADDED ? mapping->length
                                                           : mapping->size,
                           align_up(files[mapping->ticket - 1].size, PAGE)));
    }
    REQUIRE(mapping_count < MAX_MAPPINGS);
    mapped[mapping_count++] = *mapping;
}

Status pager_map(AddressSpace space, const PagerMapping *mappings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        PagerMapping mapping = mappings[i];

        mapping.address -= stage;
        add_mapping(&mapping);
    }
    return ERR_NONE;
}

Status pager_protect(AddressSpace space, uint64_t address, uint64_t size,
                     unsigned rights)
{
    PagerMapping *mapping = mapping_at(address - stage);

    REQUIRE(mapping && mapping->address == address - stage &&
            mapping->size == size);
    mapping->rights = rights;
    return ERR_NONE;
}

Status pager_file_ticket(int fd, uint64_t *ticket)
{
    *ticket = fd + 1;
    return ERR_NONE;
}

Status space_make_empty(Vpe *vpe)
{
    child_is_touched = true;
    return ERR_NONE;
}

Status space_add_stack(Vpe *vpe, bool executable)
{
    REQUIRE(vpe->start.range_count < START_MAX_RANGES);
    return ERR_NONE;
}

Status vpe_check_loadable(const Vpe *vpe)
{
    return ERR_NONE;
}

/* The loader can do without these. */

Status pager_repeat(uint64_t address, uint64_t size, uint64_t new_address)
{
    return ERR_NOT_SUPPORTED;
}

Status placement_find_group(const char *name, Placement *placement)
{
    return ERR_NO_SUCH_PE;
}

const Span posix_layer_data;

void skerry_start(void);
void skerry_start(void)
{
}

/* The run */

static void check_start(const StartHeader *start)
{
    uint64_t end = LAYOUT_PROGRAM;

    REQUIRE(is_for_segments(child.entry, 1) &&
            is_for_segments(start->entry, 1));
    REQUIRE(start->entry < start->end && is_for_segments(start->end - 1, 1));

    REQUIRE(!start->segments || is_for_segments(start->segments, 1));
    for (unsigned i = 0; i < start->range_count; i++) {
        const StartRange *range = &start->ranges[i];
        const PagerMapping *mapping = mapping_at(range->start);

        REQUIRE(range->start >= end && mapping);
        REQUIRE(mapping->size == range->size &&
                mapping->rights == range->rights);
        end = range->start + range->size;
    }
}

static char *const arguments[] = { "name", "argument", NULL };

static Status load_file(void)
{
    return vpe_load(&child, "input", arguments, arguments);
}

static Status load_memory(void)
{
    MemoryGate image;

    return vpe_load_memory(&child, &image, files[FILE_INPUT].size, arguments,
                           NULL);
}

static Status load_beside(void)
{
    const LoadTarget target = { .start = &child.start, .offset = STAGE };
    Executable program;
    Status status;

    TRY(executable_open(&program, "input"));
    stage = STAGE;
    status = load_check(&target, &program)
                 ?: load_place(&target, &program, &child.entry);
    executable_close(&program);
    return status;
}

static void check_load(bool has_pager, Status (*load)(void))
{
    Status status;

    child = (Vpe){ .has_pager = has_pager, .info.memory_size = SCRATCHPAD };
    child_is_touched = false;
    stage = 0;
    mapping_count = 0;
    status = load();
    if (status == ERR_NONE) {
        check_start(&child.start);
    } else {
        REQUIRE(!child_is_touched && mapping_count == 0);
    }
}

static void describe(void)
{
    static AcceleratorDescription description;

    if (accelerator_describe("input", &description) == ERR_NONE) {
        REQUIRE(strnlen(description.name, sizeof(description.name)) - 1 <
                sizeof(description.name) - 1);
        REQUIRE(description.options_size < sizeof(description.options));
    }
}

void fuzz_run(Input *input)
{
    uint64_t zeros = take_byte(input) * PAGE;

    files[FILE_INPUT] = (MockFile){ *input, input->size + zeros };
    check_load(false, load_file);
    check_load(true, load_file);
    check_load(true, load_memory);
    check_load(true, load_beside);
    describe();
    REQUIRE(open_files == 0);
}
