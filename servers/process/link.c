/*
 * Linking two stream accelerators (thesis 6.6.2)
 *
 * The gates are among the writer's selectors, and so end with it. That is how
 * the reader learns of a writer that dies. The reader's end takes its receive
 * endpoint away, which the writer learns from its DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/accelerator.h"
#include "servers/process/table.h"
#include "skerry/syscall.h"

static Status connect(const Process *writer, const Process *reader)
{
    Selector receiver = writer->caps + PROCESS_CAPS;
    Selector sender = receiver + 1;

    TRY(SYSCALL(create_send_gate, .destination = sender, .gate = receiver,
                .credits = STREAM_REQUEST_SLOTS));
    TRY(SYSCALL(activate, .target = reader->caps, .endpoint = EP_REQUESTS,
                .gate = receiver, .offset = STREAM_REQUESTS));
    TRY(SYSCALL(activate, .target = writer->caps,
                .endpoint = EP_PORT_SEND + PORT_OUTPUT, .gate = sender));
    return SYSCALL(activate, .target = writer->caps,
                   .endpoint = EP_PORT_MEMORY + PORT_OUTPUT,
                   .gate = reader->caps + 1, .offset = STREAM_BUFFERS,
                   .size = stream_buffer_size(reader->info.memory_size),
                   .rights = RIGHT_WRITE);
}

Status link_create(const Process *writer, const Process *reader)
{
    Selector receiver = writer->caps + PROCESS_CAPS;
    Status status;

    if (writer->info.kind != PE_STREAM || reader->info.kind != PE_STREAM ||
        writer == reader) {
        return ERR_WRONG_ACCELERATOR;
    }
    TRY(SYSCALL(create_receive_gate, .destination = receiver,
                .slots = STREAM_REQUEST_SLOTS,
                .slot_size = STREAM_REQUEST_SLOT_SIZE));
    status = connect(writer, reader);
    if (status != ERR_NONE) {
        (void)SYSCALL(revoke, .first = receiver, .count = 1);
    }
    return status;
}
