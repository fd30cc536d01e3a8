/*
 * The line editor: what each key does to the line
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/editor/editor.h"

#include <ctype.h>
#include <string.h>

#define BELL "\a"

/* The editing of one line */
typedef struct Edit {
    Editor *editor;
    const char *prompt;
    Text line;
    size_t cursor;
    size_t recalled; /* the index in the history; past its end for the draft */
    Text draft;      /* the new line, while an old one is shown */
} Edit;

static void draw(Edit *edit, size_t cursor)
{
    screen_draw(&edit->editor->screen, edit->prompt, text_string(&edit->line),
                cursor);
}

static void leave(Edit *edit, const char *mark)
{
    if (edit->cursor < edit->line.length) {
        draw(edit, edit->line.length);
    }
    screen_leave(&edit->editor->screen, mark);
}

/* A character goes with the combining marks after it. */
static size_t next_character(const Edit *edit, size_t at)
{
    const char *line = text_string(&edit->line);

    if (line[at]) {
        do {
            at += glyph_at(line + at).length;
        } while (line[at] && glyph_at(line + at).width == 0);
    }
    return at;
}

static size_t previous_character(const Edit *edit, size_t at)
{
    size_t previous = 0;

    for (size_t next = 0; next < at; next = next_character(edit, next)) {
        previous = next;
    }
    return previous;
}

static bool is_letter(char byte)
{
    return (byte & 0x80) || isalnum((unsigned char)byte);
}

static bool is_not_blank(char byte)
{
    return byte != ' ' && byte != '\t';
}

static size_t word_start(const Edit *edit, bool (*in_word)(char))
{
    const char *line = text_string(&edit->line);
    size_t at = edit->cursor;

    while (at && !in_word(line[at - 1])) {
        at--;
    }
    while (at && in_word(line[at - 1])) {
        at--;
    }
    return at;
}

static size_t word_end(const Edit *edit)
{
    const char *line = text_string(&edit->line);
    size_t at = edit->cursor;

    while (line[at] && !is_letter(line[at])) {
        at++;
    }
    while (is_letter(line[at])) {
        at++;
    }
    return at;
}

static void insert(Edit *edit, const char *text)
{
    text_insert(&edit->line, edit->cursor, text, strlen(text));
    edit->cursor += strlen(text);
}

static void erase(Edit *edit, size_t from, size_t to)
{
    text_erase(&edit->line, from, to);
    edit->cursor = from;
}

static void cut(Edit *edit, size_t from, size_t to)
{
    Text *clipboard = &edit->editor->clipboard;

    if (from < to) {
        text_clear(clipboard);
        text_insert(clipboard, 0, text_string(&edit->line) + from, to - from);
        erase(edit, from, to);
    }
}

/* An index beyond either end of the history changes nothing. */
static void recall(Edit *edit, size_t index)
{
    const Strings *lines = &edit->editor->history.lines;

    if (index > lines->count) {
        return;
    }
    if (edit->recalled == lines->count) {
        text_clear(&edit->draft);
        text_append(&edit->draft, text_string(&edit->line));
    }
    edit->recalled = index;
    erase(edit, 0, edit->line.length);
    insert(edit, index < lines->count ? lines->items[index]
                                      : text_string(&edit->draft));
}

static void remember(History *history, const char *line)
{
    Strings *lines = &history->lines;

    if (!line[strspn(line, " \t")] ||
        (lines->count && strcmp(lines->items[lines->count - 1], line) == 0)) {
        return;
    }
    if (lines->count == HISTORY_LIMIT) {
        strings_remove(lines, 0);
        history->forgotten++;
    }
    strings_add_copy(lines, line);
}

static void complete_word(Edit *edit)
{
    Editor *editor = edit->editor;
    const char *line = text_string(&edit->line);

    /* Pasted lines are often indented with tabs. */
    if (strspn(line, " \t") >= edit->cursor) {
        insert(edit, "\t");
        return;
    }
    Completion completion = complete(&editor->completer, line, edit->cursor);

    if (completion.addition.length) {
        insert(edit, text_string(&completion.addition));
    } else if (completion.candidates.count) {
        leave(edit, "");
        screen_list(&editor->screen, &completion.candidates);
    } else {
        screen_write(&editor->screen, BELL);
    }
    completion_free(&completion);
}

static size_t cursor_after(const Edit *edit, Key key)
{
    switch (key) {
    case KEY_LEFT:
        return previous_character(edit, edit->cursor);
    case KEY_RIGHT:
        return next_character(edit, edit->cursor);
    case KEY_WORD_LEFT:
        return word_start(edit, is_letter);
    case KEY_WORD_RIGHT:
        return word_end(edit);
    case KEY_HOME:
        return 0;
    case KEY_END:
        return edit->line.length;
    default:
        return edit->cursor;
    }
}

static void apply_key(Edit *edit, Key key)
{
    switch (key) {
    case KEY_CHARACTER:
        insert(edit, edit->editor->keyboard.character);
        break;
    case KEY_COMPLETE:
        complete_word(edit);
        break;
    case KEY_OLDER:
        recall(edit, edit->recalled - 1);
        break;
    case KEY_NEWER:
        recall(edit, edit->recalled + 1);
        break;
    case KEY_BACKSPACE:
        erase(edit, previous_character(edit, edit->cursor), edit->cursor);
        break;
    case KEY_DELETE:
    case KEY_DELETE_OR_END:
        erase(edit, edit->cursor, next_character(edit, edit->cursor));
        break;
    case KEY_CUT_TO_START:
        cut(edit, 0, edit->cursor);
        break;
    case KEY_CUT_TO_END:
        cut(edit, edit->cursor, edit->line.length);
        break;
    case KEY_CUT_WORD:
        cut(edit, word_start(edit, is_not_blank), edit->cursor);
        break;
    case KEY_PASTE:
        insert(edit, text_string(&edit->editor->clipboard));
        break;
    case KEY_CLEAR_SCREEN:
        screen_clear(&edit->editor->screen);
        break;
    default:
        edit->cursor = cursor_after(edit, key);
    }
}

static void show_key(Edit *edit, Key key)
{
    Editor *editor = edit->editor;
    bool appended = key == KEY_CHARACTER && edit->cursor == edit->line.length &&
                    screen_append(&editor->screen, editor->keyboard.character);

    if (!appended && key != KEY_NONE) {
        draw(edit, edit->cursor);
    }
}

static ReadResult edit_line(Edit *edit)
{
    for (;;) {
        Key key = keyboard_read(&edit->editor->keyboard);

        if (key == KEY_ENTER) {
            return READ_LINE;
        }
        if (key == KEY_CANCEL) {
            return READ_CANCELLED;
        }
        if (key == KEY_HANGUP ||
            (key == KEY_DELETE_OR_END && !edit->line.length)) {
            return READ_END;
        }
        apply_key(edit, key);
        show_key(edit, key);
    }
}

ReadResult editor_read_line(Editor *editor, const char *prompt, Text *line)
{
    Edit edit = { editor, prompt, .recalled = editor->history.lines.count };

    draw(&edit, 0);

    ReadResult result = edit_line(&edit);

    leave(&edit, result == READ_CANCELLED ? "^C" : "");
    if (result == READ_LINE) {
        remember(&editor->history, text_string(&edit.line));
        text_append(line, text_string(&edit.line));
        text_add(line, '\n');
    }
    text_free(&edit.line);
    text_free(&edit.draft);
    return result;
}
