/*
 * Standard input
 *
 * A terminal is read all the time, so that keys are echoed and Ctrl-C is seen.
 * Anything else is read only when a client asks, and no further than it asks:
 * the rest belongs to whoever reads the host's stream after us.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/terminal/terminal.h"

static Stream *const stream = &terminal.streams[HOST_STDIN];
static Discipline *const discipline = &terminal.discipline;

static struct {
    Request request;
    bool is_reading;
    struct {
        HostReply header;
        uint8_t data[HOST_MAX_READ];
    } reply;

    /* The host has reported the end, or this error. */
    bool has_ended;
    Status error;

    /* Without a terminal: the bytes of the reply that no client has read */
    uint64_t start;
    uint64_t end;
} input;

static void on_read(Request *request);

static void ask_host(uint64_t size)
{
    HostRequest message = { HOST_READ, HOST_STDIN,
                            min_u64(size, HOST_MAX_READ) };

    if (input.is_reading || input.has_ended || size == 0) {
        return;
    }
    input.request = (Request){ .reply = &input.reply,
                               .capacity = sizeof(input.reply),
                               .on_done = on_read };
    input.error =
        request_send(&input.request, &stream->gate, &message, sizeof(message));
    input.is_reading = input.error == ERR_NONE;
    input.has_ended = !input.is_reading;
}

void input_start(void)
{
    if (stream->is_terminal) {
        ask_host(discipline_room(discipline));
    }
}

/* A reader's window is a copy of input that may have been dropped since. */
static void after_editing(uint64_t discards_before)
{
    if (stream->claimant && discipline->discards != discards_before) {
        handle_take_back(stream->claimant, NULL);
    }
    output_flush_echo();
    input_start();
    resource_changed(&terminal.resource);
}

static void type_keys(size_t count)
{
    uint64_t discards = discipline->discards;

    for (size_t i = 0; i < count; i++) {
        discipline_type(discipline, input.reply.data[i]);
    }
    after_editing(discards);
}

static void on_read(Request *request)
{
    input.is_reading = false;
    input.error = host_status(request);

    size_t count = input.error == ERR_NONE ? input.reply.header.value : 0;
    input.has_ended = count == 0;
    if (stream->is_terminal) {
        type_keys(count);
    } else {
        input.start = 0;
        input.end = count;
    }
    terminal_resume();
}

static Status show(const void *data, size_t size, Offer *offer)
{
    offer->piece = stream->buffer;
    offer->piece.size = size;
    offer->whole = stream->buffer;
    offer->claim = &stream->claimant;
    offer->is_brief = true;
    return memory_gate_write(&terminal.buffers, stream->buffer.address, data,
                             size);
}

static bool read_may_be_empty(void)
{
    return !(discipline->modes.local & LOCAL_LINES) &&
           discipline->modes.keys[KEY_MINIMUM] == 0;
}

/* Whether a read has more to wait for than its first byte, or any at all */
static bool read_is_paced(void)
{
    const uint8_t *keys = discipline->modes.keys;

    return !(discipline->modes.local & LOCAL_LINES) && !input.has_ended &&
           (keys[KEY_MINIMUM] == 0 ? keys[KEY_TIME] > 0
                                   : keys[KEY_MINIMUM] > 1);
}

static Status offer_keys(uint64_t wanted, Offer *offer)
{
    uint8_t keys[HOST_MAX_READ];

    offer->is_paced = read_is_paced();
    if (!discipline_is_readable(discipline)) {
        return input.has_ended || read_may_be_empty() ? ERR_NONE
                                                      : ERR_WOULD_BLOCK;
    }
    size_t count = discipline_peek(discipline, keys, wanted);
    if (count == 0) {
        input_commit(0);
        return ERR_NONE;
    }
    return show(keys, count, offer);
}

static Status offer_bytes(uint64_t wanted, Offer *offer)
{
    if (input.start < input.end) {
        return show(input.reply.data + input.start,
                    min_u64(input.end - input.start, wanted), offer);
    }
    ask_host(wanted);
    if (!input.has_ended) {
        return ERR_WOULD_BLOCK;
    }

    /* The host's own terminal can give more after a Ctrl-D. */
    input.has_ended = false;
    return input.error;
}

Status input_offer(uint64_t wanted, Offer *offer)
{
    if (stream->claimant) {
        handle_set_aside(stream->claimant);
    }
    wanted = wanted ? min_u64(wanted, HOST_MAX_READ) : HOST_MAX_READ;
    return stream->is_terminal ? offer_keys(wanted, offer)
                               : offer_bytes(wanted, offer);
}

void input_commit(uint64_t used)
{
    if (stream->is_terminal) {
        discipline_consume(discipline, used);
        input_start();
    } else {
        input.start += used;
    }
}

unsigned input_events(unsigned wanted)
{
    if (stream->is_terminal) {
        return (discipline_is_readable(discipline) ? EVENT_READABLE : 0) |
               (input.has_ended ? EVENT_READABLE | EVENT_HANGUP : 0);
    }
    if (input.start < input.end || input.has_ended) {
        return EVENT_READABLE;
    }
    if (wanted & EVENT_READABLE) {
        ask_host(1);
    }
    return 0;
}

uint64_t input_unread(void)
{
    return stream->is_terminal ? discipline_unread(discipline)
                               : input.end - input.start;
}

void input_set_modes(const TerminalModes *modes)
{
    uint64_t discards = discipline->discards;

    discipline_set_modes(discipline, modes);
    after_editing(discards);
}

void input_discard(void)
{
    uint64_t discards = discipline->discards;

    discipline_discard(discipline);
    after_editing(discards);
}
