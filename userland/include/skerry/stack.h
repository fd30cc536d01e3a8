/*
 * Running programs on stack cores
 *
 * Create a VPE or a process with PLACEMENT_STACK_CORE, load it with stack_load,
 * start it and wait for it. A board without such a core gives ERR_NO_SUCH_PE.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_STACK_H
#define SKERRY_STACK_H

#include "abi/stack.h"
#include "skerry/accelerator.h"

#define PLACEMENT_STACK_CORE ((Placement){ 1U << PE_STACK, PE_ANY, PE_ANY })

/*
 * Gives a new VPE the supervisor, the program, and the arguments, which end
 * with NULL and do not include its name. The streams are as for
 * accelerator_load, but cannot be linked or assisted. `id` is what the program
 * is told that its process id is.
 */
Status stack_load(Vpe *vpe, const char *path, char *const arguments[],
                  const int streams[STREAM_PORTS], uint32_t id);

#endif
