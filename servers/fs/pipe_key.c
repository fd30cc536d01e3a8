/*
 * Keys of named pipes
 *
 * A named pipe is only a name here, and its data is the pipe server's. Whoever
 * can reach the name gets a secret, under which that server knows the pipe.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>

#include "servers/fs/fs.h"
#include "util/random.h"

/* So many that one payer can have 4,096 */
#define MAX_KEYS 4432

typedef struct PipeKey {
    Place place;
    uint64_t secret;
    uint64_t payer; /* who was the first to ask, and may be gone */
    Link link;
} PipeKey;

static List keys;
static Stock key_stock = { .ratio = USUAL_RATIO, .total = MAX_KEYS };

static PipeKey *key_find(Place place)
{
    LIST_FOR_EACH (key, &keys, PipeKey, link) {
        if (place_equals(key->place, place)) {
            return key;
        }
    }
    return NULL;
}

static bool may_have_another(uint64_t payer)
{
    uint64_t own = 0;

    LIST_FOR_EACH (key, &keys, PipeKey, link) {
        own += key->payer == payer;
    }
    return stock_allows(&key_stock, own, 1);
}

static PipeKey *key_create(Place place, uint64_t payer)
{
    PipeKey *key = may_have_another(payer) ? malloc(sizeof(*key)) : NULL;

    if (key) {
        *key = (PipeKey){ .place = place,
                          .secret = random_word(),
                          .payer = payer };
        list_append(&keys, &key->link);
        key_stock.used++;
    }
    return key;
}

Status perform_pipe_key(FileCall *call)
{
    Walk walk;

    TRY(call_find(call, WALK_FOLLOW, 0, &walk));
    if (inode_type(&walk.inode) != DISK_TYPE_FIFO) {
        return ERR_NOT_SUPPORTED;
    }
    if (client_is_sealed(call->client)) {
        return ERR_DENIED;
    }
    const PipeKey *key = key_find(walk.target);

    key = key ? key : key_create(walk.target, payer_id(call->client->payer));
    if (!key) {
        return ERR_TOO_MANY_FILES;
    }
    call->reply.position = key->secret;
    return ERR_NONE;
}

void pipe_key_forget(Place place)
{
    PipeKey *key = key_find(place);

    if (key) {
        link_remove(&key->link);
        free(key);
        key_stock.used--;
    }
}
