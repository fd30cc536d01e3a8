/*
 * Capability tables and the derivation tree (thesis 3.5.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_CAP_H
#define KERNEL_CAP_H

#include "objects.h"

#define CAP_BUCKETS (SELECTOR_LIMIT / 4)

extern Cap *cap_buckets[CAP_BUCKETS];

void caps_init(void);

/* The link that leads to the capability, or the one that ends its bucket */
static inline Cap **cap_link_to(const Vpe *holder, Selector selector)
{
    const unsigned spread = 1237;
    Cap **link =
        &cap_buckets[(holder->info.id * spread + selector) % CAP_BUCKETS];

    while (*link &&
           ((*link)->holder != holder || (*link)->selector != selector)) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

static inline Cap *cap_find(const Vpe *holder, Selector selector)
{
    return *cap_link_to(holder, selector);
}

static inline Cap *cap_parent(const Cap *cap)
{
    return cap->in_parent.list
               ? CONTAINER_OF(cap->in_parent.list, Cap, children)
               : NULL;
}

/*
 * Puts a capability at a free selector, and charges its holder for it. The
 * caller fills in the object. The parent may be NULL.
 */
Cap *cap_create(Vpe *holder, Selector selector, CapType type, unsigned rights,
                Cap *parent);

/* The same for one without a selector, which the caller puts into a list */
Cap *cap_create_unlisted(Vpe *holder, CapType type, unsigned rights,
                         Cap *parent);

/* As cap_create(), for the capability that an object belongs to */
Cap *cap_create_root(Vpe *holder, Selector selector, CapType type,
                     unsigned rights, Cap *parent);

Cap *cap_copy(Cap *source, Vpe *holder, Selector selector, unsigned rights);
void cap_copy_range(const Vpe *from, Selector source, Vpe *to,
                    Selector destination, unsigned count, unsigned rights);

/* Deletes one that nothing depends on. A root takes its object along. */
void cap_delete(Cap *cap);

#endif
