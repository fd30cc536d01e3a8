/*
 * The shell's lexer and parser
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/unit/random.h"
#include "tests/unit/seed.h"
#include "tests/unit/shell/support.h"

/* Quoted parts are written in single quotes, and parameters in braces. */
static void describe_word(Text *text, const char *role, const Word *word)
{
    text_printf(text, " %s", role);
    LIST_FOR_EACH (part, &word->parts, Part, link) {
        const char *quote = part->quoted ? "'" : "";

        text_printf(text, part->kind == PART_TEXT ? "%s%s%s" : "%s{%s}%s",
                    quote, part->text, quote);
    }
}

static void describe_stage(Text *text, const Stage *stage)
{
    static const char *const prefixes[] = {
        [PREFIX_PLACE] = "place:",       [PREFIX_PE] = "pe:",
        [PREFIX_PRIORITY] = "priority:", [PREFIX_WITH] = "with:",
        [PREFIX_SERVE] = "serve:",       [PREFIX_CONFINE] = "",
        [PREFIX_SYSTEM] = "system:",     [PREFIX_READ] = "read:",
        [PREFIX_WRITE] = "write:",       [PREFIX_MEMORY] = "memory:",
        [PREFIX_OBJECTS] = "objects:",   [PREFIX_VPES] = "vpes:",
    };
    static const char *const arrows[] = { "<", ">", ">>", "&" };

    text_append(text, " (");
    LIST_FOR_EACH (prefix, &stage->prefixes, Prefix, link) {
        describe_word(text, prefixes[prefix->kind], prefix->value);
    }
    LIST_FOR_EACH (word, &stage->assignments, Word, link) {
        describe_word(text, "set:", word);
    }
    LIST_FOR_EACH (word, &stage->words, Word, link) {
        describe_word(text, "", word);
    }
    LIST_FOR_EACH (redirection, &stage->redirections, Redirection, link) {
        text_printf(text, " %d%s", redirection->descriptor,
                    arrows[redirection->kind]);
        describe_word(text, "", redirection->target);
    }
    text_append(text, " )");
}

static void describe_chain(Text *text, const Chain *chain)
{
    static const char *const conditions[] = { "", " and", " or" };

    LIST_FOR_EACH (pipeline, &chain->pipelines, Pipeline, link) {
        text_append(text, conditions[pipeline->condition]);
        text_append(text, pipeline->timed ? " timed" : "");
        text_append(text, pipeline->negated ? " not" : "");
        LIST_FOR_EACH (stage, &pipeline->stages, Stage, link) {
            describe_stage(text, stage);
        }
    }
    text_append(text, chain->background ? " &" : " ;");
}

/* All the trees of a script, up to its first error */
static Text describe_script(const char *bytes, size_t size)
{
    Script script;
    Text text = { 0 };

    script_open(&script, bytes, size);
    while (parse_line(&script.lexer, &script.chains) == PARSE_LINE) {
        LIST_FOR_EACH (chain, &script.chains, Chain, link) {
            describe_chain(&text, chain);
        }
    }
    if (script.lexer.error) {
        text_printf(&text, " line %u: %s", script.lexer.line_number,
                    script.lexer.error);
    }
    script_close(&script);
    text_erase(&text, 0, text.length ? 1 : 0);
    return text;
}

static void assert_parsed(const char *script, const char *expected)
{
    Text text = describe_script(script, strlen(script));

    assert_text(&text, expected);
}

static void assert_refused(const char *script, const char *cause)
{
    Text text = describe_script(script, strlen(script));

    if (!strstr(text_string(&text), cause) ||
        strncmp(text_string(&text), "line ", 5) != 0) {
        fail_msg("'%s' gave '%s'", script, text_string(&text));
    }
    text_free(&text);
}

static void operators_bind_as_in_posix(void **state)
{
    assert_parsed("a|b&&c||d;e&f", "( a ) ( b ) and ( c ) or ( d ) ; "
                                   "( e ) & ( f ) ;");
    assert_parsed("a && b &", "( a ) and ( b ) &");
    assert_parsed("time ! a | b && ! c;", "timed not ( a ) ( b ) "
                                          "and not ( c ) ;");
}

static void redirections_keep_their_order(void **state)
{
    assert_parsed("<i a 2>&1 b >o 2>>e >&2",
                  "( a b 0< i 2& 1 1> o 2>> e 1& 2 ) ;");
    assert_parsed("a 2 >o 12>p x2>q '2'>r",
                  "( a 2 12 x2 '2' 1> o 1> p 1> q 1> r ) ;");
}

static void quotes_protect_what_posix_says(void **state)
{
    assert_parsed("a 'b $c \\' \"d $e\" \\| \"\"",
                  "( a 'b $c \\' 'd ''{e}' '|' '' ) ;");
    assert_parsed("a \"\\$\\\"\\\\\\n\" b\\", "( a '$\"\\\\n' b'\\' ) ;");
    assert_parsed("a $x.y ${x}y $12 ${12} $? $ $%",
                  "( a {x}.y {x}y {1}2 {12} {?} $ $% ) ;");
}

static void a_comment_begins_only_at_a_word(void **state)
{
    assert_parsed("# one \\\na b#c '#' #d\n\n  #\ne;#f",
                  "( a b#c '#' ) ; ( e ) ;");
}

static void a_line_can_continue(void **state)
{
    assert_parsed("a |\n\n# why\nb &&\nc", "( a ) ( b ) and ( c ) ;");
    assert_parsed("a\\\nb \\\n c &\\\n& d", "( ab c ) and ( d ) ;");
    assert_parsed("a 'b\\\nc' \"d\\\ne\nf\"", "( a 'b\\\nc' 'de\nf' ) ;");
}

static void crlf_and_a_byte_order_mark_change_nothing(void **state)
{
    assert_parsed("\xef\xbb\xbfx=1\r\n\r\na \\\r\n'b\r\nc' |\r\nd\r\n",
                  "( set:x=1 ) ; ( a 'b\nc' ) ( d ) ;");
}

static void a_lone_carriage_return_needs_quotes(void **state)
{
    assert_refused("a\rb\r", "lines must end in LF or CR LF");
    assert_refused("# a\rb\r", "lines must end in LF or CR LF");
    assert_parsed("a '\r'\r", "( a '\r' ) ;");
}

static void special_words_count_only_before_the_command(void **state)
{
    assert_parsed("x=1 @spm with a,b serve $s y= p x=2 @q with time if",
                  "( place:spm with:a,b serve:{s} set:x=1 set:y= "
                  "p x=2 @q with time if ) ;");
    assert_parsed("confine -r $d -s -w -w -m 1M -o 2 -v 3 @spm p -r confine",
                  "( confine read:{d} system:-s write:-w memory:1M objects:2 "
                  "vpes:3 place:spm p -r confine ) ;");
    assert_parsed("'x'=1; \\@a; 'if'; 1x=2; @$k a",
                  "( 'x'=1 ) ; ( '@'a ) ; ( 'if' ) ; ( 1x=2 ) ; "
                  "( place:{k} a ) ;");
    assert_parsed("@pe=3 @priority=$p a @pe=4",
                  "( pe:3 priority:{p} a @pe=4 ) ;");
}

static void nothing_is_read_past_the_line(void **state)
{
    Script script;

    script_open(&script, "a 'b'  &&  c & \nnext", 20);
    assert_int_equal(parse_line(&script.lexer, &script.chains), PARSE_LINE);
    assert_string_equal(LIST_FIRST_OF(&script.chains, Chain, link)->source,
                        "a 'b'  &&  c");
    assert_int_equal(getc(script.source.stream), 'n');
    script_close(&script);
}

static void a_syntax_error_names_its_line_and_cause(void **state)
{
    assert_parsed("a\nb | | c",
                  "( a ) ; line 2: syntax error: a command is missing "
                  "before '|'");
    assert_refused("a &&\n", "a command is missing after '&&'");
    assert_refused("a;;", "a command is missing before ';'");
    assert_refused("a >\nb", "a file name is missing after '>'");
    assert_refused("a 2>&", "a number is missing after '2>&'");
    assert_refused("confine -r", "a directory is missing after '-r'");
    assert_refused("confine -s", "a command is missing after '-s'");
    assert_refused("confine -rw a b", "confine has no option '-rw'");
    assert_refused("with", "a service's name is missing after 'with'");
    assert_refused("@spm", "a command is missing after '@spm'");
    assert_refused("@core=3 a", "'@core=3' names no kind or group");
    assert_refused(" @=rot13", "'@=' must be the very start");
    assert_refused("a 'b\n", "a single quote is not closed");
    assert_refused("a \"b", "a double quote is not closed");
    assert_refused("a ${b", "'${' needs a name");
    assert_refused("a &> b", "2>&1");
}

static void what_only_sh_has_is_refused(void **state)
{
    static const char *const lines[] = {
        "for i in 1; do a; done",
        "a; if b",
        "a | while b",
        "{ a; }",
        "f() a",
        "(a)",
        "a $(b)",
        "a \"`b`\"",
        "a $((1))",
        "a <<END",
        "a ${b:-c}",
        "a ${#b}",
        "a $'b'",
        "set -e",
        ". file",
    };

    for (size_t i = 0; i < LENGTH_OF(lines); i++) {
        assert_refused(lines[i], "BusyBox's sh");
    }
}

static void a_zero_byte_is_refused(void **state)
{
    Text text = describe_script("a\nb\0c\n", 6);

    assert_text(&text,
                "( a ) ; line 2: a zero byte: this is not text in UTF-8");
}

static void a_command_line_has_a_limit(void **state)
{
    Text line = { 0 };

    text_printf(&line, "a%*s", (int)COMMAND_LIMIT - 1, "b");
    assert_parsed(text_string(&line), "( a b ) ;");
    text_add(&line, 'c');
    assert_refused(text_string(&line), "longer than 256 KiB");
    text_free(&line);
}

/* The sanitizers judge this one too. */
static void any_text_parses_or_is_refused(void **state)
{
    static const char *const pieces[] = {
        "a", "x=", " ", " ", "\n", "\\", "'", "\"",    "$",     "{", "}", "|",
        "&", ";",  "<", ">", "2",  "#",  "@", "with ", "time ", "!", "(", "\r",
    };

    random_seed(seed_or(1));
    for (int round = 0; round < 3000; round++) {
        Text line = { 0 };

        for (int i = 0; i <= round % 12; i++) {
            text_append(&line, pieces[random_below(LENGTH_OF(pieces))]);
        }
        Text text = describe_script(line.bytes, line.length);

        assert_null(strstr(text_string(&text), "( )"));
        text_free(&text);
        text_free(&line);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(operators_bind_as_in_posix),
        cmocka_unit_test(redirections_keep_their_order),
        cmocka_unit_test(quotes_protect_what_posix_says),
        cmocka_unit_test(a_comment_begins_only_at_a_word),
        cmocka_unit_test(a_line_can_continue),
        cmocka_unit_test(crlf_and_a_byte_order_mark_change_nothing),
        cmocka_unit_test(a_lone_carriage_return_needs_quotes),
        cmocka_unit_test(special_words_count_only_before_the_command),
        cmocka_unit_test(nothing_is_read_past_the_line),
        cmocka_unit_test(a_syntax_error_names_its_line_and_cause),
        cmocka_unit_test(what_only_sh_has_is_refused),
        cmocka_unit_test(a_zero_byte_is_refused),
        cmocka_unit_test(a_command_line_has_a_limit),
        cmocka_unit_test(any_text_parses_or_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
