/*
 * fork, vfork and clone, and what the C library builds on them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <pthread.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <xmmintrin.h>

#include "spawner.h"

#define STACK_SIZE (16 * PAGE)
#define READERS 8
#define WRITERS 3
#define RECORDS 30
#define RECORD_SIZE 9000

static volatile int variable = 1;
static __thread int per_thread = 1;
static volatile int *shared;
static pid_t parent;
static int file;
static int ends[2];

static void change_memory(void)
{
    CHECK(variable == 2 && per_thread == 3 && getppid() == parent);
    CHECK(_MM_GET_ROUNDING_MODE() == _MM_ROUND_UP);
    variable = per_thread = *shared = 4;
}

static void check_memory(void)
{
    shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    parent = getpid();
    variable = 2;
    per_thread = 3;
    _MM_SET_ROUNDING_MODE(_MM_ROUND_UP);
    IN_CHILD(change_memory);
    _MM_SET_ROUNDING_MODE(_MM_ROUND_NEAREST);
    CHECK(variable == 2 && per_thread == 3 && *shared == 4);
}

static void see_memory_as_it_was(void)
{
    char byte;

    CHECK(read(ends[0], &byte, 1) == 1 && variable == 5);
}

/* The pager treats pages differently once they were written between forks. */
static void check_parent_writes(void)
{
    CHECK(pipe(ends) == 0);
    for (int round = 0; round < 4; round++) {
        variable = 5;
        pid_t child = start_child(see_memory_as_it_was);
        variable = 6;
        CHECK(write(ends[1], "x", 1) == 1 && outcome_of(child) == 0);
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void go_on_in_file(void)
{
    char byte;

    CHECK(fcntl(file, F_GETFD) == FD_CLOEXEC);
    CHECK(fcntl(STDOUT_FILENO, F_GETFD) == 0);
    CHECK(read(file, &byte, 1) == 1 && byte == 'b');
    CHECK(write(file, "C", 1) == 1 && close(file) == 0);
}

static void check_shared_offset(void)
{
    char text[8];

    make_program("file", "abcde");
    file = open("file", O_RDWR | O_CLOEXEC);
    CHECK(read(file, text, 1) == 1);
    IN_CHILD(go_on_in_file);
    CHECK(read(file, text, 1) == 1 && text[0] == 'd');
    CHECK(pread(file, text, sizeof(text), 0) == 5);
    CHECK(memcmp(text, "abCde", 5) == 0);
}

static int report[2];

static void outlive_parent(void)
{
    char byte;

    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    CHECK(read(file, &byte, 1) == 1 && access("file", F_OK) == 0);
    CHECK(strcmp(output_of(SELF, WORDS("x", "as", "exit", "0")), "") == 0);
    CHECK(write(report[1], &byte, 1) == 1);
}

static void leave_orphan(void)
{
    CHECK(start_child(outlive_parent) > 0);
}

static void check_orphan(void)
{
    char byte;

    CHECK(pipe(ends) == 0 && pipe(report) == 0);
    IN_CHILD(leave_orphan);
    CHECK(close(ends[1]) == 0 && close(report[1]) == 0);
    CHECK(read(report[0], &byte, 1) == 1 && byte == 'e');
    CHECK(read(report[0], &byte, 1) == 0);
}

static pid_t child_id;

static int run_on_stack(void *stack)
{
    size_t depth = (char *)__builtin_frame_address(0) - (char *)stack;

    return depth < STACK_SIZE && child_id == syscall(SYS_getpid) ? 7 : 1;
}

static void check_clone(void)
{
    static _Alignas(16) char stack[STACK_SIZE];
    pid_t id = 0;
    pid_t child = clone(run_on_stack, stack + sizeof(stack),
                        CLONE_PARENT_SETTID | CLONE_CHILD_SETTID | SIGCHLD,
                        stack, &id, NULL, &child_id);

    CHECK(outcome_of(child) == 7 && id == child && child_id == 0);
}

static void write_records(void)
{
    static char record[RECORD_SIZE];
    struct iovec pieces[] = { { record, 1 }, { record, RECORD_SIZE - 1 } };
    char byte;

    memset(record, getpid(), sizeof(record));
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    for (int i = 0; i < RECORDS; i++) {
        CHECK(writev(file, pieces, 2) == RECORD_SIZE);
    }
}

static void append_records(void)
{
    file = open("records", O_WRONLY | O_APPEND);
    write_records();
}

static void check_records_stay_whole(void (*writer)(void))
{
    static char record[RECORD_SIZE];
    pid_t children[WRITERS];

    file = open("records", O_RDWR | O_CREAT | O_EXCL, 0666);
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < WRITERS; i++) {
        children[i] = start_child(writer);
    }
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    for (int i = 0; i < WRITERS; i++) {
        CHECK(outcome_of(children[i]) == 0);
    }
    for (off_t i = 0; i < (off_t)WRITERS * RECORDS; i++) {
        CHECK(pread(file, record, RECORD_SIZE, i * RECORD_SIZE) == RECORD_SIZE);
        CHECK(memcmp(record, record + 1, RECORD_SIZE - 1) == 0);
    }
    CHECK(close(file) == 0 && unlink("records") == 0);
}

/* The other pipes keep their server busy once this has died. */
static void hold_named_pipe(void)
{
    for (int i = 0; i < 20; i++) {
        CHECK(pipe((int[2]){ 0 }) == 0);
    }
    CHECK(open("held", O_RDONLY | O_NONBLOCK) >= 0 && close(ends[1]) == 0);
    pause();
}

static void check_the_dead_are_no_readers(void)
{
    pid_t group = 0;
    char byte;

    CHECK(mkfifo("held", 0666) == 0 && pipe(ends) == 0);
    for (int i = 0; i < READERS; i++) {
        pid_t child = start_child(hold_named_pipe);

        group = group ?: child;
        CHECK(setpgid(child, group) == 0);
    }
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    CHECK(close(ends[0]) == 0 && kill(-group, SIGKILL) == 0);
    for (int i = 0; i < READERS; i++) {
        CHECK(waitpid(-group, NULL, 0) > 0);
    }
    FAILS(open("held", O_WRONLY | O_NONBLOCK), ENXIO);
}

static void pause_for_ever(void)
{
    for (;;) {
        pause();
    }
}

static void check_oldest_is_reaped_first(void)
{
    pid_t children[] = { start_child(pause_for_ever),
                         start_child(pause_for_ever) };
    siginfo_t info;

    for (int i = 1; i >= 0; i--) {
        CHECK(kill(children[i], SIGKILL) == 0);
        CHECK(waitid(P_PID, children[i], &info, WEXITED | WNOWAIT) == 0);
    }
    CHECK(wait(NULL) == children[0] && wait(NULL) == children[1]);
}

void check_fork(void)
{
    check_oldest_is_reaped_first();
    check_the_dead_are_no_readers(); /* while this holds no other pipe */
    check_memory();
    check_parent_writes();
    check_shared_offset();
    check_orphan();
    check_records_stay_whole(write_records);
    check_records_stay_whole(append_records);
    check_clone();
}

/* NOLINTBEGIN(clang-analyzer-*): what POSIX forbids here, programs do. */

static void check_writes_come_back(const char *path, int outcome)
{
    volatile int *volatile heap = calloc(MIB, 1);
    volatile int local = 0;
    pid_t child = vfork();

    if (child == 0) {
        local = variable = heap[PAGE] = outcome;
        close(STDOUT_FILENO);
        execv(path, WORDS("x", "as", "exit", "8"));
        _exit(9);
    }
    CHECK(local == outcome && variable == outcome && heap[PAGE] == outcome);
    CHECK(outcome_of(child) == outcome && fcntl(STDOUT_FILENO, F_GETFD) == 0);
    free((void *)heap);
}

static void check_child_that_allocates(void)
{
    volatile int local = 0;
    pid_t child = vfork();

    if (child == 0) {
        for (int i = 0; i < 64; i++) {
            local += malloc(40000) != NULL;
        }
        _exit(0);
    }
    CHECK(local == 64 && outcome_of(child) == 0);
    for (int i = 0; i < 64; i++) {
        variable = *(uint8_t *)memset(malloc(40000), 1, 40000);
    }
}

/* The child outlasts its parent, which once had the signal blocked. */
static void check_waiting_parent_can_be_ended(void)
{
    pid_t child = fork();
    sigset_t set;
    int status;
    char byte;

    if (child == 0) {
        CHECK(pipe(ends) == 0 && sigfillset(&set) == 0);
        CHECK(sigprocmask(SIG_BLOCK, &set, NULL) == 0);
        CHECK(sigprocmask(SIG_UNBLOCK, &set, NULL) == 0);
        if (vfork() == 0) {
            close(ends[1]);
            kill(getppid(), SIGTERM);
            _exit((int)read(ends[0], &byte, 1));
        }
        _exit(1);
    }
    CHECK(waitpid(child, &status, 0) == child && status == SIGTERM);
}

/* NOLINTEND(clang-analyzer-*) */

static void check_posix_spawn(void)
{
    posix_spawn_file_actions_t actions;
    char **arguments = WORDS("x", "as", "echo", "spawned");
    char text[16] = "";
    pid_t child;

    CHECK(posix_spawn(&child, "missing", NULL, NULL, arguments, NULL) ==
          ENOENT);
    CHECK(posix_spawn_file_actions_init(&actions) == 0);
    CHECK(posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "output",
                                           O_WRONLY | O_CREAT, 0644) == 0);
    CHECK(posix_spawn(&child, SELF, &actions, NULL, arguments, NULL) == 0);
    CHECK(outcome_of(child) == 0);
    CHECK(read(open("output", O_RDONLY), text, sizeof(text) - 1) > 0);
    CHECK(strcmp(text, "[spawned]") == 0);
}

/* NOLINTBEGIN(cert-env33-c) */
static void check_shell_commands(void)
{
    FILE *stream = popen("echo $((6 * 7))", "r");
    char text[16];

    CHECK(stream && fgets(text, sizeof(text), stream) && pclose(stream) == 0);
    CHECK(strcmp(text, "42\n") == 0);
    CHECK(system("exit 3") == 3 << 8);
}
/* NOLINTEND(cert-env33-c) */

void check_vfork(void)
{
    check_writes_come_back(SELF, 8);
    check_writes_come_back("missing", 9);
    check_child_that_allocates();
    check_waiting_parent_can_be_ended();
    check_posix_spawn();
    check_shell_commands();
}

static void *wait_for_ever(void *argument)
{
    char byte;

    CHECK(read(ends[0], &byte, 1) < 0);
    return NULL;
}

static void *spawn_and_exec(void *argument)
{
    parent = getpid();
    CHECK(strcmp(output_of(SELF, WORDS("x", "as", "echo")), "grün") == 0);
    check_writes_come_back("missing", 9);
    check_posix_spawn();
    CHECK(execv(SELF, WORDS("x", "as", "exit", "10")) == 0);
    return NULL;
}

static void exec_in_thread(void)
{
    pthread_t thread;

    CHECK(pipe(ends) == 0);
    CHECK(pthread_create(&thread, NULL, wait_for_ever, NULL) == 0);
    CHECK(pthread_create(&thread, NULL, spawn_and_exec, NULL) == 0);
    wait_for_ever(NULL);
}

static volatile pid_t handlers_child = -1;

static void fork_in_handler(int signal)
{
    handlers_child = fork();
}

static void exec_in_handler(int signal)
{
    execv(SELF, WORDS("x", "as", "exit", "11"));
}

void check_threads_and_handlers(void)
{
    CHECK(outcome_of(start_child(exec_in_thread)) == 10);
    CHECK(signal(SIGUSR1, fork_in_handler) != SIG_ERR);
    CHECK(signal(SIGUSR2, exec_in_handler) != SIG_ERR);
    CHECK(raise(SIGUSR1) == 0);
    if (handlers_child == 0) {
        _exit(raise(SIGUSR2));
    }
    CHECK(outcome_of(handlers_child) == 11);
}
