/*
 * The file server (thesis 4.4): volumes, the inodes that are open, and paths
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FS_FS_H
#define FS_FS_H

#include "abi/host.h"
#include "servers/file-server/file_server.h"
#include "servers/fs/disk/disk.h"

/* volume.c */

#define HOME_NAME "home"

typedef struct Volume {
    const char *grant;
    uint32_t number; /* a FileVolume, or one past those */
    HostChannel channel;
    MemoryGate memory;
    Disk *disk;       /* NULL if the volume was not granted */
    uint64_t covered; /* the root volume's directory that it is grafted on */
    bool is_changed;  /* since it was mounted or saved */
} Volume;

extern Volume root_volume;
extern Volume home_volume;

/* One of these comes first. The second makes the root volume in new memory. */
void volumes_mount(void);
void volume_create(uint64_t size);

/* Saves those that have changed and have a disk file. */
Status volumes_save(void);

/* An inode, open or not */
typedef struct Place {
    Volume *volume;
    uint64_t inode;
} Place;

static inline bool place_equals(Place a, Place b)
{
    return a.volume == b.volume && a.inode == b.inode;
}

/* node.c */

/* An inode, for as long as it is open */
typedef struct Node {
    Resource resource;
    Place place;
    unsigned opens;
    unsigned writers; /* those of them that can write */
    bool is_directory;
    bool is_orphan;
    bool is_draft; /* an orphan that has never had a name */
    DiskReservation reservation;
    uint64_t streak;     /* where its writers began to go on without a leap */
    Handle *appender;    /* whose window is the reservation */
    uint64_t tickets[2]; /* to read, and to write too; zero until asked for */
    List leases;
    bool was_mapped_writable;
    Link link;
} Node;

static inline Node *node_of(const OpenFile *file)
{
    return CONTAINER_OF(file->resource, Node, resource);
}

/* The file has no holder yet. */
Status node_open(Place place, bool is_directory, unsigned flags,
                 OpenFile **file);
void node_close(OpenFile *file);

/* Frees an inode that has lost its last name, now or at its last close. */
void node_orphan(Place place);

void nodes_visit(void (*visit)(const Node *node));

Status perform_ticket(FileCall *call);
Status perform_redeem(FileCall *call);

/* Reserves blocks, in place of those that it had reserved. */
Status node_reserve(Node *node, uint64_t position, uint64_t size);

/* Gives the reserved blocks back. */
void node_release(Node *node);

/* The same for all nodes. False if none had any. */
bool nodes_make_room(void);

/* data.c */

/* What stands in for a hole */
#define ZEROS_SIZE (UINT64_C(256) << 10)
extern MemoryGate zeros;

Status data_start(void);
Status data_offer(Handle *handle, Direction direction, uint64_t wanted,
                  Offer *offer);
Status data_commit(Handle *handle, uint64_t used);
Status data_size(const OpenFile *file, uint64_t *size);
Status data_truncate(Node *node, uint64_t size);
Status perform_allocate(FileCall *call);

/* Notes that the file is written in place. */
Status data_touch(const Node *node);

/* lease.c */

Status lease_grant(const OpenFile *file, FileLease *terms, Selector *memory);

/* Each takes back the leases that are in the way. */
void leases_before_commit(Node *node);
void leases_before_truncate(Node *node);
void leases_before_close(const OpenFile *file);
void leases_before_save(void);

/* pipe_key.c */

Status perform_pipe_key(FileCall *call);

/* The inode is gone. It need not have been a named pipe. */
void pipe_key_forget(Place place);

/* walk.c */

/* What becomes of a symbolic link at the end of a path */
typedef enum WalkEnd {
    WALK_FOLLOW,
    WALK_NO_FOLLOW, /* unless a slash comes after it */
    WALK_NAME,      /* the name is meant, even so */
} WalkEnd;

/* Where a path leads */
typedef struct Walk {
    Place directory;
    char name[DISK_MAX_NAME + 1]; /* empty for the root */
    size_t length;
    bool ends_in_slash;

    bool exists; /* the rest is valid only if so */
    Place target;
    DiskInode inode;
    unsigned links; /* followed so far */
} Walk;

/* Fails unless the last name's directory exists. */
Status walk_path(const FileClient *client, const OpenFile *start,
                 const char *path, WalkEnd end, Walk *walk);

/* Fails unless the file is a directory within the session's root. */
Status walk_check_start(const FileClient *client, const OpenFile *file);

/* The other way: the directory's path, at the end of the buffer */
Status walk_back(const FileClient *client, const OpenFile *directory,
                 char buffer[FILE_PATH_SIZE], const char **path);

/* The zero-terminated string at `offset` in a request's data */
Status call_path(const FileCall *call, size_t offset, const char **path);

/* Walks the request's first path, to something that exists. */
Status call_find(const FileCall *call, WalkEnd end, size_t offset, Walk *walk);

/* names.c */

Status perform_open(FileCall *call);
Status perform_make_directory(FileCall *call);
Status perform_make_pipe(FileCall *call);
Status perform_remove_directory(FileCall *call);
Status perform_link(FileCall *call);
Status perform_symlink(FileCall *call);
Status perform_unlink(FileCall *call);
Status perform_rename(FileCall *call);
Status perform_create_draft(FileCall *call);
Status perform_publish(FileCall *call);

/* attributes.c */

void call_describe(FileCall *call, Place place, const DiskInode *inode);

Status perform_stat(FileCall *call);
Status perform_truncate(FileCall *call);
Status perform_list(FileCall *call);
Status perform_change(FileCall *call);
Status perform_readlink(FileCall *call);
Status perform_path(FileCall *call);
Status perform_space(FileCall *call);

#endif
