/*
 * Copying from a regular file to another file: sendfile and copy_file_range
 *
 * A DTU moves data only to and from its own core's memory, so the bytes pass
 * through a buffer here. The source is read at an offset, and moves on by what
 * was written. So a call that ends early loses nothing, and after a wait the
 * buffer is simply filled again.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/posix/file/stream.h"
#include "userland/posix/internal.h"

#define LARGEST_COPY 0x7ffff000 /* Linux's, for one call */

/* One side of a copy */
typedef struct Side {
    int fd;
    long *pointer; /* to the program's offset; NULL for the file's own */
    FileTraits traits;
    uint64_t offset;
} Side;

static Status side_decode(Side *side)
{
    TRY(file_traits(side->fd, &side->traits));
    if (side->pointer) {
        TRY(posix_check_out(side->pointer, sizeof(*side->pointer)));
        side->offset = *side->pointer;
        return side->offset > INT64_MAX ? ERR_BAD_ARGUMENT : ERR_NONE;
    }
    return ERR_NONE;
}

static Status side_find_offset(Side *side)
{
    return side->pointer ? ERR_NONE
                         : file_seek(side->fd, 0, FROM_CURRENT, &side->offset);
}

/* Another thread may have closed it during a wait. */
static Status side_check_open(const Side *side)
{
    FileTraits now;

    TRY(file_traits(side->fd, &now));
    return now.serial == side->traits.serial ? ERR_NONE : ERR_BAD_FILE;
}

static Status side_move_on(const Side *side, size_t done)
{
    long offset = (long)(side->offset + done);

    if (side->pointer) {
        TRY(posix_check_out(side->pointer, sizeof(*side->pointer)));
        *side->pointer = offset;
        return ERR_NONE;
    }
    TRY(side_check_open(side));
    return file_seek(side->fd, offset, FROM_START, NULL);
}

static Status copy_pieces(const Side *from, const Side *to, size_t size,
                          size_t *done)
{
    uint8_t *buffer = posix_buffer();

    if (!buffer) {
        return ERR_NO_MEMORY;
    }
    while (*done < size) {
        size_t wanted = min_u64(size - *done, POSIX_BUFFER_SIZE);
        size_t got;
        size_t put;

        TRY(side_check_open(from));
        TRY(file_read_at(from->fd, buffer, wanted,
                         (int64_t)(from->offset + *done), &got));
        if (got == 0) {
            break;
        }
        Status status = to->pointer
                            ? file_write_at(to->fd, buffer, got,
                                            (int64_t)(to->offset + *done), &put)
                            : posix_write_some(to->fd, buffer, got, &put);
        *done += put;
        if (status != ERR_NONE || (put == got && got < wanted)) {
            return status;
        }
    }
    return ERR_NONE;
}

static long copy(const Side *from, const Side *to, size_t size)
{
    size_t done = 0;
    Status status = copy_pieces(from, to, min_u64(size, LARGEST_COPY), &done);

    if (done > 0) {
        /* The bytes have moved, whatever has become of the offsets since. */
        (void)side_move_on(from, done);
        if (to->pointer) {
            (void)side_move_on(to, done);
        }
    }
    return posix_transferred(status, done);
}

static Status decode_sides(Side *from, Side *to, bool *appends)
{
    unsigned flags = 0;

    TRY(side_decode(from));
    TRY(side_decode(to));
    if (!from->traits.is_readable || !to->traits.is_writable) {
        return ERR_BAD_FILE;
    }
    if (to->traits.is_regular) {
        TRY(file_get_flags(to->fd, &flags));
    }
    *appends = flags & OPEN_APPEND;
    return ERR_NONE;
}

long linux_sendfile(int to_fd, int from_fd, long *offset, size_t size)
{
    Side from = { .fd = from_fd };
    Side to = { .fd = to_fd };
    bool appends;

    from.pointer = offset;
    TRY_NATIVE(decode_sides(&from, &to, &appends));
    if (offset && from.traits.is_stream) {
        return -ESPIPE;
    }
    if (!from.traits.is_regular || appends || size > INT64_MAX) {
        return -EINVAL;
    }
    TRY_NATIVE(side_find_offset(&from));
    return copy(&from, &to, size);
}

/* Shortens the copy to what the source has, and refuses one onto itself. */
static Status check_ranges(const Side *from, const Side *to, size_t *size)
{
    FileInfo source;
    FileInfo target;

    TRY(file_stat(from->fd, &source));
    TRY(file_stat(to->fd, &target));
    *size = min_u64(*size, source.size - min_u64(from->offset, source.size));
    return source.volume == target.volume && source.inode == target.inode &&
                   from->offset < to->offset + *size &&
                   to->offset < from->offset + *size
               ? ERR_BAD_ARGUMENT
               : ERR_NONE;
}

long linux_copy_file_range(int from_fd, long *from_offset, int to_fd,
                           long *to_offset, size_t size, unsigned flags)
{
    Side from = { .fd = from_fd };
    Side to = { .fd = to_fd };
    bool appends;

    from.pointer = from_offset;
    to.pointer = to_offset;
    TRY_NATIVE(decode_sides(&from, &to, &appends));
    if (from.traits.is_directory) {
        return -EISDIR;
    }
    if (flags || !from.traits.is_regular || !to.traits.is_regular) {
        return -EINVAL;
    }
    if (appends) {
        return -EBADF;
    }
    TRY_NATIVE(side_find_offset(&from));
    TRY_NATIVE(side_find_offset(&to));
    TRY_NATIVE(check_ranges(&from, &to, &size));
    return copy(&from, &to, size);
}
