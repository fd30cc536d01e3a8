/*
 * Sharing out what a server has, among those who pay for its sessions
 *
 * A payer is a quota, as the kernel names it for each new session. So children,
 * clones and further sessions all count together. Nobody has a fixed share. But
 * the more of a stock a payer holds, the more of it the payer must leave free,
 * so the largest is refused first and a newcomer still finds some.
 *
 * A shared quota within another is a payer within another. What it holds counts
 * for both, and its quota's limits bound each stock. See docs/containment.md.
 *
 * The quota's memory bounds pages, the pager's tables, pipes, buffers, flat
 * memory, and the records of processes, handles and locks. Its objects bound
 * sessions, handles, locked ranges, mapped files, pipes and processes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAYER_PAYER_H
#define PAYER_PAYER_H

#include "skerry/server.h"

/* A server has at most one stock of each kind. */
typedef enum StockKind {
    /* In bytes */
    STOCK_DRAM,
    STOCK_HEAP,

    /* In pieces */
    STOCK_OBJECTS,
    STOCK_SESSIONS,
    STOCK_FILES,
    STOCK_LOCKS,
    STOCK_PAYERS,
    STOCK_KINDS,
} StockKind;

/* Something that all clients draw on */
typedef struct Stock {
    StockKind kind;
    unsigned ratio; /* a payer may hold so much for each that it leaves */
    uint64_t total;
    uint64_t used;
} Stock;

#define USUAL_RATIO 16

/* Payers within others, which any client can make, are shared out too. */
#define MAX_INNER_PAYERS 2048

typedef struct Payer Payer;

/* The rule: whether somebody who holds `own` may take `amount` more */
bool stock_allows(const Stock *stock, uint64_t own, uint64_t amount);

/* For Server.admit and Server.dismiss. They share out the sessions. */
Status payer_admit(Client *client, const PayerInfo *info);
void payer_dismiss(Client *client);

bool payer_may_take(const Payer *payer, const Stock *stock, uint64_t amount);

/* A payer lasts while it holds anything, also after its last session. */
void payer_charge(Payer *payer, Stock *stock, uint64_t amount);
void payer_refund(Payer *payer, Stock *stock, uint64_t amount);

/* Whether it is that quota's payer, or one within it */
bool payer_lies_in(const Payer *payer, uint64_t quota_id);

/* The id of its outermost quota, for what outlasts all its clients */
uint64_t payer_id(const Payer *payer);

#endif
