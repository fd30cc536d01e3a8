/*
 * Waiting for a child: a session has at most one wait open
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/process/table.h"

static void end_wait(Keeper *keeper, ProcessReply reply)
{
    if (keeper->wait.id) {
        server_reply(&keeper->wait, &reply, sizeof(reply));
        keeper->wait.id = 0;
    }
}

/* The first in a list of the keeper's that is awaited, and has been started */
static Process *first_awaited(const Keeper *keeper, const List *list)
{
    LIST_FOR_EACH (child, list, Process, in_keeper) {
        if (child->info.state != VPE_CREATED &&
            (keeper->awaited == PROCESS_ANY ||
             keeper->awaited == child->group)) {
            return child;
        }
    }
    return NULL;
}

/* ERR_WOULD_BLOCK if all the children that match still run */
static Status find_ended(const Keeper *keeper, Process **child)
{
    if (keeper->awaited == PROCESS_ANY ||
        (keeper->wait_flags & PROCESS_GROUP)) {
        *child = first_awaited(keeper, &keeper->records)
                     ?: first_awaited(keeper, &keeper->children);
    } else {
        TRY(table_find_child(keeper, keeper->awaited, child));
    }
    if (!*child || (*child)->info.state == VPE_CREATED) {
        return ERR_NO_PROCESS;
    }
    return (*child)->info.state == VPE_DEAD ? ERR_NONE : ERR_WOULD_BLOCK;
}

static Status take_record(const Keeper *keeper, VpeInfo *info)
{
    Process *child;

    TRY(find_ended(keeper, &child));
    *info = child->info;
    if (!(keeper->wait_flags & PROCESS_KEEP_RECORD)) {
        table_remove(child);
    }
    return ERR_NONE;
}

/* A child that has left no record has ended. */
static Status check_release(const Keeper *keeper)
{
    Process *child;

    return table_find_child(keeper, keeper->awaited, &child) == ERR_NONE &&
                   child->info.state == VPE_RUNNING && !child->has_released
               ? ERR_WOULD_BLOCK
               : ERR_NONE;
}

void wait_try_to_end(Keeper *keeper)
{
    ProcessReply reply = { 0 };

    if (!keeper->wait.id) {
        return;
    }
    reply.status = keeper->awaits_release ? check_release(keeper)
                                          : take_record(keeper, &reply.info);
    if (reply.status != ERR_WOULD_BLOCK) {
        end_wait(keeper, reply);
    }
}

void wait_begin(Keeper *keeper, const ProcessRequest *request,
                const Message *message)
{
    if (keeper->wait.id) {
        ProcessReply reply = { .status = ERR_TOO_MANY_REQUESTS };

        server_reply(message, &reply, sizeof(reply));
        return;
    }
    keeper->wait = *message;
    keeper->wait_flags = request->flags;
    keeper->awaits_release = request->operation == PROCESS_AWAIT_RELEASE;
    keeper->awaited = request->flags & PROCESS_GROUP
                          ? group_named(keeper, request->id)
                          : request->id;
    wait_try_to_end(keeper);
    if (request->flags & PROCESS_NO_BLOCK) {
        end_wait(keeper, (ProcessReply){ .status = ERR_WOULD_BLOCK });
    }
}

void wait_cancel(Keeper *keeper)
{
    end_wait(keeper, (ProcessReply){ .status = ERR_CANCELLED });
}
