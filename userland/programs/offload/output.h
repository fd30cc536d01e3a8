/*
 * An output of a job, which takes the place of the old file only when complete
 *
 * The accelerator writes to a draft, which has no name until then. What cannot
 * be mapped, such as standard output, gets a copy of memory at the end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef OFFLOAD_OUTPUT_H
#define OFFLOAD_OUTPUT_H

#include "skerry/file.h"
#include "skerry/offload.h"

typedef struct Output {
    char path[FILE_PATH_SIZE]; /* that is to be replaced; no symlink */
    FileInfo directory;        /* that holds it */
    bool is_stream;
    int fd;
    uint64_t size;
    uint64_t address;
} Output;

Status output_open(Output *output, const char *name);

bool output_is_same(const Output *one, const Output *other);
Status output_map(Output *output, Offload *offload, uint64_t size);

/* The first does nothing to a file, and the second nothing to a stream. */
Status output_flush(const Output *output, Offload *offload);
Status output_commit(const Output *output);

#endif
