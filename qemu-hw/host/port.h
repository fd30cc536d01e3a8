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
    HostDisk disk;     /* of the last two */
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
    Alarm work;
    Alarm key;
    QEMUTimer *key_patience;
    bool key_is_due;
    Notifier exit;
    Notifier powerdown;
};

/* port.c */

/* Has the port look at its messages and its requests, soon. */
void port_request_work(SkerryHostPort *port);

/* Takes the host's terminal, if there is one and the guest can use it. */
void port_connect_console(SkerryHostPort *port, bool may_be_terminal,
                          Error **errp);

/* state.c */
extern const VMStateDescription port_state;

/* Why the machine cannot be saved just now, or NULL */
const char *host_port_obstacle(void);

#endif
