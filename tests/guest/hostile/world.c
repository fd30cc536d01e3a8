/*
 * The attacker's own page tables, segments and gates
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/hostile/world.h"

#include <string.h>

#include "tests/guest/ring0.h"
#include "util/doorbell.h"
#include "util/x86.h"

#define ENTRIES 512
#define ADDRESS_BITS 0x000ffffffffff000ULL
#define FOR_RING0 (X86_PAGE_PRESENT | X86_PAGE_WRITABLE)
#define FOR_ALL (FOR_RING0 | X86_PAGE_USER)
#define DOORBELL (LAYOUT_DTU_PROGRAM + LAYOUT_DTU_DOORBELL_OFFSET)
#define NOTHING 0xfee00000 /* where a PC has its APIC */
#define INT3 0xcc
#define FIXED_SEGMENTS 11

typedef uint64_t Table[ENTRIES];

typedef struct Crossing {
    uint64_t registers[GENERAL_REGISTERS];
    uint64_t rip, cs, flags, rsp, ss;
    uint64_t root;
    TablePointer segments;
    TablePointer gates;
    uint64_t home[9];
} __attribute__((aligned(PAGE))) Crossing;

_Static_assert(offsetof(Crossing, root) == CROSSING_ROOT &&
                   offsetof(Crossing, segments) == CROSSING_SEGMENTS &&
                   offsetof(Crossing, gates) == CROSSING_GATES &&
                   offsetof(Crossing, home) == CROSSING_STACK,
               "crossing.S knows these");

Crossing world_crossing;
unsigned world_cross(void);
extern const char world_stubs[];

static struct {
    Table root, physical, gigabytes, directory, pages, program;
    uint8_t sandbox[SANDBOX_PAGES][PAGE];
    uint8_t code[PAGE];
    InterruptGate gates[256];
    uint64_t segments[WORLD_SEGMENTS];
    uint32_t task[26];
    uint64_t stack[64];
} __attribute__((aligned(PAGE))) world;

/* Nothing marks this entry as used, and a paged core cannot. */
static const Table constant_table
    __attribute__((aligned(PAGE))) = { LAYOUT_DTU_PROGRAM | FOR_ALL };

static bool is_built;
static uint64_t own_frame;
static const FloatState *floats_wanted;
static unsigned last_vector;

/* In ring 0, where the page tables show themselves */
RING0 static uint64_t frame_of(const void *address)
{
    uint64_t entry =
        (uint64_t)LAYOUT_PAGE_TABLES_SLOT << 39 | (uintptr_t)address >> 12 << 3;

    (void)*(const volatile char *)address;
    return (stage.is_paged ? *(volatile uint64_t *)entry : (uintptr_t)address) &
           ADDRESS_BITS;
}

RING0 static uint64_t random_frame(void)
{
    const uint64_t near = 4096;

    if (stage.is_paged && one_in(2)) {
        return own_frame + (dice_below(2 * near) - near) * PAGE;
    }
    return LAYOUT_DRAM_WINDOW + dice_below(DRAM_SIZE / PAGE) * PAGE;
}

RING0 static void map_program(const void *start, size_t size)
{
    for (const char *at = start; at < (const char *)start + size; at += PAGE) {
        world.program[(uintptr_t)at / PAGE % ENTRIES] =
            frame_of(at) | FOR_RING0;
    }
}

RING0 static void map_pages(void)
{
    /* Frame 0 has a boot module, which is not the attacker's. */
    const uint64_t known[] = {
        [AT_FIRST / PAGE] = frame_of(world.sandbox[0]) | FOR_ALL,
        [AT_THIRD / PAGE] = frame_of(world.sandbox[2]) | FOR_ALL,
        [AT_NOTHING / PAGE] = NOTHING | FOR_ALL,
        [AT_LAST / PAGE] = frame_of(world.sandbox[3]) | FOR_ALL,
        [AT_FOREIGN / PAGE] = LAYOUT_DRAM_WINDOW | FOR_ALL,
        [AT_DOORBELL / PAGE] = DOORBELL | FOR_ALL,
        [AT_DOORBELL / PAGE + 1] = frame_of(world.sandbox[3]) | FOR_ALL,
        [AT_ABSENT / PAGE] = 0,
    };

    for (unsigned i = 0; i < ENTRIES; i++) {
        world.pages[i] = one_in(4) ? random_frame() | FOR_ALL : ONE_OF(known);
        if (i < LENGTH_OF(known)) {
            world.pages[i] = known[i];
        }
    }
    world.pages[AT_CODE / PAGE] = frame_of(world.code) | FOR_ALL;
    world.pages[LAYOUT_DTU_PROGRAM / PAGE] = LAYOUT_DTU_PROGRAM | FOR_ALL;
}

RING0 static void map_everything(void)
{
    uint64_t *directory = world.directory;

    own_frame = frame_of(&world);
    map_pages();
    map_program(&world, sizeof(world));
    map_program(&world_crossing, PAGE);
    map_program(world_cross, PAGE);
    for (uint64_t i = 0; i < ENTRIES; i++) {
        world.root[i] = frame_of(world.gigabytes) | FOR_ALL;
        world.physical[i] = i << 30 | FOR_RING0 | X86_PAGE_LARGE;
        world.gigabytes[i] = frame_of(directory) | FOR_ALL;
        directory[i] = frame_of(world.pages) | FOR_ALL;
    }
    world.root[ALL_MEMORY >> 39] = frame_of(world.physical) | FOR_RING0;
    directory[LAYOUT_PROGRAM >> 21] = frame_of(world.program) | FOR_RING0;
    directory[UNDER_DOORBELL >> 21] = DOORBELL | FOR_ALL;
    directory[UNDER_NOTHING >> 21] = NOTHING | FOR_ALL;
    directory[UNDER_FOREIGN >> 21] = LAYOUT_DRAM_WINDOW | FOR_ALL;
    directory[UNDER_CONSTANT >> 21] = frame_of(constant_table) | FOR_ALL;
    directory[UNDER_SANDBOX >> 21] = frame_of(world.sandbox) | FOR_ALL;
    world_crossing.root = frame_of(world.root);
}

uint64_t random_descriptor(uint32_t base)
{
    uint64_t access = (dice() & 0xff) | (one_in(8) ? 0 : 0x80);
    uint64_t start = base + (one_in(2) ? 0 : dice_below(2 * PAGE));
    bool is_gate = (access & 0x14) == 0x04;

    if (one_in(8)) {
        return dice();
    }
    if (is_gate) {
        return access << 40 | dice_below(32) << 32 |
               dice_below(WORLD_SEGMENTS * 8) << 16 | dice_below(PAGE);
    }
    return (dice() & 0xff) << 48 | access << 40 | start << 16 |
           (dice() & 0xffff);
}

static void fill_segments(void)
{
    const uint64_t flat = 0x008f00000000ffff;
    const uint64_t is_32 = 1ULL << 54;
    uint64_t *segments = world.segments;

    segments[RING0_64 / 8] = X86_KERNEL_CODE_SEGMENT;
    segments[RING3_64 / 8] = X86_USER_CODE_SEGMENT;
    segments[RING0_16 / 8] = flat | 0x9bULL << 40;
    segments[RING3_16 / 8] = flat | 0xfbULL << 40;
    segments[RING0_32 / 8] = segments[RING0_16 / 8] | is_32;
    segments[RING3_32 / 8] = segments[RING3_16 / 8] | is_32;
    segments[WORLD_DATA / 8] = X86_KERNEL_DATA_SEGMENT | flat | is_32;
    segments[WORLD_USER_DATA / 8] = X86_USER_DATA_SEGMENT | flat | is_32;
    segments[WORLD_TASK / 8] =
        0x89ULL << 40 | (uintptr_t)world.task << 16 | (sizeof(world.task) - 1);
    for (unsigned i = FIXED_SEGMENTS; i < WORLD_SEGMENTS; i++) {
        segments[i] = one_in(4) ? 0 : random_descriptor(0);
    }
    world_crossing.segments =
        (TablePointer){ sizeof(world.segments) - 1, segments };
}

/* Every gate is open to ring 3, and has a stack of its own. */
static void fill_gates(void)
{
    const unsigned first_stack = 9;

    world.task[first_stack] = (uintptr_t)&world.stack[LENGTH_OF(world.stack)];
    for (unsigned i = 0; i < LENGTH_OF(world.gates); i++) {
        uint64_t stub = (uintptr_t)world_stubs +
                        min_u64(i, WORLD_STUBS - 1) * WORLD_STUB_SIZE;

        world.gates[i].low = 0xee01ULL << 32 | RING0_64 << 16 |
                             (stub & 0xffff) | (stub & 0xffff0000) << 32;
    }
    world_crossing.gates =
        (TablePointer){ sizeof(world.gates) - 1, world.gates };
}

static void build(void)
{
    if (is_built) {
        return;
    }
    CHECK((uintptr_t)(&world + 1) <= LAYOUT_PROGRAM + LAYOUT_MAP_SPAN);
    memset(&world, 0, sizeof(world)); /* which gives it frames of its own */
    fill_segments();
    fill_gates();
    ring0_run(map_everything);
    is_built = true;
}

uint8_t (*world_sandbox(void))[PAGE]
{
    build();
    return world.sandbox;
}

static uintptr_t asked_for;

RING0 static void look_up(void)
{
    asked_for = frame_of((const void *)asked_for);
}

uint64_t world_entry_for(const void *page)
{
    asked_for = (uintptr_t)page;
    ring0_run(look_up);
    return asked_for | FOR_ALL;
}

uint64_t world_random_frame(void)
{
    build();
    return random_frame();
}

RING0 static void cross_and_return(void)
{
    static const uint32_t msrs[] = { 0xc0000081, 0xc0000082, 0xc0000084,
                                     0xc0000100 };
    static FloatState floats;
    uint32_t low[LENGTH_OF(msrs)];
    uint32_t high[LENGTH_OF(msrs)];

    for (unsigned i = 0; i < LENGTH_OF(msrs); i++) {
        __asm__ volatile("rdmsr" : "=a"(low[i]), "=d"(high[i]) : "c"(msrs[i]));
    }
    __asm__ volatile("fxsave64 %0" : "=m"(floats));
    if (floats_wanted) {
        __asm__ volatile("fxrstor64 %0" : : "m"(*floats_wanted));
    }
    last_vector = world_cross();
    __asm__ volatile("fxrstor64 %0" : : "m"(floats));
    for (unsigned i = 0; i < LENGTH_OF(msrs); i++) {
        __asm__ volatile("wrmsr" : : "a"(low[i]), "d"(high[i]), "c"(msrs[i]));
    }

    /* The code may have rung, and the interrupt was meant for the helper. */
    doorbell_ring(DTU_PROGRAM_REGISTERS, DTU_ABORT_HARD);
    if (last_vector == DTU_INTERRUPT_VECTOR) {
        __asm__ volatile("int %0" : : "i"(DTU_INTERRUPT_VECTOR) : "memory");
    }
}

unsigned world_run(Trial *trial)
{
    Crossing *crossing = &world_crossing;

    build();
    memset(world.code, INT3, sizeof(world.code));
    memcpy(world.code + trial->offset, trial->code,
           min_u64(trial->size, PAGE - trial->offset));
    world.pages[AT_CODE / PAGE + 1] = world.pages[trial->next_page / PAGE];
    memcpy(crossing->registers, trial->registers, sizeof(trial->registers));
    world.pages[ENTRIES - 1] =
        world.pages[(trial->is_at_edge ? AT_CODE : AT_FIRST) / PAGE];
    crossing->rip =
        (trial->is_at_edge ? trial->edge - PAGE : AT_CODE) + trial->offset;
    crossing->cs = trial->mode;
    crossing->flags = trial->flags;
    crossing->rsp = trial->registers[RSP];
    crossing->ss = trial->mode & 3 ? WORLD_USER_DATA : WORLD_DATA;
    floats_wanted = trial->floats;

    dtu_set_timer(trial->time_limit);
    ring0_run(cross_and_return);
    dtu_set_timer(0);
    trial->registers[RAX] = crossing->registers[RAX];
    return last_vector;
}
