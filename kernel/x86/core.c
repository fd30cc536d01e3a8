/*
 * The kernel on an x86-64 core with a scratchpad
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "core.h"
#include "kernel/kernel.h"
#include "kernel/panic.h"
#include "kernel/platform.h"
#include "kernel/settings.h"

void platform_halt(void)
{
    x86_halt();
}

void kernel_exception(const ExceptionFrame *frame)
{
    panic("exception %lu at 0x%lx (error code 0x%lx, address 0x%lx)",
          frame->vector, frame->rip, frame->error_code, x86_fault_address());
}

/* A loop of its own, so that the usual one pays nothing for it */
static _Noreturn void run_with_checks(void)
{
    for (uint64_t steps = 1;; steps++) {
        const char *broken;

        kernel_step();
        if (steps % settings.check == 0 &&
            (broken = kernel_check_invariants())) {
            panic("after step %lu, this invariant is broken: %s", steps,
                  broken);
        }
    }
}

void kernel_main(void)
{
    static uint64_t segments[] = { 0, X86_KERNEL_CODE_SEGMENT };
    static InterruptGate gates[X86_VECTORS];

    x86_load_segments(segments, sizeof(segments));
    x86_fill_gates(gates, x86_exception_stubs, 0);
    x86_load_gates(gates);
    kernel_boot(platform_pointer(LAYOUT_BOOT_INFO));
    if (settings.check) {
        run_with_checks();
    }
    for (;;) {
        kernel_step();
    }
}
