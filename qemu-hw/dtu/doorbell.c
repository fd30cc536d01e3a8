/*
 * The doorbell: decoding a command word, and a handler for each command
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "internal.h"

/* These are taken while the set is busy, and have no result of their own. */
static bool is_control(unsigned opcode)
{
    return opcode == DTU_STALL || opcode == DTU_WAKE ||
           opcode == DTU_ABORT_HARD || opcode == DTU_ABORT_SOFT ||
           opcode == DTU_ACCEPT_MISS || opcode == DTU_ANSWER_MISS ||
           opcode == DTU_VACATE;
}

static bool check_wait_mask(Dtu *dtu, DtuCommand *command)
{
    if (command->wait_mask & ~dtu->state.receiving) {
        dtu_complete(dtu, command, ERR_NO_RECEIVE_ENDPOINT);
        return false;
    }
    return true;
}

/*
 * A handler gets its command with the registers latched. A control command's
 * gets the command that it is about, and the time limit of its own set.
 */
typedef void Handler(Dtu *dtu, DtuCommand *command, uint64_t timeout);

static void run_transfer(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    command->deadline = dtu_deadline(dtu, timeout);
    dtu_begin_transfer(dtu, command);
}

static void run_fused(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    if (check_wait_mask(dtu, command)) {
        run_transfer(dtu, command, timeout);
    }
}

#define run_send run_transfer
#define run_reply run_transfer
#define run_read run_transfer
#define run_write run_transfer
#define run_clear run_transfer
#define run_external run_transfer
#define run_touch run_transfer
#define run_up run_transfer
#define run_down run_transfer
#define run_call run_fused
#define run_reply_sleep run_fused

static void run_fetch(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    Status status = dtu_check_endpoint(dtu, command->endpoint, ENDPOINT_RECEIVE,
                                       ERR_NO_RECEIVE_ENDPOINT);

    if (status == ERR_NONE) {
        status = dtu_take_next(dtu, command, endpoint_bit(command->endpoint));
    }
    dtu_complete(dtu, command, status);
}

static void run_ack(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_complete(dtu, command, dtu_buffer_ack(dtu, command->message));
}

static void run_sleep(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    if (check_wait_mask(dtu, command)) {
        command->deadline = dtu_deadline(dtu, timeout);
        dtu_begin_sleep(dtu, command);
    }
}

static void run_stall(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    /* Every ring of the doorbell stalls the core. This one does no more. */
}

static void run_wake(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    command->woken = true;
    dtu_wake_sleepers(dtu);
}

static void run_abort_hard(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_abort(dtu, command, 0);
}

static void run_abort_soft(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_abort(dtu, command, timeout);
}

static void run_accept_miss(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_accept_miss(dtu);
}

static void run_answer_miss(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_answer_miss(dtu);
}

static void run_clock(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    DtuRegisters *registers = dtu_registers_of(dtu, command);

    registers->value = dtu->ops->now(dtu);
    registers->epoch = dtu->ops->epoch(dtu);
    dtu_complete(dtu, command, ERR_NONE);
}

static void run_set_timer(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu->state.timer = dtu_deadline(dtu, timeout);
    dtu_complete(dtu, command, ERR_NONE);
}

static void run_set_interrupts(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu->state.interrupting = command->wait_mask;
    dtu_complete(dtu, command, ERR_NONE);
    if (dtu->state.unread & dtu->state.interrupting) {
        dtu_raise(dtu, DTU_CAUSE_MESSAGE);
    }
}

static void run_take_interrupts(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_registers_of(dtu, command)->value = dtu_take_causes(dtu);
    dtu_complete(dtu, command, ERR_NONE);
}

static void run_vacate(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_vacate(dtu);
}

static void run_set_alert(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    if (dtu->state.privileged) {
        dtu->state.attention.alert = command->offset;
    }
    dtu_complete(dtu, command,
                 dtu->state.privileged ? ERR_NONE : ERR_NOT_PRIVILEGED);
}

static void run_note(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    /* All that there is to it is that it shows when it ends. */
    dtu_complete(dtu, command, ERR_NONE);
}

static void run_set_counters(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    dtu_complete(dtu, command, dtu_set_counters(dtu, command->endpoint));
}

static void run_read_counters(Dtu *dtu, DtuCommand *command, uint64_t timeout)
{
    PerfCounters *result = &dtu_registers_of(dtu, command)->counters;

    dtu_complete(dtu, command, dtu_read_counters(dtu, result));
}

#define HANDLER_ENTRY(NAME, name, number, reads, text) [number] = run_##name,
static Handler *const handlers[] = { DTU_COMMANDS(HANDLER_ENTRY) };

static void latch_registers(DtuCommand *command, const DtuRegisters *registers,
                            uint64_t word)
{
    *command = (DtuCommand){
        .opcode = (uint8_t)word,
        .endpoint = (uint8_t)(word >> DTU_ENDPOINT_SHIFT),
        .reply_endpoint = min_u64(registers->reply_endpoint, DTU_NO_ENDPOINT),
        .message = registers->message,
        .address = registers->data_address,
        .size = registers->data_size,
        .offset = registers->offset,
        .reply_label = registers->reply_label,
        .wait_mask = registers->wait_mask,
        .no_fault = word & DTU_NO_FAULT,
        .no_wait = word & DTU_NO_WAIT,
        .woken = command->woken,
        .lost = command->lost,
    };
}

static void start_command(Dtu *dtu, DtuSet set, uint64_t word)
{
    DtuCommand *command = &dtu->state.commands[set];
    DtuRegisters *registers = dtu->registers[set];

    latch_registers(command, registers, word);
    if (dtu->state.privileged &&
        (command->opcode == DTU_REPLY || command->opcode == DTU_REPLY_SLEEP)) {
        command->route = registers->route;
    }
    registers->status = ERR_BUSY;
    if (registers->release) {
        /* The message may be gone with its endpoint. That is no error. */
        (void)dtu_buffer_ack(dtu, registers->release);
        registers->release = 0;
    }
    if (command->opcode < LENGTH_OF(handlers) && handlers[command->opcode]) {
        handlers[command->opcode](dtu, command, registers->timeout);
    } else {
        dtu_complete(dtu, command, ERR_UNKNOWN_COMMAND);
    }
}

bool dtu_ring(Dtu *dtu, DtuSet set, uint64_t word)
{
    uint8_t opcode = (uint8_t)word;
    uint32_t causes_before = dtu->state.causes;
    DtuSet target = set;

    /* A core stops only at its next branch, and may ring before that. */
    if (dtu->state.supervision.switch_phase == SWITCH_VACATED) {
        return false;
    }
    if (is_control(opcode)) {
        if (word & DTU_OTHER_SET) {
            target = set == DTU_SET_PROGRAM ? DTU_SET_HELPER : DTU_SET_PROGRAM;
        }
        handlers[opcode](dtu, &dtu->state.commands[target],
                         dtu->registers[set]->timeout);
    } else if (dtu->state.commands[set].phase == PHASE_IDLE) {
        start_command(dtu, set, word);
    } else {
        return false;
    }

    /* A command that raises the interrupt leaves the core free to take it. */
    if (dtu->state.commands[target].phase != PHASE_IDLE &&
        !(word & DTU_NO_STALL) && !(dtu->state.causes & ~causes_before)) {
        dtu_stall_core(dtu, target);
    }
    dtu_update_alarm(dtu);
    return true;
}
