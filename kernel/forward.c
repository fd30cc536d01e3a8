/*
 * Forwarding commands to VPEs that are not where they were (thesis 7.4.2)
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "forward.h"
#include "schedule.h"
#include "vpe.h"

static Vpe *target_of(const Access *access)
{
    return access->in_target.list
               ? CONTAINER_OF(access->in_target.list, Vpe, accessors)
               : NULL;
}

static void withdraw(Access *access)
{
    Vpe *target = target_of(access);

    link_remove(&access->in_target);
    if (target) {
        schedule_disinherit(target);
    }
}

/* Returns whether the command stays parked. */
static bool relay(Access *access, uint32_t id, uint64_t refused)
{
    Vpe *sender = access->accessor;
    Vpe *target = vpe_find(id);
    bool stays =
        dtu_relay(sender->element,
                  (DtuRelay){
                      .vpe = id,
                      .set = access - sender->accesses,
                      .element = target ? target->element : DTU_NO_ELEMENT,
                      .refused = refused,
                  });

    schedule_refresh(sender);
    if (target && target->element != DTU_NO_ELEMENT) {
        schedule_addressed(target, sender);
    }
    return stays;
}

void forward_parked(Vpe *sender, const DtuReport *report)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        Access *access = &sender->accesses[set];
        uint32_t id = report->parked_for[set];

        withdraw(access);
        if (id != VPE_ID_NONE) {
            sender->counts.forwards++;
            if (relay(access, id, 0)) {
                list_append(&vpe_find(id)->accessors, &access->in_target);
                schedule_inherit(vpe_find(id), sender);
            }
        }
    }
}

void forward_retry_accesses(Vpe *target, uint64_t refused)
{
    Link *link = target->accessors.first;

    while (link) {
        Access *access = CONTAINER_OF(link, Access, in_target);

        link = link->next;
        if (!relay(access, target->info.id, refused)) {
            link_remove(&access->in_target);
        }
    }
    schedule_disinherit(target);
}

/* Its DTU translates nothing any more, so each access to it fails now. */
void forward_end(Vpe *vpe)
{
    for (unsigned set = 0; set < DTU_SETS; set++) {
        withdraw(&vpe->accesses[set]);
    }
    forward_retry_accesses(vpe, 0);
}
