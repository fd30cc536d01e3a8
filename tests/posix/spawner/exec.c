/*
 * execve, scripts and /proc/self/exe
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <limits.h>
#include <sys/mman.h>
#include <xmmintrin.h>

#include "spawner.h"

#define LONG_WORD 100000

#define PRINTS(text, path, ...) \
    CHECK(strcmp(output_of(path, WORDS(__VA_ARGS__)), text) == 0)

static char own_path[PATH_MAX];

static void do_nothing(void)
{
}

static void ignore(int signal)
{
}

/* The role "heir" looks at all this. */
static void bequeath(void)
{
    void *mapping = mmap((void *)(1L << 40), PAGE, PROT_READ,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    char words[3][24];
    sigset_t blocked;
    int ends[2];

    CHECK(mkdir("inner", 0755) == 0 && chdir("inner") == 0);
    make_program("marker", "abcd");
    CHECK(dup2(open("marker", O_RDWR), 10) == 10 && dup2(10, 11) == 11);
    CHECK(dup3(10, 12, O_CLOEXEC) == 12 && read(10, words[0], 2) == 2);
    CHECK(snprintf(words[0], sizeof(*words), "%d", getpid()) > 0);
    CHECK(snprintf(words[1], sizeof(*words), "%d", start_child(do_nothing)));
    CHECK(snprintf(words[2], sizeof(*words), "%ld", (long)mapping) > 0);
    CHECK(pipe2(ends, O_CLOEXEC) == 0 && dup2(ends[0], 13) == 13);
    CHECK(close(STDIN_FILENO) == 0);
    umask(027);
    CHECK(signal(SIGUSR1, ignore) != SIG_ERR);
    CHECK(signal(SIGUSR2, SIG_IGN) != SIG_ERR);
    CHECK(sigemptyset(&blocked) == 0 && sigaddset(&blocked, SIGTERM) == 0);
    CHECK(sigprocmask(SIG_BLOCK, &blocked, NULL) == 0);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    CHECK(!execv(SELF, WORDS("x", "as", "heir", words[0], words[1], words[2])));
}

static void an_exec_keeps_and_resets_what_posix_says(void)
{
    IN_CHILD(bequeath);
}

static void exec_without_arguments(void)
{
    CHECK(syscall(SYS_execve, SELF, NULL, NULL) == 0);
}

static void an_exec_without_arguments_gives_an_empty_name(void)
{
    CHECK(outcome_of(start_child(exec_without_arguments)) == 33);
}

static void exec_at_directory(void)
{
    int directory = open("inner", O_DIRECTORY);
    char **arguments = WORDS("x", "as", "exit", "12");

    CHECK(symlink(own_path, "inner/link") == 0);
    FAILS(syscall(SYS_execveat, directory, "link", arguments, NULL,
                  AT_SYMLINK_NOFOLLOW),
          ELOOP);
    CHECK(syscall(SYS_execveat, directory, "link", arguments, NULL, 0) == 0);
}

static void execveat_starts_at_its_directory(void)
{
    CHECK(outcome_of(start_child(exec_at_directory)) == 12);
}

static void a_program_gets_its_arguments_and_environment(void)
{
    PRINTS("[a b][][é]grün", own_path, "x", "as", "echo", "a b", "", "é");
}

static void arguments_can_be_long_up_to_a_limit(void)
{
    static char word[LONG_WORD + 1];
    static char *too_many[100];

    memset(word, 'x', LONG_WORD);
    PRINTS("400000", SELF, "x", "as", "lengths", word, word, word, word);
    PRINTS("", SELF, "x", "as", "count-down", word, word, word, word);
    for (size_t i = 0; i < 99; i++) {
        too_many[i] = word;
    }
    FAILS(execve(SELF, too_many, NULL), E2BIG);
    FAILS(execve(SELF, WORDS("x"), too_many), E2BIG);
}

static void a_failed_exec_says_why_and_closes_nothing(void)
{
    char **arguments = WORDS("x");
    char *edge = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int fd = open(".", O_RDONLY | O_CLOEXEC);

    CHECK(munmap(edge + PAGE, PAGE) == 0);
    memset(edge, 'x', PAGE);
    FAILS(execve(bad_pointer, arguments, NULL), EFAULT);
    FAILS(execve(SELF, bad_pointer, NULL), EFAULT);
    FAILS(execve(SELF, WORDS("x", bad_pointer), NULL), EFAULT);
    FAILS(execve(SELF, arguments, WORDS(edge)), EFAULT);

    make_program("text", "echo no line names an interpreter\n");
    make_program("empty", "");
    CHECK(symlink("loop", "loop") == 0);
    FAILS(execv("text", arguments), ENOEXEC);
    FAILS(execv("empty", arguments), ENOEXEC);
    FAILS(execv("missing", arguments), ENOENT);
    FAILS(execv("", arguments), ENOENT);
    FAILS(execv("text/x", arguments), ENOTDIR);
    FAILS(execv("loop", arguments), ELOOP);
    FAILS(execv(".", arguments), EACCES);
    FAILS(execv("/dev/null", arguments), EACCES);
    CHECK(chmod("text", 0644) == 0);
    FAILS(execv("text", arguments), EACCES);
    CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC && dup(fd) == fd + 1);
}

static void write_to_named_pipe(void)
{
    CHECK(write(open("named", O_WRONLY), "x", 1) == 1);
}

/* An exec that opened the pipe would pass for the writer's reader. */
static void an_exec_does_not_open_a_named_pipe(void)
{
    char byte;

    CHECK(mkfifo("named", 0777) == 0);
    pid_t writer = start_child(write_to_named_pipe);
    for (int i = 0; i < 10; i++) {
        FAILS(execv("named", WORDS("x")), EACCES);
        CHECK(usleep(1000) == 0 && waitpid(writer, NULL, WNOHANG) == 0);
    }

    int reader = open("named", O_RDONLY);
    CHECK(read(reader, &byte, 1) == 1 && outcome_of(writer) == 0);
    CHECK(close(reader) == 0);
}

static void the_own_executable_is_a_link_to_the_program(void)
{
    struct stat by_link;
    struct stat by_path;
    struct stat opened;
    char resolved[PATH_MAX];

    CHECK(stat(SELF, &by_link) == 0 && stat(own_path, &by_path) == 0);
    CHECK(fstat(open(SELF, O_RDONLY), &opened) == 0);
    CHECK(by_link.st_ino == by_path.st_ino && opened.st_ino == by_path.st_ino);
    CHECK(lstat(SELF, &by_link) == 0 && S_ISLNK(by_link.st_mode));
    CHECK(access(SELF, X_OK) == 0);
    CHECK(realpath(SELF, resolved) && strcmp(resolved, own_path) == 0);
    CHECK(readlink(SELF, resolved, 2) == 2);

    CHECK(symlink("inner/../inner/link", "outer link") == 0);
    PRINTS(own_path, "./outer link", "x", "as", "executable");
    PRINTS(own_path, SELF, "x", "as", "executable");
}

void spawner_exec(void)
{
    CHECK(readlink(SELF, own_path, sizeof(own_path) - 1) > 0);
    a_program_gets_its_arguments_and_environment();
    an_exec_keeps_and_resets_what_posix_says();
    an_exec_without_arguments_gives_an_empty_name();
    execveat_starts_at_its_directory();
    arguments_can_be_long_up_to_a_limit();
    a_failed_exec_says_why_and_closes_nothing();
    an_exec_does_not_open_a_named_pipe();
    the_own_executable_is_a_link_to_the_program();
}

static void a_script_runs_its_interpreter(void)
{
    CHECK(symlink(own_path, "spawner") == 0);
    make_program("inner", "#! ./spawner  as echo \nrest\n");
    make_program("outer", "#!inner\n");
    make_program("executable", "#!spawner as\n");
    PRINTS("[./inner][a b]grün", "./inner", "x", "a b");
    PRINTS("[inner][outer]grün", "outer", "x");
    PRINTS(own_path, "executable", "x");
}

static void a_script_without_a_usable_interpreter_is_refused(void)
{
    char **arguments = WORDS("x");

    make_program("loop", "#!loop\n");
    make_program("blank", "#!\n");
    make_program("lost", "#!missing\n");
    make_program("text", "text\n");
    make_program("of text", "#!text\n");
    FAILS(execv("loop", arguments), ELOOP);
    FAILS(execv("blank", arguments), ENOEXEC);
    FAILS(execv("lost", arguments), ENOENT);
    FAILS(execv("of text", arguments), ENOEXEC);
}

void spawner_scripts(void)
{
    CHECK(readlink(SELF, own_path, sizeof(own_path) - 1) > 0);
    a_script_runs_its_interpreter();
    a_script_without_a_usable_interpreter_is_refused();
}
