/*
 * Cloning an address space, for fork and vfork
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_CLONE_H
#define PAGER_CLONE_H

#include "servers/pager/space.h"

/* Fills an empty space. `is_eager` is PAGER_EAGER. */
Status space_clone(Space *space, Space *source, bool is_eager);

/* As PAGER_GIVE_BACK */
Status space_give_back(Space *space, Range range, Space *lender);

#endif
