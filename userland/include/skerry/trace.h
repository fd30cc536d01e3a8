/*
 * Regions: stretches of time that --stats counts apart, and --trace shows
 *
 * A region covers the whole machine, and any VPE may end it. Regions may
 * overlap, and one that is entered again goes on counting. A mark is one DTU
 * command, and has no other effect.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_TRACE_H
#define SKERRY_TRACE_H

#include "abi/error.h"

/* A name has 1 to 32 bytes. Any other is ERR_BAD_ARGUMENT. */
Status trace_region_begin(const char *name);
Status trace_region_end(const char *name);

#endif
