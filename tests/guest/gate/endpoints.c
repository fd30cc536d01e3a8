/*
 * Memory gates, and how all gates share the endpoints
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/dtu.h"
#include "tests/guest/gate/channel.h"

#define MORE_THAN_ENDPOINTS (DTU_MAX_ENDPOINTS + 6)

TEST(memory_is_reached_within_its_bounds_and_rights)
{
    MemoryGate whole;
    MemoryGate part;
    char text[8];

    CHECK_OK(memory_gate_create(&whole, 8192, READ_WRITE));
    CHECK_OK(memory_gate_write(&whole, 4096, "abcdefg", 8));
    CHECK_OK(memory_gate_derive(&part, &whole, 4098, 6, RIGHT_READ));
    CHECK_OK(memory_gate_read(&part, 0, text, 6));
    CHECK_STRING(text, "cdefg");
    CHECK_STATUS(memory_gate_read(&part, 1, text, 6), ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(memory_gate_read(&part, UINT64_MAX, text, 2),
                 ERR_OUT_OF_BOUNDS);
    CHECK_STATUS(memory_gate_write(&part, 0, text, 1), ERR_NOT_WRITABLE);
    CHECK_OK(memory_gate_clear(&whole, 4100, 1));
    CHECK_OK(memory_gate_read(&part, 0, text, 6));
    CHECK_STRING(text, "cd");
    memory_gate_destroy(&whole);
    CHECK_STATUS(memory_gate_read(&part, 0, text, 1), ERR_REVOKED);
    memory_gate_destroy(&part);
}

TEST(more_gates_than_endpoints_all_work)
{
    static MemoryGate memories[MORE_THAN_ENDPOINTS];
    static SendGate senders[MORE_THAN_ENDPOINTS];
    Vpe child;

    open_channel(1, 1);
    start_receiver(&child, add_label);
    for (uint64_t i = 0; i < MORE_THAN_ENDPOINTS; i++) {
        CHECK_OK(send_gate_create(&senders[i], &receiver, i, 1));
        CHECK_OK(memory_gate_create(&memories[i], 8, READ_WRITE));
        CHECK_OK(memory_gate_write(&memories[i], 0, &i, 8));
    }
    for (unsigned step = 0; step < 3 * MORE_THAN_ENDPOINTS; step++) {
        unsigned i = step * 3 % MORE_THAN_ENDPOINTS;
        uint64_t number;

        CHECK_OK(memory_gate_read(&memories[i], 0, &number, 8));
        CHECK_EQUAL(call(&senders[i], number), 2 * i);
    }
    for (unsigned i = 0; i < MORE_THAN_ENDPOINTS; i++) {
        send_gate_destroy(&senders[i]);
        memory_gate_destroy(&memories[i]);
    }
    vpe_destroy(&child);
    close_channel();
}

TEST(an_endpoint_with_a_reply_due_is_never_taken)
{
    unsigned reserved[DTU_MAX_ENDPOINTS];
    unsigned count = 0;
    Question questions[2];
    MemoryGate memory;
    SendGate other;

    open_own_channel(2, 1);
    CHECK_OK(send_gate_create(&other, &receiver, 8, 1));
    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    while (endpoint_reserve(&reserved[count]) == ERR_NONE) {
        count++;
    }
    CHECK_OK(ask(&questions[0], &sender, 1));
    CHECK_OK(ask(&questions[1], &other, 2));
    CHECK_STATUS(memory_gate_clear(&memory, 0, 8), ERR_NO_FREE_ENDPOINT);
    CHECK_OK(answer(receive(), 10));
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(answer(receive(), 20));
    CHECK_OK(request_wait(&questions[1].request));
    CHECK_EQUAL(questions[0].answer + questions[1].answer, 30);

    while (count > 0) {
        endpoint_release(reserved[--count]);
    }
    memory_gate_destroy(&memory);
    send_gate_destroy(&other);
    close_channel();
}

TEST(a_gate_recovers_from_the_loss_of_its_endpoint)
{
    MemoryGate memory;
    MemoryGate copy;

    CHECK_OK(memory_gate_create(&memory, 8, READ_WRITE));
    copy = memory;
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(
        SYSCALL(deactivate, .target = SEL_VPE, .endpoint = memory.endpoint));
    CHECK_OK(memory_gate_clear(&memory, 0, 8));
    CHECK_OK(memory_gate_clear(&copy, 0, 8));
    CHECK_EQUAL(copy.endpoint, memory.endpoint);
    memory_gate_destroy(&memory);
}
