/*
 * The server loop: the library owns it, and a server supplies handlers
 *
 * A program serves one service. Handlers run one at a time, to their end. They
 * may make system calls and blocking calls, but all clients wait meanwhile.
 *
 * The loop keeps a slot for every credit that it gives, so no client can crowd
 * out another. What a message or an exchange contains is the client's word: a
 * handler checks its size and all that is in it.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_SERVER_H
#define SKERRY_SERVER_H

#include "skerry/request.h"
#include "skerry/session.h"

/* The server's side of one session. It lasts until `close` returns. */
typedef struct Client {
    void *state;         /* Server.state_size bytes, all zeros at first */
    struct Payer *payer; /* for `admit` to set */
} Client;

/* A client's OPEN_SESSION, SESSION_OBTAIN or SESSION_DELEGATE */
typedef struct Exchange {
    const void *data; /* aligned to 8 bytes */
    size_t size;
    unsigned count; /* of the capabilities wanted or offered */

    /* The handler's: where `count` capabilities are, or where they shall go */
    Selector first;

    /* The handler's too, and optional */
    _Alignas(8) uint8_t answer[SERVICE_MAX_DATA];
    size_t answer_size;
} Exchange;

typedef struct Server {
    /* The name of a grant with RIGHT_SERVE; NULL for a loop without clients */
    const char *service;

    /* Fewer, if the DTU lacks the headers or they would take half the memory */
    unsigned max_clients;
    unsigned credits;     /* of each client; zero means one */
    size_t message_size;  /* the largest that a client may send */
    size_t state_size;    /* for each client */
    unsigned max_watches; /* see server_watch */

    /*
     * Any of these may be NULL: opening then succeeds, and the other exchanges
     * give ERR_NOT_SUPPORTED. The status goes to the client. After an `open`
     * that fails there is no `close`.
     */
    Status (*open)(Client *client, Exchange *exchange);
    Status (*obtain)(Client *client, Exchange *exchange);
    Status (*delegate)(Client *client, Exchange *exchange);

    /*
     * An `obtain` or `delegate` succeeded, but the kernel could not copy, say
     * because the client has died. A new client is closed in any case.
     */
    void (*undo)(Client *client, const Exchange *exchange);

    /*
     * The session is closed, or its holder has died. Forget its messages that
     * are not answered yet: the library drops them.
     */
    void (*close)(Client *client);

    /*
     * Answer with server_reply, now or from a later handler. For that, keep a
     * copy of the Message. Its data stays valid until then.
     */
    void (*message)(Client *client, const Message *message);

    void (*notice)(uint64_t label, const Notice *notice);

    /* Called once before all others. If it fails, server_run returns that. */
    Status (*start)(void);

    /*
     * For sharing the server out: `admit` learns whom a new session is for,
     * before any other handler sees it, and may refuse it. If it does not,
     * `dismiss` is the last to see the session, even one without a `close`.
     */
    Status (*admit)(Client *client, const PayerInfo *payer);
    void (*dismiss)(Client *client);

    /* On top of max_clients, if there is room for all of both */
    unsigned spare_clients;
} Server;

/* What the server has got. Its handlers may ask, from `start` on. */
typedef struct ServerRoom {
    unsigned clients;
    unsigned watches;
    size_t memory; /* of its own, that was free before `start` */
} ServerRoom;

/* It is less than the Server has asked for, if the PE is too small. */
ServerRoom server_room(void);

/*
 * Serves for ever, and returns only if it cannot begin. The loop also calls the
 * on_done of the server's own requests, which may be started beforehand.
 */
Status server_run(const Server *server);

/*
 * Answers with a copy of the data, REPLY_MAX_SIZE bytes at most. Replies leave
 * in order. The last one leaves when the handler has returned, in one command
 * with the next sleep. If the client cannot take it, it is lost.
 */
void server_reply(const Message *message, const void *data, size_t size);

/* Answers at once, ahead of that last reply, and tells whether it arrived. */
Status server_reply_now(const Message *message, const void *data, size_t size);

/*
 * For `obtain`: makes a new session, and offers it in the exchange. If the
 * handler then fails, the new client goes away without a `close`.
 */
Status server_clone(Exchange *exchange, Client **clone);

/* Ends a session from this side. It calls `close` before it returns. */
void server_disconnect(Client *client);

/*
 * Asks for one call of `notice`, as WATCH does. Up to max_watches may be due at
 * once, and one more is ERR_TOO_MANY_REQUESTS. The label is not zero.
 */
Status server_watch(Selector capability, uint64_t label);

/*
 * Has init kill the manifest's server of that name, as `ps` shows it, and
 * restart it if the manifest says so. Both are done on return. It takes the
 * grant "init:servers" (ERR_NO_SERVICE). Other names give ERR_NOT_FOUND.
 */
Status server_kill(const char *name);

#endif
