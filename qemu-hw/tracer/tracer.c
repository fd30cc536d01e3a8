/*
 * -device skerry-tracer: a trace port on the interconnect
 *
 * It records packets, notes, and which VPE id each PE has. It knows no names
 * and no protocols: tools/skerry/tracing/ adds those. Nothing is ever dropped,
 * so if the file is a pipe, the machine waits for its reader.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "hw/qdev-properties.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/timer.h"
#include "qemu/units.h"
#include "system/runstate.h"
#include "system/system.h"

#include "../contexts.h"
#include "../element.h"
#include "../observe.h"
#include "../pe/stack-core.h"
#include "abi/note.h"
#include "tracer.h"

#define TYPE_SKERRY_TRACER "skerry-tracer"
OBJECT_DECLARE_SIMPLE_TYPE(SkerryTracer, SKERRY_TRACER)

#define BUFFER_SIZE (32 * KiB)

/* Of the host's time. A QEMU that is killed loses at most this much. */
#define FLUSH_INTERVAL_MS 100

struct SkerryTracer {
    DeviceState parent_obj;

    char *file;
    bool messages;
    bool transfers;
    bool traps;
    bool semaphores;
    bool commands;
    bool counts;

    int fd; /* negative after a failure */
    GByteArray *buffer;
    QEMUTimer *timer;
    uint32_t occupants[BOOT_MAX_PES + 1];
    Notifier packets;
    Notifier notes;
    Notifier completions;
    Notifier stack_cores;
    Notifier exit;
};

static SkerryTracer *tracer;

static void drain_buffer(void)
{
    GByteArray *buffer = tracer->buffer;

    if (tracer->fd >= 0 &&
        qemu_write_full(tracer->fd, buffer->data, buffer->len) != buffer->len) {
        error_report("the trace ends here: %s", strerror(errno));
        close(tracer->fd);
        tracer->fd = -1;
    }
    g_byte_array_set_size(buffer, 0);
}

void tracer_write(Record *record, const void *data)
{
    record->time = skerry_now();
    g_byte_array_append(tracer->buffer, (uint8_t *)record, sizeof(*record));
    g_byte_array_append(tracer->buffer, data, record->data_size);
    if (tracer->buffer->len >= BUFFER_SIZE) {
        drain_buffer();
    }
}

/* What follows in the file has happened after all that has been counted. */
static void write_totals(void)
{
    if (tracer->counts) {
        counts_flush();
    }
    tracer_write(
        &(Record){ .type = RECORD_CLOCK, .detail = skerry_idle_time() }, NULL);
}

static bool is_from_helper(const Dtu *from, const DtuPacket *packet)
{
    const DtuCommand *command = &from->state.commands[DTU_SET_HELPER];

    return packet->type == DTU_PACKET_MESSAGE &&
           command->phase == PHASE_TRANSFERRING &&
           command->endpoint == packet->sender.send_endpoint;
}

static Record record_of(const ObservedPacket *seen, RecordType type)
{
    const Dtu *from = seen->from;
    const Dtu *to = seen->to;

    return (Record){
        .type = type,
        .size = seen->packet->size,
        .vpe = from->state.vpe,
        .pe = from->element,
        .peer_vpe = to->state.vpe,
        .peer_pe = to->element,
        .status = seen->status,
        .flags = (from->context ? RECORD_FROM_CONTEXT : 0) |
                 (to->context ? RECORD_TO_CONTEXT : 0) |
                 (from->state.privileged ? RECORD_FROM_PRIVILEGED : 0) |
                 (to->state.privileged ? RECORD_TO_PRIVILEGED : 0) |
                 (is_from_helper(from, seen->packet) ? RECORD_FROM_HELPER : 0),
    };
}

static void take_packet(Record *record, bool is_wanted, const void *data)
{
    if (tracer->counts && record->status == ERR_NONE) {
        counts_add_packet(record);
    }
    if (is_wanted) {
        tracer_write(record, data);
    }
}

static void observe_message(const ObservedPacket *seen, RecordType type)
{
    const DtuPacket *packet = seen->packet;
    Record record = record_of(seen, type);

    record.data_size = MIN(packet->size, RECORD_MAX_DATA);
    if (type == RECORD_REPLY) {
        record.detail = packet->value;
    } else if (seen->status == ERR_NONE) {
        record.detail =
            message_id(packet->endpoint,
                       seen->to->state.endpoints[packet->endpoint].last_unread);
    }
    take_packet(&record, tracer->messages, packet->data);
}

static void observe_access(const ObservedPacket *seen, RecordType type)
{
    Record record = record_of(seen, type);

    record.detail = seen->packet->address;
    take_packet(&record, tracer->transfers, NULL);
}

static void observe_semaphore(const ObservedPacket *seen)
{
    const DtuPacket *packet = seen->packet;
    Record record = {
        .detail = packet->address,
        .vpe = seen->from->state.vpe,
        .pe = seen->from->element,
        .status = seen->status,
        .flags = seen->from->context ? RECORD_FROM_CONTEXT : 0,
    };

    if (packet->type == DTU_PACKET_UP) {
        record.type = RECORD_UP;
        record.peer_vpe = packet->value;
    } else if (packet->type == DTU_PACKET_DOWN) {
        record.type = packet->value ? RECORD_WAIT : RECORD_DOWN;
    } else if (packet->type == DTU_PACKET_WITHDRAW) {
        record.type = RECORD_WITHDRAW;
    } else {
        return;
    }
    tracer_write(&record, NULL);
}

static void write_move(RecordType type, unsigned pe, uint32_t vpe,
                       ExternalOpcode cause)
{
    if (vpe != VPE_ID_NONE) {
        tracer_write(
            &(Record){ .type = type, .pe = pe, .vpe = vpe, .detail = cause },
            NULL);
    }
}

static void observe_banking(const Dtu *core, const DtuExternal *request)
{
    bool is_spill = request->opcode == EXTERNAL_SPILL;
    const Dtu *holder = skerry_context(
        is_spill ? request->banking.context
                 : dtu_bank_element(core->element, request->banking.bank));

    tracer_write(&(Record){ .type = is_spill ? RECORD_SPILL : RECORD_FILL,
                            .pe = core->element,
                            .vpe = holder->state.vpe,
                            .detail = request->banking.bank },
                 NULL);
}

/* Only an external command can give a PE another VPE. */
static void observe_external(const Dtu *to, const DtuExternal *request)
{
    uint32_t *occupant = &tracer->occupants[to->element];

    if (request->opcode == EXTERNAL_SPILL || request->opcode == EXTERNAL_FILL) {
        observe_banking(to, request);
    }
    if (to->context || *occupant == to->state.vpe) {
        return;
    }
    if (tracer->counts && *occupant != VPE_ID_NONE &&
        (request->opcode == EXTERNAL_SAVE ||
         request->opcode == EXTERNAL_SELECT)) {
        counts_add_save(to->element, *occupant);
    }
    write_move(RECORD_DEPARTURE, to->element, *occupant, request->opcode);
    *occupant = to->state.vpe;
    write_move(RECORD_ARRIVAL, to->element, *occupant, request->opcode);
}

static void observe_packet(Notifier *notifier, void *data)
{
    const ObservedPacket *seen = data;

    if (seen->packet->element == SEMAPHORE_UNIT_ELEMENT && tracer->semaphores) {
        observe_semaphore(seen);
    }
    /* Such a packet has had no effect, and may be sent again. */
    if (!seen->to || seen->status == ERR_BUSY ||
        seen->status == ERR_WRONG_VPE) {
        return;
    }
    switch (seen->packet->type) {
    case DTU_PACKET_MESSAGE:
        observe_message(seen, RECORD_MESSAGE);
        break;
    case DTU_PACKET_REPLY:
        observe_message(seen, RECORD_REPLY);
        break;
    case DTU_PACKET_READ:
        observe_access(seen, RECORD_READ);
        break;
    case DTU_PACKET_WRITE:
        observe_access(seen, RECORD_WRITE);
        break;
    case DTU_PACKET_CLEAR:
        observe_access(seen, RECORD_CLEAR);
        break;
    case DTU_PACKET_EXTERNAL:
        if (seen->status == ERR_NONE) {
            observe_external(seen->to, seen->packet->data);
        }
        break;
    default:
        break;
    }
}

static void observe_note(Notifier *notifier, void *data)
{
    const ObservedNote *note = data;
    const Dtu *from = note->from;
    Record record = {
        .type = RECORD_NOTE,
        .detail = note->kind,
        .vpe = from->state.vpe,
        .pe = from->element,
        .flags = from->state.privileged ? RECORD_FROM_PRIVILEGED : 0,
        .data_size = sizeof(note->words),
    };

    write_totals();
    tracer_write(&record, note->words);
    if (note->kind == NOTE_REGION_END) {
        drain_buffer(); /* The reader may be waiting for its counts. */
    }
}

static void observe_command(Notifier *notifier, void *data)
{
    const ObservedCommand *seen = data;
    const Dtu *dtu = seen->at;
    const DtuCommand *command = &dtu->state.commands[seen->set];
    Record record = {
        .type = RECORD_COMMAND,
        .detail = command->opcode | command->endpoint << DTU_ENDPOINT_SHIFT,
        .vpe = dtu->state.vpe,
        .pe = dtu->element,
        .status = seen->status,
        .flags = (dtu->context ? RECORD_FROM_CONTEXT : 0) |
                 (seen->set == DTU_SET_HELPER ? RECORD_FROM_HELPER : 0),
    };

    tracer_write(&record, NULL);
}

static void observe_trap(Notifier *notifier, void *data)
{
    const StackCore *core = data;
    const StackState *state = stack_core_state(core);
    unsigned depth = state->registers.data_depth;
    Record record = {
        .type = RECORD_TRAP,
        .detail = depth > 0 ? state->data[depth - 1] : 0,
        .vpe = core->dtu->state.vpe,
        .pe = core->dtu->element,
        .data_size = sizeof(state->registers),
    };

    tracer_write(&record, &state->registers);
}

static void tracer_exits(Notifier *notifier, void *unused)
{
    write_totals();
    drain_buffer();
}

static void tracer_timer_rings(void *unused)
{
    write_totals();
    drain_buffer();
    timer_mod(tracer->timer,
              qemu_clock_get_ms(QEMU_CLOCK_REALTIME) + FLUSH_INTERVAL_MS);
}

/*
 * When the machine first runs, from power-on or from a snapshot. Its last
 * element is the DRAM.
 */
static void tracer_start(void *unused, bool is_running, RunState state)
{
    if (!is_running || timer_pending(tracer->timer)) {
        return;
    }
    for (unsigned pe = 0; pe + 1 < skerry_element_count(); pe++) {
        tracer_write(&(Record){ .type = RECORD_PE,
                                .pe = pe,
                                .data_size = sizeof(PeDescription) },
                     &skerry_element(pe)->description);
    }
    for (unsigned pe = 0; pe + 1 < skerry_element_count(); pe++) {
        tracer->occupants[pe] = skerry_element(pe)->dtu->state.vpe;
        write_move(RECORD_ARRIVAL, pe, tracer->occupants[pe], EXTERNAL_RESTORE);
    }
    counts_begin();
    write_totals();
    timer_mod(tracer->timer, 0);
}

static void tracer_realize(DeviceState *device, Error **errp)
{
    if (tracer || !SKERRY_TRACER(device)->file) {
        error_setg(errp, "there can be only one tracer, and it needs a file");
        return;
    }
    tracer = SKERRY_TRACER(device);
    tracer->fd = qemu_create(tracer->file, O_WRONLY | O_TRUNC, 0600, errp);
    if (tracer->fd < 0) {
        return;
    }
    tracer->buffer = g_byte_array_new();
    tracer->timer = timer_new_ms(QEMU_CLOCK_REALTIME, tracer_timer_rings, NULL);
    if (tracer->counts) {
        counts_init();
    }
    tracer->packets.notify = observe_packet;
    notifier_list_add(&skerry_packet_observers, &tracer->packets);
    tracer->notes.notify = observe_note;
    notifier_list_add(&skerry_note_observers, &tracer->notes);
    if (tracer->commands) {
        tracer->completions.notify = observe_command;
        notifier_list_add(&skerry_command_observers, &tracer->completions);
    }
    if (tracer->traps) {
        tracer->stack_cores.notify = observe_trap;
        notifier_list_add(&skerry_trap_observers, &tracer->stack_cores);
    }
    tracer->exit.notify = tracer_exits;
    qemu_add_exit_notifier(&tracer->exit);
    qemu_add_vm_change_state_handler(tracer_start, NULL);
}

static const Property tracer_properties[] = {
    DEFINE_PROP_STRING("file", SkerryTracer, file),
    DEFINE_PROP_BOOL("messages", SkerryTracer, messages, false),
    DEFINE_PROP_BOOL("transfers", SkerryTracer, transfers, false),
    DEFINE_PROP_BOOL("traps", SkerryTracer, traps, false),
    DEFINE_PROP_BOOL("semaphores", SkerryTracer, semaphores, false),
    DEFINE_PROP_BOOL("commands", SkerryTracer, commands, false),
    DEFINE_PROP_BOOL("counts", SkerryTracer, counts, false),
};

static void tracer_class_init(ObjectClass *class, void *data)
{
    DeviceClass *device_class = DEVICE_CLASS(class);

    device_class->desc = "Skerry's trace port";
    device_class->realize = tracer_realize;
    device_class->hotpluggable = false;
    device_class_set_props(device_class, tracer_properties);
}

static const TypeInfo tracer_types[] = { {
    .name = TYPE_SKERRY_TRACER,
    .parent = TYPE_DEVICE,
    .instance_size = sizeof(SkerryTracer),
    .class_init = tracer_class_init,
} };

DEFINE_TYPES(tracer_types)
