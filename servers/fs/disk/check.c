/*
 * Verifying a disk file's checksum, its tree and its bitmaps
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/fs/disk/checker.h"
#include "servers/fs/disk/format.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORD sizeof(uint64_t)

/* A node whose items are being visited, and the key that they stay below */
typedef struct Visit {
    const DiskNode *node;
    unsigned next;
    DiskKey limit;
} Visit;

void checker_fail(Checker *checker, const char *format, ...)
{
    DiskReport *report = &checker->report;
    int used = snprintf(report->text, sizeof(report->text), "damaged: ");
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(report->text + used, sizeof(report->text) - used, format,
              arguments);
    va_end(arguments);
    report->verdict = DISK_DAMAGED;
}

bool checker_out_of_memory(Checker *checker)
{
    checker->report = (DiskReport){ DISK_UNCHECKED, "no memory to check it" };
    return false;
}

bool check_is_zero(const void *bytes, size_t size)
{
    static const uint8_t zeros[DISK_BLOCK_SIZE];

    return memcmp(bytes, zeros, size) == 0;
}

static bool block_is_fixed(uint64_t block)
{
    return block == 0 || block == disk_bitmap_block(block / DISK_GROUP_BLOCKS);
}

static bool block_is_claimed(const Checker *checker, uint64_t block)
{
    return checker->claimed[block / 8] >> block % 8 & 1;
}

bool checker_claim(Checker *checker, DiskExtent blocks)
{
    REQUIRE(checker,
            range_fits(blocks.start, blocks.count, checker->superblock->length),
            "the blocks from %" PRIu64 " on end outside the file",
            blocks.start);
    for (uint64_t block = blocks.start; block < blocks.start + blocks.count;
         block++) {
        REQUIRE(checker,
                !block_is_fixed(block) && !block_is_claimed(checker, block),
                "block %" PRIu64 " is used twice", block);
        checker->claimed[block / 8] |= 1U << block % 8;
    }
    return true;
}

static uint64_t file_checksum(const Checker *checker)
{
    union {
        DiskSuperblock superblock;
        uint64_t words[DISK_BLOCK_SIZE / WORD];
    } first;

    memcpy(&first, checker->bytes, sizeof(first));
    first.superblock.checksum = 0;
    return format_checksum(0, first.words, 1) +
           format_checksum(1, checker_block(checker, 1),
                           checker->superblock->length - 1);
}

static bool check_envelope(Checker *checker, uint64_t size)
{
    const DiskSuperblock *superblock = checker->superblock;

    if (size < sizeof(superblock->magic) ||
        memcmp(checker->bytes, DISK_MAGIC, sizeof(superblock->magic)) != 0) {
        checker->report = (DiskReport){ DISK_FOREIGN, "not a Skerry disk" };
        return false;
    }
    REQUIRE(checker, size >= sizeof(*superblock),
            "it ends within the superblock");

    Status status = format_check_superblock(superblock);

    if (status == ERR_NEWER_FORMAT) {
        checker->report.verdict = DISK_NEWER;
        snprintf(checker->report.text, sizeof(checker->report.text),
                 "written by a newer Skerry: its format is version "
                 "%" PRIu32 ", and this one reads up to %d",
                 superblock->version, DISK_VERSION);
        return false;
    }
    REQUIRE(checker, status == ERR_NONE, "the superblock contradicts itself");
    REQUIRE(checker, size == superblock->length * DISK_BLOCK_SIZE,
            "it has %" PRIu64 " bytes, but should have %" PRIu64, size,
            superblock->length * DISK_BLOCK_SIZE);
    REQUIRE(checker, file_checksum(checker) == superblock->checksum,
            "the checksum does not match");
    REQUIRE(
        checker,
        check_is_zero(superblock + 1, DISK_BLOCK_SIZE - sizeof(*superblock)),
        "the superblock has unknown fields");
    return true;
}

/* Whether the items lie within the node, and apart from each other */
static bool node_is_laid_out(const DiskNode *node)
{
    bool covered[DISK_BLOCK_SIZE / WORD] = { false };
    size_t load = 0;

    if (node->heap > DISK_BLOCK_SIZE || node->heap % WORD != 0 ||
        node->heap < sizeof(*node) + node->count * sizeof(DiskSlot)) {
        return false;
    }
    for (unsigned index = 0; index < node->count; index++) {
        DiskSlot slot = node->slots[index];
        size_t end = slot.offset + item_span(slot.size);

        if (slot.offset < node->heap || slot.offset % WORD != 0 ||
            slot.size > DISK_MAX_VALUE || end > DISK_BLOCK_SIZE ||
            (node->level > 0 && slot.size != WORD)) {
            return false;
        }
        for (size_t word = slot.offset / WORD; word < end / WORD; word++) {
            if (covered[word]) {
                return false;
            }
            covered[word] = true;
        }
        load += item_load(slot.size);
    }
    return load == node->load;
}

static bool node_is_sorted(const DiskNode *node, DiskKey first, DiskKey limit)
{
    for (unsigned index = node->count; index > 0; index--) {
        DiskKey key = node_item(node, index - 1).key;

        if (!key_is_below(key, limit)) {
            return false;
        }
        limit = key;
    }
    return node->level > 0 ? node->count > 0 && key_equals(limit, first)
                           : !key_is_below(limit, first);
}

static bool visit_begin(Checker *checker, uint64_t block, DiskKey first,
                        DiskKey limit, Visit *visit)
{
    if (!checker_claim(checker, (DiskExtent){ block, 1 })) {
        return false;
    }
    *visit = (Visit){ .node = checker_block(checker, block), .limit = limit };
    REQUIRE(checker,
            visit->node->level < DISK_MAX_LEVELS &&
                node_is_laid_out(visit->node),
            "node %" PRIu64 " is malformed", block);
    REQUIRE(checker, node_is_sorted(visit->node, first, limit),
            "node %" PRIu64 " is out of order", block);
    return true;
}

static bool visit_child(Checker *checker, const Visit *parent, Visit *child)
{
    const DiskNode *node = parent->node;
    uint64_t block = node_child(node, parent->next);
    DiskKey limit = parent->next + 1 < node->count
                        ? node_item(node, parent->next + 1).key
                        : parent->limit;

    if (!visit_begin(checker, block, node_item(node, parent->next).key, limit,
                     child)) {
        return false;
    }
    REQUIRE(checker, child->node->level + 1 == node->level,
            "node %" PRIu64 " is on the wrong level", block);
    return true;
}

static bool check_tree(Checker *checker)
{
    Visit stack[DISK_MAX_LEVELS];
    unsigned depth = 1;
    bool sound =
        visit_begin(checker, checker->superblock->tree, (DiskKey){ 0, 0 },
                    (DiskKey){ UINT64_MAX, UINT64_MAX }, &stack[0]);

    while (sound && depth > 0) {
        Visit *visit = &stack[depth - 1];

        if (visit->next == visit->node->count) {
            depth--;
        } else if (visit->node->level == 0) {
            sound = check_item(checker, node_item(visit->node, visit->next));
        } else {
            sound = visit_child(checker, visit, &stack[depth++]);
        }
        visit->next++;
    }
    return sound;
}

static bool check_space(Checker *checker)
{
    uint64_t length = checker->superblock->length;
    uint64_t used = 0;

    for (uint64_t group = 0; disk_bitmap_block(group) < length; group++) {
        REQUIRE(checker,
                memcmp(checker_block(checker, disk_bitmap_block(group)),
                       checker->claimed + group * DISK_BLOCK_SIZE,
                       DISK_BLOCK_SIZE) == 0,
                "the bitmap of group %" PRIu64 " is wrong", group);
    }
    for (uint64_t block = 0; block < length; block++) {
        if (block_is_claimed(checker, block)) {
            used++;
        } else if (!block_is_fixed(block)) {
            REQUIRE(
                checker,
                check_is_zero(checker_block(checker, block), DISK_BLOCK_SIZE),
                "free block %" PRIu64 " holds data", block);
        }
    }
    REQUIRE(checker, used == checker->superblock->used,
            "the count of used blocks is wrong");
    REQUIRE(checker, block_is_claimed(checker, length - 1),
            "the last block is not in use");
    return true;
}

static bool check_structure(Checker *checker)
{
    uint64_t bits = align_up(checker->superblock->length, DISK_GROUP_BLOCKS);

    checker->claimed = calloc(bits / 8, 1);
    if (!checker->claimed) {
        return checker_out_of_memory(checker);
    }
    return check_tree(checker) && check_relations(checker) &&
           check_space(checker);
}

DiskReport disk_check(const void *bytes, uint64_t size)
{
    Checker checker = { .bytes = bytes, .superblock = bytes };

    if (check_envelope(&checker, size) && check_structure(&checker)) {
        checker.report = (DiskReport){ DISK_SOUND, "sound" };
    }
    free(checker.claimed);
    free(checker.inodes);
    free(checker.entries);
    return checker.report;
}
