/*
 * What the program does after an exec
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <limits.h>
#include <xmmintrin.h>

#include "spawner.h"

#define DEFAULT_MXCSR 0x1f80

static int echo(char **words)
{
    for (; *words; words++) {
        printf("[%s]", *words);
    }
    printf("%s", getenv("COLOUR") ?: "");
    return 0;
}

static int exit_with(char **words)
{
    return (int)strtol(words[0], NULL, 10);
}

static int nameless(char **words)
{
    return 33;
}

static int print_executable(char **words)
{
    char path[PATH_MAX];

    CHECK(chdir("/") == 0);
    printf("%.*s", (int)readlink(SELF, path, sizeof(path)), path);
    return 0;
}

static int add_lengths(char **words)
{
    size_t size = 0;

    for (; *words; words++) {
        size += strspn(*words, "x");
    }
    printf("%zu", size);
    return 0;
}

/* Executes itself with its own arguments, less one, until none is left. */
static int count_down(char **words)
{
    char **arguments = words - 2;

    if (!*words) {
        return 0;
    }
    arguments[0] = "spawner";
    arguments[1] = "as";
    arguments[2] = "count-down";
    return execv(SELF, arguments);
}

/* exec.c has prepared all this. */
static int heir(char **words)
{
    struct sigaction action;
    sigset_t blocked;
    char byte;

    CHECK(getpid() == strtol(words[0], NULL, 10));
    CHECK(outcome_of((pid_t)strtol(words[1], NULL, 10)) == 0);
    CHECK(read(10, &byte, 1) == 1 && byte == 'c');
    CHECK(read(11, &byte, 1) == 1 && byte == 'd');
    FAILS(fcntl(12, F_GETFD), EBADF);
    FAILS(fcntl(STDIN_FILENO, F_GETFD), EBADF);
    CHECK(read(13, &byte, 1) == 0); /* its writer was close-on-exec */
    CHECK(umask(0) == 027 && access("marker", F_OK) == 0);
    CHECK(sigaction(SIGUSR1, NULL, &action) == 0);
    CHECK(action.sa_handler == SIG_DFL);
    CHECK(sigaction(SIGUSR2, NULL, &action) == 0);
    CHECK(action.sa_handler == SIG_IGN);
    CHECK(sigprocmask(SIG_BLOCK, NULL, &blocked) == 0);
    CHECK(sigismember(&blocked, SIGTERM));
    CHECK(_mm_getcsr() == DEFAULT_MXCSR);
    FAILS(write(10, (void *)strtol(words[2], NULL, 10), 1), EFAULT);
    return 0;
}

/* Runs a program so many times, by fork and vfork in turn. */
static int repeat(char **words)
{
    for (volatile long left = strtol(words[0], NULL, 10); left > 0; left--) {
        /* NOLINTNEXTLINE(clang-analyzer-*) */
        pid_t child = left % 2 ? fork() : vfork();

        if (child == 0) {
            execv(words[1], words + 1);
            _exit(1);
        }
        CHECK(outcome_of(child) == 0);
    }
    return 0;
}

static int become(char **words)
{
    CHECK(execv(words[0], words) == 0);
    return 1;
}

static int become_alarmed(char **words)
{
    CHECK(alarm(1) == 0);
    return become(words);
}

int play_role(char **words)
{
    static const struct {
        const char *name;
        int (*play)(char **words);
    } roles[] = {
        { "echo", echo },           { "exit", exit_with },
        { "nameless", nameless },   { "executable", print_executable },
        { "lengths", add_lengths }, { "count-down", count_down },
        { "heir", heir },           { "repeat", repeat },
        { "become", become },       { "alarmed", become_alarmed },
    };
    size_t i = 0;

    while (strcmp(roles[i].name, words[0]) != 0) {
        i++;
        CHECK(i < sizeof(roles) / sizeof(roles[0]));
    }
    return roles[i].play(words + 1);
}
