/*
 * The shell's line editor and completion, with files for keyboard and screen
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/unit/shell/support.h"
#include "userland/shell/editor/editor.h"

#define UP "\033[A"
#define DOWN "\033[B"
#define RIGHT "\033[C"
#define LEFT "\033[D"
#define HOME "\033[H"
#define END "\033[4~"
#define DELETE "\033[3~"
#define WORD_LEFT "\033[1;5D"
#define WORD_RIGHT "\033f"
#define BACKSPACE "\177"
#define CTRL_A "\001"
#define CTRL_C "\003"
#define CTRL_D "\004"
#define CTRL_E "\005"
#define CTRL_K "\013"
#define CTRL_U "\025"
#define CTRL_W "\027"
#define CTRL_Y "\031"

/* All that the editor wrote in the last session */
static char shown[65536];

/* Returns the lines that were entered, with "^C" for a cancelled one. */
static Text type(const char *keys)
{
    Variables variables = { 0 };
    Editor editor = {
        .keyboard.file = memfd_create("keyboard", 0),
        .screen.file = memfd_create("screen", 0),
        .completer.variables = &variables,
    };
    Text entered = { 0 };
    ReadResult result;

    variables_set(&variables, "PATH", "missing:bin");
    variables_set(&variables, "HOME", "docs");
    strings_add_copy(&editor.completer.builtins, "history");
    assert_true(pwrite(editor.keyboard.file, keys, strlen(keys), 0) > 0);
    do {
        Text line = { 0 };

        result = editor_read_line(&editor, "$ ", &line);
        text_append(&entered,
                    result == READ_CANCELLED ? "^C" : text_string(&line));
        text_free(&line);
    } while (result != READ_END);
    memset(shown, 0, sizeof(shown));
    assert_true(pread(editor.screen.file, shown, sizeof(shown) - 1, 0) > 0);
    close(editor.keyboard.file);
    close(editor.screen.file);
    strings_free(&editor.completer.builtins);
    strings_free(&editor.history.lines);
    text_free(&editor.clipboard);
    variables_free(&variables);
    return entered;
}

static void assert_typed(const char *keys, const char *expected)
{
    Text entered = type(keys);

    assert_text(&entered, expected);
}

static void the_cursor_moves_within_the_line(void **state)
{
    assert_typed("bd" LEFT "c" HOME LEFT "a" END RIGHT "e\r", "abcde\n");
    assert_typed("b" CTRL_A "a" CTRL_E "c\r", "abc\n");
    assert_typed("a b/c" WORD_LEFT WORD_LEFT "1" WORD_RIGHT "2\r", "a 1b2/c\n");
}

static void text_is_deleted_cut_and_pasted(void **state)
{
    assert_typed(BACKSPACE "abcd" BACKSPACE DELETE HOME DELETE CTRL_D "\r",
                 "c\n");
    assert_typed("a b/c  " CTRL_W HOME CTRL_Y "\r", "b/c  a \n");
    assert_typed("abc" LEFT CTRL_K LEFT CTRL_U "\r", "b\n");
}

static void a_character_of_several_bytes_is_one_step(void **state)
{
    assert_typed("é語🙂" BACKSPACE LEFT LEFT "x" DELETE "\r", "x語\n");
    assert_typed("ae\xcc\x81" BACKSPACE "\r", "a\n");
    assert_typed("\xe9t\xe9\r", "\xe9t\xe9\n");
}

static void unknown_keys_insert_nothing(void **state)
{
    assert_typed("a\033[15~\033OP\033x\034b\033\r", "ab\n");
}

static void ctrl_c_cancels_and_ctrl_d_ends(void **state)
{
    assert_typed("a" CTRL_C "b\r" CTRL_D "c\r", "^Cb\n");
}

static void pasted_lines_arrive_whole(void **state)
{
    assert_typed("a\r\n\tb\nc\r", "a\n\tb\nc\n");
}

static void history_skips_blanks_and_repeats(void **state)
{
    assert_typed("a\rb\rb\r \r" UP UP UP "1\r", "a\nb\nb\n \na1\n");
    assert_typed("a\rdraft" UP DOWN DOWN "\r", "a\ndraft\n");
}

static void tab_completes_commands(void **state)
{
    assert_typed("s\tt\t| x=1 @spm with a hi\t\r",
                 "sort | x=1 @spm with a history \n");
    assert_typed("confine -s -r a hi\t\r", "confine -s -r a history \n");
    assert_typed("bin/sou\t\r./b\tsorr\t\r", "bin/sou\n./bin/sorry \n");
}

static void tab_searches_where_the_shell_does_without_a_path(void **state)
{
    Variables none = { 0 };
    Completer completer = { .variables = &none };
    Completion completion = complete(&completer, "busybo", strlen("busybo"));

    /* The host's /bin has it, as the root image is made from there. */
    assert_string_equal(text_string(&completion.addition), "x ");
    completion_free(&completion);
}

static void tab_completes_paths_and_quotes_them(void **state)
{
    assert_typed("x d\t\t~/\t>a\t.\t\r",
                 "x docs/guide ~/guide >a.txt .hidden \n");
    assert_typed(
        "x t\t\"t\t'i\ti\ttwo\\ \t\r",
        "x two\\ words \"two words\" 'it'\\''s' it\\'s two\\ words \n");
    assert_typed("cd b\t\r", "cd bin/\n");
}

static void tab_lists_what_it_cannot_choose_from(void **state)
{
    assert_typed("x c\t\t\r", "x caf\n");
    assert_non_null(strstr(shown, "\ncafè  café\n"));
}

static void a_long_line_is_redrawn_from_its_first_row(void **state)
{
    Text keys = { 0 };

    text_printf(&keys, "%170s" HOME "\r", "x");

    Text entered = type(text_string(&keys));

    assert_int_equal(entered.length, 171);
    assert_non_null(strstr(shown, "x\r\033[2A\033[K$ "));
    assert_non_null(strstr(shown, "x\033[J\r\033[2A\033[2C"));
    text_free(&entered);
    text_free(&keys);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cursor_moves_within_the_line),
        cmocka_unit_test(text_is_deleted_cut_and_pasted),
        cmocka_unit_test(a_character_of_several_bytes_is_one_step),
        cmocka_unit_test(unknown_keys_insert_nothing),
        cmocka_unit_test(ctrl_c_cancels_and_ctrl_d_ends),
        cmocka_unit_test(pasted_lines_arrive_whole),
        cmocka_unit_test(history_skips_blanks_and_repeats),
        cmocka_unit_test(tab_completes_commands),
        cmocka_unit_test(tab_searches_where_the_shell_does_without_a_path),
        cmocka_unit_test(tab_completes_paths_and_quotes_them),
        cmocka_unit_test(tab_lists_what_it_cannot_choose_from),
        cmocka_unit_test(a_long_line_is_redrawn_from_its_first_row),
    };

    return cmocka_run_group_tests(tests, enter_sample_directory,
                                  leave_sample_directory);
}
