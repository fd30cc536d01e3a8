/*
 * The tracer's counters, for each VPE on each PE
 *
 * They are written out and forgotten every so often, so the table stays small.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "system/cpu-timers.h"

#include "../pe/core.h"
#include "../observe.h"
#include "tracer.h"

typedef struct Place {
    uint32_t pe;
    uint32_t vpe;
} Place;

typedef struct Tally {
    Place place;
    RecordCounts counts;
} Tally;

static GHashTable *tallies;

/* Who was given the host's thread last, and has not been charged since when */
static Place running;
static uint64_t charged_until;

static guint place_hash(gconstpointer key)
{
    const Place *place = key;

    return place->vpe * BOOT_MAX_PES + place->pe;
}

static gboolean place_equal(gconstpointer one, gconstpointer other)
{
    return memcmp(one, other, sizeof(Place)) == 0;
}

static RecordCounts *counts_at(Place place)
{
    Tally *tally = g_hash_table_lookup(tallies, &place);

    if (!tally) {
        tally = g_new0(Tally, 1);
        tally->place = place;
        g_hash_table_insert(tallies, &tally->place, tally);
    }
    return &tally->counts;
}

static void add_message(RecordCounts *sender, const Record *packet)
{
    RecordCounts *receiver =
        counts_at((Place){ packet->peer_pe, packet->peer_vpe });

    sender->messages_sent++;
    sender->bytes_sent += packet->size;
    receiver->messages_received++;
    receiver->bytes_received += packet->size;
    if (packet->flags & RECORD_TO_PRIVILEGED) {
        sender->messages_to_privileged++;
    } else if (packet->flags & RECORD_FROM_HELPER) {
        sender->other_messages_of_helper++;
    }
}

void counts_add_packet(const Record *packet)
{
    RecordCounts *counts = counts_at((Place){ packet->pe, packet->vpe });

    if (packet->type == RECORD_READ) {
        counts->bytes_read += packet->size;
    } else if (packet->type == RECORD_WRITE) {
        counts->bytes_written += packet->size;
    } else if (packet->type != RECORD_CLEAR) {
        add_message(counts, packet);
    }
}

void counts_add_save(unsigned pe, uint32_t vpe)
{
    counts_at((Place){ pe, vpe })->saves++;
}

static void charge_instructions(void)
{
    uint64_t executed = skerry_is_seeded() ? icount_get_raw() : 0;

    if (executed > charged_until) {
        counts_at(running)->instructions += executed - charged_until;
        charged_until = executed;
    }
}

static void observe_turn(Notifier *notifier, void *runner)
{
    const Dtu *dtu = container_of(runner, SkerryCore, runner)->parent_obj.dtu;

    charge_instructions();
    running = (Place){ dtu->element, dtu->state.vpe };
}

static void observe_doorbell(Notifier *notifier, void *data)
{
    const Dtu *dtu = data;

    counts_at((Place){ dtu->element, dtu->state.vpe })->trapped_accesses++;
}

static void observe_work(Notifier *notifier, void *data)
{
    const ObservedWork *work = data;
    RecordCounts *counts =
        counts_at((Place){ work->at->element, work->at->state.vpe });

    counts->logic_calls += work->logic_calls;
    counts->instructions += work->instructions;
    counts->busy_time += work->time;
}

static gboolean write_tally(gpointer key, gpointer value, gpointer unused)
{
    const Tally *tally = value;

    tracer_write(&(Record){ .type = RECORD_COUNTS,
                            .pe = tally->place.pe,
                            .vpe = tally->place.vpe,
                            .data_size = sizeof(tally->counts) },
                 &tally->counts);
    return true;
}

void counts_flush(void)
{
    charge_instructions();
    g_hash_table_foreach_remove(tallies, write_tally, NULL);
}

void counts_begin(void)
{
    charged_until = skerry_is_seeded() ? icount_get_raw() : 0;
}

void counts_init(void)
{
    static Notifier turns = { .notify = observe_turn };
    static Notifier doorbells = { .notify = observe_doorbell };
    static Notifier work = { .notify = observe_work };

    tallies = g_hash_table_new_full(place_hash, place_equal, NULL, g_free);
    notifier_list_add(&skerry_turn_observers, &turns);
    notifier_list_add(&skerry_doorbell_observers, &doorbells);
    notifier_list_add(&skerry_work_observers, &work);
}
