/*
 * The stack core on a real DTU, with machine code that the test makes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "machine.h"
#include "tests/unit/seed.h"

#define TRAP_PC 0x3000
#define LOWER 0x8000
#define UPPER 0x8fff
#define LONG_ENOUGH 1000

#define COUNT_ONE(...) +1
#define OPCODES (0 STACK_INSTRUCTIONS(COUNT_ONE))

#define WORD(...) word_of((uint8_t[STACK_CELL]){ __VA_ARGS__ })
#define PUT(address, ...)                                           \
    memcpy(rig_at(guest->at, address), (uint64_t[]){ __VA_ARGS__ }, \
           sizeof((uint64_t[]){ __VA_ARGS__ }))

static Guest *guest;
static StackCore *core;
static StackState *cpu;

static uint64_t word_of(const uint8_t *opcodes)
{
    uint64_t word;

    memcpy(&word, opcodes, sizeof(word));
    return word;
}

static void create(void)
{
    machine_create(NULL, NULL);
    guest = guest_create(pes[0]);
    core = &pes[0]->core;
    cpu = stack_core_state(core);
    guest_start(guest);
}

static void run_while(StackMode mode)
{
    for (unsigned i = 0; cpu->registers.mode == mode; i++) {
        assert_in_range(i, 0, LONG_ENOUGH);
        stack_core_run(core, 1);
    }
}

/* Leaves it about to fetch from LOWER, in user mode with empty stacks. */
static void enter_user(void)
{
    create();
    PUT(STACK_SUPERVISOR,
        WORD(STACK_LIT, STACK_LIT, STACK_SETA, STACK_STORE, STACK_LIT,
             STACK_PUSH, STACK_LIT, STACK_PUSH),
        TRAP_PC, STACK_TRAP_PC, LOWER, 0, WORD(STACK_LIT, STACK_LIT, STACK_RTU),
        LOWER, UPPER);
    run_while(STACK_MODE_RESET);
    run_while(STACK_MODE_SUPERVISOR);
    assert_int_equal(cpu->registers.mode, STACK_MODE_USER);
}

static uint32_t events(void)
{
    return guest->at->dtu.state.supervision.events;
}

/* Instructions */

static void each_computation_gives_its_result(void **state)
{
    static const uint64_t cases[][4] = {
        { STACK_ADD, -1, 3, 2 },   { STACK_SUB, 2, 3, -1 },
        { STACK_MUL, -2, 3, -6 },  { STACK_LESS, 2, 3, 1 },
        { STACK_LESS, 3, 3, 0 },   { STACK_LESS, -1, 3, 0 },
        { STACK_AND, 6, 3, 2 },    { STACK_OR, 6, 3, 7 },
        { STACK_XOR, 6, 3, 5 },    { STACK_NOT, 6, 3, -4 },
        { STACK_SHL, 3, 4, 48 },   { STACK_SHL, 3, 64, 0 },
        { STACK_SHR, -1, 60, 15 }, { STACK_SHR, -1, -1, 0 },
        { STACK_SWAP, 6, 3, 6 },   { STACK_OVER, 6, 3, 6 },
        { STACK_DROP, 6, 3, 6 },   { STACK_DEPTH, 6, 3, 2 },
    };

    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        create();
        PUT(STACK_SUPERVISOR, WORD(STACK_LIT, STACK_LIT, cases[i][0]),
            cases[i][1], cases[i][2]);
        assert_int_equal(stack_core_run(core, 4), 4);
        assert_int_equal(cpu->data[cpu->registers.data_depth - 1], cases[i][3]);
    }
}

/* Traps */

static void a_trap_takes_two_cycles_and_rtu_is_its_reverse(void **state)
{
    StackRegisters before;

    enter_user();
    PUT(LOWER, WORD(STACK_LIT, STACK_RTU, STACK_DUP), 7);
    PUT(TRAP_PC, WORD(STACK_RTU));
    stack_core_run(core, 2);
    before = cpu->registers;

    assert_int_equal(stack_core_run(core, 2), 2);
    assert_int_equal(cpu->registers.mode, STACK_MODE_SUPERVISOR);
    assert_int_equal(cpu->registers.ir, STACK_RTU);
    assert_int_equal(cpu->registers.lb, 0);
    assert_int_equal(cpu->registers.ub, UINT64_MAX);
    assert_memory_equal(cpu->data, ((uint64_t[]){ 7, LOWER, UPPER }), 24);
    assert_memory_equal(cpu->returns, ((uint64_t[]){ before.pc, before.ir }),
                        16);

    assert_int_equal(stack_core_run(core, 1), 2);
    before.cycles = cpu->registers.cycles;
    before.instructions = cpu->registers.instructions;
    assert_memory_equal(&cpu->registers, &before, sizeof(before));
}

static void assert_trap(StackCause cause, uint8_t opcode)
{
    run_while(STACK_MODE_USER);
    assert_int_equal(cpu->registers.mode, STACK_MODE_SUPERVISOR);
    assert_int_equal(cpu->registers.cause, cause);
    assert_int_equal((uint8_t)cpu->returns[cpu->registers.return_depth - 1],
                     opcode);
}

static void each_fault_traps_with_its_cause_and_its_opcode(void **state)
{
    static const struct {
        uint8_t opcodes[STACK_CELL];
        uint64_t operand;
        StackCause cause;
        uint8_t culprit;
    } cases[] = {
        { { OPCODES }, 0, STACK_CAUSE_BAD_OPCODE, OPCODES },
        { { STACK_DEPTH, STACK_ADD },
          0,
          STACK_CAUSE_DATA_UNDERFLOW,
          STACK_ADD },
        { { STACK_RET }, 0, STACK_CAUSE_RETURN_UNDERFLOW, STACK_RET },
        { { STACK_GETA, STACK_JUMP },
          LOWER,
          STACK_CAUSE_DATA_OVERFLOW,
          STACK_GETA },
        { { STACK_CALL }, LOWER, STACK_CAUSE_RETURN_OVERFLOW, STACK_CALL },
        { { STACK_JUMP }, TRAP_PC, STACK_CAUSE_FETCH, STACK_NEXT },
        { { STACK_JUMP }, UPPER - 6, STACK_CAUSE_FETCH, STACK_NEXT },
    };

    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        enter_user();
        PUT(LOWER, word_of(cases[i].opcodes), cases[i].operand);
        assert_trap(cases[i].cause, cases[i].culprit);
        assert_in_range(cpu->registers.data_depth, 2, STACK_USER_DEPTH + 2);
    }
}

static void every_byte_of_an_access_has_to_be_in_bounds(void **state)
{
    for (unsigned opcode = STACK_LOAD1; opcode <= STACK_STORE; opcode++) {
        uint64_t last = UPPER + 1 - (1U << (opcode & 3));
        const uint64_t addresses[] = { LOWER,    last, LOWER - 1,
                                       last + 1, -1,   STACK_DOORBELL };

        for (size_t i = 0; i < LENGTH_OF(addresses); i++) {
            enter_user();
            PUT(LOWER,
                WORD(STACK_LIT, STACK_DUP, STACK_SETA, opcode, STACK_RTU),
                addresses[i]);
            if (i < 2) {
                assert_trap(STACK_CAUSE_SYSTEM_CALL, STACK_RTU);
            } else {
                assert_trap(STACK_CAUSE_ACCESS, opcode);
                assert_int_equal(cpu->registers.data_depth, 3);
            }
        }
    }
}

/* A hostile supervisor */

static void a_supervisors_own_fault_shuts_the_core_down(void **state)
{
    static const uint64_t nowhere[] = {
        STACK_MIN_SCRATCHPAD - 7,
        STACK_DTU - 1,
        STACK_CYCLES,
        -1,
        STACK_DTU + sizeof(DtuRegisters) - 7,
    };

    for (size_t i = 0; i < LENGTH_OF(nowhere); i++) {
        create();
        PUT(STACK_SUPERVISOR,
            WORD(STACK_LIT, STACK_DUP, STACK_SETA, STACK_STORE), nowhere[i]);
        assert_int_equal(stack_core_run(core, LONG_ENOUGH), 5);
        assert_false(stack_core_is_awake(core));
        assert_int_equal(events(), DTU_EVENT_CRASHED);
    }
}

static void a_supervisor_that_spins_still_gives_up_the_pe(void **state)
{
    create();
    PUT(STACK_SUPERVISOR, WORD(STACK_JUMP), STACK_SUPERVISOR);
    assert_int_equal(stack_core_run(core, LONG_ENOUGH), LONG_ENOUGH);
    guest_suspend(guest);
    guest_resume(guest, pes[0]->twin);
    assert_int_equal(stack_core_state(&guest->pe->core)->registers.cycles,
                     LONG_ENOUGH);
}

static void a_run_gives_the_dtu_one_command_at_most(void **state)
{
    create();
    PUT(STACK_SUPERVISOR,
        WORD(STACK_LIT, STACK_SETA, STACK_LIT, STACK_STORE, STACK_JUMP),
        STACK_DOORBELL, DTU_CLOCK, STACK_SUPERVISOR);
    assert_int_equal(stack_core_run(core, LONG_ENOUGH), 4);
    assert_int_equal(stack_core_run(core, LONG_ENOUGH), 7);
}

/* It leans to the edges of memory, to the devices and to DTU commands. */
static uint64_t random_value(void)
{
    static const uint64_t places[] = {
        8,
        STACK_SUPERVISOR + 8,
        STACK_MIN_SCRATCHPAD,
        STACK_DTU + 8,
        STACK_DTU + sizeof(DtuRegisters),
        STACK_DOORBELL + 8,
        0,
    };

    switch (random_below(4)) {
    case 0:
        return STACK_DOORBELL;
    case 1:
        return random_below(32) | random_below(3) << DTU_ENDPOINT_SHIFT |
               random_below(8) * DTU_NO_STALL;
    default:
        return places[random_below(LENGTH_OF(places))] + random_below(17) - 8;
    }
}

/* Any state of the registers is one that a supervisor can bring about. */
static void scramble(void)
{
    StackRegisters *registers = &cpu->registers;

    *registers = (StackRegisters){
        .pc = random_value(),
        .a = random_value(),
        .ub = UINT64_MAX,
        .tpc = random_value(),
        .mode = random_below(2) ? STACK_MODE_USER : STACK_MODE_SUPERVISOR,
        .data_depth = random_below(STACK_FULL_DEPTH + 1),
        .return_depth = random_below(STACK_FULL_DEPTH + 1),
    };
    for (unsigned i = 0; i < STACK_CELL; i++) {
        registers->ir = registers->ir << 8 | random_below(OPCODES + 1);
    }
    for (unsigned i = 1; i <= min_u64(registers->data_depth, 4); i++) {
        cpu->data[registers->data_depth - i] = random_value();
    }
}

/* The sanitizers watch over the host's memory. */
static void random_code_reaches_only_its_own_pe(void **state)
{
    const uint8_t *beyond;

    create();
    beyond = core->dtu->state.cu + sizeof(StackState);
    random_seed(seed_or(0));
    for (unsigned round = 0; round < 100000; round++) {
        scramble();
        assert_in_range(stack_core_run(core, 50), 1, 51);
        assert_in_range(cpu->registers.data_depth, 0, STACK_FULL_DEPTH);
        assert_in_range(cpu->registers.return_depth, 0, STACK_FULL_DEPTH);
        assert_int_equal(word_of(beyond), 0);
        guest_start(guest);
    }
    assert_int_equal(dram->changes, 0);
    assert_int_equal(pes[0]->twin->element->changes, 0);
    guest_end(guest);
}

int main(void)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_computation_gives_its_result),
        cmocka_unit_test(a_trap_takes_two_cycles_and_rtu_is_its_reverse),
        cmocka_unit_test(each_fault_traps_with_its_cause_and_its_opcode),
        cmocka_unit_test(every_byte_of_an_access_has_to_be_in_bounds),
        cmocka_unit_test(a_supervisors_own_fault_shuts_the_core_down),
        cmocka_unit_test(a_supervisor_that_spins_still_gives_up_the_pe),
        cmocka_unit_test(a_run_gives_the_dtu_one_command_at_most),
        cmocka_unit_test(random_code_reaches_only_its_own_pe),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
