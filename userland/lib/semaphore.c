/*
 * Semaphores: one DTU command if the unit holds it, and else a system call
 *
 * The kernel chooses the place, and may move a semaphore into the unit at any
 * time. So the library takes the way that worked last, and the other one after
 * ERR_SEMAPHORE_ELSEWHERE.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/semaphore.h"
#include "userland/lib/endpoint.h"
#include "userland/lib/interrupt.h"

/* An operation is named by the opcode and the flags of its DTU command. */
#define TRY_DOWN (DTU_DOWN | DTU_NO_WAIT)

Status semaphore_create(Semaphore *semaphore, uint32_t value, uint32_t maximum)
{
    uint64_t is_in_unit = false;
    Status status;

    *semaphore = (Semaphore){ 0 };
    TRY(selector_allocate(1, &semaphore->selector));
    status = SYSCALL_QUERY(create_semaphore, &is_in_unit,
                           .destination = semaphore->selector, .value = value,
                           .maximum = maximum);
    semaphore->is_in_unit = is_in_unit;
    return selector_keep_if_created(&semaphore->selector, status);
}

void semaphore_destroy(Semaphore *semaphore)
{
    selector_free(semaphore->selector, 1);
    *semaphore = (Semaphore){ 0 };
}

Status semaphore_inspect(const Semaphore *semaphore, SemaphoreInfo *info)
{
    return revoked_if_empty(SYSCALL_QUERY(inspect_semaphore, info,
                                          .semaphore = semaphore->selector));
}

/* A Notice that was sent before the withdrawal comes before its reply. */
static Status await_unit(uint64_t label, uint64_t time_limit,
                         bool was_interrupted)
{
    Notice notice;
    Request request = { .reply = &notice, .capacity = sizeof(notice) };
    Status status = ERR_INTERRUPTED;
    size_t index;

    reply_expect_notice(&request, label);
    if (!was_interrupted) {
        status =
            request_wait_any((Request *[]){ &request }, 1, time_limit, &index);
    }
    if (request.status == ERR_BUSY) {
        (void)SYSCALL(semaphore_withdraw);
    }
    reply_forget_notice(label);
    return request.status == ERR_NONE ? (Status)notice.status : status;
}

/* `interrupts` is what replies_interrupts() was when the operation began. */
static Status run_in_kernel(const Semaphore *semaphore, unsigned operation,
                            uint64_t time_limit, uint64_t interrupts)
{
    uint64_t waits = false;
    uint64_t label;

    if (operation == DTU_UP) {
        return SYSCALL(semaphore_up, .semaphore = semaphore->selector);
    }
    label = reply_new_label();
    TRY(SYSCALL_QUERY(semaphore_down, &waits, .semaphore = semaphore->selector,
                      .may_wait = operation == DTU_DOWN, .label = label));
    return waits ? await_unit(label, time_limit,
                              replies_interrupts() != interrupts)
                 : ERR_NONE;
}

static inline Status run_command(unsigned endpoint, unsigned operation,
                                 uint64_t time_limit)
{
    Status status;

    if (operation != DTU_DOWN) {
        return doorbell_run(REGISTERS, operation, endpoint);
    }
    REGISTERS->timeout = time_limit;
    status = doorbell_run(REGISTERS, DTU_DOWN, endpoint);
    REGISTERS->timeout = 0;
    return status;
}

static Status run_in_unit(Semaphore *semaphore, unsigned operation,
                          uint64_t time_limit, uint64_t interrupts)
{
    Status status;

    TRY(endpoint_bind_semaphore(semaphore->selector, &semaphore->endpoint));
    if (operation != DTU_DOWN || replies_interrupts() == interrupts) {
        return run_command(semaphore->endpoint, operation, time_limit);
    }
    /* A system call on the way here has used up the wake-up. */
    status = run_command(semaphore->endpoint, TRY_DOWN, NO_TIME_LIMIT);
    return status == ERR_WOULD_BLOCK ? ERR_INTERRUPTED : status;
}

static Status find_way_and_run(Semaphore *semaphore, unsigned operation,
                               uint64_t time_limit)
{
    uint64_t interrupts = replies_interrupts();

    for (;;) {
        Status status =
            semaphore->is_in_unit
                ? run_in_unit(semaphore, operation, time_limit, interrupts)
                : run_in_kernel(semaphore, operation, time_limit, interrupts);

        if (status == ERR_SEMAPHORE_ELSEWHERE) {
            semaphore->is_in_unit = !semaphore->is_in_unit;
        } else if (status == ERR_NO_SEMAPHORE_ENDPOINT) {
            endpoint_forget(semaphore->endpoint);
        } else {
            return revoked_if_empty(status);
        }
    }
}

static inline Status run(Semaphore *semaphore, unsigned operation,
                         uint64_t time_limit)
{
    unsigned endpoint = semaphore->endpoint % DTU_MAX_ENDPOINTS;

    if (endpoint_use_for(endpoint, semaphore->selector)) {
        Status status = run_command(endpoint, operation, time_limit);

        if (status != ERR_NO_SEMAPHORE_ENDPOINT) {
            return status;
        }
    }
    return find_way_and_run(semaphore, operation, time_limit);
}

Status semaphore_up(Semaphore *semaphore)
{
    return run(semaphore, DTU_UP, NO_TIME_LIMIT);
}

Status semaphore_down(Semaphore *semaphore, uint64_t time_limit)
{
    return leave_wait(run(semaphore, DTU_DOWN, time_limit));
}

Status semaphore_try_down(Semaphore *semaphore)
{
    return run(semaphore, TRY_DOWN, NO_TIME_LIMIT);
}
