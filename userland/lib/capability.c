/*
 * Allocating selectors, and finding grants
 *
 * A clone keeps its parent's account, so it never allocates a selector under
 * which the parent may have passed it something.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"

#define WORD_BITS 64

static uint64_t allocated[SELECTOR_LIMIT / WORD_BITS];

/* No selector below this one is free. */
static Selector search_start;

/* Nor is any that the parent may have filled. Zero until it is first needed. */
static Selector first_own;

/* None from here on was ever allocated. */
static Selector allocated_end;

static bool is_allocated(Selector selector)
{
    return allocated[selector / WORD_BITS] >> selector % WORD_BITS & 1;
}

static void mark(Selector first, unsigned count, bool taken)
{
    for (Selector selector = first; selector < first + count; selector++) {
        uint64_t *word = &allocated[selector / WORD_BITS];
        uint64_t bit = 1ULL << selector % WORD_BITS;

        *word = taken ? *word | bit : *word & ~bit;
    }
}

/* Returns SELECTOR_LIMIT if there is none. */
static Selector next_free(Selector selector)
{
    while (selector < SELECTOR_LIMIT && is_allocated(selector)) {
        bool word_is_full = allocated[selector / WORD_BITS] == UINT64_MAX;

        selector =
            word_is_full ? (selector | (WORD_BITS - 1)) + 1 : selector + 1;
    }
    return selector;
}

Status selector_allocate(unsigned count, Selector *first)
{
    Selector start;
    unsigned found = 0;

    if (count == 0) {
        return ERR_BAD_ARGUMENT;
    }
    if (!first_own) {
        first_own = max_u64(SEL_FIRST_OWN, START_INFO->header.selectors_end);
    }
    start = search_start = next_free(max_u64(search_start, first_own));
    while (found < count) {
        if (!range_fits(start, count, SELECTOR_LIMIT)) {
            return ERR_NO_FREE_SELECTOR;
        }
        if (is_allocated(start + found)) {
            start = next_free(start + found);
            found = 0;
        } else {
            found++;
        }
    }
    mark(start, count, true);
    allocated_end = max_u64(allocated_end, start + count);
    *first = start;
    return ERR_NONE;
}

void selector_free(Selector first, unsigned count)
{
    /* A gate that is all zeros must not take the VPE's own capability along. */
    if (first < SEL_FIRST_FREE || !range_fits(first, count, SELECTOR_LIMIT) ||
        SYSCALL(revoke, .first = first, .count = count) != ERR_NONE) {
        return;
    }
    endpoints_forget_gates(first, count);
    replies_forget_watches(first, count);
    selector_disown(first, count);
}

void selector_disown(Selector first, unsigned count)
{
    mark(first, count, false);
    search_start = min_u64(search_start, first);
}

void selector_hand_over(Selector first, unsigned count, StartHeader *next)
{
    selector_disown(first, count);
    next->selectors_end = max_u64(next->selectors_end, first + count);
}

void selectors_free_all(void)
{
    for (Selector first = SEL_FIRST_OWN; first < allocated_end; first++) {
        if (is_allocated(first)) {
            selector_free(first, next_free(first) - first);
        }
    }
}

const Grant *grant_at(unsigned index)
{
    const StartHeader *header = &START_INFO->header;

    return index < header->grant_count ? &header->grants[index] : NULL;
}

Status grant_find(const char *name, Selector *selector)
{
    const Grant *grant;

    for (unsigned index = 0; (grant = grant_at(index)); index++) {
        if (strcmp(grant->name, name) == 0) {
            *selector = grant->selector;
            return ERR_NONE;
        }
    }
    return ERR_NO_SERVICE;
}
