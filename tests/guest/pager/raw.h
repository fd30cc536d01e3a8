/*
 * Requests to the pager that the library would not send
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_PAGER_RAW_H
#define TESTS_GUEST_PAGER_RAW_H

#include "skerry/pager.h"

/* Sends any bytes through the endpoint of the own space, for the status. */
Status send_raw(const void *data, size_t size);

#endif
