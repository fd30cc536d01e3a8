/*
 * The kernel's protocols, for the debugger and the trace
 *
 * The host port has no executable of its own, so its protocol is here too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/host.h"
#include "abi/protocol.h"
#include "abi/syscall.h"

#define DECLARE_SYSCALL(NAME, name, Name, number, data, text) \
    PROTOCOL_OPERATION(number, NAME, Name##Call, SyscallReply)

PROTOCOL(syscall)
{
    PROTOCOL_NUMBER_IN(NoopCall, opcode);
    PROTOCOL_STATUS_IN(SyscallReply, status);
    SYSCALLS(DECLARE_SYSCALL)
}

PROTOCOL(service)
{
    PROTOCOL_NUMBER_IN(ServiceRequest, operation);
    PROTOCOL_OPERATION(SERVICE_OPEN, OPEN, ServiceRequest, void);
    PROTOCOL_OPERATION(SERVICE_OBTAIN, OBTAIN, ServiceRequest, void);
    PROTOCOL_OPERATION(SERVICE_DELEGATE, DELEGATE, ServiceRequest, void);
    PROTOCOL_OPERATION(SERVICE_CLOSE, CLOSE, ServiceRequest, void);
}

PROTOCOL(watch)
{
    PROTOCOL_OPERATION(0, NOTICE, Notice, void);
}

#define DECLARE_HOST_OPERATION(NAME, number, text) \
    PROTOCOL_OPERATION(number, NAME, HostRequest, HostReply)

PROTOCOL(host)
{
    PROTOCOL_NUMBER_IN(HostRequest, operation);
    PROTOCOL_STATUS_IN(HostReply, status);
    HOST_OPERATIONS(DECLARE_HOST_OPERATION)
}
