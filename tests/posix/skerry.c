/*
 * Where Skerry differs from Linux: calls that it lacks, and a full scratchpad
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "probe.h"

/* Linux lets root undo it, and a test on the host may begin with any value. */
static void niceness_only_rises(void)
{
    CHECK(getpriority(PRIO_PROCESS, 0) == 0);
    CHECK(setpriority(PRIO_PROCESS, getpid(), 2) == 0);
    CHECK(nice(3) == 5 && getpriority(PRIO_PROCESS, getpid()) == 5);
    FAILS(setpriority(PRIO_PROCESS, 0, 4), EACCES);
    FAILS(setpriority(PRIO_PROCESS, 0, -100), EACCES);
    CHECK(getpriority(PRIO_PROCESS, 0) == 5);
    CHECK(setpriority(PRIO_PROCESS, 0, 100) == 0);
    CHECK(getpriority(PRIO_PROCESS, 0) == 19);
    FAILS(getpriority(PRIO_PROCESS, getppid()), ENOSYS);
    FAILS(setpriority(PRIO_USER, 0, 19), ENOSYS);
    FAILS(getpriority(3, 0), EINVAL);
}

void probe_skerry(void)
{
    int fd = make_file("file", "text");

    FAILS(syscall(SYS_mount, 0, 0, 0, 0, 0), ENOSYS);
    FAILS(fcntl(fd, F_SETLEASE, F_WRLCK), ENOSYS);
    FAILS(raise(SIGSTOP), ENOSYS);
    CHECK(close(fd) == 0);
    niceness_only_rises();
}

static char *map(size_t size)
{
    return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                -1, 0);
}

static void every_free_page_can_be_had_and_no_more(void)
{
    size_t room = free_memory();
    void **last = NULL;
    long program_break = syscall(SYS_brk, 0);

    for (size_t size = 1024 * MIB; size >= PAGE; size /= 2) {
        for (size_t *pages; (pages = (size_t *)map(size)) != MAP_FAILED;) {
            pages[0] = (size_t)last;
            pages[1] = size;
            last = (void **)pages;
        }
        CHECK(errno == ENOMEM);
    }
    CHECK(free_memory() == 0);
    CHECK(syscall(SYS_brk, program_break + PAGE) == program_break);

    while (last) {
        void **before = last[0];

        CHECK(munmap(last, (size_t)last[1]) == 0);
        last = before;
    }
    CHECK(free_memory() == room);
}

/* There is no room for the old and the new side by side. */
static void one_mapping_can_grow_to_fill_the_scratchpad(void)
{
    size_t room = free_memory();
    char *pages = map(2 * MIB);

    CHECK(pages != MAP_FAILED);
    pages[0] = 'a';
    pages[2 * MIB - 1] = 'z';
    FAILS(mremap(pages, 2 * MIB, room + PAGE, MREMAP_MAYMOVE), ENOMEM);

    char *grown = mremap(pages, 2 * MIB, room - MIB, MREMAP_MAYMOVE);
    CHECK(grown != MAP_FAILED && grown[0] == 'a' && grown[2 * MIB - 1] == 'z');
    CHECK(pages > grown && pages < grown + room - MIB && pages[0] == 0);
    CHECK(munmap(grown, room - MIB) == 0 && free_memory() == room);
}

static void what_needs_a_pager_is_refused(void)
{
    int fd = make_file("file", "text");
    char *pages = map(PAGE);

    FAILS(mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0), ENODEV);
    FAILS(madvise(pages, PAGE, MADV_DONTNEED), ENOSYS);
    CHECK(munmap(pages, PAGE) == 0 && close(fd) == 0);
}

void probe_scratchpad(void)
{
    what_needs_a_pager_is_refused();
    every_free_page_can_be_had_and_no_more();
    one_mapping_can_grow_to_fill_the_scratchpad();
}
