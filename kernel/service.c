/*
 * Services and sessions (thesis 4.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "pool.h"
#include "quota.h"
#include "service.h"
#include "util/string.h"

/* A client's call, decoded. The three calls have their arguments alike. */
typedef struct Petition {
    Service *service;
    const Session *session; /* not for an OPEN */
    Vpe *vpe;
    const SessionObtainCall *arguments;
} Petition;

static Status decode_addressee(Call *call, const uint64_t *selector,
                               Petition *petition)
{
    Cap *cap;

    if (call->errand.operation == SERVICE_OPEN) {
        TRY(decode_cap(call, selector, CAP_SERVICE, RIGHT_OPEN, &cap));
        petition->service = cap->service;
        return ERR_NONE;
    }
    TRY(decode_cap(call, selector, CAP_SESSION, 0, &cap));
    if (cap->session->is_closed) {
        return refuse(call, selector, ERR_SESSION_CLOSED);
    }
    petition->session = cap->session;
    petition->service = session_service(cap->session);
    return ERR_NONE;
}

static Status decode_petition(Call *call, Petition *petition)
{
    const SessionObtainCall *arguments = (const SessionObtainCall *)call->words;

    *petition = (Petition){ .arguments = arguments };
    TRY(decode_addressee(call, &arguments->session, petition));
    if (call->service && call->service != petition->service) {
        return refuse(call, &arguments->session, ERR_REVOKED);
    }
    TRY(decode_live_vpe(call, &arguments->vpe, &petition->vpe));
    TRY(decode_range(call, &arguments->count, 0, EXCHANGE_MAX_CAPS));
    if (call->errand.operation == SERVICE_DELEGATE) {
        return decode_sources(call, petition->vpe, &arguments->first,
                              arguments->count);
    }
    return decode_destinations(call, petition->vpe, &arguments->first,
                               arguments->count);
}

static Call *call_of(Errand *errand)
{
    return errand && errand->operation != SERVICE_CLOSE
               ? CONTAINER_OF(errand, Call, errand)
               : NULL;
}

static void errand_withdraw(Service *service, Errand *errand)
{
    link_remove(&errand->in_service);
    if (service->asked == errand) {
        service->asked = NULL;
    }
    if (call_of(errand)) {
        call_of(errand)->service = NULL;
    }
}

static void errand_finish(Service *service, Errand *errand, Status status)
{
    errand_withdraw(service, errand);
    if (call_of(errand)) {
        call_finish(call_of(errand), status);
    }
}

void service_cancel(Call *call)
{
    if (call->service) {
        errand_withdraw(call->service, &call->errand);
    }
}

static Status compose_request(Errand *errand, ServiceRequest *request)
{
    Call *call = call_of(errand);
    Petition petition;

    request->operation = errand->operation;
    if (!call) {
        request->count = 0;
        request->data_size = 0;
        request->ident = CONTAINER_OF(errand, Session, close)->ident;
        return ERR_NONE;
    }
    TRY(decode_petition(call, &petition));
    request->count = petition.arguments->count;
    request->data_size = call->data_size;
    request->ident = petition.session ? petition.session->ident : 0;
    memcpy(request->data, call->data, call->data_size);
    return ERR_NONE;
}

static Status service_ask(Service *service, Errand *errand)
{
    ServiceRequest request;

    TRY(compose_request(errand, &request));
    if (dtu_send(vpe_address(service->server->holder), service->endpoint,
                 service->label, &request,
                 offsetof(ServiceRequest, data) + request.data_size) !=
        ERR_NONE) {
        return ERR_SERVER_GONE;
    }
    service->awaits_answer = true;
    service->asked = errand;
    service->asked_operation = errand->operation;
    service->asked_for =
        errand->operation == SERVICE_DELEGATE ? 0 : request.count;
    return ERR_NONE;
}

/* What waits for a dying server is failed once its capability is deleted. */
static void service_advance(Service *service)
{
    const Cap *server = service->server;

    if (!server || server->is_dying || !vpe_is_alive(server->holder)) {
        return;
    }
    while (!service->awaits_answer && !list_is_empty(&service->errands)) {
        Errand *errand = LIST_FIRST_OF(&service->errands, Errand, in_service);
        Status status = service_ask(service, errand);

        if (status != ERR_NONE) {
            errand_finish(service, errand, status);
            if (errand->operation == SERVICE_CLOSE) {
                list_append(&service->unheard, &errand->in_service);
            }
        }
    }
}

/* A server that answers has a slot again. */
static void service_repeat_unheard(Service *service)
{
    if (!list_is_empty(&service->unheard)) {
        list_append(&service->errands, list_take_first(&service->unheard));
    }
}

/* An OPEN that the server was asked may be what ended it, so it fails too. */
static void service_lose_server(Service *service)
{
    Link *next;

    service->server = NULL;
    service->awaits_answer = false;
    service->is_abandoned = !service->expects_server;
    for (Link *link = service->errands.first; link; link = next) {
        Errand *errand = CONTAINER_OF(link, Errand, in_service);

        next = link->next;
        if (service->is_abandoned || errand == service->asked ||
            errand->operation != SERVICE_OPEN) {
            errand_finish(service, errand, ERR_SERVER_GONE);
        }
    }
}

void service_cap_copied(const Cap *copy)
{
    if (copy->rights & RIGHT_SERVE) {
        copy->service->deputies++;
        copy->service->is_abandoned = false;
    }
}

void service_cap_deleted(const Cap *cap)
{
    Service *service = cap->service;
    bool was_last_hope = cap->is_root;

    if (cap->is_root) {
        service->expects_server = false;
    } else if (cap->rights & RIGHT_SERVE) {
        was_last_hope = --service->deputies == 0 && !service->server;
    }
    if (was_last_hope || cap == service->server) {
        service_lose_server(service);
    }
}

static void session_close_if_unheld(Session *session)
{
    if (session->copies == 0 && !session->is_closed &&
        !session->root->is_dying) {
        session->is_closed = true;
        session->close.operation = SERVICE_CLOSE;
        list_append(&session_service(session)->errands,
                    &session->close.in_service);
    }
}

void session_cap_deleted(const Cap *cap)
{
    Session *session = cap->session;

    if (cap->is_root) {
        errand_withdraw(session_service(session), &session->close);
    } else {
        session->copies--;
        session_close_if_unheld(session);
        service_advance(session_service(session));
    }
}

Status sys_create_service(Call *call, const CreateServiceCall *arguments)
{
    TRY(decode_destination(call, &arguments->destination));

    cap_create_root(call->caller, arguments->destination, CAP_SERVICE,
                    RIGHT_SERVE | RIGHT_OPEN, NULL)
        ->service = pool_take(&service_pool);
    return ERR_NONE;
}

Status sys_serve(Call *call, const ServeCall *arguments)
{
    Service *service;
    Cap *cap;

    TRY(decode_cap(call, &arguments->service, CAP_SERVICE, RIGHT_SERVE, &cap));
    service = cap->service;
    if (service->server) {
        return refuse(call, &arguments->service, ERR_ALREADY_SERVED);
    }
    TRY(decode_receive_endpoint(call, &arguments->endpoint));

    call->caller->turn.is_server = true;
    service->server = cap;
    service->endpoint = arguments->endpoint;
    service->label = arguments->label;
    service->is_abandoned = false;
    service_advance(service);
    return ERR_NONE;
}

Status sys_expect_server(Call *call, const ExpectServerCall *arguments)
{
    Service *service;
    Cap *cap;

    TRY(decode_cap(call, &arguments->service, CAP_SERVICE, 0, &cap));
    if (!cap->is_root) {
        return refuse(call, &arguments->service, ERR_NO_RIGHT);
    }
    TRY(decode_range(call, &arguments->is_expected, 0, 1));

    service = cap->service;
    service->expects_server = arguments->is_expected;
    if (!service->server && service->deputies == 0) {
        service_lose_server(service);
    } else if (service->expects_server) {
        service->is_abandoned = false;
    }
    return ERR_NONE;
}

static Status decode_served(Call *call, const uint64_t *selector, Cap **cap)
{
    TRY(decode_cap(call, selector, CAP_SERVICE, RIGHT_SERVE, cap));
    if ((*cap)->service->server != *cap) {
        return refuse(call, selector, ERR_NOT_SERVING);
    }
    return ERR_NONE;
}

Status decode_client(Call *call, const uint64_t *service, const Vpe **client)
{
    const Call *asked;
    Cap *cap;

    TRY(decode_served(call, service, &cap));
    asked = call_of(cap->service->asked);
    if (!asked) {
        return refuse(call, service, ERR_NO_REQUEST);
    }
    *client = asked->caller;
    return ERR_NONE;
}

/* The caller pays itself if it has lost the VPE that it named. */
static void describe_payer(const Service *service, PayerInfo *info)
{
    const Call *asked = call_of(service->asked);
    const Cap *cap;

    if (!asked) {
        *info = (PayerInfo){ 0 };
        return;
    }
    cap =
        cap_find(asked->caller, ((const SessionObtainCall *)asked->words)->vpe);
    quota_describe_payer(cap && cap->type == CAP_VPE ? cap->vpe->quota
                                                     : asked->caller->quota,
                         info);
}

Status sys_create_session(Call *call, const CreateSessionCall *arguments)
{
    Session *session;
    Cap *server;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_served(call, &arguments->service, &server));

    session = pool_take(&session_pool);
    session->ident = arguments->ident;
    session->root = cap_create_root(call->caller, arguments->destination,
                                    CAP_SESSION, 0, server);
    session->root->session = session;
    describe_payer(server->service, CALL_RESULT(call, payer));
    return ERR_NONE;
}

static Status petition_server(Call *call, ServiceOperation operation)
{
    Petition petition;

    call->errand.operation = operation;
    TRY(decode_petition(call, &petition));
    if (petition.service->is_abandoned) {
        return refuse(call, &petition.arguments->session, ERR_SERVER_GONE);
    }

    call->service = petition.service;
    list_append(&petition.service->errands, &call->errand.in_service);
    service_advance(petition.service);
    return CALL_DEFERRED;
}

Status sys_open_session(Call *call, const OpenSessionCall *arguments)
{
    return petition_server(call, SERVICE_OPEN);
}

Status sys_session_obtain(Call *call, const SessionObtainCall *arguments)
{
    return petition_server(call, SERVICE_OBTAIN);
}

Status sys_session_delegate(Call *call, const SessionDelegateCall *arguments)
{
    return petition_server(call, SERVICE_DELEGATE);
}

/* Returns the server's status, and leaves the client's in `outcome`. */
static Status exchange_with_client(Call *server, const AnswerCall *answer,
                                   Call *client, Status *outcome)
{
    Petition petition;
    unsigned count;

    *outcome = decode_petition(client, &petition);
    TRY(*outcome);
    count = petition.arguments->count;

    *outcome = ERR_BAD_ANSWER;
    if (client->errand.operation == SERVICE_DELEGATE) {
        TRY(decode_destinations(server, server->caller, &answer->first, count));
        cap_copy_range(petition.vpe, petition.arguments->first, server->caller,
                       answer->first, count, RIGHTS_ALL);
    } else {
        TRY(decode_sources(server, server->caller, &answer->first, count));
        cap_copy_range(server->caller, answer->first, petition.vpe,
                       petition.arguments->first, count, RIGHTS_ALL);
    }
    *outcome = ERR_NONE;
    return ERR_NONE;
}

static Status answer_client(Call *server, const AnswerCall *answer,
                            Service *service, Call *client)
{
    Status outcome = (Status)(uint32_t)answer->status;
    Status status = decode_range(server, &answer->status, 0, UINT16_MAX);

    if (status != ERR_NONE) {
        outcome = ERR_BAD_ANSWER;
    } else if (outcome == ERR_NONE) {
        status = exchange_with_client(server, answer, client, &outcome);
    }
    if (status == ERR_NONE) {
        memcpy(client->reply.data, server->data, server->data_size);
        client->reply_size += server->data_size;
    }
    errand_finish(service, &client->errand, outcome);
    return status;
}

/* The server has made them for a client that they did not reach. */
static void close_offered_sessions(const Vpe *server, uint64_t first,
                                   const Service *service)
{
    if (!range_fits(first, service->asked_for, SELECTOR_LIMIT)) {
        return;
    }
    for (unsigned i = 0; i < service->asked_for; i++) {
        Cap *cap = cap_find(server, first + i);

        if (cap && cap->type == CAP_SESSION &&
            session_service(cap->session) == service) {
            session_close_if_unheld(cap->session);
        }
    }
}

Status sys_answer(Call *call, const AnswerCall *arguments)
{
    Status status = ERR_NONE;
    Service *service;
    Cap *cap;

    TRY(decode_served(call, &arguments->service, &cap));
    service = cap->service;
    if (!service->awaits_answer) {
        return refuse(call, &arguments->service, ERR_NO_REQUEST);
    }

    service->awaits_answer = false;
    if (call_of(service->asked)) {
        status =
            answer_client(call, arguments, service, call_of(service->asked));
    } else if (service->asked) {
        errand_withdraw(service, service->asked);
    } else if (service->asked_operation != SERVICE_CLOSE) {
        status = ERR_VPE_DEAD;
    }
    if (status != ERR_NONE && arguments->status == ERR_NONE) {
        close_offered_sessions(call->caller, arguments->first, service);
    }
    service_repeat_unheard(service);
    service_advance(service);
    return status;
}
