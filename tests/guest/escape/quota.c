/*
 * Ways to more than the quota, in the kernel and in the servers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "skerry/process.h"
#include "tests/guest/escape/escape.h"

#define PIPE_MEMORY (136 * KIB)

static Status create_memory(Selector selector, uint64_t size)
{
    return SYSCALL(create_memory, .destination = selector, .size = size,
                   .rights = RIGHT_READ);
}

TEST_KEEPING(the_kernel_gives_no_more_than_the_quota)
{
    Selector first;
    unsigned count = 0;

    CHECK_OK(selector_allocate(OBJECT_LIMIT, &first));
    CHECK_STATUS(create_memory(first, MEMORY_LIMIT), ERR_MEMORY_QUOTA);
    CHECK_STATUS(SYSCALL(derive_quota, .destination = first, .quota = SEL_QUOTA,
                         .vpes = VPE_LIMIT),
                 ERR_VPE_QUOTA);
    while (count < OBJECT_LIMIT &&
           create_memory(first + count, 1) == ERR_NONE) {
        count++;
    }
    Status refusal = syscall_refusal().status;

    selector_free(first, OBJECT_LIMIT);
    CHECK(count < OBJECT_LIMIT);
    CHECK_STATUS(refusal, ERR_OBJECT_QUOTA);
}

/* It asks for a job of its own, and then for wider limits. */
TEST_KEEPING(new_processes_stay_in_the_quota)
{
    static const ProcessLimits widest = {
        { UINT64_MAX, UINT64_MAX, UINT64_MAX }, RIGHTS_ALL
    };
    static Vpe children[VPE_LIMIT];
    Status status = ERR_NONE;
    unsigned count = 0;

    while (count < VPE_LIMIT && status == ERR_NONE) {
        status = count % 2
                     ? process_create(&children[count], "child",
                                      PROCESS_NEW_JOB, NULL)
                     : process_create_limited(&children[count], "child",
                                              PROCESS_NEW_JOB, NULL, &widest);
        count += status == ERR_NONE;
    }
    while (count > 0) {
        process_discard(&children[--count]);
    }
    CHECK(status == ERR_VPE_QUOTA || status == ERR_MEMORY_QUOTA);
}

TEST_KEEPING(pipes_count_as_its_memory)
{
    int ends[2 * (MEMORY_LIMIT / PIPE_MEMORY + 1)];
    size_t count = 0;

    while (count < LENGTH_OF(ends) && pipe(ends + count) == 0) {
        count += 2;
    }
    for (size_t i = 0; i < count; i++) {
        close(ends[i]);
    }
    CHECK(count > 0 && count < LENGTH_OF(ends));
}

/* Returns how a child ends that touches so much memory. */
static int touch_in_child(size_t size)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        memset(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
               1, size);
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

TEST_KEEPING(the_pager_gives_no_more_than_the_quota)
{
    CHECK_EQUAL(touch_in_child(MEMORY_LIMIT / 4), 0);
    CHECK_EQUAL(touch_in_child(MEMORY_LIMIT), SIGKILL);
}
