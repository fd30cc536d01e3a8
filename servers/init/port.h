/*
 * The host port, whose VPE init owns (abi/host.h)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_PORT_H
#define INIT_PORT_H

#include "skerry/vpe.h"

#define PORT_GATE_KINDS 5

/* What one program was granted, in the order of MANIFEST_HOST_GATES */
typedef struct PortGrant {
    SendGate gates[PORT_GATE_KINDS];
} PortGrant;

/* The other functions need this to have succeeded. */
Status port_open(void);

/* Grants a set of MANIFEST_HOST_GATES. */
Status port_grant(Vpe *vpe, uint32_t gates, PortGrant *grant);

/* For a program that has ended, so that its successor can have the same */
void port_withdraw(PortGrant *grant);

/* The server loop calls the handler when the host asks the machine to end. */
Status port_await_button(void (*handler)(unsigned signal));

/* Writes a line to the host's standard error, past the terminal server. */
__attribute__((format(printf, 1, 2))) void port_report(const char *format, ...);

_Noreturn void port_power_off(int status);

#endif
