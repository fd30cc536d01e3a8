/*
 * init: starts, watches and restarts the manifest's programs; ends the machine
 *
 * The kernel gives init all authority and keeps no names (unlike thesis 4.2.1).
 * So init creates every service, and hands it to its server and its clients.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/process.h"
#include "servers/init/boot.h"
#include "servers/init/port.h"
#include "servers/init/program.h"
#include "servers/init/restart.h"
#include "servers/init/service.h"
#include "skerry/schedule.h"
#include "skerry/server.h"
#include "skerry/vfs.h"

#define FILES_SERVICE "files"
#define STATUS_SIGNALLED 128

static Program programs[MANIFEST_MAX_PROGRAMS];
static unsigned program_count;
static bool has_files;

static bool serves(const Program *program, const char *service)
{
    return strcmp(program->description->service, service) == 0;
}

/* Nobody may write while files are saved. Processes end with their server. */
static void end_clients(void)
{
    for (unsigned index = program_count; index-- > 0;) {
        Program *program = &programs[index];

        restart_give_up(program);
        if (program->running &&
            (!program->service || serves(program, PROCESS_SERVICE))) {
            vpe_destroy(&program->vpe);
            program->running = false;
        }
    }
}

/* No server that spins may keep the file system off a core that they share. */
static void level_servers(void)
{
    for (unsigned index = 0; index < program_count; index++) {
        if (programs[index].running) {
            (void)schedule_set_priority(programs[index].vpe.selector,
                                        PRIORITY_HIGHEST);
        }
    }
}

static _Noreturn void shut_down(int exit_status)
{
    Status status;

    end_clients();
    level_servers();
    status = has_files ? vfs_sync() : ERR_NONE;
    if (status != ERR_NONE) {
        port_report("the files were not saved: %s", status_text(status));
        exit_status = HOST_EXIT_FAILURE;
    }
    port_power_off(exit_status);
}

static void button_pressed(unsigned signal)
{
    shut_down(STATUS_SIGNALLED + (int)signal);
}

static void program_ended(uint64_t label, const Notice *notice)
{
    Program *program = (Program *)label;
    bool is_main = program == &programs[program_count - 1];
    char text[VPE_DESCRIPTION_SIZE];
    ScheduleInfo schedule;

    program->running = false;
    program->vpe.info.exit = notice->exit;
    if (schedule_inspect(program->vpe.selector, &schedule) == ERR_NONE) {
        program->vpe.info.pe = schedule.pe;
    }
    if (program->service && !is_main) {
        port_report("the service \"%s\" is gone: %s",
                    program->description->service,
                    vpe_describe_exit(&program->vpe.info, text, sizeof(text)));
    } else if (notice->exit.cause == EXIT_CAUSE_FAULTED ||
               notice->exit.cause == EXIT_CAUSE_STUCK) {
        port_report("%s",
                    vpe_describe_exit(&program->vpe.info, text, sizeof(text)));
    }
    vpe_destroy(&program->vpe);
    if (is_main) {
        shut_down(vpe_exit_status(&notice->exit));
    }
    if (serves(program, FILES_SERVICE)) {
        port_report("no file can be used any more; a disk file keeps what was "
                    "saved before");
    }
    restart_attempt(program, programs);
    service_report_end(program);
}

static Status read_programs(void)
{
    const Manifest *manifest;
    char *arguments;

    TRY(manifest_read(&manifest, &arguments));
    program_count = manifest->program_count;
    for (unsigned index = 0; index < program_count; index++) {
        Program *program = &programs[index];

        program->description = &manifest->programs[index];
        program->restarts = manifest->restarted >> index & 1;
        program->kills_servers = manifest->killers >> index & 1;
        program->arguments = arguments;
        for (unsigned i = 0; i < program->description->argument_count; i++) {
            arguments += strlen(arguments) + 1;
        }
    }
    return ERR_NONE;
}

static Status start_programs(void)
{
    for (unsigned index = 0; index < program_count; index++) {
        TRY(program_prepare(&programs[index], index));
    }
    for (unsigned index = 0; index < program_count; index++) {
        Program *program = &programs[index];

        if (program_start(program, programs) != ERR_NONE) {
            port_power_off(HOST_EXIT_FAILURE);
        }

        /* Any earlier, and loading /lib/posix would wait for this server. */
        if (serves(program, FILES_SERVICE)) {
            TRY(vfs_mount_service("/", program->service));
            has_files = true;
        }
    }

    /* Any earlier, and a load might wait for a restart, which waits for it. */
    for (unsigned index = 0; index < program_count; index++) {
        restart_promise(&programs[index]);
    }
    return port_await_button(button_pressed);
}

static Status run(void)
{
    Server loop = {
        .max_watches = MANIFEST_MAX_PROGRAMS,
        .notice = program_ended,
        .start = start_programs,
    };

    /* The main program is not among those that can be killed. */
    TRY(service_create(&loop, programs, program_count - 1));
    return server_run(&loop);
}

int main(void)
{
    Status status = port_open();

    if (status != ERR_NONE) {
        return (int)status; /* for the kernel to print */
    }
    status = read_programs();
    if (status != ERR_NONE) {
        port_report("cannot read the manifest: %s", status_text(status));
    } else {
        port_report("cannot go on: %s", status_text(run()));
    }
    port_power_off(HOST_EXIT_FAILURE);
}
