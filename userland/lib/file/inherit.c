/*
 * Selective inheritance (thesis 4.6.2): the child's side
 *
 * The child trusts the Record, since its parent has written all of its memory.
 * Services that were granted by name fill in for what that does not give.
 *
 * SPDX-License-Identifier: MIT
 */
#include "userland/lib/file/record.h"

/* The caller becomes one of its users. NULL for no session */
static Connection *adopt_session(Selector session)
{
    Connection *connection = connections;

    if (session == 0) {
        return NULL;
    }
    while (connection->users > 0 && connection->session.selector != session) {
        if (++connection == connections + MAX_CONNECTIONS) {
            return NULL;
        }
    }
    connection->session = session_at(session);
    return connection_hold(connection);
}

static void adopt_file(const FileRecord *entry)
{
    File *file;

    if (entry->original != entry->fd) {
        file = file_hold(descriptors[entry->original].file);
    } else {
        file = file_create(NULL, entry->identity);
        file->connection = adopt_session(entry->session);
    }
    if (entry->fd == WORKING_DIRECTORY) {
        name_space.working_directory = file;
    } else {
        descriptor_set(entry->fd, file, false);
    }
}

static void adopt_record(const Record *record)
{
    pipe_connection = adopt_session(record->pipes);
    terminal_connection = adopt_session(record->terminal);
    name_space.umask = record->umask;
    name_space.mount_count = record->mount_count;
    for (unsigned i = 0; i < record->mount_count; i++) {
        name_space.mounts[i] = record->mounts[i].mount;
        name_space.mounts[i].connection =
            adopt_session(record->mounts[i].session);
    }
    for (unsigned i = 0; i < record->file_count; i++) {
        adopt_file(&record->files[i]);
    }
}

/* The server refuses a direction that a stream does not have. */
static Status attach_terminal(Selector service, bool replaces)
{
    Connection *connection;

    TRY(connection_create(&connection));
    connection->service = service;
    for (int fd = 0; fd < STANDARD_FILES; fd++) {
        FileIdentity stream = { KIND_STREAM, .flags = OPEN_READ_WRITE,
                                .handle = fd };

        if (replaces || !descriptors[fd].file) {
            descriptor_set(fd, file_create(connection, stream), false);
        }
    }
    if (terminal_connection) {
        connection_release(terminal_connection);
    }
    terminal_connection = connection;
    return ERR_NONE;
}

Status terminal_attach(Selector service)
{
    return service < SEL_FIRST_FREE ? ERR_WRONG_TYPE
                                    : attach_terminal(service, true);
}

/* What cannot be added is there already, or has no room: both can be left. */
static void adopt_grants(void)
{
    Selector service;

    if (grant_find("files", &service) == ERR_NONE) {
        (void)vfs_mount_service("/", service);
    }
    if (grant_find(TERMINAL_SERVICE, &service) == ERR_NONE) {
        (void)attach_terminal(service, false);
    }
    if (!pipe_connection && grant_find(PIPES_SERVICE, &service) == ERR_NONE &&
        connection_create(&pipe_connection) == ERR_NONE) {
        pipe_connection->service = service;
    }
}

void vfs_start(const void *record, size_t size)
{
    descriptors_reset();
    slots_reset();
    memset(connections, 0, sizeof(connections));
    pipe_connection = NULL;
    terminal_connection = NULL;
    name_space.working_directory = NULL;
    name_space.mount_count = 0;
    name_space.umask = DEFAULT_UMASK;
    if (size > 0) {
        adopt_record(record);
    }
    adopt_grants();
}
