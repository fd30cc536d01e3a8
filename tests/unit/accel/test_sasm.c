/*
 * The support module for stream accelerators
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "logics.h"
#include "streams.h"

#define TEXT "one two six ten red sun old map fox"
#define WORDS TEXT " "
#define SHOUTED "ONE TWO SIX TEN RED SUN OLD MAP FOX [36]"
#define SHORT_WORDS "ab  cd  ef  gh  ij  "
#define CHAINED "ABAB    CDCD    EFEF    GHGH    IJIJ    [2[20]0]"

enum {
    SHOUT,
    STUTTER,
};

static Stream first, second;

static void create_one(const char *input)
{
    machine_create(&shout, &stutter);
    stream_create(&first, pes[SHOUT], input);
}

static void create_chain(const char *input)
{
    create_one(input);
    stream_create(&second, pes[STUTTER], "");
    stream_link(&first, &second);
}

static void run_one(void)
{
    stream_start(&first);
    machine_run();
}

static void run_chain(void)
{
    stream_start(&second);
    run_one();
}

/* Files */

static void input_and_output_can_come_in_pieces_of_any_size(void **state)
{
    static const size_t pieces[] = { 1, 3, 4, 7, 16, 17, 64 };

    for (unsigned i = 0; i < 3 * LENGTH_OF(pieces); i++) {
        create_one(WORDS);
        first.files[PORT_INPUT].piece = pieces[i / 3];
        first.files[PORT_INPUT].pace = i % 3;
        first.files[PORT_OUTPUT].piece = pieces[i % LENGTH_OF(pieces)];
        run_one();
        assert_success(&first, SHOUTED);
    }
}

static void an_empty_input_still_gets_the_final_flush(void **state)
{
    create_chain("");
    run_chain();
    assert_end(&first, 0, "");
    assert_success(&second, "[0[00]0]");
}

static void a_truncated_block_fails_after_the_whole_ones(void **state)
{
    create_one(TEXT);
    run_one();
    assert_string_equal(output_of(&first), "ONE TWO SIX TEN RED SUN OLD MAP ");
    assert_end(&first, 1,
               "accel: the last block is truncated: it has 3 of 4 bytes\n");
}

static void the_logics_failure_is_told_after_its_earlier_output(void **state)
{
    create_one("one two six ten no! more");
    run_one();
    assert_string_equal(output_of(&first), "ONE TWO SIX TEN ");
    assert_end(&first, 1, "accel: it is loud already\n");
}

static void all_output_is_passed_on_before_a_wait_for_input(void **state)
{
    File *input = &first.files[PORT_INPUT];

    create_chain("abcde");
    input->service.is_silent = true;
    run_chain();
    service_resume(&input->service);
    machine_run();
    assert_string_equal(output_of(&second), "ABABCDCD");
    assert_true(guest_is_blocked(first.guest));
    assert_true(guest_is_blocked(second.guest));
}

static void the_input_can_end_while_a_reply_is_awaited(void **state)
{
    Service *input = &first.files[PORT_INPUT].service;
    Service *output = &first.files[PORT_OUTPUT].service;

    create_one("one ");
    output->is_silent = true;
    input->is_silent = true;
    run_one();
    service_resume(input);
    machine_run();
    service_resume(output);
    machine_run();

    /* The COMMIT is not answered yet when the end comes. */
    service_resume(input);
    machine_run();
    assert_string_equal(output_of(&first), "");
    while (output->kept) {
        assert_false(first.guest->has_ended);
        service_resume(output);
        machine_run();
    }
    assert_success(&first, "ONE [04]");
}

static void a_window_that_is_taken_back_is_asked_for_again(void **state)
{
    for (StreamPort port = PORT_INPUT; port <= PORT_OUTPUT; port++) {
        File *file = &first.files[port];

        create_one(WORDS);
        rig.latency = 1;
        rig.packet_size = 5;
        stream_start(&first);
        while (state_of(&pes[SHOUT]->module)->sasm.ports[port].used == 0 ||
               first.guest->at->dtu.state.commands->size != 11) {
            assert_true(machine_step());
        }
        file->service.is_silent = true;
        assert_ok(invalidate(first.guest->at, EP_PORT_MEMORY + port, true));
        machine_run();
        stream_show_window(&first, port);
        file->service.is_silent = false;
        service_resume(&file->service);
        machine_run();
        assert_success(&first, SHOUTED);
    }
}

static void forge(StreamPort port, FileReply reply, size_t size)
{
    create_one(WORDS);
    first.files[port].forged = &reply;
    first.files[port].forged_size = size;
    run_one();
    first.files[port].forged = NULL;
}

static void a_malformed_reply_is_a_failure(void **state)
{
    const size_t whole = sizeof(FileReply);

    forge(PORT_INPUT, (FileReply){ .size = 4 }, whole - 1);
    assert_failure(&first, "cannot read: ", ERR_BAD_ANSWER);
    forge(PORT_INPUT, (FileReply){ .status = UINT32_MAX }, whole);
    assert_end(&first, 1, "accel: cannot read: unknown error\n");
    forge(PORT_INPUT, (FileReply){ .offset = -2, .size = UINT64_MAX }, whole);
    assert_failure(&first, "cannot read: ", ERR_OUT_OF_BOUNDS);
    forge(PORT_OUTPUT, (FileReply){ .size = 0 }, whole);
    assert_failure(&first, "cannot write: ", ERR_BAD_ANSWER);
}

static void output_that_the_server_has_dropped_is_a_failure(void **state)
{
    forge(PORT_OUTPUT, (FileReply){ .status = ERR_WINDOW_LOST },
          sizeof(FileReply));
    assert_end(&first, 1,
               "accel: cannot write: another program has changed the file, or "
               "filled its volume\n");
}

static void a_broken_pipe_ends_it_with_the_signal(void **state)
{
    forge(PORT_OUTPUT, (FileReply){ .status = ERR_BROKEN_PIPE },
          sizeof(FileReply));
    assert_int_equal(first.guest->signal, SIGNAL_PIPE);
    assert_string_equal(first.files[PORT_ERROR].text, "");
}

static void a_server_that_goes_with_a_request_is_a_failure(void **state)
{
    create_one(WORDS);
    first.files[PORT_OUTPUT].service.is_silent = true;
    run_one();
    assert_ok(invalidate(first.guest->at, EP_PORT_SEND + PORT_OUTPUT, true));
    machine_run();
    assert_failure(&first, "cannot write: ", ERR_SERVER_GONE);
}

/* The set-up */

static void options_reach_the_logic_and_a_bad_one_is_named(void **state)
{
    create_one("");
    memcpy(first.setup.options, "add=12\0add\0add=3=5", 19);
    run_one();
    assert_success(&first, "[05]");

    create_one(WORDS);
    memcpy(first.setup.options, "add\0sub=1", 10);
    run_one();
    assert_end(&first, 1, "accel: sub=1: no such option\n");
}

static void a_call_that_fails_ends_the_set_up(void **state)
{
    create_one(WORDS);
    first.setup.call_count = 2;
    first.guest->call_status = ERR_NO_MEMORY;
    run_one();
    assert_int_equal(first.guest->calls, 1);
    assert_failure(&first, "cannot start: ", ERR_NO_MEMORY);
}

static void a_wild_set_up_stays_within_its_fields(void **state)
{
    create_one("");
    first.setup.call_count = UINT32_MAX;
    memset(first.setup.name, 'n', sizeof(first.setup.name));
    memset(first.setup.options, 'o', sizeof(first.setup.options));
    run_one();
    assert_int_equal(first.guest->calls, STREAM_MAX_CALLS);
    assert_int_equal(strspn(first.files[PORT_ERROR].text, "n"), VPE_NAME_SIZE);
    assert_non_null(strstr(first.files[PORT_ERROR].text, "o...: no such"));

    create_one("");
    first.setup.call_count = 1;
    first.setup.calls[0].size = UINT64_MAX;
    run_one();
    assert_failure(&first, "cannot start: ", ERR_MESSAGE_TOO_LARGE);
}

static void modes_that_fit_no_endpoint_end_it(void **state)
{
    static const uint8_t modes[] = { PORT_NEIGHBOUR, PORT_ASSISTED, 0xff };

    for (unsigned i = 0; i < LENGTH_OF(modes); i++) {
        create_one(WORDS);
        memset(first.setup.modes, modes[i], sizeof(first.setup.modes));
        assert_ok(invalidate(first.guest->at, EP_PORT_SEND + PORT_OUTPUT, 0));
        run_one();
        assert_true(first.guest->has_ended);
    }
}

/* Neighbours */

static void a_neighbours_failure_ends_the_chain_after_its_output(void **state)
{
    create_chain("abcde");
    run_chain();
    assert_int_equal(first.guest->exit_code, 1);
    assert_string_equal(output_of(&second), "ABABCDCD");
    assert_end(&second, 1, "");
}

static void the_input_can_end_while_a_neighbour_has_no_room(void **state)
{
    Service *output = &second.files[PORT_OUTPUT].service;

    /* The writer fills the reader's buffer exactly twice. */
    machine_create(&stutter, &shout);
    stream_create(&first, pes[0], "abcdefghijklmnop");
    first.files[PORT_INPUT].pace = PACE_EAGER;
    stream_create(&second, pes[1], "");
    stream_link(&first, &second);
    output->is_silent = true;
    run_chain();
    assert_int_equal(state_of(&pes[0]->module)->sasm.phase, SASM_END);

    output->is_silent = false;
    service_resume(output);
    machine_run();
    assert_end(&first, 0, "");
    assert_success(&second, "ABABCDCDEFEFGHGHIJIJKLKLMNMNOPOP[32]");
}

/* Returns false if the victim has ended by itself before that round. */
static bool kill_in_round(const Stream *victim, unsigned round,
                          uint64_t latency)
{
    create_chain("abcdefgh");
    rig.latency = latency;
    stream_start(&first);
    stream_start(&second);
    for (unsigned i = 0; i < round; i++) {
        machine_step();
    }
    if (victim->guest->has_ended) {
        return false;
    }
    guest_end(victim->guest);
    machine_run();
    return true;
}

/* `check` says whether the survivor has ended well. Both have to happen. */
static void kill_in_every_round(const Stream *victim, bool (*check)(void))
{
    for (uint64_t latency = 0; latency <= 1; latency++) {
        unsigned round = 0;
        unsigned too_late = 0;

        for (; kill_in_round(victim, round, latency); round++) {
            too_late += check();
        }
        assert_true(too_late > 0 && too_late < round / 2);
    }
}

static bool check_reader(void)
{
    const char *whole = "ABABCDCDEFEFGHGH[0[08]8]";
    const char *output = output_of(&second);

    if (second.guest->exit_code == 0) {
        assert_success(&second, whole);
        return true;
    }
    assert_end(&second, 1, "");
    assert_memory_equal(output, whole, strlen(output));
    return false;
}

static void a_reader_ends_whenever_its_writer_dies(void **state)
{
    kill_in_every_round(&first, check_reader);
}

static bool check_writer(void)
{
    if (first.guest->signal == 0) {
        assert_end(&first, 0, "");
        return true;
    }
    assert_int_equal(first.guest->signal, SIGNAL_PIPE);
    assert_string_equal(first.files[PORT_ERROR].text, "");
    return false;
}

static void a_writer_ends_whenever_its_reader_dies(void **state)
{
    kill_in_every_round(&second, check_writer);
}

static void a_writer_that_waits_for_input_sees_its_reader_die(void **state)
{
    create_chain(WORDS);
    first.files[PORT_INPUT].service.is_silent = true;
    run_chain();
    guest_end(second.guest);
    machine_run();
    assert_int_equal(first.guest->signal, SIGNAL_PIPE);
}

static void a_reader_with_half_a_unit_sees_its_writer_die(void **state)
{
    FileRequest next = { .operation = FILE_NEXT_OUT };
    FileRequest commit = { FILE_COMMIT, .used = stutter.stream.unit / 2 };
    FileReply reply;

    create_chain("");
    stream_start(&second);
    client_send(second.guest, &next, sizeof(next));
    assert_true(client_receive(&reply, sizeof(reply)));
    client_send(second.guest, &commit, sizeof(commit));
    assert_true(client_receive(&reply, sizeof(reply)));
    assert_false(second.guest->has_ended);

    guest_end(first.guest);
    machine_run();
    assert_end(&second, 1, "");
}

static void a_neighbour_cannot_commit_more_than_its_window(void **state)
{
    FileRequest request = { .operation = FILE_NEXT_OUT };
    FileReply reply;

    create_chain("");
    stream_start(&second);
    client_send(second.guest, &request, sizeof(request));
    assert_true(client_receive(&reply, sizeof(reply)));
    assert_int_equal(reply.size, stutter.stream.max_input);

    request = (FileRequest){ FILE_COMMIT, .used = reply.size + 1 };
    client_send(second.guest, &request, sizeof(request));
    machine_run();
    assert_end(&second, 1, "");
    assert_string_equal(output_of(&second), "");
}

/* The assisted variant */

static void create_assisted(unsigned logic)
{
    machine_create(&shout, &stutter);
    stream_create(&first, pes[logic], "");
    stream_make_assisted(&first);
    stream_start(&first);
}

/* A NULL output stands for no reply. */
static void assist(const char *input, const char *output, bool again)
{
    RigElement *pe = first.guest->at;
    uint64_t half = stream_buffer_size(pe->dtu.memory_size);
    AssistRequest request = { strlen(input) };
    AssistReply reply;

    memcpy(rig_at(pe, STREAM_BUFFERS), input, request.size);
    client_send(first.guest, &request, sizeof(request));
    assert_int_equal(client_receive(&reply, sizeof(reply)), output != NULL);
    if (output) {
        assert_int_equal(reply.size, strlen(output));
        assert_int_equal(reply.again, again);
        assert_memory_equal(rig_at(pe, STREAM_BUFFERS + half), output,
                            reply.size);
    }
}

static void an_assisted_one_ends_well_with_its_endpoint(void **state)
{
    create_assisted(STUTTER);
    assist("abcd", "abab", true);
    assist("abcd", "cdcd", false);
    assist("", "", false);
    assert_ok(invalidate(first.guest->at, EP_REQUESTS, true));
    machine_run();
    assert_end(&first, 0, "");
}

static void an_assisted_block_has_whole_units_and_fits(void **state)
{
    static const char *const blocks[] = { "abc", "abcdefgh" };

    for (unsigned i = 0; i < LENGTH_OF(blocks); i++) {
        create_assisted(STUTTER);
        assist(blocks[i], NULL, false);
        assert_failure(&first, "", ERR_MALFORMED);
    }
}

static void a_block_that_is_wanted_again_cannot_shrink(void **state)
{
    create_assisted(STUTTER);
    assist("abcd", "abab", true);
    assist("ab", NULL, false);
    assert_failure(&first, "", ERR_MALFORMED);
}

static void a_logic_that_has_finished_is_not_called_again(void **state)
{
    create_assisted(SHOUT);
    assist("", "[00]", false);
    assist("more", NULL, false);
    assert_failure(&first, "", ERR_MALFORMED);
}

/* Switching. A restless VPE is also switched before its start. */

static void two_vpes_that_are_switched_after_each_step_stay_apart(void **state)
{
    for (uint64_t latency = 0; latency <= 1; latency++) {
        create_one(WORDS);
        rig.latency = latency;
        rig.packet_size = 3;
        first.setup.call_count = 2;
        first.files[PORT_INPUT].piece = 11;
        first.files[PORT_OUTPUT].piece = 13;
        first.guest->is_restless = true;
        stream_start(&first);
        stream_create(&second, pes[SHOUT], "other");
        second.guest->is_restless = true;
        stream_start(&second);
        machine_run();

        assert_success(&first, SHOUTED);
        assert_int_equal(first.guest->calls, 2);
        assert_true(first.guest->switches > 50);
        assert_string_equal(output_of(&second), "OTHE");
        assert_end(&second, 1,
                   "accel: the last block is truncated: it has 1 of 4 bytes\n");
    }
}

static void a_chain_gives_the_same_whichever_link_is_switched(void **state)
{
    for (unsigned variant = 0; variant < 8; variant++) {
        create_chain(SHORT_WORDS);
        rig.latency = variant / 4;
        rig.packet_size = 3;
        first.files[PORT_INPUT].piece = 17;
        first.guest->is_restless = variant & 1;
        second.guest->is_restless = variant & 2;
        run_chain();
        assert_end(&first, 0, "");
        assert_success(&second, CHAINED);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_and_output_can_come_in_pieces_of_any_size),
        cmocka_unit_test(an_empty_input_still_gets_the_final_flush),
        cmocka_unit_test(a_truncated_block_fails_after_the_whole_ones),
        cmocka_unit_test(the_logics_failure_is_told_after_its_earlier_output),
        cmocka_unit_test(all_output_is_passed_on_before_a_wait_for_input),
        cmocka_unit_test(the_input_can_end_while_a_reply_is_awaited),
        cmocka_unit_test(a_window_that_is_taken_back_is_asked_for_again),
        cmocka_unit_test(a_malformed_reply_is_a_failure),
        cmocka_unit_test(output_that_the_server_has_dropped_is_a_failure),
        cmocka_unit_test(a_broken_pipe_ends_it_with_the_signal),
        cmocka_unit_test(a_server_that_goes_with_a_request_is_a_failure),
        cmocka_unit_test(options_reach_the_logic_and_a_bad_one_is_named),
        cmocka_unit_test(a_call_that_fails_ends_the_set_up),
        cmocka_unit_test(a_wild_set_up_stays_within_its_fields),
        cmocka_unit_test(modes_that_fit_no_endpoint_end_it),
        cmocka_unit_test(a_neighbours_failure_ends_the_chain_after_its_output),
        cmocka_unit_test(the_input_can_end_while_a_neighbour_has_no_room),
        cmocka_unit_test(a_reader_ends_whenever_its_writer_dies),
        cmocka_unit_test(a_writer_ends_whenever_its_reader_dies),
        cmocka_unit_test(a_writer_that_waits_for_input_sees_its_reader_die),
        cmocka_unit_test(a_reader_with_half_a_unit_sees_its_writer_die),
        cmocka_unit_test(a_neighbour_cannot_commit_more_than_its_window),
        cmocka_unit_test(an_assisted_one_ends_well_with_its_endpoint),
        cmocka_unit_test(an_assisted_block_has_whole_units_and_fits),
        cmocka_unit_test(a_block_that_is_wanted_again_cannot_shrink),
        cmocka_unit_test(a_logic_that_has_finished_is_not_called_again),
        cmocka_unit_test(two_vpes_that_are_switched_after_each_step_stay_apart),
        cmocka_unit_test(a_chain_gives_the_same_whichever_link_is_switched),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
