/*
 * The host port's state, and what its files offer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_HOST_PORT_H
#define SKERRY_HOST_PORT_H

#include "../element.h"
#include "abi/host.h"
#include "disk.h"
#include "stream.h"

#define TYPE_SKERRY_HOST_PORT "skerry-host-port"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryHostPort, SKERRY_HOST_PORT)

typedef struct Request {
    Link link;
    MessageId message;
    HostRequest head;
    bool is_cancelled;
    size_t done;
    size_t size;
    uint8_t data[]; /* what is to be written, or has been read */
} Request;

typedef struct Channel {
    SkerryHostPort *port;
    List requests;
    HostStream stream; /* of the first three */
    HostDisk disk;     /* of the disks */
} Channel;

struct SkerryHostPort {
    SkerryElement parent_obj;

    int32_t status_fd;
    int32_t watcher; /* the process for which Ctrl-\ is meant, or zero */
    bool ends_with_parent;
    Channel channels[HOST_CHANNELS];
    bool is_terminal;  /* the host's streams are one, and it is claimed */
    bool has_terminal; /* as the guest has been told at boot */
    int button;        /* the signal that pressed it */
    bool powered_off;

    bool has_asked_for_snapshot;
    Status snapshot_outcome;

    bool has_mail;
    bool key_is_due;
    Alarm work;
    Alarm key;
    QEMUTimer *key_patience;
    Notifier exit;
    Notifier powerdown;
};

static inline bool channel_is_disk(unsigned channel)
{
    return channel == HOST_DISK0 || channel == HOST_DISK1;
}

/* port.c */

/* A reply is parked while its receiver is away, and the port waits with it. */
bool port_is_stalled(const SkerryHostPort *port);
void port_reply(SkerryHostPort *port, MessageId message, const HostReply *reply,
                const void *data, size_t size);

/* Has the port look at its messages and its requests, soon. */
void port_request_work(SkerryHostPort *port);

/* Takes the host's terminal, if there is one and the guest can use it. */
void port_connect_console(SkerryHostPort *port, bool may_be_terminal,
                          Error **errp);

/* requests.c */

bool channel_offers(unsigned channel, unsigned operation);

/* Answers the message in `slot`, or puts it at the end of its channel. */
void port_accept(SkerryHostPort *port, MessageId message, const uint8_t *slot);

/* Returns whether it has stopped at a channel that waits for the host. */
bool port_serve_channels(SkerryHostPort *port);
void port_drop_requests(SkerryHostPort *port);

/* state.c */
extern const VMStateDescription port_state;

/* Why the machine cannot be saved just now, or NULL */
const char *host_port_obstacle(void);

#endif
