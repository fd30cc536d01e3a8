/*
 * The kernel's command line
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "panic.h"
#include "settings.h"
#include "util/macros.h"
#include "util/string.h"

typedef struct Setting {
    const char *prefix;
    uint64_t *value;
    uint64_t initial;
    uint64_t lowest;
    uint64_t highest;
} Setting;

Settings settings;

#define SETTING_ENTRY(name, initial, lowest, highest, meaning) \
    { #name "=", &settings.name, initial, lowest, highest },
static const Setting known[] = { KERNEL_SETTINGS(SETTING_ENTRY) };

static const char *read_number(const Setting *setting, const char *digits)
{
    const char *next = digits;
    uint64_t value = 0;

    while (*next >= '0' && *next <= '9' && value <= setting->highest) {
        value = value * 10 + (*next++ - '0');
    }
    if (next == digits || (*next && *next != ' ') || value < setting->lowest ||
        value > setting->highest) {
        panic("command line: %s needs a number from %lu to %lu",
              setting->prefix, setting->lowest, setting->highest);
    }
    *setting->value = value;
    return next;
}

static const char *read_word(const char *word)
{
    for (unsigned i = 0; i < LENGTH_OF(known); i++) {
        size_t length = strlen(known[i].prefix);

        if (strnlen(word, length) == length &&
            memcmp(word, known[i].prefix, length) == 0) {
            return read_number(&known[i], word + length);
        }
    }
    panic("command line: unknown setting at \"%s\"", word);
}

void settings_read(const BootInfo *info)
{
    uint64_t room = info->dram_size;
    const char *next = info->command_line;

    for (unsigned i = 0; i < LENGTH_OF(known); i++) {
        *known[i].value = known[i].initial;
    }
    while (*next) {
        next = *next == ' ' ? next + 1 : read_word(next);
    }
    settings.swap = align_down(settings.swap, LAYOUT_PAGE_SIZE);
    settings.stream_swap = align_down(settings.stream_swap, LAYOUT_PAGE_SIZE);
    if (settings.stream_swap > settings.swap) {
        panic("command line: stream_swap= is more than swap=");
    }
    for (unsigned i = 0; i < info->module_count; i++) {
        room -= info->modules[i].size;
    }
    if (settings.swap > room) {
        panic("command line: swap= is more than the modules leave of the DRAM");
    }
}
