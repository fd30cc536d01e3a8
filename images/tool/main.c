/*
 * The image tool: makes, fills, reads and checks disk files on the host
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "images/tool/commands.h"
#include "images/tool/text.h"
#include "images/tool/usage.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT_CAPACITY (UINT64_C(512) << 20)
#define EXIT_USAGE 2

typedef struct Request {
    Image image;
    const char *file;
    const char *output;
    uint64_t capacity; /* 0 if none was given */
    char **arguments;
    int count;
} Request;

typedef struct Command {
    const char *name;
    bool (*run)(Request *request);
    int group_size; /* arguments come in groups of so many */
    int max_groups;
} Command;

static void request_format(Request *request)
{
    image_format(&request->image, request->file,
                 request->capacity ? request->capacity : DEFAULT_CAPACITY);
}

static void request_open(Request *request)
{
    image_open(&request->image, request->file, request->capacity);
}

static bool run_new(Request *request)
{
    request_format(request);
    image_save(&request->image, request->file, false);
    return true;
}

static bool run_build(Request *request)
{
    request->image.timeless = true;
    request_format(request);
    for (char **entry = request->arguments; *entry; entry += 3) {
        build_entry(&request->image, entry[0], entry[1], entry[2]);
    }
    image_save(&request->image, request->file, true);
    return true;
}

static bool run_add(Request *request)
{
    request_open(request);
    for (char **pair = request->arguments; *pair; pair += 2) {
        add_path(&request->image, pair[0], pair[1]);
    }
    image_save(&request->image,
               request->output ? request->output : request->file, true);
    return true;
}

static bool run_extract(Request *request)
{
    bool extracted = true;

    request_open(request);
    for (char **pair = request->arguments; *pair; pair += 2) {
        extracted &= extract_path(&request->image, pair[0], pair[1]);
    }
    return extracted;
}

static bool run_ls(Request *request)
{
    request_open(request);
    return list_path(&request->image,
                     request->count > 0 ? request->arguments[0] : "");
}

static bool run_check(Request *request)
{
    request_open(request);
    return true;
}

static const Command commands[] = {
    { "new", run_new, 1, 0 },       { "build", run_build, 3, INT_MAX },
    { "add", run_add, 2, INT_MAX }, { "extract", run_extract, 2, INT_MAX },
    { "ls", run_ls, 1, 1 },         { "check", run_check, 1, 0 },
};

static _Noreturn void fail_with_usage(void)
{
    fputs(USAGE, stderr);
    exit(EXIT_USAGE);
}

static uint64_t parse_capacity(const char *text)
{
    char *end;
    uint64_t blocks = strtoull(text, &end, 10) / DISK_BLOCK_SIZE;

    if (!isdigit((unsigned char)*text) || *end || blocks < DISK_MIN_BLOCKS ||
        blocks > DISK_MAX_BLOCKS) {
        fail(text, "a capacity is a number of bytes from 256 KiB to 1 TiB");
    }
    return blocks * DISK_BLOCK_SIZE;
}

/* The command's name stands where getopt expects the program's. */
static Request parse_request(int count, char **words)
{
    static const struct option options[] = {
        { "capacity", required_argument, NULL, 'c' },
        { "output", required_argument, NULL, 'o' },
        { "at", required_argument, NULL, 'a' },
        { 0 },
    };
    Request request = { .image.mount_point = "/" };
    int option;

    while ((option = getopt_long(count, words, "+", options, NULL)) != -1) {
        if (option == 'c') {
            request.capacity = parse_capacity(optarg);
        } else if (option == 'o' && strcmp(words[0], "add") == 0) {
            request.output = optarg;
        } else if (option == 'a') {
            request.image.mount_point = optarg;
        } else {
            fail_with_usage();
        }
    }
    if (optind >= count) {
        fail_with_usage();
    }
    request.file = words[optind];
    request.arguments = &words[optind + 1];
    request.count = count - optind - 1;
    return request;
}

static const Command *find_command(const char *name)
{
    for (size_t index = 0; name && index < LENGTH_OF(commands); index++) {
        if (strcmp(commands[index].name, name) == 0) {
            return &commands[index];
        }
    }
    fail_with_usage();
}

int main(int argc, char **argv)
{
    const Command *command = find_command(argv[1]);
    Request request = parse_request(argc - 1, argv + 1);

    if (request.count % command->group_size != 0 ||
        request.count / command->group_size > command->max_groups) {
        fail_with_usage();
    }

    /* A write past the user's limit then fails, and can be cleaned up after. */
    signal(SIGXFSZ, SIG_IGN);

    bool succeeded = command->run(&request);

    disk_unmount(request.image.disk);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fail_with_errno("standard output");
    }
    return succeeded ? EXIT_SUCCESS : EXIT_FAILURE;
}
