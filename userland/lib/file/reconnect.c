/*
 * New sessions with a pipe server or a terminal server that was restarted
 *
 * It takes the service, so a program that has only inherited its sessions
 * cannot. What was open at the old server stays broken, except for the three
 * standard streams: every session of the terminal begins with those.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/internal.h"

/* Returns the connection to replace a lost one, or NULL. */
static Connection *find_successor(const Connection *old, const char *name)
{
    Connection *successor;
    Selector service;

    if (!old || old->service || grant_find(name, &service) != ERR_NONE ||
        !(old->is_lost || session_is_lost(&old->session)) ||
        connection_create(&successor) != ERR_NONE) {
        return NULL;
    }
    successor->service = service;
    return successor;
}

bool pipes_reconnect(void)
{
    Connection *successor = find_successor(pipe_connection, PIPES_SERVICE);

    if (successor) {
        connection_release(pipe_connection);
        pipe_connection = successor;
    }
    return successor;
}

static void move_stream(File *file, Connection *successor)
{
    slots_forget_file(file);
    connection_release(file->connection);
    file->connection = connection_hold(successor);
    file->window = (Window){ 0 };
    file->is_draining = false;
}

bool terminal_reconnect(void)
{
    Connection *old = terminal_connection;
    Connection *successor = find_successor(old, TERMINAL_SERVICE);

    if (!successor) {
        return false;
    }
    for (int fd = 0; fd < descriptors_end; fd++) {
        File *file = descriptors[fd].file;

        if (file && file->connection == old &&
            file->identity.handle < STANDARD_FILES) {
            move_stream(file, successor);
        }
    }
    connection_release(old);
    terminal_connection = successor;
    return true;
}

void vfs_reconnect(void)
{
    (void)pipes_reconnect();
    (void)terminal_reconnect();
}
