/*
 * The probe's run control: holding, breakpoints, watchpoints and steps
 *
 * A point is for one VPE, or for all VPEs with a tag. Just before a core runs,
 * it gets the points of the VPE that its DTU names, and no others. So they
 * follow a VPE across switches, and cost other programs at the same address
 * nothing. A VPE that has no tag yet gets the points of all tags, until it hits
 * one.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/cpu-common.h"
#include "qapi/error.h"
#include "system/cpu-timers.h"

#include "../host/port.h"
#include "../observe.h"
#include "probe.h"

/* No VPE has this id, not even the kernel's PE. */
#define NOBODY UINT32_MAX

/* Of these, all but a few have ended, and their ids do not come back. */
#define MOST_NOTED (16 * DTU_CONTEXTS)

typedef struct Point {
    uint64_t address;
    uint64_t size;
    unsigned access; /* BP_MEM_READ and BP_MEM_WRITE; none for a breakpoint */
    uint32_t tag;    /* zero if it is for `vpe` */
    uint32_t vpe;
} Point;

typedef struct Step {
    uint32_t vpe;
    bool is_alone;
    bool is_in_program; /* at `from`, and the helper is not to show */
    uint64_t from;

    /* When the core was last entered */
    bool was_in_program;
    uint64_t was_at;
} Step;

static struct {
    bool is_held;
    bool was_used; /* so that cores may still have points */
    GArray *points;
    GHashTable *tags;
    uint64_t version;
    Step step;

    uint32_t followed;
    Notifier packets;

    uint64_t note_kinds;
    GHashTable *noted;     /* VPEs; each can hold the machine only once */
    uint64_t wanted_kinds; /* but any number of times with these */
    Notifier notes;

    bool takes_snapshots;
    Notifier snapshots;
    Status *snapshot_outcome; /* NULL unless the guest has asked for one */
} control;

static const SchedulerDebugger debugger;

static SkerryCore *core_of(const Runner *runner)
{
    return container_of(runner, SkerryCore, runner);
}

static const Dtu *dtu_of(const Runner *runner)
{
    return core_of(runner)->parent_obj.dtu;
}

static bool is_in_program(CPUState *cpu)
{
    return (cpu_env(cpu)->hflags & HF_CPL_MASK) == 3;
}

static void follow(uint32_t vpe)
{
    if (control.followed != NOBODY) {
        notifier_remove(&control.packets);
    }
    if (vpe != NOBODY) {
        notifier_list_add(&skerry_packet_observers, &control.packets);
    }
    control.followed = vpe;
}

void probe_wake(void)
{
    scheduler_set_debugger(&debugger);
}

static void hold(void)
{
    control.is_held = true;
    control.step = (Step){ .vpe = NOBODY };
    probe_wake();
}

/* Holds the machine, and begins the event that says why. */
static QDict *hold_for(const char *name, uint32_t vpe)
{
    QDict *event = qdict_new();

    qdict_put_str(event, "event", name);
    probe_put_number(event, "vpe", vpe);
    hold();
    return event;
}

static void release(void)
{
    if (control.is_held) {
        control.is_held = false;
        cpu_enable_ticks();
    }
}

static bool debugger_poll(void)
{
    probe_serve();
    if (control.is_held) {
        cpu_disable_ticks();
    } else if (!control.was_used) {
        scheduler_set_debugger(NULL);
    }
    return control.is_held;
}

static bool is_stepped(const Runner *runner)
{
    return dtu_of(runner)->state.vpe == control.step.vpe;
}

static bool debugger_may_run(const Runner *runner)
{
    return !control.step.is_alone || (runner->cpu && is_stepped(runner));
}

static void debugger_nothing_to_run(void)
{
    if (!control.is_held && control.step.is_alone) {
        probe_send(hold_for("held-up", control.step.vpe));
    }
}

static void insert_points(CPUState *cpu, uint32_t vpe)
{
    uint32_t tag = GPOINTER_TO_UINT(
        g_hash_table_lookup(control.tags, GUINT_TO_POINTER(vpe)));

    cpu_breakpoint_remove_all(cpu, BP_GDB);
    cpu_watchpoint_remove_all(cpu, BP_GDB);
    for (unsigned i = 0; i < control.points->len; i++) {
        const Point *point = &g_array_index(control.points, Point, i);

        if (point->tag ? tag && tag != point->tag : vpe != point->vpe) {
            continue;
        }
        if (point->access) {
            cpu_watchpoint_insert(cpu, point->address, point->size,
                                  BP_GDB | (int)point->access, NULL);
        } else {
            cpu_breakpoint_insert(cpu, point->address, BP_GDB, NULL);
        }
    }
}

static void debugger_enter(Runner *runner)
{
    SkerryCore *core = core_of(runner);
    uint32_t vpe = dtu_of(runner)->state.vpe;

    if (!control.was_used) {
        return;
    }
    if (core->probed_vpe != vpe || core->probed_version != control.version) {
        core->probed_vpe = vpe;
        core->probed_version = control.version;
        insert_points(runner->cpu, vpe);
    }
    cpu_single_step(runner->cpu, is_stepped(runner) ? SSTEP_ENABLE : 0);
    if (is_stepped(runner)) {
        control.step.was_in_program = is_in_program(runner->cpu);
        control.step.was_at = cpu_env(runner->cpu)->eip;
    }
}

/* After an interrupt or a page fault, the instruction is still to be done. */
static bool step_is_done(CPUState *cpu)
{
    const Step *step = &control.step;

    /* TCG reports a step also if a kick has made it turn back at the start. */
    if (cpu_env(cpu)->eip == step->was_at && cpu_loop_exit_requested(cpu)) {
        return false;
    }
    return !step->is_in_program ||
           (is_in_program(cpu) &&
            (step->was_in_program || cpu_env(cpu)->eip != step->from));
}

static bool debugger_trapped(Runner *runner)
{
    CPUState *cpu = runner->cpu;
    uint32_t vpe = dtu_of(runner)->state.vpe;
    QDict *event = NULL;

    if (!control.was_used) {
        return false;
    }
    if (cpu->watchpoint_hit) {
        event = hold_for("watch", vpe);
        probe_put_number(event, "address", cpu->watchpoint_hit->vaddr);
        probe_put_number(event, "access",
                         cpu->watchpoint_hit->flags & BP_MEM_ACCESS);
        cpu->watchpoint_hit->flags &= ~BP_WATCHPOINT_HIT;
        cpu->watchpoint_hit = NULL;
    } else if (!cpu->singlestep_enabled) {
        event = hold_for("break", vpe);
    } else if (is_stepped(runner) && step_is_done(cpu)) {
        event = hold_for("step", vpe);
    }
    if (event) {
        probe_send(event);
    }
    return true;
}

static const SchedulerDebugger debugger = {
    .poll = debugger_poll,
    .may_run = debugger_may_run,
    .nothing_to_run = debugger_nothing_to_run,
    .enter = debugger_enter,
    .trapped = debugger_trapped,
};

static void observe_packet(Notifier *notifier, void *data)
{
    const ObservedPacket *seen = data;
    const DtuPacket *packet = seen->packet;
    QDict *event;

    if (seen->from->state.vpe != control.followed || seen->status != ERR_NONE ||
        (packet->type != DTU_PACKET_MESSAGE &&
         packet->type != DTU_PACKET_REPLY)) {
        return;
    }
    event = hold_for("message", seen->to->state.vpe);
    probe_put_number(event, "sender", control.followed);
    probe_put_number(
        event, "message",
        message_id(packet->endpoint,
                   seen->to->state.endpoints[packet->endpoint].last_unread));
    probe_put_number(event, "reply_endpoint", packet->sender.reply_endpoint);
    qdict_put_bool(event, "is_reply", packet->type == DTU_PACKET_REPLY);
    probe_send(event);
}

static bool holds_machine(unsigned kind, uint32_t vpe)
{
    uint64_t bit = kind < 64 ? BIT_ULL(kind) : 0;

    if (g_hash_table_size(control.noted) == MOST_NOTED) {
        g_hash_table_remove_all(control.noted);
    }
    return (control.wanted_kinds & bit) ||
           ((control.note_kinds & bit) &&
            g_hash_table_add(control.noted, GUINT_TO_POINTER(vpe)));
}

static void observe_note(Notifier *notifier, void *data)
{
    const ObservedNote *note = data;
    uint32_t vpe = note->from->state.vpe;
    QDict *event;

    if (!holds_machine(note->kind, vpe)) {
        return;
    }
    event = hold_for("note", vpe);
    probe_put_number(event, "kind", note->kind);
    for (unsigned i = 0; i < ARRAY_SIZE(note->words); i++) {
        g_autofree char *key = g_strdup_printf("word%u", i);

        probe_put_number(event, key, note->words[i]);
    }
    probe_send(event);
}

static void observe_snapshot(Notifier *notifier, void *outcome)
{
    if (control.takes_snapshots) {
        control.snapshot_outcome = outcome;
        probe_send(hold_for("snapshot", VPE_ID_NONE));
    }
}

const char *probe_save(const QDict *request, QDict *reply)
{
    const char *file = qdict_get_try_str(request, "file");
    Error *error = NULL;

    if (!file || !control.is_held) {
        return "it needs a file, and a machine that is held";
    }
    if (host_port_obstacle()) {
        return host_port_obstacle();
    }
    if (!skerry_migration_save(file, &error)) {
        qdict_put_str(reply, "error", error_get_pretty(error));
        error_free(error);
    }
    return NULL;
}

const char *probe_saved(const QDict *request, QDict *reply)
{
    if (!control.snapshot_outcome) {
        return "the guest has asked for no snapshot";
    }
    *control.snapshot_outcome =
        probe_number(request, "failed") ? ERR_IO : ERR_NONE;
    control.snapshot_outcome = NULL;
    return NULL;
}

const char *probe_hold(const QDict *request, QDict *reply)
{
    hold();
    return NULL;
}

static uint32_t vpe_or_nobody(const QDict *request, const char *key)
{
    return qdict_haskey(request, key) ? probe_number(request, key) : NOBODY;
}

const char *probe_go(const QDict *request, QDict *reply)
{
    control.step = (Step){
        .vpe = vpe_or_nobody(request, "step"),
        .is_alone = probe_number(request, "alone"),
        .is_in_program = qdict_haskey(request, "from"),
        .from = probe_number(request, "from"),
    };
    control.was_used |= control.step.vpe != NOBODY;
    control.wanted_kinds = probe_number(request, "notes");
    follow(vpe_or_nobody(request, "follow"));
    release();
    return NULL;
}

const char *probe_points(const QDict *request, QDict *reply)
{
    const QList *points = qobject_to(QList, qdict_get(request, "points"));
    const QListEntry *entry = points ? qlist_first(points) : NULL;

    g_array_set_size(control.points, 0);
    control.version++;
    control.was_used = true;
    for (; entry; entry = qlist_next(entry)) {
        const QDict *fields = qobject_to(QDict, qlist_entry_obj(entry));
        Point point;

        if (!fields) {
            return "a point is an object";
        }
        point = (Point){
            .address = probe_number(fields, "address"),
            .size = probe_number(fields, "size"),
            .access = probe_number(fields, "access") & BP_MEM_ACCESS,
            .tag = probe_number(fields, "tag"),
            .vpe = probe_number(fields, "vpe"),
        };
        g_array_append_val(control.points, point);
    }
    return NULL;
}

const char *probe_tag(const QDict *request, QDict *reply)
{
    g_hash_table_insert(control.tags,
                        GUINT_TO_POINTER(probe_number(request, "vpe")),
                        GUINT_TO_POINTER(probe_number(request, "tag")));
    control.version++;
    return NULL;
}

void probe_let_go(void)
{
    if (control.points->len > 0) {
        g_array_set_size(control.points, 0);
        control.version++;
    }
    control.takes_snapshots = false;
    control.note_kinds = 0;
    control.wanted_kinds = 0;
    control.step = (Step){ .vpe = NOBODY };
    follow(NOBODY);
    release();
}

void probe_control_init(uint64_t note_kinds, bool is_held)
{
    control.points = g_array_new(false, false, sizeof(Point));
    control.tags = g_hash_table_new(NULL, NULL);
    control.noted = g_hash_table_new(NULL, NULL);
    control.step.vpe = NOBODY;
    control.followed = NOBODY;
    control.packets.notify = observe_packet;
    control.note_kinds = note_kinds;
    control.notes.notify = observe_note;
    notifier_list_add(&skerry_note_observers, &control.notes);
    control.takes_snapshots = true;
    control.snapshots.notify = observe_snapshot;
    notifier_list_add(&skerry_snapshot_observers, &control.snapshots);
    if (is_held) {
        hold();
    }
}
