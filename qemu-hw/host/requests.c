/*
 * What the guest asks of the host port, and how each request is served
 *
 * A request that cannot be answered at once waits in its channel, in order.
 *
 * A seeded machine must not notice how long the host takes. It stands still
 * while a stream is awaited, and input comes in pieces of the size asked for.
 * Keys from a terminal come one by one, whenever all cores are asleep.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/timer.h"
#include "system/runstate.h"

#include "../observe.h"
#include "console.h"
#include "port.h"

/* How long a key waits for a busy seeded machine, so that Ctrl-C arrives */
#define KEY_PATIENCE_MS 200

NotifierList skerry_snapshot_observers;

bool channel_offers(unsigned channel, unsigned operation)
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
        return channel_is_disk(channel);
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

    if (!channel_is_disk(channel) || disk->path) {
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

void port_accept(SkerryHostPort *port, MessageId message, const uint8_t *slot)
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

bool port_serve_channels(SkerryHostPort *port)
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

void port_drop_requests(SkerryHostPort *port)
{
    for (unsigned i = 0; i < HOST_CHANNELS; i++) {
        while (!list_is_empty(&port->channels[i].requests)) {
            channel_drop_first(&port->channels[i]);
        }
    }
    port->has_asked_for_snapshot = false;
}
