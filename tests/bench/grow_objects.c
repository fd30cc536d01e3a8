/*
 * grow-objects CASE N: counts the instructions of work on N capabilities or
 * VPEs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/external.h"
#include "abi/layout.h"
#include "skerry/capability.h"
#include "skerry/syscall.h"
#include "skerry/vpe.h"
#include "tests/bench/expect.h"
#include "tests/bench/growth.h"
#include "util/doorbell.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE

/* A child's one page has its code, and then this call. */
#define EXIT_CALL_OFFSET (PAGE / 2)

static Selector first;
static Vpe *vpes;

static void check(Status status)
{
    expect_done(status, "calling the kernel");
}

/* Capabilities */

static void create_memory(Selector destination, uint64_t pages)
{
    check(SYSCALL(create_memory, .destination = destination,
                  .size = pages * PAGE, .rights = RIGHT_READ));
}

static void create_pieces(uint64_t pages)
{
    check(selector_allocate(count, &first));
    for (long i = 0; i < count; i++) {
        create_memory(first + i, pages);
    }
}

static void create_memories(void)
{
    create_pieces(1);
}

static void revoke_scattered(void)
{
    for (long i = 0; i < count; i++) {
        selector_free(first + scattered(i), 1);
    }
}

static void derive(bool is_deep)
{
    check(selector_allocate(count + 1, &first));
    create_memory(first, 1);
    for (long i = 0; i < count; i++) {
        check(SYSCALL(derive_memory, .destination = first + i + 1,
                      .memory = is_deep ? first + i : first, .size = PAGE,
                      .rights = RIGHT_READ));
    }
}

static void derive_wide(void)
{
    derive(false);
}

static void derive_deep(void)
{
    derive(true);
}

static void revoke_root(void)
{
    selector_free(first, 1);
}

/* Every other piece is free, and just too small for what is asked for next. */
static void leave_holes(void)
{
    create_pieces(2);
    for (long i = 0; i < count; i += 2) {
        check(SYSCALL(revoke, .first = first + i, .count = 1));
    }
}

static void create_beyond_holes(void)
{
    for (long i = 0; i < count; i += 2) {
        create_memory(first + i, 3);
    }
}

/* VPEs. These have no session, and so cost only the kernel. */

static void create_vpe(Vpe *vpe)
{
    check(selector_allocate(2, &vpe->selector));
    check(SYSCALL(create_vpe, .destination = vpe->selector,
                  .memory_destination = vpe->selector + 1, .quota = SEL_QUOTA,
                  .kinds = 1U << PE_PAGED, .group = PE_ANY, .pe = PE_ANY));
}

static void exchange(void)
{
    Vpe other;
    Selector back;

    create_vpe(&other);
    check(selector_allocate(count, &back));
    for (long i = 0; i < count; i++) {
        check(SYSCALL(delegate, .vpe = other.selector, .source = first + i,
                      .destination = first + i, .count = 1,
                      .rights = RIGHTS_ALL));
        check(SYSCALL(obtain, .vpe = other.selector, .source = first + i,
                      .destination = back + i, .count = 1,
                      .rights = RIGHTS_ALL));
    }
}

/* The first few would have cores of their own, and cost less than the rest. */
static void fill_cores(void)
{
    const unsigned more_than_cores = 24;
    static Vpe all[DTU_CONTEXTS];

    expect(count + more_than_cores <= (long)LENGTH_OF(all), "finding room");
    vpes = all;
    for (long i = count; i < count + more_than_cores; i++) {
        create_vpe(&vpes[i]);
    }
}

static void create_vpes(void)
{
    for (long i = 0; i < count; i++) {
        create_vpe(&vpes[i]);
    }
}

static void crowd_cores(void)
{
    fill_cores();
    create_vpes();
}

/* It needs no stack, and runs at any address. */
static void exit_at_once(void)
{
    DtuRegisters *registers = (DtuRegisters *)LAYOUT_DTU_PROGRAM;

    registers->data_address = LAYOUT_PROGRAM + EXIT_CALL_OFFSET;
    registers->data_size = sizeof(ExitCall);
    registers->reply_endpoint = EP_REPLY;
    registers->wait_mask = 1U << EP_REPLY;
    for (;;) {
        doorbell_ring(registers, DTU_CALL | EP_SYSCALL << DTU_ENDPOINT_SHIFT);
    }
}

static void start_and_await_vpes(void)
{
    const unsigned rights = RIGHT_READ | RIGHT_EXECUTE;
    const ExitCall call = { SYSCALL_EXIT, 0 };
    MemoryGate code;

    check(memory_gate_create(&code, PAGE, rights | RIGHT_WRITE));
    check(memory_gate_write(&code, 0, exit_at_once, EXIT_CALL_OFFSET));
    check(memory_gate_write(&code, EXIT_CALL_OFFSET, &call, sizeof(call)));
    for (long i = 0; i < count; i++) {
        check(
            vpe_map(vpes[i].selector, LAYOUT_PROGRAM, &code, 0, PAGE, rights));
        check(SYSCALL(start_vpe, .vpe = vpes[i].selector,
                      .entry = LAYOUT_PROGRAM));
    }
    for (long i = 0; i < count; i++) {
        check(vpe_wait(&vpes[i]));
        expect(vpes[i].info.exit.cause == EXIT_CAUSE_EXITED, "running");
    }
}

static void kill_vpes(void)
{
    for (long i = 0; i < count; i++) {
        const Vpe *vpe = &vpes[scattered(i)];

        check(vpe_kill(vpe, 0));
        selector_free(vpe->selector, 2);
    }
}

const GrowthCase growth_cases[] = {
    { "create-capabilities", NULL, create_memories },
    { "create-beyond-holes", leave_holes, create_beyond_holes },
    { "derive-wide", NULL, derive_wide },
    { "derive-deep", NULL, derive_deep },
    { "exchange-capabilities", derive_wide, exchange },
    { "revoke-scattered", create_memories, revoke_scattered },
    { "revoke-wide", derive_wide, revoke_root },
    { "revoke-deep", derive_deep, revoke_root },
    { "create-vpes", fill_cores, create_vpes },
    { "run-vpes", crowd_cores, start_and_await_vpes },
    { "kill-vpes", crowd_cores, kill_vpes },
    { NULL },
};
