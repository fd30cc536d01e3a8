/*
 * The roles that a job can play. All but "family" refuse to run on Linux, where
 * they would do harm.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <sys/wait.h>

#include "family.h"

bool is_skerry(void)
{
    struct utsname names;

    return uname(&names) == 0 && strcmp(names.sysname, "Skerry") == 0;
}

const int *make_pipe(void)
{
    static int ends[2];

    CHECK(pipe(ends) == 0);
    return ends;
}

/* Each id on standard input is that of a VPE which is none of our family. */
static void signal_strangers(void)
{
    pid_t child = start_child(sleep_for_ever);
    char line[32];

    while (fgets(line, sizeof(line), stdin)) {
        pid_t stranger = (pid_t)strtol(line, NULL, 10);

        CHECK(stranger > 0);
        FAILS(kill(stranger, 0), EPERM);
        FAILS(kill(stranger, SIGKILL), EPERM);
        CHECK(stranger == 1 || kill(-stranger, SIGKILL) == -1);
        FAILS(setpgid(stranger, getpgrp()), ESRCH);

        /* Joining its group gives nothing either. */
        if (setpgid(0, stranger) == 0) {
            CHECK(signal(SIGTERM, SIG_IGN) != SIG_ERR && kill(0, SIGTERM) == 0);
        }
    }
    FAILS(kill(child, SIGSTOP), ENOSYS);
    CHECK(kill(-1, SIGKILL) == 0 && status_of(child) == SIGKILL);
    FAILS(setuid(1), EINVAL);
    FAILS(setrlimit(RLIMIT_NOFILE, &((struct rlimit){ 3, 3 })), ENOSYS);
}

static void lose_the_terminal_with_the_session(void)
{
    CHECK(setsid() > 0);
    FAILS(tcgetpgrp(STDIN_FILENO), ENOTTY);
    FAILS(ioctl(STDIN_FILENO, TIOCSCTTY, 1), EPERM);
}

static void control_the_terminal(void)
{
    pid_t child = start_child(sleep_for_ever);
    pid_t session;

    CHECK(tcgetpgrp(STDIN_FILENO) == getpgrp());
    CHECK(ioctl(STDIN_FILENO, TIOCGSID, &session) == 0 && session == getsid(0));
    FAILS(tcsetpgrp(STDIN_FILENO, INT32_MAX), ESRCH);
    CHECK(setpgid(child, 0) == 0 && tcsetpgrp(STDIN_FILENO, child) == 0);
    CHECK(tcgetpgrp(STDIN_FILENO) == child);
    puts("waiting");
    CHECK(status_of(child) == SIGINT);
    CHECK(status_of(start_child(lose_the_terminal_with_the_session)) == 0);
    CHECK(ioctl(STDIN_FILENO, TIOCNOTTY) == 0);
    FAILS(tcgetpgrp(STDIN_FILENO), ENOTTY);
}

static void say_caught(int signal)
{
    CHECK(write(STDOUT_FILENO, "caught\n", 7) == 7);
}

static void catch_signal(int signal)
{
    struct sigaction action = { .sa_handler = say_caught };

    CHECK(sigaction(signal, &action, NULL) == 0);
    puts("waiting");
}

static void read_despite_interrupts(void)
{
    char line[32];

    catch_signal(SIGINT);
    while (read(STDIN_FILENO, line, sizeof(line)) < 0) {
        CHECK(errno == EINTR);
    }
}

static void refuse_to_end(void)
{
    catch_signal(SIGTERM);
    sleep_for_ever();
}

/* The first process tells once that no more can be forked. */
static void fork_for_ever(void (*in_children)(int))
{
    bool tells = true;

    for (;;) {
        pid_t child = fork();

        if (child == 0) {
            tells = false;
            CHECK(signal(SIGINT, in_children) != SIG_ERR);
        } else if (child < 0) {
            CHECK(errno == EAGAIN);
            CHECK(!tells || puts("full") >= 0);
            tells = false;
        }
    }
}

static void bomb(void)
{
    fork_for_ever(SIG_DFL);
}

static void stubborn_bomb(void)
{
    fork_for_ever(SIG_IGN);
}

static void succeed(void)
{
}

static void pile_up_records(void)
{
    pid_t child;

    while ((child = fork()) >= 0) {
        if (child == 0) {
            _exit(0);
        }
        CHECK(waitid(P_PID, child, NULL, WEXITED | WNOWAIT) == 0);
    }
    CHECK(errno == EAGAIN && wait(NULL) > 0);
    CHECK(status_of(start_child(succeed)) == 0);
}

static const Command roles[] = {
    { "family", check_family },
    { "strangers", signal_strangers },
    { "terminal", control_the_terminal },
    { "catch", read_despite_interrupts },
    { "linger", refuse_to_end },
    { "bomb", bomb },
    { "stubborn-bomb", stubborn_bomb },
    { "records", pile_up_records },
    { NULL },
};

int main(int argc, char **argv)
{
    CHECK(argc == 2 && setvbuf(stdout, NULL, _IOLBF, BUFSIZ) == 0);

    const Command *role = command_find(roles, argv[1]);

    CHECK(role->run == check_family || is_skerry());
    role->run();
    printf("%s ok\n", role->name);
    return 0;
}
