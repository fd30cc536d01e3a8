/*
 * Advisory locks, as fcntl and flock have them (see LockCommand)
 *
 * A session's ranges on one file never overlap, and those of one type never
 * touch. Nobody waits in here: a client that is refused polls for
 * EVENT_UNLOCKED and asks again.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/file-server/internal.h"

/* A longer cycle of sessions that wait for each other goes unnoticed. */
#define LONGEST_CYCLE 16

typedef struct Range {
    FileLock lock;
    FileClient *owner;
    Link link;
} Range;

static void resource_unlocked(Resource *resource)
{
    resource->unlocks++;
    resource_changed(resource);
}

static Status refuse(FileCall *call)
{
    uint64_t unlocks = call->file->resource->unlocks;

    if (call->request->flags & REQUEST_TRY) {
        call->reply.value = call->handle->unlocks != unlocks;
        call->handle->unlocks = unlocks;
    }
    return ERR_WOULD_BLOCK;
}

/* The whole file */

void locks_release_whole(OpenFile *file)
{
    if (file->whole_lock) {
        --*file->whole_lock;
        file->whole_lock = NULL;
        resource_unlocked(file->resource);
    }
}

/* As in Linux, a change of type begins by giving up the old lock. */
static Status set_whole(FileCall *call, LockType type)
{
    unsigned *counts = call->file->resource->whole_locks;

    if (call->file->whole_lock == counts + type) {
        return ERR_NONE;
    }
    locks_release_whole(call->file);
    if (type == LOCK_NONE) {
        return ERR_NONE;
    }
    if (counts[LOCK_EXCLUSIVE] > 0 ||
        (type == LOCK_EXCLUSIVE && counts[LOCK_SHARED] > 0)) {
        return refuse(call);
    }
    call->file->whole_lock = &counts[type];
    counts[type]++;
    return ERR_NONE;
}

/* Conflicts between ranges */

static bool overlaps(const FileLock *a, const FileLock *b)
{
    return a->first <= b->last && b->first <= a->last;
}

static bool excludes(const FileLock *held, const FileLock *wanted)
{
    return wanted->type != LOCK_NONE && overlaps(held, wanted) &&
           (held->type == LOCK_EXCLUSIVE || wanted->type == LOCK_EXCLUSIVE);
}

/* The lowest range of another session that is in the way, if there is any */
static const Range *find_conflict(const Handle *handle, const FileLock *wanted)
{
    const Range *lowest = NULL;

    LIST_FOR_EACH (range, &handle->file->resource->ranges, Range, link) {
        if (range->owner != handle->client && excludes(&range->lock, wanted) &&
            (!lowest || range->lock.first < lowest->lock.first)) {
            lowest = range;
        }
    }
    return lowest;
}

static bool leads_back_to(const FileClient *client, const Range *conflict)
{
    for (unsigned step = 0; conflict && step < LONGEST_CYCLE; step++) {
        const FileClient *owner = conflict->owner;

        if (owner == client) {
            return true;
        }
        conflict = owner->awaiter
                       ? find_conflict(owner->awaiter, &owner->awaited)
                       : NULL;
    }
    return false;
}

static Status refuse_range(FileCall *call, const FileLock *wanted,
                           const Range *conflict)
{
    if (call->request->flags & REQUEST_TRY) {
        if (leads_back_to(call->client, conflict)) {
            return ERR_DEADLOCK;
        }
        call->client->awaiter = call->handle;
        call->client->awaited = *wanted;
    }
    return refuse(call);
}

/* Changing a session's ranges */

/* What a new lock, or an unlock, makes of them */
typedef struct Change {
    FileLock merged; /* with those of its type that it touches */
    Range *split;    /* of another type, and reaching out on both sides */
    unsigned removed;
    bool weakens;
} Change;

static bool is_joined(const FileLock *held, const FileLock *wanted)
{
    return held->type == wanted->type && held->first <= wanted->last + 1 &&
           wanted->first <= held->last + 1;
}

static bool is_within(const FileLock *inner, const FileLock *outer)
{
    return inner->first >= outer->first && inner->last <= outer->last;
}

static Change change_plan(const Handle *handle, const FileLock *wanted)
{
    Change change = { .merged = *wanted };

    LIST_FOR_EACH (range, &handle->file->resource->ranges, Range, link) {
        const FileLock *held = &range->lock;

        if (range->owner != handle->client) {
            continue;
        }
        if (is_joined(held, wanted)) {
            change.merged.first = min_u64(change.merged.first, held->first);
            change.merged.last = max_u64(change.merged.last, held->last);
            change.removed++;
        } else if (overlaps(held, wanted)) {
            change.weakens |= wanted->type != LOCK_EXCLUSIVE;
            change.removed += is_within(held, wanted);
            if (held->first < wanted->first && held->last > wanted->last) {
                change.split = range;
            }
        }
    }
    return change;
}

static void range_add(const Handle *handle, Range *range, FileLock lock)
{
    *range = (Range){ .lock = lock, .owner = handle->client };
    list_append(&handle->file->resource->ranges, &range->link);
    handle->client->range_count++;
    record_charge(handle->client->payer, &lock_records);
}

/* Leaves the session nothing within `gap`. No range may contain it. */
static void ranges_clear(const Handle *handle, const FileLock *gap)
{
    for (Link *link = handle->file->resource->ranges.first; link;) {
        Range *range = CONTAINER_OF(link, Range, link);

        link = link->next;
        if (range->owner != handle->client || !overlaps(&range->lock, gap)) {
            continue;
        }
        if (range->lock.first < gap->first) {
            range->lock.last = gap->first - 1;
        } else if (range->lock.last > gap->last) {
            range->lock.first = gap->last + 1;
        } else {
            link_remove(&range->link);
            free(range);
            handle->client->range_count--;
            record_refund(handle->client->payer, &lock_records);
        }
    }
}

static bool may_have_more(const FileClient *client, unsigned added,
                          unsigned removed)
{
    return added <= removed ||
           (client->range_count + added - removed <= FILE_MAX_LOCKS &&
            records_may_take(client->payer, &lock_records, added - removed));
}

/* It has changed nothing if it fails. */
static Status ranges_change(const Handle *handle, const FileLock *wanted)
{
    Change change = change_plan(handle, wanted);
    bool locks = wanted->type != LOCK_NONE;

    if (!may_have_more(handle->client, locks + !!change.split,
                       change.removed)) {
        return ERR_TOO_MANY_LOCKS;
    }
    Range *added = locks ? malloc(sizeof(*added)) : NULL;
    Range *upper = change.split ? malloc(sizeof(*upper)) : NULL;

    if ((locks && !added) || (change.split && !upper)) {
        free(added);
        free(upper);
        return ERR_TOO_MANY_LOCKS;
    }
    if (upper) {
        range_add(handle, upper, change.split->lock);
        upper->lock.first = wanted->last + 1;
        change.split->lock.last = wanted->first - 1;
    }
    ranges_clear(handle, &change.merged);
    if (added) {
        range_add(handle, added, change.merged);
    }
    if (change.weakens) {
        resource_unlocked(handle->file->resource);
    }
    return ERR_NONE;
}

void locks_release_ranges(const Handle *handle)
{
    unsigned before = handle->client->range_count;

    if (before > 0) {
        ranges_clear(handle, &(FileLock){ .last = INT64_MAX });
    }
    if (handle->client->range_count < before) {
        resource_unlocked(handle->file->resource);
    }
}

/* Requests */

static Status set_range(FileCall *call, const FileLock *wanted)
{
    if (wanted->type != LOCK_NONE &&
        !open_file_allows(call->file, wanted->type == LOCK_SHARED
                                          ? DIRECTION_IN
                                          : DIRECTION_OUT)) {
        return ERR_BAD_FILE;
    }
    const Range *conflict = find_conflict(call->handle, wanted);

    if (conflict) {
        return refuse_range(call, wanted, conflict);
    }
    TRY(ranges_change(call->handle, wanted));
    call->reply.size = call->client->range_count;
    return ERR_NONE;
}

static Status find_range(FileCall *call, const FileLock *wanted)
{
    const Range *conflict = find_conflict(call->handle, wanted);

    *(FileLock *)call_result(call, sizeof(FileLock)) =
        conflict ? conflict->lock : (FileLock){ .type = LOCK_NONE };
    return ERR_NONE;
}

Status lock_perform(FileCall *call)
{
    FileLock lock;

    if (!call->handle) {
        return ERR_BAD_FILE;
    }
    TRY(call_argument(call, &lock, sizeof(lock)));
    if (lock.type > LOCK_NONE || lock.first > lock.last ||
        lock.last > INT64_MAX) {
        return ERR_BAD_ARGUMENT;
    }
    call->client->awaiter = NULL;
    switch (call->request->argument) {
    case LOCK_SET_RANGE:
        return set_range(call, &lock);
    case LOCK_SET_WHOLE:
        return set_whole(call, lock.type);
    case LOCK_FIND:
        return find_range(call, &lock);
    default:
        return ERR_BAD_ARGUMENT;
    }
}
