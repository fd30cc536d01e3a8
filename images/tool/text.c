/*
 * Messages and paths
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void print_name(FILE *stream, const char *name)
{
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        bool looks_escaped =
            *at == '\\' && strspn((const char *)at + 1, "01234567") >= 3;

        fprintf(stream, iscntrl(*at) || looks_escaped ? "\\%03o" : "%c", *at);
    }
}

void complain(const char *subject, const char *cause)
{
    print_name(stderr, subject);
    fprintf(stderr, ": %s\n", cause);
}

void fail(const char *subject, const char *cause)
{
    complain(subject, cause);
    exit(EXIT_FAILURE);
}

void fail_with_errno(const char *subject)
{
    fail(subject, strerror(errno));
}

void require(Status status, const char *subject)
{
    if (status != ERR_NONE) {
        fail(subject, status_text(status));
    }
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    char *text;

    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0) {
        fail_with_errno(program_invocation_short_name);
    }
    va_end(arguments);
    return text;
}

const char *path_last(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

char *path_join(const char *directory, const char *name)
{
    return text_format("%s%s%s", directory, *path_last(directory) ? "/" : "",
                       name);
}

char *path_temporary(const char *path)
{
    return text_format("%.*s.skerry-XXXXXX", (int)(path_last(path) - path),
                       path);
}
