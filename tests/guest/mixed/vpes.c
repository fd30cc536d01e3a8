/*
 * Jobs with VPEs of their own: a request accelerator, and children whose gates
 * are revoked while they use them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/mixed/mixed.h"
#include "tests/guest/offload/support.h"

#define CHILDREN 2
#define MOST_CALLS 20
#define BLOCK_SIZE 6000

/* How a child ends */
enum {
    REFUSED = 7,
    MISLED
};

typedef struct Child {
    Vpe vpe;
    SendGate gate;
    MemoryGate block;
    uint64_t calls; /* that have arrived */
} Child;

/* The transform of a constant is its sum, and then nothing but zeros. */
void job_offload(void)
{
    static Job job;
    static Signal signal;
    static Signal spectrum;
    unsigned level = 1 + random_below(1000);

    for (unsigned i = 0; i < 2 * POINTS; i += 2) {
        signal.parts[i] = level;
    }
    spectrum.parts[0] = level * POINTS;
    job_prepare(&job, 0);
    CHECK_OK(memory_gate_write(&job.offload.vpe.memory, job.areas[INPUT],
                               &signal, SIGNAL_SIZE));
    CHECK_OK(
        offload_run(&job.offload, job.areas,
                    random_below(2) ? JOB_ALL_STEPS : 8 + random_below(32)));
    job_check_result(&job, &spectrum);
    if (random_below(2)) {
        offload_close(&job.offload);
    }
}

/* Puts letters into its block, and then says which, until either is refused. */
static int write_and_call(void *argument)
{
    static char letters[BLOCK_SIZE];
    Child *child = argument;

    for (uint64_t call = 0;; call++) {
        uint64_t reply;

        fill_letters(letters, BLOCK_SIZE, call);
        if (memory_gate_write(&child->block, 0, letters, BLOCK_SIZE) ||
            send_gate_call(&child->gate, &call, sizeof(call), &reply,
                           sizeof(reply), NULL)) {
            return REFUSED;
        }
        if (reply != ~call) {
            return MISLED;
        }
    }
}

static void start_child(Child *child, unsigned index, const ReceiveGate *calls,
                        const MemoryGate *blocks)
{
    CHECK_OK(send_gate_create(&child->gate, calls, index, 1));
    CHECK_OK(memory_gate_derive(&child->block, blocks,
                                (uint64_t)index * BLOCK_SIZE, BLOCK_SIZE,
                                READ_WRITE));
    CHECK_OK(vpe_create(&child->vpe, "caller", SEL_QUOTA, NULL));
    CHECK_OK(vpe_delegate(&child->vpe, child->gate.selector, RIGHTS_ALL));
    CHECK_OK(vpe_delegate(&child->vpe, child->block.selector, READ_WRITE));
    CHECK_OK(vpe_run(&child->vpe, write_and_call, child));
}

/* Each call arrives once, in order, and after the write that came before it. */
static void answer(const Message *message, Child children[], MemoryGate *blocks)
{
    static char letters[BLOCK_SIZE];
    uint64_t call = *(const uint64_t *)message->data;

    CHECK(message->label < CHILDREN);
    CHECK_EQUAL(call, children[message->label].calls++);
    CHECK_OK(memory_gate_read(blocks, message->label * BLOCK_SIZE, letters,
                              BLOCK_SIZE));
    CHECK(has_letters(letters, BLOCK_SIZE, call));
    CHECK_OK(message_reply(message, &(uint64_t){ ~call }, sizeof(call)));
}

/* Once the revocation is answered, nothing is written through the gate. */
static void revoke_and_finish(Child *child, MemoryGate *blocks, uint64_t offset)
{
    static char letters[BLOCK_SIZE];

    dawdle();
    memory_gate_destroy(&child->block);
    CHECK_OK(memory_gate_clear(blocks, offset, BLOCK_SIZE));
    dawdle();
    if (random_below(2)) {
        send_gate_destroy(&child->gate);
        CHECK_EQUAL(finish_child(&child->vpe), REFUSED);
    } else {
        vpe_destroy(&child->vpe);
    }
    CHECK_OK(memory_gate_read(blocks, offset, letters, BLOCK_SIZE));
    for (size_t i = 0; i < BLOCK_SIZE; i++) {
        CHECK_EQUAL(letters[i], 0);
    }
}

void job_revocations(void)
{
    static Child children[CHILDREN];
    ReceiveGate calls;
    MemoryGate blocks;

    CHECK_OK(receive_gate_create(&calls, CHILDREN, sizeof(uint64_t)));
    CHECK_OK(receive_gate_activate(&calls));
    CHECK_OK(memory_gate_create(&blocks, (uint64_t)CHILDREN * BLOCK_SIZE,
                                READ_WRITE));
    for (unsigned i = 0; i < CHILDREN; i++) {
        start_child(&children[i], i, &calls, &blocks);
    }
    for (unsigned left = random_below(MOST_CALLS); left > 0; left--) {
        Message message;

        CHECK_OK(receive_gate_receive(&calls, &message, NO_TIME_LIMIT));
        answer(&message, children, &blocks);
    }
    for (unsigned i = 0; i < CHILDREN; i++) {
        revoke_and_finish(&children[i], &blocks, (uint64_t)i * BLOCK_SIZE);
    }
}
