/*
 * Restarting the servers that hold no lasting state
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_RESTART_H
#define INIT_RESTART_H

#include "servers/init/program.h"

/* From now on, its clients wait for the next server instead of failing. */
void restart_promise(const Program *program);

/* Follows its end. Says what became of it, if it was one to be restarted. */
void restart_attempt(Program *program, const Program all[]);

/* No further server comes, and clients that wait for one are told so. */
void restart_give_up(Program *program);

#endif
