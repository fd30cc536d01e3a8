/*
 * The source of an interactive shell: the line editor on the terminal
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/prompt.h"

#include <stdlib.h>
#include <unistd.h>

#include "skerry/vfs.h"
#include "userland/shell/builtins/builtins.h"
#include "userland/shell/jobs.h"

#define GREETING "Skerry. Type 'help' for help, and Ctrl-D to leave.\n"

/* From here on Ctrl-C is a key. */
static void take_terminal(const Prompt *prompt)
{
    TerminalModes raw = prompt->modes;
    unsigned flags;

    raw.input &= ~(INPUT_CR_TO_NL | INPUT_NL_TO_CR | INPUT_IGNORE_CR);
    raw.local &= ~(LOCAL_INTERRUPTS | LOCAL_LINES | LOCAL_ECHO | LOCAL_ECHO_NL);
    raw.keys[KEY_MINIMUM] = 1;
    vfs_reconnect();
    (void)terminal_set_modes(FD_INPUT, &raw);
    if (file_get_flags(FD_INPUT, &flags) == ERR_NONE) {
        (void)file_set_flags(FD_INPUT, flags & ~OPEN_NONBLOCK);
    }
}

static ReadResult prompt_read_line(Source *source, bool continuation,
                                   Text *line)
{
    Prompt *prompt = CONTAINER_OF(source, Prompt, source);
    Shell *shell = prompt->shell;
    char *text = continuation ? string_copy("> ")
                              : string_format("skerry:%s$ ", shell->directory);
    Text report = { 0 };

    take_terminal(prompt);
    screen_begin(&prompt->editor.screen);
    if (!continuation) {
        jobs_report(shell, false, &report);
        (void)text_flush(&report, FD_ERROR);
    }
    ReadResult result = editor_read_line(&prompt->editor, text, line);

    /* What was pressed until now is not for the line's commands. */
    (void)terminal_take_interrupt(FD_INPUT, &(bool){ false });

    /* A terminal that fails and then works has a new server. */
    if (terminal_set_modes(FD_INPUT, &prompt->modes) == ERR_NONE &&
        result == READ_END && prompt->editor.keyboard.has_failed) {
        result = READ_CANCELLED;
    }
    free(text);
    return result;
}

Source *prompt_init(Prompt *prompt, Shell *shell)
{
    int screen = isatty(FD_OUTPUT) ? FD_OUTPUT : FD_ERROR;

    *prompt = (Prompt){
        .source = { prompt_read_line },
        .shell = shell,
        .editor.keyboard.file = FD_INPUT,
        .editor.screen.file = screen,
        .editor.completer.variables = &shell->variables,
    };
    if (!isatty(screen) ||
        terminal_get_modes(FD_INPUT, &prompt->modes) != ERR_NONE) {
        return NULL;
    }
    builtins_list(&prompt->editor.completer.builtins);
    shell->interactive = true;
    shell->history = &prompt->editor.history;
    screen_write(&prompt->editor.screen, GREETING);
    return &prompt->source;
}
