/*
 * -device skerry-host-port: the PE whose CU is the host (abi/host.h)
 *
 * The port uses its DTU as any CU does: it is interrupted by a message, fetches
 * it, and replies. All that happens in port_work(), between two runs of a core.
 * Events of the host only ask for that to be called.
 *
 * A seeded machine must not notice how long the host takes. It stands still
 * while a stream is awaited, and input comes in pieces of the size asked for.
 * Keys from a terminal come one by one, whenever all cores are asleep.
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

#include "../memory.h"
#include "../observe.h"
#include "console.h"
#include "keys.h"
#include "port.h"

/* Replies are put together in the port's memory, after the part on offer. */
#define REPLY_ADDRESS HOST_PORT_MEMORY

/* How long a key waits for a busy seeded machine, so that Ctrl-C gets through
 */
#define KEY_PATIENCE_MS 200

NotifierList skerry_snapshot_observers;

static Status port_command(SkerryHostPort *port, DtuOpcode opcode,
                           unsigned endpoint)
{
    Dtu *dtu = port->parent_obj.dtu;

    dtu_ring(dtu, DTU_SET_PROGRAM, opcode | endpoint << DTU_ENDPOINT_SHIFT);
    return (Status)dtu->registers[DTU_SET_PROGRAM]->status;
}

/* A reply is parked while its receiver is away, and the port waits with it. */
static bool port_is_stalled(const SkerryHostPort *port)
{
    return port->parent_obj.registers[DTU_SET_PROGRAM].status == ERR_BUSY;
}

static void port_reply(SkerryHostPort *port, MessageId message,
                       const HostReply *reply, const void *data, size_t size)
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

static bool is_disk(unsigned channel)
{
    return channel == HOST_DISK0 || channel == HOST_DISK1;
}

static bool channel_offers(unsigned channel, unsigned operation)
{
    switch (operation) {
    case HOST_DESCRIBE:
        return true;
    case HOST_READ:
    case HOST_CANCEL_READS:
        return channel == HOST_STDIN;
    case HOST_WRITE:
        return channel == HOST_STDOUT || channel == HOST_STDERR;
    case HOST_AWAIT_BUTTON:
        return channel == HOST_BUTTON;
    case HOST_POWER_OFF:
        return channel == HOST_POWER;
    case HOST_SNAPSHOT:
        return channel == HOST_SNAPSHOTS;
    case HOST_SAVE_BEGIN:
    case HOST_SAVE_WRITE:
    case HOST_SAVE_COMMIT:
        return is_disk(channel);
    default:
        return false;
    }
}

static Status decode_request(const uint8_t *slot, HostRequest *head,
                             size_t *size)
{
    MessageHeader header;

    memcpy(&header, slot, sizeof(header));
    if (header.size < sizeof(*head) ||
        header.size - sizeof(*head) > HOST_MAX_WRITE) {
        return ERR_MALFORMED;
    }
    memcpy(head, slot + sizeof(header), sizeof(*head));
    if (head->channel >= HOST_CHANNELS ||
        !(header.label & BIT_ULL(head->channel))) {
        return ERR_NO_RIGHT;
    }
    if (!channel_offers(head->channel, head->operation)) {
        return ERR_UNKNOWN_CALL;
    }
    *size = head->operation == HOST_READ ? MIN(head->value, HOST_MAX_READ)
                                         : header.size - sizeof(*head);
    return ERR_NONE;
}

static void port_describe(const SkerryHostPort *port, unsigned channel,
                          HostReply *reply)
{
    const HostDisk *disk = &port->channels[channel].disk;

    if (!is_disk(channel) || disk->path) {
        reply->value = HOST_ATTACHED | (disk->is_stale ? HOST_IS_STALE : 0);
    }
    if (channel <= HOST_STDERR && port->is_terminal &&
        (channel == HOST_STDIN || isatty(port->channels[channel].stream.fd))) {
        reply->value |= HOST_IS_TERMINAL;
        host_console_size(&reply->rows, &reply->columns);
    }
}

static void channel_cancel(Channel *channel)
{
    LIST_FOR_EACH (request, &channel->requests, Request, link) {
        request->is_cancelled = true;
    }
}

/* Returns false for a request that has to wait for its turn. */
static bool serve_at_once(SkerryHostPort *port, const HostRequest *head,
                          HostReply *reply)
{
    switch (head->operation) {
    case HOST_DESCRIBE:
        port_describe(port, head->channel, reply);
        return true;
    case HOST_CANCEL_READS:
        channel_cancel(&port->channels[head->channel]);
        return true;
    default:
        return false;
    }
}

static void port_accept(SkerryHostPort *port, MessageId message,
                        const uint8_t *slot)
{
    HostRequest head;
    size_t size;
    HostReply reply = { .status = decode_request(slot, &head, &size) };
    Request *request;

    if (reply.status != ERR_NONE || serve_at_once(port, &head, &reply)) {
        port_reply(port, message, &reply, "", 0);
        return;
    }
    request = g_malloc(sizeof(*request) + size);
    *request = (Request){ .message = message, .head = head, .size = size };
    memcpy(request->data, slot + sizeof(MessageHeader) + sizeof(head), size);
    list_append(&port->channels[head.channel].requests, &request->link);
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

static bool counts_keys(const SkerryHostPort *port)
{
    return port->has_terminal && skerry_is_seeded();
}

static Status serve_key(Channel *channel, Request *request)
{
    SkerryHostPort *port = channel->port;

    if (request->done == 0) {
        TRY(host_stream_read(&channel->stream, request->data,
                             MIN(request->size, 1), 1, &request->done));
        if (request->done == 0) {
            return ERR_NONE;
        }
        port->key_is_due = false;
        alarm_set(&port->key, ALARM_WHEN_IDLE);
        timer_del(port->key_patience);
    }
    if (port->key_is_due) {
        return ERR_NONE;
    }
    timer_mod_anticipate(port->key_patience,
                         qemu_clock_get_ms(QEMU_CLOCK_REALTIME) +
                             KEY_PATIENCE_MS);
    return ERR_WOULD_BLOCK;
}

static Status serve_read(Channel *channel, Request *request)
{
    if (request->is_cancelled) {
        request->done = 0;
        return ERR_CANCELLED;
    }
    if (counts_keys(channel->port)) {
        return serve_key(channel, request);
    }
    return host_stream_read(&channel->stream, request->data, request->size,
                            skerry_is_seeded() ? request->size : 1,
                            &request->done);
}

static bool has_output(const SkerryHostPort *port)
{
    return !list_is_empty(&port->channels[HOST_STDOUT].requests) ||
           !list_is_empty(&port->channels[HOST_STDERR].requests);
}

/* QEMU's own messages share the terminal, so its mode is put back at once. */
static Status write_some(Channel *channel, Request *request)
{
    bool is_verbatim =
        channel->port->is_terminal && request->head.value == HOST_VERBATIM;
    Status status;

    if (is_verbatim) {
        host_console_process_output(false);
    }
    status = host_stream_write(&channel->stream, request->data, request->size,
                               &request->done);
    if (is_verbatim) {
        host_console_process_output(true);
    }
    return status;
}

/* Once the button is pressed, output that nobody takes holds nothing up. */
static Status serve_write(Channel *channel, Request *request)
{
    Status status = write_some(channel, request);

    return status == ERR_WOULD_BLOCK && channel->port->button ? ERR_BROKEN_PIPE
                                                              : status;
}

static Status serve_power_off(SkerryHostPort *port, uint8_t exit_status)
{
    if (has_output(port)) {
        return ERR_WOULD_BLOCK;
    }
    if (!port->powered_off) {
        port->powered_off = true;
        if (port->status_fd >= 0 &&
            qemu_write_full(port->status_fd, &exit_status, 1) != 1) {
            exit_status = HOST_EXIT_FAILURE;
        }
        qemu_system_shutdown_request_with_code(SHUTDOWN_CAUSE_GUEST_SHUTDOWN,
                                               exit_status);
    }
    return ERR_WOULD_BLOCK;
}

/* An observer holds the machine, so it has done when the port next works. */
static Status serve_snapshot(SkerryHostPort *port)
{
    if (port->has_asked_for_snapshot) {
        port->has_asked_for_snapshot = false;
        return port->snapshot_outcome;
    }
    port->has_asked_for_snapshot = true;
    port->snapshot_outcome = ERR_NOT_SUPPORTED;
    notifier_list_notify(&skerry_snapshot_observers, &port->snapshot_outcome);
    alarm_set(&port->work, ALARM_AT_ONCE);
    return ERR_WOULD_BLOCK;
}

/* Returns ERR_WOULD_BLOCK for a request that has to be served again later. */
static Status serve_request(Channel *channel, Request *request)
{
    /* The guest may have found a disk just before a snapshot, and lost it. */
    if (channel->disk.is_stale && !channel->disk.path) {
        return ERR_NONE;
    }
    switch (request->head.operation) {
    case HOST_READ:
        return serve_read(channel, request);
    case HOST_WRITE:
        return serve_write(channel, request);
    case HOST_AWAIT_BUTTON:
        return channel->port->button ? ERR_NONE : ERR_WOULD_BLOCK;
    case HOST_POWER_OFF:
        return serve_power_off(channel->port, request->head.value);
    case HOST_SNAPSHOT:
        return serve_snapshot(channel->port);
    case HOST_SAVE_BEGIN:
        return host_disk_begin(&channel->disk);
    case HOST_SAVE_WRITE:
        return host_disk_write(&channel->disk, request->head.value,
                               request->data, request->size);
    case HOST_SAVE_COMMIT:
        return host_disk_commit(&channel->disk, request->head.value);
    default:
        g_assert_not_reached();
    }
}

static void channel_drop_first(Channel *channel)
{
    g_free(CONTAINER_OF(list_take_first(&channel->requests), Request, link));
}

static void channel_serve(Channel *channel)
{
    Request *request;

    while (!port_is_stalled(channel->port) &&
           (request = LIST_FIRST_OF(&channel->requests, Request, link))) {
        HostReply reply = { .status = serve_request(channel, request) };
        size_t size = 0;

        if (reply.status == ERR_WOULD_BLOCK) {
            return;
        }
        if (request->head.operation == HOST_READ) {
            reply.value = size = request->done;
        } else if (request->head.operation == HOST_AWAIT_BUTTON) {
            reply.value = channel->port->button;
        }
        port_reply(channel->port, request->message, &reply, request->data,
                   size);
        channel_drop_first(channel);
    }
}

/* A seeded machine stands still then, so that the host decides no order. */
static bool waits_for_host(const SkerryHostPort *port, HostChannel channel)
{
    return skerry_is_seeded() && !port->button && channel <= HOST_STDERR &&
           !(channel == HOST_STDIN && counts_keys(port)) &&
           !list_is_empty(&port->channels[channel].requests);
}

/* Returns whether it has stopped at a channel that waits for the host. */
static bool serve_channels(SkerryHostPort *port)
{
    for (unsigned i = 1; i <= HOST_CHANNELS; i++) {
        HostChannel channel = i % HOST_CHANNELS; /* the input comes last */

        channel_serve(&port->channels[channel]);
        if (waits_for_host(port, channel)) {
            return true;
        }
    }
    return false;
}

static void port_work(Alarm *alarm)
{
    SkerryHostPort *port = container_of(alarm, SkerryHostPort, work);
    bool must_wait;

    /* An event of the host alone must not show in the DTU's trace. */
    if (port->has_mail && !port_is_stalled(port)) {
        port_fetch_all(port);
    }
    must_wait = serve_channels(port);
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

    for (unsigned i = 0; i < HOST_CHANNELS; i++) {
        while (!list_is_empty(&port->channels[i].requests)) {
            channel_drop_first(&port->channels[i]);
        }
    }
    port->has_asked_for_snapshot = false;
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
        } else if (is_disk(i)) {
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
    /* The spare part also ends any message, whatever its header says. */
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
