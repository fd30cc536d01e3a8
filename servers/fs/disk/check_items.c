/*
 * Verifying a disk file's inodes, entries, extents and targets
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/checker.h"
#include "servers/fs/disk/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE_OF(checker, number, condition, fault) \
    REQUIRE(checker, condition, "inode %" PRIu64 " " fault, (uint64_t)(number))

static uint32_t type_of(const CheckedInode *checked)
{
    return checked->inode->mode & DISK_TYPE_MASK;
}

/* Makes room for one more element, by doubling. NULL leaves it as it was. */
static void *array_grow(void *array, uint64_t count, size_t element_size)
{
    bool full = (count & (count - 1)) == 0;

    return full ? realloc(array, max_u64(2 * count, 1) * element_size) : array;
}

static bool check_inode(Checker *checker, Item item)
{
    uint64_t number = item.key.inode;
    const DiskInode *inode = item.value;

    REQUIRE_OF(checker, number,
               number >= DISK_ROOT && number < checker->superblock->next_inode,
               "has a number that was never given out");
    REQUIRE_OF(checker, number,
               key_index(item.key) == 0 && item.size == sizeof(*inode) &&
                   format_is_mode(inode->mode) &&
                   inode->size <= DISK_MAX_FILE_SIZE,
               "is malformed");

    CheckedInode *inodes =
        array_grow(checker->inodes, checker->inode_count, sizeof(*inodes));

    if (!inodes) {
        return checker_out_of_memory(checker);
    }
    checker->inodes = inodes;
    inodes[checker->inode_count++] =
        (CheckedInode){ .number = number, .inode = inode };
    return true;
}

static bool entry_is_well_formed(Item item)
{
    if (item.size <= NAME_OFFSET) {
        return false;
    }

    const char *name = (const char *)item.value + NAME_OFFSET;
    size_t length = item.size - NAME_OFFSET;

    return format_check_name(name, length) == ERR_NONE &&
           !format_is_dot_or_dot_dot(name, length) &&
           format_name_index(name, length) >> DISK_SERIAL_BITS ==
               key_index(item.key) >> DISK_SERIAL_BITS;
}

/* Equal names have equal hashes, so a twin is among the latest entries. */
static bool entry_has_twin(const Checker *checker, Item item)
{
    for (uint64_t index = checker->entry_count; index > 0; index--) {
        const Item *other = &checker->entries[index - 1];

        if (other->key.inode != item.key.inode ||
            (other->key.position ^ item.key.position) >> DISK_SERIAL_BITS) {
            break;
        }
        if (other->size == item.size &&
            memcmp((const char *)other->value + NAME_OFFSET,
                   (const char *)item.value + NAME_OFFSET,
                   item.size - NAME_OFFSET) == 0) {
            return true;
        }
    }
    return false;
}

static bool check_entry(Checker *checker, CheckedInode *owner, Item item)
{
    const DiskEntry *entry = item.value;

    REQUIRE_OF(checker, owner->number, entry_is_well_formed(item),
               "has a malformed entry");
    REQUIRE_OF(checker, owner->number, !entry_has_twin(checker, item),
               "has two entries of one name");

    Item *entries =
        array_grow(checker->entries, checker->entry_count, sizeof(*entries));

    if (!entries) {
        return checker_out_of_memory(checker);
    }
    checker->entries = entries;
    entries[checker->entry_count++] = item;
    owner->content++;
    owner->subdirectories +=
        entry->type == DISK_TYPE_DIRECTORY >> DISK_TYPE_SHIFT;
    return true;
}

static bool check_extent(Checker *checker, CheckedInode *owner, Item item)
{
    const DiskExtent *extent = item.value;
    uint64_t first = key_index(item.key);
    uint64_t size = owner->inode->size;
    uint64_t blocks = align_up(size, DISK_BLOCK_SIZE) / DISK_BLOCK_SIZE;

    REQUIRE_OF(checker, owner->number,
               item.size == sizeof(*extent) && extent->count > 0 &&
                   first >= owner->end &&
                   range_fits(first, extent->count, blocks),
               "has a malformed extent");
    if (!checker_claim(checker, *extent)) {
        return false;
    }
    owner->content += extent->count;
    owner->end = first + extent->count;
    if (owner->end == blocks) {
        const char *last =
            checker_block(checker, extent->start + extent->count - 1);
        size_t tail = blocks * DISK_BLOCK_SIZE - size;

        REQUIRE_OF(checker, owner->number,
                   check_is_zero(last + DISK_BLOCK_SIZE - tail, tail),
                   "has data past its end");
    }
    return true;
}

static bool check_target(Checker *checker, CheckedInode *owner, Item item)
{
    REQUIRE_OF(checker, owner->number,
               owner->content % DISK_MAX_VALUE == 0 &&
                   owner->content / DISK_MAX_VALUE == key_index(item.key) &&
                   item.size > 0 && !memchr(item.value, '\0', item.size),
               "has a malformed target");
    owner->content += item.size;
    return true;
}

bool check_item(Checker *checker, Item item)
{
    uint64_t kind = key_kind(item.key);
    uint64_t count = checker->inode_count;

    if (kind == DISK_ITEM_INODE) {
        return check_inode(checker, item);
    }
    REQUIRE_OF(checker, item.key.inode,
               count > 0 && checker->inodes[count - 1].number == item.key.inode,
               "has content but does not exist");

    CheckedInode *owner = &checker->inodes[count - 1];

    if (kind == DISK_ITEM_ENTRY && type_of(owner) == DISK_TYPE_DIRECTORY) {
        return check_entry(checker, owner, item);
    }
    if (kind == DISK_ITEM_EXTENT && type_of(owner) == DISK_TYPE_FILE) {
        return check_extent(checker, owner, item);
    }
    REQUIRE_OF(checker, owner->number,
               kind == DISK_ITEM_TARGET && type_of(owner) == DISK_TYPE_SYMLINK,
               "has content of the wrong kind");
    return check_target(checker, owner, item);
}

static int compare_number(const void *key, const void *element)
{
    uint64_t number = *(const uint64_t *)key;
    const CheckedInode *checked = element;

    return (number > checked->number) - (number < checked->number);
}

static CheckedInode *find_inode(const Checker *checker, uint64_t number)
{
    return bsearch(&number, checker->inodes, checker->inode_count,
                   sizeof(CheckedInode), compare_number);
}

static bool check_reference(Checker *checker, Item item)
{
    const DiskEntry *entry = item.value;
    CheckedInode *named = find_inode(checker, entry->inode);

    REQUIRE_OF(checker, item.key.inode,
               named && entry->type == type_of(named) >> DISK_TYPE_SHIFT,
               "has an entry that matches no inode");
    REQUIRE_OF(checker, named->number,
               type_of(named) != DISK_TYPE_DIRECTORY ||
                   named->inode->parent == item.key.inode,
               "has the wrong parent");
    named->names++;
    return true;
}

static bool content_adds_up(const CheckedInode *checked)
{
    const DiskInode *inode = checked->inode;

    if (type_of(checked) == DISK_TYPE_FILE) {
        return inode->blocks == checked->content;
    }
    if (type_of(checked) == DISK_TYPE_SYMLINK &&
        (inode->size == 0 || inode->size > DISK_MAX_TARGET)) {
        return false;
    }
    return inode->size == checked->content && inode->blocks == 0;
}

static bool links_add_up(const CheckedInode *checked)
{
    uint64_t links = checked->inode->links;

    if (type_of(checked) != DISK_TYPE_DIRECTORY) {
        return links == checked->names;
    }
    if (links == 0) {
        return checked->names == 0 && checked->content == 0 &&
               checked->number != DISK_ROOT;
    }
    return links == 2 + checked->subdirectories &&
           checked->names == (checked->number != DISK_ROOT);
}

/*
 * Every parent is known to exist by now. A walk ends where an earlier one has
 * been, so that all of them together take one step for each directory.
 */
static bool reaches_root(const Checker *checker, CheckedInode *directory)
{
    uint64_t walk = directory->number;

    while (directory->walk == 0) {
        directory->walk = walk;
        directory = find_inode(checker, directory->inode->parent);
    }
    return directory->walk != walk || directory->number == DISK_ROOT;
}

static bool check_counts(Checker *checker)
{
    uint64_t orphans = 0;

    for (uint64_t index = 0; index < checker->inode_count; index++) {
        const CheckedInode *checked = &checker->inodes[index];

        REQUIRE_OF(checker, checked->number, content_adds_up(checked),
                   "has the wrong size");
        REQUIRE_OF(checker, checked->number, links_add_up(checked),
                   "has the wrong number of links");
        orphans += checked->inode->links == 0;
    }
    REQUIRE(checker,
            checker->inode_count == checker->superblock->inodes &&
                orphans == checker->superblock->orphans,
            "the count of inodes is wrong");
    return true;
}

bool check_relations(Checker *checker)
{
    CheckedInode *inodes = checker->inodes;

    REQUIRE(checker,
            checker->inode_count > 0 && inodes->number == DISK_ROOT &&
                type_of(inodes) == DISK_TYPE_DIRECTORY &&
                inodes->inode->parent == DISK_ROOT,
            "there is no root directory");
    for (uint64_t index = 0; index < checker->entry_count; index++) {
        if (!check_reference(checker, checker->entries[index])) {
            return false;
        }
    }
    if (!check_counts(checker)) {
        return false;
    }
    for (uint64_t index = 0; index < checker->inode_count; index++) {
        CheckedInode *checked = &inodes[index];

        REQUIRE_OF(checker, checked->number,
                   type_of(checked) != DISK_TYPE_DIRECTORY ||
                       checked->inode->links == 0 ||
                       reaches_root(checker, checked),
                   "is cut off from the root");
    }
    return true;
}
