/*
 * Finding accelerators, and running stream accelerators (thesis 6.6.3)
 *
 * An accelerator is a VPE, or a process, like any other: create it with the
 * placement found here, load it with accelerator_load, start it and wait for
 * it. skerry/offload.h is for request accelerators.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_ACCELERATOR_H
#define SKERRY_ACCELERATOR_H

#include "abi/accelerator.h"
#include "skerry/vpe.h"

/*
 * Finds the board's group of that name, for which the caller's quota needs
 * RIGHT_INSPECT. Fails with ERR_NO_ACCELERATOR or ERR_WRONG_ACCELERATOR.
 */
Status accelerator_find(const char *name, PeKind kind, Placement *placement);

#define DESCRIPTION_MAX_SIZE 8192

/*
 * The name of a group of the board, and options for its logic. To make one
 * without a file, clear it, set the name and use accelerator_add_option.
 */
typedef struct AcceleratorDescription {
    char name[2 * PE_NAME_SIZE];
    size_t options_size;
    char options[STREAM_OPTIONS_SIZE];
} AcceleratorDescription;

/*
 * Reads a description file: "@=", a name, and options, with white space between
 * them. A word that starts with "#" begins a comment, up to the end of its
 * line. A file that does not start with "@=" gives ERR_NOT_EXECUTABLE.
 */
Status accelerator_describe(const char *path,
                            AcceleratorDescription *description);

/* Fails with ERR_ARGUMENTS_TOO_LONG, or for an empty one ERR_BAD_ARGUMENT. */
Status accelerator_add_option(AcceleratorDescription *description,
                              const char *option);

/* In place of a descriptor */
#define STREAM_CLOSED (-1) /* for the errors only */
#define STREAM_LINKED (-2) /* see process_link */
/* For both input and output; see AssistRequest */
#define STREAM_ASSISTED (-3)

/*
 * Gives a new VPE on a stream accelerator its options, and three of the
 * caller's descriptors for its input, output and errors. It shares those as a
 * child would. Of the devices, it cannot read the random ones
 * (ERR_NOT_SUPPORTED).
 */
Status accelerator_load(Vpe *vpe, const AcceleratorDescription *description,
                        const int streams[STREAM_PORTS]);

#endif
