/*
 * The server loop
 *
 * One receive gate takes the clients' messages, the kernel's requests and its
 * Notices. Each session has a seat. The label of its send gate, which is also
 * its ident, names the seat and the seat's generation, so a message that a
 * closed session has left behind matches nobody.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/server.h"
#include "userland/lib/internal.h"

/* The label of the kernel's requests. Its other messages are Notices. */
#define LABEL_SERVICE 0

#define GENERATION_STEP (1ULL << 16)
#define STATE_ALIGNMENT 16

typedef struct Seat {
    Client client;
    Link link;      /* in free_seats or vacated_seats, unless it is taken */
    uint64_t label; /* generation and index */
    Selector caps;  /* the session, then its send gate */
    unsigned held;  /* messages that are not answered yet */
    bool is_admitted;
} Seat;

static struct {
    Server server;
    Selector service;
    ReceiveGate gate;
    unsigned slots;
    unsigned watches;
    size_t free_memory;

    Seat *seats;
    Seat **holders;      /* of the message in each slot */
    uint8_t *states;     /* of the clients */
    unsigned seats_used; /* those above have never been touched */
    List free_seats;

    /*
     * A closed session's unread messages still fill its slots. They are ahead
     * of any request that the kernel sends after the next ANSWER, so the seat
     * becomes free then.
     */
    List vacated_seats;

    Seat *offered; /* the new client of the current exchange */

    MessageId replying; /* the reply that waits for the next sleep */
    size_t reply_size;
} loop;

static uint8_t reply_data[REPLY_MAX_SIZE];

static Seat *seat_find(uint64_t label)
{
    uint64_t index = label % GENERATION_STEP;

    if (index < loop.seats_used && loop.seats[index].label == label &&
        !link_is_listed(&loop.seats[index].link)) {
        return &loop.seats[index];
    }
    return NULL;
}

static Seat *seat_take(void)
{
    Seat *seat = LIST_FIRST_OF(&loop.free_seats, Seat, link);

    if (seat) {
        link_remove(&seat->link);
        memset(seat->client.state, 0, loop.server.state_size);
    } else if (loop.seats_used < loop.server.max_clients) {
        seat = &loop.seats[loop.seats_used];
        seat->label = loop.seats_used++;
        seat->client.state = loop.states + seat->label * loop.server.state_size;
    }
    return seat;
}

static void flush_reply(void)
{
    if (loop.replying) {
        (void)message_reply(&(Message){ .id = loop.replying }, reply_data,
                            loop.reply_size);
        loop.replying = 0;
    }
}

static void seat_vacate(Seat *seat)
{
    flush_reply();
    if (seat->is_admitted && loop.server.dismiss) {
        loop.server.dismiss(&seat->client);
    }
    seat->is_admitted = false;
    selector_free(seat->caps, SESSION_CAPS);
    seat->caps = 0;
    for (unsigned slot = 0; seat->held > 0; slot++) {
        if (loop.holders[slot] == seat) {
            dtu_ack(message_id(loop.gate.endpoint, slot));
            loop.holders[slot] = NULL;
            seat->held--;
        }
    }
    list_append(&loop.vacated_seats, &seat->link);
}

static Status seat_create_caps(Seat *seat)
{
    PayerInfo payer;

    seat->label += GENERATION_STEP;
    TRY(selector_allocate(SESSION_CAPS, &seat->caps));
    TRY(SYSCALL_QUERY(create_session, &payer, .destination = seat->caps,
                      .service = loop.service, .ident = seat->label));
    if (loop.server.admit) {
        TRY(loop.server.admit(&seat->client, &payer));
    }
    seat->is_admitted = true;
    return SYSCALL(create_send_gate, .destination = seat->caps + 1,
                   .gate = loop.gate.selector, .label = seat->label,
                   .credits = loop.server.credits);
}

Status server_clone(Exchange *exchange, Client **clone)
{
    Seat *seat;
    Status status;

    if (exchange->count != SESSION_CAPS || loop.offered) {
        return ERR_BAD_ARGUMENT;
    }
    seat = seat_take();
    if (!seat) {
        return ERR_TOO_MANY_SESSIONS;
    }
    status = seat_create_caps(seat);
    if (status != ERR_NONE) {
        seat_vacate(seat);
        return status;
    }
    loop.offered = seat;
    exchange->first = seat->caps;
    *clone = &seat->client;
    return ERR_NONE;
}

void server_disconnect(Client *client)
{
    if (loop.server.close) {
        loop.server.close(client);
    }
    seat_vacate(CONTAINER_OF(client, Seat, client));
}

/* False if it was answered before, or dropped with its session */
static bool message_let_go(const Message *message)
{
    unsigned slot = message_slot(message->id);
    Seat *seat = slot < loop.slots ? loop.holders[slot] : NULL;

    if (!seat || seat->label != message->label) {
        return false;
    }
    loop.holders[slot] = NULL;
    seat->held--;
    return true;
}

Status server_reply_now(const Message *message, const void *data, size_t size)
{
    return message_let_go(message) ? message_reply(message, data, size)
                                   : ERR_BAD_MESSAGE;
}

void server_reply(const Message *message, const void *data, size_t size)
{
    if (!message_let_go(message)) {
        return;
    }
    flush_reply();
    if (size > sizeof(reply_data)) {
        dtu_ack(message->id);
        return;
    }
    if (size > 0) {
        memcpy(reply_data, data, size);
    }
    loop.reply_size = size;
    loop.replying = message->id;
}

Status server_watch(Selector capability, uint64_t label)
{
    if (label == LABEL_SERVICE) {
        return ERR_BAD_ARGUMENT;
    }
    if (loop.watches == loop.server.max_watches) {
        return ERR_TOO_MANY_REQUESTS;
    }
    TRY(SYSCALL(watch, .capability = capability, .endpoint = loop.gate.endpoint,
                .label = label));
    loop.watches++;
    return ERR_NONE;
}

static Status run_exchange(const ServiceRequest *request, Exchange *exchange)
{
    const Server *server = &loop.server;
    Seat *seat;
    Client *client;

    if (request->operation == SERVICE_OPEN) {
        TRY(server_clone(exchange, &client));
        return server->open ? server->open(client, exchange) : ERR_NONE;
    }
    seat = seat_find(request->ident);
    if (!seat) {
        return ERR_SESSION_CLOSED;
    }
    if (request->operation == SERVICE_CLOSE) {
        server_disconnect(&seat->client);
        return ERR_NONE;
    }
    if (request->operation == SERVICE_OBTAIN && server->obtain) {
        return server->obtain(&seat->client, exchange);
    }
    if (request->operation == SERVICE_DELEGATE && server->delegate) {
        return server->delegate(&seat->client, exchange);
    }
    return ERR_NOT_SUPPORTED;
}

static void undo_exchange(const ServiceRequest *request,
                          const Exchange *exchange)
{
    Seat *seat =
        request->operation == SERVICE_OPEN ? NULL : seat_find(request->ident);

    if (seat && loop.server.undo) {
        loop.server.undo(&seat->client, exchange);
    }
}

static void handle_request(const Message *message)
{
    ServiceRequest request = *(const ServiceRequest *)message->data;
    Exchange exchange = {
        .data = request.data,
        .size = request.data_size,
        .count = request.count,
        /* A handler that forgets to set it must not give away SEL_VPE. */
        .first = request.count ? SELECTOR_LIMIT : 0,
    };
    Status status = run_exchange(&request, &exchange);
    SyscallData answer = {
        .request = exchange.answer,
        .request_size = min_u64(exchange.answer_size, SERVICE_MAX_DATA),
    };

    if (status != ERR_NONE && loop.offered) {
        seat_vacate(loop.offered);
    }
    loop.offered = NULL;
    dtu_ack(message->id);

    /* On failure, the kernel tells the client and closes what was offered. */
    if (SYSCALL_WITH(answer, &answer, .service = loop.service, .status = status,
                     .first = exchange.first) != ERR_NONE &&
        status == ERR_NONE) {
        undo_exchange(&request, &exchange);
    }
    while (!list_is_empty(&loop.vacated_seats)) {
        Link *link = loop.vacated_seats.first;

        link_remove(link);
        list_append(&loop.free_seats, link);
    }
}

static void handle_notice(const Message *message)
{
    Notice notice = *(const Notice *)message->data;

    dtu_ack(message->id);
    loop.watches--;
    if (loop.server.notice) {
        loop.server.notice(message->label, &notice);
    }
}

static void handle_message(const Message *message)
{
    Seat *seat = seat_find(message->label);

    if (!seat || !loop.server.message) {
        dtu_ack(message->id);
        return;
    }
    loop.holders[message_slot(message->id)] = seat;
    seat->held++;
    loop.server.message(&seat->client, message);
}

/* Sends the waiting reply and sleeps, in one command if the reply gets out. */
static Status reply_and_sleep(void)
{
    uint64_t mask = endpoint_bit(loop.gate.endpoint) | endpoint_bit(EP_REPLY);
    MessageId message = loop.replying;

    if (message) {
        Status status;

        loop.replying = 0;
        dtu_set_data(reply_data, loop.reply_size);
        REGISTERS->message = message;
        REGISTERS->wait_mask = mask;
        status = doorbell_run(REGISTERS, DTU_REPLY_SLEEP, 0);
        if (dtu_has_slept(status)) {
            return status;
        }
        dtu_ack(message);
    }
    return dtu_sleep(mask, NO_TIME_LIMIT);
}

static Status serve(void)
{
    for (;;) {
        Request *request;
        Message message;
        Status status;

        while ((request = LIST_FIRST_OF(&replies_done, Request, link))) {
            link_remove(&request->link);
            request->on_done(request);
        }
        status = reply_and_sleep();
        if (status != ERR_NONE ||
            message_endpoint(REGISTERS->fetched) == EP_REPLY) {
            status = reply_absorb(status);
        }
        if (status == ERR_NO_MESSAGE || status == ERR_INTERRUPTED) {
            continue;
        }
        TRY(status);

        message = dtu_fetched();
        if (!(message.flags & MESSAGE_FROM_KERNEL)) {
            handle_message(&message);
        } else if (message.label == LABEL_SERVICE) {
            handle_request(&message);
        } else {
            handle_notice(&message);
        }
    }
}

static size_t tables_size(void)
{
    return loop.server.max_clients * (sizeof(Seat) + loop.server.state_size) +
           loop.slots * sizeof(void *) + STATE_ALIGNMENT;
}

static Status open_gate(void)
{
    const Server *server = &loop.server;
    uint64_t slots = (uint64_t)server->max_clients * server->credits +
                     server->max_watches + 1;
    size_t message_size = max_u64(server->message_size, sizeof(ServiceRequest));
    Status status;

    if (slots > DTU_MAX_HEADERS) {
        return ERR_NO_HEADERS;
    }
    loop.slots = slots;

    /* Half of the free memory stays the server's own. */
    if (slots * message_size + tables_size() > pages_available() / 2) {
        return ERR_NO_MEMORY;
    }
    TRY(receive_gate_create(&loop.gate, loop.slots, message_size));
    status = receive_gate_activate(&loop.gate);
    if (status != ERR_NONE) {
        receive_gate_destroy(&loop.gate);
    }
    return status;
}

/* Lowers the limits by a quarter at a time, until the PE has room for them. */
static Status open_largest_gate(void)
{
    Server *server = &loop.server;

    if (server->spare_clients > 0) {
        server->max_clients += server->spare_clients;
        if (open_gate() == ERR_NONE) {
            return ERR_NONE;
        }
        server->max_clients -= server->spare_clients;
    }
    for (;;) {
        Status status = open_gate();

        if ((status != ERR_NO_HEADERS && status != ERR_NO_MEMORY) ||
            server->max_clients < 4) {
            return status;
        }
        server->max_clients -= server->max_clients / 4;
        server->max_watches -= server->max_watches / 4;
    }
}

static Status allocate_tables(void)
{
    loop.seats = pages_allocate(tables_size());
    if (!loop.seats) {
        return ERR_NO_MEMORY;
    }
    loop.holders = (Seat **)(loop.seats + loop.server.max_clients);
    loop.states = (uint8_t *)align_up((uintptr_t)(loop.holders + loop.slots),
                                      STATE_ALIGNMENT);
    return ERR_NONE;
}

Status server_run(const Server *server)
{
    if (loop.seats) {
        return ERR_ALREADY_SERVED;
    }
    if ((server->service && server->max_clients == 0) ||
        server->message_size > DTU_MAX_SLOT_SIZE - sizeof(MessageHeader) ||
        server->state_size > LAYOUT_MAX_SCRATCHPAD) {
        return ERR_BAD_ARGUMENT;
    }
    loop.server = *server;
    loop.server.credits = max_u64(server->credits, 1);
    loop.server.state_size = align_up(server->state_size, STATE_ALIGNMENT);

    if (server->service) {
        TRY(grant_find(server->service, &loop.service));
    }
    TRY(open_largest_gate());
    TRY(allocate_tables());
    loop.free_memory = pages_available();
    if (server->start) {
        TRY(server->start());
    }
    if (server->service) {
        TRY(SYSCALL(serve, .service = loop.service,
                    .endpoint = loop.gate.endpoint, .label = LABEL_SERVICE));
    }
    return serve();
}

ServerRoom server_room(void)
{
    return (ServerRoom){ loop.server.max_clients, loop.server.max_watches,
                         loop.free_memory };
}

void server_reset(void)
{
    memset(&loop, 0, sizeof(loop));
}
