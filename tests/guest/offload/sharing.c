/*
 * Several VPEs on one request accelerator (thesis 7.5.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/offload/support.h"

#define JOBS 4

static Job jobs[JOBS];
static Job endless;
static Signal expected[JOBS];

TEST(jobs_that_share_a_pe_give_the_results_that_they_give_alone)
{
    for (unsigned i = 0; i < JOBS; i++) {
        transform_alone(i, &expected[i]);
    }
    for (unsigned i = 0; i < JOBS; i++) {
        job_prepare(&jobs[i], i);
    }
    for (unsigned i = 0; i < JOBS; i++) {
        CHECK_OK(offload_start(&jobs[i].offload, jobs[i].areas, JOB_ALL_STEPS));
    }
    for (unsigned i = 0; i < JOBS; i++) {
        CHECK_OK(offload_wait(&jobs[i].offload));
        CHECK_EQUAL(job_schedule(&jobs[i]).pe, job_schedule(&jobs[0]).pe);
    }
    for (unsigned i = 0; i < JOBS; i++) {
        job_check_result(&jobs[i], &expected[i]);
        CHECK(job_schedule(&jobs[i]).switches > 0);
        offload_close(&jobs[i].offload);
    }
}

TEST(jobs_that_take_turns_by_the_batch_keep_their_states)
{
    transform_alone(0, &expected[0]);
    transform_alone(1, &expected[1]);
    job_prepare(&jobs[0], 0);
    job_prepare(&jobs[1], 1);
    for (unsigned turn = 0; !jobs[1].offload.job.is_done; turn = !turn) {
        CHECK_OK(offload_start(&jobs[turn].offload, jobs[turn].areas, 9));
        CHECK_OK(offload_wait(&jobs[turn].offload));
    }
    for (unsigned i = 0; i < 2; i++) {
        job_check_result(&jobs[i], &expected[i]);
        offload_close(&jobs[i].offload);
    }
}

TEST(a_short_job_is_not_kept_waiting_by_a_long_one)
{
    MemoryGate span;

    transform_alone(0, &expected[0]);
    CHECK_OK(memory_gate_create(&span, LAYOUT_MAP_SPAN, READ_WRITE));
    job_start_endless(&endless, &span);
    job_prepare(&jobs[0], 0);
    CHECK_OK(offload_run(&jobs[0].offload, jobs[0].areas, JOB_ALL_STEPS));
    CHECK(!request_is_done(&endless.offload.request));
    offload_close(&endless.offload);
    memory_gate_destroy(&span);
    job_check_result(&jobs[0], &expected[0]);
    offload_close(&jobs[0].offload);
}

/* Has the other VPE take the PE. */
static void suspend(const Job *job, Job *other)
{
    job_plan(other);
    CHECK_EQUAL(job_schedule(job).state, RUN_BLOCKED);
}

TEST(an_access_to_a_suspended_accelerator_can_fault)
{
    static Signal signal;
    MemoryGate *memory = &jobs[0].offload.vpe.memory;
    uint64_t address;

    job_prepare(&jobs[0], 0);
    job_prepare(&jobs[1], 1);
    CHECK_OK(offload_map_memory(&jobs[0].offload, SIGNAL_SIZE, &address));

    suspend(&jobs[0], &jobs[1]);
    CHECK_OK(memory_gate_write(memory, address, signal_of(2), SIGNAL_SIZE));
    suspend(&jobs[0], &jobs[1]);
    CHECK_OK(memory_gate_read(memory, address, &signal, SIGNAL_SIZE));
    CHECK(signals_equal(&signal, signal_of(2)));
    suspend(&jobs[0], &jobs[1]);
    CHECK(memory_gate_read(memory, address + SIGNAL_SIZE, &signal, 1) !=
          ERR_NONE);
    CHECK_OK(offload_run(&jobs[0].offload, jobs[0].areas, JOB_ALL_STEPS));
    offload_close(&jobs[0].offload);
    offload_close(&jobs[1].offload);
}

TEST(an_access_can_fault_beside_the_faults_of_a_job)
{
    static Signal signal;
    MemoryGate *memory = &endless.offload.vpe.memory;

    job_start_endless(&endless, NULL);
    for (unsigned i = 0; i < JOBS; i++) {
        uint64_t address;

        CHECK_OK(offload_map_memory(&endless.offload, SIGNAL_SIZE, &address));
        CHECK_OK(memory_gate_write(memory, address, signal_of(i), SIGNAL_SIZE));
        CHECK_OK(memory_gate_read(memory, address, &signal, SIGNAL_SIZE));
        CHECK(signals_equal(&signal, signal_of(i)));
        CHECK(memory_gate_read(memory, LAYOUT_PROGRAM, &signal, 1) != ERR_NONE);
    }
    CHECK(!request_is_done(&endless.offload.request));
    offload_close(&endless.offload);
}
