/*
 * One job at a time on a request accelerator: batches, failures and ends
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <string.h>

#include "tests/guest/offload/support.h"

static Job job;
static Signal expected;

TEST(only_a_request_accelerator_can_be_opened)
{
    CHECK_STATUS(offload_open(&job.offload, "abacus"), ERR_NO_ACCELERATOR);
    CHECK_STATUS(offload_open(&job.offload, "rot13"), ERR_WRONG_ACCELERATOR);
    offload_close(&job.offload);
}

TEST(a_message_does_one_batch_of_steps)
{
    transform_alone(1, &expected);
    job_prepare(&job, 1);
    CHECK_EQUAL(job.offload.job.sizes[OUTPUT], SIGNAL_SIZE);
    for (uint64_t steps = 7; steps <= 21; steps += 7) {
        CHECK_OK(offload_start(&job.offload, job.areas, 7));
        CHECK_OK(offload_wait(&job.offload));
        CHECK_EQUAL(job.offload.job.steps, steps);
        CHECK(!job.offload.job.is_done);
    }
    CHECK_OK(offload_run(&job.offload, job.areas, 5));
    job_check_result(&job, &expected);
    offload_close(&job.offload);
}

static Status run_at(uint64_t input, uint64_t output)
{
    job_plan(&job);

    Status status =
        offload_run(&job.offload, (uint64_t[]){ input, output }, JOB_ALL_STEPS);
    CHECK(status == ERR_NONE || strlen(job.offload.job.message) > 0);
    return status;
}

TEST(a_request_outside_the_mapped_memory_ends_only_its_job)
{
    const uint64_t *areas = job.areas;

    transform_alone(2, &expected);
    job_prepare(&job, 2);
    CHECK_STATUS(run_at(LAYOUT_PROGRAM, areas[OUTPUT]), ERR_NOT_MAPPED);
    CHECK_STATUS(run_at(areas[INPUT], LAYOUT_PROGRAM), ERR_NOT_MAPPED);
    CHECK_STATUS(run_at(areas[INPUT], areas[OUTPUT] + 1), ERR_NOT_MAPPED);
    CHECK(run_at(0, areas[OUTPUT]) != ERR_NONE);
    CHECK(run_at(areas[INPUT], UINT64_MAX - 7) != ERR_NONE);
    CHECK(run_at(areas[INPUT], areas[OUTPUT] | 1ULL << 48) != ERR_NONE);
    CHECK(offload_run(&job.offload, areas, JOB_ALL_STEPS) != ERR_NONE);

    CHECK_OK(run_at(areas[INPUT], areas[OUTPUT]));
    job_check_result(&job, &expected);
    offload_close(&job.offload);
}

TEST(the_accelerator_forgets_rights_that_have_shrunk)
{
    const uint64_t *areas = job.areas;
    AddressSpace space;

    job_prepare(&job, 3);
    space = job.offload.space;
    CHECK_OK(run_at(areas[INPUT], areas[OUTPUT]));
    CHECK_OK(pager_protect(space, areas[OUTPUT], SIGNAL_SIZE, RIGHT_READ));
    CHECK_STATUS(run_at(areas[INPUT], areas[OUTPUT]), ERR_NO_RIGHT);
    CHECK_OK(pager_unmap(space, areas[INPUT], SIGNAL_SIZE));
    CHECK_STATUS(run_at(areas[INPUT], areas[OUTPUT]), ERR_NOT_MAPPED);
    offload_close(&job.offload);
}

TEST(areas_need_no_alignment)
{
    Offload *offload = &job.offload;

    transform_alone(4, &expected);
    job_prepare(&job, 4);
    CHECK_OK(offload_map_memory(offload, SIGNAL_SIZE + 3, &job.areas[OUTPUT]));
    job.areas[OUTPUT] += 3;
    CHECK_OK(offload_run(offload, job.areas, JOB_ALL_STEPS));
    job_check_result(&job, &expected);
    offload_close(offload);
}

TEST(killing_the_accelerators_vpe_ends_the_wait)
{
    job_start_endless(&job, NULL);
    CHECK_OK(vpe_kill(&job.offload.vpe, SIGKILL));
    CHECK_STATUS(offload_wait(&job.offload), ERR_CHANNEL_LOST);
    offload_close(&job.offload);
}

static int report_and_wait(void *gate)
{
    job_start_endless(&job, NULL);
    CHECK_OK(send_gate_send(gate, NULL, 0));
    return offload_wait(&job.offload);
}

TEST(killing_a_client_in_mid_job_frees_everything)
{
    ReceiveGate reports;
    SendGate gate;
    Message message;
    Vpe client;

    CHECK_OK(receive_gate_create(&reports, 1, 8));
    CHECK_OK(send_gate_create(&gate, &reports, 0, 1));
    create_child(&client);
    CHECK_OK(vpe_delegate(&client, gate.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(&client, report_and_wait, &gate));
    CHECK_OK(receive_gate_receive(&reports, &message, NO_TIME_LIMIT));
    message_drop(&message);
    CHECK_OK(vpe_kill(&client, SIGKILL));
    CHECK_EQUAL(finish_child(&client), 128 + SIGKILL);
    send_gate_destroy(&gate);
    receive_gate_destroy(&reports);
    transform_alone(5, &expected);
}
