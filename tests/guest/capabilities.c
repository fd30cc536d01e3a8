/*
 * Selectors, refusals and quotas, and the hazards of capabilities
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "tests/guest/children.h"

#define THOUSANDS 2000

static MemoryGate memory;

static bool holds(Selector selector)
{
    CapInfo info;

    return SYSCALL_QUERY(inspect_cap, &info, .capability = selector) ==
           ERR_NONE;
}

static bool child_holds(const Vpe *child, Selector selector)
{
    Selector copy = new_selector();
    Status status = SYSCALL(obtain, .vpe = child->selector, .source = selector,
                            .destination = copy, .count = 1);

    selector_free(copy, 1);
    return status == ERR_NONE;
}

static Selector new_quota(uint64_t bytes, uint64_t objects, uint64_t vpes)
{
    Selector quota = new_selector();

    CHECK_OK(SYSCALL(derive_quota, .destination = quota, .quota = SEL_QUOTA,
                     .memory = bytes, .objects = objects, .vpes = vpes));
    return quota;
}

TEST(ranges_of_selectors_do_not_overlap_and_are_used_again)
{
    Selector first;
    Selector second;
    Selector third;

    CHECK_OK(selector_allocate(100, &first));
    CHECK_OK(selector_allocate(100, &second));
    CHECK(second >= first + 100);
    selector_free(first, 100);
    CHECK_OK(selector_allocate(101, &third));
    CHECK(third + 101 <= second || third >= second + 100);
    selector_free(third, 101);
    CHECK_OK(selector_allocate(100, &third));
    CHECK_EQUAL(third, first);
    selector_free(first, 100);
    selector_free(second, 100);

    CHECK_STATUS(selector_allocate(0, &first), ERR_BAD_ARGUMENT);
    CHECK_STATUS(selector_allocate(SELECTOR_LIMIT, &first),
                 ERR_NO_FREE_SELECTOR);
    CHECK_STATUS(selector_allocate(UINT32_MAX, &first), ERR_NO_FREE_SELECTOR);
}

TEST(destroying_twice_harms_nothing_else)
{
    Vpe child;

    CHECK_OK(memory_gate_create(&memory, 1, READ_WRITE));
    memory_gate_destroy(&memory);
    memory_gate_destroy(&memory);
    create_child(&child);
    vpe_destroy(&child);
    vpe_destroy(&child);
    CHECK_STATUS(vpe_kill(&child, SIGKILL), ERR_BAD_SELECTOR);
    CHECK(holds(SEL_VPE) && holds(SEL_MEMORY));
}

TEST(a_refusal_names_the_call_and_the_argument)
{
    char text[80];

    CHECK_STATUS(SYSCALL(derive_memory, .destination = SELECTOR_LIMIT - 1,
                         .memory = SEL_QUOTA, .size = 1),
                 ERR_WRONG_TYPE);
    CHECK_OK(SYSCALL(noop));
    CHECK_STRING(syscall_refusal().argument, "memory");
    CHECK_STRING(
        syscall_describe_refusal(text, sizeof(text)),
        "derive_memory: memory: a capability of another type is needed");
    CHECK_STATUS(syscall_invoke(&(uint64_t){ 999 }, 8, NULL), ERR_UNKNOWN_CALL);
    CHECK_STRING(syscall_refusal().call, "unknown");
}

TEST(sizes_that_are_zero_or_wrap_are_refused)
{
    ReceiveGate receiver;
    MemoryGate part;

    CHECK(memory_gate_create(&part, 0, READ_WRITE) != ERR_NONE);
    CHECK(memory_gate_create(&part, UINT64_MAX, READ_WRITE) != ERR_NONE);
    CHECK(receive_gate_create(&receiver, 0, 8) != ERR_NONE);
    CHECK(receive_gate_create(&receiver, UINT32_MAX, 8) != ERR_NONE);
    CHECK(receive_gate_create(&receiver, 1, SIZE_MAX) != ERR_NONE);
    CHECK_OK(memory_gate_create(&memory, 4096, READ_WRITE));
    CHECK_STATUS(memory_gate_derive(&part, &memory, UINT64_MAX, 2, RIGHT_READ),
                 ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(memory_gate_derive(&part, &memory, 1, UINT64_MAX, RIGHT_READ),
                 ERR_OUT_OF_BOUNDS);
    CHECK(SYSCALL(revoke, .first = memory.selector, .count = UINT64_MAX) !=
          ERR_NONE);
    CHECK(holds(memory.selector));
    memory_gate_destroy(&memory);
}

TEST(revoking_only_the_children_can_be_repeated)
{
    Vpe child;

    create_child(&child);
    CHECK_OK(memory_gate_create(&memory, 1, READ_WRITE));
    for (unsigned round = 0; round < 3; round++) {
        CHECK_OK(vpe_delegate(&child, memory.selector, RIGHT_READ));
        CHECK(child_holds(&child, memory.selector));
        CHECK_OK(SYSCALL(revoke, .first = memory.selector, .count = 1,
                         .flags = REVOKE_CHILDREN_ONLY));
        CHECK(!child_holds(&child, memory.selector));
        CHECK_OK(memory_gate_clear(&memory, 0, 1));
    }
    memory_gate_destroy(&memory);
    vpe_destroy(&child);
}

static void revoke_thousands(bool as_chain)
{
    MemoryGate last;
    Selector first;

    CHECK_OK(memory_gate_create(&memory, 1, READ_WRITE));
    CHECK_OK(selector_allocate(THOUSANDS, &first));
    for (Selector next = first; next < first + THOUSANDS; next++) {
        CHECK_OK(SYSCALL(derive_memory, .destination = next, .size = 1,
                         .memory = as_chain && next > first ? next - 1
                                                            : memory.selector,
                         .rights = READ_WRITE));
    }
    last = (MemoryGate){ .selector = first + THOUSANDS - 1 };
    CHECK_OK(memory_gate_clear(&last, 0, 1));
    memory_gate_destroy(&memory);
    CHECK_STATUS(memory_gate_clear(&last, 0, 1), ERR_REVOKED);
    CHECK(!holds(first) && !holds(first + THOUSANDS / 2));
    selector_free(first, THOUSANDS);
}

TEST(a_chain_thousands_deep_is_revoked)
{
    revoke_thousands(true);
}

TEST(a_fan_thousands_wide_is_revoked)
{
    revoke_thousands(false);
}

/* Writes its progress through ever deeper copies, until one is refused. */
static int derive_until_revoked(void *argument)
{
    MemoryGate gate = memory;

    for (uint64_t depth = 1; depth < THOUSANDS; depth++) {
        if (memory_gate_derive(&gate, &gate, 0, 8, READ_WRITE) != ERR_NONE ||
            memory_gate_write(&gate, 0, &depth, 8) != ERR_NONE) {
            return 0;
        }
    }
    while (memory_gate_write(&gate, 0, &(uint64_t){ THOUSANDS }, 8) ==
           ERR_NONE) {
    }
    return 0;
}

TEST(a_subtree_that_still_grows_is_revoked_for_good)
{
    uint64_t depth = 0;
    Vpe child;

    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, memory.selector, READ_WRITE));
    CHECK_OK(vpe_run(&child, derive_until_revoked, NULL));
    while (depth < 200) {
        CHECK_OK(clock_sleep(50 * MICROSECONDS));
        CHECK_OK(memory_gate_read(&memory, 0, &depth, 8));
    }
    CHECK_OK(SYSCALL(revoke, .first = memory.selector, .count = 1,
                     .flags = REVOKE_CHILDREN_ONLY));
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_EQUAL(finish_child(&child), 0);
    CHECK_OK(memory_gate_read(&memory, 0, &depth, 8));
    CHECK_EQUAL(depth, 0);
    memory_gate_destroy(&memory);
}

static int revoke_everything(void *argument)
{
    (void)SYSCALL(revoke, .first = 0, .count = SEL_FIRST_OWN);
    return 0;
}

TEST(a_vpe_that_revokes_all_it_has_harms_only_itself)
{
    Vpe child;

    create_child(&child);
    CHECK_OK(vpe_run(&child, revoke_everything, NULL));
    finish_child(&child);
    CHECK(holds(SEL_QUOTA));
}

static int exhaust_quota(void *argument)
{
    MemoryGate gate;
    MemoryGate part;
    Status status;
    Vpe child;

    CHECK_STATUS(vpe_create(&child, "one too many", SEL_QUOTA, NULL),
                 ERR_VPE_QUOTA);
    CHECK_OK(memory_gate_create(&gate, 8192, READ_WRITE));
    CHECK_STATUS(memory_gate_create(&part, 1, READ_WRITE), ERR_MEMORY_QUOTA);
    for (unsigned count = 0;; count++) {
        status = memory_gate_derive(&part, &gate, 0, 1, RIGHT_READ);
        if (status != ERR_NONE) {
            break;
        }
        CHECK(count < 50);
    }
    CHECK_STATUS(status, ERR_OBJECT_QUOTA);
    memory_gate_destroy(&gate);
    CHECK_OK(memory_gate_create(&gate, 8192, READ_WRITE));
    return 0;
}

/* On a paged core, a VPE's tables and mappings come out of its quota too. */
static Selector quota_for_child(uint64_t bytes, uint64_t objects)
{
    return has_own_pager() ? new_quota(bytes + (1 << 20), objects + 100, 1)
                           : new_quota(bytes, objects, 1);
}

/* With its quota used up, it cannot take another page fault. */
static int exhaust_quota_and_fault(void *argument)
{
    static volatile char untouched[4 << 20];
    MemoryGate gate;
    Status status;

    do {
        status = memory_gate_create(&gate, 1 << 16, READ_WRITE);
    } while (status == ERR_NONE);
    CHECK_STATUS(status, ERR_MEMORY_QUOTA);
    while (memory_gate_create(&gate, 1, READ_WRITE) == ERR_NONE) {
    }
    return untouched[sizeof(untouched) / 2]++;
}

TEST(a_child_can_use_up_only_its_own_quota)
{
    Selector quota = quota_for_child(8192, 50);
    Vpe child;

    CHECK_OK(vpe_create(&child, "greedy", quota, NULL));
    give_output(&child);
    CHECK_OK(vpe_run(&child,
                     child.has_pager ? exhaust_quota_and_fault : exhaust_quota,
                     NULL));
    CHECK_EQUAL(finish_child(&child), child.has_pager ? 128 + SIGKILL : 0);
    selector_free(quota, 1);
}

TEST(revoking_a_quota_ends_its_vpes)
{
    Selector quota = quota_for_child(0, 50);
    Vpe child;

    CHECK_OK(vpe_create(&child, "doomed", quota, NULL));
    CHECK_OK(vpe_run(&child, sleep_for_ever, NULL));
    selector_free(quota, 1);
    CHECK(!holds(child.selector));
    CHECK_STATUS(vpe_wait(&child), ERR_EMPTY_SELECTOR);
    vpe_destroy(&child);
}
