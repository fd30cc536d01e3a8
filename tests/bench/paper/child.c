/*
 * Children that run a function of their parent, at the two ends of a pipe
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/paper/child.h"

#include "skerry/capability.h"
#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "tests/bench/expect.h"
#include "tests/bench/region.h"
#include "util/macros.h"

void child_await(Vpe *child)
{
    char end[VPE_DESCRIPTION_SIZE];

    expect_done(vpe_wait(child), "waiting for a child");
    expect(vpe_exit_status(&child->info.exit) == 0,
           vpe_describe_exit(&child->info, end, sizeof(end)));
    vpe_destroy(child);
}

/* The child becomes the only holder of its end, and so may keep its windows. */
static Status child_prepare(Vpe *child, InheritedFile end,
                            VpeFunction *function)
{
    const InheritedFile files[] = {
        end,
        { .child = FD_ERROR, .parent = FD_ERROR },
    };

    TRY(vfs_bequeath(child, &(Inheritance){ .flags = INHERIT_MOUNTS,
                                            .files = files,
                                            .file_count = LENGTH_OF(files) }));
    TRY(vpe_load_clone(child, function, NULL));
    return file_close(end.parent);
}

static Status children_prepare(Vpe children[2], const Placement *placement,
                               VpeFunction *writer, VpeFunction *reader)
{
    InheritedFile output = { .child = FD_OUTPUT };
    InheritedFile input = { .child = FD_INPUT };

    TRY(pipe_create(0, &input.parent, &output.parent));
    TRY(vpe_create(&children[0], "writer", SEL_QUOTA, placement));
    TRY(vpe_create(&children[1], "reader", SEL_QUOTA, placement));
    TRY(child_prepare(&children[0], output, writer));
    return child_prepare(&children[1], input, reader);
}

void children_pipe(const char *region, const Placement *placement,
                   VpeFunction *writer, VpeFunction *reader)
{
    Vpe children[2];

    expect_done(children_prepare(children, placement, writer, reader),
                "creating the children");
    region_begin(region);
    expect_done(vpe_start(&children[1]), "starting the reader");
    expect_done(vpe_start(&children[0]), "starting the writer");
    child_await(&children[0]);
    child_await(&children[1]);
    region_end(region);
}
