/*
 * What the DTU's files offer to each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef DTU_INTERNAL_H
#define DTU_INTERNAL_H

#include "abi/layout.h"
#include "dtu.h"
#include "util/macros.h"

static inline uint64_t endpoint_bit(unsigned endpoint)
{
    return 1ULL << endpoint;
}

static inline bool dtu_is_local(const Dtu *dtu, uint64_t address, uint64_t size)
{
    return range_fits(address, size,
                      dtu->is_paged ? UINT64_MAX : dtu->memory_size);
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

static inline bool dtu_receives_at(const Dtu *dtu, unsigned endpoint)
{
    return endpoint < dtu->endpoints &&
           dtu->state.endpoints[endpoint].config.type == ENDPOINT_RECEIVE;
}

static inline bool dtu_holds_vpe(const Dtu *dtu)
{
    return dtu->state.vpe != VPE_ID_NONE;
}

/*
 * A command that crosses the interconnect. `begin` checks it and takes what it
 * costs, or changes nothing. `step` sends one packet and lowers the command's
 * size; the transfer is over when none remains. It returns ERR_BUSY to wait for
 * a translation. `undo` gives back what `begin` took, after a refusal.
 * `abandon` settles it after an abort.
 */
typedef struct DtuTransfer {
    Status (*begin)(Dtu *dtu, DtuCommand *command);
    Status (*step)(Dtu *dtu, DtuCommand *command);
    void (*undo)(Dtu *dtu, DtuCommand *command);
    void (*abandon)(Dtu *dtu, DtuCommand *command);

    /* Cannot be repeated, so a soft abort waits for it (thesis 3.4.7) */
    bool is_message;
    /* An abort that comes too late to prevent it leaves it a success. */
    bool is_exact;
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

/* Its number has been checked. */
static inline EndpointConfig *dtu_config_of(Dtu *dtu, const DtuCommand *command)
{
    return &dtu->state.endpoints[command->endpoint].config;
}

/* The number under which packets reach it */
static inline unsigned dtu_own_element(const Dtu *dtu)
{
    return dtu->context ?: dtu->element;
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
void dtu_receive_resume(Dtu *dtu, const DtuPacket *packet);
Status dtu_take_next(Dtu *dtu, DtuCommand *command, uint64_t endpoints);

static inline bool command_is_in_transit(const DtuCommand *command)
{
    return command->phase == PHASE_TRANSFERRING ||
           command->phase == PHASE_FINISHING;
}

/* Whether it waits for a translation, or is parked */
static inline bool command_is_held_up(const DtuCommand *command)
{
    return command->phase == PHASE_TRANSFERRING && command->due == DTU_NEVER;
}

/* Takes all the steps that a command can take at once. */
void dtu_rush(Dtu *dtu, DtuCommand *command);
void dtu_fail_transfer(Dtu *dtu, DtuCommand *command, Status status);

/* park.c: commands whose target is away */
Status dtu_dispatch(Dtu *dtu, DtuCommand *command, DtuPacket *packet);
void dtu_park(Dtu *dtu, DtuCommand *command, uint32_t vpe);
void dtu_unpark(Dtu *dtu, DtuCommand *command);
Status external_relay(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);

/* supervise.c: what a DTU reports */
void dtu_report(Dtu *dtu, uint32_t events);
void dtu_retract(Dtu *dtu, uint32_t events);
void dtu_watch_cu(Dtu *dtu);
void dtu_meter_cu(Dtu *dtu);
uint64_t dtu_supervision_alarm(const Dtu *dtu);
void dtu_supervision_pass_time(Dtu *dtu, uint64_t now);
void dtu_set_limits(Dtu *dtu, DtuLimits limits);
void dtu_fill_report(const Dtu *dtu, DtuReport *report);
Status external_supervise(Dtu *dtu, const DtuExternal *request,
                          DtuPacket *packet);
Status external_poll(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);

static inline bool dtu_watches_cu(const Dtu *dtu)
{
    return dtu->context || dtu->state.supervision.idle_delay;
}

/* attention.c: how the supervisor learns of it */
void dtu_set_attention(Dtu *dtu, unsigned element, bool wanted);
unsigned dtu_next_attention(Dtu *dtu);

/* switch.c: moving a VPE off its PE, and on again */
void dtu_vacate(Dtu *dtu);
Dtu *dtu_find_context(Dtu *dtu, unsigned element); /* never a bank */
bool dtu_is_like(const Dtu *one, const Dtu *other);
bool dtu_is_vacant(const Dtu *dtu);

/* Gives a context or bank that holds no VPE the shape of another DTU. */
Status dtu_claim(Dtu *context, const Dtu *model, uint64_t swap_address);
void dtu_move_vpe(Dtu *to, Dtu *from);

/* Between a PE whose CU has stopped and a context or bank that is alike */
void dtu_suspend(Dtu *dtu, Dtu *context);
void dtu_resume(Dtu *dtu, Dtu *context);
Status external_evict(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);
Status external_prepare(Dtu *dtu, const DtuExternal *request,
                        DtuPacket *packet);
Status external_save(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);
Status external_restore(Dtu *dtu, const DtuExternal *request,
                        DtuPacket *packet);

static inline bool dtu_switch_is_requested(const Dtu *dtu)
{
    return dtu->state.supervision.switch_phase == SWITCH_REQUESTED;
}

/* bank.c: switching by selection */
Status external_select(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);
Status external_spill(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);
Status external_fill(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);

/* counters.c */
Status dtu_set_counters(Dtu *dtu, unsigned action);
Status dtu_read_counters(Dtu *dtu, PerfCounters *counters);
Status external_count(Dtu *dtu, const DtuExternal *request, DtuPacket *packet);
void dtu_reset_counting(Dtu *dtu);
/* For a state that has just come to a DTU which had no VPE */
void dtu_resume_counting(Dtu *dtu);

/* For messages and bytes */
#define DTU_COUNT(dtu, counter, amount)                    \
    do {                                                   \
        (dtu)->state.counting.total.counter += (amount);   \
        if ((dtu)->state.counting.is_running) {            \
            (dtu)->state.counting.own.counter += (amount); \
        }                                                  \
    } while (0)

/* signal.c: stalling and interrupting the CU */
void dtu_stall_core(Dtu *dtu, DtuSet set);
void dtu_release_core(Dtu *dtu);
void dtu_raise(Dtu *dtu, uint32_t cause);
void dtu_lower_if_idle(Dtu *dtu);
uint32_t dtu_take_causes(Dtu *dtu);
bool dtu_line_is_high(Dtu *dtu);

/* translate.c */
typedef struct DtuSpan {
    uint64_t address;
    uint64_t size;
} DtuSpan;

static inline uint64_t miss_request(uint64_t address, unsigned flags)
{
    return align_down(address, LAYOUT_PAGE_SIZE) | flags | MISS_VALID;
}

static inline unsigned miss_right(uint64_t request)
{
    return request & MISS_WRITE ? RIGHT_WRITE : RIGHT_READ;
}

static inline unsigned miss_flags(bool is_write, bool no_fault)
{
    return (is_write ? MISS_WRITE : 0) | (no_fault ? MISS_NO_FAULT : 0);
}

/*
 * Turns the start of a local span into one of the memory behind it. After
 * ERR_BUSY, the element `waiter` is sent a RESUME. If that is DTU_NO_ELEMENT,
 * the supervisor gets a report.
 */
Status dtu_translate(Dtu *dtu, DtuSpan *span, unsigned flags, unsigned waiter);
bool dtu_miss_is_posted(Dtu *dtu);
void dtu_accept_miss(Dtu *dtu);
void dtu_answer_miss(Dtu *dtu);
void dtu_flush(Dtu *dtu);
void dtu_move_mmu(DtuMmu *to, DtuMmu *from); /* leaves zeros behind */
void dtu_stop_translating(Dtu *dtu);
void dtu_add_waiter(Dtu *dtu, unsigned waiter);
void dtu_dismiss_waiters(Dtu *dtu);
DtuSlot *dtu_find_slot(DtuMmu *mmu, DtuSlotPhase phase);

/* Those that wait for the request that has `failed`, if any, fail too. */
void dtu_resume_waiters(Dtu *dtu, uint64_t failed);

/* Leaves the entry as it is unless the frame lies in the DRAM. */
void dtu_read_table(Dtu *dtu, uint64_t frame, uint64_t index, void *entry,
                    size_t size);

/* The same for a command's own data, noting what it waits for */
static inline Status dtu_translate_for(Dtu *dtu, DtuCommand *command,
                                       DtuSpan *span, bool is_write)
{
    unsigned flags = miss_flags(is_write, command->no_fault);

    command->missed_at = dtu->element;
    command->missed = miss_request(span->address, flags);
    return dtu_translate(dtu, span, flags, dtu->element);
}

/* mmu.c */
bool dtu_walk(Dtu *dtu, uint64_t page, DtuTlbEntry *found);
bool dtu_fault_unit_is_due(const Dtu *dtu);
void dtu_run_fault_unit(Dtu *dtu);

/* local.c */
extern const DtuTransfer dtu_touch_transfer;

/* buffer.c: receive buffers and the header table */
uint64_t dtu_buffer_base(const Dtu *dtu, const ReceiveConfig *config);
void dtu_buffer_init(Dtu *dtu, unsigned endpoint);
Status dtu_buffer_store(Dtu *dtu, const DtuPacket *packet, uint32_t flags);
void dtu_buffer_fetch(Dtu *dtu, unsigned endpoint, DtuRegisters *registers);
DtuHeader *dtu_buffer_find(Dtu *dtu, MessageId message, DtuHeaderState state);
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

/* semaphore.c */
extern const DtuTransfer dtu_semaphore_transfer;
Status dtu_receive_grant(Dtu *dtu, const DtuPacket *packet);
void dtu_leave_line(Dtu *dtu, DtuCommand *command);

/* Tells the unit that the commands which were at `from` are here now. */
void dtu_keep_places_in_line(Dtu *dtu, const Dtu *from);

/* external.c */
extern const DtuTransfer dtu_external_transfer;
Status dtu_receive_external(Dtu *dtu, DtuPacket *packet);
void dtu_reset_state(Dtu *dtu, uint32_t vpe);

#endif
