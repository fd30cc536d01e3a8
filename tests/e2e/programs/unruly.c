/*
 * Gives the launcher's reports a hard time, in the way that its argument names
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "abi/note.h"
#include "skerry/vpe.h"
#include "tests/e2e/programs/must.h"
#include "util/doorbell.h"

#define ODD_NAME "a\"b,\n\x1b[2J\xff\xe2\x82\xac"

static int crash(void *unused)
{
    __builtin_trap();
}

static int claim_panic(void *unused)
{
    return doorbell_run((DtuRegisters *)LAYOUT_DTU_PROGRAM, DTU_NOTE,
                        NOTE_PANIC);
}

static int scribble(void *unused)
{
    memset((void *)LAYOUT_START_INFO, '\x1b', sizeof(StartHeader));
    __builtin_trap();
}

static void run_child(VpeFunction *function)
{
    static Vpe child;

    MUST(vpe_create(&child, ODD_NAME, SEL_QUOTA, NULL));
    MUST(vpe_run(&child, function, NULL));
    MUST(vpe_wait(&child));
    vpe_destroy(&child);
}

/* It tells after each batch, and waits for a line. */
static void crash_in_batches(unsigned long size)
{
    do {
        for (unsigned long i = 0; i < size; i++) {
            run_child(crash);
        }
        puts("crashed");
        (void)fflush(stdout);
    } while (getchar() == '\n');
}

int main(int count, char **arguments)
{
    if (count == 3 && strcmp(arguments[1], "crash") == 0) {
        crash_in_batches(strtoul(arguments[2], NULL, 10));
    } else if (count == 2 && strcmp(arguments[1], "panic") == 0) {
        run_child(claim_panic);
    } else if (count == 2 && strcmp(arguments[1], "scribble") == 0) {
        run_child(scribble);
    } else {
        errx(2, "usage: unruly crash COUNT | panic | scribble");
    }
    return 0;
}
