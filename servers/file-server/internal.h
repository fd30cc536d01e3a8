/*
 * What the parts of the shared server code need of each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FILE_SERVER_INTERNAL_H
#define FILE_SERVER_INTERNAL_H

#include "servers/file-server/file_server.h"

extern const FileBackend *file_backend;

/* call.c */

void call_receive(FileClient *client, const Message *message);

/* Answers the client's requests on a handle with ERR_BAD_FILE. */
void calls_refuse(FileClient *client, const Handle *handle);

/* Drops all of the client's requests unanswered. */
void calls_forget(FileClient *client);

/* window.c */

Status window_next(FileCall *call, Direction direction);
Status window_commit(FileCall *call);
Status window_seek(FileCall *call);

/* Ends the window, and commits nothing. */
void window_close(Handle *handle);

/* Gives up the capability, which invalidates what the endpoint shows. */
void endpoint_drop(Endpoint *endpoint);

#endif
