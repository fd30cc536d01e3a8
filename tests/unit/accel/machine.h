/*
 * Support modules and stack cores on the DTUs' rig, with the test as all the
 * software
 *
 * The fixture's `kernel` only gives external commands. Its `server` answers
 * system calls, files and page faults, and is the client too.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_ACCEL_MACHINE_H
#define TESTS_UNIT_ACCEL_MACHINE_H

#include <string.h>

#include "accel/support/module.h"
#include "accel/support/stack/core.h"
#include "tests/unit/dtu/fixture.h"

#define DRAM_FRAMES 512

/* What the server does with the messages of one channel */
typedef struct Service Service;
struct Service {
    void (*serve)(Service *service, const void *request, size_t size);

    /* While it is silent, it keeps a message for service_resume(). */
    bool is_silent;
    const MessageHeader *kept;
    MessageId message;
};

/* Each has a twin that is alike, for its VPEs to migrate to. */
typedef struct Pe Pe;
struct Pe {
    RigElement *element;
    Accelerator module; /* without a logic on a stack core */
    StackCore core;
    Pe *twin;
};

/* A VPE on an accelerator */
typedef struct Guest Guest;
struct Guest {
    Pe *pe; /* that it is on, or was on last */
    RigElement *at;
    RigElement *context;
    uint64_t swap;
    CuStart start;
    Guest *reader;
    Guest *writer;
    uint32_t id;
    unsigned switches;

    /* It leaves its PE after each step, and comes back on the twin. */
    bool is_restless;
    bool has_ended;

    Service system_calls;
    unsigned calls;     /* other than the one that ends it */
    Status call_status; /* that those get */
    uint64_t exit_code;
    uint64_t signal;
};

/* The PEs for each logic, in order */
extern Pe *pes[2];

/* Begins anew. The second logic may be NULL, and both for stack cores. */
void machine_create(const SkerryLogic *first, const SkerryLogic *second);

/* Each VPE takes one step at most. False if nothing at all has happened. */
bool machine_step(void);
void machine_run(void);

uint64_t frames_allocate(unsigned count);

static inline void *frame_at(uint64_t frame)
{
    return rig_at(dram, frame * PAGE);
}

/* Makes a VPE on a PE that has none. The caller gives it EP_REPLY. */
Guest *guest_create(Pe *pe);
void guest_start(Guest *guest);
void guest_end(Guest *guest);

/* Fails the test unless it vacates at once, and leaves nothing behind. */
void guest_suspend(Guest *guest);
void guest_resume(Guest *guest, Pe *pe);
bool guest_is_blocked(const Guest *guest);

void guest_connect(Guest *guest, unsigned endpoint, Service *service);
void guest_receive(Guest *guest, unsigned endpoint, ReceiveConfig buffer);

void service_reply(const Service *service, const void *reply, size_t size);
void service_resume(Service *service);

/* To a VPE's EP_REQUESTS */
void client_send(Guest *guest, const void *request, size_t size);
/* Runs the machine first. False if there is no reply. */
bool client_receive(void *reply, size_t size);

/* Starts a READ or WRITE of the VPE's memory, with the server's at DATA. */
Status client_access(Guest *guest, DtuOpcode opcode, uint64_t address,
                     size_t size);

#endif
