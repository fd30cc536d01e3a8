/*
 * init's own service (abi/init.h)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_SERVICE_H
#define INIT_SERVICE_H

#include "servers/init/program.h"
#include "skerry/server.h"

/* Makes the loop serve it. The servers among `programs` can be killed. */
Status service_create(Server *loop, Program programs[], unsigned count);

/* Answers whoever has had this program killed. */
void service_report_end(Program *program);

#endif
