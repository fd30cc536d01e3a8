/*
 * The file protocol, as hostile clients and the witness speak it
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_SERVERS_FILES_H
#define TESTS_FUZZ_SERVERS_FILES_H

#include "abi/file.h"
#include "tests/fuzz/servers/harness.h"
#include "tests/fuzz/servers/hostile.h"

typedef struct FileMessage {
    size_t size; /* of the data */
    FileRequest request;
    char data[2 * FILE_PATH_SIZE];
} FileMessage;

void message_add(FileMessage *message, const void *data, size_t size);
void message_add_text(FileMessage *message, const char *text);

/* Gives a session the client's window with that number. */
Status file_give_window(const Client *client, unsigned session,
                        unsigned window);

/* file_moves.c */

/* Sends a request with fields that suit the operation. */
void file_request(const Client *client, Input *input, unsigned session,
                  FileOperation operation);

/* The input chooses the session too. */
void file_request_any_of(const Client *client, Input *input,
                         const FileOperation operations[], size_t count);

/* A move that any of the three servers understands */
Move file_move;

/* Any operation, also one that is another server's */
Move file_move_any;

Move file_move_lease;

/* Gives a new session its windows, and sends one of its first requests. */
void file_equip(const Client *client, unsigned session, FileRequest request,
                const char *path);

void file_moves_reset(void);
void file_learn(unsigned operation, const void *data, size_t size);

/* files.c, for the witness. Its session for files is its SIDE_SESSION. */

void witness_connect(Selector service);

/* Runs a check in a new session at SEL_SERVICE, and closes that. */
void witness_in_other_session(void (*check)(void));

/* The reply lasts until the next call. `path` may be NULL. */
const FileReply *witness_try(FileRequest request, const char *path);
const FileReply *witness_do(FileRequest request, const char *path);

uint32_t witness_open(const char *path, unsigned flags);
void witness_close(uint32_t handle);
void witness_rewind(uint32_t handle);
void witness_write(uint32_t handle, uint8_t byte, uint64_t size);

/* Reads, and requires that the bytes are these. */
void witness_read(uint32_t handle, uint8_t byte, uint64_t size);

#endif
