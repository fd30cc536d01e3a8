/*
 * The line editor, with its history
 *
 * The caller puts the terminal into raw mode, but leaves its output processed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_EDITOR_H
#define SHELL_EDITOR_H

#include "userland/shell/editor/complete.h"
#include "userland/shell/editor/keyboard.h"
#include "userland/shell/editor/screen.h"
#include "userland/shell/syntax/source.h"

#define HISTORY_LIMIT 1000

typedef struct History {
    Strings lines;
    size_t forgotten; /* how many came before these */
} History;

typedef struct Editor {
    Keyboard keyboard;
    Screen screen;
    Completer completer;
    History history;
    Text clipboard;
} Editor;

/*
 * Fills the empty `line`, newline included, and adds it to the history. The
 * cursor must be in the first column.
 */
ReadResult editor_read_line(Editor *editor, const char *prompt, Text *line);

#endif
