/*
 * Pipes (thesis 4.5)
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef SKERRY_PIPE_H
#define SKERRY_PIPE_H

#include "skerry/file.h"

/*
 * Makes a pipe and a descriptor for each end. `flags` may hold OPEN_NONBLOCK
 * and OPEN_CLOSE_ON_EXEC. The pipe lasts while anybody holds an end.
 * ERR_NO_SERVICE if the program was neither granted "pipes" nor inherited it.
 */
Status pipe_create(unsigned flags, int *reader, int *writer);

#endif
