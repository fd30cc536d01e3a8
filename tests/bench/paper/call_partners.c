/*
 * call-partners TIMES: calls VPEs that run, and that are suspended
 *
 * The regions are those of thesis 7.7.1, for each type of PE: "exclusive" has
 * one partner on another PE, and "shared" two on that PE, called in turns.
 * "C local" has one on the caller's own core. The board needs one PE in each of
 * the groups rot13, fft1d, "partner" and "caller", where this program runs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "skerry/accelerator.h"
#include "skerry/capability.h"
#include "skerry/offload.h"
#include "skerry/syscall.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"
#include "tests/bench/region.h"
#include "util/macros.h"

typedef struct Partner {
    Vpe vpe;
    ReceiveGate requests;
    SendGate gate;
    Offload offload; /* in place of those three, on type B */
} Partner;

typedef struct PeType {
    Status (*start)(Partner *partner, const char *group);
    void (*call)(Partner *partner);
} PeType;

static long times;

static Status partner_create(Partner *partner, const char *group,
                             unsigned slots, size_t size)
{
    Placement placement;

    TRY(placement_parse(group, &placement));
    TRY(vpe_create(&partner->vpe, "partner", SEL_QUOTA, &placement));
    TRY(receive_gate_create(&partner->requests, slots, size));
    return send_gate_create(&partner->gate, &partner->requests, 0, 1);
}

/* Type A: a stream accelerator, which is asked to process one byte */

static Status stream_start(Partner *partner, const char *group)
{
    AcceleratorDescription description = { .name = "rot13" };
    Vpe *vpe = &partner->vpe;

    TRY(partner_create(partner, group, STREAM_REQUEST_SLOTS,
                       STREAM_REQUEST_SLOT_SIZE - sizeof(MessageHeader)));
    TRY(accelerator_load(
        vpe, &description,
        (int[]){ STREAM_ASSISTED, STREAM_ASSISTED, STREAM_CLOSED }));
    TRY(SYSCALL(activate, .target = vpe->selector, .endpoint = EP_REQUESTS,
                .gate = partner->requests.selector, .offset = STREAM_REQUESTS));
    return vpe_start(vpe);
}

static void stream_call(Partner *partner)
{
    const AssistRequest request = { .size = 1 };
    AssistReply reply;

    expect_done(send_gate_call(&partner->gate, &request, sizeof(request),
                               &reply, sizeof(reply), NULL),
                "calling a stream accelerator");
    expect(reply.size == request.size, "getting a byte for a byte");
}

/* Type B: a request accelerator, which is asked to plan a job */

static Status request_start(Partner *partner, const char *group)
{
    return offload_open(&partner->offload, group);
}

static void request_call(Partner *partner)
{
    const uint64_t signal = 2 * sizeof(double);

    expect_done(offload_plan(&partner->offload, NULL, &signal, 1),
                "calling a request accelerator");
    expect(partner->offload.job.sizes[1] == signal, "getting a plan");
}

/* Type C: a core, which sends a word back */

static Status core_start(Partner *partner, const char *group)
{
    TRY(partner_create(partner, group, 1, sizeof(EchoWord)));
    TRY(vpe_delegate(&partner->vpe, partner->requests.selector, RIGHTS_ALL));
    return vpe_run(&partner->vpe, echo_answer, &partner->requests);
}

static void core_call(Partner *partner)
{
    echo_round_trip(&partner->gate);
}

static void call_in_turns(const char *region, const PeType *type,
                          Partner partners[], unsigned count)
{
    for (unsigned i = 0; i < 2 * count; i++) {
        type->call(&partners[i % count]);
    }
    region_begin(region);
    for (long i = 0; i < times; i++) {
        type->call(&partners[i % count]);
    }
    region_end(region);
}

int main(int argc, char **argv)
{
    static const PeType stream = { stream_start, stream_call };
    static const PeType request = { request_start, request_call };
    static const PeType core = { core_start, core_call };
    static const struct {
        const PeType *type;
        const char *group;
        const char *regions[2]; /* with one partner, and with two */
    } settings[] = {
        { &stream, "rot13", { "A exclusive", "A shared" } },
        { &request, "fft1d", { "B exclusive", "B shared" } },
        { &core, "partner", { "C exclusive", "C shared" } },
        { &core, "caller", { "C local" } },
    };
    static Partner partners[LENGTH_OF(settings)][2];

    times = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    expect(times > 0, "usage: call-partners TIMES");
    for (unsigned i = 0; i < LENGTH_OF(settings); i++) {
        const PeType *type = settings[i].type;

        for (unsigned last = 0; last < 2 && settings[i].regions[last]; last++) {
            expect_done(type->start(&partners[i][last], settings[i].group),
                        "starting a partner");
            call_in_turns(settings[i].regions[last], type, partners[i],
                          last + 1);
        }
    }
    return 0;
}
