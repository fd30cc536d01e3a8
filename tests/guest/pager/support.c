/*
 * Short ways to use memory in a test, and the check that a test leaks no frame
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/support.h"

#define SETTLE_LIMIT (10 * SECONDS)

static void (*current_body)(void);

static int run_body(void *unused)
{
    current_body();
    return 0;
}

static void run_clone(void)
{
    Selector files;
    Vpe child;

    CHECK_OK(grant_find("files", &files));
    CHECK_OK(vpe_create(&child, "case", SEL_QUOTA, NULL));
    CHECK_OK(vpe_grant(&child, "files", files, RIGHT_OPEN));
    CHECK_OK(vfs_bequeath(&child, &(Inheritance){ .flags = INHERIT_ALL }));
    CHECK_OK(vpe_run(&child, run_body, NULL));
    child_join(&child);
}

/* The servers learn of a VPE's end in their own time. */
void run_apart(void (*body)(void))
{
    current_body = body;
    scratch_enter();

    int64_t frames = frames_of_others();
    uint64_t objects = machine_in_use().objects;

    run_clone();
    for (uint64_t pause = 10 * MICROSECONDS;
         frames_of_others() > frames || machine_in_use().objects > objects;
         pause *= 2) {
        CHECK(pause < SETTLE_LIMIT);
        (void)clock_sleep(pause);
    }
    scratch_leave();
}

void map_zeros(uint64_t address, uint64_t size, unsigned flags)
{
    PagerMapping mapping = { address, size, READ_WRITE, .flags = flags };

    CHECK_OK(pager_map(PAGER_OWN_SPACE, &mapping, 1));
}

Status try_map_file(int fd, PagerMapping mapping)
{
    TRY(pager_file_ticket(fd, &mapping.ticket));
    return pager_map(PAGER_OWN_SPACE, &mapping, 1);
}

void map_file(int fd, uint64_t address, uint64_t size, unsigned flags)
{
    CHECK_OK(try_map_file(
        fd, (PagerMapping){ address, size, READ_WRITE, .flags = flags }));
}

void mark(uint64_t address, uint64_t size, uint64_t salt)
{
    for (uint64_t at = 0; at < size; at += PAGE) {
        *(volatile uint64_t *)(address + at) = salt + at;
    }
}

void expect_marks(uint64_t address, uint64_t size, uint64_t salt)
{
    for (uint64_t at = 0; at < size; at += PAGE) {
        CHECK_EQUAL(*(volatile uint64_t *)(address + at), salt + at);
    }
}

void expect_blank(uint64_t address, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += sizeof(uint64_t)) {
        CHECK(*(volatile uint64_t *)(address + at) == 0);
    }
}

static Status refusal_of(const Vpe *vpe)
{
    const VpeExit *exit = &vpe->info.exit;

    if (exit->cause == EXIT_CAUSE_EXITED && exit->code == 0) {
        return ERR_NONE;
    }
    CHECK_EQUAL(exit->cause, EXIT_CAUSE_FAULTED);
    CHECK(exit->error_code >> FAULT_STATUS_SHIFT);
    return (Status)(exit->error_code >> FAULT_STATUS_SHIFT);
}

Status refusal_in(VpeFunction *function, void *argument)
{
    Vpe child;

    child_start(&child, NULL, function, argument);
    CHECK_OK(vpe_wait(&child));

    Status status = refusal_of(&child);
    vpe_destroy(&child);
    return status;
}

static int read_byte(void *address)
{
    (void)*(volatile uint8_t *)address;
    return 0;
}

static int write_byte(void *address)
{
    *(volatile uint8_t *)address = 1;
    return 0;
}

static int call(void *address)
{
    ((void (*)(void))(uintptr_t)address)();
    return 0;
}

Status try_access(uint64_t address, unsigned access)
{
    static VpeFunction *const functions[] = {
        [RIGHT_READ] = read_byte,
        [RIGHT_WRITE] = write_byte,
        [RIGHT_EXECUTE] = call,
    };

    return refusal_in(functions[access], (void *)address);
}

Status try_transfer(uint64_t address, unsigned access)
{
    MemoryGate memory;

    CHECK_OK(memory_gate_create(&memory, PAGE, READ_WRITE));

    Status status = access == RIGHT_WRITE
                        ? memory_gate_read(&memory, 0, (void *)address, 1)
                        : memory_gate_write(&memory, 0, (void *)address, 1);
    memory_gate_destroy(&memory);
    return status;
}

void expect_another_to_run(void)
{
    char *arguments[] = { "true", NULL };
    Vpe other;

    CHECK_OK(vpe_create(&other, "other", SEL_QUOTA, NULL));
    CHECK_OK(vpe_exec(&other, "/bin/true", arguments, NULL));
    child_join(&other);
}
