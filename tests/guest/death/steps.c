/*
 * What the linker's --wrap puts in place of the library's two ways to send
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/death/steps.h"

#include "userland/lib/internal.h"

__typeof__(reply_call) real_call __asm__("__real_reply_call");
__typeof__(reply_call) counted_call __asm__("__wrap_reply_call");
__typeof__(dtu_send) real_send __asm__("__real_dtu_send");
__typeof__(dtu_send) counted_send __asm__("__wrap_dtu_send");

static struct {
    unsigned steps_left;
    Timing timing;
    uint32_t vpe;
    unsigned endpoint;
} plan;

Status steps_announce(unsigned step, Timing timing)
{
    Selector gate;

    TRY(grant_find(STEPS_GRANT, &gate));
    TRY(endpoint_reserve(&plan.endpoint));
    TRY(SYSCALL(activate, .target = SEL_VPE, .endpoint = plan.endpoint,
                .gate = gate));
    plan.vpe = vpe_own_id();
    plan.timing = timing;
    plan.steps_left = step;
    return ERR_NONE;
}

static void count_step(void)
{
    Message reply;

    if (!plan.steps_left || vpe_own_id() != plan.vpe || --plan.steps_left > 0) {
        return;
    }
    if (plan.timing == BEFORE_STEP) {
        (void)real_call(plan.endpoint, &plan, 0, &reply);
    } else {
        (void)real_send(plan.endpoint, &plan, 0, DTU_NO_ENDPOINT, 0);
    }
}

Status counted_call(unsigned endpoint, const void *data, size_t size,
                    Message *reply)
{
    count_step();
    return real_call(endpoint, data, size, reply);
}

Status counted_send(unsigned endpoint, const void *data, size_t size,
                    unsigned reply_endpoint, uint64_t reply_label)
{
    count_step();
    return real_send(endpoint, data, size, reply_endpoint, reply_label);
}
