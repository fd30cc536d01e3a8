/*
 * The file server with two small volumes, for its own target and the pager's
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_VOLUMES_H
#define TESTS_FUZZ_SERVERS_VOLUMES_H

#include "tests/fuzz/servers/program.h"

void volumes_set_up(void);
void volumes_serve(Selector service, Resources quota);

#endif
