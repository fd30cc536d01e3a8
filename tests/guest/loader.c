/*
 * vpe_exec: what runs, what it is told, and how each bad file is refused
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "skerry/pipe.h"
#include "tests/guest/children.h"
#include "util/elf.h"

#define PATH "/tmp/a prögram"
#define LIST(...) ((char *[]){ __VA_ARGS__, NULL })

/* The smallest executable. It exits with 42. */
typedef struct Tiny {
    ElfHeader header;
    ElfSegment segments[2];
    uint8_t code[12];
} Tiny;

static Tiny tiny_at(uint64_t address)
{
    return (Tiny){
        .header = { .magic = "\177ELF",
                    .word_size = 2,
                    .byte_order = 1,
                    .type = address ? ELF_TYPE_EXECUTABLE : ELF_TYPE_SHARED,
                    .machine = ELF_MACHINE_X86_64,
                    .entry = address + offsetof(Tiny, code),
                    .segments_offset = offsetof(Tiny, segments),
                    .segment_size = sizeof(ElfSegment),
                    .segment_count = 2 },
        .segments = { { .type = ELF_SEGMENT_LOAD,
                        .flags = 5,
                        .address = address,
                        .file_size = sizeof(Tiny),
                        .memory_size = sizeof(Tiny) } },
        /* mov $60, %eax; mov $42, %edi; syscall */
        .code = { 0xb8, 60, 0, 0, 0, 0xbf, 42, 0, 0, 0, 0x0f, 0x05 },
    };
}

static void put(const char *path, const void *data, size_t size, int mode)
{
    int fd;

    unlink(path);
    fd = open(path, O_WRONLY | O_CREAT, mode);
    CHECK_EQUAL(write(fd, data, size), size);
    CHECK_EQUAL(close(fd), 0);
}

static void put_script(const char *path, const char *text)
{
    put(path, text, strlen(text), 0755);
}

/* Runs a program that has to succeed, and returns what it printed. */
static const char *output_of(const char *path, char **arguments,
                             char **environment)
{
    static char output[256];
    InheritedFile file = { .child = FD_OUTPUT };
    size_t length = 0;
    ssize_t done;
    int reader;
    Vpe child;

    CHECK_OK(pipe_create(0, &reader, &file.parent));
    CHECK_OK(vpe_create(&child, "child", SEL_QUOTA, NULL));
    CHECK_OK(vfs_bequeath(&child,
                          &(Inheritance){ .files = &file, .file_count = 1 }));
    CHECK_OK(vpe_exec(&child, path, arguments, environment));
    close(file.parent);
    while ((done = read(reader, output + length, 255 - length)) > 0) {
        length += done;
    }
    output[length] = '\0';
    close(reader);
    CHECK_EQUAL(finish_child(&child), 0);
    return output;
}

/* The VPE that all refusals of a case are tried on */
static Vpe target;

static Status load(const char *path)
{
    return vpe_load(&target, path, LIST("name"), NULL);
}

static Status load_tiny(Tiny tiny, size_t size)
{
    put(PATH, &tiny, size, 0755);
    return load(PATH);
}

static void check_target_still_works(void)
{
    CHECK_OK(load_tiny(tiny_at(LAYOUT_PROGRAM), sizeof(Tiny)));
    CHECK_OK(vpe_start(&target));
    CHECK_EQUAL(finish_child(&target), 42);
}

/* The library keeps the endpoints that it has once needed. */
TEST_WARMING_UP(a_program_gets_its_arguments_and_environment)
{
    CHECK_STRING(output_of("/bin/busybox", LIST("echo", "a b", "", "é"), NULL),
                 "a b  é\n");
    CHECK_STRING(output_of("/bin/busybox", LIST("env"), LIST("A=1", "B=")),
                 "A=1\nB=\n");
    create_child(&target);
    check_target_still_works();
}

TEST(a_position_independent_program_runs_from_memory)
{
    Tiny tiny = tiny_at(0);
    MemoryGate image;
    Vpe child;

    CHECK_OK(memory_gate_create(&image, sizeof(tiny), READ_WRITE));
    CHECK_OK(memory_gate_write(&image, 0, &tiny, sizeof(tiny)));
    create_child(&child);
    CHECK_OK(vpe_load_memory(&child, &image, sizeof(tiny), LIST("pie"), NULL));
    CHECK_OK(vpe_start(&child));
    CHECK_EQUAL(finish_child(&child), 42);
    memory_gate_destroy(&image);
}

static void check_exits_with(Tiny tiny, int status)
{
    create_child(&target);
    CHECK_OK(load_tiny(tiny, sizeof(tiny)));
    CHECK_OK(vpe_start(&target));
    CHECK_EQUAL(finish_child(&target), status);
}

TEST(segments_need_not_fit_the_pages)
{
    Tiny tiny = tiny_at(LAYOUT_PROGRAM);

    check_exits_with(tiny_at(LAYOUT_PROGRAM + LAYOUT_PAGE_SIZE - 8), 42);

    /* The last instruction is in a segment of its own, on the same page. */
    tiny.segments[1] = tiny.segments[0];
    tiny.segments[1].offset = offsetof(Tiny, code[10]);
    tiny.segments[1].address += tiny.segments[1].offset;
    tiny.segments[1].file_size = tiny.segments[1].memory_size = 2;
    tiny.segments[0].file_size = tiny.segments[0].memory_size =
        tiny.segments[1].offset;
    check_exits_with(tiny, 42);
}

TEST(a_script_runs_its_interpreter)
{
    static const char *const spellings[] = {
        "#!/bin/echo one  two\nmore\n",
        "#!/bin/echo one  two\r\nmore\r\n",
        "\xef\xbb\xbf#! \t/bin/echo\t one  two ",
    };

    for (size_t i = 0; i < LENGTH_OF(spellings); i++) {
        put_script(PATH, spellings[i]);
        CHECK_STRING(output_of(PATH, LIST("name", "last"), NULL),
                     "one  two " PATH " last\n");
    }
    put_script("/tmp/inner", "#!/bin/echo\r\n");
    put_script(PATH, "#!/tmp/inner option\n");
    CHECK_STRING(output_of(PATH, LIST("name"), NULL),
                 "/tmp/inner option " PATH "\n");
}

TEST(a_script_without_a_usable_interpreter_is_refused)
{
    char line[400] = "#!/bin/echo ";

    create_child(&target);
    put_script(PATH, "#!/bin/missing\n");
    CHECK_STATUS(load(PATH), ERR_NO_INTERPRETER);
    put_script(PATH, "#! \r\n");
    CHECK_STATUS(load(PATH), ERR_BAD_INTERPRETER);
    put_script("/tmp/loop", "#!/tmp/loop again\n");
    CHECK_STATUS(load("/tmp/loop"), ERR_BAD_INTERPRETER);
    put_script("/tmp/text", "just text\n");
    put_script(PATH, "#!/tmp/text\n");
    CHECK_STATUS(load(PATH), ERR_BAD_INTERPRETER);
    memset(line + strlen(line), 'x', 300);
    put_script(PATH, line);
    CHECK_STATUS(load(PATH), ERR_BAD_INTERPRETER);
    check_target_still_works();
}

TEST(a_file_that_is_no_program_is_refused)
{
    Tiny tiny = tiny_at(LAYOUT_PROGRAM);

    create_child(&target);
    CHECK_STATUS(load("/tmp/missing"), ERR_NOT_FOUND);
    CHECK_STATUS(load("/tmp"), ERR_IS_DIRECTORY);
    CHECK_STATUS(load("/dev/zero"), ERR_DENIED);
    put(PATH, &tiny, sizeof(tiny), 0644);
    CHECK_STATUS(load(PATH), ERR_DENIED);
    put_script(PATH, "");
    CHECK_STATUS(load(PATH), ERR_NOT_EXECUTABLE);
    put_script(PATH, "echo text\n");
    CHECK_STATUS(load(PATH), ERR_NOT_EXECUTABLE);
    check_target_still_works();
}

#define CHECK_REFUSED(address, field, value, status)            \
    do {                                                        \
        Tiny changed = tiny_at(address);                        \
        changed.field = (value);                                \
        CHECK_STATUS(load_tiny(changed, sizeof(Tiny)), status); \
    } while (0)

TEST(each_fault_of_an_elf_file_has_its_error)
{
    const uint64_t base = LAYOUT_PROGRAM;
    uint64_t limit;

    create_child(&target);
    limit = target.has_pager ? START_GUARD : target.info.memory_size;
    CHECK_REFUSED(base, segments[1], changed.segments[0], ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, header.machine, 183, ERR_WRONG_ARCHITECTURE);
    CHECK_REFUSED(base, header.word_size, 1, ERR_WRONG_ARCHITECTURE);
    CHECK_REFUSED(base, header.type, 1, ERR_NOT_EXECUTABLE);
    CHECK_REFUSED(0, header.entry, 0, ERR_NOT_EXECUTABLE);
    CHECK_REFUSED(base, header.entry, 0x1000, ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, header.segments_offset, -8ULL, ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, header.segment_count, 0xffff, ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, segments[0].offset, -8ULL, ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, segments[0].memory_size, 1, ERR_DAMAGED_ELF);
    CHECK_REFUSED(base, segments[1].type, ELF_SEGMENT_INTERPRETER,
                  ERR_DYNAMIC_ELF);
    CHECK_REFUSED(base, segments[0].address, LAYOUT_HELPER,
                  ERR_BAD_LOAD_ADDRESS);
    CHECK_REFUSED(base, segments[0].memory_size,
                  limit - base - LAYOUT_PAGE_SIZE, ERR_PROGRAM_TOO_LARGE);
    CHECK_REFUSED(0, segments[0].address, -8ULL, ERR_PROGRAM_TOO_LARGE);
    for (size_t size = 4; size < sizeof(Tiny); size += 23) {
        CHECK_STATUS(load_tiny(tiny_at(base), size), ERR_DAMAGED_ELF);
    }
    check_target_still_works();
}

TEST(arguments_can_be_long_up_to_a_limit)
{
    static char word[START_STRINGS_SIZE];

    create_child(&target);
    memset(word, 'x', sizeof(word) - 1);
    CHECK_STATUS(vpe_load(&target, "/bin/busybox", LIST("true", word), NULL),
                 ERR_ARGUMENTS_TOO_LONG);
    check_target_still_works();

    word[200000] = '\0';
    CHECK_STRING(
        output_of("/bin/busybox", LIST("expr", "length", word), LIST(word)),
        "200000\n");
}

static int load_without_mounts(void *image)
{
    create_child(&target);
    return (int)vpe_load_memory(&target, image, sizeof(Tiny), LIST("x"), NULL);
}

TEST(a_foreign_program_needs_the_posix_layer)
{
    Tiny tiny = tiny_at(LAYOUT_PROGRAM);
    MemoryGate image;
    Vpe child;

    CHECK_OK(memory_gate_create(&image, sizeof(tiny), READ_WRITE));
    CHECK_OK(memory_gate_write(&image, 0, &tiny, sizeof(tiny)));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, image.selector, RIGHT_READ));
    CHECK_OK(vpe_run(&child, load_without_mounts, &image));
    CHECK_EQUAL(finish_child(&child), ERR_NO_POSIX_LAYER);
    memory_gate_destroy(&image);
}
