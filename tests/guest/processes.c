/*
 * The process server: waiting, killing, authority, and what outlives whom
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "skerry/process.h"
#include "skerry/session.h"
#include "tests/guest/children.h"

/* Through it, a process tells the test a number. */
static ReceiveGate receiver;
static SendGate sender;

static void open_channel(void)
{
    CHECK_OK(receive_gate_create(&receiver, 1, sizeof(uint32_t)));
    CHECK_OK(send_gate_create(&sender, &receiver, 0, 1));
}

static void tell(uint32_t number)
{
    CHECK_OK(send_gate_send(&sender, &number, sizeof(number)));
}

static uint32_t hear_and_close(void)
{
    Message message;
    uint32_t number;

    CHECK_OK(receive_gate_receive(&receiver, &message, NO_TIME_LIMIT));
    number = *(uint32_t *)message.data;
    send_gate_destroy(&sender);
    receive_gate_destroy(&receiver);
    return number;
}

static uint32_t start(VpeFunction *function, uintptr_t argument)
{
    Vpe vpe;

    CHECK_OK(process_create(&vpe, "process", PROCESS_NEW_JOB, NULL));
    CHECK_OK(process_give_session(&vpe));
    give_output(&vpe);
    if (sender.selector) {
        CHECK_OK(vpe_delegate(&vpe, sender.selector, RIGHTS_ALL));
    }
    CHECK_OK(vpe_load_clone(&vpe, function, (void *)argument));
    CHECK_OK(process_start(&vpe));
    return vpe.info.id;
}

static int status_of(uint32_t id)
{
    VpeInfo info;

    CHECK_OK(process_wait(id, 0, &info));
    CHECK_EQUAL(info.id, id);
    CHECK_STRING(info.name, "process");
    return vpe_exit_status(&info.exit);
}

static void await_gone(uint32_t id)
{
    while (process_kill(id, 0, 0) != ERR_NO_PROCESS) {
        CHECK_OK(clock_sleep(50 * MICROSECONDS));
    }
}

TEST(each_record_is_taken_once)
{
    uint32_t first = start(return_argument, 1);
    uint32_t second = start(return_argument, 2);
    VpeInfo info;

    CHECK_EQUAL(status_of(second), 2);
    CHECK_STATUS(process_wait(second, 0, &info), ERR_NO_PROCESS);
    CHECK_OK(process_wait(PROCESS_ANY, 0, &info));
    CHECK_EQUAL(info.id, first);
    CHECK_STATUS(process_wait(PROCESS_ANY, 0, &info), ERR_NO_PROCESS);
    CHECK_STATUS(process_kill(first, SIGKILL, 0), ERR_NO_PROCESS);
}

TEST(a_wait_need_not_block_and_can_be_cancelled)
{
    uint32_t id = start(sleep_for_ever, 0);
    ProcessWait wait;
    VpeInfo info;

    CHECK_STATUS(process_wait(id, PROCESS_NO_BLOCK, &info), ERR_WOULD_BLOCK);
    CHECK_OK(process_wait_begin(&wait, PROCESS_ANY));
    CHECK_STATUS(process_wait(id, 0, &info), ERR_TOO_MANY_REQUESTS);
    CHECK_STATUS(process_wait_end(&wait, &info), ERR_CANCELLED);

    CHECK_OK(process_wait_begin(&wait, PROCESS_ANY));
    CHECK_OK(process_kill(id, SIGTERM, 0));
    CHECK_OK(request_wait(&wait.request));
    CHECK_OK(process_wait_end(&wait, &info));
    CHECK_EQUAL(vpe_exit_status(&info.exit), 128 + SIGTERM);
}

TEST(only_signals_that_end_a_process_do)
{
    uint32_t id = start(sleep_for_ever, 0);

    CHECK_OK(process_kill(id, 0, 0));
    CHECK_OK(process_kill(id, SIGCONT, 0));
    CHECK_STATUS(process_kill(id, SIGSTOP, 0), ERR_NOT_SUPPORTED);
    CHECK_STATUS(process_kill(id, 65, 0), ERR_BAD_ARGUMENT);
    CHECK_OK(process_kill(id, SIGHUP, 0));
    CHECK_OK(process_kill(id, SIGKILL, 0));
    CHECK_EQUAL(status_of(id), 128 + SIGHUP);
}

static int attack_sibling(void *argument)
{
    uint32_t sibling = (uintptr_t)argument;
    VpeInfo info;

    CHECK_STATUS(process_kill(sibling, SIGKILL, 0), ERR_NOT_PERMITTED);
    CHECK_STATUS(process_kill(vpe_parent_id(), SIGKILL, 0), ERR_NOT_PERMITTED);
    CHECK_STATUS(process_wait(sibling, 0, &info), ERR_NO_PROCESS);
    return 0;
}

TEST(a_process_has_no_authority_over_its_sibling_or_parent)
{
    uint32_t sibling = start(sleep_for_ever, 0);

    CHECK_EQUAL(status_of(start(attack_sibling, sibling)), 0);
    CHECK_OK(process_kill(sibling, SIGINT, 0));
    CHECK_EQUAL(status_of(sibling), 128 + SIGINT);
}

static int start_a_sleeper(void *stay)
{
    SendGate own = sender;
    uint32_t id;

    sender.selector = 0;
    id = start(sleep_for_ever, 0);
    sender = own;
    tell(id);
    return stay ? sleep_for_ever(NULL) : 0;
}

TEST(an_orphan_lives_on_and_can_be_killed_from_above)
{
    uint32_t parent;
    uint32_t orphan;
    VpeInfo info;

    open_channel();
    parent = start(start_a_sleeper, false);
    orphan = hear_and_close();
    CHECK_EQUAL(status_of(parent), 0);
    CHECK_STATUS(process_wait(orphan, 0, &info), ERR_NO_PROCESS);
    CHECK_OK(process_kill(orphan, SIGKILL, 0));
    await_gone(orphan);
}

static int kill_orphans_of(void *id)
{
    return process_kill_orphans((uintptr_t)id);
}

TEST(only_its_creator_can_kill_what_a_process_has_left)
{
    uint32_t parent;
    uint32_t orphan;

    open_channel();
    parent = start(start_a_sleeper, false);
    orphan = hear_and_close();
    CHECK_EQUAL(status_of(parent), 0);
    CHECK_EQUAL(status_of(start(kill_orphans_of, parent)), ERR_NONE);
    CHECK(!process_is_ending(orphan));
    CHECK_OK(process_kill_orphans(parent));
    CHECK_STATUS(process_kill(orphan, 0, 0), ERR_NO_PROCESS);
}

TEST(a_kill_can_take_the_descendants_along)
{
    uint32_t parent;
    uint32_t child;

    open_channel();
    parent = start(start_a_sleeper, true);
    child = hear_and_close();
    CHECK_OK(process_kill(parent, SIGINT, PROCESS_DESCENDANTS));
    CHECK_EQUAL(status_of(parent), 128 + SIGINT);
    await_gone(child);
}

static int create_and_leave(void *argument)
{
    Vpe vpe;

    CHECK_OK(process_create(&vpe, "never started", PROCESS_NEW_JOB, NULL));
    CHECK_OK(process_give_session(&vpe));
    tell(vpe.info.id);
    return 0;
}

TEST(a_process_that_was_never_started_dies_with_its_creator)
{
    uint32_t creator;
    uint32_t unstarted;

    open_channel();
    creator = start(create_and_leave, 0);
    unstarted = hear_and_close();
    CHECK_EQUAL(status_of(creator), 0);
    CHECK_STATUS(process_kill(unstarted, 0, 0), ERR_NO_PROCESS);
}

TEST(a_process_that_cannot_start_is_discarded)
{
    VpeInfo info;
    Vpe vpe;

    CHECK_OK(process_create(&vpe, "empty", PROCESS_NEW_JOB, NULL));
    CHECK_STATUS(process_wait(vpe.info.id, 0, &info), ERR_NO_PROCESS);
    CHECK_STATUS(process_start(&vpe), ERR_NO_PROGRAM);
    CHECK_STATUS(process_kill(vpe.info.id, 0, 0), ERR_NO_PROCESS);

    CHECK_OK(process_create(&vpe, "killed", PROCESS_NEW_JOB, NULL));
    CHECK_OK(vpe_load_clone(&vpe, return_argument, NULL));
    CHECK_OK(process_kill(vpe.info.id, SIGKILL, 0));
    CHECK(process_start(&vpe) != ERR_NONE);
    CHECK_STATUS(process_kill(vpe.info.id, 0, 0), ERR_NO_PROCESS);
}

TEST(no_free_pe_is_an_error_that_leaks_nothing)
{
    Placement port = { 1U << PE_HOST_PORT, PE_ANY, PE_ANY };
    Vpe vpe;

    CHECK_STATUS(process_create(&vpe, "port", PROCESS_NEW_JOB, &port),
                 ERR_NO_FREE_PE);
}

TEST(more_processes_than_pes_can_be_created_and_discarded)
{
    static Vpe vpes[BOOT_MAX_PES];
    unsigned count = 0;
    PeInfo pe;

    while (SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = count) ==
           ERR_NONE) {
        CHECK_OK(process_create(&vpes[count++], "idle", PROCESS_NEW_JOB, NULL));
    }
    while (count > 0) {
        process_discard(&vpes[--count]);
    }
}

static int report_quota(void *argument)
{
    QuotaInfo quota;

    CHECK_OK(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));
    return (int)quota.used.vpes;
}

TEST(a_process_shares_the_quota_of_its_creator)
{
    CHECK_EQUAL(status_of(start(report_quota, 0)), report_quota(NULL) + 1);
}

TEST(a_fork_with_no_place_for_its_session_leaves_nothing)
{
    ProcessForkRequest request = { PROCESS_FORK, SELECTOR_LIMIT, "child" };
    SyscallData data = { .request = &request, .request_size = sizeof(request) };
    Selector first;
    Selector given;
    Session session;

    CHECK_OK(grant_find(PROCESS_SESSION_GRANT, &given));
    session = session_at(given);
    CHECK_OK(selector_allocate(SESSION_CAPS, &first));
    CHECK(session_obtain(&session, SEL_VPE, first, SESSION_CAPS, &data) !=
          ERR_NONE);
    CHECK(process_kill(PROCESS_ANY, 0, PROCESS_EVERYONE) != ERR_NONE);
    selector_free(first, SESSION_CAPS);
}

TEST(malformed_requests_are_refused)
{
    ProcessRequest request = { .operation = 99 };
    SyscallData data = { .request = &request, .request_size = 3 };
    Selector first = new_selector();
    ProcessReply reply;
    Selector given;
    Session session;

    CHECK_OK(grant_find(PROCESS_SESSION_GRANT, &given));
    session = session_at(given);
    CHECK_OK(send_gate_call(&session.gate, &request, sizeof(request), &reply,
                            sizeof(reply), NULL));
    CHECK_STATUS((Status)reply.status, ERR_UNKNOWN_CALL);
    CHECK_OK(send_gate_call(&session.gate, "", 1, &reply, sizeof(reply), NULL));
    CHECK_STATUS((Status)reply.status, ERR_MALFORMED);
    CHECK_STATUS(session_obtain(&session, SEL_VPE, first, 1, &data),
                 ERR_MALFORMED);
    selector_free(first, 1);
}
