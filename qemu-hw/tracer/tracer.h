/*
 * What the parts of the tracer share. All is called with the BQL held.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_TRACER_TRACER_H
#define SKERRY_TRACER_TRACER_H

#include "record.h"

/* Sets the record's time. */
void tracer_write(Record *record, const void *data);

void counts_init(void);

/* The instructions so far, those before a snapshot, are nobody's. */
void counts_begin(void);
void counts_add_packet(const Record *packet);
void counts_add_save(unsigned pe, uint32_t vpe);

/* Writes what has been counted since the last time. */
void counts_flush(void);

#endif
