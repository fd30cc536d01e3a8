/*
 * execve of an "@=" file (thesis 6.6.3)
 *
 * A VPE cannot move from a core to an accelerator. So the process stays, with
 * no files and no handlers, as the parent of the accelerator's VPE, and ends as
 * that does. If it is killed, its child ends with it.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/accelerator.h"
#include "skerry/await.h"
#include "userland/posix/internal.h"
#include "userland/posix/programs.h"

static Status load_and_start(Vpe *vpe,
                             const AcceleratorDescription *description)
{
    bool close_on_exec = true;
    int streams[STREAM_PORTS];

    for (int fd = 0; fd < STREAM_PORTS; fd++) {
        bool is_kept = file_get_close_on_exec(fd, &close_on_exec) == ERR_NONE &&
                       !close_on_exec;

        streams[fd] = is_kept ? fd : STREAM_CLOSED;
    }
    TRY(accelerator_load(vpe, description, streams));
    return vpe_start(vpe);
}

/* An alarm outlasts an exec. The process server sees to all other signals. */
static void await_end(Vpe *vpe, const StartSignals *signals)
{
    bool rings = signals->alarm.due != NO_TIME_LIMIT &&
                 !((signals->ignored | signals->blocked) & SIGNAL_BIT(SIGALRM));
    Await events[] = {
        { AWAIT_VPE, .vpe = vpe },
        { rings ? AWAIT_TIME : AWAIT_NOTHING, .time = signals->alarm.due },
    };
    Status status;

    do {
        status = await_any(events, LENGTH_OF(events), NO_TIME_LIMIT);
    } while (status == ERR_INTERRUPTED);
    if (!events[0].happened || events[0].status != ERR_NONE) {
        vpe_exit_by_signal(events[1].happened ? SIGALRM : SIGKILL);
    }
}

static _Noreturn void stand_in(Vpe *vpe, const char *name)
{
    StartSignals signals;

    posix_leave_program(name, &signals);
    for (int fd = 0; fd < FILE_MAX_DESCRIPTORS; fd++) {
        (void)file_close(fd);
    }
    await_end(vpe, &signals);

    int number = vpe_exit_number(&vpe->info.exit);
    if (vpe->info.exit.cause != EXIT_CAUSE_EXITED) {
        vpe_exit_by_signal(number);
    }
    vpe_exit(number);
}

Status posix_become_stream(const char *file, const char *name,
                           char *const arguments[])
{
    AcceleratorDescription description;
    Placement placement;
    Vpe vpe;

    TRY(accelerator_describe(file, &description));
    for (; *arguments; arguments++) {
        TRY(accelerator_add_option(&description, *arguments));
    }
    TRY(accelerator_find(description.name, PE_STREAM, &placement));
    TRY(vpe_create(&vpe, name, SEL_QUOTA, &placement));

    Status status = load_and_start(&vpe, &description);
    if (status != ERR_NONE) {
        vpe_destroy(&vpe);
        return status;
    }
    stand_in(&vpe, name);
}
