/*
 * The file server with two small volumes, for its own target and the pager's
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/volumes.h"

#include <string.h>

#include "abi/file.h"
#include "tests/fuzz/servers/port.h"
#include "tests/unit/disk/fixture.h"

/* The file "a" has so many of these, then a hole, and then as many again. */
#define RUN_BYTE 'd'
#define RUN_SIZE 5000

static Saved root;
static Saved home;

static void furnish(uint64_t directory)
{
    uint64_t number = make_file(in(directory, "a"));

    fill(number, 0, RUN_SIZE, RUN_BYTE);
    fill(number, 4 * BLOCK, RUN_SIZE, RUN_BYTE);
    make_file(in(make_directory(in(directory, "d")), "b"));
    assert_ok(
        disk_symlink(volume.disk, in(directory, "link"), "d/..", 4, &number));
    assert_ok(disk_create(volume.disk, in(directory, "fifo"), DISK_TYPE_FIFO, 0,
                          &number));
    assert_ok(disk_create(volume.disk, in(directory, "null"), DISK_TYPE_DEVICE,
                          DEVICE_NULL, &number));
}

static Saved keep_volume(void)
{
    Saved saved = volume_save();

    saved.bytes = memcpy(malloc(saved.size), saved.bytes, saved.size);
    return saved;
}

void volumes_set_up(void)
{
    volume_format(PORT_DISK_SIZE / BLOCK);
    make_directory(top("home"));
    furnish(DISK_ROOT);
    furnish(make_directory(top("jail")));
    root = keep_volume();

    volume_format(PORT_DISK_SIZE / BLOCK);
    home = keep_volume();
}

static void grant_volume(Program *program, const char *name, Saved file)
{
    Selector memory = witness_selectors(1);

    assert_ok(ASK(&witness, CREATE_MEMORY, CreateMemory, memory, PORT_DISK_SIZE,
                  RIGHTS_MEMORY));
    assert_ok(client_activate_memory(&witness, memory));
    memcpy(rig_at(witness.core, DATA), file.bytes, file.size);
    assert_ok(client_transfer(&witness, DTU_WRITE, EP_SPARE, 0, file.size));
    program_grant(program, name, memory, RIGHTS_ALL);
}

void volumes_serve(Selector service, Resources quota)
{
    Program *program = program_create(&fs_image, quota);

    grant_volume(program, "root", root);
    grant_volume(program, "home", home);
    port_grant(program, 1U << HOST_DISK0);
    program_serve(program, "files", service);
}
