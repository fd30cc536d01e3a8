/*
 * -device skerry-host-port: the PE whose CU is the host (abi/host.h)
 *
 * The port uses its DTU as any CU does: it is interrupted by a message, fetches
 * it, and replies. All that happens in port_work(), between two runs of a core.
 * Events of the host only ask for that to be called. What the messages ask for
 * is done in requests.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "migration/misc.h"
#include "qapi/error.h"
#include "qemu/timer.h"
#include "system/runstate.h"
#include "system/system.h"

#include "../memory/memory.h"
#include "console.h"
#include "keys.h"
#include "port.h"

/* Replies are put together in the port's memory, after the part on offer. */
#define REPLY_ADDRESS HOST_PORT_MEMORY

static Status port_command(SkerryHostPort *port, DtuOpcode opcode,
                           unsigned endpoint)
{
    Dtu *dtu = port->parent_obj.dtu;

    dtu_ring(dtu, DTU_SET_PROGRAM, opcode | endpoint << DTU_ENDPOINT_SHIFT);
    return (Status)dtu->registers[DTU_SET_PROGRAM]->status;
}

bool port_is_stalled(const SkerryHostPort *port)
{
    return port->parent_obj.registers[DTU_SET_PROGRAM].status == ERR_BUSY;
}

void port_reply(SkerryHostPort *port, MessageId message, const HostReply *reply,
                const void *data, size_t size)
{
    SkerryElement *element = SKERRY_ELEMENT(port);
    DtuRegisters *registers = &element->registers[DTU_SET_PROGRAM];

    skerry_element_store(element, REPLY_ADDRESS, reply, sizeof(*reply));
    skerry_element_store(element, REPLY_ADDRESS + sizeof(*reply), data, size);
    registers->message = message;
    registers->data_address = REPLY_ADDRESS;
    registers->data_size = sizeof(*reply) + size;
    if (port_command(port, DTU_REPLY, 0) != ERR_NONE) {
        registers->release = message; /* unless the reply frees it after all */
    }
}

static void port_fetch_all(SkerryHostPort *port)
{
    SkerryElement *element = SKERRY_ELEMENT(port);
    DtuRegisters *registers = &element->registers[DTU_SET_PROGRAM];

    (void)port_command(port, DTU_TAKE_INTERRUPTS, 0);
    for (unsigned endpoint = 0; endpoint < HOST_PORT_ENDPOINTS; endpoint++) {
        while (port_command(port, DTU_FETCH, endpoint) == ERR_NONE) {
            port_accept(port, registers->fetched,
                        element->bytes + registers->value);
            if (port_is_stalled(port)) {
                return;
            }
        }
    }
    registers->wait_mask = UINT64_MAX;
    port->has_mail = false;
    (void)port_command(port, DTU_SET_INTERRUPTS, 0);
}

static void port_work(Alarm *alarm)
{
    SkerryHostPort *port = container_of(alarm, SkerryHostPort, work);
    bool must_wait;

    /* An event of the host alone must not show in the DTU's trace. */
    if (port->has_mail && !port_is_stalled(port)) {
        port_fetch_all(port);
    }
    must_wait = port_serve_channels(port);
    if (port_is_stalled(port)) {
        (void)port_command(port, DTU_STALL, 0);
        return;
    }
    if (port->parent_obj.registers[DTU_SET_PROGRAM].release) {
        (void)port_command(port, DTU_CLOCK, 0); /* any command will do */
    }
    scheduler_freeze(port->powered_off || must_wait);
}

void port_request_work(SkerryHostPort *port)
{
    alarm_set(&port->work, ALARM_AT_ONCE);
    scheduler_freeze(false);
}

static void port_stream_ready(HostStream *stream)
{
    port_request_work(container_of(stream, Channel, stream)->port);
}

static void port_button_pressed(void *opaque, int signal)
{
    SkerryHostPort *port = opaque;

    port->button = port->button ?: signal;
    port_request_work(port);
}

static void port_signalled(void *opaque, int signal)
{
    port_button_pressed(opaque, signal);

    /* A guest that stands still cannot answer the button. */
    if (runstate_check(RUN_STATE_SHUTDOWN)) {
        qemu_system_killed(signal, 0);
    } else if ((runstate_check(RUN_STATE_PAUSED) ||
                runstate_check(RUN_STATE_PRELAUNCH)) &&
               !migration_is_running()) {
        vm_start();
    }
}

static void port_powerdown(Notifier *notifier, void *unused)
{
    port_button_pressed(container_of(notifier, SkerryHostPort, powerdown),
                        SIGTERM);
}

static void port_release_key(void *opaque)
{
    SkerryHostPort *port = opaque;

    timer_del(port->key_patience);
    alarm_set(&port->key, ALARM_OFF);
    port->key_is_due = true;
    port_request_work(port);
}

static void port_key_alarm_rings(Alarm *alarm)
{
    port_release_key(container_of(alarm, SkerryHostPort, key));
}

static void port_interrupt(SkerryElement *element, bool raised)
{
    if (raised) {
        SKERRY_HOST_PORT(element)->has_mail = true;
        port_request_work(SKERRY_HOST_PORT(element));
    }
}

static void port_stall(SkerryElement *element, bool stalled)
{
    if (!stalled) {
        port_request_work(SKERRY_HOST_PORT(element));
    }
}

static void port_discard_drafts(Notifier *notifier, void *data)
{
    SkerryHostPort *port = container_of(notifier, SkerryHostPort, exit);

    host_disk_discard(&port->channels[HOST_DISK0].disk);
    host_disk_discard(&port->channels[HOST_DISK1].disk);
}

/* The port drops what it was asked, and listens again at once. */
static void port_stop(SkerryElement *element)
{
    SkerryHostPort *port = SKERRY_HOST_PORT(element);

    port_drop_requests(port);
    port_discard_drafts(&port->exit, NULL);
    port_interrupt(element, true);
}

static void port_init_channels(SkerryHostPort *port)
{
    static const int fds[] = { STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO };

    for (unsigned i = 0; i < HOST_CHANNELS; i++) {
        Channel *channel = &port->channels[i];

        channel->port = port;
        if (i < ARRAY_SIZE(fds)) {
            channel->stream =
                (HostStream){ fds[i], i == HOST_STDIN, port_stream_ready };
        } else if (channel_is_disk(i)) {
            host_disk_init(&channel->disk);
        }
    }
}

void port_connect_console(SkerryHostPort *port, bool may_be_terminal,
                          Error **errp)
{
    if (port->is_terminal || !may_be_terminal || !host_console_claim()) {
        return;
    }
    port->is_terminal = port->has_terminal = true;
    if (port->watcher > 0) {
        port->channels[HOST_STDIN].stream.fd =
            host_keys_filter(port->watcher, errp);
    }
}

static void port_realize(DeviceState *device, Error **errp)
{
    SkerryHostPort *port = SKERRY_HOST_PORT(device);
    SkerryElement *element = SKERRY_ELEMENT(device);

    if (!object_resolve_path_type("", TYPE_SKERRY_HOST_PORT, NULL)) {
        error_setg(errp, "there can be only one host port");
        return;
    }
    element->description = (PeDescription){
        .name = "host",
        .memory = HOST_PORT_MEMORY,
        .kind = PE_HOST_PORT,
        .group = skerry_element_count(),
        .endpoints = HOST_PORT_ENDPOINTS,
        .headers = HOST_PORT_HEADERS,
    };
    /* With the room for replies, no message can reach past the memory. */
    if (!skerry_pe_realize(element, REPLY_ADDRESS + DTU_MAX_SLOT_SIZE, errp)) {
        return;
    }

    if (port->ends_with_parent) {
        host_console_end_with_parent(port->status_fd);
    }
    /* A save past the user's limit then fails, and can be cleaned up after. */
    signal(SIGXFSZ, SIG_IGN);

    port_init_channels(port);
    port->work.ring = port_work;
    port->key.ring = port_key_alarm_rings;
    port->key_patience =
        timer_new_ms(QEMU_CLOCK_REALTIME, port_release_key, port);
    port->exit.notify = port_discard_drafts;
    qemu_add_exit_notifier(&port->exit);
    port->powerdown.notify = port_powerdown;
    qemu_register_powerdown_notifier(&port->powerdown);
    host_console_watch_signals(port_signalled, port, port->watcher > 0);
    port_connect_console(port, !runstate_check(RUN_STATE_INMIGRATE), errp);
}

static void port_reset_exit(Object *object, ResetType type)
{
    SkerryHostPort *port = SKERRY_HOST_PORT(object);

    port->button = 0;
    port->powered_off = false;
}

static const Property port_properties[] = {
    DEFINE_PROP_STRING("disk0", SkerryHostPort, channels[HOST_DISK0].disk.path),
    DEFINE_PROP_STRING("disk1", SkerryHostPort, channels[HOST_DISK1].disk.path),
    DEFINE_PROP_INT32("status-fd", SkerryHostPort, status_fd, -1),
    DEFINE_PROP_INT32("watcher", SkerryHostPort, watcher, 0),
    DEFINE_PROP_BOOL("ends-with-parent", SkerryHostPort, ends_with_parent,
                     false),
};

static void port_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "Skerry's standard streams, power and disk files";
    device_class->realize = port_realize;
    device_class->vmsd = &port_state;
    device_class->user_creatable = true;
    device_class_set_props(device_class, port_properties);
    RESETTABLE_CLASS(class)->phases.exit = port_reset_exit;
    SKERRY_ELEMENT_CLASS(class)->stop = port_stop;
    SKERRY_ELEMENT_CLASS(class)->stall = port_stall;
    SKERRY_ELEMENT_CLASS(class)->interrupt = port_interrupt;
}

static const TypeInfo port_types[] = { {
    .name = TYPE_SKERRY_HOST_PORT,
    .parent = TYPE_SKERRY_ELEMENT,
    .instance_size = sizeof(SkerryHostPort),
    .class_init = port_class_init,
} };

DEFINE_TYPES(port_types)
