/*
 * The host port in the migration stream
 *
 * Requests that wait go along, with the input that they have got and the output
 * that they have yet to write. They go on with the new QEMU's streams. Signals
 * and disk files belong to the run, and stay behind.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qapi/error.h"
#include "qemu/error-report.h"

#include "port.h"

static const VMStateField request_state_fields[] = {
    VMSTATE_SPARSE(message, Request),    VMSTATE_SPARSE(head, Request),
    VMSTATE_BOOL(is_cancelled, Request), VMSTATE_SPARSE(done, Request),
    VMSTATE_SPARSE(size, Request),       VMSTATE_END_OF_LIST(),
};

static const VMStateDescription request_state = {
    .name = TYPE_SKERRY_HOST_PORT "/request",
    .fields = request_state_fields,
};

static size_t bytes_held(const Request *request)
{
    return request->head.operation == HOST_READ ? request->done : request->size;
}

static int requests_put(QEMUFile *file, void *opaque, size_t unused,
                        const VMStateField *field, JSONWriter *description)
{
    SkerryHostPort *port = opaque;

    for (unsigned i = 0; i < HOST_CHANNELS; i++) {
        LIST_FOR_EACH (request, &port->channels[i].requests, Request, link) {
            qemu_put_byte(file, true);
            vmstate_save_state(file, &request_state, request, NULL);
            qemu_put_buffer(file, request->data, bytes_held(request));
        }
    }
    qemu_put_byte(file, false);
    return 0;
}

static int requests_get(QEMUFile *file, void *opaque, size_t unused,
                        const VMStateField *field)
{
    SkerryHostPort *port = opaque;

    while (qemu_get_byte(file)) {
        Request saved = { 0 };
        Request *request;

        if (vmstate_load_state(file, &request_state, &saved, 0) != 0 ||
            saved.head.channel >= HOST_CHANNELS ||
            !channel_offers(saved.head.channel, saved.head.operation) ||
            saved.size > HOST_MAX_WRITE || saved.done > saved.size) {
            return -EINVAL;
        }
        request = g_malloc(sizeof(*request) + saved.size);
        *request = saved;
        qemu_get_buffer(file, request->data, bytes_held(request));
        list_append(&port->channels[saved.head.channel].requests,
                    &request->link);
    }
    return 0;
}

static const VMStateInfo requests_info = { "requests", requests_get,
                                           requests_put };

const char *host_port_obstacle(void)
{
    const SkerryHostPort *port = (SkerryHostPort *)object_resolve_path_type(
        "", TYPE_SKERRY_HOST_PORT, NULL);

    if (!port) {
        return NULL;
    }
    if (port->channels[HOST_DISK0].disk.draft >= 0 ||
        port->channels[HOST_DISK1].disk.draft >= 0) {
        return "the guest is in the middle of saving a disk file";
    }
    return port->powered_off ? "the guest has powered off" : NULL;
}

static int port_pre_save(void *opaque)
{
    if (host_port_obstacle()) {
        error_report("%s", host_port_obstacle());
        return -EBUSY;
    }
    return 0;
}

static int port_post_load(void *opaque, int version)
{
    SkerryHostPort *port = opaque;

    port_connect_console(port, port->has_terminal, &error_fatal);
    port->channels[HOST_DISK0].disk.is_stale = true;
    port->channels[HOST_DISK1].disk.is_stale = true;
    port->snapshot_outcome = ERR_NONE;
    port_request_work(port);
    return 0;
}

static const VMStateField port_state_fields[] = {
    VMSTATE_ELEMENT(SkerryHostPort),
    VMSTATE_COMPUTED("requests", requests_info),
    VMSTATE_BOOL(has_terminal, SkerryHostPort),
    VMSTATE_BOOL(has_mail, SkerryHostPort),
    VMSTATE_BOOL(has_asked_for_snapshot, SkerryHostPort),
    VMSTATE_ALARM(key, SkerryHostPort),
    VMSTATE_BOOL(key_is_due, SkerryHostPort),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription port_state = {
    .name = TYPE_SKERRY_HOST_PORT,
    .pre_save = port_pre_save,
    .post_load = port_post_load,
    .fields = port_state_fields,
};
