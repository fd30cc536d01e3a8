/*
 * Runs lines and moves files for the host
 *
 * Commands write to the standard streams as ever. Our answers go between their
 * bytes, each in one write and behind a mark that the host has chosen. Every
 * request ends with an answer on both streams, so the host knows that it has
 * all of the output.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "userland/shell/remote.h"

#include <stdlib.h>
#include <string.h>

#include "abi/host.h"
#include "skerry/trace.h"
#include "skerry/vfs.h"
#include "userland/shell/descriptors.h"

#define MARK_SIZE 16
#define LINE_REGION "(line)"
#define INPUT_DIRECTORY "/tmp"

typedef enum RemoteOperation {
    REMOTE_END,
    REMOTE_GREET,
    REMOTE_RUN,   /* the text is a line, and the data its input */
    REMOTE_STORE, /* a path, and the contents or the target of a link */
    REMOTE_FETCH, /* a path */
} RemoteOperation;

/*
 * The text and the data follow, and then padding up to a multiple of
 * HOST_MAX_READ: a seeded machine takes its input in full pieces.
 */
typedef struct RemoteRequest {
    char mark[MARK_SIZE];
    uint32_t operation;
    uint32_t mode; /* of what is stored, with its type */
    uint64_t text_size;
    uint64_t data_size;
} RemoteRequest;

/* An answer's status, if it is not a line's */
enum {
    ANSWER_DONE = 0,
    ANSWER_PIECE = -1,   /* of a file; more answers follow */
    ANSWER_REFUSED = -2, /* the data says why */
};

typedef struct Answer {
    char mark[MARK_SIZE];
    int32_t status;
    uint32_t size;
    char data[HOST_MAX_READ];
} Answer;

typedef struct Remote {
    int fd;
    uint64_t taken; /* of all input so far */
    uint64_t data_left;
    Answer answer; /* its data is the buffer for input too */
} Remote;

static void take(Remote *remote, void *buffer, size_t size)
{
    for (size_t at = 0, done; at < size; at += done) {
        if (file_read(remote->fd, (char *)buffer + at, size - at, &done) !=
                ERR_NONE ||
            done == 0) {
            exit(STATUS_FAILURE); /* There is nobody left to tell. */
        }
    }
    remote->taken += size;
}

static char *take_string(Remote *remote, size_t size)
{
    char *string = allocate(size + 1);

    take(remote, string, size);
    return string;
}

static size_t take_piece(Remote *remote)
{
    size_t size =
        remote->data_left < HOST_MAX_READ ? remote->data_left : HOST_MAX_READ;

    take(remote, remote->answer.data, size);
    remote->data_left -= size;
    return size;
}

static Status take_data_into(Remote *remote, int fd)
{
    while (remote->data_left > 0) {
        size_t size = take_piece(remote);

        TRY(file_write(fd, remote->answer.data, size, &size));
    }
    return ERR_NONE;
}

static void skip_rest(Remote *remote)
{
    while (remote->data_left > 0) {
        take_piece(remote);
    }
    take(remote, remote->answer.data, -remote->taken % HOST_MAX_READ);
}

static void send_answer(Remote *remote, int fd, int status, size_t size)
{
    remote->answer.status = status;
    remote->answer.size = size;
    (void)file_write(fd, &remote->answer, offsetof(Answer, data) + size, &size);
}

/* A file without a name, so that the input ends and nothing of it is left */
static Status open_input(Remote *remote)
{
    int fd;
    uint64_t position;

    (void)file_close(FD_INPUT);
    if (remote->data_left == 0) {
        /* Without a file server, the line has none. */
        (void)vfs_open(VFS_CWD, "/dev/null", OPEN_READ, 0, &fd);
        return ERR_NONE;
    }
    TRY(vfs_create_draft(VFS_CWD, INPUT_DIRECTORY, 0600, &fd));
    TRY(file_set_close_on_exec(fd, false));
    TRY(take_data_into(remote, fd));
    return file_seek(fd, 0, FROM_START, &position);
}

/* An `exit` or a syntax error ends the line, and not the shell. */
static int run_counted(Shell *shell, RunText *run_text, char *text)
{
    shell_set_status(shell, STATUS_SUCCESS);
    (void)trace_region_begin(LINE_REGION);
    int status = run_text(shell, text);

    (void)trace_region_end(LINE_REGION);
    shell->exiting = false;
    return status;
}

static Status set_mode(const char *path, unsigned mode)
{
    return vfs_change(VFS_CWD, path, VFS_FOLLOW,
                      &(FileChange){ .fields = CHANGE_MODE, .mode = mode });
}

/* One that cannot be made shows in what is done there next. */
static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        (void)vfs_make_directory(VFS_CWD, path, 0777);
        *slash = '/';
    }
}

static Status store_directory(const char *path, unsigned mode)
{
    FileInfo info;

    if (vfs_stat(VFS_CWD, path, VFS_FOLLOW, &info) == ERR_NONE &&
        (info.mode & MODE_TYPE_MASK) == MODE_DIRECTORY) {
        return ERR_NONE;
    }
    TRY(vfs_make_directory(VFS_CWD, path, mode));
    return set_mode(path, mode);
}

static Status store_link(Remote *remote, const char *path)
{
    char *target = take_string(remote, remote->data_left);

    remote->data_left = 0;
    (void)vfs_unlink(VFS_CWD, path);
    Status status = vfs_symlink(target, VFS_CWD, path);

    free(target);
    return status;
}

/* The old file stays until the new one is whole. */
static Status store_file(Remote *remote, const char *path, unsigned mode)
{
    char *directory = string_copy(path);
    int fd;

    strrchr(directory, '/')[1] = '\0';
    Status status = vfs_create_draft(VFS_CWD, directory, mode, &fd);

    free(directory);
    TRY(status);
    status = take_data_into(remote, fd);
    if (status == ERR_NONE) {
        status = vfs_publish(fd, VFS_CWD, path);
    }
    (void)file_close(fd);
    return status == ERR_NONE ? set_mode(path, mode) : status;
}

static Status store(Remote *remote, char *path, unsigned mode)
{
    if (path[0] != '/') {
        return ERR_BAD_ARGUMENT;
    }
    make_parents(path);
    switch (mode & MODE_TYPE_MASK) {
    case MODE_DIRECTORY:
        return store_directory(path, mode & MODE_PERMISSION_MASK);
    case MODE_SYMLINK:
        return store_link(remote, path);
    default:
        return store_file(remote, path, mode & MODE_PERMISSION_MASK);
    }
}

static Status send_contents(Remote *remote, int fd)
{
    for (;;) {
        size_t size;

        TRY(file_read(fd, remote->answer.data, sizeof(remote->answer.data),
                      &size));
        if (size == 0) {
            return ERR_NONE;
        }
        send_answer(remote, FD_OUTPUT, ANSWER_PIECE, size);
    }
}

static Status fetch(Remote *remote, const char *path)
{
    int fd;

    TRY(vfs_open(VFS_CWD, path, OPEN_READ, 0, &fd));
    Status status = send_contents(remote, fd);

    (void)file_close(fd);
    return status;
}

static Status prepare(Remote *remote, const RemoteRequest *request, char *text)
{
    switch (request->operation) {
    case REMOTE_RUN:
        return open_input(remote);
    case REMOTE_STORE:
        return store(remote, text, request->mode);
    case REMOTE_FETCH:
        return fetch(remote, text);
    default:
        return ERR_NONE;
    }
}

static void conclude(Remote *remote, int status, const char *cause)
{
    size_t size = strlen(cause);

    memcpy(remote->answer.data, cause, size);
    send_answer(remote, FD_OUTPUT, status, size);
    send_answer(remote, FD_ERROR, status, 0);
}

int remote_serve(Shell *shell, RunText *run_text)
{
    Remote *remote = allocate(sizeof(*remote));
    RemoteRequest request;

    /* Out of the reach of redirections */
    if (file_duplicate(FD_INPUT, DESCRIPTOR_LIMIT, true, &remote->fd) !=
        ERR_NONE) {
        shell_complain(shell, REMOTE_OPTION ": there is no standard input");
        free(remote);
        return STATUS_FAILURE;
    }
    do {
        take(remote, &request, sizeof(request));
        memcpy(remote->answer.mark, request.mark, MARK_SIZE);
        remote->data_left = request.data_size;
        char *text = take_string(remote, request.text_size);
        Status status = prepare(remote, &request, text);

        skip_rest(remote);
        if (status != ERR_NONE) {
            conclude(remote, ANSWER_REFUSED, status_text(status));
        } else if (request.operation == REMOTE_RUN) {
            conclude(remote, run_counted(shell, run_text, text), "");
        } else {
            conclude(remote, ANSWER_DONE, "");
        }
        free(text);
    } while (request.operation != REMOTE_END);
    free(remote);
    return STATUS_SUCCESS;
}
