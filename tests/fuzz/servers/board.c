/*
 * The machine that the servers run on, and the VPEs that the witness puts on it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/board.h"

#include "kernel/cap.h"
#include "kernel/kernel.h"
#include "kernel/pool.h"
#include "kernel/space.h"
#include "kernel/vpe.h"
#include "tests/fuzz/servers/port.h"
#include "tests/fuzz/servers/program.h"
#include "tests/unit/kernel/pages.h"
#include "util/x86.h"

#define EXTRA_DRAM (120U << 20)

static Selector witness_end;

void board_boot(unsigned headers)
{
    machine_boot_board(&(Board){ .extra_dram = EXTRA_DRAM,
                                 .headers = headers,
                                 .flat_memory = LAYOUT_MIN_SCRATCHPAD,
                                 .streams = 2 });
    witness = (Client){ init, init->dtu.state.vpe };
    witness_end = SEL_END;
    client_listen(&witness);
}

bool board_step(void)
{
    bool is_busy = machine_has_work();

    if (is_busy) {
        kernel_step();
    }
    for (unsigned i = 0; i < PAGED_CORES; i++) {
        is_busy |= play_rctmux(&rig.elements[FIRST_PAGED + i]);
    }
    return is_busy;
}

void board_settle(void)
{
    while (programs_run() || board_step() || port_step()) {
    }
}

uint8_t *child_page(const Client *client, Selector child, uint64_t address,
                    unsigned *rights)
{
    const Cap *cap =
        client_holds(client, child) ? cap_find(vpe_find(client->id), child) : 0;
    uint64_t entry = 0;

    if (cap && cap->type == CAP_VPE && vpe_is_alive(cap->vpe) &&
        vpe_is_paged(cap->vpe) && address >= LAYOUT_START_INFO &&
        address < LAYOUT_PAGED_END) {
        entry = page_entry_below(cap->vpe->space.root, address);
    }
    *rights = RIGHT_READ | (entry & X86_PAGE_WRITABLE ? RIGHT_WRITE : 0);
    return entry ? rig_at(&rig.elements[FIRST_PAGED], frame_of(entry) * PAGE)
                 : NULL;
}

unsigned board_count_vpes(void)
{
    return vpe_pool.in_use;
}

void board_end_vpe(uint32_t id)
{
    Vpe *vpe = vpe_find(id);

    if (vpe && vpe_is_alive(vpe)) {
        vpe_end(vpe, (VpeExit){ .cause = EXIT_CAUSE_EXITED });
        board_settle();
    }
}

Selector witness_selectors(unsigned count)
{
    witness_end += count;
    return witness_end - count;
}

Core *child_create(Selector first, Selector outer, Resources quota,
                   unsigned priority)
{
    DeriveQuotaCall call = { outer ? SYSCALL_SHARE_QUOTA : SYSCALL_DERIVE_QUOTA,
                             first + 2,
                             outer ?: SEL_QUOTA,
                             quota.memory,
                             quota.objects,
                             quota.vpes,
                             RIGHTS_ALL };
    Core *core;

    if (client_ask(&witness, &call, sizeof(call)) != ERR_NONE ||
        ASK(&witness, CREATE_VPE, CreateVpe, first, first + 1, first + 2,
            1U << PE_SPM, PE_ANY, PE_ANY) != ERR_NONE) {
        return NULL;
    }
    core = &rig.elements[reply.vpe.pe];
    assert_ok(ASK(&witness, SET_PRIORITY, SetPriority, first, priority));
    return core;
}
