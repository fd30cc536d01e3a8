/*
 * What the parts of the shared server code need of each other
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef FILE_SERVER_INTERNAL_H
#define FILE_SERVER_INTERNAL_H

#include "servers/file-server/file_server.h"

/* As many as fit a DTU with 1,024 headers */
#define MAX_CLIENTS 335

/* Of those, about as many as one payer has to leave free */
#define SPARE_CLIENTS 15

extern const FileBackend *file_backend;

/* Pipes and the terminal are; regular files are not. */
static inline bool files_are_streams(void)
{
    return !file_backend->size;
}

/* buffer.c */

Status buffers_start(void);

/* Memory that no other session reaches. It may be smaller than wanted. */
Status buffer_find(Handle *handle, uint64_t wanted, Region *buffer);

/* Its window has closed: frees the buffer if it is too large to keep. */
void buffer_trim(Handle *handle);

void buffer_release(Handle *handle);
void buffer_release_page(FileClient *client);

/* Copies `size` bytes between the starts of two regions. */
Status region_copy(Region to, Region from, uint64_t size);

static inline Region region_after(Region region, uint64_t size)
{
    return (Region){ region.memory, region.address + size, region.size - size };
}

/* call.c */

void call_receive(FileClient *client, const Message *message);

/* Answers the client's requests on a handle with ERR_BAD_FILE. */
void calls_refuse(FileClient *client, const Handle *handle);

/* Ends its watch, and has its client's POLLs tried again. */
void handle_notify(Handle *handle);

/* Drops all of the client's requests unanswered. */
void calls_forget(FileClient *client);

bool call_may_wait(const FileCall *call);

/* ERR_WOULD_BLOCK until the requests that were in the line before have left */
Status call_join_line(FileCall *call, Direction direction);
void call_leave_line(FileCall *call);

/* lock.c */

Status lock_perform(FileCall *call);

/* Drops the session's locks on the handle's file. */
void locks_release_ranges(const Handle *handle);
void locks_release_whole(OpenFile *file);

/* shared.c */

/* These fill in an offer, and what the window has to remember of it. */
Status shared_offer_input(FileCall *call, Offer *offer, Window *window);
Status shared_offer_output(FileCall *call, Offer *offer, Window *window);

/* Copies the start of a private window to the file. It can be repeated. */
Status shared_deliver(FileCall *call, uint64_t used);

/* stocks.c */

/* What clients make the server keep in its own memory */
typedef struct RecordKind RecordKind;

extern RecordKind handle_records;
extern RecordKind lock_records;

void stocks_start(void);
bool records_may_take(const Payer *payer, const RecordKind *kind,
                      unsigned count);
void record_charge(Payer *payer, RecordKind *kind);
void record_refund(Payer *payer, RecordKind *kind);

/* window.c */

Status window_next(FileCall *call, Direction direction);
Status window_commit(FileCall *call);
Status window_seek(FileCall *call);

/* Ends the window, and commits nothing. */
void window_close(Handle *handle);

void window_claim(Handle *handle, Handle **claim);
void window_unclaim(Window *window);

/* Has the handle's endpoint, if it has one, show nothing. */
void handle_hide(Handle *handle);

/* Gives up the capability, which invalidates what the endpoint shows. */
void endpoint_drop(Endpoint *endpoint);

#endif
