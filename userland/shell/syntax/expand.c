/*
 * Turns words into the strings that a command gets, as POSIX's sh does
 *
 * One pass over a word's parts builds each field twice: as its text, and as a
 * glob pattern in which what was quoted is escaped.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/syntax/expand.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "userland/shell/syntax/parser.h"

#define BLANKS " \t\n"

typedef struct Expansion {
    const Variables *variables;
    Strings *fields; /* NULL if the word is to stay one string */
    bool assignment;

    Text text;
    Text pattern;
    bool begun; /* the field counts even if it is empty */
    bool has_wildcard;
    bool after_blank; /* a blank has just ended a field */
} Expansion;

static void add_character(Expansion *expansion, char character, bool quoted)
{
    if (character == '\\' || (quoted && strchr("*?[]!^-", character))) {
        text_add(&expansion->pattern, '\\');
    } else if (strchr("*?[", character)) {
        expansion->has_wildcard = true;
    }
    text_add(&expansion->pattern, character);
    text_add(&expansion->text, character);
    expansion->begun = true;
}

static void add_quoted(Expansion *expansion, const char *string)
{
    expansion->begun = true;
    for (; *string; string++) {
        add_character(expansion, *string, true);
    }
}

static bool add_matches(Strings *fields, const char *pattern)
{
    glob_t matches;
    int result = glob(pattern, 0, NULL, &matches);

    if (result == GLOB_NOSPACE) {
        out_of_memory();
    }
    if (result != 0) {
        return false;
    }
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        strings_add_copy(fields, matches.gl_pathv[i]);
    }
    globfree(&matches);
    return true;
}

static void end_field(Expansion *expansion)
{
    if (!expansion->has_wildcard ||
        !add_matches(expansion->fields, text_string(&expansion->pattern))) {
        strings_add_copy(expansion->fields, text_string(&expansion->text));
    }
    text_free(&expansion->text);
    text_free(&expansion->pattern);
    expansion->begun = false;
    expansion->has_wildcard = false;
    expansion->after_blank = false;
}

static const char *separators(const Expansion *expansion)
{
    const char *value = variables_get(expansion->variables, "IFS");

    return value ? value : BLANKS;
}

/* Blanks around another separator belong to it, and make no empty field. */
static void add_separator(Expansion *expansion, char separator)
{
    bool blank = strchr(BLANKS, separator);

    if (expansion->begun || (!blank && !expansion->after_blank)) {
        end_field(expansion);
        expansion->after_blank = blank;
    } else if (!blank) {
        expansion->after_blank = false;
    }
}

static void add_value(Expansion *expansion, const char *value, bool quoted)
{
    const char *set = separators(expansion);

    if (quoted || !expansion->fields) {
        add_quoted(expansion, value);
        return;
    }
    for (; *value; value++) {
        if (strchr(set, *value)) {
            add_separator(expansion, *value);
        } else {
            add_character(expansion, *value, false);
        }
    }
}

/* $@ and $* */
static void add_arguments(Expansion *expansion, const Part *part)
{
    const Strings *arguments = &expansion->variables->arguments;
    bool joined = !expansion->fields || (part->quoted && *part->text == '*');
    const char joint[] = { separators(expansion)[0], '\0' };

    expansion->begun |= joined;
    for (size_t i = 0; i < arguments->count; i++) {
        if (i > 0 && joined) {
            add_quoted(expansion, joint);
        } else if (i > 0 && expansion->begun) {
            end_field(expansion);
        }
        add_value(expansion, arguments->items[i], part->quoted);
    }
}

static void add_parameter(Expansion *expansion, const Part *part)
{
    const Strings *arguments = &expansion->variables->arguments;
    const char *value = variables_get(expansion->variables, part->text);
    char *count = NULL;
    int number;

    if (*part->text == '@' || *part->text == '*') {
        add_arguments(expansion, part);
        return;
    }
    if (*part->text == '#') {
        value = count = string_format("%zu", arguments->count);
    } else if (string_to_number(part->text, &number) && number > 0 &&
               (size_t)number <= arguments->count) {
        value = arguments->items[number - 1];
    }
    add_value(expansion, value ? value : "", part->quoted);
    free(count);
}

/*
 * Whether a character of unquoted text is a ~ for the home directory: a whole
 * first component of the word or, in an assignment, of any path in the value.
 */
static bool is_home(const Expansion *expansion, const Part *part,
                    const char *at)
{
    const char *start = part->text;

    if (*at != '~') {
        return false;
    }
    if (expansion->assignment && !part->link.previous) {
        start += name_length(start) + 1;
    }
    bool begins = at == start ? !part->link.previous
                              : expansion->assignment && at[-1] == ':';
    bool ends = at[1] == '/' || (expansion->assignment && at[1] == ':') ||
                (!at[1] && !part->link.next);

    return begins && ends;
}

static void add_unquoted(Expansion *expansion, const Part *part)
{
    const char *home = variables_get(expansion->variables, "HOME");

    for (const char *at = part->text; *at; at++) {
        if (home && is_home(expansion, part, at)) {
            add_quoted(expansion, home);
        } else {
            add_character(expansion, *at, false);
        }
    }
}

static void add_word(Expansion *expansion, const Word *word)
{
    LIST_FOR_EACH (part, &word->parts, Part, link) {
        if (part->kind == PART_PARAMETER) {
            add_parameter(expansion, part);
        } else if (part->quoted) {
            add_quoted(expansion, part->text);
        } else {
            add_unquoted(expansion, part);
        }
    }
}

static char *expand_whole(Expansion *expansion, const Word *word)
{
    add_word(expansion, word);
    text_free(&expansion->pattern);
    return text_take(&expansion->text);
}

char *expand_string(const Variables *variables, const Word *word)
{
    return expand_whole(&(Expansion){ .variables = variables }, word);
}

char *expand_assignment(const Variables *variables, const Word *word)
{
    return expand_whole(
        &(Expansion){ .variables = variables, .assignment = true }, word);
}

void expand_words(const Variables *variables, const List *words,
                  Strings *fields)
{
    const Word *first = LIST_FIRST_OF(words, Word, link);
    bool declares = first && strcmp(word_literal(first), "export") == 0;

    LIST_FOR_EACH (word, words, Word, link) {
        Expansion expansion = { .variables = variables, .fields = fields };

        if (declares && word_is_assignment(word)) {
            strings_add(fields, expand_assignment(variables, word));
            continue;
        }
        add_word(&expansion, word);
        if (expansion.begun) {
            end_field(&expansion);
        }
    }
}
