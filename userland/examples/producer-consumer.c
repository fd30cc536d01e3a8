/*
 * The producer and consumer of thesis 3.6
 *
 * The producer puts a block into shared memory and sends a message about it.
 * The consumer, on another PE, reads the block and replies with its sum. After
 * the first round, which activates the gates, the kernel has no part in this.
 *
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdio.h>

#include "skerry/vpe.h"

#define MEMORY_SIZE (512 * 1024)
#define BLOCK_NUMBERS 1000
#define ROUNDS 4

typedef uint32_t Block[BLOCK_NUMBERS];

static ReceiveGate receive_gate;
static SendGate send_gate;
static MemoryGate memory_gate;

/* A message is the offset of a block. */
static Status consume_block(void)
{
    Message message;
    Block block;
    uint64_t sum = 0;

    TRY(receive_gate_receive(&receive_gate, &message, NO_TIME_LIMIT));
    TRY(memory_gate_read(&memory_gate, *(uint64_t *)message.data, block,
                         sizeof(block)));
    for (unsigned i = 0; i < BLOCK_NUMBERS; i++) {
        sum += block[i];
    }
    return message_reply(&message, &sum, sizeof(sum));
}

static int consume(void *argument)
{
    while (consume_block() == ERR_NONE) {
    }
    return 1;
}

static Status produce_block(unsigned round)
{
    uint64_t offset = round * sizeof(Block);
    Block block;
    uint64_t sum;

    for (unsigned i = 0; i < BLOCK_NUMBERS; i++) {
        block[i] = round * BLOCK_NUMBERS + i;
    }
    TRY(memory_gate_write(&memory_gate, offset, block, sizeof(block)));
    TRY(send_gate_call(&send_gate, &offset, sizeof(offset), &sum, sizeof(sum),
                       NULL));
    printf("the numbers %u to %u add up to %lu\n", block[0],
           block[BLOCK_NUMBERS - 1], sum);
    return ERR_NONE;
}

static Status run(void)
{
    Vpe consumer;

    TRY(receive_gate_create(&receive_gate, 1, sizeof(uint64_t)));
    TRY(send_gate_create(&send_gate, &receive_gate, 0, 1));
    TRY(memory_gate_create(&memory_gate, MEMORY_SIZE,
                           RIGHT_READ | RIGHT_WRITE));

    TRY(vpe_create(&consumer, "consumer", SEL_QUOTA, NULL));
    TRY(vpe_delegate(&consumer, receive_gate.selector, RIGHTS_ALL));
    TRY(vpe_delegate(&consumer, memory_gate.selector, RIGHT_READ));
    TRY(vpe_run(&consumer, consume, NULL));

    for (unsigned round = 0; round < ROUNDS; round++) {
        TRY(produce_block(round));
    }
    vpe_destroy(&consumer);
    return ERR_NONE;
}

int main(void)
{
    Status status = run();

    if (status != ERR_NONE) {
        errx(1, "%s", status_text(status));
    }
    return 0;
}
