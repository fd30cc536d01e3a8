/*
 * What the POSIX layer needs of files beyond skerry/file.h
 *
 * The layer has threads and signal handlers to run, so it cannot let a call
 * block in here. A function with `try` in its name gives ERR_BUSY where it
 * would have to wait. The caller then polls for the event that is named, and
 * repeats.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_FILE_LAYER_H
#define LIB_FILE_LAYER_H

#include "skerry/file.h"

#pragma GCC visibility push(hidden)

#define PIPES_SERVICE "pipes"
#define TERMINAL_SERVICE "terminal"

/* What is known of a descriptor without asking its server */
typedef struct FileTraits {
    uint32_t serial; /* tells it from a later file with the same descriptor */
    bool is_regular;
    bool is_directory;
    bool is_stream;
    bool is_readable;
    bool is_writable;
} FileTraits;

Status file_traits(int fd, FileTraits *traits);

/* Transfers */

/* Reads all the bytes from a window that is open already, or else none. */
bool file_read_at_once(int fd, void *buffer, size_t size);

/* Likewise writes to a regular file or a pipe, and commits. It never waits. */
bool file_write_at_once(int fd, const void *data, size_t size);

/* EVENT_READABLE and EVENT_WRITABLE. A write may have moved some bytes. */
Status file_try_read(int fd, void *buffer, size_t size, size_t *done);
Status file_try_write(int fd, const void *data, size_t size, size_t *done);

/*
 * As file_read and file_write, or their `try` forms, for any file. They are
 * faster for a few bytes of a pipe, but fault on a bad buffer.
 */
Status pipe_read(int fd, void *buffer, size_t size, bool may_wait,
                 size_t *done);
Status pipe_write(int fd, const void *data, size_t size, bool may_wait,
                  size_t *done);

/* EVENT_DRAINED. An error is about all that the last file_try_write moved. */
Status file_try_drain(int fd);

/* Whether the latest read was answered with REPLY_PACED */
bool file_is_paced(int fd);

/*
 * Whether it is a regular file in which another's write could come between two
 * of the caller's. Such a file never has a writer wait.
 */
bool file_is_contended(int fd);

/* The bytes that a stream has ready */
Status file_unread(int fd, uint64_t *size);

/* A pipe's bit in the FileChanged; -1 for other files, or a lost server's */
int pipe_handle(int fd);

/* EVENT_CHANGED, on any descriptor that has such a bit */
Status pipes_take_changed(int fd, FileChanged *changed);

/* After this, the ends of pipes that dead programs held are closed. */
void pipes_catch_up(void);

/* Locks: see LockCommand. A device gives ERR_NOT_SUPPORTED. */

/* Gives ERR_WOULD_BLOCK for a conflict. */
Status file_lock(int fd, LockCommand command, FileLock *lock);

/* EVENT_UNLOCKED. `has_cleared` says that others may have missed that event. */
Status file_try_lock(int fd, LockCommand command, FileLock *lock,
                     bool *has_cleared);

/* Files that the program never sees */

/* A named pipe gives ERR_NOT_SUPPORTED, since its other end would notice. */
Status vfs_open_unnoticed(const char *path, unsigned flags, int *fd);
Status file_close_keeping_locks(int fd);

/* The rest */

Status file_allocate(int fd, int64_t offset, int64_t size);
Status terminal_set_size(int fd, const TerminalSize *size);
Status vfs_make_pipe(int directory, const char *path, unsigned mode);

/* The mounts in turn; NULL after the last. The root's path is empty. */
const char *vfs_mount_path(unsigned index, size_t *length);

#pragma GCC visibility pop

#endif
