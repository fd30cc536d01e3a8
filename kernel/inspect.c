/*
 * The system calls that only look
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "banks.h"
#include "call.h"
#include "gang.h"
#include "memory.h"
#include "pe.h"
#include "pool.h"
#include "semaphore.h"
#include "service.h"
#include "vpe.h"

Status sys_inspect_cap(Call *call, const InspectCapCall *arguments)
{
    CapInfo *info;
    Cap *cap;

    TRY(decode_any_cap(call, &arguments->capability, &cap));
    info = CALL_RESULT(call, cap);
    *info = (CapInfo){ .type = cap->type, .rights = cap->rights };
    if (cap->type == CAP_MEMORY) {
        info->size = cap->memory.size;
    } else if (cap->type == CAP_RECEIVE_GATE) {
        info->size = cap->receive_gate->slot_size;
        info->count = cap->receive_gate->slots;
    } else if (cap->type == CAP_SEND_GATE) {
        info->size = cap->send_gate->receiver->slot_size;
        info->count = cap->send_gate->max_credits;
    }
    return ERR_NONE;
}

Status sys_inspect_vpe(Call *call, const InspectVpeCall *arguments)
{
    Cap *cap;

    TRY(decode_cap(call, &arguments->vpe, CAP_VPE, 0, &cap));
    *CALL_RESULT(call, vpe) = cap->vpe->info;
    return ERR_NONE;
}

Status sys_inspect_quota(Call *call, const InspectQuotaCall *arguments)
{
    Cap *cap;

    TRY(decode_cap(call, &arguments->quota, CAP_QUOTA, 0, &cap));
    *CALL_RESULT(call, quota) =
        (QuotaInfo){ cap->quota->limit, cap->quota->used };
    return ERR_NONE;
}

static Status decode_inspector(Call *call, const uint64_t *quota)
{
    Cap *cap;

    return decode_cap(call, quota, CAP_QUOTA, RIGHT_INSPECT, &cap);
}

Status sys_list_pes(Call *call, const ListPesCall *arguments)
{
    const Pe *pe = pe_get(arguments->pe);

    TRY(decode_inspector(call, &arguments->quota));
    if (!pe) {
        return refuse(call, &arguments->pe, ERR_END_OF_LIST);
    }
    *CALL_RESULT(call, pe) = (PeInfo){
        .description = pe->group->description,
        .vpe = pe->vpe ? pe->vpe->info.id : VPE_ID_NONE,
        .is_kernel = pe->number == KERNEL_ELEMENT,
        .banks = pe->group->banks,
        .banks_in_use = banks_in_use(pe),
        .spills = pe->spills,
    };
    return ERR_NONE;
}

Status sys_list_vpes(Call *call, const ListVpesCall *arguments)
{
    const Vpe *next = NULL;

    TRY(decode_inspector(call, &arguments->quota));
    for (unsigned i = 0; i < vpe_pool.touched; i++) {
        const Vpe *vpe = vpe_at(i);

        if (vpe && vpe->info.id > arguments->after &&
            (!next || vpe->info.id < next->info.id)) {
            next = vpe;
        }
    }
    if (!next) {
        return refuse(call, &arguments->after, ERR_END_OF_LIST);
    }
    *CALL_RESULT(call, vpe) = next->info;
    return ERR_NONE;
}

static RunState run_state_of(const Vpe *vpe)
{
    if (!vpe_is_alive(vpe)) {
        return RUN_ENDED;
    }
    if (vpe->turn.state == TURN_ON_PE) {
        return dtu_poll(vpe->element, 0).is_blocked ? RUN_WAITING : RUN_RUNNING;
    }
    return vpe->turn.state == TURN_BLOCKED ? RUN_BLOCKED : RUN_READY;
}

static void describe_schedule(Call *call, const Vpe *vpe)
{
    ScheduleInfo *info = CALL_RESULT(call, schedule);

    *info = vpe->counts;
    /* The caller waits too, but only for this answer. */
    info->state = vpe == call->caller ? RUN_RUNNING : run_state_of(vpe);
    info->priority = vpe->turn.own_priority;
    info->pe = vpe->info.pe;
    info->is_pinned = vpe->turn.home != NULL;
    info->gang = gang_id(vpe);
}

Status sys_inspect_schedule(Call *call, const InspectScheduleCall *arguments)
{
    Cap *cap;

    TRY(decode_cap(call, &arguments->vpe, CAP_VPE, 0, &cap));
    describe_schedule(call, cap->vpe);
    return ERR_NONE;
}

Status sys_list_schedule(Call *call, const ListScheduleCall *arguments)
{
    const Vpe *vpe = vpe_find(arguments->id);

    TRY(decode_inspector(call, &arguments->quota));
    if (!vpe) {
        return refuse(call, &arguments->id, ERR_NO_SUCH_VPE);
    }
    describe_schedule(call, vpe);
    return ERR_NONE;
}

Status sys_inspect_client(Call *call, const InspectClientCall *arguments)
{
    const Vpe *client;

    TRY(decode_client(call, &arguments->service, &client));
    describe_schedule(call, client);
    return ERR_NONE;
}

/* These grow as a VPE runs, so counting them would disturb what it measures. */
static void leave_out_space(const Vpe *vpe, Resources *used)
{
    LIST_FOR_EACH (table, &vpe->space.tables, Table, in_space) {
        used->memory -= LAYOUT_PAGE_SIZE;
        used->objects--;
        LIST_FOR_EACH (mapping, &table->mappings, Cap, in_table) {
            used->objects--;
        }
    }
}

Status sys_inspect_machine(Call *call, const InspectMachineCall *arguments)
{
    const Quota *root = quota_pool.entries; /* the first, and never freed */
    Resources used = { memory_in_use(), cap_pool.in_use + table_pool.in_use,
                       vpe_pool.in_use };

    TRY(decode_inspector(call, &arguments->quota));
    leave_out_space(call->caller, &used);
    *CALL_RESULT(call, machine) = (MachineInfo){ { root->limit, used },
                                                 semaphore_slot_count(),
                                                 semaphore_slots_in_use() };
    return ERR_NONE;
}
