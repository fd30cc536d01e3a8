/*
 * Child VPEs: waiting, killing, and how each kind of end reads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/request.h"
#include "tests/guest/children.h"

TEST(a_wait_can_time_out_and_be_taken_up_again)
{
    Notice notice;
    Request request = { .reply = &notice, .capacity = sizeof(notice) };
    Request *requests[] = { &request };
    size_t index;
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    CHECK_OK(request_watch(&request, child.selector));
    CHECK_STATUS(request_wait_any(requests, 1, 100 * MICROSECONDS, &index),
                 ERR_TIMED_OUT);
    request_abandon(&request);
    CHECK_OK(request_watch(&request, child.selector));
    vpe_destroy(&child);
    CHECK_OK(request_wait(&request));
    CHECK_EQUAL(vpe_exit_status(&notice.exit), 128 + SIGKILL);
}

static int spin(void *argument)
{
    for (;;) {
        __asm__ volatile("");
    }
    return 0;
}

static int leave_a_child(void *argument)
{
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, spin, NULL));
    return 0;
}

/* The harness would count a grandchild that still spins as a leak. */
TEST(a_child_dies_with_its_parent)
{
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, leave_a_child, NULL));
    CHECK_EQUAL(finish_child(&child), 0);
}

static void check_end(Vpe *child, int signal, const char *words)
{
    char expected[VPE_DESCRIPTION_SIZE];
    char text[VPE_DESCRIPTION_SIZE];
    size_t length;

    CHECK_EQUAL(finish_child(child), 128 + signal);
    length = snprintf(expected, sizeof(expected), "child (VPE %u, PE %u): %s",
                      child->info.id, child->info.pe, words);
    if (strstr(words, " at ")) {
        length += snprintf(expected + length, sizeof(expected) - length, "%#lx",
                           child->info.exit.instruction);
    }
    if (strstr(words, "address 0x0")) {
        snprintf(expected + length, sizeof(expected) - length,
                 " (null pointer)");
    }
    CHECK_STRING(vpe_describe_exit(&child->info, text, sizeof(text)), expected);
}

TEST(a_spinning_child_can_be_killed)
{
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, spin, NULL));
    CHECK_OK(clock_sleep(100 * MICROSECONDS));
    CHECK_OK(vpe_kill(&child, SIGTERM));
    check_end(&child, SIGTERM, "killed by signal 15");
}

TEST(a_vpe_that_was_stuck_counts_as_killed)
{
    VpeInfo info = { .id = 9, .pe = 4, .name = "a" };
    char text[VPE_DESCRIPTION_SIZE];

    info.exit.cause = EXIT_CAUSE_STUCK;
    CHECK_EQUAL(vpe_exit_status(&info.exit), 128 + SIGKILL);
    CHECK_STRING(vpe_describe_exit(&info, text, sizeof(text)),
                 "a (VPE 9, PE 4): stuck: it did not give up its PE in time");
}

#define FAULT(name, instructions)                                  \
    static int name(void *argument)                                \
    {                                                              \
        __asm__ volatile(instructions ::: "rax", "rdx", "memory"); \
        return 0;                                                  \
    }

FAULT(write_null, "movb $1, 0")
FAULT(read_far, "movb 0x7ffffff0, %%al")
FAULT(jump_null, "xorl %%eax, %%eax; jmp *%%rax")
FAULT(divide, "xorl %%eax, %%eax; divl %%eax")
FAULT(illegal, "ud2")
FAULT(breakpoint, "int3")
FAULT(privileged, "hlt")
FAULT(overflow, "1: call 1b")

static int call_abort(void *argument)
{
    abort();
}

TEST(each_kind_of_fault_has_its_signal_and_its_words)
{
    static const struct {
        VpeFunction *function;
        int signal;
        const char *words;
    } faults[] = {
        { write_null, SIGSEGV, "write to unmapped address 0x0 at " },
        { read_far, SIGSEGV, "read from unmapped address 0x7ffffff0 at " },
        { jump_null, SIGSEGV, "jump to unmapped address 0x0" },
        { divide, SIGFPE, "divide error at " },
        { illegal, SIGILL, "illegal instruction at " },
        { breakpoint, SIGTRAP, "breakpoint at " },
        { privileged, SIGSEGV, "general protection fault at " },
        { overflow, SIGSEGV, "stack overflow at " },
        { call_abort, SIGABRT, "aborted" },
    };

    for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++) {
        Vpe child;

        create_child(&child);
        CHECK_OK(vpe_run(&child, faults[i].function, NULL));
        check_end(&child, faults[i].signal, faults[i].words);
        if (strstr(faults[i].words, " at ")) {
            CHECK(child.info.exit.instruction - (uintptr_t)faults[i].function <
                  16);
        }
    }
}
