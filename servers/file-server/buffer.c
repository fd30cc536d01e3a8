/*
 * Private buffers, which stand between a client and a file that others need
 *
 * Each session has a page, from memory that the server takes when it starts. So
 * a short transfer needs no system call, and works when the quota has run out.
 * For a longer one a handle gets memory of its own, and keeps it for the next
 * unless it is huge.
 *
 * If the quota refuses a buffer for all of a transfer, that goes in pieces of
 * 4 MiB or a page, and others' transfers may come between them.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/file-server/internal.h"
#include "skerry/syscall.h"

#define PAGE_BYTES ((uint64_t)PIPE_ATOMIC_SIZE)
#define PAGES_FRACTION 8
#define COPY_SIZE 65536
#define LARGEST_KEPT (UINT64_C(4) << 20)

static MemoryGate pages;
static bool page_is_taken[MAX_CLIENTS];

/* With a small quota there are no pages, as they would take most of it. */
Status buffers_start(void)
{
    QuotaInfo quota;

    TRY(SYSCALL_QUERY(inspect_quota, &quota, .quota = SEL_QUOTA));
    if ((quota.limit.memory - quota.used.memory) / PAGES_FRACTION <
        MAX_CLIENTS * PAGE_BYTES) {
        return ERR_NONE;
    }
    return memory_gate_create(&pages, MAX_CLIENTS * PAGE_BYTES,
                              RIGHT_READ | RIGHT_WRITE);
}

static bool handle_fills(const Handle *handle, const MemoryGate *memory)
{
    return handle->window.region.memory == memory ||
           (handle->portion.memory == memory && handle->portion.size > 0);
}

static Region take_page(Handle *handle)
{
    FileClient *client = handle->client;

    if (client->page.size == 0) {
        unsigned index = 0;

        while (page_is_taken[index]) {
            index++;
        }
        page_is_taken[index] = true;
        client->page = (Region){ &pages, index * PAGE_BYTES, PAGE_BYTES };
    }
    client->page_user = handle;
    return client->page;
}

/* A page that cannot be cleared must not reach another session. */
void buffer_release_page(FileClient *client)
{
    const Region *page = &client->page;

    if (page->size > 0) {
        Status status = memory_gate_clear(&pages, page->address, page->size);

        if (status != ERR_NONE) {
            file_server_fail(file_backend->service, status);
        }
        page_is_taken[page->address / PAGE_BYTES] = false;
    }
}

static void buffer_destroy(Handle *handle)
{
    if (handle->buffer_size > 0) {
        handle_hide(handle);
        paid_memory_destroy(handle->client->payer, &handle->buffer,
                            handle->buffer_size);
        handle->buffer_size = 0;
    }
}

void buffer_trim(Handle *handle)
{
    if (handle->buffer_size > LARGEST_KEPT) {
        buffer_destroy(handle);
    }
}

void buffer_release(Handle *handle)
{
    buffer_destroy(handle);
    if (handle->client->page_user == handle) {
        handle->client->page_user = NULL;
    }
}

/* One that is kept doubles, so that it seldom has to be replaced. */
static uint64_t rounded_size(uint64_t wanted)
{
    uint64_t size = PAGE_BYTES;

    if (wanted > LARGEST_KEPT) {
        return align_up(wanted, PAGE_BYTES);
    }
    while (size < wanted) {
        size *= 2;
    }
    return size;
}

static Status buffer_grow(Handle *handle, uint64_t wanted)
{
    MemoryGate larger;

    if (handle_fills(handle, &handle->buffer)) {
        return ERR_IN_USE;
    }
    if (handle->buffer_size >= wanted) {
        return ERR_NONE;
    }

    uint64_t size = rounded_size(wanted);

    TRY(paid_memory_create(handle->client->payer, &larger, size,
                           size > PAGE_BYTES));
    buffer_destroy(handle);
    handle->buffer = larger;
    handle->buffer_size = size;
    return ERR_NONE;
}

Status buffer_find(Handle *handle, uint64_t wanted, Region *buffer)
{
    const Handle *user = handle->client->page_user;
    bool page_is_free = pages.selector && !(user && handle_fills(user, &pages));

    /* Staying with one buffer saves a change of the endpoint. */
    if (!page_is_free || wanted > PAGE_BYTES || handle->buffer_size > 0) {
        Status status = buffer_grow(handle, wanted);

        if (status != ERR_NONE && wanted > LARGEST_KEPT) {
            status = buffer_grow(handle, LARGEST_KEPT);
        }
        if (status != ERR_NONE && !page_is_free) {
            status = buffer_grow(handle, PAGE_BYTES);
        }
        if (status == ERR_NONE || !page_is_free) {
            *buffer = (Region){ &handle->buffer, 0, handle->buffer_size };
            return status;
        }
    }
    *buffer = take_page(handle);
    return ERR_NONE;
}

Status region_copy(Region to, Region from, uint64_t size)
{
    static uint8_t bytes[COPY_SIZE];

    for (uint64_t done = 0; done < size; done += COPY_SIZE) {
        size_t part = min_u64(size - done, COPY_SIZE);

        TRY(memory_gate_read(from.memory, from.address + done, bytes, part));
        TRY(memory_gate_write(to.memory, to.address + done, bytes, part));
    }
    return ERR_NONE;
}
