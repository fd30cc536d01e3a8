/*
 * What can be seen of the machine from outside
 *
 * An observer is called with the BQL held, inside a DTU's step, and must not
 * call back into a DTU. With none, all this costs one test for each packet.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_OBSERVE_H
#define SKERRY_OBSERVE_H

#include "qemu/notify.h"

#include "dtu/dtu.h"

/* A packet that has crossed the interconnect. Either end may be a context. */
typedef struct ObservedPacket {
    const Dtu *from;
    const Dtu *to; /* NULL if that element has no DTU, or does not exist */
    const DtuPacket *packet;
    Status status;
} ObservedPacket;

typedef struct ObservedNote {
    const Dtu *from;
    unsigned kind;
    uint64_t words[4];
} ObservedNote;

/* A command that has ended, and is still in its set */
typedef struct ObservedCommand {
    const Dtu *at;
    DtuSet set;
    Status status;
} ObservedCommand;

/* An accelerator or a stack core has worked, and by the model is busy. */
typedef struct ObservedWork {
    const Dtu *at;
    uint64_t time;
    uint64_t logic_calls;
    uint64_t instructions;
} ObservedWork;

extern NotifierList skerry_work_observers;
extern NotifierList skerry_packet_observers;
extern NotifierList skerry_note_observers;
extern NotifierList skerry_command_observers;

/* The Dtu whose core has made a trapped access to its registers */
extern NotifierList skerry_doorbell_observers;

/* With a seed only: the Runner that is about to execute instructions */
extern NotifierList skerry_turn_observers;

/*
 * The guest asks for a snapshot. They get the Status that it will be told,
 * which one that holds the machine may change until it lets go.
 */
extern NotifierList skerry_snapshot_observers;

#endif
