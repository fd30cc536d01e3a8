/*
 * The terminal's line discipline
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "servers/terminal/discipline.h"
#include "tests/unit/assertions.h"

#define RUB_OUT "\b \b"

static Discipline discipline;
static TerminalModes line_modes;
static char echoed[2 * DISCIPLINE_CAPACITY];
static size_t echoed_size;

static void record_echo(const char *text, size_t size)
{
    memcpy(echoed + echoed_size, text, size);
    echoed_size += size;
}

static int set_up(void **state)
{
    memset(&discipline, 0, sizeof(discipline));
    discipline_init(&discipline, record_echo);
    line_modes = discipline.modes;
    echoed_size = 0;
    return 0;
}

static void type(const char *keys)
{
    for (; *keys; keys++) {
        assert_true(discipline_room(&discipline) > 0);
        discipline_type(&discipline, (uint8_t)*keys);
    }
}

static void enter_raw_mode(void)
{
    TerminalModes modes = line_modes;

    modes.input = 0;
    modes.local = 0;
    discipline_set_modes(&discipline, &modes);
}

static const char *read_up_to(size_t size)
{
    static uint8_t text[2 * DISCIPLINE_MAX_LINE];

    assert_true(discipline_is_readable(&discipline));
    size = discipline_peek(&discipline, text, size);
    discipline_consume(&discipline, size);
    text[size] = '\0';
    return (const char *)text;
}

static void expect_read(const char *text)
{
    assert_string_equal(read_up_to(DISCIPLINE_MAX_LINE + 9), text);
}

static void expect_nothing(void)
{
    assert_false(discipline_is_readable(&discipline));
}

static void expect_echo(const char *text)
{
    echoed[echoed_size] = '\0';
    assert_string_equal(echoed, text);
    echoed_size = 0;
}

static void a_read_gets_one_finished_line(void **state)
{
    type("one\rtwo\nthr");
    expect_echo("one\ntwo\nthr");
    assert_string_equal(read_up_to(2), "on");
    expect_read("e\n");
    expect_read("two\n");
    expect_nothing();
}

static void erase_takes_a_whole_character_and_its_columns(void **state)
{
    type("done\ra\xe2\x82\xac\x01\t");
    expect_echo("done\na\xe2\x82\xac^A\t");
    type("\x7f");
    expect_echo(RUB_OUT RUB_OUT RUB_OUT RUB_OUT);
    type("\b");
    expect_echo(RUB_OUT RUB_OUT);
    type("\x7f\x7f\x7f\x7f");
    expect_echo(RUB_OUT RUB_OUT);
    type("x\r");
    expect_read("done\n");
    expect_read("x\n");
}

static void words_and_lines_can_be_erased(void **state)
{
    type("wrong\x15one two  \x17three\r");
    expect_read("one three\n");
}

static void control_d_ends_a_line_or_else_the_file(void **state)
{
    type("ab\x04\x04line\r\x04");
    assert_string_equal(read_up_to(2), "ab");
    expect_read("");
    expect_read("line\n");
    expect_read("");
    expect_nothing();
}

static void control_c_drops_the_input_unless_it_is_literal(void **state)
{
    type("old\rpart\x03\x16\x03\r");
    assert_int_equal(discipline.interrupts, 1);
    expect_echo("old\npart^C^C\n");
    expect_read("\x03\n");
}

static void the_key_that_kills_cannot_be_turned_off(void **state)
{
    type("\x03\x16\x1d\r");
    expect_read("\x1d\n");
    assert_int_equal(discipline.last_kill, 0);
    type("\x1d");
    assert_int_equal(discipline.last_kill, 2);

    enter_raw_mode();
    type("\x1dx\x1d");
    expect_read("\x1dx\x1d");
    assert_int_equal(discipline.interrupts, 2);
    type("\x1d");
    assert_int_equal(discipline.last_kill, 3);

    line_modes.keys[KEY_LITERAL] = 0x1d;
    line_modes.local &= ~LOCAL_INTERRUPTS;
    discipline_set_modes(&discipline, &line_modes);
    type("\x1d\x1d");
    assert_int_equal(discipline.last_kill, 4);
}

static void raw_mode_passes_every_key_on(void **state)
{
    type("ahead\x04par");
    enter_raw_mode();
    type("t\x7f\x03\r");
    expect_read("ahead\x04part\x7f\x03\r");
    for (unsigned key = 0; key <= UINT8_MAX; key++) {
        discipline_type(&discipline, key);
        assert_int_equal((uint8_t)*read_up_to(1), key);
    }
    expect_echo("aheadpar");
    assert_int_equal(discipline.interrupts, 0);
}

static void unread_raw_keys_are_edited_when_line_mode_begins(void **state)
{
    enter_raw_mode();
    type("cat\rtypo\x7f\r\x04rest");
    assert_string_equal(read_up_to(4), "cat\r");
    discipline_set_modes(&discipline, &line_modes);
    expect_echo("");
    expect_read("typ\n");
    expect_read("");
    expect_nothing();

    enter_raw_mode();
    type("\x03");
    discipline_set_modes(&discipline, &line_modes);
    assert_int_equal(discipline.interrupts, 1);
    expect_nothing();
}

static void a_line_that_is_too_long_is_cut_but_can_be_ended(void **state)
{
    for (unsigned line = 0; line < 20; line++) {
        for (unsigned i = 0; i < DISCIPLINE_MAX_LINE + 9; i++) {
            type("x");
        }
        type("\r");
        assert_int_equal(strlen(read_up_to(DISCIPLINE_MAX_LINE + 9)),
                         DISCIPLINE_MAX_LINE + 1);
    }
}

#define CASE(name) cmocka_unit_test_setup(name, set_up)

int main(void)
{
    const struct CMUnitTest tests[] = {
        CASE(a_read_gets_one_finished_line),
        CASE(erase_takes_a_whole_character_and_its_columns),
        CASE(words_and_lines_can_be_erased),
        CASE(control_d_ends_a_line_or_else_the_file),
        CASE(control_c_drops_the_input_unless_it_is_literal),
        CASE(the_key_that_kills_cannot_be_turned_off),
        CASE(raw_mode_passes_every_key_on),
        CASE(unread_raw_keys_are_edited_when_line_mode_begins),
        CASE(a_line_that_is_too_long_is_cut_but_can_be_ended),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
