/*
 * Volumes: mounting or making them in DRAM, and saving them through the host
 * port
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "abi/helper.h"
#include "abi/layout.h"
#include "servers/fs/fs.h"
#include "skerry/capability.h"
#include "skerry/vpe.h"

/* Blocks of metadata for each volume. They cost nothing until they are used. */
#define MAX_CACHE_BLOCKS 1024
#define CACHE_SHARE 32 /* of a small scratchpad */

_Static_assert(DISK_SAVE_CHUNK <= HOST_MAX_WRITE, "a chunk fits a message");

Volume root_volume = { .grant = "root",
                       .number = VOLUME_ROOT,
                       .channel = HOST_DISK1 };
Volume home_volume = { .grant = "home",
                       .number = VOLUME_HOME,
                       .channel = HOST_DISK0 };

static SendGate disks;

/* The device */

static void device_check(const Volume *volume, Status status)
{
    if (status != ERR_NONE) {
        file_server_fail(volume->grant, status);
    }
}

static void device_read(void *context, uint64_t address, void *data,
                        size_t size)
{
    Volume *volume = context;

    device_check(volume,
                 memory_gate_read(&volume->memory, address, data, size));
}

static void device_write(void *context, uint64_t address, const void *data,
                         size_t size)
{
    Volume *volume = context;

    device_check(volume,
                 memory_gate_write(&volume->memory, address, data, size));
}

static void device_clear(void *context, uint64_t address, uint64_t size)
{
    Volume *volume = context;

    device_check(volume, memory_gate_clear(&volume->memory, address, size));
}

static int64_t device_now(void *context)
{
    return (int64_t)clock_wall();
}

/* Mounting */

static size_t cache_blocks(void)
{
    const HelperPage *helper = (const HelperPage *)LAYOUT_HELPER_PAGE;

    return min_u64(MAX_CACHE_BLOCKS,
                   helper->memory_size / CACHE_SHARE / DISK_BLOCK_SIZE);
}

static DiskDevice device_of(Volume *volume, uint64_t size)
{
    return (DiskDevice){ .context = volume,
                         .size = size,
                         .read = device_read,
                         .write = device_write,
                         .clear = device_clear,
                         .now = device_now };
}

static Status volume_mount(Volume *volume)
{
    CapInfo memory;

    TRY(grant_find(volume->grant, &volume->memory.selector));
    TRY(SYSCALL_QUERY(inspect_cap, &memory,
                      .capability = volume->memory.selector));

    const DiskDevice device = device_of(volume, memory.size);
    return disk_mount(&device, cache_blocks(), &volume->disk);
}

static Status home_graft(void)
{
    DiskName name = { DISK_ROOT, HOME_NAME, strlen(HOME_NAME) };

    TRY(volume_mount(&home_volume));
    return disk_lookup(root_volume.disk, name, &home_volume.covered);
}

void volumes_mount(void)
{
    Status status = volume_mount(&root_volume);

    if (status != ERR_NONE) {
        file_server_fail("fs: cannot mount /", status);
    }
    status = home_graft();
    if (status != ERR_NONE && status != ERR_NO_SERVICE) {
        file_server_fail("fs: cannot mount /" HOME_NAME, status);
    }
}

void volume_create(uint64_t size)
{
    const DiskDevice device = device_of(&root_volume, size);
    Status status = memory_gate_create(
        &root_volume.memory, size, RIGHT_READ | RIGHT_WRITE | RIGHT_EXECUTE);

    if (status == ERR_NONE) {
        status = disk_format(&device, cache_blocks(), &root_volume.disk);
    }
    if (status != ERR_NONE) {
        file_server_fail("fs: cannot make a volume", status);
    }
    /* Programs tell files apart by this number and their inodes'. */
    root_volume.number = VOLUME_TERMINAL + vpe_own_id();
}

/* Saving */

static Status host_call(const void *request, size_t size, HostReply *reply)
{
    TRY(send_gate_call(&disks, request, size, reply, sizeof(*reply), NULL));
    return (Status)reply->status;
}

static Status host_ask(const Volume *volume, HostOperation operation,
                       uint64_t value, HostReply *reply)
{
    HostRequest request = { operation, volume->channel, value };

    return host_call(&request, sizeof(request), reply);
}

static Status save_piece(void *context, uint64_t offset, const void *data,
                         size_t size)
{
    static struct {
        HostRequest header;
        uint8_t data[DISK_SAVE_CHUNK];
    } message;
    const Volume *volume = context;
    HostReply reply;

    message.header = (HostRequest){ HOST_SAVE_WRITE, volume->channel, offset };
    memcpy(message.data, data, size);
    return host_call(&message, sizeof(message.header) + size, &reply);
}

static Status volume_save(Volume *volume)
{
    HostReply reply;
    uint64_t length;

    if (!volume->disk) {
        return ERR_NONE;
    }
    TRY(host_ask(volume, HOST_DESCRIBE, 0, &reply));
    if ((reply.value & HOST_ATTACHED) &&
        (volume->is_changed || (reply.value & HOST_IS_STALE))) {
        TRY(host_ask(volume, HOST_SAVE_BEGIN, 0, &reply));
        TRY(disk_save(volume->disk, save_piece, volume, &length));
        TRY(host_ask(volume, HOST_SAVE_COMMIT, length, &reply));
    }
    volume->is_changed = false;
    return ERR_NONE;
}

Status volumes_save(void)
{
    if (grant_find("disks", &disks.selector) != ERR_NONE) {
        return ERR_NONE;
    }
    leases_before_save();

    Status home_status = volume_save(&home_volume);
    Status root_status = volume_save(&root_volume);

    return home_status != ERR_NONE ? home_status : root_status;
}
