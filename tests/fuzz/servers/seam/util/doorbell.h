/*
 * In place of util/doorbell.h: program.c rings a DTU of the rig.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef UTIL_DOORBELL_H
#define UTIL_DOORBELL_H

#include "abi/dtu.h"
#include "abi/layout.h"

Status doorbell_run(DtuRegisters *registers, DtuOpcode opcode,
                    unsigned endpoint);

#endif
