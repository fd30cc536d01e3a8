/*
 * Starting a program as Linux does (System V ABI for AMD64, 3.4.1)
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/hwcap2.h>
#include <linux/auxvec.h>

#include "userland/posix/entry.h"
#include "userland/posix/internal.h"
#include "userland/posix/posix.h"
#include "userland/posix/process/programs.h"
#include "util/elf.h"
#include "util/random.h"

#define AUXILIARY_ENTRIES 18
#define STACK_ALIGNMENT 16

static void take_over_syscall(void)
{
    HELPER_PAGE->syscall_entry = (uintptr_t)posix_entry;
    posix_upcalls_init();
    posix_time_init();
}

/* Writes a list of pointers that ends in NULL, and returns the next word. */
static char **put_strings(char **word, char *string, uint64_t count)
{
    for (; count > 0; count--) {
        *word++ = string;
        string += strlen(string) + 1;
    }
    *word++ = NULL;
    return word;
}

static void put_auxiliary_vector(char **word, const PosixProgram *program)
{
    static uint8_t random[16];
    const uint64_t vector[][2] = {
        { AT_PHDR, program->segments },
        { AT_PHENT, sizeof(ElfSegment) },
        { AT_PHNUM, program->segment_count },
        { AT_ENTRY, program->entry },
        { AT_BASE, 0 },
        { AT_FLAGS, 0 },
        { AT_PAGESZ, LAYOUT_PAGE_SIZE },
        { AT_CLKTCK, LINUX_TICKS_PER_SECOND },
        { AT_HWCAP2, HWCAP2_FSGSBASE },
        { AT_PLATFORM, (uintptr_t) "x86_64" },
        { AT_EXECFN, (uintptr_t)program->path },
        { AT_RANDOM, (uintptr_t)random },
        { AT_UID, 0 },
        { AT_EUID, 0 },
        { AT_GID, 0 },
        { AT_EGID, 0 },
        { AT_SECURE, 0 },
        { AT_NULL, 0 },
    };
    _Static_assert(LENGTH_OF(vector) == AUXILIARY_ENTRIES, "the stack's size");

    random_fill(random, sizeof(random));
    memcpy(word, vector, sizeof(vector));
}

void posix_start(const PosixProgram *program)
{
    size_t count = program->argument_count;
    size_t words = 1 + (count + SCRIPT_ADDED_ARGUMENTS + 1) +
                   (program->environment_count + 1) + 2 * AUXILIARY_ENTRIES;
    _Alignas(STACK_ALIGNMENT) char *stack[words];
    char **word = stack + 1;

    posix_memory_init(program->end);

    word = put_strings(word, program->arguments, count);
    size_t added = posix_pass_script_as_text(stack + 1);
    stack[0] = (char *)(count + added); /* argc */
    word = put_strings(word + added, program->environment,
                       program->environment_count);
    put_auxiliary_vector(word, program);

    posix_threads_init(program->path);
    take_over_syscall();
    posix_signals_init(&START_INFO->header.signals);
    posix_enter_program(program->entry, stack);
}

void posix_prepare_clone(void)
{
    posix_thread_save();
}

void posix_continue_clone(void)
{
    posix_thread_continue_alone();
    posix_forget_spans();
    take_over_syscall();
    posix_signals_continue_clone();
}
