/*
 * Checks the prefixes of a stage, and notes what they ask for
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/prefix.h"

#include <stdlib.h>
#include <string.h>

#include "skerry/schedule.h"
#include "skerry/syscall.h"
#include "userland/shell/confine.h"
#include "userland/shell/services.h"
#include "userland/shell/syntax/expand.h"

/* `status` is that of finding the command's placement. */
static void accept_place(Command *command, const char *place, Status status)
{
    if (command->place) {
        command_fail(command, STATUS_MISUSE,
                     "@%s: a stage can have one '@' for its PE", place);
    } else if (status == ERR_NO_SUCH_PE) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "@%s: no kind or group of PEs has this name; see lspe",
                     place);
    } else if (status == ERR_END_OF_LIST) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "@%s: no PE has this number; see lspe", place);
    } else if (status != ERR_NONE) {
        command_fail(command, STATUS_CANNOT_RUN, "@%s: %s", place,
                     status_text(status));
    } else if (!(command->placement.kinds &
                 (PE_KINDS_X86 | PE_KINDS_WITH_PORTS))) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "@%s: such a PE runs no programs", place);
    } else {
        command->place = string_copy(place);
    }
}

static void choose_place(Command *command, const char *place)
{
    accept_place(command, place, placement_parse(place, &command->placement));
}

static Status pin(Placement *placement, unsigned number)
{
    PeInfo pe;

    TRY(SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA, .pe = number));
    *placement = (Placement){ pe.is_kernel ? 0 : 1ULL << pe.description.kind,
                              PE_ANY, number };
    return ERR_NONE;
}

static void choose_pe(Command *command, const char *text)
{
    char *place = string_format("pe=%s", text);
    int number;

    if (string_to_number(text, &number)) {
        accept_place(command, place, pin(&command->placement, number));
    } else {
        command_fail(command, STATUS_MISUSE,
                     "@%s: give the number of a PE; see lspe", place);
    }
    free(place);
}

static void choose_priority(Command *command, const char *text)
{
    unsigned own;
    int priority;

    if (command->has_priority) {
        command_fail(command, STATUS_MISUSE,
                     "@priority=%s: a stage can have one priority", text);
    } else if (!string_to_number(text, &priority) ||
               priority > PRIORITY_HIGHEST) {
        command_fail(command, STATUS_MISUSE,
                     "@priority=%s: the priorities are 0 to %d", text,
                     PRIORITY_HIGHEST);
    } else if (schedule_own_priority(&own) == ERR_NONE &&
               (unsigned)priority > own) {
        command_fail(command, STATUS_CANNOT_RUN,
                     "@priority=%s: higher than this shell's own, which is %u",
                     text, own);
    } else {
        command->priority = priority;
        command->has_priority = true;
    }
}

static void add_opened(Command *command, char *names)
{
    while (names) {
        const char *name = strsep(&names, ",");

        if (services_have(&command->shell->services, name, RIGHT_OPEN)) {
            strings_add_copy(&command->opened, name);
        } else {
            command_fail(command, STATUS_CANNOT_RUN,
                         "with: this shell has no service named '%s'", name);
        }
    }
}

static void add_served(Command *command, const char *name)
{
    if (service_name_is_valid(name)) {
        strings_add_copy(&command->served, name);
    } else {
        command_fail(command, STATUS_MISUSE,
                     "serve: '%s' is no name for a service: it takes 1 to %d "
                     "bytes, without ',', ':' or '/'",
                     name, GRANT_NAME_SIZE - 1);
    }
}

void prefix_apply(Command *command, const Prefix *prefix)
{
    char *value = expand_string(&command->shell->variables, prefix->value);

    switch (prefix->kind) {
    case PREFIX_PLACE:
        choose_place(command, value);
        break;
    case PREFIX_PE:
        choose_pe(command, value);
        break;
    case PREFIX_PRIORITY:
        choose_priority(command, value);
        break;
    case PREFIX_WITH:
        add_opened(command, value);
        break;
    case PREFIX_SERVE:
        add_served(command, value);
        break;
    default:
        confine_note(command, prefix->kind, value);
    }
    free(value);
}
