/*
 * The file server (thesis 4.4)
 *
 * It is granted the volumes "root" and "home" as memory, and the host port's
 * "disks" to save them to. Clients move the data themselves.
 *
 * A further instance, started as `fs SERVICE SIZE`, serves an empty volume of
 * its own instead, which lasts as long as it does.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "servers/fs/fs.h"

static Status perform_sync(FileCall *call)
{
    if (!call->client->root) {
        return ERR_DENIED;
    }
    return client_is_sealed(call->client) ? ERR_NONE : volumes_save();
}

static Status (*const operations[FILE_OPERATION_LIMIT])(FileCall *call) = {
    [FILE_STAT] = perform_stat,
    [FILE_OPEN] = perform_open,
    [FILE_TRUNCATE] = perform_truncate,
    [FILE_LIST] = perform_list,
    [FILE_CHANGE] = perform_change,
    [FILE_MAKE_DIRECTORY] = perform_make_directory,
    [FILE_REMOVE_DIRECTORY] = perform_remove_directory,
    [FILE_LINK] = perform_link,
    [FILE_SYMLINK] = perform_symlink,
    [FILE_READLINK] = perform_readlink,
    [FILE_UNLINK] = perform_unlink,
    [FILE_RENAME] = perform_rename,
    [FILE_PATH] = perform_path,
    [FILE_SPACE] = perform_space,
    [FILE_SYNC] = perform_sync,
    [FILE_TICKET] = perform_ticket,
    [FILE_REDEEM] = perform_redeem,
    [FILE_ALLOCATE] = perform_allocate,
    [FILE_MAKE_PIPE] = perform_make_pipe,
    [FILE_PIPE_KEY] = perform_pipe_key,
    [FILE_CREATE_DRAFT] = perform_create_draft,
    [FILE_PUBLISH] = perform_publish,
};

static Status fs_perform(FileCall *call)
{
    Status (*operation)(FileCall *) = operations[call->request->operation];

    if (!operation) {
        return ERR_NOT_SUPPORTED;
    }
    Status status = operation(call);
    if (status == ERR_NO_SPACE && operation != perform_sync &&
        nodes_make_room()) {
        return operation(call);
    }
    return status;
}

static unsigned fs_events(Handle *handle, unsigned wanted)
{
    return EVENT_READABLE | EVENT_WRITABLE;
}

static uint64_t parse_size(const char *text)
{
    char *unit;
    uint64_t mebibytes = strtoull(text, &unit, 10);

    if (strcmp(unit, "MiB") != 0 || mebibytes == 0 || mebibytes > UINT32_MAX) {
        file_server_fail("fs: give a size like 64MiB", ERR_BAD_ARGUMENT);
    }
    return mebibytes << 20;
}

static void take_arguments(FileBackend *backend, int count, char **arguments)
{
    if (count <= 1) {
        volumes_mount();
    } else if (count == 3) {
        backend->service = arguments[1];
        volume_create(parse_size(arguments[2]));
    } else {
        file_server_fail("fs: give a service and a size", ERR_BAD_ARGUMENT);
    }
}

static Status fs_start(OpenFile **root)
{
    TRY(data_start());
    return node_open((Place){ &root_volume, DISK_ROOT }, true, OPEN_READ, root);
}

int main(int argc, char **argv)
{
    static FileBackend backend = {
        .service = "files",
        .max_data = 2 * FILE_PATH_SIZE,
        .offer = data_offer,
        .commit = data_commit,
        .events = fs_events,
        .close = node_close,
        .perform = fs_perform,
        .size = data_size,
        .check_root = walk_check_start,
        .lease = lease_grant,
    };

    take_arguments(&backend, argc, argv);

    Status status = fs_start(&backend.root);
    if (status != ERR_NONE) {
        file_server_fail("fs", status);
    }
    file_server_run(&backend);
}
