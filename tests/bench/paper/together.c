/*
 * together REGION COUNT GROUP SERVICE[,SERVICE]... COMMAND [+ COMMAND]:
 * runs COUNT instances of a command or a pipeline at once (thesis 8.3, 8.4)
 *
 * The programs are pinned to the PEs of GROUP in turn, and the instances take
 * the file services in turn. Each has its server at "/", and an empty directory
 * in /home/work, with its output in "output". The region lasts from the first
 * start until all have ended. Each must then have the same files as
 * /home/work/reference. It prints REGION, and how many instances were still
 * running after the last had started.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define _GNU_SOURCE

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/capability.h"
#include "skerry/pipe.h"
#include "skerry/schedule.h"
#include "skerry/syscall.h"
#include "skerry/trace.h"
#include "skerry/vfs.h"
#include "tests/bench/expect.h"
#include "util/macros.h"

#define REFERENCE "/home/work/reference"
#define MAX_INSTANCES 32
#define MAX_PRODUCTS 16

typedef struct Instance {
    const char *service;
    char directory[64];
    Vpe stages[2];
} Instance;

/* A file of the reference */
typedef struct Product {
    char *name;
    size_t size;
    uint64_t *words; /* filled up with zeros */
} Product;

static Instance instances[MAX_INSTANCES];
static size_t instance_count;

static char **commands[2];
static size_t stage_count;

static Product products[MAX_PRODUCTS];
static size_t product_count;

/* The instances' programs, from zero on; NULL after the last */
static Vpe *program_at(size_t index)
{
    return index < instance_count * stage_count
               ? &instances[index / stage_count].stages[index % stage_count]
               : NULL;
}

/* Setting up */

static void split_commands(char **words)
{
    commands[stage_count++] = words;
    for (; *words; words++) {
        if (strcmp(*words, "+") == 0 && stage_count == 1) {
            *words = NULL;
            commands[stage_count++] = words + 1;
        }
    }
}

static void deal_services(char *list, const char *region)
{
    size_t count = 0;

    for (size_t i = 0; i < instance_count; i++) {
        count += list != NULL;
        instances[i].service =
            list ? strsep(&list, ",") : instances[i - count].service;
        snprintf(instances[i].directory, sizeof(instances[i].directory),
                 "/home/work/%s-%zu", region, i);
    }
}

/* Moves on to the group's next PE, and from its last to its first. */
static Status pin_to_next(Placement *placement)
{
    Status status;
    PeInfo pe;

    do {
        status = SYSCALL_QUERY(list_pes, &pe, .quota = SEL_QUOTA,
                               .pe = ++placement->pe);
        if (status == ERR_END_OF_LIST) {
            placement->pe = PE_ANY;
        } else {
            TRY(status);
        }
    } while (status != ERR_NONE || pe.description.group != placement->group);
    return ERR_NONE;
}

static Status load_programs(const char *group)
{
    Placement placement;
    Vpe *vpe;

    TRY(placement_parse(group, &placement));
    expect(placement.group != PE_ANY, "GROUP must be one of the board's");
    for (size_t i = 0; (vpe = program_at(i)); i++) {
        char **command = commands[i % stage_count];

        TRY(pin_to_next(&placement));
        TRY(vpe_create(vpe, i % stage_count ? "second" : "first", SEL_QUOTA,
                       &placement));
        TRY(schedule_set_priority(vpe->selector, PRIORITY_PROGRAM));
        TRY(vpe_load(vpe, command[0], command, NULL));
    }
    return ERR_NONE;
}

/* With a single mount, a path costs the same at every server. */
static Status change_root(const Instance *instance)
{
    Selector service;

    TRY(grant_find(instance->service, &service));
    TRY(vfs_unmount("/"));
    return vfs_mount_service("/", service);
}

/* Gives up our own descriptors. */
static Status hand_over(Vpe *vpe, int input, int output)
{
    const InheritedFile files[] = { { FD_INPUT, input },
                                    { FD_OUTPUT, output },
                                    { FD_ERROR, FD_ERROR } };

    TRY(vfs_bequeath(vpe, &(Inheritance){ .flags = INHERIT_MOUNTS,
                                          .files = files,
                                          .file_count = LENGTH_OF(files) }));
    if (input != FD_INPUT) {
        TRY(file_close(input));
    }
    return file_close(output);
}

static Status give_files(Instance *instance)
{
    int input = FD_INPUT;
    int output;

    TRY(change_root(instance));
    TRY(vfs_make_directory(VFS_CWD, instance->directory, 0755));
    TRY(vfs_change_directory(VFS_CWD, instance->directory));
    if (stage_count == 2) {
        TRY(pipe_create(0, &input, &output));
        TRY(hand_over(&instance->stages[0], FD_INPUT, output));
    }
    TRY(vfs_open(VFS_CWD, "output", OPEN_WRITE | OPEN_CREATE, 0644, &output));
    return hand_over(&instance->stages[stage_count - 1], input, output);
}

/* Running */

/* A pipeline's writer may end early, and leave its output in the pipe. */
static Status count_running(size_t *running)
{
    for (size_t i = 0; i < instance_count; i++) {
        const Vpe *last = &instances[i].stages[stage_count - 1];
        VpeInfo info;

        TRY(SYSCALL_QUERY(inspect_vpe, &info, .vpe = last->selector));
        *running += info.state == VPE_RUNNING;
    }
    return ERR_NONE;
}

static Status run_programs(const char *region)
{
    size_t running = 0;
    Vpe *vpe;

    TRY(trace_region_begin(region));
    for (size_t i = 0; (vpe = program_at(i)); i++) {
        TRY(vpe_start(vpe));
    }
    TRY(count_running(&running));
    for (size_t i = 0; (vpe = program_at(i)); i++) {
        TRY(vpe_wait(vpe));
        expect(vpe_exit_status(&vpe->info.exit) == 0, "the workload");
    }
    TRY(trace_region_end(region));
    printf("%s %zu\n", region, running);
    return ERR_NONE;
}

/* Checking */

static size_t words_for(const Product *product)
{
    return product->size / sizeof(uint64_t) + 1;
}

/* The file must have the product's size. */
static Status read_whole(const char *path, const Product *product,
                         uint64_t *words)
{
    size_t size = 0;
    size_t done;
    int fd;

    words[words_for(product) - 1] = 0;
    TRY(vfs_open(VFS_CWD, path, OPEN_READ, 0, &fd));
    do {
        TRY(file_read(fd, (char *)words + size, product->size + 1 - size,
                      &done));
        size += done;
    } while (done > 0 && size <= product->size);
    expect(size == product->size, "a result must have the reference's size");
    return file_close(fd);
}

static int add_product(const char *path, const struct stat *info, int type,
                       struct FTW *place)
{
    if (type != FTW_F) {
        return 0;
    }
    expect(product_count < MAX_PRODUCTS, "the reference has too many files");

    Product *product = &products[product_count++];

    product->name = strdup(path + strlen(REFERENCE "/"));
    product->size = info->st_size;
    product->words = malloc(words_for(product) * sizeof(uint64_t));
    return !product->name || !product->words ||
           read_whole(path, product, product->words) != ERR_NONE;
}

/* Removes each copy, to make room for the next run. */
static Status check_product(const Product *product)
{
    static uint64_t *words;
    uint64_t differences = 0;

    free(words);
    words = malloc(words_for(product) * sizeof(uint64_t));
    expect(words, "allocating");
    for (size_t i = 0; i < instance_count; i++) {
        TRY(change_root(&instances[i]));
        TRY(vfs_change_directory(VFS_CWD, instances[i].directory));
        TRY(read_whole(product->name, product, words));
        for (size_t at = 0; at < words_for(product); at++) {
            differences |= words[at] ^ product->words[at];
        }
        TRY(vfs_unlink(VFS_CWD, product->name));
    }
    expect(differences == 0, "a result must be the reference's");
    return ERR_NONE;
}

static Status run(const char *region, const char *group)
{
    TRY(load_programs(group));
    for (size_t i = 0; i < instance_count; i++) {
        TRY(give_files(&instances[i]));
    }
    TRY(run_programs(region));
    for (size_t i = 0; i < product_count; i++) {
        TRY(check_product(&products[i]));
    }
    return ERR_NONE;
}

int main(int argc, char **argv)
{
    expect(argc > 5, "usage: together REGION COUNT GROUP SERVICES COMMAND...");
    instance_count = strtoul(argv[2], NULL, 10);
    expect(instance_count >= 1 && instance_count <= MAX_INSTANCES,
           "COUNT must be from 1 to 32");
    deal_services(argv[4], argv[1]);
    split_commands(argv + 5);
    expect(nftw(REFERENCE, add_product, 4, FTW_PHYS) == 0 && product_count > 0,
           "reading the reference");
    expect_done(run(argv[1], argv[3]), "running the instances");
    return 0;
}
