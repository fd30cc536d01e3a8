/*
 * Serving a DTU that calls for attention: each event goes to whom it concerns
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "banks.h"
#include "forward.h"
#include "pe.h"
#include "report.h"
#include "schedule.h"
#include "timers.h"
#include "vpe.h"

/* The element may have been left since it called. */
static Vpe *find_occupant(unsigned element)
{
    Vpe *vpe;

    if (element < DTU_FIRST_CONTEXT) {
        return pe_get(element)->vpe;
    }
    if (element >= DTU_FIRST_BANK) {
        return bank_at(element)->vpe;
    }
    vpe = vpe_at(element - DTU_FIRST_CONTEXT);
    return vpe && vpe->element == element ? vpe : NULL;
}

static StuckReason stuck_reason(uint32_t events)
{
    if (events & DTU_EVENT_CRASHED) {
        return STUCK_TRIPLE_FAULT;
    }
    return events & DTU_EVENT_HALTED ? STUCK_HALTED : STUCK_ON_PE;
}

static void serve_pe(Pe *pe, const DtuReport *report)
{
    if (report->events & DTU_EVENT_VACATED) {
        schedule_vacated(pe);
    } else if (report->events & DTU_EVENT_SLICE_OVER) {
        schedule_slice_over(pe);
    } else if (report->events & DTU_EVENT_IDLE) {
        schedule_idle(pe);
    }
}

static void serve_vpe(Vpe *vpe)
{
    DtuReport report = dtu_poll(vpe->element, UINT32_MAX);

    vpe->counts.reports++;
    if (report.events & DTU_EVENT_TRANSLATED) {
        forward_retry_accesses(vpe, report.refused);
    }
    if (report.events & DTU_EVENT_PARKED) {
        forward_parked(vpe, &report);
    }
    if (report.events & DTU_EVENTS_HOPELESS) {
        /* That stops the CU, and a PE that was to be vacated then is. */
        vpe_end(vpe, (VpeExit){ .cause = EXIT_CAUSE_STUCK,
                                .code = stuck_reason(report.events) });
    } else if (!vpe_is_suspended(vpe)) {
        serve_pe(pe_get(vpe->element), &report);
    } else if (report.events & DTU_EVENT_WOKEN) {
        schedule_wake(vpe);
    }
}

void report_serve(unsigned element)
{
    Vpe *vpe;

    if (element == KERNEL_ELEMENT) {
        if ((vpe = timers_take_due())) {
            schedule_wake(vpe);
        }
    } else if ((vpe = find_occupant(element))) {
        serve_vpe(vpe);
    }
}
