/*
 * Semaphores in the kernel, and which of them get a slot of the unit
 *
 * A down that has to wait is answered at once, so its channel is free again,
 * and a Notice ends the wait. An up gives its unit straight to the first
 * waiter. The value stays zero then, so no later down can overtake that one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "call.h"
#include "cap.h"
#include "panic.h"
#include "pool.h"
#include "quota.h"
#include "semaphore.h"

_Static_assert(sizeof(Semaphore) <= sizeof(SendGate), "they share a pool");

static unsigned slot_count;
static unsigned slots_in_use;

/* A stack. While it is empty, the slots in use are the lowest. */
static uint16_t freed_slots[SEMAPHORE_MAX_SLOTS];
static unsigned freed_count;

static uint32_t last_id;

void semaphores_init(unsigned slots)
{
    ASSERT(slots <= SEMAPHORE_MAX_SLOTS);
    slot_count = slots;
    slots_in_use = 0;
    freed_count = 0;
    last_id = 0;
}

unsigned semaphore_slot_count(void)
{
    return slot_count;
}

unsigned semaphore_slots_in_use(void)
{
    return slots_in_use;
}

/* A payer gets a slot only while it has fewer than are left for the others. */
static void offer_slot(Semaphore *semaphore)
{
    if (semaphore->payer->semaphore_slots >= slot_count - slots_in_use ||
        !list_is_empty(&semaphore->waiters)) {
        return;
    }
    semaphore->slot = freed_count ? freed_slots[--freed_count] : slots_in_use;
    semaphore->is_in_unit = true;
    semaphore->payer->semaphore_slots++;
    slots_in_use++;
    dtu_set_semaphore((SemaphoreSetting){ semaphore->slot, semaphore->value,
                                          semaphore->maximum });
}

void semaphore_destroy(Semaphore *semaphore)
{
    ASSERT(list_is_empty(&semaphore->waiters));
    if (semaphore->is_in_unit) {
        dtu_set_semaphore((SemaphoreSetting){ .slot = semaphore->slot });
        freed_slots[freed_count++] = semaphore->slot;
        semaphore->payer->semaphore_slots--;
        slots_in_use--;
    }
    pool_return(&send_gate_pool, semaphore);
}

void semaphore_withdraw(Call *call)
{
    if (call->down.cap) {
        call->down.cap->semaphore->waiter_count--;
        call->down.cap = NULL;
        link_remove(&call->down.in_line);
    }
}

/* Returns whether the waiter has heard of it: it may have kept no slot. */
static bool end_wait(Call *call, Status status)
{
    const Vpe *waiter = call->caller;
    bool is_programs = call == &waiter->calls[DTU_SET_PROGRAM];
    Notice notice = { .status = status };

    semaphore_withdraw(call);
    return dtu_send(vpe_address(waiter),
                    is_programs ? EP_REPLY : EP_HELPER_REPLY, call->down.label,
                    &notice, sizeof(notice)) == ERR_NONE;
}

void semaphore_cap_deleted(const Cap *cap)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        if (cap->holder->calls[set].down.cap == cap) {
            (void)end_wait(&cap->holder->calls[set], ERR_REVOKED);
        }
    }
}

Status sys_create_semaphore(Call *call, const CreateSemaphoreCall *arguments)
{
    Semaphore *semaphore;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_range(call, &arguments->maximum, 1, SEMAPHORE_MAX_VALUE));
    TRY(decode_range(call, &arguments->value, 0, arguments->maximum));

    semaphore = pool_take(&send_gate_pool);
    semaphore->payer = quota_first_payer(call->caller->quota);
    semaphore->id = ++last_id;
    semaphore->value = arguments->value;
    semaphore->maximum = arguments->maximum;
    cap_create_root(call->caller, arguments->destination, CAP_SEMAPHORE,
                    RIGHT_UP | RIGHT_DOWN, NULL)
        ->semaphore = semaphore;
    offer_slot(semaphore);
    *CALL_RESULT(call, flag) = semaphore->is_in_unit;
    return ERR_NONE;
}

static Status decode_in_kernel(Call *call, const uint64_t *selector,
                               unsigned right, Cap **cap)
{
    TRY(decode_cap(call, selector, CAP_SEMAPHORE, right, cap));
    if ((*cap)->semaphore->is_in_unit) {
        return refuse(call, selector, ERR_SEMAPHORE_ELSEWHERE);
    }
    return ERR_NONE;
}

static bool wake_first(Semaphore *semaphore)
{
    Call *first;

    while ((first = LIST_FIRST_OF(&semaphore->waiters, Call, down.in_line))) {
        if (end_wait(first, ERR_NONE)) {
            return true;
        }
    }
    return false;
}

Status sys_semaphore_up(Call *call, const SemaphoreUpCall *arguments)
{
    Semaphore *semaphore;
    Cap *cap;

    TRY(decode_in_kernel(call, &arguments->semaphore, RIGHT_UP, &cap));
    semaphore = cap->semaphore;
    if (semaphore->value == semaphore->maximum) {
        return refuse(call, &arguments->semaphore, ERR_SEMAPHORE_FULL);
    }

    if (!wake_first(semaphore)) {
        semaphore->value++;
    }
    offer_slot(semaphore);
    return ERR_NONE;
}

Status sys_semaphore_down(Call *call, const SemaphoreDownCall *arguments)
{
    Semaphore *semaphore;
    Cap *cap;

    TRY(decode_in_kernel(call, &arguments->semaphore, RIGHT_DOWN, &cap));
    TRY(decode_range(call, &arguments->may_wait, false, true));
    semaphore = cap->semaphore;
    if (semaphore->value > 0) {
        semaphore->value--;
        offer_slot(semaphore);
        return ERR_NONE;
    }
    if (!arguments->may_wait || call->down.cap) {
        return refuse(call, &arguments->may_wait,
                      arguments->may_wait ? ERR_TOO_MANY_REQUESTS
                                          : ERR_WOULD_BLOCK);
    }

    call->down.cap = cap;
    call->down.label = arguments->label;
    list_append(&semaphore->waiters, &call->down.in_line);
    semaphore->waiter_count++;
    *CALL_RESULT(call, flag) = true;
    return ERR_NONE;
}

Status sys_semaphore_withdraw(Call *call,
                              const SemaphoreWithdrawCall *arguments)
{
    semaphore_withdraw(call);
    return ERR_NONE;
}

Status sys_inspect_semaphore(Call *call, const InspectSemaphoreCall *arguments)
{
    const Semaphore *semaphore;
    SemaphoreInfo *info;
    Cap *cap;

    TRY(decode_cap(call, &arguments->semaphore, CAP_SEMAPHORE, 0, &cap));
    semaphore = cap->semaphore;
    info = CALL_RESULT(call, semaphore);
    *info = (SemaphoreInfo){ semaphore->value, semaphore->maximum,
                             semaphore->waiter_count, semaphore->is_in_unit };
    if (semaphore->is_in_unit) {
        dtu_get_semaphore(semaphore->slot, &info->value, &info->waiters);
    }
    return ERR_NONE;
}
