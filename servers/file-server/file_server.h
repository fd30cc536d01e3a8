/*
 * The server's side of the file protocol (thesis 4.3), for all three servers
 *
 * This code keeps sessions, handles, windows and the requests that wait. A
 * server supplies a FileBackend, which knows only where its data is.
 *
 * Nothing here blocks. A step that has to wait returns ERR_WOULD_BLOCK and is
 * tried again, from its beginning, whenever its resource has changed. No step
 * waits for another client to finish with a window: see shared.c.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FILE_SERVER_FILE_SERVER_H
#define FILE_SERVER_FILE_SERVER_H

#include "abi/file.h"
#include "servers/payer/payer.h"

typedef struct Handle Handle;
typedef struct FileClient FileClient;

/* What open files are views of: an inode, a pipe, the terminal */
typedef struct Resource {
    List handles;
    List waiters;
    List watchers; /* handles without the event that their client wants */

    /* Advisory locks */
    List ranges;
    unsigned whole_locks[LOCK_NONE]; /* open files that hold each type */
    uint64_t unlocks;                /* how often a lock has gone or weakened */
} Resource;

/* Requests that wait their turn to read, or to write */
typedef struct Lines {
    List readers;
    List writers;
} Lines;

typedef struct OpenFile {
    Resource *resource;
    unsigned flags;   /* the access mode and OPEN_STATUS_MASK */
    unsigned holders; /* handles, and sessions that have it as their root */
    uint64_t offset;
    Handle *turn;         /* whose window is at the offset */
    unsigned *whole_lock; /* the resource's count that it is in, if any */

    Lines own_lines;
    Lines *common_lines; /* in their place, if it waits as other files do */
} OpenFile;

/* Bytes of one of the server's memory capabilities */
typedef struct Region {
    MemoryGate *memory;
    uint64_t address;
    uint64_t size;
} Region;

/* Each is the right that the client needs to the memory. */
typedef enum __attribute__((packed)) Direction {
    DIRECTION_NONE,
    DIRECTION_IN = RIGHT_READ,
    DIRECTION_OUT = RIGHT_WRITE,
} Direction;

/* The bytes that a client has been told to read or write, and may commit */
typedef struct Window {
    Region region;
    uint64_t position;
    Handle **claim; /* see Offer */
    Direction direction;
    bool is_at_offset; /* it has nothing to do with the file's offset */
    bool is_kept;      /* the client was told that it may keep it */
    bool is_lost;      /* it was taken back */
    bool is_private;   /* it is in a buffer of the client's own */

    /* For reading */
    bool is_set_aside; /* it is the start of the handle's portion */
    bool has_more;

    union {
        uint64_t wanted; /* for reading: by the whole transfer */

        /* For writing to a buffer */
        struct {
            uint64_t delivered;
            uint64_t in_flight; /* after that; the backend is busy with it */
        };
    };
} Window;

/*
 * An endpoint that a client has delegated. What it shows outlasts a window,
 * which saves a system call when the next one lies in the same region.
 */
typedef struct Endpoint {
    Selector capability; /* zero if there is none */
    Handle *user;
    Region shown;
    Direction direction;
} Endpoint;

/* A request, from its arrival to its reply */
typedef struct FileCall {
    FileClient *client; /* NULL while this one is unused */
    Message message;
    const FileRequest *request;
    const char *data;
    size_t data_size;

    Handle *handle; /* NULL for FILE_ROOT */
    OpenFile *file; /* that of the handle, or the session's root */

    FileReply reply;
    size_t result_size;
    bool is_committing; /* too late to cancel it */
    bool has_waited;
    Link link;
    Link in_line; /* one of the file's Lines */
} FileCall;

/* Its size decides how many files a job can have open: see stocks.c. */
struct Handle {
    FileClient *client;
    OpenFile *file;
    Window window;
    bool has_lost; /* a window for writing, so the next is a private one */
    uint16_t number;
    uint16_t lacked; /* the events for want of which it got ERR_BUSY */

    /*
     * What has left the file for this reader, and it has yet to commit. For a
     * file that can seek, it has no memory and its address is a position.
     */
    Region portion;

    MemoryGate buffer; /* for when the session's page will not do */
    uint64_t buffer_size;

    Endpoint *endpoint;  /* the one that shows memory for it, if any */
    FileCall *mover;     /* the request that is busy with its window, if any */
    uint64_t interrupts; /* the backend's count, when it last took one */
    uint32_t round;      /* of the latest POLL that had one */
    unsigned watched;    /* the events that were asked for in that round */
    uint64_t unlocks;    /* the resource's count, when it was last refused */
    Link link;
    Link watching; /* among its resource's watchers */
};

struct FileClient {
    Payer *payer;
    OpenFile *root; /* NULL if it can open nothing */
    bool is_read_only;
    bool is_confined;  /* see CLONE_CONFINED */
    bool has_no_names; /* see CLONE_NO_NAMES */
    Handle **handles;
    uint32_t handle_capacity;
    uint32_t lowest_free; /* no free handle lies below it */
    Endpoint endpoints[FILE_MAX_ENDPOINTS];
    FileCall calls[FILE_CREDITS];
    Region page; /* its private buffer; empty until it needs one */
    Handle *page_user;
    FileChanged changed;
    bool has_changed;

    unsigned range_count;  /* of its locks */
    const Handle *awaiter; /* through which it waits for a range, if it does */
    FileLock awaited;
};

/* A backend's answer to NEXT_IN or NEXT_OUT */
typedef struct Offer {
    uint64_t position; /* preset; an append changes it */
    Region piece;      /* empty at the end of the file */
    Region whole;      /* what the endpoint may show, if more than the piece */

    /* Optional: it will name the handle for as long as that has the window. */
    Handle **claim;

    bool has_more;
    bool is_paced; /* see REPLY_PACED */
    bool is_brief; /* others need it too, so it must not be kept */
} Offer;

typedef struct FileBackend {
    const char *service;
    size_t max_data; /* in a request */
    OpenFile *root;  /* of a session that is opened at the service */

    /* `wanted` is a hint, and may be zero. */
    Status (*offer)(Handle *handle, Direction direction, uint64_t wanted,
                    Offer *offer);

    /*
     * `used` is not zero, and lies within a window that is not lost. After
     * ERR_BUSY the window stays open, and the call is repeated.
     */
    Status (*commit)(Handle *handle, uint64_t used);

    /* The EVENT bits that hold. It may leave out those that are not wanted. */
    unsigned (*events)(Handle *handle, unsigned wanted);

    /* The last holder is gone. */
    void (*close)(OpenFile *file);

    /* Every operation after CANCEL, but for LOCK */
    Status (*perform)(FileCall *call);

    /* Optional. Without it, files cannot seek. */
    Status (*size)(const OpenFile *file, uint64_t *size);

    /* Optional: whether the file may be the root of the client's clone */
    Status (*check_root)(const FileClient *client, const OpenFile *file);

    /* Optional. It fills in the terms, and keeps the capability. */
    Status (*lease)(const OpenFile *file, FileLease *terms, Selector *memory);

    /* Optional: a session was opened at the service. */
    Status (*connect)(FileClient *client);

    /* Optional: how often Ctrl-C was pressed */
    const uint64_t *interrupts;
} FileBackend;

/* Serves for ever, or says why it cannot and exits. */
_Noreturn void file_server_run(const FileBackend *backend);

/* Says why the server cannot go on, and exits. */
_Noreturn void file_server_fail(const char *what, Status status);

/*
 * Whole pages of the server's quota, charged to a payer. What the caller can do
 * without is refused unless it leaves as much as it takes.
 */
Status paid_memory_create(Payer *payer, MemoryGate *memory, uint64_t size,
                          bool is_optional);
void paid_memory_destroy(Payer *payer, MemoryGate *memory, uint64_t size);

/* Fails if the session can have no further handle. */
Status handle_make_room(FileClient *client);

/* Adds a handle for the file. After an error, a file without any is closed. */
Status handle_create(FileClient *client, OpenFile *file, uint32_t *number);

static inline Handle *handle_find(const FileClient *client, uint32_t number)
{
    return number < client->handle_capacity ? client->handles[number] : NULL;
}

/* Locks can be kept only while the session has another handle for the file. */
void handle_close(FileClient *client, uint32_t number, bool keeps_locks);

/* Whether it must affect nobody, but through the files that it was given */
static inline bool client_is_sealed(const FileClient *client)
{
    return client->is_confined && client->is_read_only;
}

static inline bool open_file_allows(const OpenFile *file, Direction direction)
{
    unsigned access = file->flags & OPEN_ACCESS_MASK;

    return access != (direction == DIRECTION_IN ? OPEN_WRITE : OPEN_READ);
}

/* Room for `size` bytes, up to FILE_MAX_DATA, that follow the reply */
void *call_result(FileCall *call, size_t size);

/*
 * For a request that moves a stream's bytes without a window. It is behind all
 * who wait to do the same on its open file, and behind the window of a reader.
 */
Status call_take_turn(FileCall *call, Direction direction);

/* Answers with ERR_NONE and the result. Fails if the client is gone. */
Status call_answer_now(FileCall *call);

/* ERR_MALFORMED unless the request's data has that size */
Status call_argument(const FileCall *call, void *argument, size_t size);

/* Has the requests that wait for the resource tried again. */
void resource_changed(Resource *resource);

/* Tries them. Only code that runs outside of any request need call this. */
void file_server_resume(void);

/* Makes a reader's window its own, so that others can read on behind it. */
void handle_set_aside(Handle *handle);

/*
 * Makes sure that a handle, or all of a resource's, can no longer reach memory.
 * A region of NULL is all there is, but for a private buffer being written.
 */
void handle_take_back(Handle *handle, const Region *region);
void resource_take_back(Resource *resource, const Region *region);

#endif
