/*
 * Finds what the Tab key can add to a line: a command's name, or a path
 *
 * The line is unfinished, often inside quotes, so the parser cannot read it.
 * A scan of its own finds the last word and the role that it has.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/editor/complete.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "userland/shell/syntax/lexer.h"
#include "util/utf8.h"

#define NEED_BACKSLASH " \t|&;<>()$`\\\"'*?[#~"
#define NEED_BACKSLASH_IN_QUOTES "$`\\\""

typedef enum Wanted {
    WANT_ANY_FILE,
    WANT_DIRECTORY,
    WANT_PROGRAM_OR_DIRECTORY,
    WANT_PROGRAM,
} Wanted;

typedef struct Scan {
    Text word; /* without its quotes */
    char quote;
    Wanted wanted;
    bool redirected; /* the word follows < or > */
    bool is_operand; /* the word belongs to a prefix */
} Scan;

static void scan_leading_word(Scan *scan, const char *word)
{
    size_t name = name_length(word);

    if (scan->is_operand) {
        scan->is_operand = false;
    } else if (*word == '-' || strcmp(word, "confine") == 0) {
        scan->is_operand = *word == '-' && strcmp(word, "-s") != 0;
    } else if (strcmp(word, "with") == 0 || strcmp(word, "serve") == 0) {
        scan->is_operand = true;
    } else if (*word != '@' && !(name && word[name] == '=') &&
               strcmp(word, "time") != 0 && strcmp(word, "!") != 0) {
        scan->wanted = strcmp(word, "cd") == 0 ? WANT_DIRECTORY : WANT_ANY_FILE;
    }
}

static void scan_separator(Scan *scan, char separator)
{
    if (scan->word.length && scan->redirected) {
        scan->redirected = false;
    } else if (scan->word.length && scan->wanted == WANT_PROGRAM) {
        scan_leading_word(scan, text_string(&scan->word));
    }
    text_clear(&scan->word);
    if (strchr("<>", separator)) {
        scan->redirected = true;
    } else if (strchr("|&;", separator) && !scan->redirected) {
        scan->wanted = WANT_PROGRAM;
    }
}

static void scan_line(Scan *scan, const char *line, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        char character = line[i];

        if (character == '\\' && scan->quote != '\'' && i + 1 < length) {
            text_add(&scan->word, line[++i]);
        } else if (character == scan->quote) {
            scan->quote = '\0';
        } else if (!scan->quote && strchr("'\"", character)) {
            scan->quote = character;
        } else if (!scan->quote && strchr(" \t|&;<>", character)) {
            scan_separator(scan, character);
        } else {
            text_add(&scan->word, character);
        }
    }
}

static bool is_candidate(const char *name, const char *prefix)
{
    bool hidden = name[0] == '.' && prefix[0] != '.';
    bool dots = strcmp(name, ".") == 0 ||
                (strcmp(name, "..") == 0 && strcmp(prefix, "..") != 0);

    return !hidden && !dots && strncmp(name, prefix, strlen(prefix)) == 0;
}

static void add_entry(Strings *candidates, const char *directory,
                      const char *name, Wanted wanted)
{
    char *path = string_format("%s/%s", directory, name);
    struct stat status;
    mode_t mode = stat(path, &status) == 0 ? status.st_mode : 0;
    bool program = wanted != WANT_DIRECTORY && (mode & 0111);

    free(path);
    if (S_ISDIR(mode)) {
        if (wanted != WANT_PROGRAM) {
            strings_add(candidates, string_format("%s/", name));
        }
    } else if (wanted == WANT_ANY_FILE || program) {
        strings_add_copy(candidates, name);
    }
}

static void add_entries(Strings *candidates, const char *directory,
                        const char *prefix, Wanted wanted)
{
    const char *path = *directory ? directory : ".";
    DIR *stream = opendir(path);
    const struct dirent *entry;

    if (!stream) {
        return;
    }
    while ((entry = readdir(stream))) {
        if (is_candidate(entry->d_name, prefix)) {
            add_entry(candidates, path, entry->d_name, wanted);
        }
    }
    closedir(stream);
}

static void add_commands(const Completer *completer, const char *prefix,
                         Strings *candidates)
{
    char *directories = variables_search_path(completer->variables);

    for (char *rest = directories; rest;) {
        add_entries(candidates, strsep(&rest, ":"), prefix, WANT_PROGRAM);
    }
    free(directories);
    for (size_t i = 0; i < completer->builtins.count; i++) {
        if (is_candidate(completer->builtins.items[i], prefix)) {
            strings_add_copy(candidates, completer->builtins.items[i]);
        }
    }
}

static void add_paths(const Completer *completer, const char *word,
                      const char *prefix, Wanted wanted, Strings *candidates)
{
    const char *home = variables_get(completer->variables, "HOME");
    Text directory = { 0 };

    if (home && strncmp(word, "~/", 2) == 0) {
        text_append(&directory, home);
        word++;
    }
    text_insert(&directory, directory.length, word, prefix - word);
    add_entries(candidates, text_string(&directory), prefix,
                wanted == WANT_PROGRAM ? WANT_PROGRAM_OR_DIRECTORY : wanted);
    text_free(&directory);
}

static void sort_unique(Strings *names)
{
    strings_sort(names);
    for (size_t i = names->count; i > 1; i--) {
        if (strcmp(names->items[i - 1], names->items[i - 2]) == 0) {
            strings_remove(names, i - 1);
        }
    }
}

/* How many bytes the sorted names share, in whole characters of UTF-8 */
static size_t common_length(const Strings *names)
{
    const char *first = names->items[0];
    const char *last = names->items[names->count - 1];
    size_t length = 0;

    while (first[length] && first[length] == last[length]) {
        length++;
    }
    return utf8_cut(first, length);
}

static void add_quoted(Text *addition, char character, char quote)
{
    if (quote == '\'' && character == '\'') {
        text_append(addition, "'\\''");
    } else if (!quote && character == '\n') {
        text_append(addition, "'\n'");
    } else {
        if (quote != '\'' &&
            strchr(quote ? NEED_BACKSLASH_IN_QUOTES : NEED_BACKSLASH,
                   character)) {
            text_add(addition, '\\');
        }
        text_add(addition, character);
    }
}

static void find_addition(Completion *completion, size_t typed, char quote)
{
    const char *name = completion->candidates.items[0];
    size_t length = common_length(&completion->candidates);

    for (size_t i = typed; i < length; i++) {
        add_quoted(&completion->addition, name[i], quote);
    }
    if (completion->candidates.count == 1 && name[length - 1] != '/') {
        if (quote) {
            text_add(&completion->addition, quote);
        }
        text_add(&completion->addition, ' ');
    }
}

Completion complete(const Completer *completer, const char *line, size_t length)
{
    Completion completion = { 0 };
    Scan scan = { .wanted = WANT_PROGRAM };

    scan_line(&scan, line, length);

    const char *word = text_string(&scan.word);
    const char *slash = strrchr(word, '/');
    const char *prefix = slash ? slash + 1 : word;
    Wanted wanted = scan.redirected ? WANT_ANY_FILE : scan.wanted;

    if (wanted == WANT_PROGRAM && !slash) {
        add_commands(completer, prefix, &completion.candidates);
    } else {
        add_paths(completer, word, prefix, wanted, &completion.candidates);
    }
    sort_unique(&completion.candidates);
    if (completion.candidates.count) {
        find_addition(&completion, strlen(prefix), scan.quote);
    }
    text_free(&scan.word);
    return completion;
}

void completion_free(Completion *completion)
{
    strings_free(&completion->candidates);
    text_free(&completion->addition);
}
