/*
 * Reading, writing and seeking
 *
 * Linux's descriptors are those of the native library, which moves the data
 * straight between the program's buffer and the server's window. A call
 * blocks there too if nothing else could run; otherwise see stream.c.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/file/stream.h"
#include "userland/posix/internal.h"
#include "userland/posix/thread/thread.h"
#include "util/string.h"

/* In place of an offset: the file's own, which then moves on */
#define OWN_OFFSET (-1L)

typedef enum Direction {
    READING,
    WRITING
} Direction;

static long transferred(Status status, size_t done)
{
    return status == ERR_NONE ? (long)done : posix_transferred(status, done);
}

/* Inlined, it would slow linux_read down. */
__attribute__((noinline)) static long read_by_request(int fd, void *buffer,
                                                      size_t size)
{
    size_t done = 0;
    Status status = posix_may_block()
                        ? pipe_read(fd, buffer, size, true, &done)
                        : posix_read_waiting(fd, buffer, size, &done);
    if (status == ERR_NONE && done < size && file_is_paced(fd)) {
        status = posix_read_on(fd, buffer, size, &done);
    }
    return transferred(status, done);
}

long linux_read(int fd, void *buffer, size_t size)
{
    TRY_NATIVE(posix_check_out(buffer, size));
    return file_read_at_once(fd, buffer, size)
               ? (long)size
               : read_by_request(fd, buffer, size);
}

/* Another thread may unmap the program's data while this one waits. */
static long write_waiting(int fd, const uint8_t *data, size_t size,
                          bool is_the_programs)
{
    size_t done = 0;
    Status status;

    do {
        size_t moved = 0;

        status = posix_write_some(fd, data + done, size - done, &moved);
        done += moved;
        if (status == ERR_NONE && done < size && is_the_programs) {
            status = posix_check_in(data + done, size - done);
        }
    } while (status == ERR_NONE && done < size);
    return transferred(status, done);
}

long linux_write(int fd, const void *data, size_t size)
{
    size_t done = 0;

    TRY_NATIVE(posix_check_in(data, size));
    if (file_write_at_once(fd, data, size)) {
        return (long)size;
    }
    if (!posix_may_block()) {
        return write_waiting(fd, data, size, true);
    }
    Status status = size <= PIPE_SHORT_SIZE
                        ? pipe_write(fd, data, size, true, &done)
                        : file_write(fd, data, size, &done);
    return transferred(status, done);
}

long linux_pread64(int fd, void *buffer, size_t size, long offset)
{
    size_t done = 0;

    TRY_NATIVE(posix_check_out(buffer, size));
    Status status = file_read_at(fd, buffer, size, offset, &done);
    return transferred(status, done);
}

long linux_pwrite64(int fd, const void *data, size_t size, long offset)
{
    size_t done = 0;

    TRY_NATIVE(posix_check_in(data, size));
    Status status = file_write_at(fd, data, size, offset, &done);
    return transferred(status, done);
}

static long read_piece(int fd, struct iovec piece, long offset)
{
    return offset == OWN_OFFSET
               ? linux_read(fd, piece.iov_base, piece.iov_len)
               : linux_pread64(fd, piece.iov_base, piece.iov_len, offset);
}

static long write_piece(int fd, struct iovec piece, long offset)
{
    return offset == OWN_OFFSET
               ? linux_write(fd, piece.iov_base, piece.iov_len)
               : linux_pwrite64(fd, piece.iov_base, piece.iov_len, offset);
}

static long advance(long offset, long done)
{
    return offset == OWN_OFFSET ? OWN_OFFSET : offset + done;
}

static Status check_pieces(const struct iovec *pieces, unsigned count,
                           size_t *total)
{
    if (count > UIO_MAXIOV) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(posix_check_in(pieces, count * sizeof(*pieces)));

    *total = 0;
    for (unsigned i = 0; i < count; i++) {
        if ((long)pieces[i].iov_len < 0) {
            return ERR_BAD_ARGUMENT;
        }
        TRY(posix_check_in(pieces[i].iov_base, pieces[i].iov_len));
        *total += pieces[i].iov_len;
    }
    return ERR_NONE;
}

/* If the list was unmapped during a wait, the piece will be refused. */
static struct iovec piece_at(const struct iovec *pieces, unsigned index)
{
    return posix_check_in(&pieces[index], sizeof(*pieces)) == ERR_NONE
               ? pieces[index]
               : (struct iovec){ NULL, SIZE_MAX };
}

static bool has_more_input(int fd)
{
    unsigned ready = 0;

    return file_poll(fd, EVENT_READABLE, false, &ready) == ERR_NONE &&
           (ready & EVENT_READABLE);
}

/* Goes on until one falls short. A read waits for its first byte only. */
static long move_pieces(int fd, const struct iovec *pieces, unsigned count,
                        long offset, Direction direction)
{
    long done = 0;

    for (unsigned i = 0; i < count; i++) {
        if (direction == READING && done > 0 && !has_more_input(fd)) {
            break;
        }
        struct iovec piece = piece_at(pieces, i);
        long result = direction == READING
                          ? read_piece(fd, piece, advance(offset, done))
                          : write_piece(fd, piece, advance(offset, done));

        if (result < 0) {
            return done > 0 ? done : result;
        }
        done += result;
        if ((size_t)result < piece.iov_len) {
            break;
        }
    }
    return done;
}

static long scatter(int fd, const struct iovec *pieces, unsigned count,
                    long offset)
{
    size_t total;

    TRY_NATIVE(check_pieces(pieces, count, &total));
    return total == 0 ? read_piece(fd, (struct iovec){ 0 }, offset)
                      : move_pieces(fd, pieces, count, offset, READING);
}

/* One write costs one message, and is not split by another writer's. */
static long write_joined(int fd, const struct iovec *pieces, unsigned count,
                         long offset, uint8_t *joined)
{
    size_t size = 0;
    size_t done = 0;

    for (unsigned i = 0; i < count; i++) {
        memcpy(joined + size, pieces[i].iov_base, pieces[i].iov_len);
        size += pieces[i].iov_len;
    }
    if (offset == OWN_OFFSET) {
        return write_waiting(fd, joined, size, false);
    }
    Status status = file_write_at(fd, joined, size, offset, &done);
    return transferred(status, done);
}

/* The copy is slow, so it is made only where it keeps a write whole. */
static bool joins_in_buffer(int fd, const struct iovec *pieces, unsigned count,
                            size_t total)
{
    return total <= POSIX_BUFFER_SIZE && pieces[0].iov_len < total &&
           pieces[count - 1].iov_len < total && file_is_contended(fd) &&
           posix_buffer();
}

static long gather(int fd, const struct iovec *pieces, unsigned count,
                   long offset)
{
    size_t total;

    TRY_NATIVE(check_pieces(pieces, count, &total));
    if (total <= PIPE_ATOMIC_SIZE) {
        uint8_t joined[PIPE_ATOMIC_SIZE];

        return write_joined(fd, pieces, count, offset, joined);
    }
    if (joins_in_buffer(fd, pieces, count, total)) {
        return write_joined(fd, pieces, count, offset, posix_buffer());
    }
    return move_pieces(fd, pieces, count, offset, WRITING);
}

long linux_readv(int fd, const struct iovec *pieces, unsigned count)
{
    return scatter(fd, pieces, count, OWN_OFFSET);
}

long linux_writev(int fd, const struct iovec *pieces, unsigned count)
{
    return gather(fd, pieces, count, OWN_OFFSET);
}

long linux_preadv(int fd, const struct iovec *pieces, unsigned count,
                  long offset)
{
    return offset < 0 ? -EINVAL : scatter(fd, pieces, count, offset);
}

long linux_pwritev(int fd, const struct iovec *pieces, unsigned count,
                   long offset)
{
    return offset < 0 ? -EINVAL : gather(fd, pieces, count, offset);
}

long linux_lseek(int fd, long offset, unsigned whence)
{
    uint64_t position;

    if (whence > FROM_END) {
        return -EINVAL;
    }
    TRY_NATIVE(file_seek(fd, offset, (FileWhence)whence, &position));
    return (long)position;
}

long linux_getdents64(int fd, void *buffer, unsigned size)
{
    size_t done;

    TRY_NATIVE(posix_check_out(buffer, size));
    TRY_NATIVE(file_list(fd, buffer, size, &done));
    return (long)done;
}
