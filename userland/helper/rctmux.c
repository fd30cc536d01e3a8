/*
 * RCTMux: saving and restoring the core for a switch (thesis 7.5.1, 7.6.2)
 *
 * The kernel decides, swaps the DTU's state and resets the core. All that is
 * left for the VPE to do is to keep its own registers in its own memory. Those
 * that C code uses are on the helper's stack by now; here are the others.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "helper.h"

static SavedCore rctmux_saved;

static void save_core(void)
{
    rctmux_saved.page_table = x86_page_table();
    __asm__ volatile("fxsave64 %0" : "=m"(rctmux_saved.x87_and_sse));
    __asm__ volatile("rdfsbase %0; rdgsbase %1"
                     : "=r"(rctmux_saved.fs_base), "=r"(rctmux_saved.gs_base));
    __asm__ volatile("mov %%ds, %0; mov %%es, %1; mov %%fs, %2; mov %%gs, %3"
                     : "=m"(rctmux_saved.ds), "=m"(rctmux_saved.es),
                       "=m"(rctmux_saved.fs), "=m"(rctmux_saved.gs));
}

/* Loading a selector changes its base, so the bases come last. */
static void restore_core(void)
{
    core_resume(rctmux_saved.page_table);
    __asm__ volatile("fxrstor64 %0" : : "m"(rctmux_saved.x87_and_sse));
    if (rctmux_saved.ds | rctmux_saved.es | rctmux_saved.fs | rctmux_saved.gs) {
        __asm__ volatile(
            "mov %0, %%ds; mov %1, %%es; mov %2, %%fs; mov %3, %%gs"
            :
            : "m"(rctmux_saved.ds), "m"(rctmux_saved.es), "m"(rctmux_saved.fs),
              "m"(rctmux_saved.gs));
    }
    __asm__ volatile("wrfsbase %0; wrgsbase %1"
                     :
                     : "r"(rctmux_saved.fs_base), "r"(rctmux_saved.gs_base));
}

void rctmux_poll(void)
{
    if (REGISTERS->switch_request) {
        save_core();
        rctmux_vacate(DTU_VACATE | DTU_NO_STALL);
        restore_core();
        helper_suspended_stack = 0;
    }
}
