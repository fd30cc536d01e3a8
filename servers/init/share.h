/*
 * One copy of the library's code for init, the servers and the shell
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef INIT_SHARE_H
#define INIT_SHARE_H

#include "skerry/vpe.h"

/*
 * If the program that is loaded has the very same library as init, at the same
 * place, init's frames replace its copy, read-only. Both need a paged core.
 */
Status share_library(Vpe *vpe);

#endif
