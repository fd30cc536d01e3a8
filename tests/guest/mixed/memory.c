/*
 * Jobs for the pager: a tree of forks, and a mapped file that is cut short
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "abi/layout.h"
#include "tests/guest/mixed/mixed.h"

/* Too many for a fork to copy at once. Only the start of each is used. */
#define PAGES 80
#define SIZE ((size_t)PAGES * LAYOUT_PAGE_SIZE)
#define USED 64

#define GENERATIONS 2
#define CHANGES 6
#define CUT_SHORT 42

/* What each page should hold. A fork copies both. */
static unsigned keys[PAGES];
static char *pages;

static char *page_at(unsigned index)
{
    return pages + (size_t)index * LAYOUT_PAGE_SIZE;
}

static void change_page(unsigned index)
{
    keys[index] = random_below(26);
    fill_letters(page_at(index), USED, keys[index]);
}

static bool pages_are_right(void)
{
    for (unsigned i = 0; i < PAGES; i++) {
        if (!has_letters(page_at(i), USED, keys[i])) {
            return false;
        }
    }
    return true;
}

static void *map(size_t size, int flags, int fd)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

static void map_pages(int flags, int fd)
{
    pages = map(SIZE, flags, fd);
    for (unsigned i = 0; i < PAGES; i++) {
        change_page(i);
    }
}

static void move_pages(void)
{
    void *place = map(SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1);

    pages = mremap(pages, SIZE, SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, place);
    CHECK(pages == place);
}

/* Each generation goes on to write, and none may see another's. */
static bool write_beside(pid_t child, atomic_uint *changes)
{
    for (unsigned i = 0; i < CHANGES; i++) {
        change_page(random_below(PAGES));
        ++*changes;
        dawdle();
    }
    if (random_below(2)) {
        move_pages();
    }
    return pages_are_right() && (!child || status_of(child) == 0) &&
           pages_are_right();
}

void job_forks(void)
{
    atomic_uint *changes = map_shared(sizeof(*changes));
    unsigned generation = 0;
    pid_t child = 0;

    map_pages(MAP_PRIVATE | MAP_ANONYMOUS, -1);
    while (generation < GENERATIONS && (child = fork_checked()) == 0) {
        generation++;
    }
    if (generation > 0) {
        _exit(!write_beside(child, changes));
    }
    CHECK(write_beside(child, changes));
    CHECK_EQUAL(*changes, (GENERATIONS + 1) * CHANGES);
}

static void exit_as_cut_short(int signal)
{
    _exit(CUT_SHORT);
}

/*
 * Until the file ends before them, the pages hold its letters and never another
 * file's. It gives up once the job is gone.
 */
static int read_until_cut_short(pid_t job)
{
    (void)signal(SIGBUS, exit_as_cut_short);
    while (getppid() == job) {
        if (!pages_are_right()) {
            return 1;
        }
        usleep(random_below(1000));
    }
    return 0;
}

static void check_by_reading(int fd)
{
    for (unsigned i = 0; i < CHANGES; i++) {
        unsigned index = random_below(PAGES);
        char start[USED];

        CHECK_EQUAL(pread(fd, start, USED, page_at(index) - pages), USED);
        CHECK(has_letters(start, USED, keys[index]));
    }
}

void job_mappings(void)
{
    int fd = open_scratch_file();
    pid_t job = getpid();

    CHECK_EQUAL(ftruncate(fd, SIZE), 0);
    map_pages(MAP_SHARED, fd);
    CHECK_EQUAL(mprotect(pages, SIZE, PROT_READ), 0);
    pid_t reader = fork_checked();

    if (reader == 0) {
        _exit(read_until_cut_short(job));
    }
    check_by_reading(fd);
    dawdle();

    unsigned kept = random_below(PAGES);

    CHECK_EQUAL(ftruncate(fd, page_at(kept) - pages), 0);
    CHECK_EQUAL(status_of(reader), CUT_SHORT);

    CHECK_EQUAL(ftruncate(fd, SIZE), 0);
    CHECK(kept == 0 || has_letters(page_at(kept - 1), USED, keys[kept - 1]));
    CHECK_EQUAL(*page_at(kept), 0);
}
