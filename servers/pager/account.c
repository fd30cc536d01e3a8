/*
 * Sharing out what is scarce: frames, open files and the pager's own memory
 *
 * Payers share these as in any server. The spaces of one payer follow a like
 * rule among themselves: the more of something a space has, the more of it the
 * space must leave. So the largest is refused first, and its parent goes on.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "abi/helper.h"
#include "abi/layout.h"
#include "servers/pager/account.h"

/*
 * A space leaves free an eighth of what it has, and four times what it has or a
 * thirty-second of the stock, whichever is less.
 */
#define OWN_FRACTION 8
#define SMALL_MULTIPLE 4
#define RESERVE_FRACTION 32

/*
 * Accounts get half of the pager's memory, if that leaves an eighth of what is
 * free for payers and for what malloc wastes.
 */
#define HEAP_FRACTION 2
#define WASTE_FRACTION 8

/* However little that is, a payer leaves the tables of a few small programs. */
#define HEAP_TO_LEAVE (128 << 10)

#define FIRST_CAPACITY 16

static Stock heap = { .kind = STOCK_HEAP };

bool account_may_take(const Account *account, const Stock *stock, uint64_t own,
                      uint64_t amount)
{
    uint64_t after = own + amount;
    uint64_t to_leave =
        after / OWN_FRACTION +
        min_u64(after * SMALL_MULTIPLE, stock->total / RESERVE_FRACTION);

    return amount + to_leave <= stock->total - stock->used &&
           payer_may_take(account->payer, stock, amount);
}

void accounts_start(uint64_t unused)
{
    const HelperPage *helper = (const HelperPage *)LAYOUT_HELPER_PAGE;

    heap.total = min_u64((helper->memory_size - LAYOUT_PROGRAM) / HEAP_FRACTION,
                         unused - unused / WASTE_FRACTION);
    heap.ratio = min_u64(PAYER_RATIO, 1 + heap.total / HEAP_TO_LEAVE);
}

Account *account_create(Payer *payer)
{
    Account *account = payer_may_take(payer, &heap, sizeof(*account))
                           ? calloc(1, sizeof(*account))
                           : NULL;

    if (!account) {
        return NULL;
    }
    payer_charge(payer, &heap, sizeof(*account));
    account->payer = payer;
    return account_hold(account);
}

Account *account_hold(Account *account)
{
    account->holders++;
    return account;
}

void account_release(Account *account)
{
    if (--account->holders == 0) {
        payer_refund(account->payer, &heap, sizeof(*account));
        free(account);
    }
}

void *account_allocate(Account *account, size_t size)
{
    void *memory = account_may_take(account, &heap, account->heap, size)
                       ? calloc(1, size)
                       : NULL;

    if (memory) {
        payer_charge(account->payer, &heap, size);
        account->heap += size;
    }
    return memory;
}

void account_free(Account *account, void *memory, size_t size)
{
    payer_refund(account->payer, &heap, size);
    account->heap -= size;
    free(memory);
}

Status account_grow(Account *account, Intervals *set, size_t *capacity,
                    size_t needed)
{
    size_t larger = max_u64(needed, max_u64(2 * *capacity, FIRST_CAPACITY));

    if (needed <= *capacity) {
        return ERR_NONE;
    }
    larger = min_u64(larger, INTERVALS_MAX);

    void *grown = needed <= larger
                      ? account_allocate(account, larger * set->entry_size)
                      : NULL;
    if (!grown) {
        return ERR_NO_MEMORY;
    }
    if (set->entries) {
        memcpy(grown, set->entries, set->touched * set->entry_size);
        account_free(account, set->entries, *capacity * set->entry_size);
    }
    set->entries = grown;
    *capacity = larger;
    return ERR_NONE;
}
