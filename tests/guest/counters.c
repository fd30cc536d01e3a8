/*
 * Performance counters. Every figure here is the same on any machine.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/counters.h"

#include <sys/wait.h>
#include <unistd.h>

#include "skerry/process.h"
#include "skerry/schedule.h"
#include "tests/guest/children.h"
#include "tests/guest/inspect.h"

#define PAGE LAYOUT_PAGE_SIZE
#define TURNS 1000000
#define LOOP_LENGTH (1 + 2 * TURNS)

/* It names no operand that the compiler would have to prepare. */
#define EXECUTE(code, ...)         \
    __asm__ volatile(code          \
                     :             \
                     : __VA_ARGS__ \
                     : "rax", "rcx", "rsi", "rdi", "cc", "memory")

#define LOOP() EXECUTE("mov %0, %%ecx; 1: dec %%ecx; jnz 1b", "i"(TURNS))

static PerfCounters take(void)
{
    PerfCounters counters;

    CHECK_OK(counters_read(&counters));
    counters_reset();
    return counters;
}

TEST(an_empty_region_is_zero_and_a_loop_its_length)
{
    counters_start();
    counters_stop();
    CHECK_EQUAL(take().instructions, 0);

    counters_start();
    EXECUTE("nop", );
    counters_stop();
    CHECK_EQUAL(take().instructions, 1);

    counters_start();
    LOOP();
    counters_stop();
    LOOP();
    counters_stop();
    counters_start();
    counters_start();
    LOOP();
    counters_stop();
    CHECK_EQUAL(take().instructions, 2 * LOOP_LENGTH);
}

TEST(a_read_costs_nothing_that_shows)
{
    static PerfCounters seen[3];

    counters_start();
    (void)counters_read(&seen[0]);
    LOOP();
    (void)counters_read(&seen[1]);
    (void)counters_read(&seen[2]);
    counters_stop();

    CHECK_EQUAL(seen[0].instructions, 0);
    CHECK_EQUAL(seen[1].instructions, LOOP_LENGTH);
    CHECK_EQUAL(seen[2].instructions, LOOP_LENGTH);
    CHECK_EQUAL(take().instructions, LOOP_LENGTH);
}

TEST(an_instruction_that_faults_counts_once)
{
    static _Alignas(PAGE) char untouched[1024 * PAGE];

    counters_start();
    EXECUTE("lea %0, %%rdi; mov $4, %%ecx;"
            "1: nop; incb (%%rdi); add %1, %%rdi; dec %%ecx; jnz 1b",
            "m"(untouched), "i"(sizeof(untouched) / 4));
    counters_stop();

    PerfCounters counters = take();

    CHECK_EQUAL(counters.instructions, 2 + 4 * 5);
    CHECK(!has_own_pager() ||
          (counters.messages_sent > 0 && counters.helper_instructions > 0));
}

#define CHECK_PASSES(instruction, count, passes)                           \
    do {                                                                   \
        counters_start();                                                  \
        EXECUTE("lea %0, %%rdi; mov %1, %%ecx; mov $1, %%al;" instruction, \
                "m"(bytes), "i"(count));                                   \
        counters_stop();                                                   \
        CHECK_EQUAL(take().instructions, 3 + (passes));                    \
    } while (0)

TEST(a_string_instruction_counts_for_each_pass)
{
    static char bytes[200000];

    CHECK_PASSES("repne scasb", 10, 11);
    bytes[9] = 1;
    CHECK_PASSES("repne scasb", 10, 10);
    CHECK_PASSES("repne scasb", 20, 10);
    CHECK_PASSES("rep stosb", 0, 1);
    CHECK_PASSES("rep stosb", 1, 2);
    CHECK_PASSES("rep stosb", 65537, 65538);
    CHECK_PASSES("rep stosb", sizeof(bytes), sizeof(bytes) + 1);
}

static void use_all_calls(void)
{
    PerfCounters counters;

    counters_start();
    CHECK_OK(counters_read(&counters));
    counters_stop();
    counters_reset();
}

TEST(the_kernel_hears_nothing_of_it)
{
    ScheduleInfo before;
    ScheduleInfo after;

    use_all_calls();
    before = own_schedule();
    for (unsigned i = 0; i < 100; i++) {
        use_all_calls();
    }
    after = own_schedule();

    /* The second question is a call. Only a shared core has reports. */
    CHECK_EQUAL(after.calls, before.calls + 1);
    CHECK(after.reports == before.reports || before.switches > 0);
}

static PerfCounters count_traffic(MemoryGate *memory)
{
    static char data[3000];

    counters_start();
    CHECK_OK(SYSCALL(noop));
    CHECK_OK(memory_gate_write(memory, 0, data, 1000));
    CHECK_OK(memory_gate_read(memory, 0, data, 3000));
    counters_stop();
    return take();
}

TEST(messages_and_bytes_are_counted_both_ways)
{
    MemoryGate memory;

    CHECK_OK(memory_gate_create(&memory, PAGE, READ_WRITE));
    count_traffic(&memory); /* with its faults, and the gate's activation */

    PerfCounters counters = count_traffic(&memory);

    CHECK_EQUAL(counters.messages_sent, 1);
    CHECK_EQUAL(counters.messages_received, 1);
    CHECK_EQUAL(counters.bytes_sent, sizeof(NoopCall));
    CHECK_EQUAL(counters.bytes_received, offsetof(SyscallReply, data));
    CHECK_EQUAL(counters.bytes_written, 1000);
    CHECK_EQUAL(counters.bytes_read, 3000);
    memory_gate_destroy(&memory);
}

/* Ends once it has been switched often, and in the last round too. */
static int count_until_switched(void *unused)
{
    ScheduleInfo first = own_schedule();
    ScheduleInfo before;
    ScheduleInfo after;
    uint64_t rounds = 0;
    PerfCounters counters;

    do {
        before = own_schedule();
        counters_start();
        LOOP();
        counters_stop();
        after = own_schedule();
        CHECK_OK(counters_read(&counters));
        CHECK_EQUAL(counters.instructions, ++rounds * LOOP_LENGTH);
    } while (after.switches == before.switches ||
             after.switches < first.switches + 5);
    return 0;
}

static _Noreturn int spin(void *unused)
{
    counters_start();
    for (;;) {
        LOOP();
    }
}

TEST(they_follow_a_vpe_that_shares_its_core)
{
    Vpe counter;
    Vpe rival;

    create_child(&rival);
    Placement beside = { PE_KINDS_X86, PE_ANY, rival.info.pe };

    vpe_destroy(&rival);
    CHECK_OK(vpe_create(&rival, "rival", SEL_QUOTA, &beside));
    CHECK_OK(vpe_create(&counter, "counter", SEL_QUOTA, &beside));
    give_output(&counter);
    CHECK_OK(vpe_run(&rival, spin, NULL));
    CHECK_OK(vpe_run(&counter, count_until_switched, NULL));
    CHECK_EQUAL(finish_child(&counter), 0);
    vpe_destroy(&rival);
}

static int loop_and_hide_it(void *unused)
{
    CHECK_EQUAL(take().instructions, 0);
    LOOP();
    counters_reset();
    CHECK_OK(SYSCALL(count, .vpe = SEL_VPE, .watch = false));
    LOOP();
    return 0;
}

static void check_loops(const PerfCounters *counters, unsigned loops)
{
    CHECK_EQUAL(counters->instructions / LOOP_LENGTH, loops);
    CHECK(counters->messages_sent > 0);
}

TEST(only_the_holder_of_a_vpe_gets_its_total)
{
    PerfCounters total;
    Vpe child;

    counters_start();
    create_child(&child);
    CHECK_STATUS(SYSCALL(count, .vpe = child.selector, .watch = 2),
                 ERR_BAD_ARGUMENT);
    CHECK_OK(SYSCALL(count, .vpe = child.selector, .watch = true));
    CHECK_OK(vpe_run(&child, loop_and_hide_it, NULL));
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(vpe_exit_status(&child.info.exit), 0);
    CHECK_OK(SYSCALL_QUERY(count, &total, .vpe = child.selector));
    check_loops(&total, 2);

    Selector former = child.selector;

    vpe_destroy(&child);
    CHECK_STATUS(SYSCALL(count, .vpe = former), ERR_EMPTY_SELECTOR);
    counters_reset();
}

/* A loop in each of three generations, of which the last is not waited for */
static int loop_and_fork(void *unused)
{
    LOOP();
    if (fork() == 0) {
        LOOP();
        if (fork() == 0) {
            LOOP();
            _exit(0);
        }
        CHECK_EQUAL(waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOWAIT), 0);
        _exit(0);
    }
    return wait(NULL) < 0;
}

static void run_family(Status (*start)(Vpe *vpe))
{
    VpeInfo info;
    Vpe child;

    CHECK_OK(process_create(&child, "child", PROCESS_NEW_JOB, NULL));
    give_output(&child);
    CHECK_OK(process_give_session(&child));
    CHECK_OK(vpe_load_clone(&child, loop_and_fork, NULL));
    CHECK_OK(start(&child));
    CHECK_OK(process_wait(child.info.id, 0, &info));
    CHECK_EQUAL(vpe_exit_status(&info.exit), 0);
}

TEST_CASE(a_counted_process_brings_its_descendants_and_no_others,
          .may_keep = true, ONLY_IF(has_own_pager))
{
    PerfCounters sum;

    run_family(process_start);
    run_family(process_start_counted);
    CHECK_OK(process_take_counters(&sum));
    check_loops(&sum, 3);
    CHECK_OK(process_take_counters(&sum));
    CHECK_EQUAL(sum.instructions, 0);
}
