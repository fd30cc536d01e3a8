/*
 * hog WHAT [MEBIBYTES OBJECTS VPES]: uses something up, and keeps it
 *
 * It prints "WHAT COUNT: CAUSE", and then only SIGKILL ends it. With the three
 * numbers it does so in a process that has these limits.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "skerry/capability.h"
#include "skerry/process.h"
#include "skerry/vfs.h"
#include "tests/guest/exhaustion/appetites.h"
#include "util/macros.h"

#define MAX_WORKERS 256

static _Noreturn void work(const Appetite *appetite, int orders, int reports)
{
    Haul haul = { 0 };

    /* The first report gets it all that the second needs. */
    if (write(reports, &haul, sizeof(haul)) > 0 &&
        read(orders, &(char){ 0 }, 1) > 0) {
        haul = appetite->take();
        (void)write(reports, &haul, sizeof(haul));
    }
    hold();
}

static Haul receive(int reports)
{
    Haul haul;

    if (read(reports, &haul, sizeof(haul)) != sizeof(haul)) {
        err(EXIT_FAILURE, "no report");
    }
    return haul;
}

/* Adds workers until one gets nothing, or there can be no further one. */
static Haul take_with_workers(const Appetite *appetite)
{
    uint64_t total = 0;
    Haul last = { .count = 1 };
    int orders[2];
    int reports[2];

    if (pipe(orders) != 0 || pipe(reports) != 0) {
        err(EXIT_FAILURE, "pipe");
    }
    for (unsigned i = 0; last.count > 0; i++) {
        pid_t worker = fork();

        if (worker == 0) {
            work(appetite, orders[0], reports[1]);
        } else if (worker < 0) {
            break;
        } else if (i == MAX_WORKERS) {
            errx(EXIT_FAILURE, "each worker gets more");
        }
        (void)receive(reports[0]);
        (void)write(orders[1], "", 1);
        last = receive(reports[0]);
        total += last.count;
    }
    last.count = total;
    return last;
}

static Status start_limited(char *arguments[], const ProcessLimits *limits)
{
    const Grant *grant;
    Vpe vpe;

    TRY(process_create_limited(&vpe, "hog", PROCESS_NEW_JOB, NULL, limits));
    TRY(vpe_load(&vpe, arguments[0], arguments, NULL));
    TRY(vfs_bequeath(&vpe, &(Inheritance){ .flags = INHERIT_ALL }));
    TRY(process_give_session(&vpe));
    for (unsigned i = 0; (grant = grant_at(i)); i++) {
        if (!strchr(grant->name, ':')) {
            TRY(vpe_grant(&vpe, grant->name, grant->selector, RIGHT_OPEN));
        }
    }
    return process_start(&vpe);
}

static _Noreturn void run_limited(char **argv)
{
    ProcessLimits limits = { .most = { strtoull(argv[2], NULL, 10) << 20,
                                       strtoull(argv[3], NULL, 10),
                                       strtoull(argv[4], NULL, 10) } };
    Status status =
        start_limited((char *[]){ argv[0], argv[1], NULL }, &limits);

    if (status != ERR_NONE) {
        errx(EXIT_FAILURE, "%s", status_text(status));
    }
    hold();
}

int main(int argc, char **argv)
{
    const Appetite *appetite = argc > 1 ? appetite_find(argv[1]) : NULL;

    if (!appetite || (argc != 2 && argc != 5)) {
        errx(2, "usage: hog WHAT [MEBIBYTES OBJECTS VPES]");
    }
    (void)signal(SIGINT, SIG_IGN);
    (void)signal(SIGTERM, SIG_IGN);
    if (argc == 5) {
        run_limited(argv);
    }

    /* This gets it all that the rest of the line needs. */
    dprintf(STDOUT_FILENO, "%s ", appetite->name);

    Haul haul =
        appetite->forks ? take_with_workers(appetite) : appetite->take();

    dprintf(STDOUT_FILENO, "%lu: %s\n", haul.count, haul.cause);
    hold();
}
