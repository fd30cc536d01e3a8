/*
 * execve of an "@=" file (thesis 6.6.3), or of a stack program
 *
 * A VPE cannot move to another kind of PE. So the process stays, with no files
 * and no handlers, as the parent of a VPE there, and ends as that does. If it
 * is killed, its child ends with it.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/await.h"
#include "skerry/stack.h"
#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"

static void find_streams(int streams[STREAM_PORTS])
{
    bool close_on_exec = true;

    for (int fd = 0; fd < STREAM_PORTS; fd++) {
        bool is_kept = file_get_close_on_exec(fd, &close_on_exec) == ERR_NONE &&
                       !close_on_exec;

        streams[fd] = is_kept ? fd : STREAM_CLOSED;
    }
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

/* Returns only an error. */
static Status start_loaded(Vpe *vpe, const char *name, Status loaded)
{
    Status status = loaded ?: vpe_start(vpe);

    if (status != ERR_NONE) {
        vpe_destroy(vpe);
        return status;
    }
    stand_in(vpe, name);
}

static Status become_accelerator(const char *file, const char *name,
                                 char *const arguments[],
                                 const int streams[STREAM_PORTS])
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
    return start_loaded(&vpe, name,
                        accelerator_load(&vpe, &description, streams));
}

static Status become_stack_program(const char *file, const char *name,
                                   char *const arguments[],
                                   const int streams[STREAM_PORTS])
{
    Vpe vpe;
    Status status = vpe_create(&vpe, name, SEL_QUOTA, &PLACEMENT_STACK_CORE);

    TRY(status == ERR_NO_SUCH_PE ? ERR_NO_STACK_CORE : status);
    status = stack_load(&vpe, file, arguments, streams, vpe_own_id());
    return start_loaded(&vpe, name, status);
}

Status posix_become_stream(const char *file, const char *name,
                           char *const arguments[])
{
    int streams[STREAM_PORTS];
    uint64_t kinds;

    TRY(placement_kinds_for(file, &kinds));
    find_streams(streams);
    return kinds == 1U << PE_STACK
               ? become_stack_program(file, name, arguments, streams)
               : become_accelerator(file, name, arguments, streams);
}
