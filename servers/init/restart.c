/*
 * Starts a server again, unless it keeps ending soon after its start
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/init/restart.h"

#include "skerry/clock.h"
#include "skerry/syscall.h"

/* An end that comes sooner after the start is early. */
#define PROBATION_SECONDS 10
#define MAX_EARLY_ENDS 5

/* It cannot fail for the creator of the service. */
static void expect_server(const Program *program, bool is_expected)
{
    (void)SYSCALL(expect_server, .service = program->service,
                  .is_expected = is_expected);
}

void restart_promise(const Program *program)
{
    if (program->restarts) {
        expect_server(program, true);
    }
}

void restart_give_up(Program *program)
{
    if (program->restarts) {
        program->restarts = false;
        expect_server(program, false);
    }
}

/* A kill that somebody asked init for says nothing about the server. */
static bool is_hopeless(Program *program)
{
    if (clock_now() - program->started_at >= PROBATION_SECONDS * SECONDS) {
        program->early_ends = 0;
    } else if (!program->is_being_killed) {
        program->early_ends++;
    }
    return program->early_ends == MAX_EARLY_ENDS;
}

void restart_attempt(Program *program, const Program all[])
{
    const char *name = program->description->name;

    if (!program->restarts) {
        return;
    }
    port_withdraw(&program->port);
    if (is_hopeless(program)) {
        port_report("%s is not restarted: it has ended %d times in a row "
                    "within %d s of its start",
                    name, MAX_EARLY_ENDS, PROBATION_SECONDS);
        restart_give_up(program);
    } else if (program_start(program, all) == ERR_NONE) {
        port_report("%s is restarted as VPE %u", name, program->vpe.info.id);
    } else {
        vpe_destroy(&program->vpe);
        restart_give_up(program);
    }
}
