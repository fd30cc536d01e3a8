/*
 * entangled ROUNDS [PROCESS]: a native program that calls exec in the midst of
 * its work
 *
 * Each round leaves gates on its endpoints, a child VPE, a wait for a process
 * and a mount to the next, which is this program again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/process.h"
#include "skerry/vfs.h"
#include "spawner.h"

#define CHECK_OK(call) CHECK((errno = (int)(call)) == ERR_NONE)

static int sleep_as_vpe(void *unused)
{
    sleep_for_ever();
}

static pid_t begin_work(void)
{
    static ProcessWait wait;
    static Request watch;
    static Notice notice;
    static Vpe child;
    ReceiveGate receiver;
    SendGate sender;

    CHECK_OK(receive_gate_create(&receiver, 2, 8));
    CHECK_OK(receive_gate_activate(&receiver));
    CHECK_OK(send_gate_create(&sender, &receiver, 0, 1));
    CHECK_OK(send_gate_send(&sender, "unread", 7));
    CHECK_OK(vpe_create(&child, "owned", SEL_QUOTA, NULL));
    CHECK_OK(vpe_run(&child, sleep_as_vpe, NULL));
    watch = (Request){ .reply = &notice, .capacity = sizeof(notice) };
    CHECK_OK(request_watch(&watch, child.selector));

    pid_t process = start_child(sleep_for_ever);

    CHECK_OK(process_wait_begin(&wait, PROCESS_ANY));
    CHECK_OK(vfs_mount_directory("/mounted", "/etc", true));
    return process;
}

/* The process is still its child. The VPE that it owned is gone. */
static void clear_up(pid_t process)
{
    VpeInfo info;

    CHECK(access("/mounted/passwd", F_OK) == 0);
    CHECK_OK(vfs_unmount("/mounted"));
    CHECK(kill(process, SIGKILL) == 0);
    CHECK_OK(process_wait(PROCESS_ANY, 0, &info));
    CHECK(process_wait(PROCESS_ANY, 0, &info) == ERR_NO_PROCESS);
}

int main(int argc, char **argv)
{
    long rounds = strtol(argv[1], NULL, 10);
    char rest[24];
    char process[24];

    if (argc > 2) {
        clear_up((pid_t)strtol(argv[2], NULL, 10));
    }
    if (rounds > 0) {
        CHECK(snprintf(process, sizeof(process), "%d", begin_work()) > 0);
        CHECK(snprintf(rest, sizeof(rest), "%ld", rounds - 1) > 0);
        CHECK(execv(SELF, WORDS(argv[0], rest, process)) == 0);
    }
    puts("untangled");
    return 0;
}
