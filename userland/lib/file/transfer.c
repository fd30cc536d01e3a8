/*
 * Reading, writing and seeking: the client's side of windows (thesis 4.6.1)
 *
 * A window that the server lets us keep serves many calls. A read then costs
 * no message, and a write one commit. Any other window is closed before the
 * call returns.
 *
 * The server can take a window back at any moment. The DTU then refuses the
 * access, or the server the commit, and the step is repeated with a new one.
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/dtu.h"
#include "userland/lib/file/internal.h"
#include "util/doorbell.h"
#include "util/random.h"

/* One call's progress */
typedef struct Transfer {
    File *file;
    FileOperation next; /* NEXT_IN or NEXT_OUT */
    uint64_t *position;
    bool is_at_offset; /* requests name the position */
    uint16_t flags;    /* REQUEST_TRY, or none */
    uint8_t *data;
    size_t size;
    size_t done;
    size_t written; /* into the window after `done`, and not yet committed */
} Transfer;

static bool is_lost(Status status)
{
    return status == ERR_NO_MEMORY_ENDPOINT || status == ERR_ABORTED;
}

/* What has been read, and moves the server's offset once it is told */
static uint64_t unreported(const File *file)
{
    const Window *window = &file->window;

    return window->is_sequential && window->operation == FILE_NEXT_IN
               ? file->position - window->position
               : 0;
}

static inline Status window_commit(File *file, uint64_t used, unsigned flags,
                                   FileReply *reply)
{
    FileRequest request = { FILE_COMMIT, .flags = flags,
                            .handle = file->identity.handle, .used = used };
    Status status = connection_call(file->connection, &request, reply);

    if (status == ERR_NONE && (flags & REQUEST_KEEP)) {
        file->window.position += used;
        file->window.offset += used;
        file->window.size -= used;
    } else {
        file->window = (Window){ 0 };
    }
    return status;
}

static Status window_close(File *file)
{
    FileReply reply;

    return window_commit(file, unreported(file), 0, &reply);
}

static void transfer_advance(Transfer *transfer, size_t size)
{
    transfer->done += size;
    *transfer->position += size;
}

/* A commit that fails may have taken a part of what was written. */
static inline void transfer_count_written(Transfer *transfer, Status status,
                                          const FileReply *reply)
{
    transfer_advance(transfer,
                     status == ERR_NONE || reply->flags & REPLY_COMMITTED
                         ? transfer->written
                         : min_u64(reply->size, transfer->written));
    transfer->written = 0;
    if (reply->flags & REPLY_EARLY) {
        transfer->file->is_draining = true;
    }
}

static void transfer_take_window(Transfer *transfer, const FileReply *reply,
                                 uint8_t endpoint)
{
    File *file = transfer->file;
    bool is_kept = reply->flags & REPLY_KEEP;

    if (is_kept && !transfer->is_at_offset &&
        file->identity.kind == KIND_REGULAR) {
        file->owns_position = true;
        transfer->is_at_offset = true;
    }
    *transfer->position = reply->position;
    file->is_paced = reply->flags & REPLY_PACED;
    file->window = (Window){
        .position = reply->position,
        .size = reply->size,
        .offset = reply->offset,
        .endpoint = endpoint,
        .operation = reply->size > 0 ? transfer->next : 0,
        .is_sequential = !transfer->is_at_offset,
        .is_kept = is_kept,
        .has_more = reply->flags & REPLY_MORE,
    };
}

/* Commits what was moved through the old window, and asks for a new one. */
static Status transfer_next(Transfer *transfer, unsigned flags)
{
    File *file = transfer->file;
    FileRequest request = {
        transfer->next,
        .flags = flags | transfer->flags | REQUEST_PARTIAL |
                 (transfer->is_at_offset ? REQUEST_AT_OFFSET : 0),
        .handle = file->identity.handle,
        .size = transfer->size - transfer->done - transfer->written,
        .used = transfer->written + unreported(file),
        .offset = (int64_t)(*transfer->position + transfer->written),
    };
    FileReply reply;
    uint8_t endpoint;

    TRY(slot_claim(file, &request.endpoint, &endpoint));
    file->window = (Window){ 0 };

    Status status = connection_call(file->connection, &request, &reply);
    transfer_count_written(transfer, status, &reply);
    if (status == ERR_NONE) {
        transfer_take_window(transfer, &reply, endpoint);
    }
    return status;
}

/* How many bytes the window has from the transfer's position on */
static inline uint64_t transfer_reach(const Transfer *transfer)
{
    const Window *window = &transfer->file->window;
    uint64_t skipped = *transfer->position - window->position;

    if (window->operation != transfer->next || skipped >= window->size ||
        !(transfer->is_at_offset || window->is_sequential)) {
        return 0;
    }
    return window->size - skipped;
}

/* Reading */

static Status read_piece(Transfer *transfer)
{
    Window *window = &transfer->file->window;
    size_t size =
        min_u64(transfer_reach(transfer), transfer->size - transfer->done);
    Status status =
        dtu_read(window->endpoint,
                 window->offset + *transfer->position - window->position,
                 transfer->data + transfer->done, size);

    if (is_lost(status)) {
        window->size = 0;
        window->has_more = true;
        return ERR_NONE;
    }
    if (status == ERR_NONE) {
        transfer_advance(transfer, size);
    }
    return status;
}

static Status read_pieces(Transfer *transfer)
{
    Window *window = &transfer->file->window;
    bool is_stream = transfer->file->identity.kind == KIND_STREAM;

    /* More may have come since a window was opened by an earlier call. */
    window->has_more = true;
    while (transfer->done < transfer->size) {
        if (transfer_reach(transfer) == 0) {
            if (!window->has_more) {
                break;
            }
            TRY(transfer_next(transfer, is_stream && transfer->done > 0
                                            ? REQUEST_NO_WAIT
                                            : 0));
            if (window->size == 0) {
                break;
            }
        }
        TRY(read_piece(transfer));
    }
    return ERR_NONE;
}

static Status transfer_read(Transfer *transfer)
{
    File *file = transfer->file;
    Status status = read_pieces(transfer);

    if (file->window.operation && !file->window.is_kept) {
        /* The bytes have been read, whatever the server says now. */
        (void)window_close(file);
    }
    return transfer->done > 0 ? ERR_NONE : status;
}

/* Writing */

/*
 * A commit counts from the window's start. The server keeps a write whole, if
 * it is asked for a window before any of it is committed.
 */
static bool window_takes_write(const Transfer *transfer)
{
    const File *file = transfer->file;
    uint64_t needed = transfer->size - transfer->done;

    if (file->identity.kind == KIND_STREAM) {
        needed = min_u64(needed, PIPE_ATOMIC_SIZE);
    }
    return transfer->written == 0 &&
           *transfer->position == file->window.position &&
           transfer_reach(transfer) >= needed;
}

static Status write_commit(Transfer *transfer)
{
    File *file = transfer->file;
    FileReply reply;
    Status status = window_commit(
        file, transfer->written,
        transfer->flags | (file->window.is_kept ? REQUEST_KEEP : 0), &reply);

    transfer_count_written(transfer, status, &reply);
    if (reply.flags & REPLY_COPIED) {
        *transfer->position = reply.position;
    }
    return status;
}

static Status write_piece(Transfer *transfer)
{
    Window *window = &transfer->file->window;

    if (!window_takes_write(transfer)) {
        TRY(transfer_next(transfer, 0));
    }
    if (window->size == 0) {
        return ERR_BAD_ANSWER;
    }
    size_t size = min_u64(window->size, transfer->size - transfer->done);
    Status status = dtu_write(window->endpoint, window->offset,
                              transfer->data + transfer->done, size);

    if (is_lost(status)) {
        window->size = 0;
        return ERR_WINDOW_LOST;
    }
    if (status != ERR_NONE) {
        (void)window_close(transfer->file);
        return status;
    }
    transfer->written = size;
    return transfer->done + size == transfer->size ? write_commit(transfer)
                                                   : ERR_NONE;
}

static Status transfer_write(Transfer *transfer)
{
    while (transfer->done < transfer->size) {
        Status status = write_piece(transfer);

        if (status != ERR_NONE && status != ERR_WINDOW_LOST) {
            return status;
        }
    }
    return ERR_NONE;
}

/* Both */

static Status transfer_device(Transfer *transfer)
{
    unsigned device = transfer->file->identity.device;

    if (transfer->next == FILE_NEXT_IN) {
        if (device == DEVICE_NULL) {
            return ERR_NONE;
        }
        if (device == DEVICE_ZERO || device == DEVICE_FULL) {
            memset(transfer->data, 0, transfer->size);
        } else {
            random_fill(transfer->data, transfer->size);
        }
    } else if (device == DEVICE_FULL) {
        return ERR_NO_SPACE;
    }
    transfer->done = transfer->size;
    return ERR_NONE;
}

static Status transfer_run(Transfer *transfer)
{
    const FileIdentity *identity = &transfer->file->identity;
    bool is_read = transfer->next == FILE_NEXT_IN;

    if ((identity->flags & OPEN_ACCESS_MASK) ==
        (is_read ? OPEN_WRITE : OPEN_READ)) {
        return ERR_BAD_FILE;
    }
    if (identity->kind == KIND_DIRECTORY) {
        return ERR_IS_DIRECTORY;
    }
    if (identity->kind == KIND_DEVICE) {
        return transfer_device(transfer);
    }
    return is_read ? transfer_read(transfer) : transfer_write(transfer);
}

/* A write goes on at a new terminal. A reader must know that it lost input. */
static bool transfer_can_resume(Transfer *transfer, Status status)
{
    const Connection *old = transfer->file->connection;

    transfer->written = 0;
    return status == ERR_SERVER_GONE && terminal_reconnect() &&
           transfer->file->connection != old && transfer->next == FILE_NEXT_OUT;
}

typedef struct Mode {
    uint16_t next;
    uint16_t flags;
} Mode;

#define READING ((Mode){ FILE_NEXT_IN, 0 })
#define WRITING ((Mode){ FILE_NEXT_OUT, 0 })
#define TRY_READING ((Mode){ FILE_NEXT_IN, REQUEST_TRY })
#define TRY_WRITING ((Mode){ FILE_NEXT_OUT, REQUEST_TRY })

/* `offset` is NULL for the file's own. Inlined, it would slow file_read. */
__attribute__((noinline)) static Status move(int fd, Mode mode,
                                             const void *data, size_t size,
                                             uint64_t *offset, size_t *done)
{
    Transfer transfer = { .next = mode.next,
                          .flags = mode.flags,
                          .data = (uint8_t *)data,
                          .size = size };

    *done = 0;
    TRY(descriptor_find(fd, &transfer.file));
    if (offset && transfer.file->identity.kind == KIND_STREAM) {
        return ERR_NOT_SEEKABLE;
    }
    if (offset && *offset > INT64_MAX) {
        return ERR_BAD_ARGUMENT;
    }
    transfer.position = offset ? offset : &transfer.file->position;
    transfer.is_at_offset = offset || transfer.file->owns_position;

    Status status = transfer_run(&transfer);
    if (status != ERR_NONE && transfer_can_resume(&transfer, status)) {
        status = transfer_run(&transfer);
    }
    *done = transfer.done;
    return status;
}

/* The common case, a read within a kept window, is one command of the DTU. */
static inline bool read_at_once(File *file, void *buffer, size_t size)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;
    const Window *window = &file->window;
    uint64_t skipped = file->position - window->position;

    if (window->operation != FILE_NEXT_IN ||
        !(file->owns_position || window->is_sequential) ||
        !range_fits(skipped, size, window->size)) {
        return false;
    }
    registers->data_address = (uintptr_t)buffer;
    registers->data_size = size;
    registers->offset = window->offset + skipped;
    return doorbell_run(registers, DTU_READ, window->endpoint) == ERR_NONE;
}

Status file_read(int fd, void *buffer, size_t size, size_t *done)
{
    File *file = descriptor_file(fd);

    if (file && read_at_once(file, buffer, size)) {
        file->position += size;
        *done = size;
        return ERR_NONE;
    }
    return move(fd, READING, buffer, size, NULL, done);
}

bool file_read_at_once(int fd, void *buffer, size_t size)
{
    File *file = descriptor_file(fd);

    if (!file || !read_at_once(file, buffer, size)) {
        return false;
    }
    file->position += size;
    return true;
}

/* A refusal has committed nothing, and `move` finds out why. */
bool file_write_at_once(int fd, const void *data, size_t size)
{
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;
    File *file = descriptor_file(fd);
    FileReply reply;

    if (!file || !(file->owns_position || file_is_pipe(file)) ||
        file->window.operation != FILE_NEXT_OUT || !file->window.is_kept ||
        file->position != file->window.position || size == 0 ||
        size > file->window.size) {
        return false;
    }
    registers->data_address = (uintptr_t)data;
    registers->data_size = size;
    registers->offset = file->window.offset;
    if (doorbell_run(registers, DTU_WRITE, file->window.endpoint) != ERR_NONE ||
        window_commit(file, size, REQUEST_KEEP, &reply) != ERR_NONE) {
        return false;
    }
    file->position += size;
    return true;
}

Status file_write(int fd, const void *data, size_t size, size_t *done)
{
    if (file_write_at_once(fd, data, size)) {
        *done = size;
        return ERR_NONE;
    }
    return move(fd, WRITING, data, size, NULL, done);
}

Status file_read_at(int fd, void *buffer, size_t size, int64_t offset,
                    size_t *done)
{
    return move(fd, READING, buffer, size, &(uint64_t){ offset }, done);
}

Status file_write_at(int fd, const void *data, size_t size, int64_t offset,
                     size_t *done)
{
    return move(fd, WRITING, data, size, &(uint64_t){ offset }, done);
}

Status file_try_read(int fd, void *buffer, size_t size, size_t *done)
{
    return move(fd, TRY_READING, buffer, size, NULL, done);
}

Status file_try_write(int fd, const void *data, size_t size, size_t *done)
{
    return move(fd, TRY_WRITING, data, size, NULL, done);
}

/* Seeking */

static Status seek_at_server(File *file, int64_t offset, FileWhence whence)
{
    FileRequest request = { FILE_SEEK, .handle = file->identity.handle,
                            .argument = whence, .offset = offset };
    FileReply reply;

    file->window = (Window){ 0 };
    TRY(connection_call(file->connection, &request, &reply));
    file->position = reply.position;
    return ERR_NONE;
}

static Status seek_here(File *file, uint64_t origin, int64_t offset)
{
    int64_t position;

    if (__builtin_add_overflow(origin, offset, &position) || position < 0) {
        return ERR_BAD_ARGUMENT;
    }
    file->position = position;
    return ERR_NONE;
}

Status file_seek(int fd, int64_t offset, FileWhence whence, uint64_t *position)
{
    File *file;

    TRY(descriptor_find(fd, &file));
    if (file->identity.kind == KIND_STREAM) {
        return ERR_NOT_SEEKABLE;
    }
    if ((unsigned)whence > FROM_END) {
        return ERR_BAD_ARGUMENT;
    }
    if (file->owns_position && whence != FROM_END) {
        TRY(seek_here(file, whence == FROM_START ? 0 : file->position, offset));
    } else if (file->connection) {
        TRY(seek_at_server(file, offset, whence));
    }
    if (position) {
        *position = file->position;
    }
    return ERR_NONE;
}

Status file_settle(File *file)
{
    if (file->owns_position) {
        TRY(seek_at_server(file, (int64_t)file->position, FROM_START));
        file->owns_position = false;
        file->never_appends = false;
    } else if (file->window.operation) {
        return window_close(file);
    }
    return ERR_NONE;
}
