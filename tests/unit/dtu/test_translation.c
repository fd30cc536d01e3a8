/*
 * The DTU of a paged core, with the test as its VMA and its kernel
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/grants.h"
#include "fixture.h"

#define VIRTUAL 0x7000000000
#define PAGED_VPE 9

/* Frames of the DRAM */
enum {
    DIRECTORY = 4,
    LEAF,
    PINNED,
    FIRST,
    SECOND,
    THIRD,
    FOREIGN
};

static RigElement *paged;

static void grant(unsigned frame, unsigned rights)
{
    ((FrameGrant *)rig_at(dram, LEAF * PAGE))[frame] =
        (FrameGrant){ rights & RIGHT_READ, rights & RIGHT_WRITE };
}

static EndpointConfig onto_paged(void)
{
    return (EndpointConfig){
        .type = ENDPOINT_MEMORY,
        .element = paged->dtu.element,
        .vpe = PAGED_VPE,
        .memory = { VIRTUAL, 16 * PAGE, READ_WRITE, 0 },
    };
}

static int set_up_paged(void **state)
{
    EndpointConfig replies = receiver(CREDITS);

    set_up(state);
    paged = rig_add(RIG_HOST_MEMORY, ENDPOINTS, HEADERS);
    rig_make_paged(paged, dram);
    *(uint32_t *)rig_at(dram, DIRECTORY * PAGE) = LEAF;
    for (unsigned frame = PINNED; frame < FOREIGN; frame++) {
        grant(frame, READ_WRITE);
    }
    assert_ok(
        external(paged, EXTERNAL_RESET, (DtuExternal){ .vpe = PAGED_VPE }));
    assert_ok(external(paged, EXTERNAL_START,
                       (DtuExternal){ .start.grants = DIRECTORY }));
    replies.receive.frame = PINNED;
    assert_ok(configure(paged, REPLIES, replies));
    assert_ok(configure(paged, TO_SERVER, to_server(CREDITS)));
    assert_ok(configure(paged, WINDOW, window(READ_WRITE)));
    assert_ok(configure(client, SPARE, onto_paged()));
    assert_ok(configure(server, SPARE, onto_paged()));
    return 0;
}

#undef TEST
#define TEST(name) cmocka_unit_test_setup(name, set_up_paged)

static uint64_t posted(void)
{
    return paged->registers[DTU_SET_HELPER].miss_request;
}

static uint64_t expect_miss(uint64_t address, unsigned flags)
{
    const uint64_t slot_bits = (DTU_TRANSFER_SLOTS - 1) << MISS_SLOT_SHIFT;

    assert_int_equal(posted() & ~slot_bits, address | flags | MISS_VALID);
    assert_true(paged->interrupted && !paged->stalled);
    return posted();
}

static void answer(uint64_t request, unsigned frame, unsigned pages,
                   unsigned rights)
{
    DtuRegisters *registers = &paged->registers[DTU_SET_HELPER];

    registers->miss_answer = (LAYOUT_DRAM_WINDOW + frame * PAGE) |
                             miss_slot(request) << MISS_SLOT_SHIFT | rights;
    registers->miss_pages = pages;
    (void)rig_ring(paged, DTU_SET_HELPER, DTU_ANSWER_MISS | DTU_NO_STALL, 0);
    while (rig_tick()) {
    }
}

static uint64_t put_off(void)
{
    uint64_t request = posted();

    (void)rig_ring(paged, DTU_SET_HELPER, DTU_ACCEPT_MISS | DTU_NO_STALL, 0);
    return request;
}

static Status begin(RigElement *element, DtuSet set, unsigned word,
                    unsigned endpoint, uint64_t address, uint64_t size)
{
    DtuRegisters *registers = &element->registers[set];

    registers->data_address = element == paged ? address : DATA;
    registers->offset = element == paged ? 0 : address - VIRTUAL;
    registers->data_size = size;
    registers->reply_endpoint = REPLIES;
    return rig_ring(element, set, word, endpoint);
}

static Status remote(DtuOpcode opcode, uint64_t address, uint64_t size)
{
    return begin(client, DTU_SET_PROGRAM, opcode, SPARE, address, size);
}

static void a_command_that_missed_goes_on_page_by_page(void **state)
{
    memcpy(rig_at(dram, WINDOW_BASE), "abcd", 4);
    assert_status(
        begin(paged, DTU_SET_PROGRAM, DTU_READ, WINDOW, VIRTUAL - 2, 4),
        ERR_BUSY);
    answer(expect_miss(VIRTUAL - PAGE, MISS_WRITE), THIRD, 1, READ_WRITE);
    answer(expect_miss(VIRTUAL, MISS_WRITE), FIRST, 1, READ_WRITE);
    assert_ok(status_of(paged));
    assert_false(paged->interrupted);
    assert_string_equal(rig_at(dram, (THIRD + 1) * PAGE - 2), "ab");
    assert_string_equal(rig_at(dram, FIRST * PAGE), "cd");
    assert_ok(begin(paged, DTU_SET_PROGRAM, DTU_READ, WINDOW, VIRTUAL - 2, 4));
}

static void
a_message_is_gathered_and_its_reply_needs_no_translation(void **state)
{
    memcpy(rig_at(dram, (THIRD + 1) * PAGE - 2), "he", 2);
    memcpy(rig_at(dram, FIRST * PAGE), "llo", 4);
    assert_status(
        begin(paged, DTU_SET_PROGRAM, DTU_SEND, TO_SERVER, VIRTUAL - 2, 6),
        ERR_BUSY);
    answer(expect_miss(VIRTUAL - PAGE, 0), THIRD, 1, RIGHT_READ);
    answer(expect_miss(VIRTUAL, 0), FIRST, 1, RIGHT_READ);
    assert_ok(reply_text(fetch(server, REQUESTS, "hello"), "back"));

    assert_int_equal(posted(), 0);
    assert_ok(run(paged, DTU_FETCH, REPLIES));
    assert_int_equal(REGISTERS(paged)->value, BUFFER);
    assert_string_equal(rig_at(dram, PINNED * PAGE + sizeof(MessageHeader)),
                        "back");
}

static void a_miss_that_fails_fails_its_command_and_refunds_it(void **state)
{
    assert_status(
        begin(paged, DTU_SET_PROGRAM, DTU_SEND, TO_SERVER, VIRTUAL, 1),
        ERR_BUSY);
    assert_status(remote(DTU_WRITE, VIRTUAL + PAGE, 1), ERR_BUSY);
    answer(expect_miss(VIRTUAL, 0), 0, 0, 0);
    assert_status(status_of(paged), ERR_BAD_LOCAL_ADDRESS);
    assert_int_equal(paged->dtu.state.endpoints[TO_SERVER].config.send.credits,
                     CREDITS);
    assert_status(status_of(client), ERR_BUSY);
    answer(expect_miss(VIRTUAL + PAGE, MISS_WRITE), FIRST, 1, RIGHT_READ);
    assert_status(status_of(client), ERR_BAD_REMOTE_ADDRESS);
}

static void a_lying_vma_gets_no_further_than_the_grants(void **state)
{
    static const char zeros[2];

    prepare(client, "x");
    grant(SECOND, RIGHT_READ);
    assert_status(remote(DTU_WRITE, VIRTUAL, 1), ERR_BUSY);
    answer(expect_miss(VIRTUAL, MISS_WRITE), FOREIGN, 1, READ_WRITE);
    answer(expect_miss(VIRTUAL, MISS_WRITE), SECOND, 1, READ_WRITE);
    answer(expect_miss(VIRTUAL, MISS_WRITE), UINT32_MAX, UINT32_MAX,
           READ_WRITE);
    answer(expect_miss(VIRTUAL, MISS_WRITE), THIRD, 2, READ_WRITE);
    assert_ok(status_of(client));
    assert_status(remote(DTU_READ, VIRTUAL + PAGE, 1), ERR_BUSY);
    assert_memory_equal(rig_at(dram, FOREIGN * PAGE), zeros, 1);
    assert_memory_equal(rig_at(dram, SECOND * PAGE), zeros, 1);
}

static void after_a_flush_neither_tlb_has_the_old_rights(void **state)
{
    assert_status(remote(DTU_WRITE, VIRTUAL, 1), ERR_BUSY);
    answer(posted(), FIRST, 1, READ_WRITE);
    assert_ok(remote(DTU_WRITE, VIRTUAL, 1));
    assert_ok(external(paged, EXTERNAL_FLUSH, (DtuExternal){ 0 }));
    assert_int_equal(paged->flushes, 1);
    assert_status(remote(DTU_WRITE, VIRTUAL, 1), ERR_BUSY);
}

static void an_answer_from_before_a_flush_is_asked_for_again(void **state)
{
    uint64_t request;

    prepare(client, "x");
    assert_status(remote(DTU_WRITE, VIRTUAL, 1), ERR_BUSY);
    request = put_off();
    assert_ok(external(paged, EXTERNAL_FLUSH, (DtuExternal){ 0 }));
    answer(request, FIRST, 1, READ_WRITE);
    answer(expect_miss(VIRTUAL, MISS_WRITE), SECOND, 1, READ_WRITE);
    assert_string_equal(rig_at(dram, FIRST * PAGE), "");
    assert_string_equal(rig_at(dram, SECOND * PAGE), "x");
}

static void
the_vma_reaches_the_pager_when_every_slot_waits_on_a_fault(void **state)
{
    RigElement *askers[] = { client, client, server, server };
    uint64_t faults[DTU_TRANSFER_SLOTS];

    for (unsigned i = 0; i < LENGTH_OF(askers); i++) {
        assert_status(begin(askers[i], i % DTU_SETS, DTU_READ, SPARE,
                            VIRTUAL + i * PAGE, 1),
                      ERR_BUSY);
        faults[i] = put_off();
    }
    assert_int_equal(faults[DTU_TRANSFER_SLOTS - 1], 0);

    assert_status(begin(paged, DTU_SET_HELPER, DTU_SEND | DTU_NO_FAULT,
                        TO_SERVER, BUFFER, 1),
                  ERR_BUSY);
    assert_int_equal(miss_slot(posted()), 0);
    answer(expect_miss(BUFFER, MISS_NO_FAULT), PINNED, 1, RIGHT_READ);
    assert_ok((Status)paged->registers[DTU_SET_HELPER].status);

    for (unsigned i = 0; i < DTU_TRANSFER_SLOTS - 1; i++) {
        answer(faults[i], FIRST, 1, RIGHT_READ);
    }
    answer(expect_miss(VIRTUAL + 3 * PAGE, 0), FIRST, 1, RIGHT_READ);
    for (unsigned i = 0; i < LENGTH_OF(askers); i++) {
        assert_ok((Status)askers[i]->registers[i % DTU_SETS].status);
    }
}

static void a_transfer_that_a_core_ignores_can_end_in_three_ways(void **state)
{
    assert_status(remote(DTU_READ, VIRTUAL, 1), ERR_BUSY);
    assert_status(ring(client, DTU_ABORT_HARD, 0), ERR_ABORTED);

    REGISTERS(client)->timeout = 100;
    assert_status(remote(DTU_READ, VIRTUAL, 1), ERR_BUSY);
    assert_true(rig_tick());
    assert_status(status_of(client), ERR_TIMED_OUT);

    REGISTERS(client)->timeout = 0;
    assert_status(remote(DTU_READ, VIRTUAL, 1), ERR_BUSY);
    assert_ok(external(paged, EXTERNAL_STOP, (DtuExternal){ 0 }));
    assert_true(rig_tick());
    assert_status(status_of(client), ERR_BAD_REMOTE_ADDRESS);
    assert_int_equal(dtu_granted_rights(&paged->dtu, FIRST), 0);
}

static void
a_copy_within_one_space_ends_however_far_apart_its_pages(void **state)
{
    const uint64_t far = VIRTUAL + 2 * DTU_TLB_SETS * PAGE;

    memcpy(rig_at(dram, SECOND * PAGE), "x", 2);
    assert_ok(configure(paged, SPARE, onto_paged()));
    assert_status(begin(paged, DTU_SET_PROGRAM, DTU_READ, SPARE, far, 2),
                  ERR_BUSY);
    answer(expect_miss(far, MISS_WRITE), FIRST, 1, READ_WRITE);
    answer(expect_miss(VIRTUAL, 0), SECOND, 1, READ_WRITE);
    assert_ok(status_of(paged));
    assert_string_equal(rig_at(dram, FIRST * PAGE), "x");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_command_that_missed_goes_on_page_by_page),
        TEST(a_message_is_gathered_and_its_reply_needs_no_translation),
        TEST(a_miss_that_fails_fails_its_command_and_refunds_it),
        TEST(a_lying_vma_gets_no_further_than_the_grants),
        TEST(after_a_flush_neither_tlb_has_the_old_rights),
        TEST(an_answer_from_before_a_flush_is_asked_for_again),
        TEST(the_vma_reaches_the_pager_when_every_slot_waits_on_a_fault),
        TEST(a_transfer_that_a_core_ignores_can_end_in_three_ways),
        TEST(a_copy_within_one_space_ends_however_far_apart_its_pages),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
