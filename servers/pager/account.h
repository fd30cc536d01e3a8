/*
 * What each address space has taken of the pager's stocks
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef PAGER_ACCOUNT_H
#define PAGER_ACCOUNT_H

#include "servers/payer/payer.h"
#include "util/intervals.h"

/* A space is refused before its payer is, so that its siblings can go on. */
#define PAYER_RATIO 64

/* What a space has taken. It lasts while clones still use any of that. */
typedef struct Account {
    unsigned holders;
    Payer *payer;
    uint64_t frames; /* in its tables, shared or not */
    uint64_t heap;   /* bytes of the pager's own memory */
    uint64_t files;  /* that it was the first to map */
} Account;

/* Whether an account that has `own` of the stock may take `amount` more */
bool account_may_take(const Account *account, const Stock *stock, uint64_t own,
                      uint64_t amount);

/* `unused` is what the pager has left of its own memory. */
void accounts_start(uint64_t unused);

Account *account_create(Payer *payer);
Account *account_hold(Account *account);
void account_release(Account *account);

/* As calloc and free, but charged. NULL if the account may have no more. */
void *account_allocate(Account *account, size_t size);
void account_free(Account *account, void *memory, size_t size);

/* Makes room in a set for `needed` entries in all, which may move them. */
Status account_grow(Account *account, Intervals *set, size_t *capacity,
                    size_t needed);

static inline bool status_is_exhaustion(Status status)
{
    return status == ERR_NO_MEMORY || status == ERR_MEMORY_QUOTA ||
           status == ERR_OBJECT_QUOTA || status == ERR_NO_FREE_SELECTOR ||
           status == ERR_TOO_MANY_FILES;
}

#endif
