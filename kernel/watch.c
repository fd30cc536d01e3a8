/*
 * Long waits, which end by a Notice and hold no credit meanwhile
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "binding.h"
#include "call.h"
#include "watch.h"

static void send_notice(const Cap *cap, Status status)
{
    Notice notice = { .status = status };

    if (status == ERR_NONE && cap->type == CAP_VPE) {
        notice.exit = cap->vpe->info.exit;
    }
    /* A watcher that has kept no slot for it hurts nobody else. */
    if (vpe_is_alive(cap->holder)) {
        (void)dtu_send(vpe_address(cap->holder), cap->watch_endpoint,
                       cap->watch_label, &notice, sizeof(notice));
    }
}

void watch_end(Cap *cap, Status status)
{
    if (link_is_listed(&cap->watch)) {
        link_remove(&cap->watch);
        send_notice(cap, status);
    }
}

void watch_end_all(List *watchers)
{
    while (!list_is_empty(watchers)) {
        watch_end(LIST_FIRST_OF(watchers, Cap, watch), ERR_NONE);
    }
}

/* The list to wait in, or NULL if the wait is over before it has begun */
static List *watchers_of(const Cap *cap)
{
    ReceiveGate *gate;

    if (cap->type == CAP_VPE) {
        return cap->vpe->info.state == VPE_DEAD ? NULL : &cap->vpe->watchers;
    }
    gate = cap->send_gate->receiver;
    return receive_gate_is_ready(gate) ? NULL : &gate->watchers;
}

Status sys_watch(Call *call, const WatchCall *arguments)
{
    List *watchers;
    Cap *cap;

    TRY(decode_any_cap(call, &arguments->capability, &cap));
    if (cap->type != CAP_VPE && cap->type != CAP_SEND_GATE) {
        return refuse(call, &arguments->capability, ERR_WRONG_TYPE);
    }
    if (link_is_listed(&cap->watch)) {
        return refuse(call, &arguments->capability, ERR_ALREADY_WATCHED);
    }
    TRY(decode_receive_endpoint(call, &arguments->endpoint));

    cap->watch_endpoint = arguments->endpoint;
    cap->watch_label = arguments->label;
    watchers = watchers_of(cap);
    if (watchers) {
        list_append(watchers, &cap->watch);
    } else {
        send_notice(cap, ERR_NONE);
    }
    return ERR_NONE;
}
