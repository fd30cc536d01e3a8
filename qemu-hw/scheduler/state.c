/*
 * Runners and alarms in the migration stream
 *
 * Each is saved by its owner, with its place in its queue, and steps back into
 * that place as it is loaded. Only a seeded run depends on the runners' order,
 * so any other may go on with or without a thread for each core.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"

#include "internal.h"

static int alarm_pre_save(void *opaque)
{
    Alarm *alarm = opaque;
    const Alarm *earlier = QTAILQ_FIRST(&scheduler.alarms);

    alarm->place = 0;
    if (!QTAILQ_IN_USE(alarm, entry)) {
        alarm->when = ALARM_OFF;
        return 0;
    }
    for (; earlier != alarm; earlier = QTAILQ_NEXT(earlier, entry)) {
        alarm->place += earlier->when == alarm->when;
    }
    return 0;
}

/* It has gone behind all that are due at the same time. */
static int alarm_post_load(void *opaque, int version)
{
    Alarm *alarm = opaque;
    Alarm *before;

    alarm_set(alarm, alarm->when);
    while (alarm->when != ALARM_OFF && (before = QTAILQ_PREV(alarm, entry)) &&
           before->when == alarm->when && before->place > alarm->place) {
        QTAILQ_REMOVE(&scheduler.alarms, alarm, entry);
        QTAILQ_INSERT_BEFORE(before, alarm, entry);
    }
    return 0;
}

static const VMStateField alarm_state_fields[] = {
    VMSTATE_UINT64(when, Alarm),
    VMSTATE_UINT32(place, Alarm),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription alarm_state = {
    .name = "skerry-alarm",
    .pre_save = alarm_pre_save,
    .post_load = alarm_post_load,
    .fields = alarm_state_fields,
};

static int runner_pre_save(void *opaque)
{
    Runner *runner = opaque;

    if (scheduler.execution->meter) {
        scheduler.execution->meter(runner);
    }
    if (skerry_is_seeded()) {
        turns_note_place(runner);
    }
    return 0;
}

static int runner_pre_load(void *opaque)
{
    runner_set_awake(opaque, false);
    return 0;
}

static int runner_post_load(void *opaque, int version)
{
    Runner *runner = opaque;

    if (skerry_is_seeded()) {
        turns_take_place(runner);
    } else if (runner->awake) {
        scheduler.execution->wake(runner);
    }
    return 0;
}

static const VMStateField runner_state_fields[] = {
    VMSTATE_BOOL(awake, Runner),
    VMSTATE_BOOL(is_metered, Runner),
    VMSTATE_UINT64(time_run, Runner),
    VMSTATE_SPARSE(place, Runner),
    VMSTATE_END_OF_LIST(),
};

const VMStateDescription runner_state = {
    .name = "skerry-runner",
    .pre_save = runner_pre_save,
    .pre_load = runner_pre_load,
    .post_load = runner_post_load,
    .fields = runner_state_fields,
};
