/*
 * The library's calls for priorities, yielding and gangs
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/schedule.h"

#include <sched.h>

#include "skerry/process.h"
#include "skerry/session.h"
#include "tests/guest/children.h"
#include "tests/guest/inspect.h"

static int return_priority(void *argument)
{
    unsigned priority;

    CHECK_OK(schedule_own_priority(&priority));
    return (int)priority;
}

static void create_on(Vpe *child, unsigned pe)
{
    CHECK_OK(vpe_create(child, "child", SEL_QUOTA,
                        &(Placement){ PE_KINDS_X86, PE_ANY, pe }));
    give_output(child);
}

static int lower_self(void *argument)
{
    CHECK_OK(schedule_set_priority(SEL_VPE, 3));
    CHECK_STATUS(schedule_set_priority(SEL_VPE, 4), ERR_PRIORITY_TOO_HIGH);
    return return_priority(NULL);
}

TEST(a_child_gets_its_parents_priority_and_no_higher)
{
    Vpe child;

    CHECK_EQUAL(return_priority(NULL), PRIORITY_PROGRAM);
    create_child(&child);
    CHECK_EQUAL(inspect_schedule(child.selector).priority, PRIORITY_PROGRAM);
    CHECK_STATUS(schedule_set_priority(child.selector, PRIORITY_PROGRAM + 1),
                 ERR_PRIORITY_TOO_HIGH);
    CHECK_STATUS(schedule_set_priority(child.selector, PRIORITIES),
                 ERR_BAD_ARGUMENT);
    CHECK_OK(vpe_run(&child, lower_self, NULL));
    CHECK_EQUAL(finish_child(&child), 3);
}

static int run_process(VpeFunction *function)
{
    VpeInfo info;
    Vpe vpe;

    CHECK_OK(process_create(&vpe, "process", PROCESS_NEW_JOB, NULL));
    CHECK_OK(process_give_session(&vpe));
    CHECK_OK(vpe_load_clone(&vpe, function, NULL));
    CHECK_OK(process_start(&vpe));
    CHECK_OK(process_wait(vpe.info.id, 0, &info));
    return vpe_exit_status(&info.exit);
}

static int lower_self_and_run_process(void *argument)
{
    CHECK_EQUAL(lower_self(NULL), 3);
    return run_process(return_priority);
}

TEST(a_process_gets_its_creators_priority_and_not_the_servers)
{
    CHECK_EQUAL(run_process(return_priority), PRIORITY_PROGRAM);
    CHECK_EQUAL(run_process(lower_self_and_run_process), 3);
}

/* As a client does that knows nothing of priorities */
static int lower_self_and_ask_for_process(void *argument)
{
    ProcessCreateRequest request = { .operation = PROCESS_CREATE,
                                     .kinds = PE_KINDS_X86,
                                     .group = PE_ANY,
                                     .pe = PE_ANY };
    VpeInfo info;
    SyscallData data = { &request, sizeof(request), &info, sizeof(info), 0 };
    Selector given;
    Selector first;

    CHECK_EQUAL(lower_self(NULL), 3);
    CHECK_OK(grant_find(PROCESS_SESSION_GRANT, &given));
    CHECK_OK(selector_allocate(2, &first));

    Session session = session_at(given);

    CHECK_OK(session_obtain(&session, SEL_VPE, first, 2, &data));
    return (int)inspect_schedule(first).priority;
}

TEST(the_server_itself_gives_a_process_its_creators_priority)
{
    CHECK_EQUAL(run_process(lower_self_and_ask_for_process), 3);
}

TEST(only_a_server_that_was_asked_can_inspect_a_client)
{
    Selector service = new_selector();
    ReceiveGate gate;
    ScheduleInfo info;

    CHECK_OK(SYSCALL(create_service, .destination = service));
    CHECK_STATUS(SYSCALL_QUERY(inspect_client, &info, .service = service),
                 ERR_NOT_SERVING);
    CHECK_OK(receive_gate_create(&gate, 1, sizeof(ServiceRequest)));
    CHECK_OK(receive_gate_activate(&gate));
    CHECK_OK(SYSCALL(serve, .service = service, .endpoint = gate.endpoint));
    CHECK_STATUS(SYSCALL_QUERY(inspect_client, &info, .service = service),
                 ERR_NO_REQUEST);
    selector_free(service, 1);
    receive_gate_destroy(&gate);
}

static MemoryGate rounds;

static int spin(void *argument)
{
    for (uint64_t round = 1;; round++) {
        CHECK_OK(memory_gate_write(&rounds, 0, &round, sizeof(round)));
    }
    return 0;
}

/* After two rounds it has all its pages, and never blocks again. */
static void start_spinner(Vpe *spinner)
{
    uint64_t round = 0;

    CHECK_OK(memory_gate_create(&rounds, sizeof(round), READ_WRITE));
    create_on(spinner, own_schedule().pe);
    CHECK_OK(vpe_delegate(spinner, rounds.selector, READ_WRITE));
    CHECK_OK(vpe_run(spinner, spin, NULL));
    while (round <= 2) {
        CHECK_OK(clock_sleep(100 * MICROSECONDS));
        CHECK_OK(memory_gate_read(&rounds, 0, &round, sizeof(round)));
    }
}

/* These few calls take far less than a slice: only the yields can switch. */
static int yield_to_a_spinner(void *by_posix)
{
    const uint64_t yields = 8;
    uint64_t before;
    Vpe spinner;

    start_spinner(&spinner);
    before = own_schedule().switches;
    for (unsigned i = 0; i < yields; i++) {
        if (by_posix) {
            CHECK_EQUAL(sched_yield(), 0);
        } else {
            schedule_yield();
        }
    }
    CHECK(own_schedule().switches - before >= yields);
    return 0;
}

TEST(a_yield_gives_the_core_to_an_equal)
{
    for (uintptr_t by_posix = 0; by_posix < 2; by_posix++) {
        Vpe child;

        create_on(&child, own_schedule().pe);
        CHECK(inspect_schedule(child.selector).is_pinned);
        CHECK_OK(vpe_run(&child, yield_to_a_spinner, (void *)by_posix));
        CHECK_EQUAL(finish_child(&child), 0);
    }
}

static bool group_has_another_pe(unsigned number)
{
    unsigned count = 0;
    PeInfo own;
    PeInfo pe;

    CHECK_OK(SYSCALL_QUERY(list_pes, &own, .quota = SEL_QUOTA, .pe = number));
    for (uint64_t i = 0;
         SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = i) == ERR_NONE;
         i++) {
        count += pe.description.group == own.description.group;
    }
    return count > 1;
}

TEST(a_gang_needs_a_pe_for_each_member)
{
    Vpe first;
    Vpe second;

    create_child(&first);
    create_child(&second);
    CHECK_EQUAL(inspect_schedule(first.selector).gang, 0);
    if (group_has_another_pe(second.info.pe)) {
        CHECK_OK(schedule_join_gang(second.selector, first.selector));
        CHECK(inspect_schedule(first.selector).gang != 0);
        CHECK_EQUAL(inspect_schedule(second.selector).gang,
                    inspect_schedule(first.selector).gang);
        CHECK_STATUS(schedule_join_gang(second.selector, first.selector),
                     ERR_ALREADY_IN_GANG);
    } else {
        CHECK_STATUS(schedule_join_gang(second.selector, first.selector),
                     ERR_GANG_TOO_LARGE);
    }
    CHECK_OK(vpe_run(&first, return_priority, NULL));
    CHECK_OK(vpe_run(&second, return_priority, NULL));
    CHECK_EQUAL(finish_child(&first), PRIORITY_PROGRAM);
    CHECK_EQUAL(finish_child(&second), PRIORITY_PROGRAM);
}
