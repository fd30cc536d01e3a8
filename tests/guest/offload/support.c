/*
 * Jobs for the tests of request accelerators
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/offload/support.h"

#include "skerry/schedule.h"

/* Over two million steps */
#define ENDLESS_SIZE (UINT64_C(1) << 28)

const Signal *signal_of(unsigned number)
{
    static Signal signal;

    for (unsigned i = 0; i < 2 * POINTS; i++) {
        signal.parts[i] = (i * i + number * i + number) % 1009;
    }
    return &signal;
}

void job_plan(Job *job)
{
    CHECK_OK(offload_plan(&job->offload, NULL, &(uint64_t){ SIGNAL_SIZE }, 1));
}

void job_prepare(Job *job, unsigned number)
{
    Offload *offload = &job->offload;

    CHECK_OK(offload_open(offload, "fft1d"));
    CHECK_OK(offload_map_memory(offload, SIGNAL_SIZE, &job->areas[INPUT]));
    CHECK_OK(offload_map_memory(offload, SIGNAL_SIZE, &job->areas[OUTPUT]));
    CHECK_OK(memory_gate_write(&offload->vpe.memory, job->areas[INPUT],
                               signal_of(number), SIGNAL_SIZE));
    job_plan(job);
}

void job_start_endless(Job *job, const MemoryGate *span)
{
    Offload *offload = &job->offload;

    CHECK_OK(offload_open(offload, "fft1d"));
    CHECK_OK(offload_map_memory(offload, ENDLESS_SIZE, &job->areas[INPUT]));
    job->areas[OUTPUT] = job->areas[INPUT];
    for (uint64_t at = 0; span && at < ENDLESS_SIZE; at += LAYOUT_MAP_SPAN) {
        CHECK_OK(vpe_map(offload->vpe.selector, job->areas[INPUT] + at, span, 0,
                         LAYOUT_MAP_SPAN, READ_WRITE));
    }
    CHECK_OK(offload_plan(offload, NULL, &(uint64_t){ ENDLESS_SIZE }, 1));
    CHECK_OK(offload_start(offload, job->areas, 1));
    CHECK_OK(offload_wait(offload));
    CHECK_OK(offload_start(offload, job->areas, JOB_ALL_STEPS));
}

static void job_read_result(Job *job, Signal *spectrum)
{
    CHECK(job->offload.job.is_done);
    CHECK_OK(memory_gate_read(&job->offload.vpe.memory, job->areas[OUTPUT],
                              spectrum, SIGNAL_SIZE));
}

void transform_alone(unsigned number, Signal *spectrum)
{
    static Job job;
    double sum = 0;

    job_prepare(&job, number);
    CHECK_OK(offload_run(&job.offload, job.areas, JOB_ALL_STEPS));
    job_read_result(&job, spectrum);
    offload_close(&job.offload);

    const Signal *signal = signal_of(number);
    for (unsigned i = 0; i < 2 * POINTS; i += 2) {
        sum += signal->parts[i];
    }
    CHECK(spectrum->parts[0] == sum);
}

bool signals_equal(const Signal *one, const Signal *other)
{
    for (unsigned i = 0; i < 2 * POINTS; i++) {
        if (one->parts[i] != other->parts[i]) {
            return false;
        }
    }
    return true;
}

void job_check_result(Job *job, const Signal *expected)
{
    static Signal actual;

    job_read_result(job, &actual);
    CHECK(signals_equal(&actual, expected));
}

ScheduleInfo job_schedule(const Job *job)
{
    ScheduleInfo info;

    CHECK_OK(schedule_inspect(job->offload.vpe.selector, &info));
    return info;
}
