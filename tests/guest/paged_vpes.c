/*
 * Children on paged cores, with a pager and flat. It needs the default board.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "skerry/pager.h"
#include "skerry/process.h"
#include "tests/guest/children.h"
#include "tests/guest/inspect.h"

#define MIB (1UL << 20)
#define STARTS 1000

static const Placement paged = { 1U << PE_PAGED, PE_ANY, PE_ANY };
static const Placement scratchpad = { 1U << PE_SPM, PE_ANY, PE_ANY };

/* Far more than any scratchpad has */
static volatile uint8_t untouched[1536 * MIB];

static void run_true(void)
{
    VpeInfo info;
    Vpe child;

    CHECK_OK(process_create(&child, "true", PROCESS_NEW_JOB, &paged));
    CHECK_OK(vpe_load(&child, "/bin/true", (char *[]){ "true", NULL }, NULL));
    CHECK_OK(process_start(&child));
    CHECK_OK(process_wait(child.info.id, 0, &info));
    CHECK_EQUAL(vpe_exit_status(&info.exit), 0);
}

typedef struct Holdings {
    unsigned endpoints;
    unsigned others;
} Holdings;

/* The library takes the lowest selectors that are free. */
static Holdings own_capabilities(void)
{
    Holdings held = { 0 };
    CapInfo info;

    for (Selector each = 0; each < SEL_FIRST_OWN + 256; each++) {
        if (SYSCALL_QUERY(inspect_cap, &info, .capability = each) == ERR_NONE) {
            held.endpoints += info.type == CAP_ENDPOINT;
            held.others += info.type != CAP_ENDPOINT;
        }
    }
    return held;
}

/*
 * The shell has given us the sessions that a start needs. The endpoints are for
 * the executable's file, and the other cases would count them as a leak.
 */
TEST_WARMING_UP(a_first_start_keeps_only_endpoints_and_a_second_nothing)
{
    Holdings before = own_capabilities();
    Holdings first;
    Holdings second;

    run_true();
    first = own_capabilities();
    CHECK(first.endpoints > before.endpoints);
    CHECK_EQUAL(first.others, before.others);

    run_true();
    second = own_capabilities();
    CHECK_EQUAL(second.endpoints, first.endpoints);
    CHECK_EQUAL(second.others, before.others);
}

/* The harness counts the kernel's objects and memory. */
TEST(a_thousand_starts_leave_nothing_behind)
{
    uint64_t before;

    run_true();
    before = own_usage().free;
    for (unsigned count = 0; count < STARTS; count++) {
        run_true();
    }
    CHECK_EQUAL(own_usage().free, before);
}

TEST(a_load_costs_nothing_for_data_that_is_not_touched)
{
    uint64_t before = own_usage().free;
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_load(&child, "paged_vpes", NULL, NULL));
    CHECK(before - own_usage().free < MIB);
    vpe_destroy(&child);
}

static int change_a_page(void *argument)
{
    return untouched[0]++;
}

TEST_KEEPING(a_clone_copies_only_what_is_written)
{
    uint64_t before;
    Vpe child;

    memset((void *)untouched, 7, 8 * MIB);
    before = own_usage().free;
    create_child(&child);
    CHECK_OK(vpe_load_clone(&child, change_a_page, NULL));
    untouched[0] = 1;
    CHECK(before - own_usage().free < MIB);
    CHECK_OK(vpe_start(&child));
    CHECK_EQUAL(finish_child(&child), 7);
    CHECK_EQUAL(untouched[0], 1);
}

TEST(a_refused_clone_leaves_the_scratchpad_for_a_program)
{
    Vpe child;

    CHECK_OK(vpe_create(&child, "child", SEL_QUOTA, &scratchpad));
    CHECK_STATUS(vpe_run(&child, return_argument, NULL), ERR_NOT_PAGED);
    CHECK_OK(vpe_exec(&child, "/bin/false", (char *[]){ "false", NULL }, NULL));
    CHECK_EQUAL(finish_child(&child), 1);
}

static int read_byte(void *address)
{
    return *(volatile char *)address;
}

TEST(a_page_past_the_end_of_a_file_is_a_bus_error)
{
    int fd = open("/etc/passwd", O_RDONLY);
    char *file = mmap(NULL, MIB, PROT_READ, MAP_PRIVATE, fd, 0);
    char text[VPE_DESCRIPTION_SIZE];
    Vpe child;

    CHECK(file != MAP_FAILED);
    create_child(&child);
    CHECK_OK(vpe_run(&child, read_byte, file + MIB - 1));
    CHECK_EQUAL(finish_child(&child), 128 + SIGBUS);
    vpe_describe_exit(&child.info, text, sizeof(text));
    CHECK(strstr(text, "): read from address 0x"));
    CHECK(strstr(text, " (past the end of a mapped file)"));
    munmap(file, MIB);
    close(fd);
}

static int take_a_huge_frame(void *argument)
{
    __asm__ volatile("subq $0x8000000, %rsp; pushq %rax");
    return 0;
}

TEST(a_frame_far_larger_than_the_stack_is_an_overflow)
{
    char text[VPE_DESCRIPTION_SIZE];
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, take_a_huge_frame, NULL));
    CHECK_EQUAL(finish_child(&child), 128 + SIGSEGV);
    CHECK(strstr(vpe_describe_exit(&child.info, text, sizeof(text)),
                 "stack overflow"));
}

/* It is made by hand, because vpe_create would give it our pager. */
TEST(a_flat_vpe_takes_a_mapping_across_page_tables)
{
    const uint64_t far = (1ULL << 40) - LAYOUT_PAGE_SIZE;
    Selector vpe = new_selector();
    Selector flat = new_selector();
    MemoryGate space = { .selector = new_selector() };
    MemoryGate memory;
    char byte;

    CHECK_OK(SYSCALL(create_vpe, .destination = vpe,
                     .memory_destination = space.selector, .quota = SEL_QUOTA,
                     .kinds = paged.kinds, .group = PE_ANY, .pe = PE_ANY));
    CHECK_OK(vpe_map_flat(vpe, 8 * MIB, flat));
    CHECK_OK(memory_gate_read(&space, 8 * MIB - 1, &byte, 1));
    CHECK_STATUS(memory_gate_read(&space, LAYOUT_STACK - 1, &byte, 1),
                 ERR_BAD_REMOTE_ADDRESS);

    CHECK_OK(memory_gate_create(&memory, 5 * MIB, READ_WRITE));
    CHECK_OK(vpe_map(vpe, far, &memory, MIB, 4 * MIB, READ_WRITE));
    CHECK_OK(memory_gate_write(&space, far + 4 * MIB - 1, "x", 1));
    CHECK_OK(memory_gate_read(&memory, 5 * MIB - 1, &byte, 1));
    CHECK_EQUAL(byte, 'x');
    memory_gate_destroy(&memory);
    CHECK_STATUS(memory_gate_read(&space, far, &byte, 1),
                 ERR_BAD_REMOTE_ADDRESS);

    selector_free(vpe, 1);
    selector_free(flat, 1);
    memory_gate_destroy(&space);
}
