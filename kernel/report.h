/*
 * Serving a DTU that calls for attention
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_REPORT_H
#define KERNEL_REPORT_H

void report_serve(unsigned element);

#endif
