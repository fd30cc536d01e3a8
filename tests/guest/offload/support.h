/*
 * Jobs for the tests of request accelerators
 *
 * They use fft1d, which works in place. So a step that is half done, or done
 * twice, shows in the result.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_OFFLOAD_SUPPORT_H
#define TESTS_GUEST_OFFLOAD_SUPPORT_H

#include "skerry/offload.h"
#include "tests/guest/children.h"

#define POINTS 2048
#define SIGNAL_SIZE sizeof(Signal)

enum {
    INPUT,
    OUTPUT,
    AREAS
};

typedef struct Signal {
    double parts[2 * POINTS];
} Signal;

typedef struct Job {
    Offload offload;
    uint64_t areas[AREAS];
} Job;

/* A different one for each number. It lasts until the next call. */
const Signal *signal_of(unsigned number);
bool signals_equal(const Signal *one, const Signal *other);

/* Opens fft1d, and plans the transform of that signal. */
void job_prepare(Job *job, unsigned number);
void job_plan(Job *job);

/*
 * Starts one that no test has the time to finish. It faults all the time,
 * unless `span` is memory of LAYOUT_MAP_SPAN, which is then mapped everywhere.
 */
void job_start_endless(Job *job, const MemoryGate *span);

/* What the signal gives with the accelerator to itself */
void transform_alone(unsigned number, Signal *spectrum);

void job_check_result(Job *job, const Signal *expected);

ScheduleInfo job_schedule(const Job *job);

#endif
