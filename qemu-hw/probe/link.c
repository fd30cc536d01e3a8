/*
 * -device skerry-probe: a debug probe, as JTAG is on a real chip
 *
 * It reads memories, DTUs and cores without their help, and holds the machine
 * at breakpoints that follow a VPE's id. It knows nothing of the kernel or of
 * programs: tools/skerry/debugger/probe.py is the other end.
 *
 * Each request, reply and event is one line of JSON, with bytes in Base64. A
 * request names itself in "do", and a reply with "error" refuses it.
 *
 * describe     Gives the number of `elements`, the `time`, whether there are
 *              `counters`, and GDB's description of the `registers`.
 * read, write  element, address, size or data: up to 1 MiB of a memory
 * dtu          element, offset, size: the DtuState and the `registers` of a DTU
 *              or a context, and its `base` in the swap area
 * semaphores   The SemaphoreUnitState
 * cpu          element: the registers of a core, a bank or a spilled VPE
 * set-cpu      element, register, data
 * bank-window  element, data: its BankWindow, after writing any data to that
 * points       Replaces all `points`. Each has an address and a tag or a vpe,
 *              and a watchpoint a size and an access (1 reads, 2 writes).
 * tag          vpe, tag: limits a VPE to the points of one tag
 * hold         Holds the machine, as the property `hold` does at the start.
 * save         file: writes the held machine's migration stream
 * saved        failed: the answer to a guest that has asked for a snapshot
 * go           Lets it run. `step` is a VPE to stop after one instruction: with
 *              `from`, the one of ring 3 at that address. `alone` holds all
 *              others. `follow` is a VPE whose next message to report, and
 *              `notes` has a bit for each further kind of note to report.
 *
 * After an event the machine is held, and no time passes. The event's `vpe`:
 *
 * break, watch, step  has hit a point, or taken its step
 * held-up             cannot take its step alone
 * message             has been sent one by the VPE that is followed
 * snapshot            is 0: the guest has asked the host port for one
 * note                has given a NOTE of a kind in the property `notes`, once
 *                     for each VPE; or in those of the last `go`, every time
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "chardev/char-fe.h"
#include "hw/qdev-properties-system.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qobject/qjson.h"
#include "qobject/qnum.h"

#include "probe.h"

#define TYPE_SKERRY_PROBE "skerry-probe"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryProbe, SKERRY_PROBE)

#define READ_SIZE 65536

struct SkerryProbe {
    DeviceState parent_obj;

    CharBackend link;
    uint64_t notes;
    bool hold;

    GString *input;
    bool was_cut; /* the other end has gone */
};

static SkerryProbe *probe;

uint64_t probe_number(const QDict *request, const char *key)
{
    QNum *number = qobject_to(QNum, qdict_get(request, key));
    uint64_t value = 0;

    return number && qnum_get_try_uint(number, &value) ? value : 0;
}

void probe_put_number(QDict *message, const char *key, uint64_t number)
{
    qdict_put(message, key, qnum_from_uint(number));
}

void probe_send(QDict *message)
{
    g_autoptr(GString) line = qobject_to_json(QOBJECT(message));

    g_string_append_c(line, '\n');
    qemu_chr_fe_write_all(&probe->link, (uint8_t *)line->str, (int)line->len);
    qobject_unref(message);
}

static const char *dispatch(const QDict *request, QDict *reply)
{
    static const struct {
        const char *name;
        ProbeHandler *handler;
    } handlers[] = {
        { "describe", probe_describe },
        { "read", probe_read },
        { "write", probe_write },
        { "dtu", probe_dtu },
        { "cpu", probe_cpu },
        { "set-cpu", probe_set_cpu },
        { "hold", probe_hold },
        { "go", probe_go },
        { "points", probe_points },
        { "tag", probe_tag },
        { "save", probe_save },
        { "saved", probe_saved },
        { "semaphores", probe_semaphores },
        { "bank-window", probe_bank_window },
    };

    for (size_t i = 0; request && i < ARRAY_SIZE(handlers); i++) {
        if (g_strcmp0(qdict_get_try_str(request, "do"), handlers[i].name) ==
            0) {
            return handlers[i].handler(request, reply);
        }
    }
    return "unknown request";
}

static void serve_line(const char *line)
{
    QObject *request = qobject_from_json(line, NULL);
    QDict *reply = qdict_new();
    const char *error = dispatch(qobject_to(QDict, request), reply);

    if (error) {
        qdict_put_str(reply, "error", error);
    }
    probe_send(reply);
    qobject_unref(request);
}

void probe_serve(void)
{
    char *end;

    while ((end = memchr(probe->input->str, '\n', probe->input->len))) {
        *end = '\0';
        serve_line(probe->input->str);
        g_string_erase(probe->input, 0, end + 1 - probe->input->str);
    }
    if (probe->was_cut) {
        probe_let_go();
    }
}

static int link_can_read(void *opaque)
{
    return READ_SIZE;
}

static void link_read(void *opaque, const uint8_t *data, int size)
{
    g_string_append_len(probe->input, (const char *)data, size);
    probe_wake();
}

static void link_event(void *opaque, QEMUChrEvent event)
{
    if (event == CHR_EVENT_OPENED || event == CHR_EVENT_CLOSED) {
        probe->was_cut = event == CHR_EVENT_CLOSED;
        probe_wake();
    }
}

static void probe_realize(DeviceState *device, Error **errp)
{
    if (probe || !qemu_chr_fe_backend_connected(&SKERRY_PROBE(device)->link)) {
        error_setg(errp, "there can be only one probe, and it needs a chardev");
        return;
    }
    probe = SKERRY_PROBE(device);
    probe->input = g_string_new(NULL);
    probe_control_init(probe->notes, probe->hold);
    qemu_chr_fe_set_handlers(&probe->link, link_can_read, link_read, link_event,
                             NULL, probe, NULL, true);
}

static const Property probe_properties[] = {
    DEFINE_PROP_CHR("chardev", SkerryProbe, link),
    DEFINE_PROP_UINT64("notes", SkerryProbe, notes, 0),
    DEFINE_PROP_BOOL("hold", SkerryProbe, hold, false),
};

static void probe_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "Skerry's debug probe";
    device_class->realize = probe_realize;
    device_class->hotpluggable = false;
    device_class_set_props(device_class, probe_properties);
}

static const TypeInfo probe_types[] = { {
    .name = TYPE_SKERRY_PROBE,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerryProbe),
    .class_init = probe_class_init,
} };

DEFINE_TYPES(probe_types)
