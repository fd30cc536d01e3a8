/*
 * MUST(call) ends the program, and names the call, unless it gives ERR_NONE
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_E2E_MUST_H
#define TESTS_E2E_MUST_H

#include <err.h>

#include "abi/error.h"

#define MUST(call) must(call, #call)

static inline void must(Status status, const char *call)
{
    if (status != ERR_NONE) {
        errx(1, "%s: %s", call, status_text(status));
    }
}

#endif
