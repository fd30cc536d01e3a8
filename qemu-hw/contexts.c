/*
 * The store of DTU contexts, and the cores' banks
 *
 * It holds the DTU state of each VPE that is not on a PE.
 *
 * It is a memory that only DTUs can use, as a VMCS is to an x86 core. A context
 * is wired like the DRAM's DTU, which has no CU either. One that was never
 * named costs the host nothing. A bank that is not selected is wired alike.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "contexts.h"

typedef struct Context {
    Dtu dtu;
    DtuRegisters registers[DTU_SETS];
} Context;

static SkerryElement *memory;
static Context *contexts[DTU_ELEMENTS - DTU_FIRST_CONTEXT];

void skerry_contexts_reset(SkerryElement *dram)
{
    memory = dram;
    for (unsigned i = 0; i < ARRAY_SIZE(contexts); i++) {
        g_free(contexts[i]);
        contexts[i] = NULL;
    }
}

static Context *context_create(unsigned element)
{
    Context *context = g_new0(Context, 1);

    context->dtu.ops = memory->dtu->ops;
    context->dtu.owner = memory;
    context->dtu.context = element;
    context->dtu.dram_size = memory->description.memory;
    for (unsigned set = 0; set < DTU_SETS; set++) {
        context->dtu.registers[set] = &context->registers[set];
    }
    dtu_power_on(&context->dtu);
    return context;
}

static bool is_bank(unsigned element)
{
    const SkerryElement *pe = skerry_element(dtu_pe_of_bank(element));

    return pe && dtu_number_of_bank(element) < pe->dtu->banks;
}

Dtu *skerry_context(unsigned element)
{
    unsigned index = element - DTU_FIRST_CONTEXT;

    if (index >= DTU_CONTEXTS && !is_bank(element)) {
        return NULL;
    }
    if (!contexts[index]) {
        contexts[index] = context_create(element);
    }
    return &contexts[index]->dtu;
}

bool skerry_context_has_vpe(unsigned element)
{
    const Context *context = contexts[element - DTU_FIRST_CONTEXT];

    return context && context->dtu.state.vpe != VPE_ID_NONE;
}

static const VMStateField context_state_fields[] = {
    VMSTATE_STRUCT(dtu, Context, 0, skerry_dtu_state, Dtu),
    VMSTATE_SPARSE(registers, Context),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription context_state = {
    .name = "skerry-context",
    .fields = context_state_fields,
};

/* Each that was ever named, after its number. Zero, a PE's, ends the list. */
static int store_put(QEMUFile *file, void *unused, size_t size,
                     const VMStateField *field, JSONWriter *description)
{
    for (unsigned i = 0; i < ARRAY_SIZE(contexts); i++) {
        if (contexts[i]) {
            qemu_put_be32(file, DTU_FIRST_CONTEXT + i);
            vmstate_save_state(file, &context_state, contexts[i], NULL);
        }
    }
    qemu_put_be32(file, 0);
    return 0;
}

static int store_get(QEMUFile *file, void *unused, size_t size,
                     const VMStateField *field)
{
    unsigned element;

    while ((element = qemu_get_be32(file)) != 0) {
        Dtu *dtu = skerry_context(element);

        if (!dtu || vmstate_load_state(file, &context_state,
                                       container_of(dtu, Context, dtu), 0)) {
            return -EINVAL;
        }
    }
    return 0;
}

static const VMStateInfo store_info = { "contexts", store_get, store_put };

static const VMStateField store_state_fields[] = {
    VMSTATE_COMPUTED("contexts", store_info),
    VMSTATE_END_OF_LIST(),
};

static const VMStateDescription store_state = {
    .name = "skerry-contexts",
    .fields = store_state_fields,
};

void skerry_contexts_init(void)
{
    vmstate_register(NULL, 0, &store_state, NULL);
}
