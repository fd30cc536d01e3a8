/*
 * census: counts what is in use in the whole machine, to find leaks
 *
 * `census save` notes the counts in a file, and `census check` fails unless
 * they come back to those. Both print them. Run it with @spm: there it takes
 * the same each time, and nothing of the pager's. The shell and the pager open
 * a session each when they first need it, so run a pipeline before `save`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "abi/layout.h"
#include "skerry/pager.h"
#include "skerry/syscall.h"

#define SAVED "/tmp/census"

/* Orphans end, and servers release things, in their own time. */
#define FIRST_PAUSE MILLISECONDS
#define LAST_PAUSE (20 * SECONDS)

enum {
    KERNEL_FRAMES,
    OBJECTS,
    VPES,
    PAGER_FRAMES,
    BLOCKS,
    INODES,
    COUNTS
};

static const char *const names[COUNTS] = {
    "kernel-frames", "objects", "vpes", "pager-frames", "blocks", "inodes",
};

typedef struct Census {
    uint64_t used[COUNTS];
} Census;

static void add_volume(Census *census, const char *path)
{
    struct statfs volume;

    if (statfs(path, &volume) != 0) {
        err(2, "%s", path);
    }
    census->used[BLOCKS] += volume.f_blocks - volume.f_bfree;
    census->used[INODES] += volume.f_files - volume.f_ffree;
}

static Census take_census(void)
{
    Census census = { 0 };
    QuotaInfo machine;
    PagerUsage pager;

    add_volume(&census, "/");
    add_volume(&census, "/home");
    if (pager_usage(PAGER_OWN_SPACE, &pager) ||
        SYSCALL_QUERY(inspect_machine, &machine, .quota = SEL_QUOTA)) {
        errx(2, "cannot inspect the machine");
    }
    census.used[KERNEL_FRAMES] = machine.used.memory / LAYOUT_PAGE_SIZE;
    census.used[OBJECTS] = machine.used.objects;
    census.used[VPES] = machine.used.vpes;
    census.used[PAGER_FRAMES] = (pager.total - pager.free) / LAYOUT_PAGE_SIZE;
    return census;
}

static void print_census(FILE *stream, const Census *census)
{
    for (unsigned i = 0; i < COUNTS; i++) {
        (void)fprintf(stream, "%s=%lu%c", names[i], census->used[i],
                      i + 1 < COUNTS ? ' ' : '\n');
    }
}

static bool exceeds(const Census *now, const Census *saved)
{
    for (unsigned i = 0; i < COUNTS; i++) {
        if (now->used[i] > saved->used[i]) {
            return true;
        }
    }
    return false;
}

/* Each use of the file ends before the count, so that its window is no part. */
static void access_file(Census *census, int flags)
{
    int fd = open(SAVED, flags, 0600);
    ssize_t count = flags == O_RDONLY ? read(fd, census, sizeof(*census))
                                      : write(fd, census, sizeof(*census));

    if (count != sizeof(*census) || close(fd) != 0) {
        err(2, SAVED);
    }
}

static int save(void)
{
    Census before = { 0 };
    Census now = before;

    access_file(&now, O_WRONLY | O_CREAT);
    do {
        before = now;
        (void)clock_sleep(10 * FIRST_PAUSE);
        now = take_census();
    } while (memcmp(&before, &now, sizeof(now)) != 0);
    access_file(&now, O_WRONLY);
    print_census(stdout, &now);
    return 0;
}

static int check(void)
{
    Census saved;
    Census now;

    access_file(&saved, O_RDONLY);
    for (uint64_t pause = FIRST_PAUSE; pause < LAST_PAUSE; pause *= 2) {
        (void)clock_sleep(pause);
        now = take_census();
        if (!exceeds(&now, &saved)) {
            print_census(stdout, &now);
            return 0;
        }
    }
    warnx("there is a leak; before and after:");
    print_census(stderr, &saved);
    print_census(stderr, &now);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "save") == 0) {
        return save();
    }
    if (argc == 2 && strcmp(argv[1], "check") == 0) {
        return check();
    }
    errx(2, "usage: census save|check");
}
