/*
 * The store of DTU contexts, and the cores' banks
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
