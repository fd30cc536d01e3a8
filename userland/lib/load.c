/*
 * Loading a program into a child VPE (thesis 3.5.3)
 *
 * Everything is checked before the first byte is written.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/executable.h"

#define POSIX_LAYER_PATH "/lib/posix"

/* How many scripts may stand between a path and its executable, as in Linux */
#define MAX_SCRIPTS 4

/* With no room for a heap, a static glibc faults before it reaches main. */
#define LEAST_HEAP (256 * 1024)

/* What the program is told */
typedef struct Invocation {
    const char *path;

    /*
     * For a script, these come in place of its first argument: an interpreter
     * and perhaps an option for each "#!" line, then the script's path. The
     * list is filled from the back, and ends with NULL.
     */
    const char *prefix[2 * MAX_SCRIPTS + 2];
    unsigned prefix_start;
    char lines[MAX_SCRIPTS][EXECUTABLE_HEAD_SIZE];

    char *const *arguments;
    char *const *environment;
} Invocation;

/* Collects strings, to write them to the child in few pieces */
typedef struct StringWriter {
    Vpe *vpe;
    size_t written;
    size_t buffered;
} StringWriter;

static char *const no_strings[] = { NULL };

static void invocation_init(Invocation *invocation, const char *path,
                            char *const arguments[], char *const environment[])
{
    invocation->path = path;
    invocation->prefix_start = LENGTH_OF(invocation->prefix) - 1;
    invocation->prefix[invocation->prefix_start] = NULL;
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

/* Each string also costs a pointer on the program's stack. */
static size_t list_size(char *const list[])
{
    size_t size = 0;

    for (; *list && size <= START_STRINGS_SIZE; list++) {
        size += strlen(*list) + 1 + sizeof(char *);
    }
    return size;
}

static Status check_strings(const Invocation *invocation)
{
    size_t size =
        strlen(invocation->path) + 1 + list_size(prefix_of(invocation)) +
        list_size(invocation->arguments) + list_size(invocation->environment);

    return size <= START_STRINGS_SIZE ? ERR_NONE : ERR_ARGUMENTS_TOO_LONG;
}

static Status writer_flush(StringWriter *writer)
{
    TRY(memory_gate_write(&writer->vpe->memory,
                          (uintptr_t)START_INFO->strings + writer->written,
                          load_buffer, writer->buffered));
    writer->written += writer->buffered;
    writer->buffered = 0;
    return ERR_NONE;
}

static Status writer_add(StringWriter *writer, const char *string)
{
    size_t left = strlen(string) + 1;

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

static Status write_strings(Vpe *vpe, const Invocation *invocation)
{
    StartHeader *start = &vpe->start;
    StringWriter writer = { .vpe = vpe };

    start->argument_count = 0;
    start->environment_count = 0;
    TRY(writer_add(&writer, invocation->path));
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

static Status prepare_memory(Vpe *vpe)
{
    return vpe->has_pager ? space_make_empty(vpe) : ERR_NONE;
}

static Status place_posix_layer(Vpe *vpe, Executable *layer, uint64_t *entry)
{
    TRY(executable_parse(layer, LAYOUT_POSIX, LAYOUT_POSIX_END));
    *entry = layer->entry;
    TRY(prepare_memory(vpe));
    return segments_load(vpe, layer);
}

static Status load_posix_layer(Vpe *vpe, uint64_t *entry)
{
    Executable layer;
    Status status = executable_open(&layer, POSIX_LAYER_PATH);

    if (status != ERR_NONE) {
        return status == ERR_NOT_FOUND ? ERR_NO_POSIX_LAYER : status;
    }
    status = place_posix_layer(vpe, &layer, entry);
    executable_close(&layer);
    return status;
}

static Status load(Vpe *vpe, Executable *program, const Invocation *invocation)
{
    uint64_t limit = vpe->has_pager ? START_GUARD : vpe->info.memory_size;
    uint64_t entry;

    TRY(vpe_check_loadable(vpe));
    TRY(executable_parse(program, LAYOUT_PROGRAM, limit - LEAST_HEAP));
    TRY(check_strings(invocation));

    entry = program->entry;
    TRY(program->is_native ? prepare_memory(vpe)
                           : load_posix_layer(vpe, &entry));
    TRY(segments_load(vpe, program));
    if (vpe->has_pager) {
        TRY(space_add_stack(vpe, program->executes_stack));
    }
    TRY(write_strings(vpe, invocation));
    vpe->start.entry = program->entry;
    vpe->start.segments = program->segments_address;
    vpe->start.segment_count =
        program->segments_address ? program->header.segment_count : 0;
    vpe->start.end = program->end;
    vpe->start.identity = (ProgramIdentity){ program->size, program->build_id };
    vpe->entry = entry;
    return ERR_NONE;
}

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
static Status take_script_line(Invocation *invocation, const Executable *script,
                               unsigned depth)
{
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

/* Opens the file that is to run, which for a script is its interpreter. */
static Status open_program(Executable *program, Invocation *invocation)
{
    TRY(executable_open(program, invocation->path));
    for (unsigned depth = 0; script_line_start(program); depth++) {
        Status status;

        executable_close(program);
        TRY(take_script_line(invocation, program, depth));
        status = executable_open(program, prefix_of(invocation)[0]);
        if (status != ERR_NONE) {
            return status == ERR_NOT_FOUND ? ERR_NO_INTERPRETER : status;
        }
    }
    return ERR_NONE;
}

Status vpe_load(Vpe *vpe, const char *path, char *const arguments[],
                char *const environment[])
{
    Invocation invocation;
    Executable program;
    Status status;

    invocation_init(&invocation, path, arguments, environment);
    TRY(open_program(&program, &invocation));
    status = load(vpe, &program, &invocation);
    executable_close(&program);
    if (status == ERR_NOT_EXECUTABLE && prefix_of(&invocation)[0]) {
        return ERR_BAD_INTERPRETER;
    }
    return status;
}

Status vpe_load_memory(Vpe *vpe, MemoryGate *image, uint64_t size,
                       char *const arguments[], char *const environment[])
{
    Invocation invocation;
    Executable program;

    invocation_init(&invocation, "", arguments, environment);
    TRY(executable_open_memory(&program, image, size));
    return load(vpe, &program, &invocation);
}
