/*
 * What the parts of the file library need of each other
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef LIB_FILE_INTERNAL_H
#define LIB_FILE_INTERNAL_H

#include "skerry/capability.h"
#include "skerry/session.h"
#include "skerry/vfs.h"
#include "userland/lib/file/layer.h"
#include "util/string.h"

#pragma GCC visibility push(hidden)

/* connection.c */

#define MAX_CONNECTIONS 32
#define STANDARD_FILES 3

/* A session with a server of the file protocol */
typedef struct Connection {
    Session session;
    Selector service; /* not zero while the session is yet to be opened */
    unsigned users;   /* files, mounts and polls; zero if it is unused */
    bool is_polling;
    bool is_lost;      /* a call has found so, maybe ahead of the revocation */
    bool has_no_locks; /* for certain: a session keeps its own over exec */
} Connection;

extern Connection connections[MAX_CONNECTIONS];

/* Where pipes are made and /dev/tty is opened. Either may be NULL. */
extern Connection *pipe_connection;
extern Connection *terminal_connection;

/* The caller is its one user, and fills in `session` or `service`. */
Status connection_create(Connection **connection);
Connection *connection_hold(Connection *connection);
void connection_release(Connection *connection);

Status connection_open(Connection *connection);
Status connection_clone(Connection *connection, const FileClone *request,
                        Selector vpe, Selector first);

/* Returns once the server has heard of all sessions that have ended by now. */
Status connection_catch_up(Connection *connection);

/* What follows a request, and where what follows the reply goes */
typedef struct Payload {
    const void *data;
    size_t size;
    void *result;
    size_t capacity;    /* a longer result is cut off */
    size_t result_size; /* set by the call */
} Payload;

/* Both return the server's status. Only the second's `reply` may be NULL. */
Status connection_call(Connection *connection, const FileRequest *request,
                       FileReply *reply);
Status connection_exchange(Connection *connection, const FileRequest *request,
                           Payload *payload, FileReply *reply);

/* Room for a payload's data. Using it saves a copy. */
char *connection_buffer(void);

/* descriptor.c */

typedef enum FileKind {
    KIND_REGULAR,
    KIND_DIRECTORY,
    KIND_STREAM, /* a pipe or the terminal */
    KIND_DEVICE, /* served here, without a connection */
} FileKind;

/* What a child is told about a file, beside its connection */
typedef struct FileIdentity {
    uint8_t kind;
    uint8_t volume; /* of a device's node, or VOLUME_PIPES for a pipe */
    uint16_t flags; /* the access mode; a device's other flags too */
    uint16_t handle;
    uint16_t device;
    uint64_t inode; /* of a device's node */
} FileIdentity;

/* The bytes of a file that can be reached through an endpoint */
typedef struct Window {
    uint64_t position; /* of the first one */
    uint64_t size;     /* zero if there are none, or no more */
    uint64_t offset;   /* in the endpoint's region */
    uint8_t endpoint;
    uint8_t operation;  /* the NEXT that opened it; zero once it is closed */
    bool is_sequential; /* it is at the server's offset, and a commit moves that
                         */
    bool is_kept;
    bool has_more;
} Window;

typedef struct File {
    Window window;
    uint64_t position;

    /*
     * Nobody else holds this regular file, so `position` is its offset, and
     * the server's is out of date until file_settle.
     */
    bool owns_position;
    bool never_appends; /* for certain, while it owns its position */

    bool is_paced;      /* the latest read was answered with REPLY_PACED */
    bool is_draining;   /* a write was, with REPLY_EARLY, and is not drained */
    bool has_read_much; /* the latest read was of more than PIPE_SHORT_SIZE */

    bool keeps_locks;      /* when it is closed */
    uint16_t first_record; /* for bequeath.c; it may be stale */
    uint32_t serial;       /* see FileTraits */
    unsigned users;        /* descriptors and the working directory */
    FileIdentity identity;
    Connection *connection;
    struct File *next_free;
} File;

static inline bool file_is_pipe(const File *file)
{
    return file->identity.kind == KIND_STREAM &&
           file->identity.volume == VOLUME_PIPES;
}

typedef struct Descriptor {
    File *file;
    bool close_on_exec;
} Descriptor;

extern Descriptor descriptors[FILE_MAX_DESCRIPTORS];
extern int descriptors_end; /* none from here on has ever been open */

static inline File *descriptor_file(int fd)
{
    return (unsigned)fd < FILE_MAX_DESCRIPTORS ? descriptors[fd].file : NULL;
}

static inline Status descriptor_find(int fd, File **file)
{
    *file = descriptor_file(fd);
    return *file ? ERR_NONE : ERR_BAD_FILE;
}

Status descriptor_find_free(int lowest, int *fd);

/* Takes over one of the file's users, and closes what the descriptor was. */
void descriptor_set(int fd, File *file, bool close_on_exec);

/*
 * It cannot fail, as the table has a File for each descriptor and some to
 * spare. The caller is its one user.
 */
File *file_create(Connection *connection, FileIdentity identity);
File *file_hold(File *file);
void file_release(File *file);

/* Adds its handle to those that a clone of its session gets. */
static inline Status clone_add_file(FileClone *request, const File *file)
{
    unsigned handle = file->identity.handle;

    if (handle >= FILE_MAX_HANDLES) {
        return ERR_BAD_ANSWER;
    }
    request->handles[handle / 64] |= UINT64_C(1) << handle % 64;
    return ERR_NONE;
}

/* Forgets everything, and tells no server. */
void descriptors_reset(void);

/* lock.c */

/* Closing any descriptor ends the locks on its file, as POSIX has it. */
void file_drop_locks(const File *file);

/* multiplex.c */

/* Has an endpoint delegated for the file: its number for the server and here */
Status slot_claim(File *file, uint16_t *number, uint8_t *endpoint);

void slots_forget_file(const File *file);
void slots_forget_connection(const Connection *connection);
void slots_reset(void);

/* Before their capabilities are revoked, which also empties the endpoints */
void slots_release(void);

/* reconnect.c. Both return whether the session was lost, and is replaced. */

bool pipes_reconnect(void);
bool terminal_reconnect(void);

/* transfer.c */

/* Brings the server up to date, and gives up the window. */
Status file_settle(File *file);

/* mount.c */

typedef struct Mount {
    Connection *connection;
    size_t length;
    char path[VFS_MOUNT_PATH_SIZE]; /* empty for the root */
} Mount;

typedef struct Namespace {
    File *working_directory; /* NULL for the root */
    unsigned umask;
    unsigned mount_count;
    Mount mounts[VFS_MAX_MOUNTS];
} Namespace;

extern Namespace name_space;

/* Checks a mount's path, and fills in all but the connection. */
Status mount_parse(const char *path, Mount *mount);

/*
 * Has a directory's server make a session that is limited to it, with these
 * CLONE flags. `inside` is NULL, or a directory that becomes its handle 0.
 */
Status mount_clone(const char *source, unsigned flags, const File *inside,
                   Selector vpe, Selector first);

/* A path, as its server has to be told it */
typedef struct Route {
    Connection *connection;
    uint32_t handle;
    size_t size; /* with the zero */
} Route;

/* Writes that path to `buffer`, which has FILE_PATH_SIZE bytes. */
Status route_find(int directory, const char *path, char *buffer, Route *route);

/* path.c */

Status path_open(int directory, const char *path, unsigned flags, unsigned mode,
                 File **file);

#pragma GCC visibility pop

#endif
