/*
 * Forks and mappings that must not use up what the pager has room for
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <sys/mman.h>

#include "spawner.h"

#define CHILDREN 100

static char *map_zeros(size_t size, int protection)
{
    char *pages =
        mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    return pages;
}

/* Returns what was free while they all lived. */
static uint64_t run_idle_children(void)
{
    CHECK(pipe(lifeline) == 0);
    for (int i = 0; i < CHILDREN; i++) {
        start_child(await_lifeline);
    }

    uint64_t left = free_memory();
    close_both(lifeline);
    for (int i = 0, status; i < CHILDREN; i++) {
        CHECK(wait(&status) > 0 && status == 0);
    }
    return left;
}

/* Reading takes frames, and costs the host nothing. */
static void use_a_tenth_of_memory(void)
{
    size_t size = free_memory() / 10;
    const volatile char *pages =
        mmap(NULL, size, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    CHECK(pages != MAP_FAILED);
    for (size_t at = 0; at < size; at += 16 * PAGE) {
        CHECK(pages[at] == 0);
    }
}

/* Each of these runs is short enough for a fork to copy it at once. */
void idle_children_share_their_parents_pages(void)
{
    const size_t run = 64 * PAGE;
    const size_t runs = 4;
    char *pages = map_zeros(2 * runs * run, PROT_NONE);

    for (char *at = pages; at < pages + 2 * runs * run; at += 2 * run) {
        CHECK(mprotect(at, run, PROT_READ | PROT_WRITE) == 0);
        memset(at, 1, run);
    }
    use_a_tenth_of_memory();

    uint64_t before = free_memory();
    CHECK(before - run_idle_children() < CHILDREN * runs * run / 2);
}

void former_mappings_cost_a_fork_nothing(void)
{
    const size_t count = 16000;
    char *pages = map_zeros(2 * count * PAGE, PROT_NONE);

    for (size_t i = 0; i < count; i++) {
        CHECK(munmap(pages + 2 * i * PAGE, PAGE) == 0);
    }
    CHECK(munmap(pages, 2 * count * PAGE) == 0);
    run_idle_children();
}

/* There are more of them than a process may have mappings. */
void a_file_mapped_in_pieces_is_one_mapping(void)
{
    const size_t count = 40000;
    char *pages = map_zeros(count * PAGE, PROT_NONE);
    int fd = open("file", O_RDWR | O_CREAT, 0644);

    CHECK(pwrite(fd, "ab", 2, PAGE - 1) == 2);
    for (size_t at = 0; at < count * PAGE; at += PAGE) {
        CHECK(mmap(pages + at, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd,
                   (off_t)at) == pages + at);
    }
    CHECK(pages[PAGE - 1] == 'a' && pages[PAGE] == 'b');

    /* A page past the file's end is not vouched for by a good one after it. */
    CHECK(mmap(pages + 3 * PAGE, PAGE, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd,
               0) != MAP_FAILED);
    FAILS(pwrite(fd, pages + 3 * PAGE - 1, 2, 0), EFAULT);
    CHECK(munmap(pages, count * PAGE) == 0);
}
