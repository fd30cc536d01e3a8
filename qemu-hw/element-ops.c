/*
 * What a DTU asks of its element: memory, packets, signals to the CU, the clock
 *
 * Packets cross the interconnect by C calls and not through the memory API: no
 * address space leads from one element to another, so a core has no way out but
 * its DTU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/log.h"

#include "contexts.h"
#include "element.h"
#include "guest-errors.h"
#include "memory/memory.h"
#include "observe.h"
#include "scheduler/noise.h"
#include "semaphores/device.h"
#include "trace.h"

bool skerry_has_counters = true;

NotifierList skerry_packet_observers;
NotifierList skerry_note_observers;
NotifierList skerry_command_observers;

static SkerryElement *element_of(Dtu *dtu)
{
    return dtu->owner;
}

static SkerryElementClass *class_of(Dtu *dtu)
{
    return (SkerryElementClass *)OBJECT(element_of(dtu))->class;
}

static const void *op_view(Dtu *dtu, uint64_t address)
{
    return element_of(dtu)->backing->bytes + dtu->base + address;
}

static void op_store(Dtu *dtu, uint64_t address, const void *data,
                     uint64_t size)
{
    skerry_element_store(element_of(dtu)->backing, dtu->base + address, data,
                         size);
}

static void op_clear(Dtu *dtu, uint64_t address, uint64_t size)
{
    skerry_element_clear(element_of(dtu)->backing, dtu->base + address, size);
}

static void op_move(Dtu *to, Dtu *from)
{
    skerry_element_move(element_of(to), to->base, element_of(from), from->base,
                        from->memory_size);
}

static Dtu *op_context(Dtu *dtu, unsigned element)
{
    return skerry_context(element);
}

static const char *const packet_names[] = {
    [DTU_PACKET_MESSAGE] = "message",
    [DTU_PACKET_REPLY] = "reply",
    [DTU_PACKET_READ] = "read",
    [DTU_PACKET_WRITE] = "write",
    [DTU_PACKET_CLEAR] = "clear",
    [DTU_PACKET_EXTERNAL] = "external",
    [DTU_PACKET_RESUME] = "resume",
    [DTU_PACKET_ATTENTION] = "attention",
    [DTU_PACKET_UP] = "up",
    [DTU_PACKET_DOWN] = "down",
    [DTU_PACKET_WITHDRAW] = "withdraw",
    [DTU_PACKET_MOVED] = "moved",
};

static Status op_transmit(Dtu *dtu, DtuPacket *packet)
{
    Dtu *target = skerry_dtu_at(packet->element);
    Status status = ERR_NO_ELEMENT;

    if (target) {
        status = dtu_receive(target, packet);
    } else if (packet->element == SEMAPHORE_UNIT_ELEMENT) {
        status = semaphore_unit_receive(skerry_semaphore_unit(), packet);
    }
    if (unlikely(!QLIST_EMPTY(&skerry_packet_observers.notifiers))) {
        notifier_list_notify(&skerry_packet_observers,
                             &(ObservedPacket){ dtu, target, packet, status });
    }
    if (trace_event_get_state_backends(TRACE_DTU_PACKET)) {
        trace_dtu_packet(dtu->element, packet->element,
                         packet_names[packet->type], packet->size,
                         status_text(status));
    }
    return status;
}

/* All links lead to one card, so what they have in common is not crossed. */
static uint64_t link_time(const SkerryElement *from, const SkerryElement *to)
{
    uint64_t other = to ? to->link_delay : 0;

    return MAX(from->link_delay, other) - MIN(from->link_delay, other);
}

static uint64_t op_latency(Dtu *dtu, unsigned peer)
{
    if (!skerry_is_seeded() || !class_of(dtu)->has_latency) {
        return 0;
    }
    return noise_latency() + link_time(element_of(dtu), skerry_element(peer));
}

static uint64_t op_packet_size(Dtu *dtu, uint64_t remaining)
{
    return noise_packet_size(remaining);
}

static void op_start(Dtu *dtu, const CuStart *start)
{
    trace_dtu_start(dtu->element, dtu->state.vpe, start->entry);
    if (class_of(dtu)->start) {
        class_of(dtu)->start(element_of(dtu), start);
    }
}

static void op_stop(Dtu *dtu)
{
    if (class_of(dtu)->stop) {
        class_of(dtu)->stop(element_of(dtu));
    }
}

static void op_keep(Dtu *dtu)
{
    class_of(dtu)->keep(element_of(dtu));
}

static void op_resume(Dtu *dtu)
{
    class_of(dtu)->resume(element_of(dtu));
}

static void op_stall(Dtu *dtu, bool stalled)
{
    if (class_of(dtu)->stall) {
        class_of(dtu)->stall(element_of(dtu), stalled);
    }
}

static void op_interrupt(Dtu *dtu, bool raised)
{
    trace_dtu_interrupt(dtu->element, dtu->state.causes);
    if (class_of(dtu)->interrupt) {
        class_of(dtu)->interrupt(element_of(dtu), raised);
    }
}

static void op_flush(Dtu *dtu)
{
    if (class_of(dtu)->flush) {
        class_of(dtu)->flush(element_of(dtu));
    }
}

static void op_wipe(Dtu *dtu)
{
    if (class_of(dtu)->wipe) {
        class_of(dtu)->wipe(element_of(dtu));
    }
}

static uint64_t op_time_run(Dtu *dtu)
{
    return class_of(dtu)->time_run ? class_of(dtu)->time_run(element_of(dtu))
                                   : DTU_NEVER;
}

static bool op_has_counters(Dtu *dtu)
{
    return skerry_has_counters;
}

static void op_count_instructions(Dtu *dtu, bool is_on)
{
    if (class_of(dtu)->count_instructions) {
        class_of(dtu)->count_instructions(element_of(dtu), is_on);
    }
}

static void op_take_instructions(Dtu *dtu, PerfCounters *executed)
{
    if (class_of(dtu)->take_instructions) {
        class_of(dtu)->take_instructions(element_of(dtu), executed);
    }
}

static uint64_t op_now(Dtu *dtu)
{
    return skerry_now();
}

static uint64_t op_epoch(Dtu *dtu)
{
    return skerry_epoch();
}

static void op_set_alarm(Dtu *dtu, uint64_t when)
{
    /* ALARM_AT_ONCE is left to the host port, which has to come first. */
    alarm_set(&element_of(dtu)->alarm,
              when < ALARM_HORIZON ? MAX(when, 1) : ALARM_OFF);
}

#define COMMAND_NAME_CASE(NAME, name, number, reads, text) \
    case DTU_##NAME:                                       \
        return #NAME;

const char *skerry_command_name(DtuOpcode opcode)
{
    switch (opcode) {
        DTU_COMMANDS(COMMAND_NAME_CASE)
    }
    return "?";
}

static void op_completed(Dtu *dtu, DtuSet set, DtuOpcode opcode, Status status)
{
    const DtuCommand *command = &dtu->state.commands[set];

    if (unlikely(opcode == DTU_NOTE)) {
        notifier_list_notify(
            &skerry_note_observers,
            &(ObservedNote){ dtu,
                             command->endpoint,
                             { command->address, command->size, command->offset,
                               command->reply_label } });
    }
    if (unlikely(!QLIST_EMPTY(&skerry_command_observers.notifiers))) {
        notifier_list_notify(&skerry_command_observers,
                             &(ObservedCommand){ dtu, set, status });
    }
    if (status != ERR_NONE && qemu_loglevel_mask(LOG_GUEST_ERROR)) {
        skerry_command_failed(dtu, command, status);
    }
    if (trace_event_get_state_backends(TRACE_DTU_COMPLETED)) {
        trace_dtu_completed(dtu->element, set, skerry_command_name(opcode),
                            command->endpoint, status_text(status));
    }
}

const DtuOps skerry_element_ops = {
    .view = op_view,
    .store = op_store,
    .clear = op_clear,
    .move = op_move,
    .context = op_context,
    .transmit = op_transmit,
    .latency = op_latency,
    .packet_size = op_packet_size,
    .start = op_start,
    .stop = op_stop,
    .keep = op_keep,
    .resume = op_resume,
    .stall = op_stall,
    .interrupt = op_interrupt,
    .flush = op_flush,
    .wipe = op_wipe,
    .time_run = op_time_run,
    .has_counters = op_has_counters,
    .count_instructions = op_count_instructions,
    .take_instructions = op_take_instructions,
    .now = op_now,
    .epoch = op_epoch,
    .set_alarm = op_set_alarm,
    .completed = op_completed,
};
