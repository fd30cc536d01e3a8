/*
 * What `time` measures of a pipeline, and prints
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/timing.h"

#include <stdio.h>

#include "skerry/clock.h"
#include "skerry/counters.h"
#include "skerry/process.h"

Timing timing_begin(void)
{
    counters_reset();
    return (Timing){ .start = clock_now() };
}

static Status add_up(const Timing *timing, PerfCounters *sum)
{
    PerfCounters processes;

    TRY(counters_read(sum));
    if (timing->has_processes) {
        TRY(process_take_counters(&processes));
        perf_counters_add(sum, &processes);
    }
    return ERR_NONE;
}

static void print_counters(const PerfCounters *sum)
{
    fprintf(stderr,
            "instructions %lu program, %lu helper\n"
            "messages %lu sent, %lu received\n"
            "bytes %lu sent, %lu received, %lu read, %lu written\n",
            sum->instructions, sum->helper_instructions, sum->messages_sent,
            sum->messages_received, sum->bytes_sent, sum->bytes_received,
            sum->bytes_read, sum->bytes_written);
}

void timing_report(const Timing *timing)
{
    uint64_t duration = clock_now() - timing->start;
    PerfCounters sum;
    Status status = add_up(timing, &sum);

    if (status == ERR_NONE) {
        print_counters(&sum);
    } else if (status != ERR_NO_COUNTERS) {
        fprintf(stderr, "not counted: %s\n", status_text(status));
    }

    /* Scripts find it as the last line, after the pipeline's own errors. */
    fprintf(stderr, "real %llu.%06llus\n", duration / SECONDS,
            duration % SECONDS / MICROSECONDS);
}
