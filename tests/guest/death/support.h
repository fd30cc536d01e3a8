/*
 * What the tests of deaths share
 *
 * The program is a manifest's main one, so that it outlives every server. It
 * needs all services and `kill_servers`, and finds the victim at VICTIM_PATH.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_DEATH_SUPPORT_H
#define TESTS_GUEST_DEATH_SUPPORT_H

#include "skerry/process.h"
#include "tests/guest/death/steps.h"
#include "tests/guest/file/support.h"

#define VICTIM_PATH "/tmp/victim"

/* It holds two numbers, for a sweep that takes only a part of the steps. */
#define SAMPLE_PATH "/tmp/sample"

typedef struct Sample {
    unsigned first;
    unsigned stride;
} Sample;

Sample sample_read(void);

typedef struct Victim {
    Vpe vpe;
    Selector handle; /* for the VPE, beyond its start */
    SendGate gate;
    Message news; /* that it is at its step */
    VpeExit exit;
} Victim;

/* Step zero is never reached. `placement` may be NULL. */
void victim_start(Victim *victim, const char *scenario, unsigned step,
                  Timing timing, const Placement *placement);

/* False if it ends without getting to its step */
bool victim_await_step(Victim *victim);

/* Lets one go on that waits before its step. */
void victim_release(const Victim *victim);

/* Fails if it does not end. One that went with its server has no `exit`. */
void victim_join(Victim *victim);

/* Fails if the process does not end. */
VpeExit await_exit(uint32_t id);

/* Runs it undisturbed, which has to succeed. Returns how long that took. */
uint64_t scenario_run(const char *scenario);

/* Brackets a sweep: as many sessions can be opened after it as before. */
void sweep_begin(const char *scenario);
void sweep_end(void);

/*
 * Brackets one death within it, in the directory SCRATCH. Then the frames,
 * blocks, inodes, kernel objects, DRAM and VPEs in use are as at sweep_begin.
 * If `spare_tables` is not zero, the kernel may have so many more tables, or
 * fewer by that and one.
 */
__attribute__((format(printf, 1, 2))) void trial_begin(const char *format, ...);
void trial_end(unsigned spare_tables);

/* Fails the case, naming the trial. */
#define TRIAL_FAIL(format, ...) \
    test_fail(__FILE__, __LINE__, "%s: " format, trial_name, __VA_ARGS__)
extern char trial_name[];

#endif
