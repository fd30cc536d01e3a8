/*
 * A process among others: its parent, its group and session, and `kill`
 *
 * The process server knows all of these, and decides who may signal whom. A
 * program in a plain VPE is no process of the server's. It is alone in its
 * group, and can signal only itself and the processes that it has created.
 *
 * SPDX-License-Identifier: MIT
 */

#include <asm/ioctls.h>

#include "skerry/file.h"
#include "userland/lib/internal.h"
#include "userland/posix/internal.h"

static bool is_unknown(Status status)
{
    return status == ERR_NO_PROCESS || status == ERR_NO_SERVICE;
}

/* The server does not know the first shell, the servers, or any plain VPE. */
static bool is_other_vpe(int id)
{
    ScheduleInfo info;

    return SYSCALL_QUERY(list_schedule, &info, .quota = SEL_QUOTA, .id = id) ==
               ERR_NONE &&
           info.state != RUN_ENDED;
}

static Status describe(int process, ProcessRelations *relations)
{
    bool is_self = posix_is_self(process);
    Status status = process_describe(is_self ? 0 : process, relations);

    if (!is_unknown(status)) {
        return status;
    }
    *relations = (ProcessRelations){
        .group = is_self ? vpe_own_id() : (uint32_t)process,
        .session = PROCESS_INIT,
    };
    return is_self || is_other_vpe(process) ? ERR_NONE : ERR_NO_PROCESS;
}

long linux_getppid(void)
{
    ProcessRelations relations;

    return describe(0, &relations) == ERR_NONE && relations.parent
               ? relations.parent
               : vpe_parent_id();
}

long linux_getpgid(int process)
{
    ProcessRelations relations;

    TRY_NATIVE(describe(process, &relations));
    return relations.group;
}

long linux_getpgrp(void)
{
    return linux_getpgid(0);
}

long linux_getsid(int process)
{
    ProcessRelations relations;

    TRY_NATIVE(describe(process, &relations));
    return relations.session;
}

long linux_setpgid(int process, int group)
{
    Status status;

    if (group < 0 || (group == 0 && process < 0)) {
        return -EINVAL;
    }
    status = process_request(PROCESS_SET_GROUP, process, group);
    if (is_unknown(status) && posix_is_self(process)) {
        return posix_is_self(group) ? 0 : -EPERM;
    }
    return is_unknown(status) ? -ESRCH : posix_result(status);
}

long linux_setsid(void)
{
    Status status = process_request(PROCESS_NEW_SESSION, 0, 0);

    if (is_unknown(status)) {
        return -EPERM;
    }
    return status == ERR_NONE ? linux_getpid() : posix_error(status);
}

static long signal_self(int signal)
{
    SignalOrigin origin = { .code = SI_USER, .process = (int)linux_getpid() };

    if (signal != 0 && posix_signal_stops(signal)) {
        return posix_missing_case();
    }
    if (signal != 0) {
        posix_send_self(signal, &origin);
    }
    return 0;
}

static long kill_result(Status status)
{
    if (is_unknown(status)) {
        return -ESRCH;
    }
    return status == ERR_NOT_SUPPORTED ? posix_missing_case()
                                       : posix_result(status);
}

static long signal_one(int process, int signal)
{
    Status status = process_kill(process, signal, 0);

    return is_unknown(status) && is_other_vpe(process) ? -EPERM
                                                       : kill_result(status);
}

/* The caller has its own share of the signal before the call returns. */
static long signal_group(int group, int signal)
{
    Status status = process_kill(group, signal, PROCESS_GROUP);

    if (is_unknown(status) && (group == 0 || group == linux_getpgrp())) {
        return signal_self(signal);
    }
    posix_take_signals();
    return kill_result(status);
}

/* As in Linux, a process that may not be signalled is no error here. */
static long signal_everyone(int signal)
{
    Status status = process_kill(PROCESS_ANY, signal, PROCESS_EVERYONE);

    return is_unknown(status) || status == ERR_NOT_PERMITTED
               ? 0
               : kill_result(status);
}

long linux_kill(int process, int signal)
{
    if (signal < 0 || signal > LINUX_SIGNALS) {
        return -EINVAL;
    }
    if (process > 0 && posix_is_self(process)) {
        return signal_self(signal);
    }
    if (process > 0) {
        return signal_one(process, signal);
    }
    if (process == INT32_MIN) {
        return -ESRCH;
    }
    return process == -1 ? signal_everyone(signal)
                         : signal_group(-process, signal);
}

static long set_foreground(const int *group)
{
    TRY_NATIVE(posix_check_in(group, sizeof(*group)));
    if (*group < 0) {
        return -EINVAL;
    }
    return posix_result(process_request(PROCESS_SET_FOREGROUND, 0, *group));
}

long posix_control_jobs(int fd, unsigned request, void *argument)
{
    ProcessRelations relations;

    TRY_NATIVE(terminal_get_modes(fd, &(TerminalModes){ 0 }));

    /* The terminal stays with the session that all begin in. */
    if (request == TIOCSCTTY) {
        return -EPERM;
    }
    TRY_NATIVE(describe(0, &relations));
    if (!relations.foreground) {
        return -ENOTTY;
    }
    switch (request) {
    case TIOCGPGRP:
        return posix_copy_out(argument, &relations.foreground, sizeof(int));
    case TIOCGSID:
        return posix_copy_out(argument, &relations.session, sizeof(int));
    case TIOCSPGRP:
        return set_foreground(argument);
    default:
        return posix_result(process_request(PROCESS_LEAVE_TERMINAL, 0, 0));
    }
}
