/*
 * Scripts in memory and a sample directory, for the shell's tests and fuzzer
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/unit/shell/support.h"

#include <fcntl.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct {
    const char *path;
    mode_t mode;
} samples[] = {
    { "a.txt", 0644 },          { "b.txt", 0644 },
    { "two words", 0644 },      { "it's", 0644 },
    { "café", 0644 },           { "cafè", 0644 },
    { ".hidden", 0644 },        { "[x]", 0644 },
    { "bin", S_IFDIR | 0755 },  { "bin/sort", 0755 },
    { "bin/sorry", 0755 },      { "bin/source.c", 0644 },
    { "docs", S_IFDIR | 0755 }, { "docs/guide", 0644 },
};

static char directory[PATH_MAX];

void script_open(Script *script, const char *bytes, size_t size)
{
    FILE *stream = fmemopen((void *)bytes, size, "r");

    assert_non_null(stream);
    script->lexer = (Lexer){
        .source = stream_source_init(&script->source, stream),
    };
}

void script_close(Script *script)
{
    lexer_reset(&script->lexer);
    fclose(script->source.stream);
}

int enter_sample_directory(void **state)
{
    const char *parent = getenv("TMPDIR");

    snprintf(directory, sizeof(directory), "%s/skerry-shell-XXXXXX",
             parent ? parent : "/tmp");
    assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
    assert_non_null(mkdtemp(directory));
    assert_int_equal(chdir(directory), 0);
    for (size_t i = 0; i < LENGTH_OF(samples); i++) {
        const char *path = samples[i].path;
        mode_t mode = samples[i].mode;

        assert_int_equal(
            S_ISDIR(mode) ? mkdir(path, mode) : close(creat(path, mode)), 0);
    }
    return 0;
}

int leave_sample_directory(void **state)
{
    for (size_t i = LENGTH_OF(samples); i > 0; i--) {
        assert_int_equal(remove(samples[i - 1].path), 0);
    }
    return rmdir(directory);
}

void assert_text(Text *actual, const char *expected)
{
    assert_string_equal(text_string(actual), expected);
    text_free(actual);
}

void describe_strings(Text *text, const Strings *strings)
{
    for (size_t i = 0; i < strings->count; i++) {
        text_printf(text, "<%s>", strings->items[i]);
    }
}
