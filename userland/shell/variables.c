/*
 * The shell's variables and positional parameters
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/variables.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Variable *)a)->name, ((const Variable *)b)->name);
}

static Variable *find(const Variables *variables, const char *name)
{
    Variable **found = tfind(&(Variable){ .name = (char *)name },
                             &variables->by_name, compare_names);

    return found ? *found : NULL;
}

static Variable *create(Variables *variables, const char *name)
{
    Variable *variable = allocate(sizeof(Variable));

    variable->name = string_copy(name);
    list_append(&variables->list, &variable->link);
    if (!tsearch(variable, &variables->by_name, compare_names)) {
        out_of_memory();
    }
    return variable;
}

static Variable *find_or_create(Variables *variables, const char *name)
{
    Variable *variable = find(variables, name);

    return variable ? variable : create(variables, name);
}

static void variable_replace(Variable *variable, char *value)
{
    free(variable->value);
    variable->value = value;
}

static void variable_free(Variables *variables, Variable *variable)
{
    tdelete(variable, &variables->by_name, compare_names);
    link_remove(&variable->link);
    free(variable->name);
    free(variable->value);
    free(variable);
}

const char *variables_get(const Variables *variables, const char *name)
{
    const Variable *variable = find(variables, name);

    return variable ? variable->value : NULL;
}

char *variables_search_path(const Variables *variables)
{
    return string_copy(variables_get(variables, "PATH") ?: DEFAULT_PATH);
}

void variables_set(Variables *variables, const char *name, const char *value)
{
    variable_replace(find_or_create(variables, name), string_copy(value));
}

void variables_set_number(Variables *variables, const char *name, long value)
{
    variable_replace(find_or_create(variables, name),
                     string_format("%ld", value));
}

void variables_unset(Variables *variables, const char *name)
{
    Variable *variable = find(variables, name);

    if (variable) {
        variable_free(variables, variable);
    }
}

Variable *variables_assign(Variables *variables, const char *assignment)
{
    char *value = string_copy(assignment);
    char *name = strsep(&value, "=");
    Variable *variable = find_or_create(variables, name);

    if (value) {
        variable_replace(variable, string_copy(value));
    }
    free(name);
    return variable;
}

void variables_list(const Variables *variables, bool exported, Strings *list)
{
    LIST_FOR_EACH (variable, &variables->list, Variable, link) {
        if (variable->value && variable->exported == exported) {
            Text text = { 0 };

            text_append(&text, variable->name);
            text_add(&text, '=');
            text_append(&text, variable->value);
            strings_add(list, text_take(&text));
        }
    }
}

void variables_copy(Variables *copy, const Variables *variables)
{
    LIST_FOR_EACH (variable, &variables->list, Variable, link) {
        Variable *twin = create(copy, variable->name);

        twin->value = variable->value ? string_copy(variable->value) : NULL;
        twin->exported = variable->exported;
    }
    for (size_t i = 0; i < variables->arguments.count; i++) {
        strings_add_copy(&copy->arguments, variables->arguments.items[i]);
    }
}

void variables_free(Variables *variables)
{
    Link *next;

    for (Link *link = variables->list.first; link; link = next) {
        next = link->next;
        variable_free(variables, LIST_ELEMENT(link, Variable, link));
    }
    strings_free(&variables->arguments);
}
