/*
 * A request accelerator whose pager is the test itself (thesis 6.5.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/offload/support.h"
#include "util/macros.h"

#define PAGES (AREAS * SIGNAL_SIZE / LAYOUT_PAGE_SIZE)

/* Both areas lie here, one after the other, as they do in `memory`. */
#define BASE LAYOUT_PROGRAM

static Job job;
static ReceiveGate faults;
static SendGate fault_gate;
static MemoryGate memory;
static Signal expected;

static void start_with_own_pager(unsigned number)
{
    transform_alone(number, &expected);
    CHECK_OK(memory_gate_create(&memory, AREAS * SIGNAL_SIZE, READ_WRITE));
    CHECK_OK(memory_gate_write(&memory, 0, signal_of(number), SIGNAL_SIZE));
    CHECK_OK(receive_gate_create(&faults, PAGER_CREDITS, sizeof(PageFault)));
    CHECK_OK(receive_gate_activate(&faults));
    CHECK_OK(send_gate_create(&fault_gate, &faults, 0, PAGER_CREDITS));

    CHECK_OK(offload_open(&job.offload, "fft1d"));
    CHECK_OK(SYSCALL(activate, .target = job.offload.vpe.selector,
                     .endpoint = EP_PAGER, .gate = fault_gate.selector));
    job.areas[INPUT] = BASE;
    job.areas[OUTPUT] = BASE + SIGNAL_SIZE;
    job_plan(&job);
    CHECK_OK(offload_start(&job.offload, job.areas, JOB_ALL_STEPS));
}

/* Returns false once the job has ended. */
static bool next_fault(Message *message)
{
    while (!request_is_done(&job.offload.request)) {
        Status status =
            receive_gate_receive(&faults, message, 200 * MICROSECONDS);

        if (status != ERR_TIMED_OUT) {
            CHECK_OK(status);
            return true;
        }
    }
    return false;
}

static void answer(const Message *message, Status status)
{
    PagerReply reply = { .status = status };

    CHECK_OK(message_reply(message, &reply, sizeof(reply)));
}

/* Gives one page, with no more rights than were asked for. */
static void resolve(const Message *message)
{
    const PageFault *fault = message->data;
    uint64_t page = align_down(fault->address, LAYOUT_PAGE_SIZE);

    CHECK_EQUAL(message->size, sizeof(*fault));
    CHECK_EQUAL(fault->operation, PAGER_OPERATION_FAULT);
    CHECK_OK(vpe_map(job.offload.vpe.selector, page, &memory, page - BASE,
                     LAYOUT_PAGE_SIZE, RIGHT_READ | fault->access));
    answer(message, ERR_NONE);
}

static void clean_up(void)
{
    offload_close(&job.offload);
    send_gate_destroy(&fault_gate);
    receive_gate_destroy(&faults);
    memory_gate_destroy(&memory);
}

static void check_and_clean_up(void)
{
    static Signal actual;

    CHECK_OK(offload_wait(&job.offload));
    CHECK_OK(memory_gate_read(&memory, SIGNAL_SIZE, &actual, SIGNAL_SIZE));
    CHECK(signals_equal(&actual, &expected));
    clean_up();
}

TEST(a_silent_pager_does_not_hold_the_accelerator)
{
    static Signal other;
    Message message;

    start_with_own_pager(1);
    CHECK(next_fault(&message));
    transform_alone(2, &other);
    CHECK(job_schedule(&job).switches > 0);
    CHECK(!request_is_done(&job.offload.request));
    do {
        resolve(&message);
    } while (next_fault(&message));
    check_and_clean_up();
}

/*
 * Whenever a step asks to write a page, the others become read-only. So later
 * steps stall between their two stores, and there the rival takes the PE.
 */
TEST(a_step_that_stalls_between_its_stores_is_repeated_whole)
{
    static Job rival;
    unsigned writes = 0;
    Message message;

    start_with_own_pager(3);
    job_prepare(&rival, 0);
    while (next_fault(&message)) {
        const PageFault *fault = message.data;

        if (fault->access == RIGHT_WRITE && ++writes % 3 == 0) {
            CHECK_OK(vpe_map(job.offload.vpe.selector, BASE, &memory, 0,
                             AREAS * SIGNAL_SIZE, RIGHT_READ));
        }
        if (writes % 2 == 0) {
            job_plan(&rival);
        }
        resolve(&message);
    }
    CHECK(writes > PAGES);
    offload_close(&rival.offload);
    check_and_clean_up();
}

TEST(a_refusal_reaches_a_job_that_is_suspended)
{
    static Signal other;
    Message message;

    start_with_own_pager(4);
    CHECK(next_fault(&message));
    transform_alone(5, &other);
    do {
        answer(&message, ERR_IO);
    } while (next_fault(&message));
    CHECK_STATUS(offload_wait(&job.offload), ERR_IO);
    clean_up();
}

TEST(a_job_fails_when_its_pager_goes)
{
    Message message;

    start_with_own_pager(6);
    CHECK(next_fault(&message));
    receive_gate_destroy(&faults);
    CHECK(offload_wait(&job.offload) != ERR_NONE);
    job_plan(&job);
    clean_up();
}

TEST(a_job_that_waits_for_its_pager_can_be_closed)
{
    Message message;

    start_with_own_pager(7);
    CHECK(next_fault(&message));
    clean_up();
    transform_alone(7, &expected);
}
