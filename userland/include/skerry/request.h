/*
 * Requests whose answers come later: send now, and wait for any of several
 *
 * The caller fills in the first fields and starts the request. It and its reply
 * buffer must then stay in place until it is done or abandoned. Answers are
 * taken in whenever the program waits for anything in this library.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_REQUEST_H
#define SKERRY_REQUEST_H

#include "skerry/gate.h"
#include "util/list.h"

/*
 * How many may wait for an answer at once, abandoned ones included. One more is
 * ERR_TOO_MANY_REQUESTS. Blocking calls do not count.
 */
#define REQUEST_LIMIT 12

typedef struct Request Request;

struct Request {
    void *reply;
    size_t capacity;

    /* Optional. The loop of server_run calls it once the request is done. */
    void (*on_done)(Request *request);

    /* ERR_BUSY until it is done, and then as for send_gate_call */
    Status status;
    size_t reply_size;

    Link link; /* the library's */
};

/*
 * Sends the message, whose data is free again on return. Without a credit it
 * fails with ERR_NO_CREDITS. A failure is also the request's status, and
 * on_done is not called for it.
 */
Status request_send(Request *request, SendGate *gate, const void *data,
                    size_t size);

/* Starts a request whose reply is the kernel's Notice about a capability. */
Status request_watch(Request *request, Selector capability);

/* Waits until the request is done, whatever interrupts come, for its status. */
Status request_wait(Request *request);

/*
 * Waits until one of the requests is done, and gives the lowest such index. It
 * passes over NULLs. It may end with ERR_TIMED_OUT or ERR_INTERRUPTED.
 */
Status request_wait_any(Request *const requests[], size_t count,
                        uint64_t time_limit, size_t *index);

/* Takes in the answers that have come, without waiting. */
bool request_is_done(Request *request);

/* Ends a request with ERR_CANCELLED, unless it is done. Its answer is lost. */
void request_abandon(Request *request);

#endif
