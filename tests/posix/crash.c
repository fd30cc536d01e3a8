/*
 * crash HOW: ends by a fault, or by using up the memory
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE 4096UL
#define INSTRUCTION_RETURN 0xc3

static unsigned char data[] = { INSTRUCTION_RETURN };
static char *volatile nowhere;

static char *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
}

static void store(void *address)
{
    *(volatile char *)address = 1;
}

static void call(void *address)
{
    void (*volatile function)(void) = address;

    function();
}

static void write_to_null(void)
{
    store(nowhere);
}

static void write_to_text(void)
{
    store(write_to_null);
}

static void execute_data(void)
{
    call(data);
}

static void execute_stack(void)
{
    volatile unsigned char code[] = { INSTRUCTION_RETURN };

    call((void *)code);
}

static void overflow_stack(void)
{
    while (!nowhere) {
        store(__builtin_alloca(PAGE));
    }
}

static void write_after_mprotect(void)
{
    char *page = map(PAGE);

    store(page);
    mprotect(page, PAGE, PROT_READ);
    store(page);
}

static void write_after_munmap(void)
{
    char *page = map(PAGE);

    store(page);
    munmap(page, PAGE);
    store(page);
}

static void exhaust_memory(void)
{
    size_t size = 256 * PAGE;

    for (char *pages; (pages = map(size)) != MAP_FAILED;) {
        for (size_t at = 0; at < size; at += PAGE) {
            store(pages + at);
        }
    }
    puts(errno == ENOMEM ? "ENOMEM" : "another error");
}

static const struct {
    const char *name;
    void (*run)(void);
} ways[] = {
    { "null", write_to_null },        { "text", write_to_text },
    { "data", execute_data },         { "stack", execute_stack },
    { "overflow", overflow_stack },   { "mprotect", write_after_mprotect },
    { "munmap", write_after_munmap }, { "exhaust", exhaust_memory },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < sizeof(ways) / sizeof(ways[0]); i++) {
        if (strcmp(ways[i].name, argv[1]) == 0) {
            ways[i].run();
            return 0;
        }
    }
    return 2;
}
