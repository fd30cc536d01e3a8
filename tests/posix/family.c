/*
 * Waiting, kill, process groups and sessions, as Linux has them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "family.h"
#include "handlers.h"

#define NO_SUCH_PROCESS INT32_MAX

static void exit_with_300(void)
{
    _exit(300);
}

static void fault(void)
{
    _exit(*(volatile int *)bad_pointer);
}

static void trap(void)
{
    __builtin_trap();
}

static void statuses_tell_exits_from_signals(void)
{
    pid_t child = start_child(sleep_for_ever);

    CHECK(kill(child, SIGTERM) == 0 && status_of(child) == SIGTERM);
    CHECK(status_of(start_child(exit_with_300)) == (300 & 0xff) << 8);
    CHECK(status_of(start_child(fault)) == SIGSEGV);
    CHECK(status_of(start_child(trap)) == SIGILL);
    FAILS(wait(NULL), ECHILD);
    FAILS(kill(child, 0), ESRCH);
}

static void a_record_lasts_until_it_is_taken(void)
{
    pid_t child = start_child(sleep_for_ever);
    siginfo_t info = { .si_pid = 1 };
    struct rusage usage;

    CHECK(waitpid(child, NULL, WNOHANG | WUNTRACED) == 0);
    CHECK(waitid(P_ALL, 0, &info, WEXITED | WNOHANG) == 0 && info.si_pid == 0);
    CHECK(kill(child, SIGKILL) == 0);
    CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0);
    CHECK(info.si_signo == SIGCHLD && info.si_pid == child);
    CHECK(info.si_code == CLD_KILLED && info.si_status == SIGKILL);
    CHECK(kill(child, SIGTERM) == 0 && getpgid(child) == getpgrp());
    FAILS(waitpid(child, NULL, __WCLONE), ECHILD);
    CHECK(wait4(0, NULL, 0, &usage) == child);

    child = start_child(exit_with_300);
    CHECK(waitid(P_PGID, getpgrp(), &info, WEXITED) == 0);
    CHECK(info.si_code == CLD_EXITED && info.si_status == (300 & 0xff));
    FAILS(waitpid(child, NULL, WNOHANG), ECHILD);
}

static void bad_arguments_are_refused(void)
{
    FAILS(waitpid(-1, NULL, WNOWAIT), EINVAL);
    FAILS(waitpid(getppid(), NULL, 0), ECHILD);
    FAILS(waitid(P_ALL, 0, NULL, 0), EINVAL);
    FAILS(waitid(P_PID, 0, NULL, WEXITED), EINVAL);
    FAILS(waitpid(start_child(exit_with_300), bad_pointer, 0), EFAULT);
    FAILS(kill(getpid(), 65), EINVAL);
    FAILS(kill(NO_SUCH_PROCESS, 0), ESRCH);
    FAILS(kill(-NO_SUCH_PROCESS, 0), ESRCH);
    FAILS(getpgid(NO_SUCH_PROCESS), ESRCH);
    FAILS(setpgid(0, -1), EINVAL);
    FAILS(setpgid(0, NO_SUCH_PROCESS), EPERM);
    FAILS(setpgid(getppid(), 0), ESRCH);
    FAILS(tcgetpgrp(make_pipe()[0]), ENOTTY);
}

static void a_group_is_signalled_and_awaited_as_one(void)
{
    pid_t leader = start_child(sleep_for_ever);
    pid_t member = start_child(sleep_for_ever);
    pid_t outsider = start_child(sleep_for_ever);
    int status;

    CHECK(setpgid(leader, 0) == 0 && setpgid(member, leader) == 0);
    CHECK(getpgid(member) == leader && getpgid(outsider) == getpgrp());
    CHECK(getsid(member) == getsid(0) && kill(-leader, SIGUSR1) == 0);
    for (int i = 0; i < 2; i++) {
        pid_t ended = waitpid(-leader, &status, 0);

        CHECK((ended == leader || ended == member) && status == SIGUSR1);
    }
    FAILS(waitpid(-leader, NULL, 0), ECHILD);
    CHECK(kill(outsider, SIGKILL) == 0 && status_of(outsider) == SIGKILL);
}

static void begin_a_session(void)
{
    pid_t old_group = getpgrp();
    pid_t child;

    CHECK(setsid() == getpid());
    CHECK(getsid(0) == getpid() && getpgrp() == getpid());
    FAILS(setsid(), EPERM);
    FAILS(setpgid(0, 0), EPERM);

    child = start_child(sleep_for_ever);
    FAILS(setpgid(child, old_group), EPERM);
    handle(SIGHUP, note, 0);
    CHECK(kill(0, SIGHUP) == 0 && calls > 0 && last_info.si_pid == getpid());
    CHECK(status_of(child) == SIGHUP);
}

static const int *channel;

static void report_new_parent(void)
{
    pid_t parent;

    while ((parent = getppid()) == first_parent) {
        usleep(100);
    }
    _exit(write(channel[1], &parent, sizeof(parent)) < 0);
}

static void leave_an_orphan(void)
{
    start_child(report_new_parent);
}

/* On Linux, some process between may have asked for the orphans. */
static void an_orphan_gets_a_new_parent(void)
{
    pid_t parent;

    channel = make_pipe();
    CHECK(status_of(start_child(leave_an_orphan)) == 0);
    CHECK(read(channel[0], &parent, sizeof(parent)) == sizeof(parent));
    CHECK(parent == 1 || !is_skerry());
    FAILS(wait(NULL), ECHILD);
}

static void pester_parent(void)
{
    while (kill(first_parent, SIGUSR1) == 0) {
        usleep(1000);
    }
    _exit(1);
}

static void signal_parent_once(void)
{
    usleep(1000);
    _exit(kill(first_parent, SIGUSR1));
}

static void a_handler_interrupts_a_wait_unless_it_restarts(void)
{
    pid_t child;

    handle(SIGUSR1, note, 0);
    child = start_child(pester_parent);
    FAILS(wait(NULL), EINTR);
    CHECK(calls > 0 && last_info.si_pid == child);
    handle(SIGUSR1, note, SA_RESTART);
    CHECK(kill(child, SIGKILL) == 0 && status_of(child) == SIGKILL);

    child = start_child(signal_parent_once);
    CHECK(status_of(child) == 0 && calls > 0 && last_info.si_pid == child);
}

static void a_childs_end_does_not_interrupt_the_wait_for_it(void)
{
    pid_t child;

    handle(SIGCHLD, note, 0);
    child = start_child(exit_with_300);
    CHECK(wait(NULL) == child && calls > 0 && last_info.si_pid == child);
    CHECK(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

static void await_a_signal(void)
{
    while (calls == 0) {
        usleep(100);
    }
    _exit(last_info.si_pid != getppid());
}

/* The signal may arrive before the child has run at all. */
static void a_child_handles_what_its_parent_did(void)
{
    pid_t child;

    handle(SIGUSR2, note, 0);
    child = start_child(await_a_signal);
    CHECK(kill(child, SIGUSR2) == 0 && status_of(child) == 0);
}

static void ignored_children_leave_no_record(void)
{
    pid_t child;

    CHECK(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    start_child(exit_with_300);
    FAILS(wait(NULL), ECHILD);
    for (child = start_child(exit_with_300); kill(child, 0) == 0;) {
        usleep(100);
    }
    CHECK(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
    CHECK(status_of(start_child(exit_with_300)) != 0);
}

static void *await_the_killed(void *child)
{
    CHECK(status_of(*(pid_t *)child) == SIGKILL);
    return NULL;
}

static void threads_wait_for_different_children(void)
{
    pid_t children[] = { start_child(sleep_for_ever),
                         start_child(sleep_for_ever) };
    pthread_t threads[2];

    for (int i = 0; i < 2; i++) {
        threads[i] = start_thread(await_the_killed, &children[i]);
    }
    usleep(1000);
    for (int i = 2; i-- > 0;) {
        CHECK(kill(children[i], SIGKILL) == 0);
        join(threads[i]);
    }
}

static void ids_and_limits_can_be_set_to_what_they_are(void)
{
    uid_t real;
    uid_t effective;
    uid_t saved;
    struct rlimit limit;

    CHECK(getresuid(&real, &effective, &saved) == 0 && real == getuid());
    CHECK(setresuid(-1, effective, saved) == 0 && setuid(real) == 0);
    CHECK(setgid(getgid()) == 0 && setregid(-1, getegid()) == 0);
    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
    FAILS(setrlimit(RLIMIT_NOFILE, &((struct rlimit){ 2, 1 })), EINVAL);
}

static const int *shared_pipe;

static void read_a_byte(void)
{
    char byte = 0;

    _exit(read(shared_pipe[0], &byte, 1) == 1 ? byte : 0);
}

static void a_reader_that_is_killed_takes_nothing(void)
{
    shared_pipe = make_pipe();

    pid_t first = start_child(read_a_byte);
    CHECK(usleep(2000) == 0);

    pid_t second = start_child(read_a_byte);
    CHECK(kill(first, SIGKILL) == 0 && status_of(first) == SIGKILL);
    CHECK(write(shared_pipe[1], "x", 1) == 1 && status_of(second) == 'x' << 8);
}

static void a_new_session_leaves_the_old_groups_behind(void)
{
    CHECK(status_of(start_child(begin_a_session)) == 0);
}

void check_family(void)
{
    CHECK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }) == 0);
    ids_and_limits_can_be_set_to_what_they_are();
    statuses_tell_exits_from_signals();
    a_record_lasts_until_it_is_taken();
    bad_arguments_are_refused();
    a_reader_that_is_killed_takes_nothing();
    a_group_is_signalled_and_awaited_as_one();
    a_new_session_leaves_the_old_groups_behind();
    an_orphan_gets_a_new_parent();
    a_handler_interrupts_a_wait_unless_it_restarts();
    a_childs_end_does_not_interrupt_the_wait_for_it();
    a_child_handles_what_its_parent_did();
    ignored_children_leave_no_record();
    threads_wait_for_different_children();
}
