/*
 * Long waits, which end by a Notice and hold no credit meanwhile
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_WATCH_H
#define KERNEL_WATCH_H

#include "objects.h"

/* Sends the Notice that the capability's holder asked for, if it did. */
void watch_end(Cap *cap, Status status);
void watch_end_all(List *watchers);

#endif
