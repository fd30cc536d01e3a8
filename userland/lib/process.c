/*
 * The client of the process server (abi/process.h)
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/process.h"
#include "skerry/session.h"
#include "userland/lib/internal.h"

/* Its selector is zero until it is needed. */
static Session session;

static Status connect(void)
{
    Selector given;

    if (session.selector) {
        return ERR_NONE;
    }
    if (grant_find(PROCESS_SESSION_GRANT, &given) == ERR_NONE) {
        session = session_at(given);
        return ERR_NONE;
    }
    return session_open(&session, PROCESS_SERVICE, NULL);
}

/* Only a session that was opened at the service can be opened again. */
static bool drop_lost_session(void)
{
    Selector given;

    if (grant_find(PROCESS_SESSION_GRANT, &given) == ERR_NONE ||
        !session_is_lost(&session)) {
        return false;
    }
    session_close(&session);
    return true;
}

/* A new process needs nothing of the old server, so its successor will do. */
static Status obtain_process(Selector first, SyscallData *data)
{
    Status status;

    TRY(connect());
    status = session_obtain(&session, SEL_VPE, first, PROCESS_CAPS, data);
    if (status != ERR_NONE && drop_lost_session()) {
        TRY(connect());
        status = session_obtain(&session, SEL_VPE, first, PROCESS_CAPS, data);
    }
    return session_status(status);
}

/* Each kind of reply begins with its status. */
static Status exchange(ProcessRequest request, void *reply, size_t size)
{
    TRY(connect());
    TRY(session_status(send_gate_call(&session.gate, &request, sizeof(request),
                                      reply, size, NULL)));
    return (Status)(*(const uint32_t *)reply);
}

static Status call(ProcessRequest request, VpeInfo *info)
{
    ProcessReply reply;

    TRY(exchange(request, &reply, sizeof(reply)));
    if (info) {
        *info = reply.info;
    }
    return ERR_NONE;
}

/* The server gives it ours only up to its own. */
static Status give_own_priority(const Vpe *vpe)
{
    unsigned priority;
    Status status;

    /* Our parent may lower us between the two calls. */
    do {
        TRY(schedule_own_priority(&priority));
        status = schedule_set_priority(vpe->selector, priority);
    } while (status == ERR_PRIORITY_TOO_HIGH);
    return status;
}

/* What is left to do for a process that the server has just made */
static Status complete(Vpe *vpe, bool has_priority)
{
    Status status = has_priority ? ERR_NONE : give_own_priority(vpe);

    if (status == ERR_NONE && vpe_choose_paging(vpe)) {
        status = call(
            (ProcessRequest){ .operation = PROCESS_MAP, .id = vpe->info.id },
            NULL);
    }
    if (status != ERR_NONE) {
        process_discard(vpe);
    }
    return status;
}

static ProcessCreateRequest create_request(ProcessOperation operation,
                                           const char *name, uint32_t job,
                                           const Placement *placement)
{
    Placement place = placement ? *placement : placement_default();
    ProcessCreateRequest request = {
        .operation = operation,
        .job = job,
        .kinds = place.kinds,
        .group = place.group,
        .pe = place.pe,
    };

    vpe_cut_name(request.name, name);
    return request;
}

static Status create(Vpe *vpe, const void *request, size_t size)
{
    SyscallData data = { request, size, &vpe->info, sizeof(vpe->info), 0 };
    Selector first;
    Status status;

    vpe_adopt(vpe, SELECTOR_LIMIT);
    TRY(selector_allocate(CHILD_CAPS, &first));
    vpe_adopt(vpe, first);
    status = obtain_process(first, &data);
    if (status != ERR_NONE) {
        vpe_destroy(vpe);
        return status;
    }
    return complete(vpe, false);
}

Status process_create(Vpe *vpe, const char *name, uint32_t job,
                      const Placement *placement)
{
    ProcessCreateRequest request =
        create_request(PROCESS_CREATE, name, job, placement);

    return create(vpe, &request, sizeof(request));
}

Status process_create_limited(Vpe *vpe, const char *name, uint32_t job,
                              const Placement *placement,
                              const ProcessLimits *limits)
{
    ProcessLimitedRequest request = {
        create_request(PROCESS_CREATE_LIMITED, name, job, placement), *limits
    };

    return create(vpe, &request, sizeof(request));
}

Status process_give_session(Vpe *vpe)
{
    ProcessRequest request = { .operation = PROCESS_SESSION,
                               .id = vpe->info.id };
    SyscallData data = { .request = &request, .request_size = sizeof(request) };
    Selector first;

    TRY(connect());
    TRY(vpe_check_grant(vpe, PROCESS_SESSION_GRANT));
    TRY(vpe_allocate_selectors(vpe, SESSION_CAPS, &first));
    TRY(session_obtain(&session, vpe->selector, first, SESSION_CAPS, &data));
    vpe_record_grant(vpe, PROCESS_SESSION_GRANT, first);
    return ERR_NONE;
}

Status process_fork(Vpe *vpe, const char *name)
{
    ProcessForkRequest request = { .operation = PROCESS_FORK };
    ProcessForkAnswer answer;
    SyscallData data = { &request, sizeof(request), &answer, sizeof(answer),
                         0 };
    Selector first;
    Status status;

    vpe_adopt(vpe, SELECTOR_LIMIT);
    vpe_cut_name(request.name, name);
    TRY(selector_allocate(CHILD_CAPS, &first));
    vpe_adopt(vpe, first);
    status = vpe_allocate_selectors(vpe, SESSION_CAPS, &request.session);
    if (status == ERR_NONE) {
        status = obtain_process(first, &data);
    }
    if (status != ERR_NONE) {
        vpe_destroy(vpe);
        return status;
    }
    vpe->info = answer.info;
    vpe_record_grant(vpe, PROCESS_SESSION_GRANT, request.session);
    return complete(vpe, answer.has_priority);
}

Status process_link(const Vpe *writer, const Vpe *reader)
{
    return call((ProcessRequest){ .operation = PROCESS_LINK,
                                  .id = writer->info.id,
                                  .value = reader->info.id },
                NULL);
}

static Status start(Vpe *vpe, unsigned flags)
{
    Status status = vpe_seal(vpe);

    vpe_destroy(vpe);
    if (status == ERR_NONE) {
        status = call((ProcessRequest){ .operation = PROCESS_START,
                                        .id = vpe->info.id,
                                        .flags = flags,
                                        .value = vpe->entry },
                      NULL);
    }
    if (status != ERR_NONE) {
        process_discard(vpe);
    }
    return status;
}

Status process_start(Vpe *vpe)
{
    return start(vpe, 0);
}

Status process_start_counted(Vpe *vpe)
{
    return start(vpe, PROCESS_COUNTED);
}

Status process_take_counters(PerfCounters *counters)
{
    ProcessCountersReply reply;

    TRY(exchange((ProcessRequest){ .operation = PROCESS_TAKE_COUNTERS }, &reply,
                 sizeof(reply)));
    *counters = reply.counters;
    return ERR_NONE;
}

void process_discard(Vpe *vpe)
{
    vpe_destroy(vpe);
    (void)call(
        (ProcessRequest){ .operation = PROCESS_DISCARD, .id = vpe->info.id },
        NULL);
}

Status process_kill(uint32_t id, unsigned signal, unsigned flags)
{
    return call((ProcessRequest){ PROCESS_KILL, id, flags, signal }, NULL);
}

bool process_is_ending(uint32_t id)
{
    ProcessReply reply;

    return exchange((ProcessRequest){ PROCESS_KILL, id, 0, 0 }, &reply,
                    sizeof(reply)) != ERR_NONE ||
           !reply.survives;
}

Status process_kill_orphans(uint32_t id)
{
    return process_request(PROCESS_KILL_ORPHANS, id, 0);
}

Status process_request(ProcessOperation operation, uint32_t id, uint64_t value)
{
    return call((ProcessRequest){ operation, id, 0, value }, NULL);
}

Status process_take_signal(uint64_t handled, ProcessSignal *taken)
{
    ProcessSignalReply reply;

    TRY(exchange((ProcessRequest){ PROCESS_TAKE_SIGNAL, 0, 0, handled }, &reply,
                 sizeof(reply)));
    *taken = reply.taken;
    return ERR_NONE;
}

Status process_release_parent(void)
{
    return process_request(PROCESS_RELEASE, 0, 0);
}

Status process_await_release(uint32_t child)
{
    return process_request(PROCESS_AWAIT_RELEASE, child, 0);
}

Status process_describe(uint32_t id, ProcessRelations *relations)
{
    ProcessRelationsReply reply;

    TRY(exchange((ProcessRequest){ PROCESS_DESCRIBE, id, 0, 0 }, &reply,
                 sizeof(reply)));
    *relations = reply.relations;
    return ERR_NONE;
}

Status process_wait(uint32_t id, unsigned flags, VpeInfo *info)
{
    return call((ProcessRequest){ PROCESS_WAIT, id, flags, 0 }, info);
}

Status process_wait_begin(ProcessWait *wait, uint32_t id)
{
    ProcessRequest request = { .operation = PROCESS_WAIT, .id = id };

    wait->request =
        (Request){ .reply = &wait->reply, .capacity = sizeof(wait->reply) };
    TRY(connect());
    return session_status(
        request_send(&wait->request, &session.gate, &request, sizeof(request)));
}

Status process_wait_end(ProcessWait *wait, VpeInfo *info)
{
    if (wait->request.status == ERR_BUSY) {
        /* If this fails the server is gone, and that ends the wait too. */
        (void)call((ProcessRequest){ .operation = PROCESS_CANCEL_WAIT }, NULL);
    }
    TRY(session_status(request_wait(&wait->request)));
    if (wait->request.reply_size != sizeof(wait->reply)) {
        return ERR_BAD_ANSWER;
    }
    TRY((Status)wait->reply.status);
    *info = wait->reply.info;
    return ERR_NONE;
}

void process_hand_over(StartHeader *next)
{
    Selector given;

    if (replies_due() & endpoint_bit(session.gate.endpoint)) {
        (void)process_request(PROCESS_CANCEL_WAIT, 0, 0);
    }
    if (session.selector && next->grant_count < START_MAX_GRANTS &&
        grant_find(PROCESS_SESSION_GRANT, &given) != ERR_NONE) {
        next->grants[next->grant_count++] =
            (Grant){ PROCESS_SESSION_GRANT, session.selector, 0 };
        selector_hand_over(session.selector, SESSION_CAPS, next);
    }
}

void process_reset(void)
{
    session = (Session){ 0 };
}
