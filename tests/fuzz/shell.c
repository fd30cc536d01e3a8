/*
 * Fuzzes the shell's lexer, parser and expansion: the input is a script
 *
 * Nothing is run. Assignments take effect, and all other words are expanded.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/shell/support.h"
#include "userland/shell/syntax/expand.h"

/* Without a bound, x=$x$x doubles the work with each few bytes of input. */
#define VALUE_LIMIT 256

/* Replaces the C library's, so that no pattern leaves the sample directory. */
int glob(const char *pattern, int flags, int (*errfunc)(const char *, int),
         glob_t *pglob)
{
    const char *dot = strchr(pattern, '.');

    if (*pattern == '/' || (dot && strchr(dot, '/'))) {
        return GLOB_NOMATCH;
    }
    return glob64(pattern, flags, errfunc, (glob64_t *)pglob);
}

static void leave_directory(void)
{
    leave_sample_directory(NULL);
}

void fuzz_set_up(void)
{
    static const char *const seeds[] = {
        "tr -cs A-Za-z \"\\n\" < a.txt | sort -u > words 2>&1 &\n",
        "time ! @core @pe=3 @priority=1 with a serve b c && d || e; f >> g\n",
        "IFS=': ' x=' a : b*' HOME=/h y=~/a:~ $x \"1$@2\" ${1} $* $# $? ~/a\n",
        "export y=$x [!a].t?t b*/s* caf? \\[x]* 'a\nb' \\\n c |\n d # e\r\n",
    };

    enter_sample_directory(NULL);
    atexit(leave_directory);
    for (size_t i = 0; i < LENGTH_OF(seeds); i++) {
        fuzz_add_seed(seeds[i], strlen(seeds[i]));
    }
}

static void expand_stage(Variables *variables, const Stage *stage)
{
    Strings fields = { 0 };

    LIST_FOR_EACH (prefix, &stage->prefixes, Prefix, link) {
        free(expand_string(variables, prefix->value));
    }
    LIST_FOR_EACH (word, &stage->assignments, Word, link) {
        char *assignment = expand_assignment(variables, word);

        REQUIRE(word_is_assignment(word) && strchr(assignment, '='));
        if (strlen(assignment) <= VALUE_LIMIT) {
            variables_assign(variables, assignment);
        }
        free(assignment);
    }
    LIST_FOR_EACH (redirection, &stage->redirections, Redirection, link) {
        REQUIRE((unsigned)redirection->descriptor < DESCRIPTOR_LIMIT);
        free(expand_string(variables, redirection->target));
    }
    expand_words(variables, &stage->words, &fields);
    REQUIRE(fields.count == 0 || fields.items[fields.count] == NULL);
    strings_free(&fields);
}

static void expand_line(Variables *variables, const List *chains)
{
    LIST_FOR_EACH (chain, chains, Chain, link) {
        REQUIRE(strlen(chain->source) > 0);
        LIST_FOR_EACH (pipeline, &chain->pipelines, Pipeline, link) {
            REQUIRE(strstr(chain->source, pipeline->source));
            LIST_FOR_EACH (stage, &pipeline->stages, Stage, link) {
                expand_stage(variables, stage);
            }
        }
    }
}

void fuzz_run(Input *input)
{
    Variables variables = { 0 };
    Script script;
    ParseResult result;

    if (input->size == 0) {
        return;
    }
    strings_add_copy(&variables.arguments, "a b");
    strings_add_copy(&variables.arguments, "");
    script_open(&script, (const char *)input->bytes, input->size);
    while ((result = parse_line(&script.lexer, &script.chains)) != PARSE_END) {
        if (result == PARSE_LINE) {
            expand_line(&variables, &script.chains);
        }
    }
    script_close(&script);
    variables_free(&variables);
}
