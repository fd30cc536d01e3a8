/*
 * Turns the bytes from a terminal in raw mode into keys
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_KEYBOARD_H
#define SHELL_KEYBOARD_H

#include <stdbool.h>

/* Keys are named by what they do, since most have several spellings. */
typedef enum Key {
    KEY_NONE,
    KEY_CHARACTER,
    KEY_ENTER,
    KEY_COMPLETE,
    KEY_CANCEL,
    KEY_DELETE_OR_END,
    KEY_HANGUP, /* the input has ended */
    KEY_LEFT,
    KEY_RIGHT,
    KEY_WORD_LEFT,
    KEY_WORD_RIGHT,
    KEY_HOME,
    KEY_END,
    KEY_OLDER,
    KEY_NEWER,
    KEY_BACKSPACE,
    KEY_DELETE,
    KEY_CUT_TO_START,
    KEY_CUT_TO_END,
    KEY_CUT_WORD,
    KEY_PASTE,
    KEY_CLEAR_SCREEN,
} Key;

typedef struct Keyboard {
    int file;
    char character[5]; /* of a KEY_CHARACTER, in UTF-8 */
    unsigned char last_byte;
    bool repeat_last_byte;
    bool after_return;
    bool has_failed; /* the last read, which is not the same as an end */
} Keyboard;

/* Reads no byte past the key, so what is typed ahead is left for a command. */
Key keyboard_read(Keyboard *keyboard);

#endif
