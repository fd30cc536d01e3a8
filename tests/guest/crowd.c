/*
 * Hundreds of VPEs that live at once, and all call the kernel or one server
 *
 * Each waits at a barrier until all have started. The harness then checks that
 * the machine has its objects, memory and VPEs back.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/process.h"
#include "tests/guest/children.h"
#include "tests/guest/ends.h"
#include "tests/guest/inspect.h"

#define CROWD 256
#define CALLS 4
#define LOG "/tmp/crowd"

/* More than any quota or server allows */
#define TOO_MANY 1024

static Vpe vpes[TOO_MANY];

/* Each member reports to the first, and goes on when the second is closed. */
static Ends reports;
static Ends barrier;
static void (*work)(uint32_t number);

static void put_number(int fd, uint32_t number)
{
    size_t done;

    CHECK_OK(file_write(fd, &number, sizeof(number), &done));
    CHECK_EQUAL(done, sizeof(number));
}

/* Reads each member's number exactly once. */
static void expect_numbers(int fd)
{
    bool is_seen[CROWD] = { false };

    for (unsigned i = 0; i < CROWD; i++) {
        uint32_t number;
        size_t done;

        CHECK_OK(file_read(fd, &number, sizeof(number), &done));
        CHECK_EQUAL(done, sizeof(number));
        CHECK(number < CROWD && !is_seen[number]);
        is_seen[number] = true;
    }
}

static int be_member(void *argument)
{
    uint32_t number = (uintptr_t)argument;
    size_t done;

    put_number(reports.writer, number);
    CHECK_OK(file_read(barrier.reader, &(char){ 0 }, 1, &done));
    CHECK_EQUAL(done, 0);
    work(number);
    put_number(reports.writer, number);
    return 0;
}

static void call_kernel(uint32_t number)
{
    for (unsigned i = 0; i < CALLS; i++) {
        MemoryGate memory;

        CHECK_OK(memory_gate_create(&memory, LAYOUT_PAGE_SIZE, READ_WRITE));
        memory_gate_destroy(&memory);
    }
}

static void call_file_server(uint32_t number)
{
    int fd;

    CHECK_OK(vfs_open(VFS_CWD, LOG, OPEN_WRITE | OPEN_APPEND, 0, &fd));
    put_number(fd, number);
    CHECK_OK(file_close(fd));
}

static void call_everybody(uint32_t number)
{
    call_kernel(number);
    call_file_server(number);
}

static void call_process_server(uint32_t number)
{
    VpeInfo info;

    for (unsigned i = 0; i < CALLS; i++) {
        CHECK_STATUS(process_wait(PROCESS_ANY, 0, &info), ERR_NO_PROCESS);
    }
    call_file_server(number);
}

static Status load_member(Vpe *vpe, uintptr_t number)
{
    TRY(vfs_bequeath(vpe, &(Inheritance){ .flags = INHERIT_ALL }));
    return vpe_load_clone(vpe, be_member, (void *)number);
}

static Status start_vpe(unsigned number)
{
    Vpe *vpe = &vpes[number];

    TRY(vpe_create(vpe, "member", SEL_QUOTA, NULL));

    Status status = load_member(vpe, number);

    status = status == ERR_NONE ? vpe_start(vpe) : status;
    if (status != ERR_NONE) {
        vpe_destroy(vpe);
    }
    return status;
}

static Status start_process(unsigned number)
{
    Vpe vpe;

    TRY(process_create(&vpe, "member", PROCESS_NEW_JOB, NULL));
    CHECK_OK(process_give_session(&vpe));
    CHECK_OK(load_member(&vpe, number));
    return process_start(&vpe);
}

static void open_pipes(void (*what)(uint32_t number))
{
    work = what;
    reports = make_pipe(0);
    barrier = make_pipe(0);
    CHECK_OK(file_set_close_on_exec(barrier.writer, true));
}

static void close_pipes(void)
{
    CHECK_OK(file_close(barrier.reader));
    CHECK_OK(file_close(reports.reader));
    CHECK_OK(file_close(reports.writer));
}

/* The pager hears of a VPE's end in its own time. */
static void expect_frames_back(int64_t before)
{
    for (unsigned i = 0; i < 1000 && frames_of_others() > before; i++) {
        CHECK_OK(clock_sleep(10 * MILLISECONDS));
    }
    CHECK(frames_of_others() <= before);
}

static void run_crowd(Status (*start)(unsigned), void (*what)(uint32_t))
{
    uint64_t before = machine_in_use().vpes;
    int log;

    CHECK_OK(vfs_open(VFS_CWD, LOG, OPEN_CREATE | OPEN_EXCLUSIVE, 0666, &log));
    open_pipes(what);
    for (unsigned number = 0; number < CROWD; number++) {
        CHECK_OK(start(number));
    }
    expect_numbers(reports.reader);
    CHECK_EQUAL(machine_in_use().vpes, before + CROWD);
    CHECK_OK(file_close(barrier.writer));
    expect_numbers(reports.reader);
    expect_numbers(log);
    close_pipes();
    CHECK_OK(file_close(log));
    CHECK_OK(vfs_unlink(VFS_CWD, LOG));
}

/* The library keeps the endpoints and sessions that it has once needed. */
TEST_WARMING_UP(one_member_works)
{
    int fd;

    open_pipes(call_kernel);
    CHECK_OK(start_process(0));
    CHECK_OK(vfs_open(VFS_CWD, "/etc/passwd", OPEN_READ, 0, &fd));
    CHECK_OK(file_read(fd, &(char){ 0 }, 1, &(size_t){ 0 }));
    CHECK_OK(file_read(reports.reader, &(char){ 0 }, 1, &(size_t){ 0 }));
    CHECK_OK(file_close(barrier.writer));
    CHECK_OK(process_wait(PROCESS_ANY, 0, &vpes[0].info));
    CHECK_EQUAL(vpe_exit_status(&vpes[0].info.exit), 0);
    CHECK_OK(file_close(fd));
    close_pipes();
}

TEST(a_crowd_of_vpes)
{
    int64_t frames = frames_of_others();

    run_crowd(start_vpe, call_everybody);
    for (unsigned number = 0; number < CROWD; number++) {
        CHECK_EQUAL(finish_child(&vpes[number]), 0);
    }
    expect_frames_back(frames);
}

TEST(a_crowd_of_processes)
{
    int64_t frames = frames_of_others();
    VpeInfo info;

    run_crowd(start_process, call_process_server);
    for (unsigned number = 0; number < CROWD; number++) {
        CHECK_OK(process_wait(PROCESS_ANY, 0, &info));
        CHECK_EQUAL(vpe_exit_status(&info.exit), 0);
    }
    expect_frames_back(frames);
}

TEST(creation_fails_past_the_quota)
{
    unsigned count = 0;
    Status status;

    open_pipes(call_kernel);
    while ((status = start_vpe(count)) == ERR_NONE) {
        count++;
    }
    CHECK_STATUS(status, ERR_VPE_QUOTA);
    CHECK(count >= CROWD);
    CHECK_STATUS(start_process(0), ERR_VPE_QUOTA);
    CHECK_OK(file_close(barrier.writer));
    while (count > 0) {
        CHECK_EQUAL(finish_child(&vpes[--count]), 0);
    }
    close_pipes();
}
