/*
 * The terminal server's two halves, which speak to the host port
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TERMINAL_TERMINAL_H
#define TERMINAL_TERMINAL_H

#include "abi/host.h"
#include "servers/file-server/file_server.h"
#include "servers/terminal/discipline.h"

#define TERMINAL_STREAMS 3

/* One of the host's standard streams */
typedef struct Stream {
    HostChannel channel;
    SendGate gate;
    bool is_terminal;
    Region buffer;    /* where its bytes are copied from and to */
    Handle *claimant; /* whose bytes those are */
} Stream;

/* An open file's latest write that was answered with REPLY_EARLY */
typedef struct EarlyWrite {
    bool is_pending;
    Status outcome;
} EarlyWrite;

typedef struct Terminal {
    Resource resource; /* one for all streams */
    MemoryGate buffers;
    Stream streams[TERMINAL_STREAMS];
    Discipline discipline;
} Terminal;

extern Terminal terminal;

/* The outcome of a request to the host port that is done */
Status host_status(const Request *request);

/* For the handlers of such requests: lets clients that wait go on. */
void terminal_resume(void);

/* input.c */

void input_start(void);
Status input_offer(uint64_t wanted, Offer *offer);
void input_commit(uint64_t used);
unsigned input_events(unsigned wanted);
uint64_t input_unread(void);
void input_set_modes(const TerminalModes *modes);
void input_discard(void);

/* output.c */

Status output_offer(Stream *stream, Offer *offer);

/* With `early` it does not wait for the host, and leaves the outcome there. */
Status output_commit(Stream *stream, uint64_t used, EarlyWrite *early);
void output_forget(const Stream *stream, const EarlyWrite *early);

unsigned output_events(const Stream *stream);

/* Queues an echo, which is dropped if the host is far behind, and sends it. */
void output_echo(const char *text, size_t size);
void output_flush_echo(void);

#endif
