/*
 * The real kernel against real DTUs, with the test in place of all user cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "dtus.h"
#include "kernel/kernel.h"
#include "kernel/pe.h"
#include "kernel/platform.h"
#include "machine.h"
#include "pages.h"

#define KERNEL (&rig.elements[KERNEL_ELEMENT])

/* The kernel has fetched a message, which its next step serves. */
static bool has_fetched;

/* Or it has learnt of an element that wants attention. */
static bool has_report;

DtuRegisters *platform_registers(void)
{
    return &KERNEL->registers[DTU_SET_PROGRAM];
}

/* Where the kernel would sleep, it is woken, so that the test goes on. */
Status platform_run(DtuOpcode opcode, unsigned endpoint)
{
    Status status = rig_run(KERNEL, DTU_SET_PROGRAM, opcode, endpoint);

    if (status == ERR_BUSY) {
        status = rig_ring(KERNEL, DTU_SET_PROGRAM, DTU_WAKE, 0);
    }
    has_report = status == ERR_ATTENTION;
    has_fetched =
        status == ERR_NONE && (opcode == DTU_FETCH || opcode == DTU_SLEEP ||
                               opcode == DTU_REPLY_SLEEP);
    return status;
}

uint64_t platform_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

const void *platform_pointer(uint64_t address)
{
    return (const void *)address;
}

void platform_halt(void)
{
    const Core *port = &rig.elements[CORES + 1];

    fail_msg("%s", (char *)rig_at(port, 2 * sizeof(MessageHeader)));
    abort();
}

bool machine_has_work(void)
{
    return has_fetched || has_report || kernel_has_work() ||
           KERNEL->dtu.state.unread || KERNEL->dtu.state.attention.words_in_use;
}

void assert_kernel_invariants(void)
{
    const char *violation = kernel_check_invariants();

    if (violation) {
        fail_msg("it does not hold that %s", violation);
    }
}

bool machine_step(void)
{
    unsigned held_slots = 0;

    kernel_step();
    assert_kernel_invariants();
    for (unsigned i = 0; i < DTU_MIN_HEADERS; i++) {
        held_slots += KERNEL->dtu.state.headers[i].state == SLOT_HELD;
    }
    assert_int_equal(held_slots, dtus_check() + has_fetched);
    rig_check_semaphores();
    return machine_has_work();
}

bool play_rctmux(Core *core)
{
    if (!core->running || core->is_stubborn ||
        !core->registers[DTU_SET_HELPER].switch_request) {
        return false;
    }
    (void)rig_ring(core, DTU_SET_HELPER, DTU_VACATE | DTU_NO_STALL, 0);
    return true;
}

void machine_settle(void)
{
    bool is_busy;

    do {
        is_busy = machine_step();
        for (unsigned i = 1; pe_get(i); i++) {
            is_busy |= play_rctmux(&rig.elements[i]);
        }
    } while (is_busy);
    grants_check();
}

Status run_forwarded(Core *core, DtuOpcode opcode, unsigned endpoint)
{
    (void)rig_run(core, DTU_SET_PROGRAM, opcode, endpoint);
    while (core->dtu.state.commands[DTU_SET_PROGRAM].parked_for &&
           machine_step()) {
    }
    return (Status)core->registers[DTU_SET_PROGRAM].status;
}
