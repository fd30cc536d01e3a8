/*
 * The DTU's own MMU: its walker, its TLB and its page-fault unit
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spaces.h"
#include "util/x86.h"

/* The pager knows nothing of this one. */
#define MAPPED 0x123456789000
#define LEVELS 4

static Space space;
static Dtu *dtu;
static uint64_t frame; /* behind MAPPED, and one more after it */

static const char *do_nothing(void *state, SkerryMemory *memory, bool *done)
{
    return NULL;
}

static int set_up_space(void **state)
{
    static const SkerryLogic idle = { .request.step = do_nothing };

    machine_create(&idle, NULL);
    space_create(&space, pes[0]);
    dtu = &space.guest->at->dtu;
    frame = frames_allocate(2);
    space_map(&space, MAPPED, frame, READ_WRITE);
    guest_start(space.guest);
    machine_run();
    return 0;
}

static unsigned rights_at(uint64_t address)
{
    char byte;

    return (dtu_load(dtu, address, &byte, 1) ? RIGHT_READ : 0) |
           (dtu_store(dtu, address, &byte, 1) ? RIGHT_WRITE : 0);
}

static void flush(void)
{
    assert_ok(external(space.guest->at, EXTERNAL_FLUSH, (DtuExternal){ 0 }));
}

static unsigned rights_with_entry(unsigned level, uint64_t value)
{
    uint64_t *entry = space_entry(&space, MAPPED, level);
    uint64_t before = *entry;
    unsigned rights;

    *entry = value;
    flush();
    rights = rights_at(MAPPED);
    *entry = before;
    return rights;
}

/* Another PE's transfer. It has begun when the pager has the message. */
static void begin_access(DtuOpcode opcode, uint64_t address)
{
    space.pager.is_silent = true;
    assert_status(client_access(space.guest, opcode, address, 4), ERR_BUSY);
    while (rig_tick()) {
    }
}

/* The server's one set is taken, so the pager's answer needs the other. */
static void answer_fault(const void *answer, size_t size)
{
    DtuRegisters *registers = &server->registers[DTU_SET_HELPER];

    assert_ok(rig_run(server, DTU_SET_HELPER, DTU_FETCH, 0));
    memcpy(&space.fault,
           rig_at(server, registers->value + sizeof(MessageHeader)),
           sizeof(space.fault));
    memcpy(rig_at(server, DATA + PAGE), answer, size);
    registers->message = registers->fetched;
    registers->data_address = DATA + PAGE;
    registers->data_size = size;
    assert_ok(rig_run(server, DTU_SET_HELPER, DTU_REPLY, 0));
    while (rig_tick()) {
    }
}

static void answer_with(Status status)
{
    answer_fault(&(uint32_t){ status }, sizeof(uint32_t));
}

static void an_access_follows_the_tables_from_page_to_page(void **state)
{
    char text[5];

    space_map(&space, MAPPED - PAGE, frame + 1, READ_WRITE);
    assert_int_equal(dtu_store(dtu, MAPPED - 2, "abcd", 5), 5);
    assert_memory_equal((char *)frame_at(frame + 2) - 2, "ab", 2);
    assert_string_equal(frame_at(frame), "cd");
    assert_int_equal(dtu_load(dtu, MAPPED - 2, text, 5), 5);
    assert_string_equal(text, "abcd");
}

static void a_load_stops_at_a_missing_page_and_tells_nobody(void **state)
{
    char text[] = "####";

    memset(frame_at(frame), 'x', 2 * PAGE);
    assert_int_equal(dtu_load(dtu, MAPPED + PAGE - 2, text, 4), 2);
    assert_memory_equal(text, "xx\0\0", 4);
    machine_run();
    assert_int_equal(space.faults, 0);
}

static void each_level_can_take_rights_away(void **state)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t entry = *space_entry(&space, MAPPED, level);

        assert_int_equal(rights_with_entry(level, entry), READ_WRITE);
        assert_int_equal(rights_with_entry(level, entry ^ X86_PAGE_WRITABLE),
                         RIGHT_READ);
        assert_int_equal(rights_with_entry(level, entry ^ X86_PAGE_USER), 0);
        assert_int_equal(rights_with_entry(level, entry ^ X86_PAGE_PRESENT), 0);
    }
}

static void an_entry_counts_only_as_far_as_the_grants_go(void **state)
{
    space_grant(&space, frame, RIGHT_READ);
    assert_int_equal(rights_at(MAPPED), RIGHT_READ);
    space_grant(&space, frame, 0);
    flush();
    assert_int_equal(rights_at(MAPPED), 0);
}

static void the_walker_reads_no_table_that_is_not_granted(void **state)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t table =
            ((char *)space_entry(&space, MAPPED, level) - (char *)frame_at(0)) /
            PAGE;

        space_grant(&space, table, 0);
        assert_int_equal(rights_at(MAPPED), 0);
        space_grant(&space, table, RIGHT_READ);
    }
    assert_int_equal(rights_at(MAPPED), READ_WRITE);
}

static void an_entry_that_leads_out_of_the_dram_gives_nothing(void **state)
{
    const uint64_t flags = X86_PAGE_PRESENT | X86_PAGE_USER | X86_PAGE_WRITABLE;

    for (unsigned level = 0; level < LEVELS; level++) {
        uint64_t entry = *space_entry(&space, MAPPED, level);
        const uint64_t wild[] = {
            entry - LAYOUT_DRAM_WINDOW,
            entry + (PAGE << 32), /* the same frame in 32 bits */
            LAYOUT_DRAM_WINDOW | flags,
            (LAYOUT_DRAM_WINDOW + DRAM_FRAMES * PAGE) | flags,
            UINT64_MAX,
        };

        for (unsigned i = 0; i < LENGTH_OF(wild); i++) {
            assert_int_equal(rights_with_entry(level, wild[i]), 0);
        }
    }
}

static void an_address_beyond_48_bits_is_no_other_address(void **state)
{
    char text[8];

    assert_int_equal(rights_at(MAPPED), READ_WRITE);
    assert_int_equal(rights_at(MAPPED + (1ULL << 48)), 0);
    assert_int_equal(dtu_load(dtu, UINT64_MAX - 3, text, sizeof(text)), 0);
}

static void the_tlb_keeps_old_rights_until_a_flush(void **state)
{
    assert_int_equal(rights_at(MAPPED), READ_WRITE);
    space_map(&space, MAPPED, frame, RIGHT_READ);
    assert_int_equal(rights_at(MAPPED), READ_WRITE);
    flush();
    assert_int_equal(rights_at(MAPPED), RIGHT_READ);
}

static void new_rights_need_no_flush(void **state)
{
    space_map(&space, MAPPED, frame, RIGHT_READ);
    assert_int_equal(rights_at(MAPPED), RIGHT_READ);
    space_map(&space, MAPPED, frame, READ_WRITE);
    assert_int_equal(rights_at(MAPPED), READ_WRITE);
}

static void a_flush_reaches_a_suspended_vpe(void **state)
{
    assert_int_equal(rights_at(MAPPED), READ_WRITE);
    guest_suspend(space.guest);
    space_map(&space, MAPPED, frame, RIGHT_READ);
    flush();
    guest_resume(space.guest, pes[0]);
    assert_int_equal(rights_at(MAPPED), RIGHT_READ);
}

static void the_next_vpe_has_none_of_the_translations(void **state)
{
    static Space next;

    assert_int_equal(rights_at(MAPPED), READ_WRITE);
    guest_end(space.guest);
    space_create(&next, pes[0]);
    assert_int_equal(rights_at(MAPPED), 0);
    guest_start(next.guest);
    assert_int_equal(rights_at(MAPPED), 0);
}

static void a_transfer_goes_on_when_the_pager_has_mapped_its_page(void **state)
{
    memcpy(rig_at(server, DATA), "abc", 4);
    begin_access(DTU_WRITE, PAGED + 8);
    space_map(&space, PAGED, space.frames, READ_WRITE);
    assert_status(status_of(server), ERR_BUSY);
    answer_with(ERR_NONE);

    assert_int_equal(space.fault.operation, PAGER_OPERATION_FAULT);
    assert_int_equal(space.fault.access, RIGHT_WRITE);
    assert_int_equal(space.fault.address, PAGED);
    assert_ok(status_of(server));
    assert_string_equal((char *)frame_at(space.frames) + 8, "abc");
}

static void a_pager_that_maps_nothing_is_asked_until_it_refuses(void **state)
{
    begin_access(DTU_READ, PAGED);
    answer_with(ERR_NONE);
    answer_with(ERR_NONE);
    assert_status(status_of(server), ERR_BUSY);
    answer_with(ERR_NOT_MAPPED);
    assert_int_equal(space.fault.access, RIGHT_READ);
    assert_status(status_of(server), ERR_BAD_REMOTE_ADDRESS);
}

static void an_answer_without_a_status_is_a_refusal(void **state)
{
    begin_access(DTU_READ, PAGED);
    answer_fault("", 1);
    assert_status(status_of(server), ERR_BAD_REMOTE_ADDRESS);
}

static void a_fault_fails_when_the_pager_goes_and_without_one(void **state)
{
    begin_access(DTU_READ, PAGED);
    assert_ok(invalidate(space.guest->at, EP_PAGER, true));
    while (rig_tick()) {
    }
    assert_status(status_of(server), ERR_BAD_REMOTE_ADDRESS);
    begin_access(DTU_READ, PAGED);
    assert_status(status_of(server), ERR_BAD_REMOTE_ADDRESS);
}

static void a_silent_pager_holds_a_transfer_only_until_the_stop(void **state)
{
    begin_access(DTU_READ, PAGED);
    assert_true(guest_is_blocked(space.guest));
    assert_status(status_of(server), ERR_BUSY);
    assert_ok(external(space.guest->at, EXTERNAL_STOP, (DtuExternal){ 0 }));
    while (rig_tick()) {
    }
    assert_status(status_of(server), ERR_BAD_REMOTE_ADDRESS);
}

#define MMU_TEST(name) cmocka_unit_test_setup(name, set_up_space)

int main(void)
{
    const struct CMUnitTest tests[] = {
        MMU_TEST(an_access_follows_the_tables_from_page_to_page),
        MMU_TEST(a_load_stops_at_a_missing_page_and_tells_nobody),
        MMU_TEST(each_level_can_take_rights_away),
        MMU_TEST(an_entry_counts_only_as_far_as_the_grants_go),
        MMU_TEST(the_walker_reads_no_table_that_is_not_granted),
        MMU_TEST(an_entry_that_leads_out_of_the_dram_gives_nothing),
        MMU_TEST(an_address_beyond_48_bits_is_no_other_address),
        MMU_TEST(the_tlb_keeps_old_rights_until_a_flush),
        MMU_TEST(new_rights_need_no_flush),
        MMU_TEST(a_flush_reaches_a_suspended_vpe),
        MMU_TEST(the_next_vpe_has_none_of_the_translations),
        MMU_TEST(a_transfer_goes_on_when_the_pager_has_mapped_its_page),
        MMU_TEST(a_pager_that_maps_nothing_is_asked_until_it_refuses),
        MMU_TEST(an_answer_without_a_status_is_a_refusal),
        MMU_TEST(a_fault_fails_when_the_pager_goes_and_without_one),
        MMU_TEST(a_silent_pager_holds_a_transfer_only_until_the_stop),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
