/*
 * Page faults (thesis 5.9.4)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_FAULT_H
#define PAGER_FAULT_H

#include "servers/pager/space.h"

/* `access` is one right. abi/pager.h lists the refusals. */
Status fault_resolve(Space *space, uint64_t address, unsigned access);

/* Resolves the faults with which a new program, or a fork's child, begins. */
void faults_anticipate(Space *space, bool is_new_program);

#endif
