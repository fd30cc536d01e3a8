/*
 * Waiting for children
 *
 * The process server keeps their records. No child is ever stopped or
 * continued, and none dumps core.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/wait.h>

#include "skerry/process.h"
#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"

#define COMMON_OPTIONS \
    (WNOHANG | WSTOPPED | WCONTINUED | __WNOTHREAD | __WALL | __WCLONE)

/* `id` and `flags` are for process_wait, and `options` are Linux's. */
typedef struct Selection {
    uint32_t id;
    unsigned flags;
    unsigned options;
} Selection;

/* Without WEXITED, the only news that there can be is that no child is left. */
static Status look(const Selection *selection, VpeInfo *child)
{
    unsigned flags = selection->flags | PROCESS_NO_BLOCK;
    Status status;

    if (selection->options & WEXITED) {
        return process_wait(selection->id, flags, child);
    }
    status = process_wait(selection->id, flags | PROCESS_KEEP_RECORD, child);
    return status == ERR_NONE ? ERR_NO_PROCESS : status;
}

static Status await_child(const Selection *selection, VpeInfo *child)
{
    if (selection->options & WNOHANG) {
        return look(selection, child);
    }
    for (;;) {
        PosixWait wait = { .deadline = NO_TIME_LIMIT };
        Status status;

        if (!(selection->options & WEXITED) || !posix_may_block()) {
            wait.key = posix_watch_children();
        }
        if (!wait.key && (selection->options & WEXITED)) {
            return process_wait(selection->id, selection->flags, child);
        }
        status = look(selection, child);
        if (status != ERR_WOULD_BLOCK) {
            return status;
        }

        /* Linux prefers a child's end to the SIGCHLD that tells of it. */
        if (posix_wait(&wait) == ERR_INTERRUPTED) {
            status = look(selection, child);
            return status == ERR_WOULD_BLOCK ? ERR_INTERRUPTED : status;
        }
    }
}

/* Gives the child's id, zero if WNOHANG found none, or an error. */
static long find_child(const Selection *selection, VpeInfo *child,
                       struct rusage *usage)
{
    Status status = ERR_NO_PROCESS;

    /* Every child ends with SIGCHLD, so none is what Linux calls a clone. */
    if ((selection->options & (__WCLONE | __WALL)) != __WCLONE) {
        status = await_child(selection, child);
    }
    if (status == ERR_NO_PROCESS || status == ERR_NO_SERVICE) {
        return -ECHILD;
    }
    if (status != ERR_NONE) {
        return status == ERR_WOULD_BLOCK ? 0 : posix_error(status);
    }
    pipes_catch_up();
    if (usage) {
        long result =
            posix_copy_out(usage, &(struct rusage){ 0 }, sizeof(*usage));

        return result ?: child->id;
    }
    return child->id;
}

static bool has_exited(const VpeInfo *child)
{
    return child->exit.cause == EXIT_CAUSE_EXITED;
}

long linux_wait4(int process, int *status, unsigned options,
                 struct rusage *usage)
{
    Selection selection = { process, 0, options | WEXITED };
    VpeInfo child;
    long id;

    if (options & ~COMMON_OPTIONS) {
        return -EINVAL;
    }
    if (process == INT32_MIN) {
        return -ESRCH;
    }
    if (process == -1) {
        selection.id = PROCESS_ANY;
    } else if (process <= 0) {
        selection.id = -process;
        selection.flags = PROCESS_GROUP;
    }
    id = find_child(&selection, &child, usage);
    if (id > 0 && status) {
        int word = vpe_exit_number(&child.exit) << (has_exited(&child) ? 8 : 0);

        return posix_copy_out(status, &word, sizeof(word)) ?: id;
    }
    return id;
}

static bool select_children(unsigned type, int id, Selection *selection)
{
    selection->id = type == P_ALL ? PROCESS_ANY : id;
    selection->flags = (type == P_PGID ? PROCESS_GROUP : 0) |
                       (selection->options & WNOWAIT ? PROCESS_KEEP_RECORD : 0);
    return type == P_ALL || (type == P_PID && id > 0) ||
           (type == P_PGID && id >= 0);
}

long linux_waitid(unsigned type, int id, siginfo_t *result, unsigned options,
                  struct rusage *usage)
{
    Selection selection = { .options = options };
    siginfo_t info = { 0 };
    VpeInfo child;
    long found;

    if ((options & ~(COMMON_OPTIONS | WEXITED | WNOWAIT)) ||
        !(options & (WEXITED | WSTOPPED | WCONTINUED)) ||
        !select_children(type, id, &selection)) {
        return -EINVAL;
    }
    found = find_child(&selection, &child, usage);
    if (found < 0) {
        return found;
    }
    if (found > 0) {
        info.si_signo = SIGCHLD;
        info.si_code = has_exited(&child) ? CLD_EXITED : CLD_KILLED;
        info.si_pid = (int)found;
        info.si_status = vpe_exit_number(&child.exit);
    }
    return result ? posix_copy_out(result, &info, sizeof(info)) : 0;
}
