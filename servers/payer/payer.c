/*
 * Payers, and the rule by which they share a stock
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/payer/payer.h"

#include <stdlib.h>

/*
 * Beside its part by the ratio, a payer leaves as much as it holds, up to a
 * reserve. So several large ones do not use up what the first has left.
 */
#define RESERVE_DIVISOR 4

/* Of a small server's memory, for payers within others */
#define PAYERS_FRACTION 16

/* A DTU has headers for only so many, so fewer are kept back than is usual. */
#define SESSIONS_RATIO 25

struct Payer {
    PayerLevel quota;
    Payer *outer;
    List inner;
    Link link;
    uint64_t held[STOCK_KINDS];
};

static List outermost;
static Stock sessions = { .kind = STOCK_SESSIONS, .ratio = SESSIONS_RATIO };
static Stock payers = { .kind = STOCK_PAYERS, .ratio = USUAL_RATIO };

bool stock_allows(const Stock *stock, uint64_t own, uint64_t amount)
{
    uint64_t unused = stock->total - stock->used;
    uint64_t reserve = stock->total / stock->ratio / RESERVE_DIVISOR;

    return amount <= unused &&
           (own + amount) / stock->ratio + min_u64(own, max_u64(reserve, 1)) <=
               unused - amount;
}

bool payer_may_take(const Payer *payer, const Stock *stock, uint64_t amount)
{
    for (; payer->outer; payer = payer->outer) {
        const Resources *limit = &payer->quota.limit;

        if (!range_fits(payer->held[stock->kind], amount,
                        stock->kind < STOCK_OBJECTS ? limit->memory
                                                    : limit->objects)) {
            return false;
        }
    }
    return stock_allows(stock, payer->held[stock->kind], amount);
}

void payer_charge(Payer *payer, Stock *stock, uint64_t amount)
{
    stock->used += amount;
    for (; payer; payer = payer->outer) {
        payer->held[stock->kind] += amount;
    }
}

static void subtract(Payer *payer, Stock *stock, uint64_t amount)
{
    stock->used -= amount;
    for (; payer; payer = payer->outer) {
        payer->held[stock->kind] -= amount;
    }
}

static bool holds_nothing(const Payer *payer)
{
    for (unsigned kind = STOCK_KINDS; kind-- > 0;) {
        if (payer->held[kind] > 0) {
            return false;
        }
    }
    return true;
}

static void forget_if_idle(Payer *payer)
{
    while (payer && holds_nothing(payer)) {
        Payer *outer = payer->outer;

        link_remove(&payer->link);
        free(payer);
        if (outer) {
            subtract(outer, &payers, 1);
        }
        payer = outer;
    }
}

void payer_refund(Payer *payer, Stock *stock, uint64_t amount)
{
    subtract(payer, stock, amount);
    if (payer->held[stock->kind] == 0) {
        forget_if_idle(payer);
    }
}

/* Finds it, or makes it. `outer` may be NULL. */
static Payer *reach(Payer *outer, const PayerLevel *quota)
{
    List *list = outer ? &outer->inner : &outermost;
    Payer *payer;

    LIST_FOR_EACH (known, list, Payer, link) {
        if (known->quota.id == quota->id) {
            return known;
        }
    }
    if (outer && !payer_may_take(outer, &payers, 1)) {
        return NULL;
    }
    payer = calloc(1, sizeof(*payer));
    if (payer) {
        payer->quota = *quota;
        payer->outer = outer;
        list_append(list, &payer->link);
        if (outer) {
            payer_charge(outer, &payers, 1);
        }
    }
    return payer;
}

Status payer_admit(Client *client, const PayerInfo *info)
{
    Payer *payer = reach(NULL, &info->levels[0]);
    Payer *last = payer;

    if (sessions.total == 0) {
        sessions.total = server_room().clients;
        payers.total =
            min_u64(MAX_INNER_PAYERS,
                    server_room().memory / PAYERS_FRACTION / sizeof(Payer));
    }
    for (unsigned i = 1; payer && i < QUOTA_MAX_DEPTH && info->levels[i].id;
         i++) {
        payer = reach(payer, &info->levels[i]);
        last = payer ?: last;
    }
    if (!payer || !payer_may_take(payer, &sessions, 1)) {
        forget_if_idle(last);
        return ERR_TOO_MANY_SESSIONS;
    }
    payer_charge(payer, &sessions, 1);
    client->payer = payer;
    return ERR_NONE;
}

void payer_dismiss(Client *client)
{
    payer_refund(client->payer, &sessions, 1);
}

bool payer_lies_in(const Payer *payer, uint64_t quota_id)
{
    while (payer && payer->quota.id != quota_id) {
        payer = payer->outer;
    }
    return payer;
}

uint64_t payer_id(const Payer *payer)
{
    while (payer->outer) {
        payer = payer->outer;
    }
    return payer->quota.id;
}
