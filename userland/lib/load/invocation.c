/*
 * From a path, through "#!" lines, to an executable and the strings that it
 * gets
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/invocation.h"

/* Collects strings, to write them to a child in few pieces */
typedef struct StringWriter {
    const LoadTarget *target;
    size_t written;
    size_t buffered;
} StringWriter;

static char *const no_strings[] = { NULL };

void invocation_init(Invocation *invocation, const char *path,
                     char *const arguments[], char *const environment[])
{
    invocation->path = path;
    invocation->prefix_start = LENGTH_OF(invocation->prefix) - 1;
    invocation->prefix[invocation->prefix_start] = NULL;
    invocation->scripts = 0;
    invocation->executable[0] = '\0';
    invocation->arguments = arguments ? arguments : no_strings;
    invocation->environment = environment ? environment : no_strings;
}

static char *const *prefix_of(const Invocation *invocation)
{
    return (char *const *)&invocation->prefix[invocation->prefix_start];
}

static void prepend(Invocation *invocation, const char *argument)
{
    invocation->prefix[--invocation->prefix_start] = argument;
}

/* Scripts */

/* Returns where the text after "#!" begins, or zero if it is no script. */
static size_t script_line_start(const Executable *file)
{
    return executable_text_after(file, "#!");
}

static bool is_blank(char character)
{
    return character == ' ' || character == '\t' || character == '\r';
}

static char *skip_blanks(char *text)
{
    while (is_blank(*text)) {
        text++;
    }
    return text;
}

/* Copies the "#!" line, less the blanks at its end. */
static Status copy_script_line(const Executable *script, char *line)
{
    size_t start = script_line_start(script);
    size_t end = start;

    while (end < sizeof(script->head) && script->head[end] &&
           script->head[end] != '\n') {
        /* With CR alone, all the script would be its interpreter's argument. */
        if (script->head[end - 1] == '\r' && script->head[end] != '\r') {
            return ERR_CARRIAGE_RETURN;
        }
        end++;
    }
    if (end == sizeof(script->head)) {
        return ERR_BAD_INTERPRETER;
    }
    while (end > start && is_blank(script->head[end - 1])) {
        end--;
    }
    memcpy(line, script->head + start, end - start);
    line[end - start] = '\0';
    return ERR_NONE;
}

/* As in Linux, all that follows the interpreter's path is one argument. */
static Status take_script_line(Invocation *invocation, const Executable *script)
{
    unsigned depth = invocation->scripts++;
    char *interpreter;
    char *rest;

    if (depth == MAX_SCRIPTS) {
        return ERR_BAD_INTERPRETER;
    }
    TRY(copy_script_line(script, invocation->lines[depth]));
    interpreter = rest = skip_blanks(invocation->lines[depth]);
    if (!*interpreter) {
        return ERR_BAD_INTERPRETER;
    }
    if (depth == 0) {
        prepend(invocation, invocation->path);
        invocation->arguments += invocation->arguments[0] != NULL;
    }
    while (*rest && !is_blank(*rest)) {
        rest++;
    }
    if (*rest) {
        *rest = '\0';
        prepend(invocation, skip_blanks(rest + 1));
    }
    prepend(invocation, interpreter);
    return ERR_NONE;
}

static void note_executable(Invocation *invocation, const char *file)
{
    if ((file == invocation->path && file[0] == '/') ||
        vfs_absolute_path(VFS_CWD, file, invocation->executable) != ERR_NONE) {
        invocation->executable[0] = '\0';
    }
}

Status invocation_open(Invocation *invocation, const char *file,
                       Executable *program)
{
    TRY(executable_open(program, file));
    while (script_line_start(program)) {
        Status status;

        executable_close(program);
        TRY(take_script_line(invocation, program));
        file = prefix_of(invocation)[0];
        status = executable_open(program, file);
        if (status != ERR_NONE) {
            return status == ERR_NOT_FOUND ? ERR_NO_INTERPRETER : status;
        }
    }
    note_executable(invocation, file);
    return ERR_NONE;
}

/* Strings */

/* Each string also costs a pointer on the program's stack. */
static size_t list_size(char *const list[])
{
    size_t size = 0;

    for (; *list && size <= START_STRINGS_SIZE; list++) {
        size += strlen(*list) + 1 + sizeof(char *);
    }
    return size;
}

Status invocation_measure(Invocation *invocation, size_t *size)
{
    size_t executable = strlen(invocation->executable) + 1;

    *size = strlen(invocation->path) + 1 + list_size(prefix_of(invocation)) +
            list_size(invocation->arguments) +
            list_size(invocation->environment);

    /* The caller's strings have the first claim to the room. */
    if (*size + executable <= START_STRINGS_SIZE) {
        *size += executable;
    } else {
        invocation->executable[0] = '\0';
    }
    return *size <= START_STRINGS_SIZE ? ERR_NONE : ERR_ARGUMENTS_TOO_LONG;
}

static Status writer_flush(StringWriter *writer)
{
    const LoadTarget *target = writer->target;

    if (writer->buffered > 0) {
        TRY(memory_gate_write(&target->vpe->memory,
                              (uintptr_t)target->strings + writer->written,
                              load_buffer, writer->buffered));
    }
    writer->written += writer->buffered;
    writer->buffered = 0;
    return ERR_NONE;
}

static Status writer_add(StringWriter *writer, const char *string)
{
    size_t left = strlen(string) + 1;

    if (!writer->target->vpe) {
        memcpy(writer->target->strings + writer->written, string, left);
        writer->written += left;
        return ERR_NONE;
    }
    while (left > 0) {
        size_t size = min_u64(left, sizeof(load_buffer) - writer->buffered);

        memcpy(load_buffer + writer->buffered, string, size);
        writer->buffered += size;
        string += size;
        left -= size;
        if (writer->buffered == sizeof(load_buffer)) {
            TRY(writer_flush(writer));
        }
    }
    return ERR_NONE;
}

static Status writer_add_list(StringWriter *writer, char *const list[],
                              uint32_t *count)
{
    for (; *list; list++, ++*count) {
        TRY(writer_add(writer, *list));
    }
    return ERR_NONE;
}

Status invocation_write(const Invocation *invocation, const LoadTarget *target)
{
    StartHeader *start = target->start;
    StringWriter writer = { .target = target };

    start->argument_count = 0;
    start->environment_count = 0;
    TRY(writer_add(&writer, invocation->path));
    if (invocation->executable[0]) {
        TRY(writer_add(&writer, invocation->executable));
    }
    start->arguments_offset = writer.written + writer.buffered;
    TRY(writer_add_list(&writer, prefix_of(invocation),
                        &start->argument_count));
    TRY(writer_add_list(&writer, invocation->arguments,
                        &start->argument_count));
    start->environment_offset = writer.written + writer.buffered;
    TRY(writer_add_list(&writer, invocation->environment,
                        &start->environment_count));
    start->strings_size = writer.written + writer.buffered;
    return writer_flush(&writer);
}
