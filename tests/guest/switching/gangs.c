/*
 * Gangs, on a stage of two PEs (thesis 7.4.5)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

#define TURNS 4

static void await_turns(const Actor *actor)
{
    uint64_t before = schedule_of(actor).switches;

    AWAIT(schedule_of(actor).switches >= before + TURNS);
    await_progress(actor, 2);
}

SCENE(members_are_pinned_to_different_pes)
{
    Actor *hog = start_spinner(1, HIGH);
    Actor *first = start_spinner(ANYWHERE, MIDDLE);
    Actor *second = start_spinner(ANYWHERE, MIDDLE);

    CHECK_EQUAL(schedule_of(first).gang, 0);
    CHECK_OK(actor_join(first, second));
    actor_destroy(hog);
    await_progress(first, 2);
    await_progress(second, 2);
    AWAIT(schedule_of(first).pe != schedule_of(second).pe);
    CHECK(schedule_of(first).is_pinned && schedule_of(second).is_pinned);
    CHECK(schedule_of(first).gang != 0);
    CHECK_EQUAL(schedule_of(second).gang, schedule_of(first).gang);
}

SCENE(a_gang_refuses_what_cannot_be)
{
    Actor *first = actor_create(ANYWHERE, MIDDLE);
    Actor *second = actor_create(ANYWHERE, MIDDLE);
    Actor *third = actor_create(ANYWHERE, MIDDLE);
    Actor *neighbours[] = { actor_create(0, LOW), actor_create(0, LOW) };

    CHECK(actor_join(first, first) != ERR_NONE);
    CHECK_STATUS(actor_join(neighbours[0], neighbours[1]), ERR_GANG_TOO_LARGE);
    CHECK_EQUAL(schedule_of(neighbours[0]).gang, 0);
    CHECK_OK(actor_join(first, second));
    CHECK_STATUS(actor_join(second, third), ERR_ALREADY_IN_GANG);
    CHECK_STATUS(actor_join(third, first), ERR_GANG_TOO_LARGE);
    CHECK_EQUAL(schedule_of(third).gang, 0);
    CHECK_EQUAL(schedule_of(third).is_pinned, false);
}

SCENE(two_gangs_share_two_pes_and_starve_no_loner)
{
    Pair pairs[] = { start_gang(), start_gang() };
    Actor *pinned = start_spinner(1, MIDDLE);
    Actor *roaming = start_spinner(ANYWHERE, MIDDLE);

    CHECK(schedule_of(pairs[0].client).gang !=
          schedule_of(pairs[1].client).gang);
    await_turns(pinned);
    await_turns(roaming);
    await_turns(pairs[0].client);
    await_turns(pairs[1].client);
    check_delivery(pairs[0].server, pairs[0].client, 1);
    check_delivery(pairs[1].server, pairs[1].client, 0);
}

SCENE(a_gang_does_not_displace_a_higher_priority)
{
    Pair pair = start_gang();
    Actor *hog = start_spinner(0, HIGH);
    uint64_t switches = schedule_of(hog).switches;

    start_spinner(1, MIDDLE);
    await_progress(hog, 200);
    CHECK_EQUAL(schedule_of(hog).switches, switches);
    actor_destroy(hog);
    check_delivery(pair.server, pair.client, 4);
}

SCENE(a_gang_goes_on_without_a_member_that_is_destroyed)
{
    Pair rivals = start_gang();
    Actor *survivor = start_spinner(ANYWHERE, MIDDLE);

    for (unsigned round = 0; round < TURNS; round++) {
        Actor *victim = start_spinner(ANYWHERE, MIDDLE);

        CHECK_OK(actor_join(victim, survivor));
        await_progress(victim, 2);
        CHECK_OK(clock_sleep(1 + random_below(100 * MICROSECONDS)));
        if (round % 2 == 0) {
            Actor *other = survivor;

            survivor = victim;
            victim = other;
        }
        actor_destroy(victim);
        await_progress(survivor, 2);
    }
    check_delivery(rivals.server, rivals.client, 4);
}
