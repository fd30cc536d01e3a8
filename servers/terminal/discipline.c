/*
 * Line editing, echo, and the queue of typed input
 *
 * Unlike on Linux, keys that were typed in raw mode and not read go through
 * the editor when line mode begins. So input that is pasted after a command
 * reaches the command as if it had been typed later, Ctrl-C included.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/terminal/discipline.h"

#include "util/utf8.h"

/* A cell is a byte and these flags. */
#define CELL_EDITED 0x100U /* it has been through the editor */
#define CELL_ENDS_LINE 0x200U
#define CELL_END_OF_FILE 0x400U /* in line mode, a read leaves the byte out */

#define CONTROL(letter) ((letter) ^ 0x40)
#define KILL_JOB_KEY CONTROL(']')
#define TAB_WIDTH 8

/* What Linux has on a new terminal, so that `stty` finds nothing odd */
#define DEFAULT_CONTROL 0277U  /* B38400, CS8, CREAD */
#define DEFAULT_LOCAL 0105060U /* ECHOE, ECHOK, ECHOCTL, ECHOKE, IEXTEN */

void discipline_init(Discipline *discipline,
                     void (*echo)(const char *text, size_t size))
{
    discipline->echo = echo;
    discipline->modes = (TerminalModes){
        .input = INPUT_CR_TO_NL | INPUT_UTF8,
        .output = OUTPUT_PROCESS | OUTPUT_NL_TO_CR_NL,
        .control = DEFAULT_CONTROL,
        .local = DEFAULT_LOCAL | LOCAL_INTERRUPTS | LOCAL_LINES | LOCAL_ECHO,
        .keys = { [KEY_INTERRUPT] = CONTROL('C'),
                  [KEY_ERASE] = CONTROL('?'),
                  [KEY_KILL] = CONTROL('U'),
                  [KEY_END_OF_FILE] = CONTROL('D'),
                  [KEY_MINIMUM] = 1,
                  [KEY_ERASE_WORD] = CONTROL('W'),
                  [KEY_LITERAL] = CONTROL('V') },
    };
}

static bool has_mode(const Discipline *discipline, uint32_t local)
{
    return (discipline->modes.local & local) != 0;
}

static bool is_key(const Discipline *discipline, uint8_t key, TerminalKey which)
{
    return key != 0 && key == discipline->modes.keys[which];
}

static unsigned cell_at(const Discipline *discipline, uint64_t index)
{
    return discipline->cells[index % DISCIPLINE_CAPACITY];
}

static uint8_t byte_at(const Discipline *discipline, uint64_t index)
{
    return (uint8_t)cell_at(discipline, index);
}

static void append(Discipline *discipline, unsigned cell)
{
    discipline->cells[discipline->end++ % DISCIPLINE_CAPACITY] = (uint16_t)cell;
    if ((cell & CELL_ENDS_LINE) || !has_mode(discipline, LOCAL_LINES)) {
        discipline->ready = discipline->end;
    }
}

/* Echo */

static bool is_control(uint8_t byte)
{
    return (byte < ' ' && byte != '\t' && byte != '\n') || byte == 0x7f;
}

static bool is_continuation(const Discipline *discipline, uint8_t byte)
{
    return (discipline->modes.input & INPUT_UTF8) && utf8_is_continuation(byte);
}

static void echo_key(const Discipline *discipline, uint8_t key)
{
    bool is_wanted = has_mode(discipline, LOCAL_ECHO) ||
                     (key == '\n' && has_mode(discipline, LOCAL_ECHO_NL) &&
                      has_mode(discipline, LOCAL_LINES));

    if (is_wanted && is_control(key)) {
        discipline->echo((char[]){ '^', (char)CONTROL(key) }, 2);
    } else if (is_wanted) {
        discipline->echo((char[]){ (char)key }, 1);
    }
}

static unsigned echo_width(const Discipline *discipline, uint8_t byte,
                           unsigned column)
{
    if (byte == '\t') {
        return TAB_WIDTH - column % TAB_WIDTH;
    }
    if (is_control(byte)) {
        return 2;
    }
    return is_continuation(discipline, byte) ? 0 : 1;
}

/* Takes the line to have begun at a tab stop. */
static unsigned line_width(const Discipline *discipline)
{
    unsigned column = 0;

    for (uint64_t i = discipline->ready; i < discipline->end; i++) {
        column += echo_width(discipline, byte_at(discipline, i), column);
    }
    return column;
}

/* Editing */

static void erase_from(Discipline *discipline, uint64_t index)
{
    unsigned width = line_width(discipline);

    discipline->end = index;
    if (has_mode(discipline, LOCAL_ECHO)) {
        for (unsigned left = line_width(discipline); width > left; width--) {
            discipline->echo("\b \b", 3);
        }
    }
}

static uint64_t last_character(const Discipline *discipline)
{
    uint64_t index = discipline->end;

    while (index > discipline->ready) {
        if (!is_continuation(discipline, byte_at(discipline, --index))) {
            break;
        }
    }
    return index;
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

static uint64_t last_word(const Discipline *discipline)
{
    uint64_t index = discipline->end;

    while (index > discipline->ready &&
           is_blank(byte_at(discipline, index - 1))) {
        index--;
    }
    while (index > discipline->ready &&
           !is_blank(byte_at(discipline, index - 1))) {
        index--;
    }
    return index;
}

static void insert(Discipline *discipline, uint8_t key)
{
    if (discipline->end - discipline->ready < DISCIPLINE_MAX_LINE) {
        append(discipline, key | CELL_EDITED);
        echo_key(discipline, key);
    }
}

static void edit(Discipline *discipline, uint8_t key)
{
    if (is_key(discipline, key, KEY_ERASE) || key == '\b') {
        erase_from(discipline, last_character(discipline));
    } else if (is_key(discipline, key, KEY_ERASE_WORD)) {
        erase_from(discipline, last_word(discipline));
    } else if (is_key(discipline, key, KEY_KILL)) {
        erase_from(discipline, discipline->ready);
    } else if (is_key(discipline, key, KEY_LITERAL)) {
        discipline->is_literal = true;
    } else if (is_key(discipline, key, KEY_END_OF_FILE)) {
        append(discipline,
               key | CELL_EDITED | CELL_ENDS_LINE | CELL_END_OF_FILE);
    } else if (key == '\n') {
        append(discipline, key | CELL_EDITED | CELL_ENDS_LINE);
        echo_key(discipline, key);
    } else {
        insert(discipline, key);
    }
}

static void interrupt(Discipline *discipline, uint8_t key)
{
    discipline->interrupts++;
    if (!has_mode(discipline, LOCAL_NO_FLUSH)) {
        discipline_discard(discipline);
    }
    echo_key(discipline, key);
}

static uint8_t translate(const Discipline *discipline, uint8_t key)
{
    if (key == '\r' && (discipline->modes.input & INPUT_CR_TO_NL)) {
        return '\n';
    }
    if (key == '\n' && (discipline->modes.input & INPUT_NL_TO_CR)) {
        return '\r';
    }
    return key;
}

/* A program can have the key for itself, but never twice in a row. */
static bool kills_job(const Discipline *discipline, uint8_t key)
{
    return key == KILL_JOB_KEY && (discipline->last_key == key ||
                                   (has_mode(discipline, LOCAL_INTERRUPTS) &&
                                    !discipline->is_literal));
}

void discipline_type(Discipline *discipline, uint8_t key)
{
    bool kills = kills_job(discipline, key);

    discipline->last_key = kills ? 0 : key;
    if (kills) {
        discipline->is_literal = false;
        interrupt(discipline, key);
        discipline->last_kill = discipline->interrupts;
    } else if (discipline->is_literal) {
        discipline->is_literal = false;
        insert(discipline, key);
    } else if (has_mode(discipline, LOCAL_INTERRUPTS) &&
               is_key(discipline, key, KEY_INTERRUPT)) {
        interrupt(discipline, key);
    } else if (key == '\r' && (discipline->modes.input & INPUT_IGNORE_CR)) {
        return;
    } else if (has_mode(discipline, LOCAL_LINES)) {
        edit(discipline, translate(discipline, key));
    } else {
        append(discipline, translate(discipline, key));
        echo_key(discipline, translate(discipline, key));
    }
}

/* In place: a key never makes more than one cell. Nothing is echoed twice. */
static void edit_unread_input(Discipline *discipline)
{
    uint32_t local = discipline->modes.local;
    uint64_t end = discipline->end;
    uint8_t last_key = discipline->last_key;

    discipline->modes.local &= ~(LOCAL_ECHO | LOCAL_ECHO_NL);
    discipline->ready = discipline->read;
    discipline->end = discipline->read;
    for (uint64_t i = discipline->read; i < end; i++) {
        unsigned cell = cell_at(discipline, i);

        if (cell & CELL_EDITED) {
            append(discipline, cell);
        } else {
            discipline->last_key = 0;
            discipline_type(discipline, (uint8_t)cell);
        }
    }
    discipline->last_key = last_key;
    discipline->modes.local = local;
}

void discipline_set_modes(Discipline *discipline, const TerminalModes *modes)
{
    bool had_lines = has_mode(discipline, LOCAL_LINES);

    discipline->modes = *modes;
    if (!has_mode(discipline, LOCAL_LINES)) {
        discipline->is_literal = false;
        discipline->ready = discipline->end;
    } else if (!had_lines) {
        edit_unread_input(discipline);
    }
}

/* Reading */

size_t discipline_room(const Discipline *discipline)
{
    return DISCIPLINE_CAPACITY - (discipline->end - discipline->read);
}

bool discipline_is_readable(const Discipline *discipline)
{
    return discipline->read < discipline->ready;
}

static unsigned line_flags(const Discipline *discipline, uint64_t index)
{
    return has_mode(discipline, LOCAL_LINES) ? cell_at(discipline, index) : 0;
}

size_t discipline_unread(const Discipline *discipline)
{
    size_t count = 0;

    for (uint64_t i = discipline->read; i < discipline->ready; i++) {
        count += !(line_flags(discipline, i) & CELL_END_OF_FILE);
    }
    return count;
}

size_t discipline_peek(const Discipline *discipline, uint8_t *buffer,
                       size_t size)
{
    size_t count = 0;

    for (uint64_t i = discipline->read; i < discipline->ready && count < size;
         i++) {
        if (!(line_flags(discipline, i) & CELL_END_OF_FILE)) {
            buffer[count++] = byte_at(discipline, i);
        }
        if (line_flags(discipline, i) & CELL_ENDS_LINE) {
            break;
        }
    }
    return count;
}

void discipline_consume(Discipline *discipline, size_t size)
{
    size = min_u64(size, discipline->ready - discipline->read);
    discipline->read += size;

    /* Ctrl-D after some text only ends that line. */
    if (size > 0 &&
        (line_flags(discipline, discipline->read - 1) & CELL_ENDS_LINE)) {
        return;
    }
    if (discipline_is_readable(discipline) &&
        (line_flags(discipline, discipline->read) & CELL_END_OF_FILE)) {
        discipline->read++;
    }
}

void discipline_discard(Discipline *discipline)
{
    discipline->discards++;
    discipline->read = discipline->end;
    discipline->ready = discipline->end;
}
