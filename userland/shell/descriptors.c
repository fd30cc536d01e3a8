/*
 * The descriptors that a command will have
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/descriptors.h"

#include <string.h>

#include "userland/shell/memory.h"

void descriptors_init(Descriptors *descriptors)
{
    for (int fd = 0; fd < DESCRIPTOR_LIMIT; fd++) {
        bool private;
        bool inherited =
            file_get_close_on_exec(fd, &private) == ERR_NONE && !private;

        descriptors->files[fd] = (InheritedFile){ fd, inherited ? fd : CLOSED };
        descriptors->owned[fd] = false;
    }
}

void descriptors_close(Descriptors *descriptors)
{
    for (int number = 0; number < DESCRIPTOR_LIMIT; number++) {
        descriptors_set(descriptors, number, CLOSED);
    }
}

int descriptors_get(const Descriptors *descriptors, int number)
{
    return descriptors->files[number].parent;
}

void descriptors_set(Descriptors *descriptors, int number, int fd)
{
    if (descriptors->owned[number]) {
        (void)file_close(descriptors_get(descriptors, number));
    }
    descriptors->files[number].parent = fd;
    descriptors->owned[number] = fd != CLOSED;
}

static Status duplicate(const Descriptors *descriptors, const char *target,
                        int *fd)
{
    int number;

    if (strcmp(target, "-") == 0) {
        *fd = CLOSED;
        return ERR_NONE;
    }
    if (!string_to_number(target, &number) || number >= DESCRIPTOR_LIMIT) {
        return ERR_BAD_FILE;
    }
    return file_duplicate(descriptors_get(descriptors, number), 0, true, fd);
}

/* No file system can have these, since they mean the command's own streams. */
static const char *stream_number(const char *path)
{
    static const char *const streams[][2] = {
        { "/dev/stdin", "0" },
        { "/dev/stdout", "1" },
        { "/dev/stderr", "2" },
    };

    for (size_t i = 0; i < LENGTH_OF(streams); i++) {
        if (strcmp(path, streams[i][0]) == 0) {
            return streams[i][1];
        }
    }
    return NULL;
}

static unsigned open_flags(RedirectionKind kind)
{
    if (kind == REDIRECT_READ) {
        return OPEN_READ;
    }
    return OPEN_WRITE | OPEN_CREATE |
           (kind == REDIRECT_APPEND ? OPEN_APPEND : OPEN_TRUNCATE);
}

const char *redirection_original(RedirectionKind kind, const char *target)
{
    return kind == REDIRECT_DUPLICATE ? target : stream_number(target);
}

Status descriptors_redirect(Descriptors *descriptors, int number,
                            RedirectionKind kind, const char *target)
{
    const char *original = redirection_original(kind, target);
    int fd;

    if (original) {
        TRY(duplicate(descriptors, original, &fd));
    } else {
        TRY(vfs_open(VFS_CWD, target, open_flags(kind) | OPEN_CLOSE_ON_EXEC,
                     0666, &fd));
    }
    descriptors_set(descriptors, number, fd);
    return ERR_NONE;
}
