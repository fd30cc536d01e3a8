/*
 * offload: runs a request accelerator on mapped files (thesis 6.7.2)
 *
 * It knows no logic. The accelerator says how many files it takes, and how
 * large the outputs are.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/vfs.h"
#include "userland/programs/offload/output.h"

#define EXIT_USAGE 2

/* What getopt_long returns for a word that is no flag */
#define OPERAND 1

#define USAGE                                                         \
    "usage: offload [--batch N] [-v] NAME [OPTION=VALUE]... INPUT..." \
    " -o OUTPUT\n"

static const char help[] = USAGE
    "\n"
    "Runs the request accelerator NAME on files. lspe lists the board's.\n"
    "\n"
    "  -o, --output FILE  once for each output; replaced only on success\n"
    "  -b, --batch N      at most N steps for each message (default: all)\n"
    "  -v, --verbose      count the steps and the messages, on stderr\n"
    "  --                 all further words are inputs, whatever they hold\n"
    "\n"
    "The default board has these, on raw little-endian arrays:\n"
    "  stencil shape=ZxYxX [c0=-6] [c1=1] GRID -o GRID\n"
    "  md-knn [epsilon=1] [sigma=1] POSITIONS NEIGHBOURS -o FORCES\n"
    "  fft1d SIGNAL -o SPECTRUM\n"
    "  spmv VALUES COLUMNS ROW-POINTERS VECTOR -o PRODUCT\n";

typedef struct Words {
    const char **all; /* ends with NULL */
    size_t count;
} Words;

typedef struct Command {
    const char *name;
    Words options;
    Words inputs;
    Words outputs;
    uint64_t batch;
    bool is_verbose;
} Command;

static Offload offload;
static Output outputs[JOB_MAX_AREAS];

__attribute__((format(printf, 2, 3))) static _Noreturn void
fail(int status, const char *format, ...)
{
    va_list arguments;

    fputs("offload: ", stderr);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs(status == EXIT_USAGE ? "\n" USAGE : "\n", stderr);
    exit(status);
}

static void check(const char *subject, Status status)
{
    if (status != ERR_NONE) {
        fail(EXIT_FAILURE, "%s: %s", subject, status_text(status));
    }
}

static void check_job(const Command *command, Status status)
{
    if (status != ERR_NONE) {
        fail(EXIT_FAILURE, "%s: %s", command->name, offload.job.message);
    }
}

/* The command line */

static void words_add(Words *words, const char *word)
{
    words->all = realloc(words->all, (words->count + 2) * sizeof(word));
    if (!words->all) {
        fail(EXIT_FAILURE, "%s", status_text(ERR_NO_MEMORY));
    }
    words->all[words->count++] = word;
    words->all[words->count] = NULL;
}

static uint64_t parse_batch(const char *text)
{
    char *end;

    if (strcmp(text, "all") == 0) {
        return JOB_ALL_STEPS;
    }
    errno = 0;

    uint64_t batch = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || batch == 0) {
        fail(EXIT_USAGE, "--batch %s: not a positive number, or \"all\"", text);
    }
    return batch;
}

/* As in awk, "a=b" is an option and "./a=b" is a file. */
static bool is_option(const char *word)
{
    return word[strcspn(word, "=/")] == '=';
}

static void add_operand(Command *command, const char *word, bool as_option)
{
    if (!command->name) {
        command->name = word;
    } else {
        words_add(as_option ? &command->options : &command->inputs, word);
    }
}

static void apply_flag(Command *command, int flag)
{
    switch (flag) {
    case OPERAND:
        add_operand(command, optarg, is_option(optarg));
        break;
    case 'b':
        command->batch = parse_batch(optarg);
        break;
    case 'o':
        words_add(&command->outputs, optarg);
        break;
    case 'v':
        command->is_verbose = true;
        break;
    case 'h':
        fputs(help, stdout);
        exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
    default: /* getopt_long has said what is wrong */
        fputs(USAGE, stderr);
        exit(EXIT_USAGE);
    }
}

static void parse_command(Command *command, int argc, char **argv)
{
    static const struct option flags[] = {
        { "batch", required_argument, NULL, 'b' },
        { "output", required_argument, NULL, 'o' },
        { "verbose", no_argument, NULL, 'v' },
        { "help", no_argument, NULL, 'h' },
        { 0 },
    };
    int flag;

    while ((flag = getopt_long(argc, argv, "-b:o:vh", flags, NULL)) != -1) {
        apply_flag(command, flag);
    }
    for (int i = optind; i < argc; i++) {
        add_operand(command, argv[i], false);
    }
    if (!command->name) {
        fail(EXIT_USAGE, "no accelerator is named");
    }
    if (command->inputs.count + command->outputs.count > JOB_MAX_AREAS) {
        fail(EXIT_USAGE, "a job has at most %d files", JOB_MAX_AREAS);
    }
}

/* The job */

static void open_accelerator(const char *name)
{
    Status status = offload_open(&offload, name);

    if (status == ERR_NO_SERVICE) {
        fail(EXIT_FAILURE,
             "%s: needs the pager, which only a board with paged cores has",
             name);
    }
    if (status == ERR_WRONG_ACCELERATOR) {
        fail(EXIT_FAILURE, "%s: not a request accelerator", name);
    }
    check(name, status);
}

static void map_input(const char *name, uint64_t *size, uint64_t *address)
{
    FileInfo info;
    int fd;

    check(name, vfs_open(VFS_CWD, name, OPEN_READ, 0, &fd));
    check(name, file_stat(fd, &info));
    if ((info.mode & MODE_TYPE_MASK) != MODE_REGULAR) {
        fail(EXIT_FAILURE, "%s: not a regular file, so it cannot be mapped",
             name);
    }
    check(name, offload_map_file(&offload, fd, info.size, RIGHT_READ, address));
    *size = info.size;
}

static void plan_job(const Command *command, const uint64_t sizes[])
{
    const JobReply *job = &offload.job;
    Status status = offload_plan(&offload, command->options.all, sizes,
                                 command->inputs.count);

    if (status == ERR_ARGUMENTS_TOO_LONG) {
        fail(EXIT_FAILURE, "%s: the options are longer than %d bytes",
             command->name, JOB_OPTIONS_SIZE - 2);
    }
    if (job->inputs + job->outputs > 0 &&
        (job->inputs != command->inputs.count ||
         job->outputs != command->outputs.count)) {
        fail(EXIT_USAGE,
             "%s: takes %u input%s and %u output%s, not %zu and %zu",
             command->name, job->inputs, job->inputs == 1 ? "" : "s",
             job->outputs, job->outputs == 1 ? "" : "s", command->inputs.count,
             command->outputs.count);
    }
    check_job(command, status);
}

static uint64_t map_output(const char *name, Output *output, uint64_t size)
{
    check(name, output_open(output, name));
    for (const Output *other = outputs; other < output; other++) {
        if (output_is_same(output, other)) {
            fail(EXIT_FAILURE, "%s: named as two outputs", name);
        }
    }
    check(name, output_map(output, &offload, size));
    return output->address;
}

static void run_job(const Command *command, const uint64_t areas[])
{
    uint64_t messages = 0;

    do {
        check_job(command, offload_start(&offload, areas, command->batch));
        check_job(command, offload_wait(&offload));
        messages++;
    } while (!offload.job.is_done);
    if (command->is_verbose) {
        fprintf(stderr, "%s: steps %lu, messages %lu\n", command->name,
                offload.job.steps, messages);
    }
}

/* Writing to a stream can fail, so no file is replaced before that is over. */
static void commit_outputs(const Words *names)
{
    for (size_t i = 0; i < names->count; i++) {
        check(names->all[i], output_flush(&outputs[i], &offload));
    }
    for (size_t i = 0; i < names->count; i++) {
        check(names->all[i], output_commit(&outputs[i]));
    }
}

int main(int argc, char **argv)
{
    static Command command = { .batch = JOB_ALL_STEPS };
    uint64_t sizes[JOB_MAX_AREAS];
    uint64_t areas[JOB_MAX_AREAS];

    parse_command(&command, argc, argv);
    open_accelerator(command.name);
    for (size_t i = 0; i < command.inputs.count; i++) {
        map_input(command.inputs.all[i], &sizes[i], &areas[i]);
    }
    plan_job(&command, sizes);
    for (size_t i = 0; i < command.outputs.count; i++) {
        size_t area = command.inputs.count + i;

        areas[area] = map_output(command.outputs.all[i], &outputs[i],
                                 offload.job.sizes[area]);
    }
    run_job(&command, areas);
    commit_outputs(&command.outputs);
    offload_close(&offload);
    return EXIT_SUCCESS;
}
