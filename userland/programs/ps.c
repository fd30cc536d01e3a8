/*
 * ps: lists the machine's VPEs, and how they are scheduled
 *
 * A process's id is that of its VPE, so the first column is what `kill` takes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/syscall.h"
#include "util/macros.h"
#include "util/printable.h"
#include "util/utf8.h"

/* A longer name moves the rest of its line. */
#define NAME_COLUMNS 16

#define RUN_STATE_NAME(NAME, number, text) [number] = (text),
static const char *const run_state_names[] = { RUN_STATES(RUN_STATE_NAME) };

static const char *state_name(VpeState state)
{
    switch (state) {
    case VPE_CREATED:
        return "created";
    case VPE_RUNNING:
        return "running";
    case VPE_DYING:
        return "dying";
    case VPE_DEAD:
        return "dead";
    }
    return "unknown";
}

static const char *run_state_name(const VpeInfo *vpe, RunState state)
{
    if (vpe->state == VPE_CREATED) {
        return "-";
    }
    return state < LENGTH_OF(run_state_names) ? run_state_names[state]
                                              : "unknown";
}

static void print_name(const char *name)
{
    int characters = 0;

    for (; *name; name++) {
        putchar(*name);
        characters += !utf8_is_continuation(*name);
    }
    for (; characters < NAME_COLUMNS; characters++) {
        putchar(' ');
    }
}

static Status print_vpe(VpeInfo *vpe)
{
    ScheduleInfo schedule;
    Status status = SYSCALL_QUERY(list_schedule, &schedule, .quota = SEL_QUOTA,
                                  .id = vpe->id);

    /* It may have gone since it was listed. */
    if (status != ERR_NONE) {
        return status == ERR_NO_SUCH_VPE ? ERR_NONE : status;
    }
    printf("%5u %4u  %-9s %-8s ", vpe->id, schedule.pe, pe_kind_name(vpe->kind),
           state_name(vpe->state));
    print_name(make_printable(vpe->name));
    printf(" %-8s %8u %9lu\n", run_state_name(vpe, schedule.state),
           schedule.priority, schedule.switches);
    return ERR_NONE;
}

static Status list_vpes(void)
{
    VpeInfo vpe = { .id = 0 };

    for (;;) {
        uint32_t after = vpe.id;

        TRY(SYSCALL_QUERY(list_vpes, &vpe, .quota = SEL_QUOTA, .after = after));
        if (!after) {
            printf("%5s %4s  %-9s %-8s %-*s %-8s %8s %9s\n", "VPE", "PE",
                   "KIND", "STATE", NAME_COLUMNS, "NAME", "ACTIVITY",
                   "PRIORITY", "SWITCHES");
        }
        TRY(print_vpe(&vpe));
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fputs("usage: ps\n", stderr);
        return 2;
    }
    Status status = list_vpes();

    if (status != ERR_END_OF_LIST) {
        fprintf(stderr, "ps: cannot list the VPEs: %s\n", status_text(status));
        return 1;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("ps: cannot write");
        return 1;
    }
    return 0;
}
