/*
 * fork, vfork, and clone for a new process
 *
 * The child is a process of the process server's, with a copy-on-write clone of
 * the address space (thesis 5.12.4) and clones of the sessions for its files.
 *
 * Two VPEs do not share one space. So for vfork the parent waits, and gets the
 * pages that the child has written when that calls exec or exits: by such a
 * write, posix_spawn and BusyBox tell the parent that the exec has failed.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/sched.h>

#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"
#include "userland/posix/memory/ranges.h"
#include "userland/posix/process/programs.h"
#include "userland/posix/thread/thread.h"

#define KNOWN_FLAGS                                                          \
    (CSIGNAL | CLONE_VM | CLONE_VFORK | CLONE_SETTLS | CLONE_PARENT_SETTID | \
     CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID)

typedef struct Fork {
    unsigned long flags;
    uint64_t stack;
    int *child_id;
    uint64_t tls;
    Vpe vpe;
} Fork;

/* What a child owes its parent until it calls exec */
static struct {
    unsigned long flags; /* of the clone call; zero if there was none */
    uint64_t parent_stack;
    uint64_t space_changes; /* at the fork */
} debt;

bool posix_check_pager(const char *call)
{
    static bool has_complained;

    if (!START_INFO->header.pager_endpoint && !has_complained) {
        has_complained = true;
        posix_complain(call,
                       "this core has no pager, which fork and exec need");
    }
    return START_INFO->header.pager_endpoint;
}

/* The child */

static int continue_in_child(void *argument)
{
    const Fork *fork = argument;
    Frame *frame = posix_frame();

    selector_disown(fork->vpe.selector, CHILD_CAPS);
    vfs_continue_clone();
    debt.flags = fork->flags;
    debt.parent_stack = frame->rsp;
    debt.space_changes = posix_space_changes;

    /* As in Linux, a bad pointer is no error. */
    if ((fork->flags & CLONE_CHILD_SETTID) &&
        posix_check_out(fork->child_id, sizeof(int)) == ERR_NONE) {
        *fork->child_id = (int)vpe_own_id();
    }
    linux_set_tid_address(fork->flags & CLONE_CHILD_CLEARTID ? fork->child_id
                                                             : NULL);
    if (fork->flags & CLONE_SETTLS) {
        posix_set_fs_base(fork->tls);
    }
    frame->rsp = fork->stack ?: frame->rsp;
    frame->rax = 0;
    posix_resume();
}

/* The layer's own variables describe this VPE, and not the parent's. */
static void give_back(uint64_t start, uint64_t end)
{
    uint64_t before = min_u64(end, posix_layer_data.start);
    uint64_t after = max_u64(start, posix_layer_data.end);

    if (start < before) {
        (void)pager_give_back(start, before - start);
    }
    if (after < end) {
        (void)pager_give_back(after, end - after);
    }
}

void posix_give_back_memory(void)
{
    const Range *stack = ranges_find(debt.parent_stack);
    uint64_t start = LAYOUT_PROGRAM;

    if (!(debt.flags & CLONE_VM)) {
        return;
    }

    /* The heap might lead into mappings that the parent does not have. */
    if (posix_space_changes != debt.space_changes) {
        if (stack) {
            give_back(stack->place.start, stack->place.end);
        }
        return;
    }
    for (const Range *range = ranges_find(start); range;
         range = ranges_find(range->place.end)) {
        if (range->is_internal) {
            give_back(start, range->place.start);
            start = range->place.end;
        }
    }
    give_back(start, LAYOUT_PAGED_END);
}

void posix_release_parent(void)
{
    if (debt.flags) {
        (void)process_release_parent();
    }
}

/* The parent */

/* The child gets sessions of its own, and its record names the terminal. */
static bool is_passed_on(const Grant *grant)
{
    static const char *const withheld[] = { PAGER_SERVICE, PAGER_SESSION_GRANT,
                                            PROCESS_SESSION_GRANT,
                                            TERMINAL_SERVICE };

    for (size_t i = 0; i < LENGTH_OF(withheld); i++) {
        if (strcmp(grant->name, withheld[i]) == 0) {
            return false;
        }
    }
    return true;
}

static Status pass_on_grants(Vpe *vpe)
{
    const Grant *grant;

    for (unsigned index = 0; (grant = grant_at(index)); index++) {
        Status status =
            is_passed_on(grant)
                ? vpe_grant(vpe, grant->name, grant->selector, RIGHTS_ALL)
                : ERR_NONE;

        if (status != ERR_EMPTY_SELECTOR && status != ERR_REVOKED) {
            TRY(status);
        }
    }
    return ERR_NONE;
}

static Status equip_child(Fork *fork)
{
    TRY(pass_on_grants(&fork->vpe));
    TRY(vfs_bequeath_to_clone(&fork->vpe));
    return clone_load(&fork->vpe,
                      PAGER_EAGER | (fork->flags & CLONE_VM ? PAGER_LEND : 0),
                      continue_in_child, fork);
}

static Status start_child(Fork *fork)
{
    VpeInfo own;

    TRY(SYSCALL_QUERY(inspect_vpe, &own, .vpe = SEL_VPE));
    TRY(process_fork(&fork->vpe, own.name));

    Status status = equip_child(fork);
    if (status != ERR_NONE) {
        process_discard(&fork->vpe);
        return status;
    }
    return process_start(&fork->vpe);
}

static bool can_clone(unsigned long flags)
{
    return !(flags & ~KNOWN_FLAGS) && (flags & CSIGNAL) == SIGCHLD &&
           (!(flags & CLONE_VM) || (flags & CLONE_VFORK));
}

long posix_fork(unsigned long flags, uint64_t stack, int *parent_id,
                int *child_id, uint64_t tls)
{
    Fork fork;

    if (!can_clone(flags)) {
        return -EINVAL;
    }
    if ((flags & CLONE_SETTLS) && tls >= LOWER_HALF_END) {
        return -EPERM;
    }
    if (!posix_check_pager("fork")) {
        return posix_missing_case();
    }
    fork.flags = flags;
    fork.stack = stack;
    fork.child_id = child_id;
    fork.tls = tls;

    /* All else that can fail is a quota, or the room in some server. */
    Status status = start_child(&fork);
    if (status != ERR_NONE) {
        return status == ERR_NO_SERVICE || status == ERR_NO_PROCESS ? -EPERM
                                                                    : -EAGAIN;
    }

    int child = (int)fork.vpe.info.id;
    if (flags & CLONE_VFORK) {
        posix_prepare_to_block();
        (void)process_await_release(child);
    }
    if (flags & CLONE_PARENT_SETTID) {
        (void)posix_copy_out(parent_id, &child, sizeof(child));
    }
    return child;
}

long linux_fork(void)
{
    return posix_fork(SIGCHLD, 0, NULL, NULL, 0);
}

long linux_vfork(void)
{
    return posix_fork(CLONE_VM | CLONE_VFORK | SIGCHLD, 0, NULL, NULL, 0);
}
