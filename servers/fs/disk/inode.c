/*
 * Inodes: their attributes, the targets of symbolic links, and their end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/volume.h"

#include <string.h>

static DiskKey target_key(uint64_t number, size_t offset)
{
    return key_make(number, DISK_ITEM_TARGET, offset / DISK_MAX_VALUE);
}

DiskInode *inode_edit(Disk *disk, uint64_t number)
{
    return tree_edit(&disk->tree, inode_key(number));
}

Status inode_check_number(const Disk *disk)
{
    return disk->next_inode < DISK_MAX_NEXT_INODE ? ERR_NONE : ERR_NO_SPACE;
}

uint64_t inode_add(Disk *disk, DiskInode inode)
{
    inode.accessed = inode.modified = inode.changed = disk_now(disk);
    tree_insert(&disk->tree, inode_key(disk->next_inode), &inode,
                sizeof(inode));
    disk->inodes++;
    return disk->next_inode++;
}

Status disk_stat(Disk *disk, uint64_t number, DiskInode *inode)
{
    const DiskInode *found = tree_find(&disk->tree, inode_key(number));

    if (!found) {
        return ERR_NOT_FOUND;
    }
    *inode = *found;
    return ERR_NONE;
}

Status disk_set(Disk *disk, uint64_t number, unsigned fields,
                const DiskInode *values)
{
    if (!tree_find(&disk->tree, inode_key(number))) {
        return ERR_NOT_FOUND;
    }

    DiskInode *inode = inode_edit(disk, number);

    if (fields & DISK_SET_MODE) {
        inode->mode = inode_type(inode) | (values->mode & DISK_PERMISSION_MASK);
    }
    if (fields & DISK_SET_USER) {
        inode->user = values->user;
    }
    if (fields & DISK_SET_GROUP) {
        inode->group = values->group;
    }
    if (fields & DISK_SET_ACCESSED) {
        inode->accessed = values->accessed;
    }
    if (fields & DISK_SET_MODIFIED) {
        inode->modified = values->modified;
    }
    inode->changed = disk_now(disk);
    return ERR_NONE;
}

unsigned inode_target_pieces(size_t length)
{
    return align_up(length, DISK_MAX_VALUE) / DISK_MAX_VALUE;
}

void inode_add_target(Disk *disk, uint64_t number, const char *target,
                      size_t length)
{
    for (size_t done = 0; done < length; done += DISK_MAX_VALUE) {
        tree_insert(&disk->tree, target_key(number, done), target + done,
                    min_u64(length - done, DISK_MAX_VALUE));
    }
}

Status disk_readlink(Disk *disk, uint64_t number,
                     char target[DISK_MAX_TARGET + 1], size_t *length)
{
    DiskInode inode;

    TRY(disk_stat(disk, number, &inode));
    if (inode_type(&inode) != DISK_TYPE_SYMLINK) {
        return ERR_BAD_ARGUMENT;
    }
    for (size_t done = 0; done < inode.size; done += DISK_MAX_VALUE) {
        memcpy(target + done, tree_find(&disk->tree, target_key(number, done)),
               min_u64(inode.size - done, DISK_MAX_VALUE));
    }
    target[inode.size] = '\0';
    *length = inode.size;
    return ERR_NONE;
}

static void inode_remove(Disk *disk, uint64_t number)
{
    Item item;

    data_free_from(disk, number, 0);
    while (tree_next(&disk->tree, target_key(number, 0), &item)) {
        tree_remove(&disk->tree, item.key);
    }
    tree_remove(&disk->tree, inode_key(number));
    disk->inodes--;
    disk->orphans--;
}

Status disk_destroy(Disk *disk, uint64_t number)
{
    DiskInode inode;

    TRY(disk_stat(disk, number, &inode));
    if (inode.links > 0 || data_is_reserved(disk, number)) {
        return ERR_IN_USE;
    }
    inode_remove(disk, number);
    return ERR_NONE;
}

/* A search, as few files are saved with an orphan, and a list needs blocks. */
void inode_destroy_orphans(Disk *disk)
{
    Item item = { .key.inode = DISK_ROOT };

    while (disk->orphans > 0 &&
           tree_ceiling(&disk->tree, inode_key(item.key.inode + 1), &item)) {
        const DiskInode *inode = item.value;

        if (inode->links == 0) {
            inode_remove(disk, item.key.inode);
        }
    }
}
