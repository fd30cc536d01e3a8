/*
 * Child VPEs: placing, cloning and granting
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/guest/children.h"

static int global;
static _Thread_local int thread_local;

typedef struct Pointers {
    int *on_stack;
    char *small;
    char *large;
} Pointers;

static int check_memory(void *argument)
{
    const Pointers *pointers = argument;
    char *more = malloc(1 << 20);

    CHECK_EQUAL(global, 1);
    CHECK_EQUAL(thread_local, 2);
    CHECK_EQUAL(*pointers->on_stack, 3);
    CHECK_STRING(pointers->small, "small");
    CHECK_EQUAL(pointers->large[(1 << 20) - 1], 4);
    CHECK_STRING(getenv("HOME"), "/home");
    CHECK(more && more != pointers->large);
    free(more);
    global = 10;

    /* It has the one file that it was given, and no mount. */
    CHECK(close(FD_INPUT) == -1 && errno == EBADF);
    CHECK(access("/bin", F_OK) == -1);
    CHECK_EQUAL(getpid(), vpe_own_id());
    return 0;
}

TEST(a_clone_has_a_copy_of_all_memory)
{
    int on_stack = 3;
    Pointers pointers;
    Vpe child;

    pointers = (Pointers){ &on_stack, strdup("small"), malloc(1 << 20) };
    global = 1;
    thread_local = 2;
    pointers.large[(1 << 20) - 1] = 4;
    create_child(&child);
    CHECK_OK(vpe_run(&child, check_memory, &pointers));
    CHECK_EQUAL(finish_child(&child), 0);
    CHECK_EQUAL(global, 1);
    free(pointers.small);
    free(pointers.large);
}

static MemoryGate shared;

static int clone_again(void *argument)
{
    intptr_t depth = (intptr_t)argument;
    Selector granted;
    Vpe child;

    CHECK_OK(grant_find("by name", &granted));
    CHECK_OK(memory_gate_write(&shared, depth, "x", 1));
    if (depth == 0) {
        return 0;
    }
    create_child(&child);
    CHECK_EQUAL(child.info.parent, vpe_own_id());
    CHECK_OK(vpe_delegate(&child, shared.selector, READ_WRITE));
    CHECK_OK(vpe_grant(&child, "by name", granted, RIGHT_READ));
    CHECK_OK(vpe_run(&child, clone_again, (void *)(depth - 1)));
    return finish_child(&child) + 1;
}

TEST(clones_of_clones_pass_capabilities_on)
{
    char marks[5];
    Vpe child;

    CHECK_OK(memory_gate_create(&shared, sizeof(marks), READ_WRITE));
    CHECK_OK(memory_gate_clear(&shared, 0, sizeof(marks)));
    create_child(&child);
    CHECK_OK(vpe_delegate(&child, shared.selector, READ_WRITE));
    CHECK_OK(vpe_grant(&child, "by name", shared.selector, RIGHT_READ));
    CHECK_OK(vpe_run(&child, clone_again, (void *)3));
    CHECK_EQUAL(finish_child(&child), 3);
    CHECK_OK(memory_gate_read(&shared, 0, marks, sizeof(marks)));
    CHECK_STRING(marks, "xxxx");
    memory_gate_destroy(&shared);
}

static int use_shared(void *argument)
{
    return (int)memory_gate_clear(&shared, 0, 1);
}

TEST(a_clone_has_no_capability_that_it_was_not_given)
{
    Vpe child;

    CHECK_OK(memory_gate_create(&shared, 1, READ_WRITE));
    CHECK_OK(memory_gate_clear(&shared, 0, 1));
    create_child(&child);
    CHECK_OK(vpe_run(&child, use_shared, NULL));
    CHECK_EQUAL(finish_child(&child), ERR_REVOKED);
    memory_gate_destroy(&shared);
}

TEST(grants_have_distinct_names_and_a_limit)
{
    char name[GRANT_NAME_SIZE + 1];
    Vpe child;

    create_child(&child);
    memset(name, 'x', GRANT_NAME_SIZE);
    name[GRANT_NAME_SIZE] = '\0';
    CHECK_STATUS(vpe_grant(&child, name, SEL_QUOTA, 0), ERR_BAD_ARGUMENT);
    for (unsigned i = 0; i < START_MAX_GRANTS; i++) {
        snprintf(name, sizeof(name), "grant %u", i);
        CHECK_OK(vpe_grant(&child, name, SEL_QUOTA, 0));
    }
    CHECK_STATUS(vpe_grant(&child, name, SEL_QUOTA, 0), ERR_ALREADY_GRANTED);
    CHECK_STATUS(vpe_grant(&child, "more", SEL_QUOTA, 0), ERR_TOO_MANY_GRANTS);
    vpe_destroy(&child);
}

TEST(a_vpe_takes_one_program_and_starts_once)
{
    Vpe child;

    create_child(&child);
    CHECK_STATUS(vpe_start(&child), ERR_NO_PROGRAM);
    CHECK_OK(vpe_run(&child, return_argument, (void *)259));
    CHECK_STATUS(vpe_run(&child, return_argument, NULL), ERR_ALREADY_LOADED);
    CHECK_STATUS(vpe_start(&child), ERR_VPE_STARTED);
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(finish_child(&child), 3);
    CHECK(vpe_wait(&child) != ERR_NONE);
}

/* In the board's last group, which is not the first choice if it has several */
static PeDescription last_core(void)
{
    PeDescription last = { 0 };
    PeInfo pe;

    for (uint64_t number = 0;
         SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = number) ==
         ERR_NONE;
         number++) {
        if (PE_KINDS_X86 >> pe.description.kind & 1) {
            last = pe.description;
        }
    }
    return last;
}

TEST(a_word_names_a_kind_or_a_group_of_pes)
{
    PeDescription wanted = last_core();
    Placement placement;
    PeInfo pe;
    Vpe child;

    CHECK_OK(placement_parse("spm", &placement));
    CHECK_EQUAL(placement.kinds, 1U << PE_SPM);
    CHECK_STATUS(placement_parse("nonsense", &placement), ERR_NO_SUCH_PE);
    CHECK_OK(placement_parse(wanted.name, &placement));
    CHECK_OK(vpe_create(&child, "ééééééééééééééééé", SEL_QUOTA, &placement));
    CHECK_STRING(child.info.name, "ééééééééééééééé");
    CHECK_OK(
        SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = child.info.pe));
    CHECK_STRING(pe.description.name, wanted.name);
    if (has_own_pager() && wanted.kind == PE_SPM) {
        vpe_destroy(&child); /* we cannot be cloned to a scratchpad */
        return;
    }
    CHECK_OK(vpe_run(&child, return_argument, (void *)5));
    CHECK_EQUAL(finish_child(&child), 5);
}

TEST(more_clones_than_there_are_pes_all_run)
{
    static Vpe children[BOOT_MAX_PES];
    unsigned count = 0;
    PeInfo pe;

    /* The kernel's PE and the host port count too. */
    while (SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = count) ==
           ERR_NONE) {
        CHECK_OK(vpe_create(&children[count++], "clone", SEL_QUOTA, NULL));
    }
    for (uintptr_t i = 0; i < count; i++) {
        CHECK_OK(vpe_run(&children[i], return_argument, (void *)i));
        CHECK_EQUAL(finish_child(&children[i]), i);
    }
}

TEST(a_creation_that_fails_leaks_nothing)
{
    Placement port = { 1U << PE_HOST_PORT, PE_ANY, PE_ANY };
    Selector quota = new_selector();
    Vpe first;
    Vpe second;

    CHECK_STATUS(vpe_create(&first, "port", SEL_QUOTA, &port), ERR_NO_FREE_PE);
    CHECK_OK(SYSCALL(derive_quota, .destination = quota, .quota = SEL_QUOTA,
                     .memory = 4 << 20, .objects = 200, .vpes = 1,
                     .rights = RIGHTS_ALL));
    CHECK_OK(vpe_create(&first, "idle", quota, NULL));
    CHECK_STATUS(vpe_create(&second, "idle", quota, NULL), ERR_VPE_QUOTA);
    vpe_destroy(&first);
    selector_free(quota, 1);
}
