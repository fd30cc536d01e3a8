/*
 * The DTUs as QMP and the monitor show them
 *
 * `info dtu` only lays out what QMP gets. Both run with the BQL held, and so
 * between two steps of any DTU.
 *
 * The property "dtus" is a list of objects. Scripts rely on these members:
 *
 * element, group   Its number, and for a PE its group in the board
 * kind             That of the PE, or dram, context or bank
 * cpu              QEMU's number for an x86 core
 * cu               stopped, running, stalled, halted or suspended
 * vpe, privileged  The VPE's id, or 0; whether it may give external commands
 * program, helper  That set's command, if any: name, endpoint, wait-mask, and
 *                  phase (transferring, parked, finishing or sleeping)
 * endpoints        Those that are valid: number, type, and by the type:
 *   send           element, vpe, endpoint, label, max-size, replies-due, and
 *                  unless they are unlimited, credits and max-credits
 *   receive        buffer, slots, slot-size, unread, held
 *   memory         element, vpe, base, size, rights
 *   semaphore      slot, rights
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "monitor/monitor.h"
#include "qobject/qbool.h"
#include "qobject/qdict.h"
#include "qobject/qnum.h"
#include "qobject/qstring.h"

#include "contexts.h"
#include "pe/core.h"
#include "monitor.h"

/* Above this, a number is an address or a label more often than not. */
#define LARGEST_DECIMAL 0xffff

static const char *const set_keys[DTU_SETS] = {
    [DTU_SET_PROGRAM] = "program",
    [DTU_SET_HELPER] = "helper",
};

static void put_number(QDict *dict, const char *key, uint64_t value)
{
    qdict_put(dict, key, qnum_from_uint(value));
}

static void describe_target(QDict *dict, const EndpointConfig *config)
{
    put_number(dict, "element", config->element);
    put_number(dict, "vpe", config->vpe);
}

static void describe_send(QDict *dict, const DtuEndpoint *endpoint)
{
    const SendConfig *send = &endpoint->config.send;

    describe_target(dict, &endpoint->config);
    put_number(dict, "endpoint", send->endpoint);
    put_number(dict, "label", send->label);
    put_number(dict, "max-size", send->max_size);
    put_number(dict, "replies-due", endpoint->replies_due);
    if (send->max_credits != DTU_UNLIMITED_CREDITS) {
        put_number(dict, "credits", send->credits);
        put_number(dict, "max-credits", send->max_credits);
    }
}

static void describe_receive(QDict *dict, const Dtu *dtu,
                             const ReceiveConfig *receive)
{
    unsigned slots[SLOT_REPLYING + 1] = { 0 };

    for (unsigned slot = 0; slot < receive->slots; slot++) {
        slots[dtu->state.headers[receive->first_header + slot].state]++;
    }
    put_number(dict, "buffer", receive->buffer);
    put_number(dict, "slots", receive->slots);
    put_number(dict, "slot-size", receive->slot_size);
    put_number(dict, "unread", slots[SLOT_UNREAD]);
    put_number(dict, "held", slots[SLOT_HELD] + slots[SLOT_REPLYING]);
}

static QDict *describe_endpoint(const Dtu *dtu, unsigned number)
{
    const EndpointConfig *config = &dtu->state.endpoints[number].config;
    QDict *dict = qdict_new();

    put_number(dict, "number", number);
    switch (config->type) {
    case ENDPOINT_SEND:
        qdict_put_str(dict, "type", "send");
        describe_send(dict, &dtu->state.endpoints[number]);
        break;
    case ENDPOINT_RECEIVE:
        qdict_put_str(dict, "type", "receive");
        describe_receive(dict, dtu, &config->receive);
        break;
    case ENDPOINT_MEMORY:
        qdict_put_str(dict, "type", "memory");
        describe_target(dict, config);
        put_number(dict, "base", config->memory.base);
        put_number(dict, "size", config->memory.size);
        put_number(dict, "rights", config->memory.rights);
        break;
    case ENDPOINT_SEMAPHORE:
        qdict_put_str(dict, "type", "semaphore");
        put_number(dict, "slot", config->semaphore.slot);
        put_number(dict, "rights", config->semaphore.rights);
        break;
    default:
        g_assert_not_reached();
    }
    return dict;
}

static QDict *describe_command(const DtuCommand *command)
{
    static const char *const phases[] = {
        [PHASE_TRANSFERRING] = "transferring",
        [PHASE_FINISHING] = "finishing",
        [PHASE_SLEEPING] = "sleeping",
    };
    QDict *dict = qdict_new();

    qdict_put_str(dict, "name", skerry_command_name(command->opcode));
    qdict_put_str(dict, "phase",
                  command->parked_for ? "parked" : phases[command->phase]);
    put_number(dict, "endpoint", command->endpoint);
    put_number(dict, "wait-mask", command->wait_mask);
    return dict;
}

/* The kernel's core and the host port work without a START. */
static const char *cu_state(const Dtu *dtu, const SkerryCore *core)
{
    if (dtu->context) {
        return "suspended";
    }
    if (!(core ? core->started : dtu->state.started)) {
        return "stopped";
    }
    if (dtu->state.stalled) {
        return "stalled";
    }
    return core && !core->runner.awake ? "halted" : "running";
}

static void describe_owner(QDict *dict, const Dtu *dtu)
{
    SkerryElement *element = dtu->owner;
    const SkerryCore *core =
        (SkerryCore *)object_dynamic_cast(OBJECT(element), TYPE_SKERRY_CORE);

    if (dtu->context) {
        qdict_put_str(dict, "kind",
                      dtu->context < DTU_FIRST_BANK ? "context" : "bank");
    } else if (dtu->element + 1 == skerry_element_count()) {
        qdict_put_str(dict, "kind", "dram");
        return;
    } else {
        qdict_put_str(dict, "kind", pe_kind_name(element->description.kind));
        qdict_put_str(dict, "group", element->description.name);
    }
    if (core) {
        put_number(dict, "cpu", core->runner.cpu->cpu_index);
    }
    if (element->description.kind != PE_HOST_PORT || dtu->context) {
        qdict_put_str(dict, "cu", cu_state(dtu, core));
    }
}

static QDict *describe_dtu(const Dtu *dtu)
{
    QDict *dict = qdict_new();
    QList *endpoints = qlist_new();

    put_number(dict, "element", dtu->context ?: dtu->element);
    describe_owner(dict, dtu);
    put_number(dict, "vpe", dtu->state.vpe);
    qdict_put_bool(dict, "privileged", dtu->state.privileged);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        if (dtu->state.commands[set].phase != PHASE_IDLE) {
            qdict_put(dict, set_keys[set],
                      describe_command(&dtu->state.commands[set]));
        }
    }
    for (unsigned number = 0; number < dtu->endpoints; number++) {
        if (dtu->state.endpoints[number].config.type != ENDPOINT_INVALID) {
            qlist_append(endpoints, describe_endpoint(dtu, number));
        }
    }
    qdict_put(dict, "endpoints", endpoints);
    return dict;
}

QList *skerry_describe_dtus(void)
{
    QList *dtus = qlist_new();

    for (unsigned number = 0; number < skerry_element_count(); number++) {
        qlist_append(dtus, describe_dtu(skerry_element(number)->dtu));
    }
    for (unsigned number = DTU_FIRST_CONTEXT; number < DTU_ELEMENTS; number++) {
        if (skerry_context_has_vpe(number)) {
            qlist_append(dtus, describe_dtu(skerry_context(number)));
        }
    }
    return dtus;
}

/* Free the result. A command stands for its name, and "-" for nothing. */
static char *text_of(const QDict *dict, const char *key)
{
    QObject *value = qdict_get(dict, key);
    uint64_t number;

    switch (value ? qobject_type(value) : QTYPE_NONE) {
    case QTYPE_QSTRING:
        return g_strdup(qdict_get_str(dict, key));
    case QTYPE_QDICT:
        return g_strdup(qdict_get_str(qobject_to(QDict, value), "name"));
    case QTYPE_QBOOL:
        return g_strdup(qdict_get_bool(dict, key) ? "yes" : "no");
    case QTYPE_QLIST:
        return g_strdup_printf("%zu", qlist_size(qobject_to(QList, value)));
    case QTYPE_QNUM:
        number = qnum_get_uint(qobject_to(QNum, value));
        return g_strdup_printf(
            number > LARGEST_DECIMAL ? "0x%" PRIx64 : "%" PRIu64, number);
    default:
        return g_strdup("-");
    }
}

/* Without a DTU, it prints the heading. */
static void print_row(Monitor *monitor, const QDict *dtu)
{
    const struct {
        const char *key;
        int width;
    } columns[] = {
        { "element", 7 },
        { "group", 10 },
        { "kind", 9 },
        { "cpu", 3 },
        { "vpe", 5 },
        { "cu", 9 },
        { set_keys[DTU_SET_PROGRAM], 11 },
        { set_keys[DTU_SET_HELPER], 7 },
        { "endpoints", 0 },
    };

    for (size_t i = 0; i < ARRAY_SIZE(columns); i++) {
        g_autofree char *text = dtu ? text_of(dtu, columns[i].key) : NULL;

        monitor_printf(monitor, "%-*s%c", columns[i].width,
                       text ?: columns[i].key, columns[i].width ? ' ' : '\n');
    }
}

static void print_members(Monitor *monitor, const QDict *dict,
                          const char *const *keys)
{
    for (; *keys; keys++) {
        g_autofree char *text = text_of(dict, *keys);

        if (qdict_haskey(dict, *keys)) {
            monitor_printf(monitor, " %s=%s", *keys, text);
        }
    }
    monitor_printf(monitor, "\n");
}

static void print_command(Monitor *monitor, const QDict *dtu, const char *set)
{
    static const char *const keys[] = { "phase", "endpoint", "wait-mask",
                                        NULL };
    const QDict *command = qdict_get_qdict(dtu, set);

    if (command) {
        monitor_printf(monitor, "%s: %s", set, qdict_get_str(command, "name"));
        print_members(monitor, command, keys);
    }
}

static void print_details(Monitor *monitor, const QDict *dtu)
{
    static const char *const dtu_keys[] = { "group", "kind",       "cpu", "vpe",
                                            "cu",    "privileged", NULL };
    static const char *const endpoint_keys[] = {
        "element",     "vpe",      "endpoint",    "label",  "credits",
        "max-credits", "max-size", "replies-due", "buffer", "slots",
        "slot-size",   "unread",   "held",        "base",   "size",
        "slot",        "rights",   NULL,
    };
    const QListEntry *entry;

    monitor_printf(monitor, "element %" PRId64 ":",
                   qdict_get_int(dtu, "element"));
    print_members(monitor, dtu, dtu_keys);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        print_command(monitor, dtu, set_keys[set]);
    }
    QLIST_FOREACH_ENTRY(qdict_get_qlist(dtu, "endpoints"), entry)
    {
        const QDict *endpoint = qobject_to(QDict, entry->value);

        monitor_printf(monitor, "endpoint %" PRId64 ": %s",
                       qdict_get_int(endpoint, "number"),
                       qdict_get_str(endpoint, "type"));
        print_members(monitor, endpoint, endpoint_keys);
    }
}

void hmp_info_dtu(Monitor *monitor, const QDict *arguments)
{
    g_autoptr(QList) dtus = skerry_describe_dtus();
    bool wants_all = !qdict_haskey(arguments, "element");
    int64_t wanted = qdict_get_try_int(arguments, "element", -1);
    const QListEntry *entry;

    if (wants_all) {
        print_row(monitor, NULL);
    }
    QLIST_FOREACH_ENTRY(dtus, entry)
    {
        const QDict *dtu = qobject_to(QDict, entry->value);

        if (wants_all) {
            print_row(monitor, dtu);
        } else if (qdict_get_int(dtu, "element") == wanted) {
            print_details(monitor, dtu);
            return;
        }
    }
    if (!wants_all) {
        monitor_printf(monitor, "No DTU is in use as element %" PRId64 "\n",
                       wanted);
    }
}
