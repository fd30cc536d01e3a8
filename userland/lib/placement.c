/*
 * Choosing the PEs for a VPE: by a kind, by a group of the board, or by default
 *
 * SPDX-License-Identifier: MIT
 */
#include "userland/lib/internal.h"

#define KIND_NAME_ENTRY(NAME, number, text) [number] = (text),
static const char *const kind_names[] = { PE_KINDS(KIND_NAME_ENTRY) };

Status placement_find_group(const char *name, Placement *placement)
{
    for (uint64_t pe = 0;; pe++) {
        PeInfo info;
        Status status =
            SYSCALL_QUERY(list_pes, &info, .quota = SEL_QUOTA, .pe = pe);

        if (status != ERR_NONE) {
            return status == ERR_END_OF_LIST ? ERR_NO_SUCH_PE : status;
        }
        if (strcmp(info.description.name, name) == 0) {
            *placement = (Placement){ 1ULL << info.description.kind,
                                      info.description.group, PE_ANY };
            return ERR_NONE;
        }
    }
}

Status placement_parse(const char *word, Placement *placement)
{
    /* A board may have given this name to a group of another kind. */
    if (strcmp(word, kind_names[PE_STACK]) == 0 &&
        placement_find_group(word, placement) == ERR_NONE &&
        placement->kinds != 1U << PE_STACK) {
        return ERR_NONE;
    }
    for (unsigned kind = 0; kind < LENGTH_OF(kind_names); kind++) {
        /* Accelerators of one kind are not alike, so they go by their group. */
        if (!(PE_KINDS_ACCELERATOR >> kind & 1) &&
            strcmp(kind_names[kind], word) == 0) {
            *placement = (Placement){ 1ULL << kind, PE_ANY, PE_ANY };
            return ERR_NONE;
        }
    }
    return placement_find_group(word, placement);
}

/* A VPE with a pager cannot be cloned to a scratchpad, however free that is. */
Placement placement_default(void)
{
    Placement placement = PLACEMENT_ANY_CORE;

    if (START_INFO->header.pager_endpoint) {
        placement.kinds = 1ULL << PE_PAGED;
    }
    return placement;
}
