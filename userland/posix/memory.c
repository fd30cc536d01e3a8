/*
 * The program break and mappings
 *
 * The break grows up from the end of the program, and mappings are placed from
 * the other end of the space, as on Linux.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/mman.h>

#include "skerry/file.h"
#include "userland/posix/internal.h"

#define ALL_PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)

static uint64_t lowest_break;
static uint64_t program_break;

static uint64_t whole_pages(uint64_t size)
{
    return align_up(size, LAYOUT_PAGE_SIZE);
}

static bool is_page_aligned(uint64_t address)
{
    return address % LAYOUT_PAGE_SIZE == 0;
}

/* A range that passes can be rounded to pages without overflow. */
static bool is_in_space(uint64_t address, uint64_t size)
{
    return range_fits(address, size, posix_space_size());
}

void posix_memory_init(uint64_t program_end)
{
    lowest_break = whole_pages(program_end);
    program_break = lowest_break;
    posix_space_init(lowest_break);
}

/* A refusal returns the old break. */
long linux_brk(uint64_t address)
{
    if (address < lowest_break || !is_in_space(address, 0)) {
        return (long)program_break;
    }

    uint64_t end = whole_pages(program_break);
    uint64_t new_end = whole_pages(address);
    if (new_end < end) {
        posix_space_unmap(new_end, end - new_end);
    } else if (posix_space_is_free(end, new_end - end)) {
        posix_space_map(end, new_end - end);
    } else {
        return (long)program_break;
    }
    program_break = address;
    return (long)program_break;
}

/* Returns zero if the file can be mapped, and tells if it has any data. */
static long check_file(int fd, unsigned type, bool *has_data)
{
    FileInfo info;
    unsigned flags;

    TRY_NATIVE(file_get_flags(fd, &flags));
    TRY_NATIVE(file_stat(fd, &info));
    if ((flags & OPEN_ACCESS_MASK) == OPEN_WRITE) {
        return -EACCES;
    }

    *has_data = (info.mode & MODE_TYPE_MASK) == MODE_REGULAR;
    if (*has_data) {
        /* A copy would neither show nor make changes to the file. */
        return type == MAP_PRIVATE ? 0 : -ENODEV;
    }
    return info.device == DEVICE_ZERO ? 0 : -ENODEV;
}

/* Returns the start of a free range, which MAP_FIXED makes by force. */
static long place_mapping(uint64_t address, uint64_t size, unsigned flags)
{
    bool possible = address >= lowest_break && is_page_aligned(address) &&
                    is_in_space(address, size);

    if (possible && posix_space_is_free(address, size)) {
        return (long)address;
    }
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))) {
        address = posix_space_find(size);
        return address ? (long)address : -ENOMEM;
    }
    if (!possible) {
        return is_page_aligned(address) ? -ENOMEM : -EINVAL;
    }
    if (flags & MAP_FIXED_NOREPLACE) {
        return -EEXIST;
    }
    posix_space_unmap(address, size);
    return (long)address;
}

static Status copy_file(int fd, long offset, uint8_t *to, uint64_t size)
{
    size_t done;

    do {
        TRY(file_read_at(fd, to, size, offset, &done));
        to += done;
        size -= done;
        offset += (long)done;
    } while (done > 0 && size > 0);
    return ERR_NONE;
}

long linux_mmap(uint64_t address, uint64_t size, unsigned protection,
                unsigned flags, int fd, long offset)
{
    unsigned type = flags & MAP_TYPE;
    bool has_data = false;

    if (size == 0 || !is_page_aligned(offset) || type == 0 ||
        type > MAP_SHARED_VALIDATE) {
        return -EINVAL;
    }
    long refusal = flags & MAP_ANONYMOUS ? 0 : check_file(fd, type, &has_data);
    if (refusal < 0) {
        return refusal;
    }
    if (!is_in_space(0, size)) {
        return -ENOMEM;
    }

    size = whole_pages(size);
    long start = place_mapping(address, size, flags);
    if (start < 0) {
        return start;
    }
    posix_space_map(start, size);

    Status status =
        has_data ? copy_file(fd, offset, (uint8_t *)start, size) : ERR_NONE;
    if (status != ERR_NONE) {
        posix_space_unmap(start, size);
        return posix_error(status);
    }
    return start;
}

long linux_munmap(uint64_t address, uint64_t size)
{
    if (size == 0 || !is_page_aligned(address) ||
        !range_fits(address, size, INT64_MAX)) {
        return -EINVAL;
    }
    posix_space_unmap(address, whole_pages(size));
    return 0;
}

static long grow_mapping(uint64_t address, uint64_t size, uint64_t new_size,
                         bool may_move)
{
    if (posix_space_is_free(address + size, new_size - size)) {
        posix_space_map(address + size, new_size - size);
        return (long)address;
    }
    address = may_move ? posix_space_move(address, size, new_size) : 0;
    return address ? (long)address : -ENOMEM;
}

long linux_mremap(uint64_t address, uint64_t size, uint64_t new_size,
                  unsigned flags)
{
    if ((flags & ~MREMAP_MAYMOVE) || !is_page_aligned(address) || size == 0 ||
        new_size == 0) {
        return -EINVAL;
    }
    if (!is_in_space(address, size) ||
        !posix_space_is_mapped(address, whole_pages(size))) {
        return -EFAULT;
    }
    if (!is_in_space(0, new_size)) {
        return -ENOMEM;
    }

    size = whole_pages(size);
    new_size = whole_pages(new_size);
    if (new_size > size) {
        return grow_mapping(address, size, new_size, flags & MREMAP_MAYMOVE);
    }
    posix_space_unmap(address + new_size, size - new_size);
    return (long)address;
}

/*
 * A scratchpad has no protection, and allows every access that is asked for.
 * ENOSYS is no choice here: glibc does not start unless this call succeeds.
 */
long linux_mprotect(uint64_t address, uint64_t size, unsigned protection)
{
    if (!is_page_aligned(address) || (protection & ~ALL_PROTECTIONS)) {
        return -EINVAL;
    }
    if (size > posix_space_reach(address)) {
        return -ENOMEM;
    }

    uint64_t start = max_u64(address, lowest_break);
    uint64_t end = whole_pages(address + size);
    return end <= start || posix_space_is_mapped(start, end - start) ? 0
                                                                     : -ENOMEM;
}
