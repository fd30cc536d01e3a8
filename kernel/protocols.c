/*
 * The kernel's protocols, for the debugger and the trace
 *
 * The host port and the accelerators have no executables of their own, so their
 * protocols are here too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/accelerator.h"
#include "abi/file.h"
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

#define DECLARE_FILE_OPERATION(NAME, name, number, reads, text) \
    PROTOCOL_OPERATION(number, NAME, FileRequest, FileReply)

/* A stream accelerator serves it to its neighbour. */
PROTOCOL(file)
{
    PROTOCOL_NUMBER_IN(FileRequest, operation);
    PROTOCOL_STATUS_IN(FileReply, status);
    FILE_OPERATIONS(DECLARE_FILE_OPERATION)
}

PROTOCOL(assist)
{
    PROTOCOL_OPERATION(0, PROCESS, AssistRequest, AssistReply);
}

PROTOCOL(job)
{
    PROTOCOL_NUMBER_IN(JobRequest, operation);
    PROTOCOL_STATUS_IN(JobReply, status);
    PROTOCOL_OPERATION(JOB_PLAN, PLAN, JobRequest, JobReply);
    PROTOCOL_OPERATION(JOB_RUN, RUN, JobRequest, JobReply);
}
