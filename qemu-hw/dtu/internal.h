/*
 * What the DTU's files offer to each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DTU_INTERNAL_H
#define DTU_INTERNAL_H

#include "dtu.h"
#include "util/macros.h"

static inline uint64_t endpoint_bit(unsigned endpoint)
{
    return 1ULL << endpoint;
}

static inline bool dtu_is_local(const Dtu *dtu, uint64_t address, uint64_t size)
{
    return range_fits(address, size, dtu->memory_size);
}

static inline Status dtu_check_endpoint(const Dtu *dtu, unsigned endpoint,
                                        EndpointType type, Status otherwise)
{
    if (endpoint >= dtu->endpoints) {
        return ERR_BAD_ENDPOINT;
    }
    return dtu->state.endpoints[endpoint].config.type == type ? ERR_NONE
                                                              : otherwise;
}

/*
 * A command that crosses the interconnect. `begin` checks it and takes what it
 * costs, or changes nothing. `step` sends one packet and lowers the command's
 * size; the transfer is over when none remains. `undo` gives back what `begin`
 * took, after a refusal. `abandon` settles it after an abort.
 */
typedef struct DtuTransfer {
    Status (*begin)(Dtu *dtu, DtuCommand *command);
    Status (*step)(Dtu *dtu, DtuCommand *command);
    void (*undo)(Dtu *dtu, DtuCommand *command);
    void (*abandon)(Dtu *dtu, DtuCommand *command);

    /* Cannot be repeated, so a soft abort waits for it (thesis 3.4.7) */
    bool is_message;
} DtuTransfer;

static inline DtuSet dtu_set_of(const Dtu *dtu, const DtuCommand *command)
{
    return (DtuSet)(command - dtu->state.commands);
}

static inline DtuRegisters *dtu_registers_of(const Dtu *dtu,
                                             const DtuCommand *command)
{
    return dtu->registers[dtu_set_of(dtu, command)];
}

/* command.c: the life of a command */
void dtu_complete(Dtu *dtu, DtuCommand *command, Status status);
void dtu_begin_transfer(Dtu *dtu, DtuCommand *command);
void dtu_begin_sleep(Dtu *dtu, DtuCommand *command);
void dtu_wake_sleepers(Dtu *dtu);
void dtu_abort(Dtu *dtu, DtuCommand *command, uint64_t grace);
void dtu_cancel_transfers(Dtu *dtu, unsigned endpoint, Status status);
uint64_t dtu_deadline(Dtu *dtu, uint64_t timeout);
void dtu_update_alarm(Dtu *dtu);

/* signal.c: stalling and interrupting the CU */
void dtu_stall_core(Dtu *dtu, DtuSet set);
void dtu_release_core(Dtu *dtu);
void dtu_raise(Dtu *dtu, uint32_t cause);
uint32_t dtu_take_causes(Dtu *dtu);

/* buffer.c: receive buffers and the header table */
void dtu_buffer_init(Dtu *dtu, unsigned endpoint);
Status dtu_buffer_store(Dtu *dtu, const DtuPacket *packet, uint32_t flags);
Status dtu_buffer_fetch(Dtu *dtu, unsigned endpoint, DtuRegisters *registers);
DtuHeader *dtu_buffer_find(Dtu *dtu, MessageId message, DtuSlotState state);
void dtu_buffer_free(Dtu *dtu, MessageId message);
Status dtu_buffer_ack(Dtu *dtu, MessageId message);

/* message.c */
extern const DtuTransfer dtu_send_transfer;
extern const DtuTransfer dtu_reply_transfer;
Status dtu_receive_message(Dtu *dtu, const DtuPacket *packet);
Status dtu_receive_reply(Dtu *dtu, const DtuPacket *packet);

/* memory.c */
extern const DtuTransfer dtu_memory_transfer;
Status dtu_receive_access(Dtu *dtu, DtuPacket *packet);

/* external.c */
extern const DtuTransfer dtu_external_transfer;
Status dtu_receive_external(Dtu *dtu, DtuPacket *packet);

#endif
