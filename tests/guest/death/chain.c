/*
 * Starts a chain as the shell does
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/death/chain.h"

#include "skerry/accelerator.h"
#include "skerry/pipe.h"
#include "skerry/vfs.h"

static const AcceleratorDescription logics[CHAIN_STAGES] = {
    { .name = "rot13" },
    { .name = "rot13" },
    { .name = "sha256" },
};

static Status load(Vpe stages[CHAIN_STAGES])
{
    int input;
    int output;
    int reader;
    int writer;

    TRY(vfs_open(VFS_CWD, INPUT_PATH, OPEN_READ, 0, &input));
    TRY(vfs_open(VFS_CWD, OUTPUT_NAME, OPEN_WRITE | OPEN_CREATE, 0666,
                 &output));
    TRY(pipe_create(0, &reader, &writer));

    const int streams[CHAIN_STAGES][STREAM_PORTS] = {
        { input, STREAM_LINKED, STREAM_CLOSED },
        { STREAM_LINKED, writer, STREAM_CLOSED },
        { reader, output, STREAM_CLOSED },
    };
    for (int i = 0; i < CHAIN_STAGES; i++) {
        TRY(accelerator_load(&stages[i], &logics[i], streams[i]));
    }
    TRY(file_close(input));
    TRY(file_close(output));
    TRY(file_close(reader));
    return file_close(writer);
}

Status chain_start(Vpe stages[CHAIN_STAGES])
{
    for (int i = 0; i < CHAIN_STAGES; i++) {
        Placement placement;

        TRY(accelerator_find(logics[i].name, PE_STREAM, &placement));
        TRY(process_create(&stages[i], logics[i].name,
                           i ? stages[0].info.id : PROCESS_NEW_JOB,
                           &placement));
    }
    TRY(process_link(&stages[0], &stages[1]));
    TRY(load(stages));
    for (int i = 0; i < CHAIN_STAGES; i++) {
        TRY(process_start(&stages[i]));
    }
    return ERR_NONE;
}
