/*
 * The end, for a bug of our own or a machine that cannot boot
 *
 * This is the only output that the kernel has. It takes the host port from
 * whoever holds it, prints the reason and turns the machine off.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/host.h"
#include "abi/note.h"
#include "dtu.h"
#include "panic.h"
#include "pe.h"
#include "platform.h"
#include "util/format.h"

typedef struct PanicMessage {
    HostRequest request;
    char text[256];
} PanicMessage;

static void tell_host(const Pe *port, const PanicMessage *message,
                      size_t length)
{
    Address to = { .element = port->number };

    (void)dtu_send(to, 0, 1U << message->request.channel, message,
                   sizeof(message->request) + length);
}

static void report(const Pe *port, const char *reason)
{
    PanicMessage message = { .request = { HOST_WRITE, HOST_STDERR, 0 } };
    EndpointConfig config = {
        .type = ENDPOINT_RECEIVE,
        .receive = { .slots = 2, .slot_size = HOST_SLOT_SIZE },
    };

    dtu_reset(port->number, VPE_ID_NONE);
    dtu_configure(port->number, 0, &config);
    tell_host(port, &message,
              format_text(message.text, sizeof(message.text),
                          "skerry: kernel panic: %s\n", reason));
    message.request =
        (HostRequest){ HOST_POWER_OFF, HOST_POWER, HOST_EXIT_FAILURE };
    tell_host(port, &message, 0);
}

void panic(const char *format, ...)
{
    static bool panicking;
    static char reason[200];
    const Pe *port = pe_first_of_kind(PE_HOST_PORT);
    va_list arguments;

    if (!panicking) {
        panicking = true;
        va_start(arguments, format);
        format_text_list(reason, sizeof(reason), format, arguments);
        va_end(arguments);
        note_fill(platform_registers(), platform_address(reason), 0, 0, 0);
        (void)platform_run(DTU_NOTE, NOTE_PANIC);
        if (port) {
            report(port, reason);
        }
    }
    platform_halt();
}
