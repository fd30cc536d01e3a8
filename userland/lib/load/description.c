/*
 * Which kind of PE a file is for, which accelerator, and with which options
 * (thesis 6.6.3)
 *
 * SPDX-License-Identifier: MIT
 */

#include "abi/stack.h"
#include "skerry/accelerator.h"
#include "userland/lib/load/executable.h"

#define DESCRIPTION_MAGIC "@="

Status placement_kinds_for(const char *path, uint64_t *kinds)
{
    Executable file;

    TRY(executable_open(&file, path));
    if (memcmp(file.head, STACK_MAGIC, sizeof(STACK_MAGIC)) == 0) {
        *kinds = 1U << PE_STACK;
    } else if (executable_text_after(&file, DESCRIPTION_MAGIC)) {
        *kinds = 1U << PE_STREAM;
    } else {
        *kinds = PE_KINDS_X86;
    }
    executable_close(&file);
    return ERR_NONE;
}

Status accelerator_find(const char *name, PeKind kind, Placement *placement)
{
    Status status = placement_find_group(name, placement);

    if (status == ERR_NO_SUCH_PE ||
        (status == ERR_NONE && !(placement->kinds & PE_KINDS_ACCELERATOR))) {
        return ERR_NO_ACCELERATOR;
    }
    TRY(status);
    return placement->kinds == 1ULL << kind ? ERR_NONE : ERR_WRONG_ACCELERATOR;
}

/* An empty option follows the last. */
static Status add_option(AcceleratorDescription *description, const char *word,
                         size_t length)
{
    char *end = description->options + description->options_size;

    if (!range_fits(description->options_size, length + 2,
                    sizeof(description->options))) {
        return ERR_ARGUMENTS_TOO_LONG;
    }
    memcpy(end, word, length);
    end[length] = '\0';
    description->options_size += length + 1;
    return ERR_NONE;
}

Status accelerator_add_option(AcceleratorDescription *description,
                              const char *option)
{
    return *option ? add_option(description, option, strlen(option))
                   : ERR_BAD_ARGUMENT;
}

static bool ends_line(char character)
{
    return character == '\n' || character == '\r';
}

static bool ends_word(char character)
{
    return character == ' ' || character == '\t' || character == '\0' ||
           ends_line(character);
}

static const char *skip_until(const char *text, const char *end,
                              bool (*stops)(char))
{
    while (text < end && !stops(*text)) {
        text++;
    }
    return text;
}

static Status parse(const char *text, const char *end,
                    AcceleratorDescription *description)
{
    char *name = description->name;

    memset(description, 0, offsetof(AcceleratorDescription, options));
    while (text < end && (*name || !ends_line(*text))) {
        const char *next =
            skip_until(text, end, *text == '#' ? ends_line : ends_word);

        if (next == text) {
            next++;
        } else if (*text != '#' && *name) {
            TRY(add_option(description, text, next - text));
        } else if (*text != '#') {
            /* One that is cut is still too long to name any group. */
            memcpy(name, text,
                   min_u64(next - text, sizeof(description->name) - 1));
        }
        text = next;
    }
    return *name ? ERR_NONE : ERR_BAD_DESCRIPTION;
}

static Status read_description(Executable *file,
                               AcceleratorDescription *description)
{
    size_t start = executable_text_after(file, DESCRIPTION_MAGIC);
    char *text = (char *)load_buffer;

    _Static_assert(sizeof(load_buffer) >= DESCRIPTION_MAX_SIZE, "it has room");
    if (start == 0) {
        return ERR_NOT_EXECUTABLE;
    }
    if (file->size > DESCRIPTION_MAX_SIZE) {
        return ERR_FILE_TOO_LARGE;
    }
    TRY(executable_read(file, 0, text, file->size));
    return parse(text + start, text + file->size, description);
}

Status accelerator_describe(const char *path,
                            AcceleratorDescription *description)
{
    Executable file;
    Status status;

    TRY(executable_open(&file, path));
    status = read_description(&file, description);
    executable_close(&file);
    return status;
}
