/*
 * Clients that break the pager's rules, and a pager that breaks its own
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "tests/guest/pager/support.h"

#define OWN PAGER_OWN_SPACE

static Status try_map(PagerMapping mapping)
{
    return pager_map(OWN, &mapping, 1);
}

PAGER_TEST(bad_ranges_are_refused_and_change_nothing)
{
    static const struct {
        uint64_t address;
        uint64_t size;
        Status status;
    } cases[] = {
        { AREA + 1, PAGE, ERR_MISALIGNED },
        { AREA, PAGE - 1, ERR_MISALIGNED },
        { AREA, 0, ERR_OUT_OF_BOUNDS },
        { AREA, -AREA, ERR_OUT_OF_BOUNDS },
        { -PAGE, 2 * PAGE, ERR_OUT_OF_BOUNDS },
        { LAYOUT_HELPER_PAGE, 2 * PAGE, ERR_OUT_OF_BOUNDS },
        { LAYOUT_PAGED_END - PAGE, 2 * PAGE, ERR_OUT_OF_BOUNDS },
    };

    map_zeros(AREA, PAGE, 0);
    mark(AREA, PAGE, 1);
    for (size_t i = 0; i < LENGTH_OF(cases); i++) {
        uint64_t address = cases[i].address;
        uint64_t size = cases[i].size;
        Status status = cases[i].status;

        CHECK_STATUS(try_map((PagerMapping){ address, .size = size }), status);
        CHECK_STATUS(pager_unmap(OWN, address, size), status);
        CHECK_STATUS(pager_protect(OWN, address, size, 0), status);
        CHECK_STATUS(pager_discard(OWN, address, size), status);
        CHECK_STATUS(pager_move(OWN, address, size, OTHER_AREA, PAGE), status);
        CHECK_STATUS(pager_move(OWN, AREA, PAGE, address, size), status);
    }
    CHECK_STATUS(try_map((PagerMapping){ AREA, PAGE, .rights = RIGHT_SERVE }),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(try_map((PagerMapping){ AREA, PAGE, .flags = MAPPING_PADDED }),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(try_map((PagerMapping){ AREA, PAGE, .offset = -PAGE }),
                 ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(try_map((PagerMapping){ AREA, PAGE, .ticket = 1 }),
                 ERR_NOT_SUPPORTED);
    CHECK_STATUS(pager_protect(OWN, AREA, 2 * PAGE, 0), ERR_NOT_MAPPED);
    expect_marks(AREA, PAGE, 1);
}

PAGER_TEST(malformed_messages_are_refused)
{
    struct {
        PagerRequest header;
        PagerMapping mapping;
    } request = { .header.operation = PAGER_MAP };
    PageFault fault = { PAGER_FAULT, READ_WRITE, AREA };

    for (size_t size = 0; size < sizeof(request); size++) {
        CHECK_STATUS(send_raw(&request, size),
                     size == sizeof(request.header) ? ERR_NONE : ERR_MALFORMED);
    }
    request.header.operation = PAGER_UNMAP;
    CHECK_STATUS(send_raw(&request, sizeof(request)), ERR_MALFORMED);
    request.header.operation = PAGER_REPEAT + 1;
    CHECK_STATUS(send_raw(&request, sizeof(request.header)), ERR_UNKNOWN_CALL);
    CHECK_STATUS(send_raw(&fault, sizeof(fault)), ERR_BAD_ARGUMENT);
    fault = (PageFault){ PAGER_FAULT, RIGHT_READ, UINT64_MAX };
    CHECK_STATUS(send_raw(&fault, sizeof(fault)), ERR_NOT_MAPPED);
}

static int reach_for_sibling(void *space)
{
    CHECK_STATUS(pager_unmap(*(AddressSpace *)space, AREA, PAGE),
                 ERR_NO_ADDRESS_SPACE);
    return 0;
}

PAGER_TEST(only_its_maker_can_change_a_space)
{
    PagerMapping mapping = { AREA, PAGE, .rights = READ_WRITE };
    AddressSpace space;
    Vpe child;

    CHECK_OK(vpe_create(&child, "empty", SEL_QUOTA, NULL));
    CHECK_OK(pager_create_space(&child, 0, &space));
    CHECK_OK(pager_map(space, &mapping, 1));
    child_run(NULL, reach_for_sibling, &space);
    CHECK_OK(memory_gate_write(&child.memory, AREA, "x", 1));
    CHECK_STATUS(memory_gate_write(&child.memory, AREA + PAGE, "x", 1),
                 ERR_BAD_REMOTE_ADDRESS);
}

static Status try_create(const Session *session, PagerCreate request)
{
    SyscallData data = { .request = &request, .request_size = sizeof(request) };
    Selector first;

    CHECK_OK(selector_allocate(SESSION_CAPS, &first));
    return session_obtain(session, SEL_VPE, first, SESSION_CAPS, &data);
}

PAGER_TEST(a_space_needs_a_vpe_and_a_free_endpoint)
{
    PagerCreate request = { .endpoint = EP_FIRST_FREE };
    Session session;
    Vpe child;

    CHECK_OK(session_open(&session, PAGER_SERVICE, NULL));
    CHECK_OK(vpe_create(&child, "empty", SEL_QUOTA, NULL));
    CHECK_STATUS(try_create(&session, request), ERR_MALFORMED);
    CHECK_OK(session_delegate(&session, SEL_QUOTA, 1, NULL));
    CHECK_STATUS(try_create(&session, request), ERR_WRONG_TYPE);
    CHECK_OK(session_delegate(&session, child.selector, 1, NULL));
    CHECK_STATUS(try_create(&session, (PagerCreate){ 0, EP_SYSCALL }),
                 ERR_RESERVED_ENDPOINT);
    request.flags = PAGER_CLONE;
    CHECK_OK(session_delegate(&session, child.selector, 1, NULL));
    CHECK_STATUS(try_create(&session, request), ERR_NOT_PAGED);
}

/* It has no stack once this has worked, so it never gets to the end. */
static int outlive_space(void *unused)
{
    Selector session;

    CHECK_OK(grant_find(PAGER_SESSION_GRANT, &session));
    CHECK_OK(SYSCALL(revoke, .first = SEL_VPE, .count = 1,
                     .flags = REVOKE_CHILDREN_ONLY));
    selector_free(session, SESSION_CAPS);
    (void)clock_sleep(10 * SECONDS);
    return 0;
}

PAGER_TEST(a_vpe_that_leaves_its_pager_keeps_no_frame)
{
    Vpe child;

    child_start(&child, NULL, outlive_space, NULL);
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(child.info.exit.cause, EXIT_CAUSE_FAULTED);
}

static int nothing(void *unused)
{
    return 0;
}

PAGER_TEST(a_pager_that_never_answers_holds_up_only_its_vpe)
{
    ReceiveGate silent;
    SendGate faults;
    Message message;
    Vpe child;

    CHECK_OK(receive_gate_create(&silent, 1, sizeof(PageFault)));
    CHECK_OK(receive_gate_activate(&silent));
    CHECK_OK(send_gate_create(&faults, &silent, 0, 1));
    CHECK_OK(vpe_create(&child, "waiting", SEL_QUOTA, NULL));
    CHECK_OK(vpe_load_clone(&child, nothing, NULL));

    /* Starting writes the StartInfo, which needs the real pager. */
    CHECK_OK(memory_gate_write(&child.memory, LAYOUT_START_INFO, "", 1));
    CHECK_OK(SYSCALL(activate, .target = child.selector,
                     .endpoint = child.start.pager_endpoint,
                     .gate = faults.selector));
    CHECK_OK(vpe_start(&child));
    CHECK_OK(receive_gate_receive(&silent, &message, NO_TIME_LIMIT));
    CHECK_EQUAL(((const PageFault *)message.data)->access, RIGHT_EXECUTE);

    child_run(NULL, nothing, NULL);
    CHECK_OK(vpe_kill(&child, SIGKILL));
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(child.info.exit.cause, EXIT_CAUSE_KILLED);
}
