/*
 * Command lines from a script, from -c or from standard input
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/syntax/source.h"

#include "util/utf8.h"

static ReadResult stream_read_line(Source *source, bool continuation,
                                   Text *line)
{
    StreamSource *self = CONTAINER_OF(source, StreamSource, source);
    int byte = 0;

    while (byte != '\n' && line->length <= COMMAND_LIMIT) {
        byte = getc(self->stream);
        if ((byte == '\n' || byte == EOF) && line->length &&
            line->bytes[line->length - 1] == '\r') {
            text_erase(line, line->length - 1, line->length);
        }
        if (byte == EOF) {
            break;
        }
        text_add(line, (char)byte);
    }
    if (ferror(self->stream)) {
        return READ_FAILED;
    }
    if (!self->started) {
        text_erase(line, 0, utf8_mark_size(text_string(line), line->length));
        self->started = true;
    }
    return line->length ? READ_LINE : READ_END;
}

Source *stream_source_init(StreamSource *source, FILE *stream)
{
    *source = (StreamSource){ { stream_read_line }, .stream = stream };
    return &source->source;
}
