/*
 * The probe's command line: groups of checks, or ways to end
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>

#include "handlers.h"
#include "probe.h"

static void end_by_broken_pipe(void)
{
    int ends[2];

    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    CHECK(write(ends[1], "x", 1) == 1);
}

static void end_by_unblocking(void)
{
    change_mask(SIG_BLOCK, SIGTERM);
    CHECK(raise(SIGTERM) == 0);
    CHECK(write(STDOUT_FILENO, "blocked\n", 8) == 8);
    change_mask(SIG_UNBLOCK, SIGTERM);
}

static void end_by_exit(void)
{
    exit(256 + 7);
}

static void print_free_memory(void)
{
    printf("%lu\n", free_memory());
}

static const Command commands[] = {
    { "entry", probe_entry },
    { "copies", probe_copies },
    { "locks", probe_locks },
    { "polling", probe_polling },
    { "streams", probe_streams },
    { "terminal", probe_terminal },
    { "undrained", probe_undrained },
    { "files", probe_files },
    { "memory", probe_memory },
    { "names", probe_names },
    { "process", probe_process },
    { "sending", probe_sending },
    { "signals", probe_signals },
    { "threads", probe_threads },
    { "skerry", probe_skerry },
    { "abort", abort },
    { "broken-pipe", end_by_broken_pipe },
    { "exit", end_by_exit },
    { "unblock", end_by_unblocking },
    { "alarm", end_by_alarm },
    { "handled-fault", end_in_a_fault_handler },
    { "no-room", end_with_no_room_for_a_handler },
    { "later-thread", end_in_a_later_thread },
    { "page-faults", probe_page_faults },
    { "paging", probe_paging },
    { "free", print_free_memory },
    { "scratchpad", probe_scratchpad },
    { NULL },
};

int main(int argc, char **argv)
{
    umask(022);
    commands_run(commands, argv + 1);
    return 0;
}
