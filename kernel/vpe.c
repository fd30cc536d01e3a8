/*
 * Virtual PEs (thesis 3.5.3)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/accelerator.h"
#include "abi/helper.h"
#include "call.h"
#include "cap.h"
#include "counters.h"
#include "forward.h"
#include "loader.h"
#include "memory.h"
#include "panic.h"
#include "pe.h"
#include "pinned.h"
#include "platform.h"
#include "pool.h"
#include "quota.h"
#include "revoke.h"
#include "schedule.h"
#include "settings.h"
#include "space.h"
#include "switcher.h"
#include "util/string.h"
#include "vpe.h"
#include "watch.h"

/* A slot for every credit: each VPE has a channel for each command set. */
static uint64_t call_buffer[KERNEL_MAX_VPES * DTU_SETS]
                           [SYSCALL_SLOT_SIZE / sizeof(uint64_t)];

static uint32_t last_id;
static Vpe *buckets[KERNEL_MAX_VPES];

unsigned vpes_init(void)
{
    unsigned headers = pe_get(KERNEL_ELEMENT)->group->description.headers;
    unsigned limit = min_u64(settings.vpes, headers / DTU_SETS);
    EndpointConfig config = {
        .type = ENDPOINT_RECEIVE,
        .receive = { .buffer = platform_address(call_buffer),
                     .slots = limit * DTU_SETS,
                     .slot_size = SYSCALL_SLOT_SIZE },
    };

    last_id = 0;
    memset(buckets, 0, sizeof(buckets));
    dtu_configure(KERNEL_ELEMENT, KERNEL_EP_CALLS, &config);
    return limit;
}

Vpe *vpe_at(unsigned index)
{
    Vpe *vpes = vpe_pool.entries;

    return index < vpe_pool.touched && vpes[index].info.id ? &vpes[index]
                                                           : NULL;
}

/* The link that leads to the VPE, or the one that ends its bucket */
static Vpe **link_to(uint64_t id)
{
    Vpe **link = &buckets[id % LENGTH_OF(buckets)];

    while (*link && (*link)->info.id != id) {
        link = &(*link)->next_in_bucket;
    }
    return link;
}

Vpe *vpe_find(uint64_t id)
{
    return *link_to(id);
}

static unsigned index_of(const Vpe *vpe)
{
    return vpe - (const Vpe *)vpe_pool.entries;
}

unsigned vpe_context(const Vpe *vpe)
{
    return DTU_FIRST_CONTEXT + index_of(vpe);
}

/* Ids stay positive as an int, so that they can serve as process ids. */
static uint32_t next_id(void)
{
    do {
        last_id = last_id % INT32_MAX + 1;
    } while (vpe_find(last_id));
    return last_id;
}

static uint64_t channel_label(const Vpe *vpe, DtuSet set)
{
    return (uint64_t)vpe->info.id << 32 | (index_of(vpe) * DTU_SETS + set);
}

Call *vpe_find_channel(uint64_t label)
{
    Vpe *vpe = vpe_at((uint32_t)label / DTU_SETS);

    if (!vpe || vpe->info.id != label >> 32 || !vpe_is_alive(vpe)) {
        return NULL;
    }
    return &vpe->calls[label % DTU_SETS];
}

/* Each has two endpoints: one to send, and the next for the replies. */
static void open_channel(const Vpe *vpe, DtuSet set, unsigned endpoint,
                         ReceiveConfig replies)
{
    EndpointConfig send = {
        .type = ENDPOINT_SEND,
        .element = KERNEL_ELEMENT,
        .send = { channel_label(vpe, set), KERNEL_EP_CALLS,
                  SYSCALL_SLOT_SIZE - sizeof(MessageHeader), 1, 1 },
    };
    EndpointConfig receive = { .type = ENDPOINT_RECEIVE, .receive = replies };

    if (vpe_is_paged(vpe)) {
        receive.receive.frame =
            pinned_dram_address(vpe, replies.buffer) / LAYOUT_PAGE_SIZE;
    }
    dtu_configure(vpe->element, endpoint, &send);
    dtu_configure(vpe->element, endpoint + 1, &receive);
}

static void open_channels(const Vpe *vpe)
{
    static const ReceiveConfig for_stream = { STREAM_REPLIES,
                                              STREAM_REPLY_SLOTS,
                                              SYSCALL_SLOT_SIZE, 0, 0 };
    static const ReceiveConfig for_program = { LAYOUT_REPLIES, REPLY_SLOTS,
                                               REPLY_SLOT_SIZE, 0, 0 };
    static const ReceiveConfig for_helper = { LAYOUT_HELPER_REPLIES,
                                              HELPER_REPLY_SLOTS,
                                              SYSCALL_SLOT_SIZE, REPLY_SLOTS,
                                              0 };

    if (PE_KINDS_WITH_PORTS & 1U << vpe->info.kind) {
        open_channel(vpe, DTU_SET_PROGRAM, EP_SYSCALL, for_stream);
    } else {
        open_channel(vpe, DTU_SET_PROGRAM, EP_SYSCALL, for_program);
        open_channel(vpe, DTU_SET_HELPER, EP_HELPER_SYSCALL, for_helper);
    }
}

Status vpe_plan(Pe *pe, VpePlan *plan)
{
    *plan = (VpePlan){ .pe = pe };
    if (!group_has_scratchpads(pe->group)) {
        TRY(pinned_plan_space(&plan->pinned, &plan->cost));
    }
    plan->cost.objects += VPE_FIRST_CAPS;
    plan->cost.vpes = 1;
    return ERR_NONE;
}

static void start_cu(const Vpe *vpe, uint64_t entry)
{
    CuStart start = {
        .entry = loader_helper_entry(),
        .arguments = { entry, vpe->info.memory_size },
        .page_table = vpe->space.root,
        .grants = vpe->space.grants,
    };

    dtu_start(vpe->element, &start);
}

/* Its parent could not write to a paged core without the VMA. */
static bool has_early_helper(const Vpe *vpe)
{
    return vpe->info.kind == PE_PAGED;
}

static void equip(Vpe *vpe, const VpePlan *plan)
{
    if (vpe_is_paged(vpe)) {
        pinned_create_space(vpe, plan->pinned);
    }
    if (vpe_makes_calls(vpe)) {
        open_channels(vpe);
    }
    if (vpe_has_core(vpe)) {
        loader_install_helper(vpe);
    }
    if (has_early_helper(vpe)) {
        start_cu(vpe, 0);
    }
}

Vpe *vpe_create(const VpePlan *plan, Quota *quota, const void *name,
                size_t name_size)
{
    const PeDescription *description = &plan->pe->group->description;
    Vpe *vpe = pool_take(&vpe_pool);

    quota_charge(quota, (Resources){ .vpes = 1 });
    vpe->quota = quota;
    vpe->info = (VpeInfo){
        .id = next_id(),
        .state = VPE_CREATED,
        .pe = plan->pe->number,
        .kind = description->kind,
        .endpoints = description->endpoints,
        .memory_size = description->memory,
    };
    *link_to(vpe->info.id) = vpe;
    memcpy(vpe->info.name, name, name_size);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        vpe->calls[set].caller = vpe;
        vpe->accesses[set].accessor = vpe;
    }
    for (unsigned i = 0; i < vpe->info.endpoints; i++) {
        vpe->bindings[i].vpe = vpe;
        vpe->bindings[i].endpoint = i;
    }
    dtu_note_vpe(&vpe->info, vpe_context(vpe));
    switcher_admit(vpe, plan->pe);
    schedule_admit(vpe, plan->priority, plan->is_pinned ? plan->pe : NULL);
    equip(vpe, plan);
    return vpe;
}

/* An endpoint that leads to a PE which the VPE has left is put right on use. */
void vpe_give_memory(Vpe *vpe, Vpe *holder, Selector selector, Cap *parent)
{
    uint64_t size =
        vpe_is_paged(vpe) ? LAYOUT_PAGED_END : vpe->info.memory_size;

    cap_create(holder, selector, CAP_MEMORY, RIGHTS_MEMORY, parent)->memory =
        (MemoryRange){ { vpe->info.pe, vpe->info.id }, 0, size };
}

void vpe_start(Vpe *vpe, uint64_t entry)
{
    vpe->info.state = VPE_RUNNING;
    if (!has_early_helper(vpe)) {
        start_cu(vpe, entry);
        return;
    }
    loader_write(vpe, LAYOUT_HELPER_PAGE + offsetof(HelperPage, entry), &entry,
                 sizeof(entry));
    dtu_interrupt(vpe->element);
}

void vpe_end(Vpe *vpe, VpeExit exit)
{
    /* Init alone has no parent. Its end would take everything along. */
    if (vpe->info.parent == VPE_ID_NONE) {
        panic("init has ended (cause %lu, code %lu, address 0x%lx at 0x%lx)",
              exit.cause, exit.code, exit.address, exit.instruction);
    }
    vpe->info.state = VPE_DYING;
    vpe->info.exit = exit;
    dtu_stop(vpe->element);
    forward_end(vpe);
    schedule_end(vpe);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        call_drop(&vpe->calls[set]);
    }
    vpe->teardown.vpe = vpe;
    revoke_queue(&vpe->teardown);
}

void vpe_bury(Vpe *vpe)
{
    Pe *freed;

    counters_keep(vpe);
    freed = switcher_dismiss(vpe);
    if (vpe_is_paged(vpe)) {
        pinned_free_space(vpe);
    }
    schedule_dismiss(vpe, freed);
    vpe->info.state = VPE_DEAD;
    watch_end_all(&vpe->watchers);
}

void vpe_destroy(Vpe *vpe)
{
    ASSERT(vpe->info.state == VPE_DEAD);
    quota_refund(vpe->quota, (Resources){ .vpes = 1 });
    *link_to(vpe->info.id) = vpe->next_in_bucket;
    vpe->info.id = VPE_ID_NONE;
    pool_return(&vpe_pool, vpe);
}

static Status decode_create_vpe(Call *call, const CreateVpeCall *arguments,
                                Cap **quota, VpePlan *plan)
{
    Resources for_parent = { .objects = 2 };
    Pe *pe;

    TRY(decode_destination(call, &arguments->destination));
    TRY(decode_destination(call, &arguments->memory_destination));
    if (arguments->memory_destination == arguments->destination) {
        return refuse(call, &arguments->memory_destination,
                      ERR_SELECTOR_IN_USE);
    }
    TRY(refuse(call, &arguments->memory_destination,
               quota_check(call->caller->quota, for_parent)));
    TRY(decode_cap(call, &arguments->quota, CAP_QUOTA, 0, quota));
    TRY(refuse(call, &arguments->kinds,
               pe_choose(arguments->kinds, arguments->group, arguments->pe,
                         (*quota)->quota, &pe)));
    TRY(refuse(call, &arguments->quota, vpe_plan(pe, plan)));
    plan->is_pinned = arguments->pe != PE_ANY;
    plan->priority = call->caller->turn.own_priority;
    return refuse(call, &arguments->quota,
                  quota_check_beside((*quota)->quota, plan->cost,
                                     call->caller->quota, for_parent));
}

Status sys_create_vpe(Call *call, const CreateVpeCall *arguments)
{
    Cap *quota;
    Cap *root;
    VpePlan plan;
    Vpe *vpe;

    TRY(decode_create_vpe(call, arguments, &quota, &plan));

    vpe = vpe_create(&plan, quota->quota, call->data, call->data_size);
    vpe->info.parent = call->caller->info.id;
    root = cap_create_root(call->caller, arguments->destination, CAP_VPE, 0,
                           quota);
    root->vpe = vpe;
    vpe_give_memory(vpe, call->caller, arguments->memory_destination, root);
    cap_copy(root, vpe, SEL_VPE, RIGHTS_ALL);
    vpe_give_memory(vpe, vpe, SEL_MEMORY, root);
    cap_copy(quota, vpe, SEL_QUOTA, RIGHTS_ALL);
    *CALL_RESULT(call, vpe) = vpe->info;
    return ERR_NONE;
}

Status sys_start_vpe(Call *call, const StartVpeCall *arguments)
{
    Vpe *vpe;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));
    if (vpe->info.state != VPE_CREATED) {
        return refuse(call, &arguments->vpe, ERR_VPE_STARTED);
    }

    vpe_start(vpe, arguments->entry);
    return ERR_NONE;
}

Status sys_interrupt_vpe(Call *call, const InterruptVpeCall *arguments)
{
    Vpe *vpe;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));
    if (!vpe_has_core(vpe)) {
        return refuse(call, &arguments->vpe, ERR_NOT_SUPPORTED);
    }
    if (vpe->info.state != VPE_RUNNING) {
        return refuse(call, &arguments->vpe, ERR_VPE_NOT_STARTED);
    }

    if (has_early_helper(vpe)) {
        loader_write(vpe,
                     LAYOUT_HELPER_PAGE + offsetof(HelperPage, was_interrupted),
                     &(uint64_t){ true }, sizeof(uint64_t));
    }
    dtu_interrupt(vpe->element);
    return ERR_NONE;
}

Status sys_rename_vpe(Call *call, const RenameVpeCall *arguments)
{
    Vpe *vpe;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));

    memset(vpe->info.name, 0, sizeof(vpe->info.name));
    memcpy(vpe->info.name, call->data, call->data_size);
    dtu_note_rename(&vpe->info);
    return ERR_NONE;
}

Status sys_kill_vpe(Call *call, const KillVpeCall *arguments)
{
    Vpe *vpe;

    TRY(decode_live_vpe(call, &arguments->vpe, &vpe));

    vpe_end(vpe,
            (VpeExit){ .cause = EXIT_CAUSE_KILLED, .code = arguments->code });
    return ERR_NONE;
}

Status sys_exit(Call *call, const ExitCall *arguments)
{
    vpe_end(call->caller,
            (VpeExit){ .cause = EXIT_CAUSE_EXITED, .code = arguments->code });
    return ERR_NONE;
}

Status sys_fault(Call *call, const FaultCall *arguments)
{
    vpe_end(call->caller, (VpeExit){ EXIT_CAUSE_FAULTED, arguments->vector,
                                     arguments->error_code, arguments->address,
                                     arguments->instruction });
    return ERR_NONE;
}
