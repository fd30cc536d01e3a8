/*
 * What a child of fork or clone has of its parent
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <sched.h>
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

static void a_child_has_a_copy_of_all_but_shared_memory(void)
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
static void a_child_sees_no_later_write_of_its_parent(void)
{
    CHECK(pipe(ends) == 0);
    for (int round = 0; round < 4; round++) {
        variable = 5;
        pid_t child = start_child(see_memory_as_it_was);
        variable = 6;
        CHECK(write(ends[1], "x", 1) == 1 && outcome_of(child) == 0);
    }
    close_both(ends);
}

static void go_on_in_file(void)
{
    char byte;

    CHECK(fcntl(file, F_GETFD) == FD_CLOEXEC);
    CHECK(fcntl(STDOUT_FILENO, F_GETFD) == 0);
    CHECK(read(file, &byte, 1) == 1 && byte == 'b');
    CHECK(write(file, "C", 1) == 1 && close(file) == 0);
}

static void parent_and_child_share_an_offset(void)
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
    start_child(outlive_parent);
}

static void an_orphan_keeps_its_files_and_can_start_programs(void)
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

static void clone_takes_a_stack_and_stores_the_id_on_both_sides(void)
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

static void records_of_several_writers_stay_whole(void (*writer)(void))
{
    static char record[RECORD_SIZE];
    pid_t children[WRITERS];

    file = open("records", O_RDWR | O_CREAT | O_EXCL, 0666);
    CHECK(pipe(ends) == 0);
    for (int i = 0; i < WRITERS; i++) {
        children[i] = start_child(writer);
    }
    close_both(ends);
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

static void the_dead_are_no_readers(void)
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

static void the_oldest_child_is_reaped_first(void)
{
    pid_t children[] = { start_child(sleep_for_ever),
                         start_child(sleep_for_ever) };
    siginfo_t info;

    for (int i = 1; i >= 0; i--) {
        CHECK(kill(children[i], SIGKILL) == 0);
        CHECK(waitid(P_PID, children[i], &info, WEXITED | WNOWAIT) == 0);
    }
    CHECK(wait(NULL) == children[0] && wait(NULL) == children[1]);
}

void spawner_fork(void)
{
    the_oldest_child_is_reaped_first();
    the_dead_are_no_readers(); /* while this holds no other pipe */
    a_child_has_a_copy_of_all_but_shared_memory();
    a_child_sees_no_later_write_of_its_parent();
    parent_and_child_share_an_offset();
    an_orphan_keeps_its_files_and_can_start_programs();
    records_of_several_writers_stay_whole(write_records);
    records_of_several_writers_stay_whole(append_records);
    clone_takes_a_stack_and_stores_the_id_on_both_sides();
}
