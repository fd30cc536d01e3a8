/*
 * The boot module "manifest": what init starts, and what it gives each program
 *
 * tools/skerry/description/manifest.py writes it. A Manifest is followed by the
 * programs' arguments, each with a zero. The executable of program NAME is the
 * module "program/NAME".
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_MANIFEST_H
#define ABI_MANIFEST_H

#include "abi/host.h"
#include "abi/start.h"

#define MANIFEST_MAGIC 0x31307473666e614dULL /* "Manfst01" */
#define MANIFEST_MAX_PROGRAMS 24
#define MANIFEST_MAX_ARGUMENTS 256 /* of one program, with its name */
#define MANIFEST_MAX_SIZE 0x100000

/* With a colon, so that it takes no name from a service */
#define GRANT_SNAPSHOTS "host:snapshots"

/* Send gates to the host port. X(grant's name, channels, credits) */
#define MANIFEST_HOST_GATES(X)                         \
    X("stdin", 1U << HOST_STDIN, 2)                    \
    X("stdout", 1U << HOST_STDOUT, 2)                  \
    X("stderr", 1U << HOST_STDERR, 2)                  \
    X("disks", 1U << HOST_DISK0 | 1U << HOST_DISK1, 1) \
    X(GRANT_SNAPSHOTS, 1U << HOST_SNAPSHOTS, 1)

/* Boot modules that can be granted. X(name of the module and of the grant) */
#define MANIFEST_MODULES(X) X("root") X("home")

typedef enum ManifestQuota {
    QUOTA_SHARED,  /* init's own */
    QUOTA_FIXED,   /* `resources`, but `percent` of the memory unless zero */
    QUOTA_PERCENT, /* of what init has left at that point */
} ManifestQuota;

/* With this bit, the objects or VPEs of a fixed quota are a percentage too. */
#define MANIFEST_PERCENT (UINT64_C(1) << 63)

/* Strings end in a zero, and may be empty. Sets have one bit for each. */
typedef struct ManifestProgram {
    char name[VPE_NAME_SIZE];
    char service[GRANT_NAME_SIZE]; /* that it serves */
    char placement[PE_NAME_SIZE];  /* a kind or a group of PEs */
    uint32_t uses;                 /* the programs whose services it may open */
    uint32_t host_gates;
    uint32_t modules;
    uint32_t argument_count;
    uint32_t quota;
    uint16_t percent;
    uint8_t has_priority; /* else init chooses */
    uint8_t priority;
    Resources resources;
} ManifestProgram;
_Static_assert(sizeof(ManifestProgram) == 152,
               "ManifestProgram has no padding");

/* Programs start in order. The machine ends with the last, the main program. */
typedef struct Manifest {
    uint64_t magic;
    uint64_t program_count;
    ManifestProgram programs[MANIFEST_MAX_PROGRAMS];
    uint32_t restarted; /* the servers that start again when they end */
    uint32_t killers;   /* the programs that are granted INIT_SERVICE */
} Manifest;

#endif
