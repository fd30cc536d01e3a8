/*
 * Turns the bytes from a terminal in raw mode into keys
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/editor/keyboard.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "util/macros.h"

#define CONTROL(letter) ((letter) - '@')
#define ESCAPE 0x1b
#define RUBOUT 0x7f
#define NO_BYTE (-1)

static const Key control_keys[' '] = {
    [CONTROL('A')] = KEY_HOME,         [CONTROL('B')] = KEY_LEFT,
    [CONTROL('C')] = KEY_CANCEL,       [CONTROL('D')] = KEY_DELETE_OR_END,
    [CONTROL('E')] = KEY_END,          [CONTROL('F')] = KEY_RIGHT,
    [CONTROL('H')] = KEY_BACKSPACE,    [CONTROL('I')] = KEY_COMPLETE,
    [CONTROL('J')] = KEY_ENTER,        [CONTROL('K')] = KEY_CUT_TO_END,
    [CONTROL('L')] = KEY_CLEAR_SCREEN, [CONTROL('M')] = KEY_ENTER,
    [CONTROL('N')] = KEY_NEWER,        [CONTROL('P')] = KEY_OLDER,
    [CONTROL('U')] = KEY_CUT_TO_START, [CONTROL('W')] = KEY_CUT_WORD,
    [CONTROL('Y')] = KEY_PASTE,
};

/* What xterm, tmux, rxvt and Linux's console send after an escape */
static const struct {
    const char *sequence;
    Key key;
} escape_keys[] = {
    { "[A", KEY_OLDER },        { "[B", KEY_NEWER },
    { "[C", KEY_RIGHT },        { "[D", KEY_LEFT },
    { "OA", KEY_OLDER },        { "OB", KEY_NEWER },
    { "OC", KEY_RIGHT },        { "OD", KEY_LEFT },
    { "[H", KEY_HOME },         { "[F", KEY_END },
    { "OH", KEY_HOME },         { "OF", KEY_END },
    { "[1~", KEY_HOME },        { "[4~", KEY_END },
    { "[7~", KEY_HOME },        { "[8~", KEY_END },
    { "[1;5D", KEY_WORD_LEFT }, { "[1;5C", KEY_WORD_RIGHT },
    { "[1;3D", KEY_WORD_LEFT }, { "[1;3C", KEY_WORD_RIGHT },
    { "b", KEY_WORD_LEFT },     { "f", KEY_WORD_RIGHT },
    { "[3~", KEY_DELETE },      { "\x7f", KEY_CUT_WORD },
};

static int read_byte(Keyboard *keyboard)
{
    ssize_t count = 1;

    if (!keyboard->repeat_last_byte) {
        do {
            count = read(keyboard->file, &keyboard->last_byte, 1);
        } while (count < 0 && errno == EINTR);
    }
    keyboard->repeat_last_byte = false;
    keyboard->has_failed = count < 0;
    return count == 1 ? keyboard->last_byte : NO_BYTE;
}

/* Reads a byte that continues a key. Any other byte begins the next key. */
static bool read_byte_in(Keyboard *keyboard, int lowest, int highest,
                         char *byte)
{
    int value = read_byte(keyboard);

    if (value < lowest || value > highest) {
        keyboard->repeat_last_byte = value != NO_BYTE;
        return false;
    }
    *byte = (char)value;
    return true;
}

/* ECMA-48 5.4: parameters come before the final byte, which is '@' or above. */
static bool sequence_is_complete(const char *sequence, size_t length)
{
    if (length == 1) {
        return sequence[0] != '[' && sequence[0] != 'O';
    }
    return length > 1 && sequence[length - 1] >= '@';
}

static Key read_escape_sequence(Keyboard *keyboard)
{
    char sequence[32] = "";
    size_t length = 0;

    while (!sequence_is_complete(sequence, length) &&
           length < sizeof(sequence) - 1 &&
           read_byte_in(keyboard, ' ', RUBOUT, &sequence[length])) {
        length++;
    }
    for (size_t i = 0; i < LENGTH_OF(escape_keys); i++) {
        if (strcmp(sequence, escape_keys[i].sequence) == 0) {
            return escape_keys[i].key;
        }
    }
    return KEY_NONE;
}

static Key read_character(Keyboard *keyboard, int first)
{
    int length = 1 + (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
    int count = 1;

    memset(keyboard->character, 0, sizeof(keyboard->character));
    keyboard->character[0] = (char)first;
    while (count < length &&
           read_byte_in(keyboard, 0x80, 0xbf, &keyboard->character[count])) {
        count++;
    }
    return KEY_CHARACTER;
}

Key keyboard_read(Keyboard *keyboard)
{
    int byte = read_byte(keyboard);
    bool ends_crlf = keyboard->after_return && byte == '\n';

    keyboard->after_return = byte == '\r';
    if (ends_crlf) {
        return KEY_NONE;
    }
    switch (byte) {
    case NO_BYTE:
        return KEY_HANGUP;
    case ESCAPE:
        return read_escape_sequence(keyboard);
    case RUBOUT:
        return KEY_BACKSPACE;
    default:
        return byte < ' ' ? control_keys[byte] : read_character(keyboard, byte);
    }
}
