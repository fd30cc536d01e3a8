/*
 * One wait for any of several events: a time, a file, an exit or a message
 *
 *     Await events[] = {
 *         { AWAIT_FILE, .fd = FD_INPUT, .wanted = EVENT_READABLE },
 *         { AWAIT_MESSAGE, .gate = &gate },
 *     };
 *
 *     TRY(await_any(events, 2, 5 * SECONDS));
 *     if (events[1].happened) ...
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_AWAIT_H
#define SKERRY_AWAIT_H

#include "skerry/file.h"
#include "skerry/process.h"

typedef enum AwaitKind {
    AWAIT_NOTHING, /* never happens */
    AWAIT_TIME,    /* clock_now has reached `time` */
    AWAIT_FILE,    /* as file_poll of `fd` for `wanted`; sets `ready` */
    AWAIT_VPE,     /* as vpe_wait for `vpe`, whose info it sets */
    AWAIT_PROCESS, /* as process_wait for `process`; sets `info` */
    AWAIT_MESSAGE, /* as receive_gate_receive at `gate`; sets `message` */
} AwaitKind;

typedef struct Await {
    AwaitKind kind;
    union {
        uint64_t time;
        struct {
            int fd;
            unsigned wanted; /* EVENT bits */
        };
        Vpe *vpe;
        uint32_t process; /* an id, or PROCESS_ANY */
        ReceiveGate *gate;
    };

    /* An event that cannot be waited for happens too, with an error. */
    bool happened;
    Status status;
    union {
        unsigned ready;
        VpeInfo info;
        Message message;
    };

    /* The library's */
    Request *request; /* NULL unless one is under way */
    union {
        FilePoll poll;
        ProcessWait wait;
        struct {
            Request watch;
            Notice notice;
        };
    };
} Await;

/*
 * Waits until at least one of the events has happened, and marks all that have.
 * Look at each: a message or a process's record is taken, and is not reported
 * again. What is not marked stays for a later wait, which may use the array as
 * it is. With ERR_TIMED_OUT and ERR_INTERRUPTED none is marked.
 *
 * An unknown kind, or a second AWAIT_PROCESS, gives ERR_BAD_ARGUMENT. Files,
 * VPEs and processes count towards REQUEST_LIMIT, and a VPE goes on counting
 * until it ends. As for file_poll_begin, one file can wait at each server.
 */
Status await_any(Await events[], size_t count, uint64_t time_limit);

#endif
