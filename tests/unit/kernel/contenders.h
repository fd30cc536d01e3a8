/*
 * VPEs that compete for the cores, and the time that passes meanwhile
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_KERNEL_CONTENDERS_H
#define TESTS_UNIT_KERNEL_CONTENDERS_H

#include "calls.h"
#include "kernel/pe.h"
#include "kernel/settings.h"
#include "kernel/vpe.h"

/* PE 8 is a group of its own, and the others but init's form one of six. */
#define LONE CORES
#define GROUP 2
#define GROUP_SIZE (CORES - 2)

#define LOW 4
#define MIDDLE 10
#define HIGH 20

typedef struct Child {
    Selector selector;
    uint32_t id;
} Child;

static Selector next_selector;

static inline int set_up(void **state)
{
    machine_boot_board(&(Board){ .swap = SWAP_SIZE });
    next_selector = SEL;
    return 0;
}

static inline Child create_of_kind(PeKind kind, uint64_t group, uint64_t pe,
                                   unsigned priority)
{
    Child child = { .selector = next_selector };

    next_selector += 2;
    assert_ok(CALL(init, CREATE_VPE, CreateVpe, child.selector,
                   child.selector + 1, SEL_QUOTA, 1U << kind, group, pe));
    child.id = reply.vpe.id;
    assert_ok(CALL(init, SET_PRIORITY, SetPriority, child.selector, priority));
    return child;
}

static inline Child create(uint64_t group, uint64_t pe, unsigned priority)
{
    return create_of_kind(PE_SPM, group, pe, priority);
}

static inline Child start(Child child)
{
    assert_ok(CALL(init, START_VPE, StartVpe, child.selector, 0));
    return child;
}

static inline Child start_alone(unsigned priority)
{
    return start(create(LONE, PE_ANY, priority));
}

static inline Core *core_of(Child child)
{
    return rig_find(vpe_find(child.id)->element);
}

static inline bool runs(Child child)
{
    return !vpe_is_suspended(vpe_find(child.id));
}

static inline ScheduleInfo inspect(Child child)
{
    assert_ok(CALL(init, INSPECT_SCHEDULE, InspectSchedule, child.selector));
    return reply.schedule;
}

static inline void pass(uint64_t time)
{
    uint64_t end = rig.now + time;

    machine_settle();
    while (rig_next_alarm() <= end) {
        assert_true(rig_tick());
        machine_settle();
    }
    rig.now = end;
}

static inline void pass_slice(void)
{
    pass(32 * settings.slice);
}

static inline void fall_asleep(Child child, uint64_t timeout)
{
    core_of(child)->registers[DTU_SET_PROGRAM] =
        (DtuRegisters){ .timeout = timeout };
    assert_status(rig_run(core_of(child), DTU_SET_PROGRAM, DTU_SLEEP, 0),
                  ERR_BUSY);
}

#define CASE(name) cmocka_unit_test_setup(name, set_up)

#endif
