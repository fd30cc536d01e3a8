/*
 * What the machine tells the kernel, and the kernel tells init
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_BOOT_H
#define ABI_BOOT_H

#include <stdint.h>

#define BOOT_MAGIC 0x3130797272656b53ULL /* "Skerry01" */

#define BOOT_MAX_PES 255
#define BOOT_MAX_MODULES 64
#define BOOT_MAX_DRAM (64ULL << 30)

/* Names end in a zero, which counts. */
#define PE_NAME_SIZE 24
#define MODULE_NAME_SIZE 48

/* X(NAME, number, its name for users) */
#define PE_KINDS(X)              \
    X(SPM, 0, "spm")             \
    X(HOST_PORT, 1, "host-port") \
    X(PAGED, 2, "paged")         \
    X(STREAM, 3, "stream")       \
    X(REQUEST, 4, "request")     \
    X(STACK, 5, "stack")

#define PE_KIND_ENUMERATOR(NAME, number, text) PE_##NAME = (number),
typedef enum PeKind {
    PE_KINDS(PE_KIND_ENUMERATOR)
} PeKind;

/* A set of kinds has one bit for each. These run x86-64 programs. */
#define PE_KINDS_X86 (1U << PE_SPM | 1U << PE_PAGED)

/* These run no software. Each is known by the name of its group. */
#define PE_KINDS_ACCELERATOR (1U << PE_STREAM | 1U << PE_REQUEST)

/* These have no helper, and get their three streams by a StreamSetup. */
#define PE_KINDS_WITH_PORTS (1U << PE_STREAM | 1U << PE_STACK)

/* These have virtual memory in the DRAM, and no scratchpad. */
#define PE_KINDS_PAGED (1U << PE_PAGED | 1U << PE_REQUEST)

#define PE_KIND_NAME_CASE(NAME, number, text) \
    case PE_##NAME:                           \
        return text;

static inline const char *pe_kind_name(PeKind kind)
{
    switch (kind) {
        PE_KINDS(PE_KIND_NAME_CASE)
    }
    return "unknown";
}

/* The shape of an accelerator's DTU, and of a stack core's */
#define ACCELERATOR_ENDPOINTS 16
#define ACCELERATOR_HEADERS 64

typedef struct PeDescription {
    char name[PE_NAME_SIZE]; /* of its group */
    /* The scratchpad; on a paged core, what a VPE with no pager is given */
    uint64_t memory;
    uint16_t kind;
    uint16_t group; /* PEs that the board declares together, and are alike */
    uint16_t endpoints;
    uint16_t headers;
} PeDescription;
_Static_assert(sizeof(PeDescription) == 40, "PeDescription has no padding");

/* A file that the machine has put into DRAM, with zeros after it */
typedef struct BootModule {
    char name[MODULE_NAME_SIZE];
    uint64_t address;
    uint64_t size; /* whole pages */
    uint64_t file_size;
} BootModule;
_Static_assert(sizeof(BootModule) == 72, "BootModule has no padding");

/*
 * The kernel's command line is words of the form name=number, with spaces
 * between them. X(name, default, lowest, highest, meaning)
 */
/* clang-format off */
#define KERNEL_SETTINGS(X) \
    X(slice, 1000000, 10000, 1000000000, "The time slice, in nanoseconds.") \
    X(idle_delay, 20000, 1, 1000000000, \
      "How long a program that sleeps keeps a PE that others want.") \
    X(vpes, 1024, 2, 1024, "The most VPEs at a time.") \
    X(swap, 0, 0, 0x1000000000, \
      "The bytes at the end of the DRAM that keep suspended scratchpads.") \
    X(stream_swap, 0, 0, 0x1000000000, \
      "How many of those are for stream accelerators and stack cores.") \
    X(check, 0, 0, 1000000000, \
      "After how many steps the kernel checks its invariants; 0 for never.")
/* clang-format on */

/*
 * A shared quota may take so many of a group's places in the swap area for each
 * one that it leaves. Whoever sizes that area has to allow for those.
 */
#define SWAP_PLACES_RATIO 16

#define BOOT_COMMAND_LINE_SIZE 256

/*
 * PE n is element n of the interconnect, and the DRAM comes after the last.
 * The kernel runs on PE 0. It needs the modules "helper" and "init".
 */
typedef struct BootInfo {
    uint64_t magic;
    uint64_t dram_size;
    uint32_t pe_count;
    uint32_t module_count;
    PeDescription pes[BOOT_MAX_PES];
    BootModule modules[BOOT_MAX_MODULES];
    char command_line[BOOT_COMMAND_LINE_SIZE];
    uint64_t semaphore_slots;        /* zero if there is no semaphore unit */
    uint8_t banks[BOOT_MAX_PES + 1]; /* how many register banks each PE has */
} BootInfo;

#endif
