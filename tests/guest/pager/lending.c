/*
 * What fork, vfork and exec ask of the pager
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/support.h"

#define SIZE (16 * PAGE)

static Status ask(PagerRequest request)
{
    return send_raw(&request, sizeof(request));
}

static int give_back_unasked(void *unused)
{
    mark(AREA, SIZE, 2);
    CHECK_STATUS(
        ask((PagerRequest){ PAGER_GIVE_BACK, .address = AREA, .size = SIZE }),
        ERR_NO_ADDRESS_SPACE);
    return 0;
}

PAGER_TEST(a_clone_cannot_give_back_what_was_not_lent)
{
    map_zeros(AREA, SIZE, 0);
    mark(AREA, SIZE, 1);
    child_run(NULL, give_back_unasked, NULL);
    expect_marks(AREA, SIZE, 1);
}

PAGER_TEST(a_restart_that_is_refused_changes_nothing)
{
    PagerRequest request = { PAGER_RESTART, .address = LAYOUT_PROGRAM,
                             .size = LAYOUT_PROGRAM, .new_address = AREA,
                             .new_size = SIZE };

    CHECK_STATUS(ask(request), ERR_BAD_ARGUMENT);
    request.address = OTHER_AREA;
    request.new_size = 0;
    CHECK_STATUS(ask(request), ERR_OUT_OF_BOUNDS);
}

PAGER_TEST(only_files_are_repeated_and_only_where_nothing_is)
{
    PagerRequest request = { PAGER_REPEAT, .address = AREA, .size = SIZE,
                             .new_address = OTHER_AREA };

    CHECK_STATUS(ask(request), ERR_NOT_MAPPED);
    map_zeros(AREA, SIZE, 0);
    CHECK_STATUS(ask(request), ERR_NOT_SUPPORTED);
    request.new_address = AREA + PAGE;
    CHECK_STATUS(ask(request), ERR_BAD_ARGUMENT);
}

static int use_fresh_pages(void *unused)
{
    map_zeros(AREA, SIZE, 0);
    expect_blank(AREA, SIZE);
    mark(AREA, SIZE, 3);
    return 0;
}

/* Each child gets the warm frames that the last one has left. */
PAGER_TEST(frames_show_nothing_of_their_last_use)
{
    for (int round = 0; round < 3; round++) {
        child_run(NULL, use_fresh_pages, NULL);
    }
}
