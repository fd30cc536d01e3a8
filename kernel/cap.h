/*
 * Capability tables and the derivation tree (thesis 3.5.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_CAP_H
#define KERNEL_CAP_H

#include "objects.h"

void caps_init(void);

Cap *cap_find(const Vpe *holder, Selector selector);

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

/* The same, for the capability that an object belongs to */
Cap *cap_create_root(Vpe *holder, Selector selector, CapType type,
                     unsigned rights, Cap *parent);

Cap *cap_copy(Cap *source, Vpe *holder, Selector selector, unsigned rights);
void cap_copy_range(const Vpe *from, Selector source, Vpe *to,
                    Selector destination, unsigned count, unsigned rights);

/* Deletes one that nothing depends on any more. A root takes its object along.
 */
void cap_delete(Cap *cap);

#endif
