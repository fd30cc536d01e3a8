/*
 * What a program is told of its files and mounts: bequeath.c writes it, and
 * inherit.c reads it
 *
 * Parent and child may have different versions of the library, so the layout
 * must stay as it is.
 *
 * SPDX-License-Identifier: MIT
 */
#ifndef LIB_FILE_RECORD_H
#define LIB_FILE_RECORD_H

#include "abi/start.h"
#include "userland/lib/file/internal.h"

#define DEFAULT_UMASK 022

/* Stands for the working directory where a descriptor is expected */
#define WORKING_DIRECTORY FILE_MAX_DESCRIPTORS

/* Sessions are named by their first selector in the child; zero is none. */

typedef struct MountRecord {
    Selector session;
    Mount mount;
} MountRecord;

typedef struct FileRecord {
    Selector session;
    uint16_t fd;
    uint16_t original; /* the first `fd` with this file */
    FileIdentity identity;
} FileRecord;

typedef struct Record {
    Selector pipes;
    Selector terminal;
    uint32_t umask;
    uint16_t mount_count;
    uint16_t file_count;
    MountRecord mounts[VFS_MAX_MOUNTS];
    FileRecord files[FILE_MAX_DESCRIPTORS + 1];
} Record;
_Static_assert(sizeof(Record) <= START_FILES_SIZE, "the StartInfo has room");

#endif
