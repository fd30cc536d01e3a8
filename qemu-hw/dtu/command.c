/*
 * The life of a command: its phases, sleep, time limits and aborts
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

static const DtuTransfer *transfer_of(const DtuCommand *command)
{
    switch (command->opcode) {
    case DTU_SEND:
    case DTU_CALL:
        return &dtu_send_transfer;
    case DTU_REPLY:
    case DTU_REPLY_SLEEP:
        return &dtu_reply_transfer;
    case DTU_EXTERNAL:
        return &dtu_external_transfer;
    case DTU_TOUCH:
        return &dtu_touch_transfer;
    case DTU_UP:
    case DTU_DOWN:
        return &dtu_semaphore_transfer;
    default:
        return &dtu_memory_transfer;
    }
}

void dtu_complete(Dtu *dtu, DtuCommand *command, Status status)
{
    DtuSet set = dtu_set_of(dtu, command);

    command->phase = PHASE_IDLE;
    if (command->parked_for) {
        dtu_unpark(dtu, command);
    }
    if (command->is_in_line) {
        dtu_leave_line(dtu, command);
    }
    /* A core that runs beside its command finds the results before this. */
    __atomic_store_n(&dtu->registers[set]->status, status, __ATOMIC_RELEASE);
    dtu->ops->completed(dtu, set, command->opcode, status);
    if (dtu->state.stalled_on == set) {
        dtu_release_core(dtu);
    }
}

uint64_t dtu_deadline(Dtu *dtu, uint64_t timeout)
{
    uint64_t deadline;

    if (timeout == 0 ||
        __builtin_add_overflow(dtu->ops->now(dtu), timeout, &deadline)) {
        return DTU_NEVER;
    }
    return deadline;
}

/* Endpoints take turns, so that a busy one cannot starve the others. */
static unsigned next_in_turn(const Dtu *dtu, uint64_t endpoints)
{
    uint64_t later = endpoints & (~1ULL << dtu->state.last_fetched);

    return __builtin_ctzll(later ? later : endpoints);
}

/* Messages and calls for attention take turns too. */
Status dtu_take_next(Dtu *dtu, DtuCommand *command, uint64_t endpoints)
{
    DtuRegisters *registers = dtu_registers_of(dtu, command);
    DtuAttention *attention = &dtu->state.attention;
    uint64_t ready = dtu->state.unread & endpoints;

    if (attention->words_in_use && (attention->has_turn || !ready)) {
        attention->has_turn = false;
        registers->value = dtu_next_attention(dtu);
        return ERR_ATTENTION;
    }
    if (!ready) {
        return ERR_NO_MESSAGE;
    }
    attention->has_turn = true;
    dtu->state.last_fetched = next_in_turn(dtu, ready);
    dtu_buffer_fetch(dtu, dtu->state.last_fetched, registers);
    return ERR_NONE;
}

static void try_to_wake(Dtu *dtu, DtuCommand *command)
{
    DtuRegisters *registers = dtu_registers_of(dtu, command);
    Status status = dtu_take_next(dtu, command, command->wait_mask);
    uint64_t lost =
        command->lost | (command->wait_mask & ~dtu->state.receiving);

    if (status != ERR_NO_MESSAGE) {
        dtu_complete(dtu, command, status);
    } else if (lost && command->wait_mask) {
        registers->value = lost;
        command->lost = 0;
        dtu_complete(dtu, command, ERR_CHANNEL_LOST);
    } else if (command->woken) {
        command->woken = false;
        dtu_complete(dtu, command, ERR_INTERRUPTED);
    }
}

void dtu_begin_sleep(Dtu *dtu, DtuCommand *command)
{
    command->phase = PHASE_SLEEPING;
    try_to_wake(dtu, command);
}

void dtu_wake_sleepers(Dtu *dtu)
{
    /* The helper goes first: it has interrupted the program. */
    for (int set = DTU_SETS - 1; set >= 0; set--) {
        if (dtu->state.commands[set].phase == PHASE_SLEEPING) {
            try_to_wake(dtu, &dtu->state.commands[set]);
        }
    }
}

void dtu_fail_transfer(Dtu *dtu, DtuCommand *command, Status status)
{
    if (transfer_of(command)->undo) {
        transfer_of(command)->undo(dtu, command);
    }
    dtu_complete(dtu, command, status);
}

static void finish_transfer(Dtu *dtu, DtuCommand *command)
{
    if (command->opcode != DTU_CALL && command->opcode != DTU_REPLY_SLEEP &&
        !command->is_in_line) {
        dtu_complete(dtu, command, ERR_NONE);
    } else if (command->aborting) {
        dtu_complete(dtu, command, ERR_INTERRUPTED);
    } else {
        dtu_begin_sleep(dtu, command);
    }
}

/* Returns false if the command now waits for a translation, or is parked. */
static bool take_step(Dtu *dtu, DtuCommand *command)
{
    Status status;

    if (command->phase == PHASE_FINISHING) {
        finish_transfer(dtu, command);
        return true;
    }
    command->parked_for = VPE_ID_NONE;
    if (command->miss_failed) {
        status = command->missed_at == dtu->element ? ERR_BAD_LOCAL_ADDRESS
                                                    : ERR_BAD_REMOTE_ADDRESS;
    } else {
        status = transfer_of(command)->step(dtu, command);
    }
    if (status == ERR_BUSY) {
        command->due = DTU_NEVER;
    } else if (status != ERR_NONE) {
        dtu_fail_transfer(dtu, command, status);
    } else if (command->size == 0) {
        command->phase = PHASE_FINISHING;
    }
    return status != ERR_BUSY;
}

/* Takes steps until the transfer is over or one of them needs time. */
static void advance(Dtu *dtu, DtuCommand *command)
{
    while (command_is_in_transit(command)) {
        uint64_t latency = dtu->ops->latency(dtu, command->peer);

        if (latency > 0) {
            command->due = dtu_deadline(dtu, latency);
            return;
        }
        if (!take_step(dtu, command)) {
            return;
        }
    }
}

void dtu_rush(Dtu *dtu, DtuCommand *command)
{
    while (command_is_in_transit(command) && take_step(dtu, command)) {
    }
}

/* The alarm does the rest, so that no DTU's step runs inside another's. */
void dtu_receive_resume(Dtu *dtu, const DtuPacket *packet)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        DtuCommand *command = &dtu->state.commands[set];

        if (command_is_held_up(command) &&
            command->missed_at == packet->sender.element) {
            command->miss_failed = command->missed == packet->address;
            command->due = 0;
        }
    }
    dtu_update_alarm(dtu);
}

void dtu_begin_transfer(Dtu *dtu, DtuCommand *command)
{
    Status status = transfer_of(command)->begin(dtu, command);

    if (status != ERR_NONE) {
        dtu_complete(dtu, command, status);
        return;
    }
    command->phase = PHASE_TRANSFERRING;
    advance(dtu, command);
}

static void abandon_transfer(Dtu *dtu, DtuCommand *command, Status status)
{
    if (command->phase == PHASE_TRANSFERRING && transfer_of(command)->abandon) {
        transfer_of(command)->abandon(dtu, command);
    }
    if (command->phase == PHASE_FINISHING && transfer_of(command)->is_exact &&
        !command->is_in_line) {
        status = ERR_NONE;
    }
    dtu_complete(dtu, command, status);
}

void dtu_abort(Dtu *dtu, DtuCommand *command, uint64_t grace)
{
    if (command->phase == PHASE_IDLE) {
        return;
    }
    if (command->phase == PHASE_SLEEPING) {
        dtu_complete(dtu, command, ERR_INTERRUPTED);
    } else if (grace > 0 && transfer_of(command)->is_message) {
        command->aborting = true;
        command->deadline = dtu_deadline(dtu, grace);
    } else {
        abandon_transfer(dtu, command, ERR_ABORTED);
    }
}

/* No packet leaves through an endpoint once it is invalid. */
void dtu_cancel_transfers(Dtu *dtu, unsigned endpoint, Status status)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        DtuCommand *command = &dtu->state.commands[set];

        if ((command->phase == PHASE_TRANSFERRING || command->is_in_line) &&
            command->endpoint == endpoint) {
            dtu_fail_transfer(dtu, command, status);
        }
    }
}

/* A fused command's time limit is for its sleep: a message is never cut off. */
static uint64_t deadline_in_force(const DtuCommand *command)
{
    if (command->phase == PHASE_IDLE ||
        (command_is_in_transit(command) && transfer_of(command)->is_message &&
         !command->aborting)) {
        return DTU_NEVER;
    }
    return command->deadline;
}

void dtu_update_alarm(Dtu *dtu)
{
    uint64_t when = min_u64(dtu->state.timer, dtu->state.attention.alert);

    if (dtu_watches_cu(dtu)) {
        dtu_watch_cu(dtu);
    }
    when = min_u64(when, dtu_supervision_alarm(dtu));
    if (dtu->has_mmu && dtu_fault_unit_is_due(dtu)) {
        when = 0;
    }
    for (unsigned set = 0; set < DTU_SETS; set++) {
        const DtuCommand *command = &dtu->state.commands[set];

        when = min_u64(when, deadline_in_force(command));
        if (command_is_in_transit(command)) {
            when = min_u64(when, command->due);
        }
    }
    if (when != dtu->state.alarm) {
        dtu->state.alarm = when;
        /* No time passes in a context: the supervisor looks after that. */
        if (!dtu->context) {
            dtu->ops->set_alarm(dtu, when);
        }
    }
}

static void pass_time(Dtu *dtu, DtuCommand *command, uint64_t now)
{
    if (command_is_in_transit(command) && command->due <= now &&
        take_step(dtu, command)) {
        advance(dtu, command);
    }
    if (deadline_in_force(command) > now) {
        return;
    }
    if (command->phase == PHASE_SLEEPING) {
        dtu_complete(dtu, command, ERR_TIMED_OUT);
    } else {
        abandon_transfer(dtu, command,
                         command->aborting ? ERR_ABORTED : ERR_TIMED_OUT);
    }
}

void dtu_alarm(Dtu *dtu)
{
    uint64_t now = dtu->ops->now(dtu);

    dtu->state.alarm = DTU_NEVER;
    for (unsigned set = 0; set < DTU_SETS; set++) {
        pass_time(dtu, &dtu->state.commands[set], now);
    }
    dtu_run_fault_unit(dtu);
    if (dtu->state.timer <= now) {
        dtu->state.timer = DTU_NEVER;
        dtu_raise(dtu, DTU_CAUSE_TIMER);
    }
    if (dtu->state.attention.alert <= now) {
        dtu->state.attention.alert = DTU_NEVER;
        dtu_set_attention(dtu, dtu->element, true);
    }
    dtu_supervision_pass_time(dtu, now);
    dtu_update_alarm(dtu);
}
