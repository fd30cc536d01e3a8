/*
 * The break and mappings
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <sys/mman.h>

#include "probe.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)

static char *map(size_t size)
{
    char *pages = mmap(NULL, size, READ_WRITE, ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED && all_bytes_are(pages, 0, size));
    return pages;
}

static void the_break_gives_zeros_each_time(void)
{
    long before = syscall(SYS_brk, 0);
    char *start = (char *)((before + PAGE - 1) & -PAGE);

    for (int round = 0; round < 2; round++) {
        CHECK(syscall(SYS_brk, start + 3 * PAGE) == (long)(start + 3 * PAGE));
        CHECK(all_bytes_are(start, 0, 3 * PAGE));
        memset(start, 1, 3 * PAGE);
        CHECK(syscall(SYS_brk, before) == before);
    }
    CHECK(syscall(SYS_brk, -1L) == before);
}

static void a_mapping_can_be_cut_and_replaced(void)
{
    char *pages = map(3 * PAGE);
    char *middle = pages + PAGE;

    memset(pages, 1, 3 * PAGE);
    FAILS(
        mmap(middle, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0),
        EEXIST);
    CHECK(mmap(middle, 1, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == middle);
    CHECK(all_bytes_are(middle, 0, PAGE) && middle[-1] && middle[PAGE]);
    CHECK(mprotect(pages, 3 * PAGE, READ_WRITE) == 0);

    FAILS(mremap(pages, PAGE, 2 * PAGE, 0), ENOMEM);
    CHECK(munmap(middle, PAGE) == 0 && munmap(middle, PAGE) == 0);
    FAILS(mprotect(pages, 3 * PAGE, READ_WRITE), ENOMEM);
    FAILS(mremap(middle, PAGE, 2 * PAGE, MREMAP_MAYMOVE), EFAULT);
    CHECK(mremap(pages, PAGE, 2 * PAGE, 0) == pages);
    CHECK(munmap(pages, 3 * PAGE) == 0);
}

static void a_mapping_can_be_moved_onto_another(void)
{
    char *pages = map(2 * PAGE);
    char *place = map(3 * PAGE);
    int flags = MREMAP_MAYMOVE | MREMAP_FIXED;

    memset(pages, 1, 2 * PAGE);
    memset(place, 2, 3 * PAGE);
    FAILS(mremap(pages, 2 * PAGE, 2 * PAGE, flags, pages + PAGE), EINVAL);
    CHECK(mremap(pages, 2 * PAGE, 3 * PAGE, flags, place) == place);
    CHECK(all_bytes_are(place, 1, 2 * PAGE));
    CHECK(all_bytes_are(place + 2 * PAGE, 0, PAGE));
    FAILS(msync(pages, PAGE, MS_ASYNC), ENOMEM);
    CHECK(munmap(place, 3 * PAGE) == 0);
}

static void wrong_ranges_are_refused(void)
{
    FAILS(mmap(NULL, 0, READ_WRITE, ANONYMOUS, -1, 0), EINVAL);
    FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_ANONYMOUS, -1, 0), EINVAL);
    FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_PRIVATE, -1, 0), EBADF);
    FAILS(syscall(SYS_mmap, 0L, -1L, READ_WRITE, ANONYMOUS, -1, 0L), ENOMEM);
    FAILS(munmap(bad_pointer, PAGE), EINVAL);
    FAILS(syscall(SYS_munmap, PAGE, -PAGE), EINVAL);
}

static void a_private_file_mapping_is_a_copy(void)
{
    int fd = make_file("mapped", "first");
    int writer = open("mapped", O_WRONLY);

    CHECK(pwrite(fd, "second", 6, PAGE) == 6);
    char *first = mmap(NULL, 5, READ_WRITE, MAP_PRIVATE, fd, 0);
    char *second = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, fd, PAGE);
    CHECK(first != MAP_FAILED && second != MAP_FAILED);
    CHECK(strcmp(first, "first") == 0 && memcmp(second, "second", 6) == 0);
    CHECK(all_bytes_are(second + 6, 0, PAGE - 6));

    first[0] = 'F';
    CHECK(munmap(first, 5) == 0 && munmap(second, PAGE) == 0);

    char byte;
    CHECK(read(fd, &byte, 1) == 1 && byte == 'f');
    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, writer, 0), EACCES);
    CHECK(close(fd) == 0 && close(writer) == 0);
}

typedef struct Mapping {
    char *pages;
    size_t size;
} Mapping;

static void resize(Mapping *mapping, int tag, size_t size)
{
    size_t kept = mapping->size < size ? mapping->size : size;

    mapping->pages =
        mremap(mapping->pages, mapping->size, size, MREMAP_MAYMOVE);
    mapping->size = size;
    CHECK(mapping->pages != MAP_FAILED);
    CHECK(all_bytes_are(mapping->pages, tag, kept));
    CHECK(all_bytes_are(mapping->pages + kept, 0, size - kept));
}

/* Sizes go past the 64 pages that one word of the layer's bitmap covers. */
static void mappings_never_overlap_and_start_as_zeros(void)
{
    Mapping mappings[8] = { 0 };

    srand48(1);
    for (int step = 0; step < 100; step++) {
        int tag = 1 + (int)(lrand48() % 8);
        Mapping *mapping = &mappings[tag - 1];
        size_t size = PAGE * (1 + lrand48() % (step % 8 ? 6 : 140));

        if (!mapping->pages) {
            *mapping = (Mapping){ map(size), size };
        } else if (lrand48() % 3 > 0) {
            resize(mapping, tag, size);
        } else {
            CHECK(all_bytes_are(mapping->pages, tag, mapping->size));
            CHECK(munmap(mapping->pages, mapping->size) == 0);
            *mapping = (Mapping){ map(size), size };
        }
        memset(mapping->pages, tag, size);
    }
    for (int i = 0; i < 8; i++) {
        CHECK(munmap(mappings[i].pages, mappings[i].size) == 0);
    }
}

static void freed_memory_is_used_again(void)
{
    for (int round = 0; round < 40; round++) {
        volatile char *block = calloc(1, 16 * MIB);

        CHECK(block && block[0] == 0 && block[16 * MIB - 1] == 0);
        block[0] = block[16 * MIB - 1] = 1;
        free((void *)block);
    }
}

void probe_memory(void)
{
    the_break_gives_zeros_each_time();
    a_mapping_can_be_cut_and_replaced();
    a_mapping_can_be_moved_onto_another();
    wrong_ranges_are_refused();
    a_private_file_mapping_is_a_copy();
    mappings_never_overlap_and_start_as_zeros();
    freed_memory_is_used_again();
}
