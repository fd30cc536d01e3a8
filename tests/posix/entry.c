/*
 * What the `syscall` instruction must leave alone, and the initial stack
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <elf.h>
#include <stddef.h>
#include <sys/auxv.h>

#include "probe.h"

#define ARITHMETIC_AND_DIRECTION_FLAGS 0xcd5

typedef struct State {
    uint64_t rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15;
    uint64_t red_zone[16];
    uint64_t xmm[16][2];
    uint64_t flags;
} State;
_Static_assert(offsetof(State, red_zone) == 96 && offsetof(State, xmm) == 224 &&
                   offsetof(State, flags) == 480,
               "call_with_state knows these offsets");

/* Loads the state, makes the call and stores the state again. */
long call_with_state(long number, State *state);

/* clang-format off */
#define EACH_REGISTER(line) \
    ".set at, 0\n" \
    ".irp name, rdi, rsi, rdx, r10, r8, r9, rbx, rbp, r12, r13, r14, r15\n" \
    line "\n.set at, at + 8\n.endr\n"
#define EACH_OF_16(lines) \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15\n" \
    lines "\n.endr\n"

__asm__(
    ".text\n"
    "call_with_state:\n"
    ".irp name, rbx, rbp, r12, r13, r14, r15, rsi\n push %\\name\n.endr\n"
    "mov %rdi, %rax\n"
    "mov %rsi, %rcx\n"
    "push 480(%rcx)\n popfq\n"
    EACH_REGISTER("mov at(%rcx), %\\name")
    EACH_OF_16("movups 224 + 16 * \\n(%rcx), %xmm\\n\n"
               "mov 96 + 8 * \\n(%rcx), %r11\n"
               "mov %r11, -128 + 8 * \\n(%rsp)")
    "syscall\n"
    "mov (%rsp), %rcx\n"
    EACH_REGISTER("mov %\\name, at(%rcx)")
    EACH_OF_16("movups %xmm\\n, 224 + 16 * \\n(%rcx)\n"
               "mov -128 + 8 * \\n(%rsp), %r11\n"
               "mov %r11, 96 + 8 * \\n(%rcx)")
    "pushfq\n pop 480(%rcx)\n cld\n"
    ".irp name, rsi, r15, r14, r13, r12, rbp, rbx\n pop %\\name\n.endr\n"
    "ret\n");
/* clang-format on */

static long call_and_compare(long number, int fd, void *buffer, size_t size,
                             uint64_t flags)
{
    State before;

    for (size_t i = 0; i < sizeof(before); i++) {
        ((uint8_t *)&before)[i] = i * 7 + i / 256 + 1;
    }
    before.rdi = fd;
    before.rsi = (uintptr_t)buffer;
    before.rdx = size;
    before.flags = flags;

    State after = before;
    long result = call_with_state(number, &after);
    after.flags &= ARITHMETIC_AND_DIRECTION_FLAGS;
    CHECK(memcmp(&before, &after, sizeof(before)) == 0);
    return result;
}

static void registers_flags_and_red_zone_survive(const char *path,
                                                 uint64_t flags)
{
    char text[] = "some text";
    struct stat info = { 0 };
    int fd = make_file(path, "");

    CHECK(call_and_compare(SYS_write, fd, text, 9, flags) == 9);
    CHECK(call_and_compare(SYS_fstat, fd, &info, 0, flags) == 0);
    CHECK(info.st_size == 9);
    CHECK(call_and_compare(SYS_close, fd, NULL, 0, flags) == 0);
    CHECK(call_and_compare(SYS_read, fd, text, 1, flags) == -EBADF);
    CHECK(call_and_compare(SYS_tuxcall, 0, NULL, 0, flags) == -ENOSYS);
    CHECK(call_and_compare(100000, 0, NULL, 0, flags) == -ENOSYS);
    CHECK(call_and_compare(-1, 0, NULL, 0, flags) == -ENOSYS);
    HOLDS(path, "some text");
}

static void a_call_needs_no_stack(void)
{
    long result = SYS_getpid;

    __asm__ volatile("mov %%rsp, %%rdx\n"
                     "xor %%esp, %%esp\n"
                     "syscall\n"
                     "mov %%rdx, %%rsp"
                     : "+a"(result)
                     :
                     : "rcx", "rdx", "r11", "cc");
    CHECK(result == getpid());
}

static void the_auxiliary_vector_describes_the_program(void)
{
    extern const Elf64_Ehdr __ehdr_start;
    extern const char _start[];
    static _Thread_local volatile int thread_local_value = 42;
    const char *base = (const char *)&__ehdr_start;

    CHECK(getauxval(AT_PHDR) == (uintptr_t)base + __ehdr_start.e_phoff);
    CHECK(getauxval(AT_PHNUM) == __ehdr_start.e_phnum);
    CHECK(getauxval(AT_ENTRY) == (uintptr_t)_start);
    CHECK(getauxval(AT_PAGESZ) == PAGE);
    CHECK(!all_bytes_are((void *)getauxval(AT_RANDOM), 0, 16));
    CHECK(strstr((const char *)getauxval(AT_EXECFN), "probe"));
    CHECK(thread_local_value == 42);
}

void probe_entry(void)
{
    registers_flags_and_red_zone_survive("clear", 0);
    registers_flags_and_red_zone_survive("set", ARITHMETIC_AND_DIRECTION_FLAGS);
    a_call_needs_no_stack();
    the_auxiliary_vector_describes_the_program();
}
