/*
 * Puts accelerators into the waits that no shell line can, then calls `settled`
 *
 * With an argument it waits for the one whose pager it is, and so hangs. The
 * board needs a second group with the logic fft1d, which is called "stuck".
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>

#include "skerry/accelerator.h"
#include "skerry/file.h"
#include "skerry/offload.h"
#include "skerry/pipe.h"
#include "skerry/schedule.h"
#include "skerry/syscall.h"
#include "skerry/vfs.h"
#include "tests/e2e/programs/must.h"
#include "util/macros.h"

#define SIGNAL_SIZE 8192

static Offload idle;
static Offload stuck;
static uint64_t areas[2];

static Vpe create_rot13(const char *name, int input, int output)
{
    static const AcceleratorDescription description;
    const int streams[] = { input, output, STREAM_CLOSED };
    Placement placement;
    Vpe vpe;

    MUST(accelerator_find("rot13", PE_STREAM, &placement));
    MUST(vpe_create(&vpe, name, SEL_QUOTA, &placement));
    MUST(accelerator_load(&vpe, &description, streams));
    return vpe;
}

/* One that reads only what it writes itself */
static void cast_loop(void)
{
    int reader;
    int writer;
    Vpe vpe;

    MUST(pipe_create(0, &reader, &writer));
    vpe = create_rot13("loop", reader, writer);
    MUST(file_close(reader));
    MUST(file_close(writer));
    MUST(vpe_start(&vpe));
}

static SendGate cast_assisted(void)
{
    Vpe vpe = create_rot13("assisted", STREAM_ASSISTED, STREAM_ASSISTED);
    ReceiveGate requests;
    SendGate gate;

    MUST(receive_gate_create(&requests, 1, sizeof(AssistRequest)));
    MUST(SYSCALL(activate, .target = vpe.selector, .endpoint = EP_REQUESTS,
                 .gate = requests.selector, .offset = STREAM_REQUESTS));
    MUST(send_gate_create(&gate, &requests, 0, 1));
    MUST(vpe_start(&vpe));
    return gate;
}

static Vpe cast_endless(const char *name, unsigned priority)
{
    int zeros;
    int nowhere;
    Vpe vpe;

    MUST(vfs_open(VFS_CWD, "/dev/zero", OPEN_READ, 0, &zeros));
    MUST(vfs_open(VFS_CWD, "/dev/null", OPEN_WRITE, 0, &nowhere));
    vpe = create_rot13(name, zeros, nowhere);
    MUST(schedule_set_priority(vpe.selector, priority));
    MUST(vpe_start(&vpe));
    return vpe;
}

static void plan(Offload *offload, const char *group)
{
    MUST(offload_open(offload, group));
    MUST(offload_plan(offload, NULL, &(uint64_t){ SIGNAL_SIZE }, 1));
    for (size_t i = 0; i < LENGTH_OF(areas); i++) {
        MUST(offload_map_memory(offload, SIGNAL_SIZE, &areas[i]));
    }
}

/* One that has done its job, and one whose page faults go unread */
static void cast_requests(void)
{
    const char *const options[] = { "colour=red", "loud", NULL };
    ReceiveGate deaf;
    SendGate gate;

    plan(&idle, "fft1d");
    MUST(offload_run(&idle, areas, JOB_ALL_STEPS));

    plan(&stuck, "stuck");
    if (offload_plan(&stuck, options, &(uint64_t){ SIGNAL_SIZE }, 1) ==
        ERR_NONE) {
        errx(1, "fft1d has taken options");
    }
    MUST(offload_plan(&stuck, NULL, &(uint64_t){ SIGNAL_SIZE }, 1));
    MUST(receive_gate_create(&deaf, 1, sizeof(PageFault)));
    MUST(receive_gate_activate(&deaf));
    MUST(send_gate_create(&gate, &deaf, 0, 1));
    MUST(SYSCALL(activate, .target = stuck.vpe.selector, .endpoint = EP_PAGER,
                 .gate = gate.selector));
    MUST(offload_start(&stuck, areas, 3));
}

/* One that nobody can ask for anything, which takes the PE of `stuck` */
static void cast_lonely(void)
{
    Placement placement;
    ReceiveGate requests;
    Vpe vpe;

    MUST(accelerator_find("stuck", PE_REQUEST, &placement));
    MUST(vpe_create(&vpe, "lonely", SEL_QUOTA, &placement));
    MUST(receive_gate_create(&requests, 1, sizeof(JobRequest)));
    MUST(SYSCALL(activate, .target = vpe.selector, .endpoint = EP_REQUESTS,
                 .gate = requests.selector));
    MUST(SYSCALL(start_vpe, .vpe = vpe.selector));
}

__attribute__((noipa)) static void settled(void)
{
}

__attribute__((noipa)) static void assist(SendGate *gate, uint64_t size)
{
    AssistRequest request = { size };
    AssistReply reply;

    MUST(send_gate_call(gate, &request, sizeof(request), &reply, sizeof(reply),
                        NULL));
}

int main(int argc, char **argv)
{
    SendGate assisted = cast_assisted();
    Vpe rivals[2];

    create_rot13("unborn", STREAM_LINKED, STREAM_LINKED);
    cast_loop();
    cast_requests();
    cast_lonely();
    if (argc > 1) {
        MUST(offload_wait(&stuck));
    }
    MUST(clock_sleep(100 * MILLISECONDS));
    rivals[0] = cast_endless("spinner", 5);
    rivals[1] = cast_endless("starved", 4);
    MUST(clock_sleep(MILLISECONDS));
    settled();
    vpe_destroy(&rivals[1]);
    vpe_destroy(&rivals[0]);
    assist(&assisted, 3);
    assist(&assisted, 5);
    return 0;
}
