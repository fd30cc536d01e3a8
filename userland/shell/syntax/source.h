/*
 * Where command lines come from: a stream, or the line editor
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SHELL_SOURCE_H
#define SHELL_SOURCE_H

#include <stdio.h>

#include "userland/shell/memory.h"

/* The most bytes in a command line, with its continuation lines */
#define COMMAND_LIMIT ((size_t)256 * 1024)

typedef enum ReadResult {
    READ_LINE,
    READ_END,
    READ_CANCELLED,
    READ_FAILED, /* errno says why */
} ReadResult;

typedef struct Source {
    /*
     * Fills the empty `line`, with the newline if there was one. It may stop
     * anywhere past COMMAND_LIMIT.
     */
    ReadResult (*read_line)(struct Source *source, bool continuation,
                            Text *line);
} Source;

typedef struct StreamSource {
    Source source;
    FILE *stream;
    bool started;
} StreamSource;

/* Drops a byte-order mark, and a CR at the end of a line. */
Source *stream_source_init(StreamSource *source, FILE *stream);

#endif
