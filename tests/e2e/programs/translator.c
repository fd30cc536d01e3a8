/*
 * What our patches to QEMU's translator must not change. It runs on Linux too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define _GNU_SOURCE
#include <assert.h>
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define PAGE 4096L
#define AREA (5 * PAGE)
#define ANY_ACCESS (PROT_READ | PROT_WRITE | PROT_EXEC)

typedef int Function(void);

typedef struct Repeat {
    uint8_t *to;
    const uint8_t *from; /* NULL for STOS */
    uint64_t count;
    uint64_t value;
    long step; /* the size of an element, negative for downwards */
} Repeat;

#define REPEAT(text)                                                  \
    __asm__ volatile("test %4, %4; jns 1f; std; 1: rep " text "; cld" \
                     : "+D"(r->to), "+S"(r->from), "+c"(r->count)     \
                     : "a"(r->value), "r"(r->step)                    \
                     : "memory", "cc")
#define CASE(size, suffix)         \
    case size:                     \
    case -(size):                  \
        if (r->from) {             \
            REPEAT("movs" suffix); \
        } else {                   \
            REPEAT("stos" suffix); \
        }                          \
        break

static void execute(Repeat *r)
{
    switch (r->step) {
        CASE(1, "b");
        CASE(2, "w");
        CASE(4, "l");
        CASE(8, "q");
    }
}

static void imitate(Repeat *r)
{
    long size = r->step < 0 ? -r->step : r->step;

    for (; r->count > 0; r->count--, r->to += r->step) {
        uint64_t element = r->value;

        if (r->from) {
            memcpy(&element, r->from, size);
            r->from += r->step;
        }
        memcpy(r->to, &element, size);
    }
}

static uint8_t *map(size_t size)
{
    return mmap(NULL, size, ANY_ACCESS, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

/* A distance of zero stands for STOS. */
static void compare(long step, long start, long distance, uint64_t value)
{
    static _Alignas(PAGE) uint64_t areas[2][AREA / 8];
    uint64_t count = (PAGE + 200) / (step < 0 ? -step : step);
    Repeat both[2];

    for (int i = 0; i < 2; i++) {
        uint8_t *to = (uint8_t *)areas[i] + start;

        for (uint64_t at = 0; at < AREA / 8; at++) {
            areas[i][at] = (at + 1) * 0x9e3779b97f4a7c15;
        }
        both[i] =
            (Repeat){ to, distance ? to + distance : NULL, count, value, step };
    }
    execute(&both[0]);
    imitate(&both[1]);
    for (uint64_t at = 0; at < AREA / 8; at++) {
        assert(areas[0][at] == areas[1][at]);
    }
    assert(both[0].count == 0 && both[0].to + AREA == both[1].to);
    assert(!distance || both[0].from + AREA == both[1].from);
}

static void strings_are_moved_as_if_by_the_element(void)
{
    static const long steps[] = { 1, 2, 4, 8, -1, -2, -4, -8 };
    static const long distances[] = { 1, -1, 8, -8, 101, -101, PAGE, -PAGE };

    for (int i = 0; i < 8; i++) {
        for (long start = 5 * PAGE / 2; start < 5 * PAGE / 2 + 4; start += 3) {
            compare(steps[i], start, 0, 0x0102030405060707);
            compare(steps[i], start, 0, UINT64_MAX);
            for (int j = 0; j < 8; j++) {
                compare(steps[i], start, distances[j], 0);
            }
        }
    }
}

static uint8_t *guarded;
static mcontext_t at_fault;

static void lift_guard(int signal, siginfo_t *info, void *context)
{
    at_fault = ((ucontext_t *)context)->uc_mcontext;
    mprotect(guarded, PAGE, ANY_ACCESS);
}

static void a_fault_finds_the_registers_at_its_element(void)
{
    struct sigaction action = { .sa_sigaction = lift_guard,
                                .sa_flags = SA_SIGINFO };
    uint8_t *from = memset(map(2 * PAGE), 7, 2 * PAGE);
    uint8_t *to = map(2 * PAGE);

    guarded = to + PAGE;
    assert(sigaction(SIGSEGV, &action, NULL) == 0);
    assert(mprotect(guarded, PAGE, PROT_READ) == 0);
    execute(&(Repeat){ to + 4, from, 600, 0, 8 });
    assert(at_fault.gregs[REG_RDI] == (greg_t)(guarded - 4));
    assert(at_fault.gregs[REG_RSI] == (greg_t)(from + PAGE - 8));
    assert(at_fault.gregs[REG_RCX] == 600 - 511);
    assert(memcmp(to + 4, from, 600 * 8) == 0);
}

/* mov $value, %eax; ret */
static const uint8_t *code_for(uint8_t value)
{
    static uint8_t code[PAGE] = { 0xb8, 0, 0, 0, 0, 0xc3 };

    code[1] = value;
    return code;
}

static void a_string_replaces_translated_code(void)
{
    uint8_t *page = map(PAGE);

    for (uint8_t value = 1; value < 4; value++) {
        execute(&(Repeat){ page, code_for(value), 64, 0, 1 });
        assert(((Function *)page)() == value);
    }
}

static void a_jump_follows_its_address_to_another_page(void)
{
    int file = open("pages", O_RDWR | O_CREAT | O_TRUNC, 0755);
    uint8_t *page = map(PAGE);

    assert(write(file, code_for(0), PAGE) == PAGE);
    assert(write(file, code_for(1), PAGE) == PAGE);
    for (int round = 0; round < 6; round++) {
        assert(mmap(page, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED,
                    file, round % 2 * PAGE) == page);
        assert(((Function *)page)() == round % 2);
    }
}

static void a_block_over_two_pages_follows_the_second(void)
{
    static const uint8_t ends[2][PAGE] = { { 0, 0, 0, 0, 0xc3 },
                                           { 1, 0, 0, 0, 0xc3 } };
    int file = open("ends", O_RDWR | O_CREAT | O_TRUNC, 0755);
    uint8_t *second = map(2 * PAGE) + PAGE;

    second[-1] = 0xb8;
    assert(write(file, ends, sizeof(ends)) == sizeof(ends));
    for (int round = 0; round < 6; round++) {
        assert(mmap(second, PAGE, PROT_READ | PROT_EXEC,
                    MAP_PRIVATE | MAP_FIXED, file, round % 2 * PAGE) == second);
        assert(((Function *)(second - 1))() == round % 2);
    }
}

static volatile sig_atomic_t signals;

static void count_signal(int signal)
{
    signals++;
}

static void each_pass_is_a_single_step(void)
{
    uint8_t *to = map(PAGE);
    uint64_t count = 100;

    signal(SIGTRAP, count_signal);
    signals = 0;
    __asm__ volatile("sub $128, %%rsp; pushf; pushf; orw $0x100, (%%rsp); popf;"
                     "rep stosb; popf; add $128, %%rsp"
                     : "+D"(to), "+c"(count)
                     :
                     : "memory", "cc");
    /* One is for POPF. QEMU has always taken another to find no count left. */
    assert(signals == 100 + 1 || signals == 100 + 2);
}

/* The helper and the POSIX layer copy with REP too, and upwards. */
static void a_string_downwards_outlasts_faults_and_signals(void)
{
    const struct itimerval often = { { 0, 1000 }, { 0, 1000 } };
    const long size = 512 * PAGE;
    uint8_t *from = map(size);

    for (long at = 0; at < size; at += 509) {
        from[at] = at;
    }
    signal(SIGALRM, count_signal);
    signals = 0;
    assert(setitimer(ITIMER_REAL, &often, NULL) == 0);
    while (signals < 10) {
        uint8_t *to = map(size);

        execute(&(Repeat){ to + size - 1, from + size - 1, size, 0, -1 });
        for (long at = 0; at < size; at += 509) {
            assert(to[at] == (uint8_t)at);
        }
        assert(munmap(to, size) == 0);
    }
}

int main(void)
{
    strings_are_moved_as_if_by_the_element();
    a_fault_finds_the_registers_at_its_element();
    a_string_replaces_translated_code();
    a_jump_follows_its_address_to_another_page();
    a_block_over_two_pages_follows_the_second();
    each_pass_is_a_single_step();
    a_string_downwards_outlasts_faults_and_signals();
    return 0;
}
