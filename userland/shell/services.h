/*
 * The services that the shell can grant: those that it made for `serve`, and
 * those that it was granted itself
 *
 * The kernel keeps no names, so a command reaches only what it is handed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_SERVICES_H
#define SHELL_SERVICES_H

#include "skerry/vpe.h"
#include "userland/shell/memory.h"

bool service_name_is_valid(const char *name);

/* Whether the shell holds the service with all these rights */
bool services_have(const List *services, const char *name, unsigned rights);

/* Adds the name of each service that the shell may open. */
void services_list(const List *services, Strings *names);

/* Makes a service that lasts until services_withdraw for its server. */
Status services_create(List *services, const char *name, uint32_t server);
void services_withdraw(List *services, uint32_t server);

Status services_grant(const List *services, const char *name, unsigned rights,
                      Vpe *child);

#endif
