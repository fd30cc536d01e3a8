/*
 * Sets up the host port, hands out gates to it, and uses init's own
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/port.h"

#include "abi/manifest.h"
#include "skerry/request.h"
#include "skerry/syscall.h"
#include "util/format.h"

#define OWN_CHANNELS                                            \
    (1U << HOST_STDIN | 1U << HOST_STDERR | 1U << HOST_BUTTON | \
     1U << HOST_POWER)
#define OWN_CREDITS 2 /* the wait for the button holds one */

#define LINE_SIZE 320

typedef struct HostGate {
    const char *name;
    uint32_t channels;
    unsigned credits;
} HostGate;

#define HOST_GATE_ENTRY(name, channels, credits) { name, channels, credits },
static const HostGate host_gates[] = { MANIFEST_HOST_GATES(HOST_GATE_ENTRY) };
_Static_assert(LENGTH_OF(host_gates) == PORT_GATE_KINDS, "one for each");

static ReceiveGate receiver;
static unsigned free_slots = HOST_PORT_HEADERS;
static SendGate own_gate;

static HostReply button_reply;
static void (*button_handler)(unsigned signal);

static Status create_gate(SendGate *gate, uint32_t channels, unsigned credits)
{
    if (credits > free_slots) {
        return ERR_NO_HEADERS;
    }
    TRY(send_gate_create(gate, &receiver, channels, credits));
    free_slots -= credits;
    return ERR_NONE;
}

Status port_open(void)
{
    Placement placement = { 1U << PE_HOST_PORT, PE_ANY, PE_ANY };
    Vpe port;

    TRY(vpe_create(&port, "host-port", SEL_QUOTA, &placement));
    TRY(receive_gate_create(&receiver, free_slots,
                            sizeof(HostRequest) + HOST_MAX_WRITE));
    TRY(SYSCALL(activate, .target = port.selector, .endpoint = EP_FIRST_FREE,
                .gate = receiver.selector));
    return create_gate(&own_gate, OWN_CHANNELS, OWN_CREDITS);
}

Status port_grant(Vpe *vpe, uint32_t gates, PortGrant *grant)
{
    for (unsigned index = 0; index < LENGTH_OF(host_gates); index++) {
        const HostGate *wanted = &host_gates[index];
        SendGate *gate = &grant->gates[index];

        if (gates >> index & 1) {
            TRY(create_gate(gate, wanted->channels, wanted->credits));
            TRY(vpe_grant(vpe, wanted->name, gate->selector, RIGHTS_ALL));
        }
    }
    return ERR_NONE;
}

static void button_pressed(Request *request)
{
    if (request->status == ERR_NONE && button_reply.status == ERR_NONE) {
        button_handler(button_reply.value);
    }
}

Status port_await_button(void (*handler)(unsigned signal))
{
    static Request request = {
        .reply = &button_reply,
        .capacity = sizeof(button_reply),
        .on_done = button_pressed,
    };
    HostRequest await = { HOST_AWAIT_BUTTON, HOST_BUTTON, 0 };

    button_handler = handler;
    return request_send(&request, &own_gate, &await, sizeof(await));
}

/* If the host takes no more output, there is nobody left to tell. */
static void call(const void *request, size_t size)
{
    HostReply reply;

    (void)send_gate_call(&own_gate, request, size, &reply, sizeof(reply), NULL);
}

/* A READ that it has left at the port would swallow the next keys. */
void port_withdraw(PortGrant *grant)
{
    HostRequest cancel = { HOST_CANCEL_READS, HOST_STDIN, 0 };

    for (unsigned index = 0; index < LENGTH_OF(host_gates); index++) {
        if (!grant->gates[index].selector) {
            continue;
        }
        send_gate_destroy(&grant->gates[index]);
        free_slots += host_gates[index].credits;
        if (host_gates[index].channels & 1U << HOST_STDIN) {
            call(&cancel, sizeof(cancel));
        }
    }
}

void port_report(const char *format, ...)
{
    struct {
        HostRequest request;
        char line[LINE_SIZE];
    } message = { .request = { HOST_WRITE, HOST_STDERR, 0 } };
    size_t length = format_text(message.line, LINE_SIZE, "init: ");
    va_list arguments;

    va_start(arguments, format);
    length += format_text_list(message.line + length, LINE_SIZE - length,
                               format, arguments);
    va_end(arguments);
    message.line[length++] = '\n';
    call(&message, sizeof(message.request) + length);
}

void port_power_off(int status)
{
    HostRequest request = { HOST_POWER_OFF, HOST_POWER, status };

    call(&request, sizeof(request));

    /* Should the port refuse, init's end makes the kernel stop the machine. */
    vpe_exit(status);
}
