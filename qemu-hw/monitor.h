/*
 * The DTUs as QMP and the monitor show them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_MONITOR_H
#define SKERRY_MONITOR_H

#include "qobject/qlist.h"

/* Those of the elements, and of the contexts and banks that hold a VPE */
QList *skerry_describe_dtus(void);

void hmp_info_dtu(Monitor *monitor, const QDict *arguments);

#endif
