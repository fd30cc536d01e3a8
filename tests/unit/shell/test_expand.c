/*
 * The shell's expansion of words
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "tests/unit/shell/support.h"
#include "userland/shell/syntax/expand.h"

/* Makes the line's assignments, and then expands its words. */
static void assert_expanded_with(const char *const *arguments, const char *line,
                                 const char *expected)
{
    Variables variables = { 0 };
    Strings fields = { 0 };
    Text text = { 0 };
    Script script;

    for (; *arguments; arguments++) {
        strings_add_copy(&variables.arguments, *arguments);
    }
    script_open(&script, line, strlen(line));
    assert_int_equal(parse_line(&script.lexer, &script.chains), PARSE_LINE);

    Chain *chain = LIST_FIRST_OF(&script.chains, Chain, link);
    Pipeline *pipeline = LIST_FIRST_OF(&chain->pipelines, Pipeline, link);
    Stage *stage = LIST_FIRST_OF(&pipeline->stages, Stage, link);

    LIST_FOR_EACH (word, &stage->assignments, Word, link) {
        char *assignment = expand_assignment(&variables, word);

        variables_assign(&variables, assignment);
        free(assignment);
    }
    expand_words(&variables, &stage->words, &fields);
    describe_strings(&text, &fields);
    assert_text(&text, expected);
    strings_free(&fields);
    variables_free(&variables);
    script_close(&script);
}

static void assert_expanded(const char *line, const char *expected)
{
    assert_expanded_with((const char *[]){ NULL }, line, expected);
}

static void only_unquoted_values_are_split(void **state)
{
    assert_expanded("x=' a  b ' $x \"$x\" 1${x}2",
                    "<a><b>< a  b ><1><a><b><2>");
    assert_expanded("x='a b' y=$x \"$y\" export $y", "<a b><export><a><b>");
    assert_expanded("x='a b' export y=$x", "<export><y=a b>");
}

static void an_empty_field_needs_quotes(void **state)
{
    assert_expanded("x= $x $unset \"$x\" '' $x''", "<><><>");
    assert_expanded("x=' ' ''$x''", "<><>");
}

static void ifs_chooses_the_separators(void **state)
{
    assert_expanded("IFS=: x=':a::b c:' $x d:e", "<><a><><b c><d:e>");
    assert_expanded("IFS=': ' x=' a : b  c :: d' $x", "<a><b><c><><d>");
    assert_expanded("IFS= x='a b' $x", "<a b>");
}

static void a_value_is_never_read_as_syntax(void **state)
{
    assert_expanded("HOME=/h x='$y;\"a\" ~ \\n' $x", "<$y;\"a\"><~><\\n>");
}

static void positional_parameters_keep_their_bounds(void **state)
{
    const char *arguments[] = { "a b", "", "c", NULL };

    assert_expanded_with(arguments, "\"$@\"", "<a b><><c>");
    assert_expanded_with(arguments, "\"1$@2\"", "<1a b><><c2>");
    assert_expanded_with(arguments, "$@ $*", "<a><b><c><a><b><c>");
    assert_expanded_with(arguments, "IFS=, \"$*\"", "<a b,,c>");
    assert_expanded_with(arguments, "$# $3 $4 ${99999999999999999999}",
                         "<3><c>");
    assert_expanded("\"$@\" \"$*\" $#", "<><0>");
}

static void a_tilde_is_home_only_as_a_first_component(void **state)
{
    assert_expanded("HOME='/h *' ~ ~/a a~ ~a '~' ~'/a' a:~",
                    "</h *></h */a><a~><~a><~><~/a><a:~>");
    assert_expanded("HOME=/h x=~/a:~:b~ $x", "</h/a:/h:b~>");
    assert_expanded("~", "<~>");
}

static void globs_match_in_order(void **state)
{
    assert_expanded("*.txt [!a].t?t */g*", "<a.txt><b.txt><b.txt><docs/guide>");
    assert_expanded("t* caf? *hidden .h*",
                    "<two words><cafè><café><*hidden><.hidden>");
    assert_expanded("x='*.txt' $x \"$x\"", "<a.txt><b.txt><*.txt>");
}

static void quoted_wildcards_match_themselves(void **state)
{
    assert_expanded("'*'.txt \\[x]* [a'-'c].txt 'two '*",
                    "<*.txt><[x]><a.txt><two words>");
    assert_expanded("none* [ a\\\\*", "<none*><[><a\\*>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_unquoted_values_are_split),
        cmocka_unit_test(an_empty_field_needs_quotes),
        cmocka_unit_test(ifs_chooses_the_separators),
        cmocka_unit_test(a_value_is_never_read_as_syntax),
        cmocka_unit_test(positional_parameters_keep_their_bounds),
        cmocka_unit_test(a_tilde_is_home_only_as_a_first_component),
        cmocka_unit_test(globs_match_in_order),
        cmocka_unit_test(quoted_wildcards_match_themselves),
    };

    return cmocka_run_group_tests(tests, enter_sample_directory,
                                  leave_sample_directory);
}
