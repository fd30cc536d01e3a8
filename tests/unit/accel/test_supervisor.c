/*
 * The stack core's supervisor with /stack/upper, on a real core and real DTUs
 *
 * Its arguments are the two executables.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "streams.h"

#define TEXT "`az{ @AZ[ \xe1\xfa one, two"
#define CAPITALS "`AZ{ @AZ[ \xe1\xfa ONE, TWO"

static char **executables;
static Stream upper;

static void load(const char *path)
{
    FILE *file = fopen(path, "rb");
    StackHeader header;

    assert_non_null(file);
    assert_int_equal(fread(&header, sizeof(header), 1, file), 1);
    assert_int_equal(
        fread(rig_at(upper.guest->at, header.origin), header.size, 1, file), 1);
    fclose(file);
}

static void create(const char *input)
{
    StackProcess process = { 1, STACK_MIN_SCRATCHPAD };

    machine_create(NULL, NULL);
    stream_create(&upper, pes[0], input);
    load(executables[0]);
    load(executables[1]);
    memcpy(rig_at(upper.guest->at, STACK_PROCESS), &process, sizeof(process));
}

static void run_upper(void)
{
    stream_start(&upper);
    machine_run();
}

static void input_and_output_can_come_in_pieces_of_any_size(void **state)
{
    static const size_t pieces[] = { 1, 3, 8, 9, 64 };

    for (unsigned i = 0; i < LENGTH_OF(pieces); i++) {
        create(TEXT);
        upper.files[PORT_INPUT].piece = pieces[i];
        upper.files[PORT_OUTPUT].piece = pieces[(i + 2) % LENGTH_OF(pieces)];
        run_upper();
        assert_success(&upper, CAPITALS);
    }
}

static void a_program_can_migrate_after_every_instruction(void **state)
{
    create(TEXT);
    rig.latency = 3;
    rig.packet_size = 7;
    upper.setup.call_count = 1;
    upper.setup.calls[0].size = sizeof(NoopCall);
    upper.guest->is_restless = true;
    run_upper();
    assert_success(&upper, CAPITALS);
    assert_int_equal(upper.guest->calls, 1);
    assert_in_range(upper.guest->switches, 500, UINT32_MAX);
}

static void a_window_that_is_taken_back_is_asked_for_again(void **state)
{
    for (StreamPort port = PORT_INPUT; port <= PORT_OUTPUT; port++) {
        File *file = &upper.files[port];

        create(TEXT);
        file->service.is_silent = true;
        assert_ok(invalidate(upper.guest->at, EP_PORT_MEMORY + port, true));
        run_upper();
        service_resume(&file->service);
        machine_run();
        assert_int_equal(file->position, 0);

        stream_show_window(&upper, port);
        file->service.is_silent = false;
        service_resume(&file->service);
        machine_run();
        assert_success(&upper, CAPITALS);
    }
}

static void run_with_reply(StreamPort port, FileReply reply)
{
    create(TEXT);
    upper.files[port].forged = &reply;
    upper.files[port].forged_size = sizeof(reply);
    run_upper();
}

static void an_error_of_a_port_is_told_in_words(void **state)
{
    run_with_reply(PORT_INPUT, (FileReply){ .status = ERR_IO });
    assert_failure(&upper, "cannot read: ", ERR_IO);
    run_with_reply(PORT_INPUT, (FileReply){ .offset = PAGE, .size = 1 });
    assert_failure(&upper, "cannot read: ", ERR_OUT_OF_BOUNDS);
    run_with_reply(PORT_OUTPUT, (FileReply){ .status = ERR_NO_SPACE });
    assert_failure(&upper, "cannot write: ", ERR_NO_SPACE);
    run_with_reply(PORT_OUTPUT, (FileReply){ .size = 0 });
    assert_failure(&upper, "cannot write: ", ERR_BAD_ANSWER);
}

static void a_broken_pipe_ends_it_without_a_word(void **state)
{
    run_with_reply(PORT_OUTPUT, (FileReply){ .status = ERR_BROKEN_PIPE });
    assert_int_equal(upper.guest->signal, SIGNAL_PIPE);
    assert_string_equal(upper.files[PORT_ERROR].text, "");
}

static void a_server_that_dies_during_a_request_ends_it(void **state)
{
    create(TEXT);
    upper.files[PORT_INPUT].service.is_silent = true;
    run_upper();
    assert_ok(invalidate(upper.guest->at, EP_PORT_SEND + PORT_INPUT, true));
    machine_run();
    assert_failure(&upper, "cannot read: ", ERR_SERVER_GONE);
}

static void a_refused_call_of_the_setup_ends_it(void **state)
{
    create(TEXT);
    upper.setup.call_count = 1;
    upper.setup.calls[0].size = sizeof(NoopCall);
    upper.guest->call_status = ERR_OBJECT_QUOTA;
    run_upper();
    assert_failure(&upper, "cannot start: ", ERR_OBJECT_QUOTA);
}

int main(int argc, char **argv)
{
    static const struct CMUnitTest tests[] = {
        cmocka_unit_test(input_and_output_can_come_in_pieces_of_any_size),
        cmocka_unit_test(a_program_can_migrate_after_every_instruction),
        cmocka_unit_test(a_window_that_is_taken_back_is_asked_for_again),
        cmocka_unit_test(an_error_of_a_port_is_told_in_words),
        cmocka_unit_test(a_broken_pipe_ends_it_without_a_word),
        cmocka_unit_test(a_server_that_dies_during_a_request_ends_it),
        cmocka_unit_test(a_refused_call_of_the_setup_ends_it),
    };

    executables = argv + 1;
    return argc == 3 ? cmocka_run_group_tests(tests, NULL, NULL) : 2;
}
