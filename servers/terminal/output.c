/*
 * Standard output and error, and the echo
 *
 * A commit is answered once the host has taken its bytes. That keeps the order
 * between the streams, holds a writer back when the host is slow, and leaves
 * nothing here to be lost at power-off. A writer that has other things to do
 * meanwhile is answered early, and asks for the outcome with DRAIN.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "servers/terminal/terminal.h"

typedef enum WriteState {
    WRITE_IDLE,
    WRITE_SENT,
    WRITE_DONE,
} WriteState;

typedef struct HostWrite {
    WriteState state;
    Request request;
    HostReply reply;
    EarlyWrite *early; /* where its outcome is wanted, if anywhere */
} HostWrite;

typedef struct WriteMessage {
    HostRequest header;
    char data[HOST_MAX_WRITE];
} WriteMessage;

static HostWrite writes[TERMINAL_STREAMS];

static struct {
    HostWrite write;
    WriteMessage message;
    size_t size;
} echo;

static void on_written(Request *request)
{
    HostWrite *write = CONTAINER_OF(request, HostWrite, request);

    write->state = WRITE_DONE;
    if (write->early) {
        *write->early = (EarlyWrite){ .outcome = host_status(request) };
        write->early = NULL;
    }
    output_flush_echo();
    terminal_resume();
}

static bool output_is_verbatim(const Stream *stream)
{
    const uint32_t needed = OUTPUT_PROCESS | OUTPUT_NL_TO_CR_NL;

    return stream->is_terminal &&
           (terminal.discipline.modes.output & needed) != needed;
}

static Status write_start(HostWrite *write, Stream *stream,
                          WriteMessage *message, size_t size)
{
    message->header =
        (HostRequest){ HOST_WRITE, stream->channel,
                       output_is_verbatim(stream) ? HOST_VERBATIM : 0 };
    write->request = (Request){ .reply = &write->reply,
                                .capacity = sizeof(write->reply),
                                .on_done = on_written };
    TRY(request_send(&write->request, &stream->gate, message,
                     sizeof(message->header) + size));
    write->state = WRITE_SENT;
    return ERR_NONE;
}

void output_echo(const char *text, size_t size)
{
    if (range_fits(echo.size, size, sizeof(echo.message.data))) {
        memcpy(echo.message.data + echo.size, text, size);
        echo.size += size;
    }
}

void output_flush_echo(void)
{
    if (echo.size > 0 && echo.write.state != WRITE_SENT) {
        /* There is nobody to tell if an echo fails. */
        (void)write_start(&echo.write, &terminal.streams[HOST_STDOUT],
                          &echo.message, echo.size);
        echo.size = 0;
    }
}

/* The answer to a line comes after its echo. */
static bool output_is_free(const Stream *stream)
{
    return !stream->claimant && writes[stream->channel].state != WRITE_SENT &&
           echo.write.state != WRITE_SENT;
}

Status output_offer(Stream *stream, Offer *offer)
{
    if (!output_is_free(stream)) {
        return ERR_WOULD_BLOCK;
    }

    /* The writer before may have died before it learnt its outcome. */
    writes[stream->channel].state = WRITE_IDLE;
    offer->piece = stream->buffer;
    offer->claim = &stream->claimant;
    offer->is_brief = true;
    return ERR_NONE;
}

Status output_commit(Stream *stream, uint64_t used, EarlyWrite *early)
{
    static WriteMessage message;
    HostWrite *write = &writes[stream->channel];

    if (write->state == WRITE_IDLE) {
        TRY(memory_gate_read(&terminal.buffers, stream->buffer.address,
                             message.data, used));
        TRY(write_start(write, stream, &message, used));
        write->early = early;
        if (early) {
            *early = (EarlyWrite){ .is_pending = true };
            return ERR_NONE;
        }
    }
    return write->state == WRITE_SENT ? ERR_BUSY : host_status(&write->request);
}

void output_forget(const Stream *stream, const EarlyWrite *early)
{
    if (writes[stream->channel].early == early) {
        writes[stream->channel].early = NULL;
    }
}

unsigned output_events(const Stream *stream)
{
    return output_is_free(stream) ? EVENT_WRITABLE : 0;
}
