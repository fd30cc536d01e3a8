/*
 * Services and sessions (thesis 4.2)
 *
 * A server is asked one thing at a time, by a message, and answers by a system
 * call. So the kernel keeps no slot for it, and the answer is decoded like any
 * other call. The clients' calls wait in the service's queue meanwhile. They
 * are decoded again at each stage, since their capabilities may be gone by
 * then.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_SERVICE_H
#define KERNEL_SERVICE_H

#include "objects.h"

void service_cap_copied(const Cap *copy);
void service_cap_deleted(const Cap *cap);
void session_cap_deleted(const Cap *cap);

/* Takes a call out of its service's queue, if it is in one. */
void service_cancel(Call *call);

/* The VPE whose request the caller, as that service's server, has to answer */
Status decode_client(Call *call, const uint64_t *service, const Vpe **client);

static inline Service *session_service(const Session *session)
{
    return CONTAINER_OF(session->root->in_parent.list, Cap, children)->service;
}

#endif
