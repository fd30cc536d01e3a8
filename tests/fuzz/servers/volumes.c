/*
 * The file server with two small volumes, for its own target and the pager's
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/volumes.h"

#include <string.h>

#include "tests/fuzz/servers/port.h"
#include "tests/fuzz/servers/tree.h"

static Tree root;
static Tree home;

void volumes_set_up(void)
{
    root = tree_make(PORT_DISK_SIZE, true);
    home = tree_make(PORT_DISK_SIZE, false);
}

static void grant_volume(Program *program, const char *name, Tree tree)
{
    Selector memory = witness_selectors(1);

    assert_ok(ASK(&witness, CREATE_MEMORY, CreateMemory, memory, PORT_DISK_SIZE,
                  RIGHT_READ | RIGHT_WRITE | RIGHT_EXECUTE));
    assert_ok(client_activate_memory(&witness, memory));
    memcpy(rig_at(witness.core, DATA), tree.bytes, tree.size);
    assert_ok(client_transfer(&witness, DTU_WRITE, EP_SPARE, 0, tree.size));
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
