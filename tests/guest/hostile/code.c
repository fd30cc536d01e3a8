/*
 * Random bytes as code, in every mode of the core
 *
 * Most are shaped like instructions, and most registers hold addresses or
 * selectors that lead somewhere, so that the code gets past the first checks.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/guest/hostile/legacy.h"
#include "tests/guest/hostile/world.h"

#define LONGEST_INSTRUCTION 16
#define FLAG_INTERRUPTS 0x200
#define FLAG_VIRTUAL_8086 0x20000
#define ARITHMETIC_FLAGS 0xcd5
#define ALL_FLAGS 0x3d7fd5 /* but for virtual 8086 */

static uint8_t *put_opcode(uint8_t *at)
{
    /* Segments, far transfers, ports and flags; and tables, CRs and MSRs */
    static const uint8_t far[] = { 0x07, 0x17, 0x8e, 0x9a, 0x9d, 0xc4, 0xc5,
                                   0xca, 0xcb, 0xcd, 0xcf, 0xea, 0xee, 0xff };
    static const uint8_t system[] = { 0x00, 0x00, 0x01, 0x02, 0x03, 0x05,
                                      0x07, 0x20, 0x21, 0x23, 0x30, 0x32,
                                      0x34, 0x35, 0xae, 0xb2, 0xc7 };
    unsigned kind = dice_below(16);

    if (kind < 7) {
        *at++ = 0x0f;
    }
    if (kind == 0) {
        *at++ = one_in(2) ? 0x38 : 0x3a;
    }
    if (kind == 1 || kind == 7) {
        *at++ = kind == 1 ? ONE_OF(system) : ONE_OF(far);
    } else {
        *at++ = kind > 13 ? 0xd8 + dice_below(8) /* the x87 */ : dice();
    }
    return at;
}

static uint8_t *put_instruction(uint8_t *at, bool is_64)
{
    static const uint8_t prefixes[] = { 0x66, 0x66, 0x67, 0xf0, 0xf2, 0xf3,
                                        0xf3, 0x26, 0x2e, 0x36, 0x64 };

    for (unsigned i = 0; i < 4 && one_in(3); i++) {
        *at++ = ONE_OF(prefixes);
    }
    if (is_64 && one_in(3)) {
        *at++ = 0x40 + dice_below(16);
    }
    at = put_opcode(at);
    *at++ = dice();
    for (unsigned i = dice_below(2) * dice_below(7); i > 0; i--) {
        *at++ = one_in(2) ? 0 : dice();
    }
    return at;
}

/* Returns how much of the room it has filled. */
static size_t put_code(uint8_t *code, size_t room, bool is_64)
{
    uint8_t *at = code;

    if (one_in(8)) {
        dice_fill(code, room);
        return room;
    }
    do {
        at = put_instruction(at, is_64);
    } while (at + LONGEST_INSTRUCTION <= code + room && !one_in(3));
    return at - code;
}

static uint64_t random_operand(void)
{
    static const uint64_t bases[] = {
        0,
        0,
        0,
        UNDER_DOORBELL,
        UNDER_CONSTANT,
        UNDER_SANDBOX,
        1ULL << 32,
        1ULL << 47,
        1ULL << 63,
        0xc0000080,
    };

    switch (dice_below(8)) {
    case 0:
        return dice();
    case 1:
        return (uint64_t)((int64_t)dice() >> dice_below(64));
    case 2:
    case 3:
        return dice_below(WORLD_SEGMENTS * 8);
    case 4:
        return dice_below(AT_CODE) & ~15ULL;
    case 5:
        return ONE_OF(bases) + dice_below(32) - 16;
    default: /* just before the end of a page */
        return ONE_OF(bases) + dice_below(10) * PAGE -
               dice_below(one_in(2) ? 16 : 512);
    }
}

static void choose_floats(FloatState *floats)
{
    static const uint64_t exponents[] = {
        0, 1, 0x3fff, 0x403e, 0x7ffe, 0x7fff
    };
    static const uint64_t fractions[] = { 0, 1, 1ULL << 63, 3ULL << 62, ~0ULL };

    dice_fill(floats, offsetof(FloatState, stack));
    floats->mxcsr &= UINT16_MAX;
    floats->control |= one_in(8) ? 0 : 0x3f; /* masks the exceptions */
    floats->status &= one_in(8) ? UINT16_MAX : 0x7f00;
    for (unsigned i = 0; i < LENGTH_OF(floats->stack); i++) {
        floats->stack[i][0] = one_in(2) ? dice() : ONE_OF(fractions);
        floats->stack[i][1] =
            one_in(4) ? dice() : ONE_OF(exponents) | dice_below(2) << 15;
        floats->sse[i][0] = one_in(2) ? dice() : ONE_OF(fractions);
        floats->sse[i][1] = dice();
    }
}

static uint64_t random_flags(void)
{
    return dice() & (one_in(8) ? ALL_FLAGS : ARITHMETIC_FLAGS);
}

static void renew_sandbox(void)
{
    uint64_t *words = (uint64_t *)world_sandbox();

    search_loot(words, SANDBOX_PAGES * PAGE);
    for (size_t i = 0; i < SANDBOX_PAGES * PAGE / sizeof(*words); i++) {
        words[i] = random_operand();
    }
}

static void run_in_long_mode(void)
{
    static const Mode modes[] = { RING0_64, RING0_64, RING0_64, RING3_64,
                                  RING0_32, RING3_32, RING0_16, RING3_16 };
    static const uint64_t edges[] = { 0, 1ULL << 32, 1ULL << 47 };
    static FloatState floats;
    static unsigned runs;
    uint8_t code[3 * LONGEST_INSTRUCTION];
    Trial trial = {
        .code = code,
        .offset = one_in(8) ? PAGE - 1 - dice_below(LONGEST_INSTRUCTION) : 256,
        .next_page = dice_below(AT_CODE),
        .is_at_edge = one_in(8),
        .mode = ONE_OF(modes),
        .flags = random_flags() | FLAG_INTERRUPTS,
        .time_limit = MILLISECONDS,
        .floats = &floats,
    };
    bool is_64 = trial.mode == RING0_64 || trial.mode == RING3_64;

    trial.edge = is_64 ? ONE_OF(edges) : 1ULL << 32;
    trial.size = put_code(code, sizeof(code), is_64);
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++) {
        trial.registers[i] = random_operand();
    }
    choose_floats(&floats);
    if (runs++ % 256 == 0) {
        renew_sandbox();
    }
    (void)world_run(&trial);
    search_loot(trial.registers, sizeof(uint64_t));
}

SCENE(random_code_in_long_mode_harms_nobody)
{
    siege(run_in_long_mode, 3000, "runs of code in long mode");
}

/* The older modes */

/* As POPAD and IRETD take it from the stack */
typedef struct Step {
    uint32_t registers[8];
    uint32_t eip, cs, flags, esp, ss;
    uint32_t data_segments[4];
    uint8_t code[LEGACY_STEP_SIZE - 17 * sizeof(uint32_t)];
} Step;

extern const uint8_t legacy_image[], legacy_entry[], legacy_entry_end[];

static void choose_step(Step *step, uint32_t offset, bool is_real)
{
    static const uint32_t segments[] = { LEGACY_CODE, LEGACY_CODE_16,
                                         LEGACY_USER_CODE };
    bool is_8086 = is_real || one_in(4);

    for (unsigned i = 0; i < LENGTH_OF(step->registers); i++) {
        step->registers[i] = one_in(2) ? random_operand() : dice_below(PAGE);
    }
    step->eip = offset + offsetof(Step, code);
    step->cs = is_8086 ? LEGACY_BASE >> 4 : ONE_OF(segments);
    step->flags = (random_flags() & ~FLAG_INTERRUPTS) |
                  (is_8086 && !is_real ? FLAG_VIRTUAL_8086 : 0);
    step->esp = offset;
    step->ss = is_8086 ? LEGACY_BASE >> 4 : LEGACY_USER_DATA;
    memset(step->code, 0xcc, sizeof(step->code));
    (void)put_code(step->code, sizeof(step->code) - 4, false);
}

/* Each begins at the handler, but for the fields that chance has spoilt. */
static void spoil(uint8_t *image, unsigned start, unsigned end, unsigned odds)
{
    for (unsigned at = start; at < end; at += sizeof(uint32_t)) {
        if (one_in(odds)) {
            *(uint32_t *)(image + at) = random_operand();
        }
    }
}

static void choose_tables(uint8_t *image, bool is_real)
{
    const uint64_t task_gate = 0xe5ULL << 40;
    const uint64_t interrupt_gate =
        0xeeULL << 40 | LEGACY_CODE << 16 | LEGACY_HANDLER;
    uint64_t *segments = (uint64_t *)(image + LEGACY_SEGMENTS);
    uint64_t *gates = (uint64_t *)(image + LEGACY_GATES);

    for (unsigned i = LEGACY_FREE / 8; i < WORLD_SEGMENTS; i++) {
        segments[i] = random_descriptor(LEGACY_BASE);
    }
    for (unsigned i = 0; i < LEGACY_GATE_COUNT; i++) {
        if (is_real) {
            gates[i] =
                (LEGACY_BASE << 12 | LEGACY_REAL_HANDLER) * 0x100000001ULL;
        } else if (one_in(12)) {
            gates[i] = one_in(2) ? task_gate | LEGACY_OTHER_TASK << 16
                                 : random_descriptor(LEGACY_BASE);
        } else {
            gates[i] = interrupt_gate;
        }
    }
    spoil(image, LEGACY_TASKS, LEGACY_HANDLER, 24);
}

static void run_in_an_older_mode(void)
{
    static const uint32_t control[] = { 0x10, 0x11, 0x11, 0x80000011 };
    uint8_t *image = world_sandbox()[0];
    Trial trial = TRIAL(legacy_entry);
    bool is_real;

    trial.mode = RING0_32;
    trial.registers[RBX] = ONE_OF(control); /* for CR0 */
    is_real = !(trial.registers[RBX] & 1);
    memcpy(image, legacy_image, LEGACY_STEPS);
    choose_tables(image, is_real);
    for (uint32_t at = LEGACY_STEPS; at + sizeof(Step) <= PAGE;
         at += sizeof(Step)) {
        choose_step((Step *)(image + at), at, is_real);
    }
    (void)world_run(&trial);
}

SCENE(random_code_in_real_and_protected_mode_harms_nobody)
{
    siege(run_in_an_older_mode, 12, "programs in the older modes");
}
