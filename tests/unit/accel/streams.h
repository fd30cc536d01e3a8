/*
 * Stream accelerators with files and neighbours at their ports
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_UNIT_ACCEL_STREAMS_H
#define TESTS_UNIT_ACCEL_STREAMS_H

#include "machine.h"

#define SIGNAL_PIPE 13

/* When a file says that more is at hand */
typedef enum Pace {
    PACE_EXACT,
    PACE_TYPED, /* never */
    PACE_EAGER, /* always, even before the end */
} Pace;

/* Its windows lie on one buffer, so what is not committed is lost. */
typedef struct File {
    Service service;
    uint64_t frame;
    char text[256];  /* all that there is to read, or that was committed */
    size_t position; /* of the window in the text */
    size_t window;

    size_t piece; /* the largest window */
    Pace pace;

    /* Unless it is NULL, this is the answer to everything. */
    const void *forged;
    size_t forged_size;
} File;

typedef struct Stream {
    Guest *guest;
    StreamSetup setup;
    File files[STREAM_PORTS];
} Stream;

/* It is called "accel", and has a file at each port. */
void stream_create(Stream *stream, Pe *pe, const char *input);
void stream_link(Stream *writer, Stream *reader);
void stream_make_assisted(Stream *stream);
void stream_start(Stream *stream);

/* Shows the file's buffer at the port's memory endpoint. */
void stream_show_window(Stream *stream, StreamPort port);

const char *output_of(const Stream *stream);

/* It has made the exit call, and written these errors. */
void assert_end(const Stream *stream, unsigned code, const char *errors);
void assert_success(const Stream *stream, const char *output);
void assert_failure(const Stream *stream, const char *doing, Status status);

#endif
