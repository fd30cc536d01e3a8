/*
 * The file protocol, which files, pipes and the terminal share (thesis 4.3)
 *
 * A session is one channel with a table of handles. A handle names an open
 * file, which has one offset and one set of flags however many handles name
 * it. Data moves through a window: memory that the server shows at one of the
 * client's endpoints. NEXT_IN, NEXT_OUT and COMMIT, with all other fields but
 * COMMIT's `used` zero, are enough to read or write the file with handle 0.
 * docs/files.md gives an overview, and says what holds for shared files.
 *
 * Flags, modes and terminal settings have Linux's values.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_FILE_H
#define ABI_FILE_H

#include <stddef.h>
#include <stdint.h>

#include "abi/dtu.h"

#define FILE_MAX_HANDLES 1024 /* in a session */
#define FILE_MAX_ENDPOINTS 8  /* that a session can be given */
#define FILE_MAX_POLL 64      /* handles in one POLL */
#define FILE_MAX_DATA 4096    /* after a reply */
#define FILE_PATH_SIZE 4096   /* with its zero */
#define FILE_NAME_SIZE 256    /* likewise */

/* One request that waits, one beside it, and one to cancel either */
#define FILE_CREDITS 3

/* Where a directory is wanted, this handle is the session's root. */
#define FILE_ROOT UINT32_MAX

/* A write of up to this many bytes to a pipe is never split. */
#define PIPE_ATOMIC_SIZE 4096

/* READ and WRITE carry up to this many bytes in the message itself. */
#define PIPE_SHORT_SIZE 256

/* A writer never waits while a pipe holds fewer unread bytes than this. */
#define PIPE_CAPACITY 65536

/* X(NAME, name, number, the fields and data that it reads, what it does) */
/* clang-format off */
#define FILE_OPERATIONS(X) \
    X(NEXT_IN, next_in, 1, "endpoint, size, used, offset", \
      "Commits the window and opens one to read from. An empty one is the " \
      "end of the file.") \
    X(NEXT_OUT, next_out, 2, "endpoint, size, used, offset", \
      "Commits the window and opens one to write to.") \
    X(COMMIT, commit, 3, "used", \
      "Commits the start of the window, and closes it.") \
    X(SEEK, seek, 4, "offset, argument: a FileWhence", \
      "Closes the window and moves the offset. Returns `position`.") \
    X(CLOSE, close, 5, "none", "Frees the handle.") \
    X(FLAGS, flags, 6, "argument, other: the flags to change", \
      "Changes OPEN_APPEND and OPEN_NONBLOCK. Returns all flags as `value`.") \
    X(POLL, poll, 7, "FilePollEntries, argument: a round or zero", \
      "Waits until one of the events holds. Returns the entries. A handle " \
      "remembers what its latest round has asked of it.") \
    X(CANCEL, cancel, 8, "argument: a tag", \
      "Ends the waiting requests with that tag.") \
    X(STAT, stat, 9, "a path or none", "Returns a FileInfo.") \
    X(OPEN, open, 10, "argument: flags, other: mode, a path", \
      "Returns a handle as `value`, and a FileInfo. A device gets no handle.") \
    X(TRUNCATE, truncate, 11, "offset", "Sets the size.") \
    X(LIST, list, 12, "size", \
      "Returns FileEntries from the offset on, and moves it past them.") \
    X(CHANGE, change, 13, "a FileChange, then a path or none", \
      "Sets mode, owner or times.") \
    X(MAKE_DIRECTORY, make_directory, 14, "other: mode, a path", \
      "Makes a directory.") \
    X(REMOVE_DIRECTORY, remove_directory, 15, "a path", \
      "Removes an empty directory.") \
    X(LINK, link, 16, "other: a second directory, two paths", \
      "Gives a file a second name.") \
    X(SYMLINK, symlink, 17, "a path, then the target", \
      "Makes a symbolic link.") \
    X(READLINK, readlink, 18, "a path", "Returns a symbolic link's target.") \
    X(UNLINK, unlink, 19, "a path", "Removes a name.") \
    X(RENAME, rename, 20, "other: a second directory, two paths", \
      "Moves a name, in place of what had the second one.") \
    X(PATH, path, 21, "none", \
      "Returns a directory's path from the session's root.") \
    X(SPACE, space, 22, "a path or none", "Returns a FileSpace.") \
    X(SYNC, sync, 23, "none", "Saves the volumes that have a disk file.") \
    X(PIPE, pipe, 24, "argument: flags", \
      "Makes a pipe. Returns the handles of its ends, as a FilePair.") \
    X(GET_TERMINAL, get_terminal, 25, "none", \
      "Returns the TerminalModes.") \
    X(SET_TERMINAL, set_terminal, 26, "TerminalModes", "Sets them.") \
    X(TERMINAL_SIZE, terminal_size, 27, "none", "Returns a TerminalSize.") \
    X(DISCARD_INPUT, discard_input, 28, "none", \
      "Drops what was typed and not read.") \
    X(TAKE_INTERRUPT, take_interrupt, 29, "none", \
      "Clears the handle's EVENT_INTERRUPT. Returns a TerminalInterrupt as " \
      "`value`.") \
    X(TICKET, ticket, 30, "none", \
      "Returns as `position` a secret that stands for the regular file and " \
      "the handle's access mode, for as long as anybody has the file open.") \
    X(REDEEM, redeem, 31, "offset: a ticket", \
      "Opens its file. Returns a handle as `value`, and as `size` the " \
      "access mode.") \
    X(LOCK, lock, 32, "argument: a LockCommand, a FileLock", \
      "Takes, gives up or looks for an advisory lock. It never waits.") \
    X(UNREAD, unread, 33, "none", \
      "Returns as `size` how many bytes a stream has ready.") \
    X(DRAIN, drain, 34, "none", \
      "Waits for the outcome of a write that was answered with REPLY_EARLY.") \
    X(RESIZE_TERMINAL, resize_terminal, 35, "a TerminalSize", \
      "Sets it, until the host's window changes.") \
    X(ALLOCATE, allocate, 36, "offset, size", \
      "Gives blocks to that range, and lets the file grow to its end.") \
    X(MAKE_PIPE, make_pipe, 37, "other: mode, a path", \
      "Makes a named pipe.") \
    X(PIPE_KEY, pipe_key, 38, "a path", \
      "Returns as `position` a secret that stands for the named pipe.") \
    X(OPEN_PIPE, open_pipe, 39, "offset: a key, argument: flags", \
      "Opens the pipe that has this key, or a new one. Returns a handle as " \
      "`value`.") \
    X(CREATE_DRAFT, create_draft, 40, "other: mode, a path", \
      "Makes a file without a name, on the volume of that directory, and " \
      "opens it to read and write. Returns a handle as `value`.") \
    X(PUBLISH, publish, 41, "other: the handle of a draft, a path", \
      "Gives the draft that name, in place of what had it.") \
    X(READ, read, 42, "size", \
      "Returns bytes of a pipe, and none at its end. ERR_MESSAGE_TOO_LARGE " \
      "says that they need a window, and ERR_IN_USE that the handle has one.") \
    X(WRITE, write, 43, "the bytes", \
      "Writes all of them to a pipe, or none. ERR_IN_USE as for READ.") \
    X(TAKE_CHANGED, take_changed, 44, "none", \
      "Returns the session's FileChanged, and clears them.")

#define FILE_OPERATION_ENUMERATOR(NAME, name, number, reads, text) \
    FILE_##NAME = (number),
typedef enum FileOperation {
    FILE_OPERATIONS(FILE_OPERATION_ENUMERATOR)
    FILE_OPERATION_LIMIT
} FileOperation;
/* clang-format on */

/* Flags of a request */
#define REQUEST_PARTIAL 1U      /* NEXT commits `used` bytes, and not all */
#define REQUEST_AT_OFFSET 2U    /* NEXT uses `offset`, and leaves the file's */
#define REQUEST_KEEP 4U         /* COMMIT keeps the window, CLOSE the locks */
#define REQUEST_NO_WAIT 8U      /* NEXT, SEEK and POLL give ERR_WOULD_BLOCK */
#define REQUEST_NO_FOLLOW 16U   /* a symbolic link at the path's end is meant */
#define REQUEST_NO_REPLACE 32U  /* RENAME gives ERR_EXISTS */
#define REQUEST_WHOLE_ROUND 64U /* POLL waits for all handles of its round */

/*
 * For a client that will POLL and come back. Where a request would wait, it
 * gives ERR_BUSY; ERR_WOULD_BLOCK is left to a file with OPEN_NONBLOCK.
 */
#define REQUEST_TRY 128U

/* The data follows. Each path in it ends in a zero, and starts at `handle`. */
typedef struct FileRequest {
    uint16_t operation;
    uint16_t flags;
    uint16_t endpoint; /* which of those that the session was given */
    uint16_t tag;      /* for CANCEL */
    uint32_t handle;
    uint32_t argument;
    uint32_t other;
    uint32_t reserved;
    uint64_t size; /* how much the client wants; zero for any amount */
    uint64_t used; /* how much of the window it has read or written */
    int64_t offset;
} FileRequest;
_Static_assert(sizeof(FileRequest) == 48, "FileRequest has no padding");

/* Flags of a reply */
#define REPLY_COMMITTED 1U /* the commit was made, whatever the status */
#define REPLY_KEEP 2U      /* the window may stay open between transfers */
#define REPLY_MORE 4U      /* more can be read at once after the window */
#define REPLY_COPIED 8U    /* a COMMIT's bytes end at `position` */
#define REPLY_EARLY 16U    /* the host has yet to take a REQUEST_TRY's bytes */
#define REPLY_PACED 32U    /* KEY_MINIMUM or KEY_TIME may ask for more input */

/* The data follows. */
typedef struct FileReply {
    uint32_t status;
    uint16_t flags;
    uint16_t value;
    uint64_t offset;   /* of the window, in the endpoint's region */
    uint64_t size;     /* of the window; after an error, what was committed */
    uint64_t position; /* of the window, in the file */
} FileReply;
_Static_assert(sizeof(FileReply) == 32, "FileReply has no padding");

#define OPEN_READ 0U
#define OPEN_WRITE 1U
#define OPEN_READ_WRITE 2U
#define OPEN_ACCESS_MASK 3U
#define OPEN_CREATE 0100U
#define OPEN_EXCLUSIVE 0200U
#define OPEN_TRUNCATE 01000U
#define OPEN_APPEND 02000U
#define OPEN_NONBLOCK 04000U
#define OPEN_DIRECTORY 0200000U
#define OPEN_NO_FOLLOW 0400000U
#define OPEN_CLOSE_ON_EXEC 02000000U /* the client's own affair */

/* What an open file remembers, and what FLAGS can change */
#define OPEN_STATUS_MASK (OPEN_APPEND | OPEN_NONBLOCK)

typedef enum FileWhence {
    FROM_START,
    FROM_CURRENT,
    FROM_END,
} FileWhence;

#define MODE_TYPE_MASK 0170000U
#define MODE_PIPE 0010000U
#define MODE_DEVICE 0020000U
#define MODE_DIRECTORY 0040000U
#define MODE_REGULAR 0100000U
#define MODE_SYMLINK 0120000U
#define MODE_PERMISSION_MASK 07777U

/* The devices that the library serves itself */
#define DEVICE_NULL 0x103U
#define DEVICE_ZERO 0x105U
#define DEVICE_FULL 0x107U
#define DEVICE_RANDOM 0x108U
#define DEVICE_URANDOM 0x109U
#define DEVICE_TERMINAL 0x500U

/* Opening one of these copies the opener's descriptor 0, 1 or 2. */
#define DEVICE_STDIN 0x3c00U
#define DEVICE_STDOUT 0x3c01U
#define DEVICE_STDERR 0x3c02U

typedef enum FileVolume {
    VOLUME_ROOT = 1,
    VOLUME_HOME,
    VOLUME_PIPES,
    VOLUME_TERMINAL,
} FileVolume;

/* Times are in nanoseconds since 1970. */
typedef struct FileInfo {
    uint64_t inode;
    uint32_t volume;
    uint32_t device; /* of a MODE_DEVICE */
    uint32_t mode;
    uint32_t links;
    uint32_t user;
    uint32_t group;
    uint64_t size;
    uint64_t allocated; /* bytes */
    int64_t accessed;
    int64_t modified;
    int64_t changed;
} FileInfo;
_Static_assert(sizeof(FileInfo) == 72, "FileInfo has no padding");

#define CHANGE_MODE 1U
#define CHANGE_USER 2U
#define CHANGE_GROUP 4U
#define CHANGE_ACCESSED 8U
#define CHANGE_MODIFIED 16U

#define CHANGE_TIME_NOW INT64_MIN

typedef struct FileChange {
    uint32_t fields; /* which of the others count */
    uint32_t mode;
    uint32_t user;
    uint32_t group;
    int64_t accessed;
    int64_t modified;
} FileChange;
_Static_assert(sizeof(FileChange) == 32, "FileChange has no padding");

/* Laid out as Linux's getdents64 does it, each at a multiple of 8 bytes */
typedef struct FileEntry {
    uint64_t inode;
    uint64_t next; /* the offset that continues after this entry */
    uint16_t size; /* up to the next entry */
    uint8_t type;  /* the type bits of the mode, shifted right by 12 */
    char name[];
} FileEntry;

typedef struct FileSpace {
    uint64_t block_size;
    uint64_t blocks;
    uint64_t free_blocks;
    uint64_t inodes; /* in use; only space limits their number */
    uint32_t volume;
    uint32_t read_only; /* for this session */
} FileSpace;
_Static_assert(sizeof(FileSpace) == 40, "FileSpace has no padding");

typedef struct FilePair {
    uint32_t reader;
    uint32_t writer;
} FilePair;

/* An event holds for as long as its cause does. */
#define EVENT_READABLE 1U
#define EVENT_INTERRUPT 2U /* a TerminalInterrupt that it has not taken */
#define EVENT_WRITABLE 4U
#define EVENT_BROKEN 8U  /* nobody reads any more; always reported */
#define EVENT_HANGUP 16U /* nobody writes any more; always reported */

/* These have no counterpart in Linux. */
#define EVENT_MET 0x1000U /* a named pipe's other end is open, or has been */
#define EVENT_DRAINED 0x2000U  /* DRAIN would not wait */
#define EVENT_UNLOCKED 0x4000U /* a lock has gone since LOCK last refused */
#define EVENT_CHANGED 0x8000U  /* the session's FileChanged are not empty */

/*
 * The handles whose pipes have changed, or that were closed, since a transfer
 * gave ERR_BUSY. A client with many that wait need not poll for each.
 */
typedef struct FileChanged {
    uint64_t handles[FILE_MAX_HANDLES / 64];
} FileChanged;

typedef struct FilePollEntry {
    uint16_t handle;
    uint16_t events; /* those asked for; in the reply, those that hold */
} FilePollEntry;

#define FILE_MAX_LOCKS 1024 /* ranges that a session holds */

/*
 * A lock on a range belongs to the session, and ends when that closes any of
 * its handles for the file. A lock on the whole belongs to the open file. The
 * two kinds do not see each other. A conflict gives ERR_WOULD_BLOCK.
 *
 * With REQUEST_TRY it gives ERR_BUSY instead, and as `value` whether it has
 * cleared the handle's EVENT_UNLOCKED. The session then counts as waiting for
 * that range until its next LOCK, or gets ERR_DEADLOCK.
 */
typedef enum LockCommand {
    LOCK_SET_RANGE, /* returns as `size` how many ranges the session holds */
    LOCK_SET_WHOLE,
    LOCK_FIND, /* returns a lock that is in the way, or one of LOCK_NONE */
} LockCommand;

typedef enum LockType {
    LOCK_SHARED,
    LOCK_EXCLUSIVE,
    LOCK_NONE,
} LockType;

typedef struct FileLock {
    uint64_t first;
    uint64_t last; /* at most INT64_MAX, which stands for all that may come */
    uint32_t type;
    uint32_t process; /* the holder's word, for LOCK_FIND to pass on */
} FileLock;
_Static_assert(sizeof(FileLock) == 24, "FileLock has no padding");

/* The settings that the terminal obeys. It stores all others. */
#define INPUT_NL_TO_CR 0100U
#define INPUT_IGNORE_CR 0200U
#define INPUT_CR_TO_NL 0400U
#define INPUT_UTF8 040000U

#define OUTPUT_PROCESS 01U
#define OUTPUT_NL_TO_CR_NL 04U

#define LOCAL_INTERRUPTS 01U
#define LOCAL_LINES 02U
#define LOCAL_ECHO 010U
#define LOCAL_ECHO_NL 0100U
#define LOCAL_NO_FLUSH 0200U

typedef enum TerminalKey {
    KEY_INTERRUPT = 0,
    KEY_ERASE = 2,
    KEY_KILL = 3,
    KEY_END_OF_FILE = 4,
    KEY_TIME = 5,    /* no key: tenths of a second that a raw read waits */
    KEY_MINIMUM = 6, /* no key: if zero, a raw read does not wait */
    KEY_ERASE_WORD = 14,
    KEY_LITERAL = 15,
    TERMINAL_KEYS = 19,
} TerminalKey;

/* The strongest that was typed since a handle last took one */
typedef enum TerminalInterrupt {
    INTERRUPT_NONE,
    INTERRUPT_ASK,  /* Ctrl-C */
    INTERRUPT_KILL, /* Ctrl-], which no mode turns off */
} TerminalInterrupt;

/* Laid out as the termios of Linux's TCGETS */
typedef struct TerminalModes {
    uint32_t input;
    uint32_t output;
    uint32_t control;
    uint32_t local;
    uint8_t discipline;
    uint8_t keys[TERMINAL_KEYS]; /* zero for none */
} TerminalModes;
_Static_assert(sizeof(TerminalModes) == 36, "TerminalModes has no padding");

typedef struct TerminalSize {
    uint32_t rows;
    uint32_t columns;
} TerminalSize;

/*
 * Exchanges through the kernel. OPEN_SESSION and SESSION_OBTAIN give two
 * capabilities, a session and its send gate. A SESSION_OBTAIN of nothing, with
 * no data, only waits its turn behind the news of sessions that have ended.
 */

/* The data of SESSION_DELEGATE, which offers one endpoint capability */
typedef struct FileDelegation {
    uint32_t endpoint; /* what requests will call it */
} FileDelegation;

#define CLONE_READ_ONLY 1U /* it can change nothing but its open files */
#define CLONE_NO_ROOT 2U   /* it can open nothing, and takes no paths */

/*
 * It controls the terminal and reads what is typed only through the input
 * stream. With CLONE_READ_ONLY it also opens no named pipe, and saves nothing.
 */
#define CLONE_CONFINED 4U

/* Its root is only a place to stand: it learns nothing of what that holds. */
#define CLONE_NO_NAMES 8U

/* The data of SESSION_OBTAIN. A clone never has more rights than its source. */
typedef struct FileClone {
    uint32_t flags;
    uint32_t root; /* the handle of a directory, or FILE_ROOT */

    /* One bit each. The clone numbers them from 0, in rising order. */
    uint64_t handles[FILE_MAX_HANDLES / 64];
} FileClone;

/*
 * The data of a SESSION_OBTAIN for one capability, and its answer: a lease on
 * the memory that holds whole pages of a file, to map them (thesis 5.9.4). The
 * answer covers `offset`, or is ERR_PAST_END. The server revokes a lease when
 * it likes, and at the latest when the open file is closed.
 */
typedef struct FileLease {
    uint32_t handle;
    uint32_t rights; /* RIGHT_WRITE, or not; the answer has all that it gives */
    uint64_t offset;
    uint64_t size; /* only in the answer */
} FileLease;

#endif
