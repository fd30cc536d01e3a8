/*
 * Directories: finding, adding, removing and moving names
 *
 * Entries are sorted by the hash of their names. An entry keeps its index for
 * life, so the index can serve as the cookie of a listing.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/format.h"
#include "servers/fs/disk/volume.h"

#include <string.h>

#define SERIALS (UINT64_C(1) << DISK_SERIAL_BITS)

enum {
    COOKIE_DOT,
    COOKIE_DOT_DOT,
    COOKIE_FIRST_ENTRY
};

/* What a search for a name has found */
typedef struct Place {
    DiskName name;
    uint64_t inode; /* 0 if the name is not there */
    uint32_t type;
    DiskKey key;  /* of the entry, or a free one for it */
    bool crowded; /* other names with its hash have taken every key */
} Place;

static bool name_is_dots(DiskName name)
{
    return format_is_dot_or_dot_dot(name.text, name.length);
}

static void sighting_note(Disk *disk, Sighting sighting)
{
    Sighting *set = disk->sightings[sighting.directory % SIGHTING_SETS];

    if (set[0].directory != sighting.directory) {
        set[1] = set[0];
    }
    set[0] = sighting;
}

static void place_note(Disk *disk, DiskKey key, uint64_t number, uint32_t type)
{
    if (type == DISK_TYPE_DIRECTORY) {
        sighting_note(disk, (Sighting){ number, key_index(key) });
    }
}

static void place_search(Disk *disk, Place *place)
{
    DiskName name = place->name;
    uint64_t first = format_name_index(name.text, name.length);
    DiskKey key = key_make(name.directory, DISK_ITEM_ENTRY, first);
    Item item;

    place->key = key;
    while (key_index(key) - first < SERIALS &&
           tree_next(&disk->tree, key, &item) &&
           key_index(item.key) - first < SERIALS) {
        const DiskEntry *entry = item.value;

        if (item.size == NAME_OFFSET + name.length &&
            memcmp(entry->name, name.text, name.length) == 0) {
            place->inode = entry->inode;
            place->type = (uint32_t)entry->type << DISK_TYPE_SHIFT;
            place->key = item.key;
            place_note(disk, item.key, place->inode, place->type);
            return;
        }
        place->key.position += key_equals(place->key, item.key);
        key.position = item.key.position + 1;
    }
    place->crowded = key_index(place->key) - first >= SERIALS;
}

/* ERR_NOT_FOUND is about the directory; a missing name is no error. */
static Status place_find(Disk *disk, DiskName name, Place *place)
{
    DiskInode directory;

    *place = (Place){ .name = name };
    TRY(format_check_name(name.text, name.length));
    place_search(disk, place);
    if (place->inode) {
        return ERR_NONE;
    }
    TRY(disk_stat(disk, name.directory, &directory));
    if (!inode_is_directory(&directory)) {
        return ERR_NOT_DIRECTORY;
    }
    if (name_is_dots(name)) {
        place->inode = name.length == 1 ? name.directory : directory.parent;
        place->type = DISK_TYPE_DIRECTORY;
    }
    /* A removed directory has nothing but itself. */
    return directory.links > 0 || place->inode == name.directory
               ? ERR_NONE
               : ERR_NOT_FOUND;
}

static Status place_find_existing(Disk *disk, DiskName name, Place *place)
{
    TRY(place_find(disk, name, place));
    return place->inode ? ERR_NONE : ERR_NOT_FOUND;
}

/* Also makes sure of the room for the entry and for `items` more. */
static Status place_find_free(Disk *disk, DiskName name, unsigned items,
                              Place *place)
{
    TRY(place_find(disk, name, place));
    if (place->inode) {
        return ERR_EXISTS;
    }
    if (place->crowded || space_available(&disk->space) == 0 ||
        !tree_has_room(&disk->tree, 1 + items)) {
        return ERR_NO_SPACE;
    }
    return ERR_NONE;
}

/* Accounts for an entry that came (1) or went (-1). */
static void directory_count(Disk *disk, uint64_t number, uint32_t type,
                            int change)
{
    DiskInode *directory = inode_edit(disk, number);

    directory->size += change;
    if (type == DISK_TYPE_DIRECTORY) {
        directory->links += change;
    }
    directory->modified = directory->changed = disk_now(disk);
}

static void place_fill(Disk *disk, const Place *place, uint64_t number,
                       uint32_t type)
{
    union {
        DiskEntry entry;
        char bytes[NAME_OFFSET + DISK_MAX_NAME];
    } value;

    value.entry.inode = number;
    value.entry.type = type >> DISK_TYPE_SHIFT;
    memcpy(value.bytes + NAME_OFFSET, place->name.text, place->name.length);
    tree_insert(&disk->tree, place->key, &value,
                NAME_OFFSET + place->name.length);
    directory_count(disk, place->name.directory, type, 1);
    place_note(disk, place->key, number, type);
}

static void place_vacate(Disk *disk, const Place *place)
{
    disk->generation += place->type == DISK_TYPE_DIRECTORY;
    tree_remove(&disk->tree, place->key);
    directory_count(disk, place->name.directory, place->type, -1);
}

/* Removes an entry and its link, and returns the orphan, if any. */
static uint64_t place_unlink(Disk *disk, const Place *place)
{
    place_vacate(disk, place);

    DiskInode *inode = inode_edit(disk, place->inode);

    inode->links = inode_is_directory(inode) ? 0 : inode->links - 1;
    inode->changed = disk_now(disk);
    if (inode->links > 0) {
        return 0;
    }
    disk->orphans++;
    return place->inode;
}

Status disk_lookup(Disk *disk, DiskName name, uint64_t *number)
{
    Place place;

    TRY(place_find_existing(disk, name, &place));
    *number = place.inode;
    return ERR_NONE;
}

Status disk_create(Disk *disk, DiskName name, uint32_t mode, uint64_t device,
                   uint64_t *number)
{
    DiskInode inode = { .mode = mode, .links = 1 };
    Place place;

    if (!format_is_mode(mode) || inode_type(&inode) == DISK_TYPE_SYMLINK) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(place_find_free(disk, name, 1, &place));
    TRY(inode_check_number(disk));
    if (inode_is_directory(&inode)) {
        inode.links = 2;
        inode.parent = name.directory;
    } else if (inode_type(&inode) == DISK_TYPE_DEVICE) {
        inode.device = device;
    }
    *number = inode_add(disk, inode);
    place_fill(disk, &place, *number, inode_type(&inode));
    return ERR_NONE;
}

Status disk_symlink(Disk *disk, DiskName name, const char *target,
                    size_t length, uint64_t *number)
{
    DiskInode inode = {
        .mode = DISK_TYPE_SYMLINK | 0777,
        .links = 1,
        .size = length,
    };
    Place place;

    if (length == 0) {
        return ERR_NOT_FOUND;
    }
    if (length > DISK_MAX_TARGET) {
        return ERR_NAME_TOO_LONG;
    }
    if (memchr(target, '\0', length)) {
        return ERR_BAD_ARGUMENT;
    }
    TRY(place_find_free(disk, name, 1 + inode_target_pieces(length), &place));
    TRY(inode_check_number(disk));
    *number = inode_add(disk, inode);
    inode_add_target(disk, *number, target, length);
    place_fill(disk, &place, *number, DISK_TYPE_SYMLINK);
    return ERR_NONE;
}

Status disk_link(Disk *disk, DiskName name, uint64_t number)
{
    DiskInode inode;
    Place place;

    TRY(disk_stat(disk, number, &inode));
    TRY(place_find_free(disk, name, 0, &place));
    if (inode_is_directory(&inode)) {
        return ERR_NOT_PERMITTED;
    }
    if (inode.links == 0) {
        return ERR_NOT_FOUND;
    }
    if (inode.links == UINT32_MAX) {
        return ERR_TOO_MANY_LINKS;
    }
    place_fill(disk, &place, number, inode_type(&inode));
    inode.links++;
    inode.changed = disk_now(disk);
    *inode_edit(disk, number) = inode;
    return ERR_NONE;
}

/* Whether an entry may give way to something of this type, or to its removal */
static Status place_check_removal(Disk *disk, const Place *place,
                                  bool as_directory)
{
    DiskInode inode;

    if (place->type != DISK_TYPE_DIRECTORY) {
        return as_directory ? ERR_NOT_DIRECTORY : ERR_NONE;
    }
    if (!as_directory) {
        return ERR_IS_DIRECTORY;
    }
    TRY(disk_stat(disk, place->inode, &inode));
    return inode.size == 0 ? ERR_NONE : ERR_NOT_EMPTY;
}

Status disk_unlink(Disk *disk, DiskName name, uint64_t *orphan)
{
    Place place;

    TRY(place_find_existing(disk, name, &place));
    TRY(place_check_removal(disk, &place, false));
    *orphan = place_unlink(disk, &place);
    return ERR_NONE;
}

Status disk_rmdir(Disk *disk, DiskName name, uint64_t *orphan)
{
    Place place;

    TRY(place_find_existing(disk, name, &place));
    if (name_is_dots(name)) {
        return name.length == 1 ? ERR_BAD_ARGUMENT : ERR_NOT_EMPTY;
    }
    TRY(place_check_removal(disk, &place, true));
    *orphan = place_unlink(disk, &place);
    return ERR_NONE;
}

/* Whether a place holds `directory`, or one of its ancestors */
static bool place_is_above(Disk *disk, const Place *place, uint64_t directory)
{
    DiskInode inode;

    if (place->type != DISK_TYPE_DIRECTORY) {
        return false;
    }
    while (directory != place->inode && directory != DISK_ROOT &&
           disk_stat(disk, directory, &inode) == ERR_NONE) {
        directory = inode.parent;
    }
    return directory == place->inode;
}

/* Whether something of this type can have the name, in place of what has it */
static Status place_check_filling(Disk *disk, const Place *place, uint32_t type)
{
    if (place->inode) {
        TRY(place_check_removal(disk, place, type == DISK_TYPE_DIRECTORY));
    }
    return !place->crowded && tree_has_room(&disk->tree, 1) ? ERR_NONE
                                                            : ERR_NO_SPACE;
}

static Status rename_check(Disk *disk, const Place *from, const Place *to)
{
    if (place_is_above(disk, from, to->name.directory)) {
        return ERR_BAD_ARGUMENT;
    }
    if (place_is_above(disk, to, from->name.directory)) {
        return ERR_NOT_EMPTY;
    }
    return place_check_filling(disk, to, from->type);
}

Status disk_rename(Disk *disk, DiskName from, DiskName to, uint64_t *orphan)
{
    Place source;
    Place target;

    TRY(place_find_existing(disk, from, &source));
    TRY(place_find(disk, to, &target));
    if (name_is_dots(from) || name_is_dots(to)) {
        return ERR_IN_USE;
    }
    if (source.inode == target.inode) {
        *orphan = 0;
        return ERR_NONE;
    }
    TRY(rename_check(disk, &source, &target));

    *orphan = target.inode ? place_unlink(disk, &target) : 0;
    place_fill(disk, &target, source.inode, source.type);
    place_vacate(disk, &source);

    DiskInode *inode = inode_edit(disk, source.inode);

    if (inode_is_directory(inode)) {
        inode->parent = to.directory;
    }
    inode->changed = disk_now(disk);
    return ERR_NONE;
}

Status disk_create_orphan(Disk *disk, uint32_t permissions, uint64_t *number)
{
    if (space_available(&disk->space) == 0 || !tree_has_room(&disk->tree, 1)) {
        return ERR_NO_SPACE;
    }
    TRY(inode_check_number(disk));
    *number =
        inode_add(disk, (DiskInode){ .mode = DISK_TYPE_FILE | permissions });
    disk->orphans++;
    return ERR_NONE;
}

Status disk_adopt(Disk *disk, uint64_t number, DiskName name, uint64_t *orphan)
{
    Place target;

    TRY(place_find(disk, name, &target));
    TRY(place_check_filling(disk, &target, DISK_TYPE_FILE));

    *orphan = target.inode ? place_unlink(disk, &target) : 0;
    place_fill(disk, &target, number, DISK_TYPE_FILE);

    DiskInode *inode = inode_edit(disk, number);

    inode->links = 1;
    inode->changed = disk_now(disk);
    disk->orphans--;
    return ERR_NONE;
}

static void listing_fill(DiskListing *listing, uint64_t cookie, uint64_t inode,
                         uint32_t type, const char *name, size_t length)
{
    listing->inode = inode;
    listing->next = cookie + 1;
    listing->type = type;
    listing->length = length;
    memcpy(listing->name, name, length);
    listing->name[length] = '\0';
}

Status disk_list(Disk *disk, uint64_t directory, uint64_t cookie,
                 DiskListing *entry)
{
    uint64_t index = cookie - COOKIE_FIRST_ENTRY;
    DiskInode inode;
    Item item;

    if (index <= KEY_MAX_INDEX &&
        tree_next(&disk->tree, key_make(directory, DISK_ITEM_ENTRY, index),
                  &item)) {
        const DiskEntry *found = item.value;

        listing_fill(entry, COOKIE_FIRST_ENTRY + key_index(item.key),
                     found->inode, (uint32_t)found->type << DISK_TYPE_SHIFT,
                     found->name, item.size - NAME_OFFSET);
        return ERR_NONE;
    }
    TRY(disk_stat(disk, directory, &inode));
    if (!inode_is_directory(&inode)) {
        return ERR_NOT_DIRECTORY;
    }
    if (cookie >= COOKIE_FIRST_ENTRY || inode.links == 0) {
        return ERR_END_OF_LIST;
    }
    listing_fill(entry, cookie, cookie == COOKIE_DOT ? directory : inode.parent,
                 DISK_TYPE_DIRECTORY, "..", cookie == COOKIE_DOT ? 1 : 2);
    return ERR_NONE;
}

Status disk_find_entry(Disk *disk, uint64_t directory, DiskListing *entry)
{
    const Sighting *set = disk->sightings[directory % SIGHTING_SETS];
    uint64_t guess = set[set[0].directory != directory].index;
    DiskInode inode;

    TRY(disk_stat(disk, directory, &inode));

    Status status =
        disk_list(disk, inode.parent, COOKIE_FIRST_ENTRY + guess, entry);

    if (status != ERR_NONE || entry->inode != directory) {
        entry->next = COOKIE_FIRST_ENTRY;
        do {
            status = disk_list(disk, inode.parent, entry->next, entry);
        } while (status == ERR_NONE && entry->inode != directory);
    }
    if (status != ERR_NONE) {
        return ERR_NOT_FOUND;
    }
    sighting_note(
        disk, (Sighting){ directory, entry->next - 1 - COOKIE_FIRST_ENTRY });
    return ERR_NONE;
}
