/*
 * The doorbells of an x86 core
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_CORE_DOORBELL_H
#define SKERRY_CORE_DOORBELL_H

#include "core.h"

/* Makes their regions for a core that is being realized, which maps them. */
void core_doorbells_init(SkerryCore *core);

#endif
