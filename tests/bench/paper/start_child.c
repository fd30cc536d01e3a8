/*
 * start-child-N: vpe_run and vpe_exec of a program with N MiB of data
 *
 * Each region lasts from before the VPE's creation until the child runs (thesis
 * 5.13.5). With an argument, this program is the child of vpe_exec.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "skerry/capability.h"
#include "tests/bench/expect.h"
#include "tests/bench/paper/child.h"
#include "tests/bench/region.h"

#define LAST ((unsigned long)DATA_MIB << 20)

enum {
    IN_THE_FILE = 1,
    IN_THE_PARENT
};

static volatile char data[LAST + 1] = { [LAST] = IN_THE_FILE };

static int arrive(void *region)
{
    region_end(region);
    return data[LAST] != IN_THE_PARENT;
}

static void run(const char *region)
{
    Vpe child;

    for (unsigned long at = 0; at <= LAST; at += LAYOUT_PAGE_SIZE) {
        data[at] = IN_THE_PARENT;
    }
    region_begin(region);
    expect_done(vpe_create(&child, "child", SEL_QUOTA, NULL), "creating");
    expect_done(vpe_run(&child, arrive, (void *)region), "cloning");
    child_await(&child);
}

static void exec(const char *region, char *path)
{
    Vpe child;

    region_begin(region);
    expect_done(vpe_create(&child, "child", SEL_QUOTA, NULL), "creating");
    expect_done(
        vpe_exec(&child, path, (char *[]){ path, (char *)region, NULL }, NULL),
        "loading");
    child_await(&child);
}

int main(int argc, char **argv)
{
    if (argc == 2) {
        region_end(argv[1]);
        return data[LAST] != IN_THE_FILE;
    }
    exec("warm-up", argv[0]);
    exec("vpe_exec", argv[0]);
    run("warm-up");
    run("vpe_run");
    return 0;
}
