/*
 * Sessions, on the client's side (thesis 4.2.2)
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/session.h"
#include "abi/init.h"
#include "skerry/server.h"
#include "userland/lib/internal.h"

Status session_open_at(Session *session, Selector service, SyscallData *data)
{
    Selector first;
    Status status;

    TRY(selector_allocate(SESSION_CAPS, &first));
    status =
        SYSCALL_WITH(open_session, data, .service = service, .vpe = SEL_VPE,
                     .first = first, .count = SESSION_CAPS);
    if (status != ERR_NONE) {
        selector_free(first, SESSION_CAPS);
        return status;
    }
    *session = session_at(first);
    return ERR_NONE;
}

Status session_open(Session *session, const char *service, SyscallData *data)
{
    Selector granted;

    *session = (Session){ 0 };
    TRY(grant_find(service, &granted));
    return session_open_at(session, granted, data);
}

Status session_obtain(const Session *session, Selector vpe, Selector first,
                      unsigned count, SyscallData *data)
{
    return SYSCALL_WITH(session_obtain, data, .session = session->selector,
                        .vpe = vpe, .first = first, .count = count);
}

Status session_delegate(const Session *session, Selector first, unsigned count,
                        SyscallData *data)
{
    return SYSCALL_WITH(session_delegate, data, .session = session->selector,
                        .vpe = SEL_VPE, .first = first, .count = count);
}

void session_close(Session *session)
{
    selector_free(session->selector, SESSION_CAPS);
    *session = (Session){ 0 };
}

bool session_is_lost(const Session *session)
{
    CapInfo info;

    return SYSCALL_QUERY(inspect_cap, &info, .capability = session->selector) !=
           ERR_NONE;
}

Status server_kill(const char *name)
{
    InitRequest request = { .operation = INIT_KILL_SERVER };
    InitReply reply;
    Session init;

    TRY(session_open(&init, INIT_SERVICE, NULL));
    memcpy(request.name, name, strnlen(name, sizeof(request.name)));

    Status status = send_gate_call(&init.gate, &request, sizeof(request),
                                   &reply, sizeof(reply), NULL);
    session_close(&init);
    return status == ERR_NONE ? (Status)reply.status : status;
}
