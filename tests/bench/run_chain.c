/*
 * run-chain VARIANT REGION INPUT OUTPUT[,OUTPUT]... STAGE...: thesis 6.7.3, 8.5
 *
 * VARIANT is assisted, piped or direct. A STAGE is one argument, such as
 * "rot13 4096": an accelerator, the most that it takes at once, and any
 * options. The region lasts from the first start until all stages are gone,
 * and SETTLING_TIME more. Each OUTPUT has a copy of the chain, and all of those
 * run at once.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/chain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "skerry/pipe.h"
#include "skerry/process.h"
#include "skerry/schedule.h"
#include "skerry/trace.h"
#include "skerry/vfs.h"
#include "tests/bench/expect.h"
#include "util/macros.h"

#define USAGE "usage: run-chain VARIANT REGION INPUT OUTPUT[,...] STAGE..."
#define FIRST_STAGE 5 /* among the arguments */

/* For the servers to finish what nobody waits for */
#define SETTLING_TIME (5 * MILLISECONDS)

typedef struct Variant {
    const char *name;
    Status (*prepare)(Chain *chain);
    Status (*run)(Chain chains[], size_t count);
} Variant;

static Status create_process(Stage *stage, int input, int output)
{
    TRY(process_create(&stage->vpe, stage->description.name, PROCESS_NEW_JOB,
                       &stage->placement));
    return accelerator_load(&stage->vpe, &stage->description,
                            (int[]){ input, output, FD_ERROR });
}

static Status prepare_piped(Chain *chain)
{
    int input = chain->input;

    for (size_t i = 0; i < chain->length; i++) {
        int output = chain->output;
        int next_input = -1;

        if (i + 1 < chain->length) {
            TRY(pipe_create(0, &next_input, &output));
        }
        TRY(create_process(&chain->stages[i], input, output));
        TRY(file_close(input));
        TRY(file_close(output));
        input = next_input;
    }
    return ERR_NONE;
}

static Status prepare_direct(Chain *chain)
{
    for (size_t i = 0; i < chain->length; i++) {
        TRY(create_process(
            &chain->stages[i], i == 0 ? chain->input : STREAM_LINKED,
            i + 1 == chain->length ? chain->output : STREAM_LINKED));
    }
    for (size_t i = 1; i < chain->length; i++) {
        const Vpe *writer = &chain->stages[i - 1].vpe;
        const Vpe *reader = &chain->stages[i].vpe;

        TRY(process_link(writer, reader));
        TRY(schedule_join_gang(reader->selector, writer->selector));
    }
    TRY(file_close(chain->input));
    return file_close(chain->output);
}

/* The first starts last, so that no data flows while we start the others. */
static Status run_processes(Chain chains[], size_t count)
{
    size_t length = chains->length;

    for (size_t i = length * count; i-- > 0;) {
        TRY(process_start(&chains[i % count].stages[i / count].vpe));
    }
    for (size_t i = 0; i < length * count; i++) {
        VpeInfo info;

        TRY(process_wait(chains[i % count].stages[i / count].vpe.info.id, 0,
                         &info));
        expect(vpe_exit_status(&info.exit) == 0, info.name);
    }
    return ERR_NONE;
}

static const Variant *find_variant(const char *name)
{
    static const Variant variants[] = {
        { "assisted", assist_prepare, assist_run },
        { "piped", prepare_piped, run_processes },
        { "direct", prepare_direct, run_processes },
    };

    for (size_t i = 0; i < LENGTH_OF(variants); i++) {
        if (strcmp(variants[i].name, name) == 0) {
            return &variants[i];
        }
    }
    return NULL;
}

static Status parse_stage(Stage *stage, char *text)
{
    AcceleratorDescription *description = &stage->description;
    const char *name = strsep(&text, " ");

    expect(text, USAGE);
    snprintf(description->name, sizeof(description->name), "%s", name);
    stage->block_size = strtoul(strsep(&text, " "), NULL, 10);
    while (text) {
        TRY(accelerator_add_option(description, strsep(&text, " ")));
    }
    return accelerator_find(name, PE_STREAM, &stage->placement);
}

static Status open_files(Chain *chain, const char *input, const char *output)
{
    TRY(vfs_open(VFS_CWD, input, OPEN_READ, 0, &chain->input));
    return vfs_open(VFS_CWD, output, OPEN_WRITE | OPEN_CREATE | OPEN_TRUNCATE,
                    0666, &chain->output);
}

static Status run_chains(const Variant *variant, char **arguments)
{
    static Chain model;
    static Chain chains[CHAIN_MAX_COPIES];
    const char *region = arguments[2];
    char *outputs = arguments[4];
    size_t count = 0;

    for (char **text = arguments + FIRST_STAGE; *text; text++) {
        expect(model.length < CHAIN_MAX_LENGTH, "a chain has up to 8 stages");
        TRY(parse_stage(&model.stages[model.length++], *text));
    }
    for (; outputs; count++) {
        expect(count < CHAIN_MAX_COPIES, "a chain has up to 8 copies");
        chains[count] = model;
        TRY(open_files(&chains[count], arguments[3], strsep(&outputs, ",")));
        TRY(variant->prepare(&chains[count]));
    }

    TRY(clock_sleep(SETTLING_TIME));
    TRY(trace_region_begin(region));
    TRY(variant->run(chains, count));
    TRY(clock_sleep(SETTLING_TIME));
    return trace_region_end(region);
}

int main(int argc, char **argv)
{
    expect(argc > FIRST_STAGE && find_variant(argv[1]), USAGE);
    expect_done(run_chains(find_variant(argv[1]), argv), "running the chains");
    return 0;
}
