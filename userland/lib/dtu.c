/*
 * The DTU's commands, through the program's command set
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

Status dtu_transfer(DtuOpcode opcode, unsigned endpoint, uint64_t offset,
                    const void *data, size_t size)
{
    if (endpoint >= DTU_MAX_ENDPOINTS) {
        return ERR_BAD_ENDPOINT;
    }
    dtu_set_data(data, size);
    REGISTERS->offset = offset;
    return doorbell_run(REGISTERS, opcode, endpoint);
}

Status dtu_read(unsigned endpoint, uint64_t offset, void *data, size_t size)
{
    return dtu_transfer(DTU_READ, endpoint, offset, data, size);
}

Status dtu_write(unsigned endpoint, uint64_t offset, const void *data,
                 size_t size)
{
    return dtu_transfer(DTU_WRITE, endpoint, offset, data, size);
}

Status dtu_clear(unsigned endpoint, uint64_t offset, size_t size)
{
    return dtu_transfer(DTU_CLEAR, endpoint, offset, NULL, size);
}

Status dtu_send(unsigned endpoint, const void *data, size_t size,
                unsigned reply_endpoint, uint64_t reply_label)
{
    dtu_set_data(data, size);
    REGISTERS->reply_endpoint = reply_endpoint;
    REGISTERS->reply_label = reply_label;
    return doorbell_run(REGISTERS, DTU_SEND, endpoint);
}

static Status run_timed(DtuOpcode opcode, uint64_t timeout)
{
    Status status;

    REGISTERS->timeout = timeout;
    status = doorbell_run(REGISTERS, opcode, 0);
    REGISTERS->timeout = 0;
    return status;
}

Status dtu_sleep(uint64_t wait_mask, uint64_t time_limit)
{
    REGISTERS->wait_mask = wait_mask;
    return run_timed(DTU_SLEEP, time_limit);
}

void dtu_ack(MessageId message)
{
    REGISTERS->message = message;
    /* It fails only if the message has gone with its endpoint. */
    (void)doorbell_run(REGISTERS, DTU_ACK, 0);
}

void dtu_set_timer(uint64_t nanoseconds)
{
    (void)run_timed(DTU_SET_TIMER, nanoseconds);
}

Status dtu_set_interrupts(uint64_t endpoint_mask)
{
    REGISTERS->wait_mask = endpoint_mask;
    return doorbell_run(REGISTERS, DTU_SET_INTERRUPTS, 0);
}
