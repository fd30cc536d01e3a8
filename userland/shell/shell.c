/*
 * What all parts of the shell need: its status and its diagnostics
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/shell.h"

#include <string.h>
#include <wchar.h>

#include "skerry/file.h"

void shell_set_status(Shell *shell, int status)
{
    if (status != shell->status) {
        shell->status = status;
        variables_set_number(&shell->variables, "?", status);
    }
}

void shell_add_error(const Shell *shell, Text *errors, const char *format,
                     va_list arguments)
{
    size_t start = errors->length;

    if (shell->script) {
        text_printf(errors, "%s: line %u: ", shell->script, shell->line_number);
    } else {
        text_append(errors, "shell: ");
    }
    text_vprintf(errors, format, arguments);

    /* A name may hold anything, and must not garble the message. */
    for (size_t i = start; i < errors->length; i++) {
        if ((unsigned char)errors->bytes[i] < ' ') {
            errors->bytes[i] = '?';
        }
    }
    text_add(errors, '\n');
}

void shell_complain(const Shell *shell, const char *format, ...)
{
    Text error = { 0 };
    va_list arguments;

    va_start(arguments, format);
    shell_add_error(shell, &error, format, arguments);
    va_end(arguments);
    (void)text_flush(&error, FD_ERROR);
}

Status text_flush(Text *text, int fd)
{
    size_t done;
    Status status = text->length
                        ? file_write(fd, text->bytes, text->length, &done)
                        : ERR_NONE;

    text_free(text);
    return status;
}

static bool is_text(const char *bytes, size_t length)
{
    mbstate_t state = { 0 };

    for (size_t i = 0; i < length; i++) {
        if (((unsigned char)bytes[i] < ' ' &&
             !strchr("\t\f\r\033", bytes[i])) ||
            mbrlen(&bytes[i], 1, &state) == (size_t)-1) {
            return false;
        }
    }
    return true;
}

/* Only the first line must be clean: a script may quote any byte but zero. */
bool file_is_binary(int fd)
{
    char head[4096] = "";
    size_t size;

    return file_read_at(fd, head, sizeof(head) - 1, 0, &size) == ERR_NONE &&
           (strlen(head) < size || !is_text(head, strcspn(head, "\n")));
}
