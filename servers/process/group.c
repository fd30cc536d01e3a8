/*
 * Job control: process groups, their sessions, and the foreground
 *
 * A group only names the receivers of a signal, and gives no authority. Each
 * family has a foreground group of its own, so none can take the terminal from
 * another: the shell asks for that of the job which it waits for.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"

static bool is_member(const Process *process, uint64_t group,
                      const Keeper *asker)
{
    return process && process->group == group &&
           (!asker || table_is_visible(process, asker));
}

/* `asker` is NULL to look among all. Most groups still have their founder. */
static const Process *find_member(uint64_t group, const Keeper *asker)
{
    const Process *founder = table_find(group);

    if (is_member(founder, group, asker)) {
        return founder;
    }
    FOR_EACH_PROCESS (process) {
        if (is_member(process, group, asker)) {
            return process;
        }
    }
    return NULL;
}

uint32_t group_named(const Keeper *keeper, uint32_t id)
{
    return id == 0 && keeper->process ? keeper->process->group : id;
}

/* A shell that died may have left the foreground to a group that is gone. */
uint32_t group_in_foreground(const Process *process)
{
    const Family *family = process->family;

    if (!family->has_set_foreground) {
        return 0;
    }
    return find_member(family->foreground, NULL) ? family->foreground
                                                 : process->group;
}

static uint32_t parent_id(const Process *process)
{
    if (process->adopted) {
        return PROCESS_INIT;
    }
    return process->keeper->process ? process->keeper->process->info.id : 0;
}

Status group_describe(const Keeper *keeper, uint32_t id,
                      ProcessRelations *relations)
{
    const Process *process = id ? table_find(id) : keeper->process;

    if (!table_is_visible(process, keeper)) {
        return ERR_NO_PROCESS;
    }
    *relations = (ProcessRelations){
        .parent = parent_id(process),
        .group = process->group,
        .session = process->leader,
        .foreground = process->has_terminal ? process->family->foreground : 0,
    };
    return ERR_NONE;
}

static Status check_in_session(const Process *member, const Process *process)
{
    return member && member->leader == process->leader ? ERR_NONE
                                                       : ERR_NOT_PERMITTED;
}

/* The caller, or a child in its session that still runs the same program */
static Status find_movable(const Keeper *keeper, uint32_t id, Process **process)
{
    Process *caller = keeper->process;

    if (caller && (id == 0 || id == caller->info.id)) {
        *process = caller;
        return ERR_NONE;
    }
    TRY(table_find_child(keeper, id, process));
    if (caller && caller->leader != (*process)->leader) {
        return ERR_NOT_PERMITTED;
    }
    return (*process)->has_released ? ERR_DENIED : ERR_NONE;
}

Status group_set(const Keeper *keeper, uint32_t id, uint64_t group)
{
    Process *process;

    TRY(find_movable(keeper, id, &process));
    if (process->leader == process->info.id) {
        return ERR_NOT_PERMITTED;
    }
    group = group ?: process->info.id;
    if (group != process->info.id) {
        TRY(check_in_session(find_member(group, keeper), process));
    }
    process->group = group;
    return ERR_NONE;
}

Status group_begin_session(Process *process)
{
    if (find_member(process->info.id, NULL)) {
        return ERR_NOT_PERMITTED;
    }
    process->group = process->info.id;
    process->leader = process->info.id;
    process->has_terminal = false;
    return ERR_NONE;
}

Status group_set_foreground(const Process *process, uint64_t group)
{
    const Process *member = find_member(group, process->session->state);

    if (!process->has_terminal) {
        return ERR_NOT_TERMINAL;
    }
    if (!member) {
        return ERR_NO_PROCESS;
    }
    TRY(check_in_session(member, process));
    process->family->foreground = group;
    process->family->has_set_foreground = true;
    return ERR_NONE;
}
