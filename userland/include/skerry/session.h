/*
 * Sessions with services, for clients (thesis 4.2.2)
 *
 * A session is two capabilities in a row: the session itself, and a send gate
 * to its server. Wherever `data` appears it may be NULL. It goes to the
 * server's handler and takes its answer, SERVICE_MAX_DATA bytes at most each
 * way.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_SESSION_H
#define SKERRY_SESSION_H

#include "skerry/gate.h"
#include "skerry/syscall.h"

#define SESSION_CAPS 2

typedef struct Session {
    Selector selector;
    SendGate gate;
} Session;

/* The session whose capabilities are already at `first` */
static inline Session session_at(Selector first)
{
    return (Session){ .selector = first, .gate.selector = first + 1 };
}

/* Opens the service granted under that name. Waits for its server to start. */
Status session_open(Session *session, const char *service, SyscallData *data);

/*
 * Asks the server for capabilities, and puts them at `first` in a VPE, which
 * may be SEL_VPE. They derive from the server's, so they outlive the caller. To
 * clone a session is to obtain SESSION_CAPS of them, as its protocol says.
 */
Status session_obtain(const Session *session, Selector vpe, Selector first,
                      unsigned count, SyscallData *data);

/* Offers the server copies of the caller's capabilities. */
Status session_delegate(const Session *session, Selector first, unsigned count,
                        SyscallData *data);

/* The server learns of it when the last copy is gone. */
void session_close(Session *session);

/*
 * Asks the kernel whether the session has been revoked, as when its server has
 * ended. If init restarts that server, opening the service again waits for it.
 */
bool session_is_lost(const Session *session);

#endif
