/*
 * That the DTUs hold just what the kernel believes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "dtus.h"
#include "board.h"
#include "kernel/pe.h"
#include "kernel/vpe.h"

static void check_endpoint(const Binding *binding, const EndpointConfig *config)
{
    const Cap *gate = binding ? binding->gate : NULL;

    if (!gate) {
        assert_int_equal(config->type, ENDPOINT_INVALID);
    } else if (gate->type == CAP_MEMORY) {
        assert_int_equal(config->type, ENDPOINT_MEMORY);
        assert_int_equal(config->vpe, gate->memory.owner.vpe);
        assert_true(config->vpe
                        ? config->element < DTU_FIRST_CONTEXT
                        : config->element == gate->memory.owner.element);
        assert_true(range_fits(config->memory.base - gate->memory.base,
                               config->memory.size, gate->memory.size));
        assert_false(config->memory.rights & ~gate->rights);
    } else if (gate->type == CAP_SEND_GATE) {
        const Binding *receiver = gate->send_gate->receiver->binding;

        assert_int_equal(config->type, ENDPOINT_SEND);
        assert_int_equal(config->vpe, receiver->vpe->info.id);
        assert_true(config->element < DTU_FIRST_CONTEXT);
        assert_int_equal(config->send.endpoint, receiver->endpoint);
    } else if (gate->type == CAP_SEMAPHORE) {
        assert_int_equal(config->type, ENDPOINT_SEMAPHORE);
        assert_int_equal(config->semaphore.slot, gate->semaphore->slot);
        assert_int_equal(config->semaphore.rights, gate->rights);
    } else {
        assert_int_equal(config->type, ENDPOINT_RECEIVE);
    }
}

/* Returns how many calls the kernel has open for the VPE, which may be NULL. */
static unsigned check_dtu(const Core *core, const Vpe *vpe)
{
    unsigned first = vpe && vpe_makes_calls(vpe) ? EP_FIRST_FREE : 0;
    const DtuState *state = &core->dtu.state;

    assert_false(state->privileged);
    assert_int_equal(state->vpe, vpe ? vpe->info.id : VPE_ID_NONE);
    if (core->dtu.is_paged && !core->dtu.has_mmu) {
        assert_int_equal(state->started, vpe && vpe_is_alive(vpe));
    } else {
        assert_int_equal(state->started, vpe && vpe->info.state == VPE_RUNNING);
    }
    if (!core->dtu.context) {
        assert_int_equal(core->running,
                         state->started &&
                             state->supervision.switch_phase != SWITCH_VACATED);
    }
    for (unsigned i = first; i < CORE_ENDPOINTS; i++) {
        check_endpoint(vpe ? &vpe->bindings[i] : NULL,
                       &state->endpoints[i].config);
    }
    return vpe ? !!vpe->calls[0].message + !!vpe->calls[1].message : 0;
}

unsigned dtus_check(void)
{
    unsigned open_calls = 0;

    for (unsigned i = 1; pe_get(i); i++) {
        open_calls += check_dtu(&rig.elements[i], pe_get(i)->vpe);
        for (unsigned bank = 0; bank < pe_get(i)->group->banks; bank++) {
            open_calls += check_dtu(rig_bank(&rig.elements[i], bank),
                                    pe_get(i)->banks[bank].vpe);
        }
    }
    for (unsigned i = 0; i < DTU_MIN_HEADERS; i++) {
        const Vpe *vpe = vpe_at(i);

        if (rig.contexts[i]) {
            open_calls +=
                check_dtu(rig.contexts[i],
                          vpe && vpe->element == vpe_context(vpe) ? vpe : NULL);
        }
    }
    return open_calls;
}
