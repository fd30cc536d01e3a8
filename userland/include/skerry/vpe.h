/*
 * Virtual PEs: creating one, giving it what it needs, running a program in it
 *
 * A new VPE holds nothing of its parent's (thesis 3.5.3). Between vpe_create
 * and the start, in any order, give it capabilities, files and mounts
 * (skerry/vfs.h) and one program. It dies with its parent; skerry/process.h has
 * those that do not.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_VPE_H
#define SKERRY_VPE_H

#include "abi/start.h"
#include "skerry/gate.h"

/* Which PEs will do */
typedef struct Placement {
    uint64_t kinds; /* one bit for each PeKind */
    uint64_t group; /* or PE_ANY */
    uint64_t pe;    /* which pins the VPE there, or PE_ANY */
} Placement;

#define PLACEMENT_ANY_CORE ((Placement){ PE_KINDS_X86, PE_ANY, PE_ANY })

/*
 * The kinds of PE that an executable file is for, by its format: a stack core,
 * a stream accelerator, or for any other file the x86 cores.
 */
Status placement_kinds_for(const char *path, uint64_t *kinds);

/*
 * Understands a kind, such as "spm", or else the name of one of the board's
 * groups, for which the caller's quota needs RIGHT_INSPECT. Any other word
 * gives ERR_NO_SUCH_PE.
 */
Status placement_parse(const char *word, Placement *placement);

typedef struct Vpe {
    Selector selector;
    MemoryGate memory; /* its address space */
    bool has_pager;
    VpeInfo info; /* as of its creation, or of vpe_wait */

    /* The library's */
    uint64_t entry;
    size_t selectors_given;
    uint64_t space; /* at the pager; zero until a program is loaded */
    void *waiting_files;
    StartHeader start;
} Vpe;

/*
 * Takes a free PE, or else shares one. If `placement` is NULL that is any core,
 * but a paged one if the caller has a pager. The VPE has the caller's priority.
 * It and all it creates are charged to `quota`, which may be SEL_QUOTA. A long
 * name is cut.
 *
 * On a paged core it gets the caller's pager, and has no memory until a program
 * is loaded. If the caller has none it is flat, and its memory_size is charged
 * to the caller.
 */
Status vpe_create(Vpe *vpe, const char *name, Selector quota,
                  const Placement *placement);

/* Ends the VPE if need be, and releases all that it held. */
void vpe_destroy(Vpe *vpe);

/*
 * Maps whole pages of DRAM into a VPE on a paged core, at once, in place of
 * what was there. They stay until `memory` is revoked. A failure may leave a
 * part.
 */
Status vpe_map(Selector vpe, uint64_t address, const MemoryGate *memory,
               uint64_t offset, uint64_t size, unsigned rights);

/*
 * Makes a new VPE on a paged core flat: creates memory at the free selector
 * `destination`, and maps it like a scratchpad. vpe_create does this itself.
 */
Status vpe_map_flat(Selector vpe, uint64_t memory_size, Selector destination);

/* Copies a capability to the same selector, where a clone expects it. */
Status vpe_delegate(Vpe *vpe, Selector selector, unsigned rights);

/* Copies a capability for the child to find with grant_find. */
Status vpe_grant(Vpe *vpe, const char *name, Selector selector,
                 unsigned rights);

/* Finds selectors in the child, for capabilities from a server. */
Status vpe_allocate_selectors(Vpe *vpe, unsigned count, Selector *first);

/* For the file library: what it will be handed when the child starts */
Status vpe_set_files(Vpe *vpe, const void *data, size_t size);

/*
 * Loads a static x86-64 executable, or the interpreter that a "#!" line names.
 * Both lists end with NULL, and `environment` may be NULL. A program that is
 * refused has left the VPE as it was, so another may be tried. Beside the
 * errors of opening a file, the refusals are PROGRAM_ERRORS in abi/error.h.
 */
Status vpe_load(Vpe *vpe, const char *path, char *const arguments[],
                char *const environment[]);

/* The same for an executable of `size` bytes at the start of some memory */
Status vpe_load_memory(Vpe *vpe, MemoryGate *image, uint64_t size,
                       char *const arguments[], char *const environment[]);

/*
 * Loads a clone of the caller: its code, data, heap and stack, but none of its
 * capabilities, files or requests. The clone calls the function and exits with
 * the result, as by _exit. So flush stdio before cloning, and in the function.
 * A caller with a pager can be cloned only to a paged core (ERR_NOT_PAGED).
 */
typedef int VpeFunction(void *argument);
Status vpe_load_clone(Vpe *vpe, VpeFunction *function, void *argument);

/* Starts what was loaded. */
Status vpe_start(Vpe *vpe);

/* vpe_load and vpe_start */
Status vpe_exec(Vpe *vpe, const char *path, char *const arguments[],
                char *const environment[]);

/* vpe_load_clone and vpe_start */
Status vpe_run(Vpe *vpe, VpeFunction *function, void *argument);

/*
 * Waits until the VPE has ended and all it held is released. Then info.exit
 * says how. To wait for other things too, see skerry/await.h.
 */
Status vpe_wait(Vpe *vpe);

/* Ends a VPE. By convention the code is a Linux signal's number. */
Status vpe_kill(const Vpe *vpe, unsigned signal);

/* The caller's own id, and its creator's; that is zero for init. */
uint32_t vpe_own_id(void);
uint32_t vpe_parent_id(void);

/* End the caller at once: with a code, or as if it were killed by a signal. */
_Noreturn void vpe_exit(int code);
_Noreturn void vpe_exit_by_signal(unsigned signal);

/* A shell's status: the code's low byte, or 128 + the matching signal */
int vpe_exit_status(const VpeExit *exit);

#define VPE_DESCRIPTION_SIZE 160

/*
 * Says in one line, without a newline, how a VPE ended, and returns the buffer:
 * "sort (VPE 9, PE 4): write to unmapped address 0x0 at 0x401b2c".
 */
char *vpe_describe_exit(const VpeInfo *info, char *buffer, size_t size);

#endif
