/*
 * Stream accelerators with files and neighbours at their ports
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "streams.h"

#define WINDOW_OFFSET 100

static char *window_of(const File *file)
{
    return (char *)frame_at(file->frame) + WINDOW_OFFSET;
}

static void commit(File *file, const FileRequest *request)
{
    bool is_partial =
        request->operation == FILE_COMMIT || (request->flags & REQUEST_PARTIAL);
    size_t used = is_partial ? request->used : file->window;

    assert_in_range(used, 0, file->window);
    assert_true(range_fits(file->position, used, sizeof(file->text) - 1));
    if (request->operation != FILE_NEXT_IN) {
        memcpy(file->text + file->position, window_of(file), used);
    }
    memset(window_of(file), '#', file->window);
    file->position += used;
    file->window = 0;
}

static void serve_file(Service *service, const void *message, size_t size)
{
    File *file = CONTAINER_OF(service, File, service);
    const FileRequest *request = message;
    FileReply reply = { .flags = REPLY_COMMITTED, .offset = WINDOW_OFFSET };

    assert_int_equal(size, sizeof(*request));
    if (file->forged) {
        service_reply(service, file->forged, file->forged_size);
        return;
    }
    commit(file, request);
    if (request->operation == FILE_NEXT_IN) {
        const char *rest = file->text + file->position;

        file->window = min_u64(file->piece, strlen(rest));
        memcpy(window_of(file), rest, file->window);
        if (file->pace == PACE_EAGER ||
            (file->pace == PACE_EXACT && rest[file->window])) {
            reply.flags |= REPLY_MORE;
        }
    } else if (request->operation == FILE_NEXT_OUT) {
        file->window = file->piece;
    } else {
        assert_int_equal(request->operation, FILE_COMMIT);
    }
    reply.size = file->window;
    service_reply(service, &reply, sizeof(reply));
}

void stream_show_window(Stream *stream, StreamPort port)
{
    EndpointConfig config = {
        .type = ENDPOINT_MEMORY,
        .element = dram->dtu.element,
        .memory = { stream->files[port].frame * PAGE, PAGE,
                    port == PORT_INPUT ? RIGHT_READ : RIGHT_WRITE, 0 },
    };

    assert_ok(configure(stream->guest->at, EP_PORT_MEMORY + port, config));
}

void stream_create(Stream *stream, Pe *pe, const char *input)
{
    *stream = (Stream){ .guest = guest_create(pe), .setup.name = "accel" };
    guest_receive(stream->guest, EP_REPLY,
                  (ReceiveConfig){ STREAM_REPLIES, STREAM_REPLY_SLOTS,
                                   SYSCALL_SLOT_SIZE, 0, 0 });
    for (unsigned port = 0; port < STREAM_PORTS; port++) {
        File *file = &stream->files[port];

        file->service.serve = serve_file;
        file->frame = frames_allocate(1);
        file->piece = 64;
        stream->setup.modes[port] = PORT_FILE;
        guest_connect(stream->guest, EP_PORT_SEND + port, &file->service);
        stream_show_window(stream, port);
    }
    snprintf(stream->files[PORT_INPUT].text, sizeof(stream->files->text), "%s",
             input);
}

static void take_requests(Stream *stream, PortMode mode)
{
    stream->setup.modes[PORT_INPUT] = mode;
    guest_receive(stream->guest, EP_REQUESTS,
                  (ReceiveConfig){ STREAM_REQUESTS, STREAM_REQUEST_SLOTS,
                                   STREAM_REQUEST_SLOT_SIZE, 0, 0 });
}

static void lead_to(Stream *writer, unsigned endpoint, EndpointConfig config)
{
    const Guest *reader = writer->guest->reader;

    config.element = reader->pe->element->dtu.element;
    config.vpe = reader->id;
    assert_ok(invalidate(writer->guest->at, endpoint, false));
    assert_ok(configure(writer->guest->at, endpoint, config));
}

void stream_link(Stream *writer, Stream *reader)
{
    uint64_t size = stream_buffer_size(reader->guest->at->dtu.memory_size);

    writer->guest->reader = reader->guest;
    reader->guest->writer = writer->guest;
    writer->setup.modes[PORT_OUTPUT] = PORT_NEIGHBOUR;
    take_requests(reader, PORT_NEIGHBOUR);
    lead_to(writer, EP_PORT_SEND + PORT_OUTPUT,
            (EndpointConfig){
                .type = ENDPOINT_SEND,
                .send = { 0, EP_REQUESTS, sizeof(FileRequest),
                          STREAM_REQUEST_SLOTS, STREAM_REQUEST_SLOTS },
            });
    lead_to(writer, EP_PORT_MEMORY + PORT_OUTPUT,
            (EndpointConfig){
                .type = ENDPOINT_MEMORY,
                .memory = { STREAM_BUFFERS, size, RIGHT_WRITE, 0 },
            });
}

void stream_make_assisted(Stream *stream)
{
    take_requests(stream, PORT_ASSISTED);
    stream->setup.modes[PORT_OUTPUT] = PORT_ASSISTED;
}

void stream_start(Stream *stream)
{
    memcpy(rig_at(stream->guest->at, STREAM_SETUP), &stream->setup,
           sizeof(stream->setup));
    guest_start(stream->guest);
}

const char *output_of(const Stream *stream)
{
    return stream->files[PORT_OUTPUT].text;
}

void assert_end(const Stream *stream, unsigned code, const char *errors)
{
    assert_true(stream->guest->has_ended);
    assert_string_equal(stream->files[PORT_ERROR].text, errors);
    assert_int_equal(stream->guest->signal, 0);
    assert_int_equal(stream->guest->exit_code, code);
}

void assert_success(const Stream *stream, const char *output)
{
    assert_end(stream, 0, "");
    assert_string_equal(output_of(stream), output);
}

void assert_failure(const Stream *stream, const char *doing, Status status)
{
    char line[ACCELERATOR_MESSAGE_SIZE];

    snprintf(line, sizeof(line), "accel: %s%s\n", doing, status_text(status));
    assert_end(stream, 1, line);
}
