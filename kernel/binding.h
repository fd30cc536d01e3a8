/*
 * Which gate is on which endpoint (thesis 3.5.4, 3.5.6)
 *
 * An endpoint stays set up only while the two capabilities that did it last:
 * the one for the gate, and the one for the VPE or the endpoint. So a client
 * that revokes an endpoint from a server does not get to keep what is on it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_BINDING_H
#define KERNEL_BINDING_H

#include "objects.h"

/* The header table starts with the slots of the two reply endpoints. */
#define FIRST_FREE_HEADER (REPLY_SLOTS + HELPER_REPLY_SLOTS)

/* Whether send gates can be activated for it */
bool receive_gate_is_ready(const ReceiveGate *gate);

/* Sets up a free endpoint. `config` has all but a send gate's credits. */
void binding_create(Binding *binding, Cap *gate, Cap *via,
                    EndpointConfig *config);

/* Frees any but a receive endpoint, unless replies are due on it. */
Status binding_release(Binding *binding);

/*
 * Works towards freeing an endpoint, come what may. For a receive endpoint,
 * that takes a step for each send endpoint that leads to it.
 */
void binding_release_step(Binding *binding);

Binding *binding_find_any(Vpe *vpe);
Binding *binding_find_using(const Cap *cap);

#endif
