/*
 * The disk files that the file server begins with
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_TREE_H
#define TESTS_FUZZ_SERVERS_TREE_H

#include <stdbool.h>
#include <stdint.h>

/* The file "a" has so many of these, then a hole, and then as many again. */
#define TREE_BYTE 'd'
#define TREE_RUN 5000

typedef struct Tree {
    void *bytes;
    uint64_t size;
} Tree;

/* Only the root volume has anything in it: the same in "/" and in "/jail". */
Tree tree_make(uint64_t capacity, bool is_root);

#endif
