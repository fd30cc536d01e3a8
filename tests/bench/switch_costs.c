/*
 * switch-costs ROUNDS: times a trap into the helper, a switch and a round trip
 *
 * It is meant for one core. With --seed 0 the clock counts the instructions of
 * that core and of the kernel's. Each line has a name, how many VPEs took
 * turns, and the nanoseconds for one operation.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>

#include "abi/helper.h"
#include "abi/layout.h"
#include "skerry/capability.h"
#include "skerry/gate.h"
#include "skerry/syscall.h"
#include "skerry/vpe.h"
#include "tests/bench/echo.h"
#include "tests/bench/expect.h"
#include "util/macros.h"

#define MOST_VPES 12
#define WARM_UP_ROUNDS 20

typedef struct Partner {
    Vpe vpe;
    ReceiveGate requests;
    SendGate gate;
} Partner;

static Partner partners[MOST_VPES - 1];
static unsigned partner_count;
static unsigned long rounds;

/* The helper's shortest way: it goes on at the next instruction, by upcall. */
static void trap(void)
{
    Upcall *upcall = &((HelperPage *)LAYOUT_HELPER_PAGE)->upcall;

    upcall->takes_faults = true;
    __asm__ volatile("movq $1f, %0; int3; 1:"
                     : "=m"(upcall->entry)
                     :
                     : "cc", "memory");
    upcall->takes_faults = false;
}

static void yield(void)
{
    expect(SYSCALL(yield) == ERR_NONE, "yielding");
}

static void call_each(void)
{
    for (unsigned i = 0; i < partner_count; i++) {
        echo_round_trip(&partners[i].gate);
    }
}

static int keep_yielding(void *unused)
{
    while (SYSCALL(yield) == ERR_NONE) {
    }
    return 1;
}

static Status partner_start(Partner *partner, VpeFunction *role)
{
    TRY(receive_gate_create(&partner->requests, 1, sizeof(EchoWord)));
    TRY(send_gate_create(&partner->gate, &partner->requests, 0, 1));
    TRY(vpe_create(&partner->vpe, "partner", SEL_QUOTA, NULL));
    TRY(vpe_delegate(&partner->vpe, partner->requests.selector, RIGHTS_ALL));
    return vpe_run(&partner->vpe, role, &partner->requests);
}

static void add_partners(unsigned vpes, VpeFunction *role)
{
    for (; partner_count < vpes - 1; partner_count++) {
        expect_done(partner_start(&partners[partner_count], role),
                    "starting a partner");
    }
}

static void remove_partners(void)
{
    while (partner_count > 0) {
        Partner *partner = &partners[--partner_count];

        vpe_destroy(&partner->vpe);
        send_gate_destroy(&partner->gate);
        receive_gate_destroy(&partner->requests);
    }
}

static void report(const char *name, void (*round)(void), unsigned operations)
{
    uint64_t begin = 0;

    for (unsigned long done = 0; done < WARM_UP_ROUNDS + rounds; done++) {
        if (done == WARM_UP_ROUNDS) {
            begin = clock_now();
        }
        round();
    }
    printf("%s %u %lu\n", name, partner_count + 1,
           (clock_now() - begin) / (rounds * operations));
    fflush(stdout);
}

int main(int argc, char **argv)
{
    static const unsigned crowds[] = { 2, 4, 8, MOST_VPES };

    rounds = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    expect(rounds > 0, "usage: switch-costs ROUNDS");
    report("trap", trap, 1);
    for (unsigned i = 0; i < LENGTH_OF(crowds); i++) {
        add_partners(crowds[i], keep_yielding);
        report("yield", yield, crowds[i]);
    }
    remove_partners();
    for (unsigned i = 0; i < LENGTH_OF(crowds); i++) {
        add_partners(crowds[i], echo_answer);
        report("round-trip", call_each, partner_count);
    }
    remove_partners();
    return 0;
}
