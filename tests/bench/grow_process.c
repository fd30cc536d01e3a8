/*
 * grow-process CASE N: counts the instructions of work on N mappings, pages or
 * children of a process
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/growth.h"

#define PAGE 4096L
#define SPAN (2L << 20)
#define READ_WRITE (PROT_READ | PROT_WRITE)

static char *area;
static pid_t *children;

static char *map(char *address, long size, int protection)
{
    char *pages = mmap(address, size, protection,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    expect(pages != MAP_FAILED && (!address || pages == address), "mapping");
    return pages;
}

/* Mappings */

/* Neighbours differ, so that they are not joined. */
static void map_anywhere(void)
{
    for (long i = 0; i < count; i++) {
        map(NULL, PAGE, i % 2 ? PROT_READ : READ_WRITE);
    }
}

/* Each is followed by a free page. */
static char *place_of(long index)
{
    return area + 2 * PAGE * scattered(index);
}

static void map_scattered(void)
{
    area = map(NULL, 2 * PAGE * count, PROT_NONE);
    expect(munmap(area, 2 * PAGE * count) == 0, "unmapping");
    for (long i = 0; i < count; i++) {
        map(place_of(i), PAGE, READ_WRITE);
    }
}

static void map_beyond_holes(void)
{
    for (long i = 0; i < count; i++) {
        map(NULL, 2 * PAGE, READ_WRITE);
    }
}

static void touch_mappings(void)
{
    for (long i = 0; i < count; i++) {
        *place_of(i) = 1;
    }
}

static void use_mappings(void)
{
    map_scattered();
    touch_mappings();
}

static void protect_mappings(void)
{
    for (long i = 0; i < count; i++) {
        expect(mprotect(place_of(i), PAGE, PROT_READ) == 0, "protecting");
    }
}

static void unmap_mappings(void)
{
    for (long i = 0; i < count; i++) {
        expect(munmap(place_of(i), PAGE) == 0, "unmapping");
    }
}

/* Pages */

static void write_pages(void)
{
    for (long i = 0; i < count; i++) {
        area[i * PAGE] = 1;
    }
}

static void touch_pages(void)
{
    area = map(NULL, count * PAGE, READ_WRITE);
    write_pages();
}

static void unmap_pages(void)
{
    expect(munmap(area, count * PAGE) == 0, "unmapping");
}

static void touch_spans(void)
{
    area = map(NULL, count * SPAN, READ_WRITE);
    for (long i = 0; i < count; i++) {
        area[scattered(i) * SPAN] = 1;
    }
}

/* Children */

static pid_t start_child(void (*body)(void))
{
    pid_t child = fork();

    expect(child >= 0, "forking");
    if (child == 0) {
        if (body) {
            body();
        }
        _exit(0);
    }
    return child;
}

static int reap(pid_t child)
{
    int status;

    expect(waitpid(child, &status, 0) > 0, "waiting");
    return status;
}

static void fork_once(void)
{
    expect(reap(start_child(NULL)) == 0, "running a child");
}

static void write_pages_in_child(void)
{
    expect(reap(start_child(write_pages)) == 0, "running a child");
}

static void sleep_for_ever(void)
{
    pause();
}

static void allocate_children(void)
{
    children = calloc(count, sizeof(*children));
    expect(children, "allocating");
}

static void start_sleepers(void)
{
    allocate_children();
    for (long i = 0; i < count; i++) {
        children[i] = start_child(sleep_for_ever);
    }
}

static void kill_sleepers(void)
{
    for (long i = 0; i < count; i++) {
        expect(kill(children[scattered(i)], SIGKILL) == 0, "killing");
    }
    for (long i = 0; i < count; i++) {
        expect(reap(-1) == SIGKILL, "ending");
    }

    /* Each server closes their sessions before it opens one for this. */
    fork_once();
}

static void leave_records(void)
{
    allocate_children();
    for (long i = 0; i < count; i++) {
        children[i] = start_child(NULL);
        expect(waitid(P_PID, children[i], &(siginfo_t){ 0 },
                      WEXITED | WNOWAIT) == 0,
               "waiting");
    }
}

static void take_records(void)
{
    for (long i = 0; i < count; i++) {
        expect(reap(children[scattered(i)]) == 0, "running a child");
    }
}

const GrowthCase growth_cases[] = {
    { "map-anywhere", NULL, map_anywhere },
    { "map-scattered", NULL, map_scattered },
    { "map-beyond-holes", map_scattered, map_beyond_holes },
    { "touch-mappings", map_scattered, touch_mappings },
    { "protect-mappings", use_mappings, protect_mappings },
    { "unmap-mappings", use_mappings, unmap_mappings },
    { "fork-mappings", use_mappings, fork_once },
    { "touch-pages", NULL, touch_pages },
    { "touch-spans", NULL, touch_spans },
    { "copy-pages", touch_pages, write_pages_in_child },
    { "unmap-pages", touch_pages, unmap_pages },
    { "fork-processes", NULL, start_sleepers },
    { "kill-processes", start_sleepers, kill_sleepers },
    { "reap-processes", leave_records, take_records },
    { NULL },
};
