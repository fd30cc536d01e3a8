/*
 * The virtual file system: paths, mounts, and what a child inherits
 * (thesis 4.6)
 *
 * A path that is not absolute starts at `directory`, which is a descriptor or
 * VFS_CWD. The calls behave as POSIX's openat and its relatives do for the
 * superuser: modes are stored, and not enforced.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_VFS_H
#define SKERRY_VFS_H

#include "skerry/file.h"
#include "skerry/vpe.h"

#define VFS_CWD (-100)
#define VFS_MAX_MOUNTS 8
#define VFS_MOUNT_PATH_SIZE 256

/* Whether a symbolic link at the end of a path stands for its target */
typedef enum VfsFollow {
    VFS_FOLLOW,
    VFS_NO_FOLLOW,
} VfsFollow;

/*
 * Gives the lowest free descriptor. `flags` are the OPEN ones of abi/file.h,
 * and unknown ones are ignored. `mode`, less the umask, is for a new file.
 */
Status vfs_open(int directory, const char *path, unsigned flags, unsigned mode,
                int *fd);

/* As fstatat; as fchmodat, fchownat and utimensat at once; and as statfs */
Status vfs_stat(int directory, const char *path, VfsFollow follow,
                FileInfo *info);
Status vfs_change(int directory, const char *path, VfsFollow follow,
                  const FileChange *change);
Status vfs_space(int directory, const char *path, FileSpace *space);

/* As mkdirat, rmdir and unlinkat */
Status vfs_make_directory(int directory, const char *path, unsigned mode);
Status vfs_remove_directory(int directory, const char *path);
Status vfs_unlink(int directory, const char *path);

/*
 * Here and in a rename, paths on two volumes or in two mounts give
 * ERR_CROSS_DEVICE.
 */
Status vfs_link(int from_directory, const char *from, VfsFollow follow,
                int to_directory, const char *to);

/* Without `replace`, a target that exists gives ERR_EXISTS. */
Status vfs_rename(int from_directory, const char *from, int to_directory,
                  const char *to, bool replace);

/*
 * A draft is a file without a name, on the volume of the directory at `path`,
 * open to read and write. Nothing is left of one that is closed unpublished.
 */
Status vfs_create_draft(int directory, const char *path, unsigned mode,
                        int *fd);

/*
 * Names a draft, in place of what had that name. Any other file gives
 * ERR_BAD_FILE.
 */
Status vfs_publish(int fd, int directory, const char *path);

/* Makes a link at `path`. Its target is any text, and need not exist. */
Status vfs_symlink(const char *target, int directory, const char *path);

/* Cuts the target to fit, and adds no zero. */
Status vfs_readlink(int directory, const char *path, char *buffer, size_t size,
                    size_t *length);

/* Has every mounted server save its volumes to their disk files. */
Status vfs_sync(void);

/* The working directory stays the same one when it is renamed. */
Status vfs_change_directory(int directory, const char *path);

/* Adds a zero. ERR_OUT_OF_BOUNDS if the buffer is too small. */
Status vfs_working_directory(char *buffer, size_t size);

/*
 * Puts the directory's path and a slash before one that is relative. The buffer
 * has FILE_PATH_SIZE bytes.
 */
Status vfs_absolute_path(int directory, const char *path, char *buffer);

/* Sets the bits that new files and directories lack. Returns the old ones. */
unsigned vfs_set_umask(unsigned mask);

/*
 * Mounts
 *
 * A mount is a session with a file server, at an absolute path that has no
 * empty, "." or ".." component and need not exist. A symbolic link never leads
 * out of its mount. A program that is granted "files" has it at "/".
 */

/*
 * The session is opened when it is first needed. A path that is taken gives
 * ERR_EXISTS, and more than VFS_MAX_MOUNTS give ERR_TOO_MANY_FILES.
 */
Status vfs_mount_service(const char *path, Selector service);

/* Mounts a directory again, through a session that is limited to it. */
Status vfs_mount_directory(const char *path, const char *source,
                           bool read_only);

/*
 * Files that are open there stay so. So does the working directory, but
 * children then start in the root.
 */
Status vfs_unmount(const char *path);

/* Whether the working directory was reached through the mount at that path */
bool vfs_mount_has_working_directory(const char *path);

/*
 * For a program that is granted "pipes" or "terminal": replaces its sessions
 * with servers that have ended. The standard streams move to the new terminal;
 * all else that was open gives ERR_SERVER_GONE for good. The library does this
 * by itself to make or open a pipe, to write to the terminal, and to bequeath.
 */
void vfs_reconnect(void);

/* Selective inheritance (thesis 4.6.2). All zeros gives a child nothing. */

/* Every descriptor that is not close-on-exec, under the same number */
#define INHERIT_FILES 1U

/* Every mount, the working directory and the umask */
#define INHERIT_MOUNTS 2U

/* The rights to make pipes and to open /dev/tty */
#define INHERIT_SERVICES 4U

#define INHERIT_ALL 7U

/*
 * For a child that is not trusted: the umask, and the right to make pipes. All
 * its sessions are CLONE_CONFINED, and it opens named pipes only if one of its
 * `mounts` is writable.
 *
 * It keeps the working directory, if that lies in a mount whose `path` is its
 * `source`. If it lies in none, a further mount stands there and shows nothing,
 * so that relative paths still lead to the others.
 */
#define INHERIT_CONFINED 8U

typedef struct InheritedFile {
    int child;
    int parent; /* close-on-exec or not; -1 leaves the child's closed */
} InheritedFile;

/* The child can reach nothing above `source` (thesis 4.7.1). */
typedef struct InheritedMount {
    const char *path;   /* where the child has it */
    const char *source; /* a directory, as the parent names it */
    bool read_only;
} InheritedMount;

/* Entries of the lists override the flags, and later ones earlier ones. */
typedef struct Inheritance {
    unsigned flags;
    const InheritedFile *files;
    size_t file_count;
    const InheritedMount *mounts;
    size_t mount_count;
} Inheritance;

/*
 * Call it once, between creating the child and starting it. The servers clone
 * what it inherits straight into its VPE, so nothing depends on the parent.
 * After an error, ending the child releases what it was given.
 */
Status vfs_bequeath(Vpe *child, const Inheritance *inheritance);

/*
 * For the start-up code, once the rest of the library is set up. Forgets what a
 * `run` child has in its copy of the parent's memory, and takes up the
 * StartInfo's files, if `size` is not zero. Then services that were granted by
 * name fill in for what is missing: "files" as the mount at
 * "/", "terminal" as those of the descriptors 0 to 2 that are closed, and
 * "pipes". Sends no message.
 */
void vfs_start(const void *record, size_t size);

#endif
