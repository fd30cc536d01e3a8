/*
 * Everything at once: whatever the scheduler is told, nothing gets lost
 *
 * Two VPEs talk, and a third reaches into a fourth. Meanwhile their priorities
 * change, they join gangs, and others come and go.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/traffic.h"

#define STEPS 80

enum {
    SERVER,
    CLIENT,
    TARGET,
    ACCESSOR,
    FIRST_EXTRA,
    CAST = FIRST_EXTRA + 3
};

static Actor *start_extra(void)
{
    uint64_t place = random_below(2) ? ANYWHERE : random_below(stage.pes);

    return actor_start(place, LOW + random_below(3),
                       random_below(2) ? spinner : napper,
                       1 + random_below(200 * MICROSECONDS));
}

static void disturb(Actor *cast[CAST])
{
    unsigned chosen = random_below(CAST);
    unsigned action = random_below(8);

    if (action == 0 && chosen >= FIRST_EXTRA) {
        actor_destroy(cast[chosen]);
        cast[chosen] = start_extra();
    } else if (action == 1) {
        Actor *member = cast[(chosen + 1 + random_below(CAST - 1)) % CAST];
        Status status = actor_join(cast[chosen], member);

        CHECK(status == ERR_NONE || status == ERR_ALREADY_IN_GANG ||
              status == ERR_GANG_TOO_LARGE);
    } else {
        actor_set_priority(cast[chosen], LOW + random_below(3));
    }
    CHECK_OK(clock_sleep(1 + random_below(100 * MICROSECONDS)));
}

SCENE(nothing_is_lost_while_priorities_gangs_and_neighbours_change)
{
    Traffic traffic = traffic_create(2, PAGE, 2);
    Actor *cast[CAST];
    Access access;

    cast[SERVER] = actor_start(ANYWHERE, LOW, receiver, (uintptr_t)&traffic);
    cast[CLIENT] = actor_start(ANYWHERE, LOW, caller, (uintptr_t)&traffic);
    cast[TARGET] = actor_start(ANYWHERE, LOW, napper, 300 * MICROSECONDS);
    access = (Access){ cast[TARGET]->vpe.memory, 0, 4 * PAGE };
    scene_share(access.memory.selector);
    cast[ACCESSOR] = actor_start(ANYWHERE, LOW, accessor, (uintptr_t)&access);
    AWAIT(progress_of(cast[CLIENT]) > 0 && progress_of(cast[ACCESSOR]) > 0);
    for (unsigned i = FIRST_EXTRA; i < CAST; i++) {
        cast[i] = start_extra();
    }
    for (unsigned step = 0; step < STEPS; step++) {
        disturb(cast);
    }

    /* Among equals, each has to get on. */
    for (unsigned i = 0; i < CAST; i++) {
        actor_set_priority(cast[i], MIDDLE);
    }
    for (unsigned i = 0; i < CAST; i++) {
        await_progress(cast[i], 2);
    }
    check_delivery(cast[SERVER], cast[CLIENT], 1);
    actor_finish(cast[ACCESSOR]);
}
