/*
 * The hostile clients, and what they can do to any server
 *
 * A move is mostly well formed, or it would not get far. The functions here
 * spoil it now and then.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_HOSTILE_H
#define TESTS_FUZZ_SERVERS_HOSTILE_H

#include "tests/fuzz/servers/client.h"

/* The most that a move puts into a message */
#define HOSTILE_MAX_MESSAGE 8448

void hostiles_reset(void);
void hostiles_arrive(void);

/* In place of one that has died, another may arrive. */
void hostile_move(Input *input, bool may_arrive);
void hostiles_leave(void);

/* For Subject.equip: gives it the right to a service, and a session there. */
void hostile_admit(const Client *client, Selector vpe, Selector service,
                   unsigned session);

/* They pool what they have learnt, like ids and tickets. Zero is left out. */
void hostiles_note(uint64_t value);
uint64_t take_known(Input *input);

/* One that it has, if there is any */
unsigned take_session(const Client *client, Input *input);
Selector take_child(const Client *client, Input *input);

/* One that is free, or has been made so */
unsigned take_free_session(const Client *client, Input *input);
Selector take_free_child(const Client *client, Input *input);

/* The reply goes to Subject.learn, with the operation. */
void hostile_send(const Client *client, Input *input, unsigned session,
                  unsigned operation, const void *data, size_t size);

/* For a move of several requests. Each move ends with it. */
void hostile_take_replies(const Client *client);

Status hostile_obtain(const Client *client, Input *input, unsigned session,
                      Selector first, unsigned count, const void *data,
                      size_t size);
Status hostile_delegate(const Client *client, Input *input, unsigned session,
                        Selector source, const void *data, size_t size);

/* Reads and writes all that its memory endpoints show. */
void hostile_rummage(const Client *client, Input *input);

#endif
