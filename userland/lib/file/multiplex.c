/*
 * File multiplexing: a few endpoints for any number of files (thesis 4.3.3)
 *
 * A file that loses its endpoint tells the server nothing; its next request
 * says how much of the window it had used. An endpoint is revoked and delegated
 * anew only when it moves to another session.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/dtu.h"
#include "userland/lib/file/internal.h"
#include "userland/lib/internal.h"

/* Files take at most one in this many of the free endpoints, but always one. */
#define SHARE_OF_ENDPOINTS 4

typedef struct Slot {
    Selector capability;
    uint8_t endpoint;
    Connection *connection; /* that it is delegated to, if any */
    File *file;             /* that uses it, if any */
} Slot;

static Slot slots[FILE_MAX_ENDPOINTS];
static unsigned slot_count;
static unsigned next_victim;

static unsigned slot_limit(void)
{
    unsigned share =
        (START_INFO->header.endpoints - EP_FIRST_FREE) / SHARE_OF_ENDPOINTS;

    return min_u64(max_u64(share, 1), FILE_MAX_ENDPOINTS);
}

static Status slot_derive(Slot *slot)
{
    TRY(selector_allocate(1, &slot->capability));

    Status status = SYSCALL(derive_endpoint, .destination = slot->capability,
                            .vpe = SEL_VPE, .endpoint = slot->endpoint);
    if (status != ERR_NONE) {
        selector_free(slot->capability, 1);
    }
    return status;
}

static Status slot_add(void)
{
    unsigned endpoint;

    if (slot_count == slot_limit()) {
        return ERR_NO_FREE_ENDPOINT;
    }
    TRY(endpoint_reserve(&endpoint));
    slots[slot_count] = (Slot){ .endpoint = endpoint };

    Status status = slot_derive(&slots[slot_count]);
    if (status != ERR_NONE) {
        endpoint_release(endpoint);
        return status;
    }
    slot_count++;
    return ERR_NONE;
}

static Slot *slot_find(const Connection *connection, const File *file)
{
    for (Slot *slot = slots; slot < slots + slot_count; slot++) {
        if (slot->connection == connection && slot->file == file) {
            return slot;
        }
    }
    return NULL;
}

/* The cheapest first */
static Status slot_choose(const Connection *connection, Slot **chosen)
{
    *chosen = slot_find(connection, NULL);
    if (!*chosen) {
        *chosen = slot_find(NULL, NULL);
    }
    if (*chosen) {
        return ERR_NONE;
    }
    Status status = slot_add();
    if (slot_count == 0) {
        return status;
    }
    *chosen = &slots[status == ERR_NONE ? slot_count - 1
                                        : next_victim++ % slot_count];
    return ERR_NONE;
}

static Status slot_delegate(Slot *slot, Connection *connection)
{
    FileDelegation delegation = { .endpoint = slot - slots };
    SyscallData data = { .request = &delegation,
                         .request_size = sizeof(delegation) };

    if (slot->connection) {
        TRY(SYSCALL(revoke, .first = slot->capability, .count = 1,
                    .flags = REVOKE_CHILDREN_ONLY));
        slot->connection = NULL;
    }
    TRY(connection_open(connection));
    TRY(session_status(
        session_delegate(&connection->session, slot->capability, 1, &data)));
    slot->connection = connection;
    return ERR_NONE;
}

static Status slot_take(File *file, Slot **taken)
{
    Slot *slot;

    TRY(slot_choose(file->connection, &slot));
    if (slot->file) {
        slot->file->window.size = 0;
        slot->file = NULL;
    }
    if (slot->connection != file->connection) {
        TRY(slot_delegate(slot, file->connection));
    }
    slot->file = file;
    *taken = slot;
    return ERR_NONE;
}

Status slot_claim(File *file, uint16_t *number, uint8_t *endpoint)
{
    Slot *slot = slot_find(file->connection, file);

    if (!slot) {
        TRY(slot_take(file, &slot));
    }
    *number = slot - slots;
    *endpoint = slot->endpoint;
    return ERR_NONE;
}

void slots_forget_file(const File *file)
{
    Slot *slot = slot_find(file->connection, file);

    if (slot) {
        slot->file = NULL;
    }
}

/* A server may hold on to an endpoint after its session has ended. */
void slots_forget_connection(const Connection *connection)
{
    for (Slot *slot = slots; slot < slots + slot_count; slot++) {
        if (slot->connection == connection) {
            (void)SYSCALL(revoke, .first = slot->capability, .count = 1,
                          .flags = REVOKE_CHILDREN_ONLY);
            slot->connection = NULL;
        }
    }
}

void slots_release(void)
{
    for (Slot *slot = slots; slot < slots + slot_count; slot++) {
        endpoint_release(slot->endpoint);
    }
}

void slots_reset(void)
{
    slot_count = 0;
}
