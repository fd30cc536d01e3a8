/*
 * The stack core: the CPU of LaForest's poster, in plain C
 *
 * An instruction is checked first, and one that traps has changed nothing. It
 * is still the lowest byte of IR, for the supervisor to finish or to refuse.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "core.h"
#include "util/macros.h"

_Static_assert(sizeof(StackState) <= DTU_MAX_CU_STATE, "the DTU has room");
_Static_assert(sizeof(DtuRegisters) <= STACK_DOORBELL - STACK_DTU,
               "the DTU's registers end before the other devices");

/* Cells that a trap puts on each stack */
#define TRAP_FRAME 2

/* The fetch of the supervisor's first word is the trap's second cycle. */
#define TRAP_CYCLES 1

typedef struct Instruction {
    uint8_t form;
    uint8_t cycles;
    uint8_t takes;
    uint8_t leaves;
    uint8_t takes_returns;
    uint8_t leaves_returns;
} Instruction;

#define INSTRUCTION_ENTRY(NAME, name, opcode, form, cycles, takes, leaves, \
                          takes_returns, leaves_returns, effect, text)     \
    [opcode] = { form, cycles, takes, leaves, takes_returns, leaves_returns },
static const Instruction instructions[] = { STACK_INSTRUCTIONS(
    INSTRUCTION_ENTRY) };

/* What one call of stack_core_run() works with */
typedef struct Run {
    Dtu *dtu;
    StackState *state;
    const uint8_t *memory;
    uint64_t started_at;
} Run;

typedef enum Outcome {
    OUTCOME_DONE,
    OUTCOME_TRAP,  /* its cause is in the register */
    OUTCOME_LATER, /* it has not been executed, and begins the next run */
} Outcome;

/* Each opcode gets a copy, in which its Instruction is a constant. */
#define PER_OPCODE static inline __attribute__((always_inline))

static Outcome refuse(StackRegisters *registers, StackCause cause)
{
    registers->cause = cause;
    return OUTCOME_TRAP;
}

/* Memory and devices */

static bool is_in_bounds(const StackRegisters *registers, uint64_t address,
                         unsigned size)
{
    return address >= registers->lb && address <= registers->ub &&
           size - 1 <= registers->ub - address;
}

static bool fetch(const Run *run, uint64_t *cell)
{
    uint64_t pc = run->state->registers.pc;

    if (!is_in_bounds(&run->state->registers, pc, STACK_CELL) ||
        !range_fits(pc, STACK_CELL, run->dtu->memory_size)) {
        return false;
    }
    memcpy(cell, run->memory + pc, STACK_CELL);
    return true;
}

/* NULL if the access is not within the DTU's registers */
static uint8_t *dtu_register(const Run *run, uint64_t address, unsigned size)
{
    uint64_t offset = address - STACK_DTU;

    return range_fits(offset, size, sizeof(DtuRegisters))
               ? (uint8_t *)run->dtu->registers[DTU_SET_PROGRAM] + offset
               : NULL;
}

static bool load_device(const Run *run, unsigned size, uint64_t *value)
{
    const StackRegisters *registers = &run->state->registers;
    const uint8_t *bytes = dtu_register(run, registers->a, size);

    if (bytes) {
        memcpy(value, bytes, size);
        return true;
    }
    switch (registers->a) {
    case STACK_TRAP_PC:
        *value = registers->tpc;
        break;
    case STACK_CAUSE:
        *value = registers->cause;
        break;
    case STACK_CYCLES:
        *value = registers->cycles;
        break;
    default:
        return false;
    }
    return size == STACK_CELL;
}

static Outcome store_device(const Run *run, unsigned size, uint64_t value)
{
    StackRegisters *registers = &run->state->registers;
    uint8_t *bytes = dtu_register(run, registers->a, size);

    if (bytes) {
        memcpy(bytes, &value, size);
    } else if (size == STACK_CELL && registers->a == STACK_TRAP_PC) {
        registers->tpc = value;
    } else if (size != STACK_CELL || registers->a != STACK_DOORBELL) {
        return refuse(registers, STACK_CAUSE_ACCESS);
    } else if (registers->cycles != run->started_at) {
        return OUTCOME_LATER;
    } else {
        dtu_ring(run->dtu, DTU_SET_PROGRAM, value);
    }
    return OUTCOME_DONE;
}

/* `cell` is the place on the data stack that is loaded to, or stored from. */
PER_OPCODE Outcome access_memory(const Run *run, StackOpcode opcode,
                                 uint64_t *cell)
{
    StackRegisters *registers = &run->state->registers;
    unsigned size = 1U << (opcode & 3);
    bool is_memory = range_fits(registers->a, size, run->dtu->memory_size);
    uint64_t value = 0;

    if (!is_in_bounds(registers, registers->a, size)) {
        return refuse(registers, STACK_CAUSE_ACCESS);
    }
    if (opcode >= STACK_STORE1) {
        if (!is_memory) {
            return store_device(run, size, *cell);
        }
        run->dtu->ops->store(run->dtu, registers->a, cell, size);
        return OUTCOME_DONE;
    }
    if (is_memory) {
        memcpy(&value, run->memory + registers->a, size);
    } else if (!load_device(run, size, &value)) {
        return refuse(registers, STACK_CAUSE_ACCESS);
    }
    *cell = value;
    return OUTCOME_DONE;
}

/* Instructions */

PER_OPCODE Outcome check_stacks(StackRegisters *registers,
                                const Instruction *instruction)
{
    int growth = instruction->leaves - instruction->takes;
    int return_growth =
        instruction->leaves_returns - instruction->takes_returns;
    unsigned limit = registers->mode == STACK_MODE_USER ? STACK_USER_DEPTH
                                                        : STACK_FULL_DEPTH;

    if (registers->data_depth < instruction->takes) {
        return refuse(registers, STACK_CAUSE_DATA_UNDERFLOW);
    }
    if (growth > 0 && registers->data_depth + growth > limit) {
        return refuse(registers, STACK_CAUSE_DATA_OVERFLOW);
    }
    if (registers->return_depth < instruction->takes_returns) {
        return refuse(registers, STACK_CAUSE_RETURN_UNDERFLOW);
    }
    if (return_growth > 0 && registers->return_depth + return_growth > limit) {
        return refuse(registers, STACK_CAUSE_RETURN_OVERFLOW);
    }
    return OUTCOME_DONE;
}

static void go_to(StackRegisters *registers, uint64_t address)
{
    registers->pc = address;
    registers->ir = STACK_NEXT;
}

static uint64_t compute(StackOpcode opcode, uint64_t x, uint64_t y)
{
    switch (opcode) {
    case STACK_ADD:
        return x + y;
    case STACK_SUB:
        return x - y;
    case STACK_MUL:
        return x * y;
    case STACK_LESS:
        return x < y;
    case STACK_AND:
        return x & y;
    case STACK_OR:
        return x | y;
    case STACK_XOR:
        return x ^ y;
    case STACK_SHL:
        return y < 64 ? x << y : 0;
    default:
        return y < 64 ? x >> y : 0;
    }
}

/*
 * Cannot fail. `data` and `returns` are the lowest cells that the instruction
 * takes, and its results go there.
 */
PER_OPCODE void perform(StackRegisters *registers, StackOpcode opcode,
                        uint64_t operand, uint64_t *data, uint64_t *returns)
{
    switch (opcode) {
    case STACK_NEXT:
        registers->ir = operand;
        break;
    case STACK_LIT:
        data[0] = operand;
        break;
    case STACK_JZ:
    case STACK_JNZ:
        if ((data[0] == 0) == (opcode == STACK_JZ)) {
            go_to(registers, operand);
        }
        break;
    case STACK_CALL:
        returns[0] = registers->pc;
        go_to(registers, operand);
        break;
    case STACK_JUMP:
        go_to(registers, operand);
        break;
    case STACK_RET:
        go_to(registers, returns[0]);
        break;
    case STACK_RTU:
        registers->lb = data[0];
        registers->ub = data[1];
        registers->pc = returns[0];
        registers->ir = returns[1];
        registers->mode = STACK_MODE_USER;
        break;
    case STACK_SETA:
        registers->a = data[0];
        break;
    case STACK_GETA:
        data[0] = registers->a;
        break;
    case STACK_PUSH:
        returns[0] = data[0];
        break;
    case STACK_POP:
    case STACK_PEEK:
        data[0] = returns[0];
        break;
    case STACK_DEPTH:
        data[0] = registers->data_depth;
        break;
    case STACK_DUP:
        data[1] = data[0];
        break;
    case STACK_SWAP:
        operand = data[0];
        data[0] = data[1];
        data[1] = operand;
        break;
    case STACK_OVER:
        data[2] = data[0];
        break;
    case STACK_NOT:
        data[0] = ~data[0];
        break;
    case STACK_ADD ... STACK_LESS:
    case STACK_AND ... STACK_SHR:
        data[0] = compute(opcode, data[0], data[1]);
        break;
    case STACK_LOAD1 ... STACK_STORE:
    case STACK_DROP:
        break;
    }
}

PER_OPCODE Outcome execute(const Run *run, StackOpcode opcode)
{
    const Instruction *instruction = &instructions[opcode];
    StackRegisters *registers = &run->state->registers;
    bool fetches = opcode == STACK_NEXT || instruction->form & STACK_OPERAND;
    uint64_t operand = 0;
    uint64_t *data;
    Outcome outcome;

    if (opcode == STACK_RTU && registers->mode == STACK_MODE_USER) {
        return refuse(registers, STACK_CAUSE_SYSTEM_CALL);
    }
    if (check_stacks(registers, instruction) != OUTCOME_DONE) {
        return OUTCOME_TRAP;
    }
    if (fetches && !fetch(run, &operand)) {
        return refuse(registers, STACK_CAUSE_FETCH);
    }
    data = run->state->data + (registers->data_depth - instruction->takes);
    if (instruction->form & STACK_MEMORY &&
        (outcome = access_memory(run, opcode, data)) != OUTCOME_DONE) {
        return outcome;
    }

    registers->user_instructions += registers->mode == STACK_MODE_USER;
    registers->ir >>= STACK_OPCODE_BITS;
    registers->pc += fetches ? STACK_CELL : 0;
    perform(registers, opcode, operand, data,
            run->state->returns +
                (registers->return_depth - instruction->takes_returns));
    registers->data_depth += instruction->leaves - instruction->takes;
    registers->return_depth +=
        instruction->leaves_returns - instruction->takes_returns;
    registers->cycles += instruction->cycles;
    registers->instructions++;
    return OUTCOME_DONE;
}

#define EXECUTE_CASE(NAME, ...) \
    case STACK_##NAME:          \
        return execute(run, STACK_##NAME);

static Outcome execute_next(const Run *run)
{
    switch ((uint8_t)run->state->registers.ir) {
        STACK_INSTRUCTIONS(EXECUTE_CASE)
    default:
        return refuse(&run->state->registers, STACK_CAUSE_BAD_OPCODE);
    }
}

/* Traps */

static void enter_supervisor(StackRegisters *registers, uint64_t address)
{
    registers->mode = STACK_MODE_SUPERVISOR;
    registers->lb = 0;
    registers->ub = UINT64_MAX;
    go_to(registers, address);
}

/* Nobody is there to take a trap of the supervisor's own. */
static void trap(StackCore *core)
{
    StackState *state = stack_core_state(core);
    StackRegisters *registers = &state->registers;

    if (core->trapping) {
        core->trapping(core);
    }
    registers->cycles += TRAP_CYCLES;
    if (registers->mode != STACK_MODE_USER ||
        max_u64(registers->data_depth, registers->return_depth) >
            STACK_FULL_DEPTH - TRAP_FRAME) {
        registers->mode = STACK_MODE_CRASHED;
        dtu_cu_halted(core->dtu, true);
        return;
    }
    state->data[registers->data_depth++] = registers->lb;
    state->data[registers->data_depth++] = registers->ub;
    state->returns[registers->return_depth++] = registers->pc;
    state->returns[registers->return_depth++] = registers->ir;
    enter_supervisor(registers, registers->tpc);
}

/* The owner's side */

void stack_core_connect(StackCore *core)
{
    core->dtu->cu_size = sizeof(StackState);
}

bool stack_core_is_awake(const StackCore *core)
{
    return dtu_cu_may_run(core->dtu) &&
           stack_core_state(core)->registers.mode != STACK_MODE_CRASHED;
}

/* The core vacates by itself, so no supervisor can keep the PE. */
uint64_t stack_core_run(StackCore *core, uint64_t cycles)
{
    Dtu *dtu = core->dtu;
    StackState *state = stack_core_state(core);
    StackRegisters *registers = &state->registers;
    const Run run = { dtu, state, dtu->ops->view(dtu, 0), registers->cycles };
    Outcome outcome = OUTCOME_DONE;

    if (dtu->registers[DTU_SET_HELPER]->switch_request) {
        dtu_ring(dtu, DTU_SET_PROGRAM, DTU_VACATE | DTU_NO_STALL);
        return 0;
    }
    if (registers->mode == STACK_MODE_RESET) {
        enter_supervisor(registers, STACK_SUPERVISOR);
    }
    while (outcome != OUTCOME_LATER && !dtu->state.stalled &&
           registers->mode != STACK_MODE_CRASHED &&
           registers->cycles - run.started_at < cycles) {
        outcome = execute_next(&run);
        if (outcome == OUTCOME_TRAP) {
            trap(core);
        }
    }
    return registers->cycles - run.started_at;
}
