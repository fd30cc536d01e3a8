/*
 * A child VPE's life, and what it is given (thesis 3.5.3)
 *
 * The files in load/ put programs into it.
 *
 * SPDX-License-Identifier: MIT
 */

#include "abi/note.h"
#include "userland/lib/internal.h"
#include "util/utf8.h"

size_t vpe_cut_name(char cut[VPE_NAME_SIZE], const char *name)
{
    size_t length = utf8_cut(name, strnlen(name, VPE_NAME_SIZE - 1));

    memcpy(cut, name, length);
    cut[length] = '\0';
    return length;
}

void vpe_adopt(Vpe *vpe, Selector first)
{
    /* The grants are most of it, and are only read up to their count. */
    memset(vpe, 0, offsetof(Vpe, start.grants));
    vpe->selector = first;
    vpe->memory.selector = first + CHILD_MEMORY;
    vpe->start.selector_bank = !START_INFO->header.selector_bank;
}

bool vpe_choose_paging(Vpe *vpe)
{
    vpe->has_pager = vpe->info.kind == PE_PAGED && pager_is_available();
    return vpe->info.kind == PE_PAGED && !vpe->has_pager;
}

Status vpe_create(Vpe *vpe, const char *name, Selector quota,
                  const Placement *placement)
{
    Placement place = placement ? *placement : placement_default();
    char cut[VPE_NAME_SIZE];
    SyscallData data = {
        .request = cut,
        .request_size = vpe_cut_name(cut, name),
        .reply = &vpe->info,
        .reply_capacity = sizeof(vpe->info),
    };
    Selector first;
    Status status;

    vpe_adopt(vpe, SELECTOR_LIMIT);
    TRY(selector_allocate(CHILD_CAPS, &first));
    vpe_adopt(vpe, first);
    status = SYSCALL_WITH(create_vpe, &data, .destination = first,
                          .memory_destination = first + CHILD_MEMORY,
                          .quota = quota, .kinds = place.kinds,
                          .group = place.group, .pe = place.pe);
    if (status == ERR_NONE && vpe_choose_paging(vpe)) {
        status = vpe_map_flat(first, vpe->info.memory_size,
                              first + CHILD_FLAT_MEMORY);
    }
    if (status != ERR_NONE) {
        vpe_destroy(vpe);
    }
    return status;
}

void vpe_destroy(Vpe *vpe)
{
    selector_free(vpe->selector, CHILD_CAPS);
    space_drop_files(vpe);

    /* Not zero, which would name the caller's own VPE */
    vpe->selector = SELECTOR_LIMIT;
    vpe->memory = (MemoryGate){ .selector = SELECTOR_LIMIT };
}

static Status copy_capability(Vpe *vpe, Selector source, Selector destination,
                              unsigned rights)
{
    TRY(SYSCALL(delegate, .vpe = vpe->selector, .source = source,
                .destination = destination, .count = 1, .rights = rights));
    endpoint_yield_gate(source);
    return ERR_NONE;
}

Status vpe_delegate(Vpe *vpe, Selector selector, unsigned rights)
{
    TRY(copy_capability(vpe, selector, selector, rights));
    vpe->start.selectors_end = max_u64(vpe->start.selectors_end, selector + 1);
    return ERR_NONE;
}

Status vpe_allocate_selectors(Vpe *vpe, unsigned count, Selector *first)
{
    if (!range_fits(vpe->selectors_given, count, SELECTOR_BANK_SIZE)) {
        return ERR_NO_FREE_SELECTOR;
    }
    *first = SEL_FIRST_FREE + vpe->start.selector_bank * SELECTOR_BANK_SIZE +
             vpe->selectors_given;
    vpe->selectors_given += count;
    return ERR_NONE;
}

Status vpe_check_grant(const Vpe *vpe, const char *name)
{
    if (strnlen(name, GRANT_NAME_SIZE) == GRANT_NAME_SIZE) {
        return ERR_BAD_ARGUMENT;
    }
    for (unsigned index = 0; index < vpe->start.grant_count; index++) {
        if (strcmp(vpe->start.grants[index].name, name) == 0) {
            return ERR_ALREADY_GRANTED;
        }
    }
    return vpe->start.grant_count < START_MAX_GRANTS ? ERR_NONE
                                                     : ERR_TOO_MANY_GRANTS;
}

void vpe_record_grant(Vpe *vpe, const char *name, Selector selector)
{
    Grant *grant = &vpe->start.grants[vpe->start.grant_count++];

    *grant = (Grant){ .selector = selector };
    memcpy(grant->name, name, strlen(name));
}

Status vpe_grant(Vpe *vpe, const char *name, Selector selector, unsigned rights)
{
    Selector destination;

    TRY(vpe_check_grant(vpe, name));
    TRY(vpe_allocate_selectors(vpe, 1, &destination));
    TRY(copy_capability(vpe, selector, destination, rights));
    vpe_record_grant(vpe, name, destination);
    return ERR_NONE;
}

Status vpe_set_files(Vpe *vpe, const void *data, size_t size)
{
    if (vpe->start.files_size > 0) {
        return ERR_ALREADY_GRANTED;
    }
    if (size > START_FILES_SIZE) {
        return ERR_TOO_MANY_FILES;
    }
    TRY(space_put_files(vpe, data, size));
    vpe->start.files_size = size;
    return ERR_NONE;
}

Status vpe_check_loadable(const Vpe *vpe)
{
    if (vpe->entry) {
        return ERR_ALREADY_LOADED;
    }
    return PE_KINDS_X86 >> vpe->info.kind & 1 ? ERR_NONE
                                              : ERR_WRONG_ARCHITECTURE;
}

/*
 * Whatever core the child is on, its own children may be on paged ones. It can
 * do without: they are flat then, unless it has an address space itself.
 */
static void hand_on_pager(Vpe *vpe)
{
    Selector service;

    if (grant_find(PAGER_SERVICE, &service) == ERR_NONE) {
        (void)vpe_grant(vpe, PAGER_SERVICE, service, RIGHT_OPEN);
    }
}

static Status complete_start_info(Vpe *vpe)
{
    StartHeader *start = &vpe->start;

    start->id = vpe->info.id;
    start->parent = vpe_own_id();
    start->endpoints = vpe->info.endpoints - vpe->has_pager;
    hand_on_pager(vpe);
    if (vpe->has_pager) {
        TRY(space_complete(vpe));
    }
    TRY(memory_gate_write(&vpe->memory, LAYOUT_START_INFO, start,
                          offsetof(StartHeader, grants) +
                              start->grant_count * sizeof(Grant)));
    TRY(memory_gate_write(&vpe->memory, (uintptr_t)&START_INFO->header.identity,
                          &start->identity, sizeof(start->identity)));
    note_fill(REGISTERS, start->id, start->identity.file_size,
              start->identity.build_id, 0);
    (void)doorbell_run(REGISTERS, DTU_NOTE, NOTE_PROGRAM);
    return ERR_NONE;
}

Status vpe_seal(Vpe *vpe)
{
    if (!vpe->entry) {
        return ERR_NO_PROGRAM;
    }
    if (vpe->info.state != VPE_CREATED) {
        return ERR_VPE_STARTED;
    }
    if (!(PE_KINDS_WITH_PORTS >> vpe->info.kind & 1)) {
        TRY(complete_start_info(vpe));
    }
    vpe->info.state = VPE_RUNNING;
    return ERR_NONE;
}

Status vpe_start(Vpe *vpe)
{
    TRY(vpe_seal(vpe));
    return SYSCALL(start_vpe, .vpe = vpe->selector, .entry = vpe->entry);
}

Status vpe_exec(Vpe *vpe, const char *path, char *const arguments[],
                char *const environment[])
{
    TRY(vpe_load(vpe, path, arguments, environment));
    return vpe_start(vpe);
}

Status vpe_run(Vpe *vpe, VpeFunction *function, void *argument)
{
    TRY(vpe_load_clone(vpe, function, argument));
    return vpe_start(vpe);
}

void vpe_note_end(Vpe *vpe, const VpeExit *exit)
{
    ScheduleInfo schedule;

    vpe->info.state = VPE_DEAD;
    vpe->info.exit = *exit;
    if (schedule_inspect(vpe->selector, &schedule) == ERR_NONE) {
        vpe->info.pe = schedule.pe;
    }
    if (vpe->info.kind == PE_PAGED && !vpe->has_pager) {
        (void)SYSCALL(revoke, .first = vpe->selector + CHILD_FLAT_MEMORY,
                      .count = 1);
    }
}

Status vpe_wait(Vpe *vpe)
{
    Notice notice;

    TRY(reply_await_notice(vpe->selector, &notice));
    vpe_note_end(vpe, &notice.exit);
    return ERR_NONE;
}

Status vpe_kill(const Vpe *vpe, unsigned signal)
{
    return SYSCALL(kill_vpe, .vpe = vpe->selector, .code = signal);
}

uint32_t vpe_own_id(void)
{
    return START_INFO->header.id;
}

uint32_t vpe_parent_id(void)
{
    return START_INFO->header.parent;
}

void vpe_exit(int code)
{
    (void)SYSCALL(exit, .code = code);
    __builtin_trap();
}

void vpe_exit_by_signal(unsigned signal)
{
    if (signal == SIGNAL_ABRT) {
        note_fill(REGISTERS, signal, 0, 0, 0);
        (void)doorbell_run(REGISTERS, DTU_NOTE, NOTE_ABORT);
    }
    (void)SYSCALL(kill_vpe, .vpe = SEL_VPE, .code = signal);
    __builtin_trap();
}
