/*
 * start-process MILLISECONDS PROGRAM: starts a program and waits for it
 *
 * The child gets what the shell gives a command: the standard streams, the
 * mounts, and sessions with the servers.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/process.h"
#include "skerry/vfs.h"
#include "tests/bench/expect.h"
#include "tests/bench/measure.h"

static char **arguments;

static Status run_to_end(VpeInfo *info)
{
    const Inheritance inheritance = {
        .flags = INHERIT_FILES | INHERIT_MOUNTS | INHERIT_SERVICES,
    };
    Vpe vpe;

    TRY(process_create(&vpe, "child", PROCESS_NEW_JOB, NULL));
    TRY(vpe_load(&vpe, arguments[0], arguments, NULL));
    TRY(vfs_bequeath(&vpe, &inheritance));
    TRY(process_give_session(&vpe));
    TRY(process_start(&vpe));
    return process_wait(vpe.info.id, 0, info);
}

static unsigned long run_program(void)
{
    VpeInfo info;

    expect(run_to_end(&info) == ERR_NONE && vpe_exit_status(&info.exit) == 0,
           "running the program");
    return 1;
}

int main(int argc, char **argv)
{
    expect(argc == 3, "usage: start-process MILLISECONDS PROGRAM");
    arguments = argv + 2;
    measure(run_program, argv[1]);
    return 0;
}
