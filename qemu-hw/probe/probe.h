/*
 * The debug probe: what its files offer to each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_PROBE_PROBE_H
#define SKERRY_PROBE_PROBE_H

#include "qobject/qdict.h"
#include "qobject/qlist.h"

#include "../pe/core.h"

/* A handler puts its results into the reply, or returns why it cannot. */
typedef const char *ProbeHandler(const QDict *request, QDict *reply);

/* link.c */

/* Zero if there is no such number */
uint64_t probe_number(const QDict *request, const char *key);
void probe_put_number(QDict *message, const char *key, uint64_t number);

/* Takes the message over. */
void probe_send(QDict *message);

/* Answers the requests that have come in. Only while no core executes. */
void probe_serve(void);

/* access.c */
ProbeHandler probe_describe, probe_read, probe_write, probe_dtu,
    probe_semaphores, probe_cpu, probe_set_cpu, probe_bank_window;

/* control.c */
ProbeHandler probe_hold, probe_go, probe_points, probe_tag, probe_save,
    probe_saved;

void probe_control_init(uint64_t note_kinds, bool is_held);

/* Has probe_serve() called soon. */
void probe_wake(void);

/* Lets the machine run as if there were no probe. */
void probe_let_go(void);

#endif
