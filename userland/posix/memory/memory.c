/*
 * The program break and mappings
 *
 * The break grows up from the end of the program, and mappings are placed from
 * the other end of the space, as on Linux. The heap may be mapped some way
 * beyond the break, so that most moves of the break cost nothing.
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/mman.h>

#include "skerry/file.h"
#include "skerry/vfs.h"
#include "userland/posix/internal.h"

#define ALL_PROTECTIONS (PROT_READ | PROT_WRITE | PROT_EXEC)
#define LIMIT_OF_32BIT (1UL << 31)

/* Up to this size, asking for the machine's memory is not worth a message. */
#define MODEST_SIZE (64UL << 20)

_Static_assert(PROT_READ == RIGHT_READ && PROT_WRITE == RIGHT_WRITE &&
                   PROT_EXEC == RIGHT_EXECUTE,
               "protections are rights");

const Space *posix_space;

static uint64_t lowest_break;
static uint64_t program_break;
static uint64_t heap_end;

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
    return range_fits(address, size, posix_space->end());
}

/* An x86 core can read whatever it can write or execute. */
static unsigned rights_of(unsigned protection)
{
    protection &= ALL_PROTECTIONS;
    return protection ? protection | RIGHT_READ : 0;
}

/* As Linux does, refuse a single request for more than all the memory. */
static bool could_be_filled(uint64_t size)
{
    return !posix_space->is_on_demand || size <= MODEST_SIZE ||
           size <= posix_space->usage().total;
}

static long mapping_result(Status status)
{
    return status == ERR_NOT_SUPPORTED ? -ENODEV : posix_result(status);
}

void posix_memory_init(uint64_t program_end)
{
    lowest_break = program_break = heap_end = whole_pages(program_end);
    posix_space = START_INFO->header.pager_endpoint ? &posix_paged_space
                                                    : &posix_scratchpad_space;
    posix_space->init(lowest_break);
}

Status posix_visit_memory(PosixRangeVisitor *visit, void *context)
{
    return posix_space->visit(visit, context);
}

static Status map_zeros(uint64_t start, uint64_t size)
{
    return posix_space->map(&(SpaceMapping){
        .start = start,
        .size = size,
        .rights = RIGHT_READ | RIGHT_WRITE,
        .fd = SPACE_NO_FILE,
    });
}

static Status unmap(uint64_t start, uint64_t size)
{
    posix_forget_spans();
    return posix_space->unmap(start, size);
}

void *posix_allocate_pages(uint64_t size)
{
    if (size == 0 || !is_in_space(0, size)) {
        return NULL;
    }
    size = whole_pages(size);

    SpaceMapping zeros = {
        .start = posix_space->find(size, UINT64_MAX),
        .size = size,
        .rights = RIGHT_READ | RIGHT_WRITE,
        .is_internal = true,
        .fd = SPACE_NO_FILE,
    };
    return zeros.start && posix_space->map(&zeros) == ERR_NONE
               ? (void *)zeros.start
               : NULL;
}

void posix_free_pages(void *pages, uint64_t size)
{
    (void)unmap((uintptr_t)pages, whole_pages(size));
}

/* The break */

static Status cut_heap(uint64_t end)
{
    TRY(unmap(end, heap_end - end));
    heap_end = end;
    return ERR_NONE;
}

static Status grow_heap(uint64_t end)
{
    uint64_t ahead = align_up(end, posix_space->break_step);

    if (posix_space->is_free(heap_end, ahead - heap_end)) {
        end = ahead;
    } else if (!posix_space->is_free(heap_end, end - heap_end)) {
        return ERR_NO_MEMORY;
    }
    if (!could_be_filled(end - heap_end)) {
        return ERR_NO_MEMORY;
    }
    TRY(map_zeros(heap_end, end - heap_end));
    heap_end = end;
    return ERR_NONE;
}

/* To a call that names them, the pages beyond the break must be free. */
static Status keep_heap_from(uint64_t address, uint64_t size)
{
    uint64_t end = whole_pages(program_break);

    return end < heap_end && address < heap_end && address + size > end
               ? cut_heap(end)
               : ERR_NONE;
}

/* A refusal returns the old break. */
long linux_brk(uint64_t address)
{
    if (address < lowest_break || !is_in_space(address, 0)) {
        return (long)program_break;
    }

    uint64_t end = whole_pages(address);
    Status status = ERR_NONE;
    if (end < whole_pages(program_break)) {
        status = cut_heap(end);
    } else if (end > heap_end) {
        status = grow_heap(end);
    }
    if (status == ERR_NONE) {
        program_break = address;
    }
    return (long)program_break;
}

/* Making and removing mappings */

/* Returns zero if the file can be mapped. /dev/zero is as good as no file. */
static long decode_file(int fd, SpaceMapping *mapping)
{
    FileInfo info;
    unsigned flags;

    TRY_NATIVE(file_get_flags(fd, &flags));
    TRY_NATIVE(file_stat(fd, &info));
    if ((flags & OPEN_ACCESS_MASK) == OPEN_WRITE) {
        return -EACCES;
    }
    if ((info.mode & MODE_TYPE_MASK) != MODE_REGULAR) {
        return info.device == DEVICE_ZERO ? 0 : -ENODEV;
    }
    mapping->fd = fd;
    return range_fits(mapping->offset, mapping->size, INT64_MAX) ? 0
                                                                 : -EOVERFLOW;
}

/* Returns the start of a range that is free, or is to be taken by force. */
static long place_mapping(uint64_t address, uint64_t size, unsigned flags)
{
    bool possible =
        is_page_aligned(address) && posix_space->is_mappable(address, size);

    if (possible) {
        TRY_NATIVE(keep_heap_from(address, size));
        if (posix_space->is_free(address, size)) {
            return (long)address;
        }
    }
    if (!(flags & (MAP_FIXED | MAP_FIXED_NOREPLACE))) {
        address = posix_space->find(size, flags & MAP_32BIT ? LIMIT_OF_32BIT
                                                            : UINT64_MAX);
        return address ? (long)address : -ENOMEM;
    }
    if (!possible) {
        return is_page_aligned(address) ? -ENOMEM : -EINVAL;
    }
    posix_forget_spans();
    return flags & MAP_FIXED_NOREPLACE ? -EEXIST : (long)address;
}

long linux_mmap(uint64_t address, uint64_t size, unsigned protection,
                unsigned flags, int fd, long offset)
{
    unsigned type = flags & MAP_TYPE;
    SpaceMapping mapping = {
        .size = whole_pages(size),
        .rights = rights_of(protection),
        .is_shared = type != MAP_PRIVATE,
        .fd = SPACE_NO_FILE,
        .offset = offset,
    };

    if (size == 0 || !is_page_aligned(offset) || type == 0 ||
        type > MAP_SHARED_VALIDATE) {
        return -EINVAL;
    }
    long refusal = flags & MAP_ANONYMOUS ? 0 : decode_file(fd, &mapping);
    if (refusal < 0) {
        return refusal;
    }

    bool is_promised = mapping.fd == SPACE_NO_FILE &&
                       (protection & PROT_WRITE) && !(flags & MAP_NORESERVE);
    if (!is_in_space(0, size) || (is_promised && !could_be_filled(size))) {
        return -ENOMEM;
    }
    long start = place_mapping(address, mapping.size, flags);
    if (start < 0) {
        return start;
    }
    mapping.start = start;
    posix_has_shared_memory |= mapping.is_shared;
    return mapping_result(posix_space->map(&mapping)) ?: start;
}

long linux_munmap(uint64_t address, uint64_t size)
{
    if (size == 0 || !is_page_aligned(address) ||
        !range_fits(address, size, INT64_MAX)) {
        return -EINVAL;
    }
    TRY_NATIVE(keep_heap_from(address, size));
    return posix_result(unmap(address, whole_pages(size)));
}

/* Changing mappings */

static long move_mapping(uint64_t address, uint64_t size, uint64_t new_size,
                         uint64_t to)
{
    posix_forget_spans();

    Status status = posix_space->move(address, size, new_size, &to);
    if (status != ERR_NONE) {
        return status == ERR_NOT_MAPPED ? -EFAULT : posix_error(status);
    }
    return (long)to;
}

/* Returns zero if a mapping can be moved to the place that the program asks. */
static long check_target(uint64_t address, uint64_t size, uint64_t new_address,
                         uint64_t new_size)
{
    if (!is_page_aligned(new_address) || !is_in_space(new_address, new_size) ||
        (new_address < address + size && address < new_address + new_size)) {
        return -EINVAL;
    }
    if (!posix_space->is_mappable(new_address, new_size)) {
        return -ENOMEM;
    }
    return posix_result(keep_heap_from(new_address, new_size));
}

long linux_mremap(uint64_t address, uint64_t size, uint64_t new_size,
                  unsigned flags, uint64_t new_address)
{
    bool is_fixed = flags == (MREMAP_MAYMOVE | MREMAP_FIXED);

    if (((flags & ~MREMAP_MAYMOVE) && !is_fixed) || !is_page_aligned(address) ||
        size == 0 || new_size == 0) {
        return -EINVAL;
    }
    if (!is_in_space(address, size)) {
        return -EFAULT;
    }
    if (!is_in_space(0, new_size)) {
        return -ENOMEM;
    }

    size = whole_pages(size);
    new_size = whole_pages(new_size);
    TRY_NATIVE(keep_heap_from(address, max_u64(size, new_size)));
    if (!posix_space->is_mapped(address, size)) {
        return -EFAULT;
    }
    long refusal =
        is_fixed ? check_target(address, size, new_address, new_size) : 0;
    if (refusal < 0) {
        return refusal;
    }
    if (new_size < size) {
        TRY_NATIVE(unmap(address + new_size, size - new_size));
        size = new_size;
    }

    if (!could_be_filled(new_size - size)) {
        return -ENOMEM;
    }
    if (is_fixed) {
        return move_mapping(address, size, new_size, new_address);
    }
    if (new_size == size) {
        return (long)address;
    }
    if (posix_space->is_free(address + size, new_size - size)) {
        return move_mapping(address, size, new_size, address);
    }
    return flags ? move_mapping(address, size, new_size, 0) : -ENOMEM;
}

/* Rounds the size of a range that should be mapped. */
static Status decode_range(uint64_t address, uint64_t *size)
{
    if (!is_page_aligned(address)) {
        return ERR_BAD_ARGUMENT;
    }
    if (*size > 0 && !is_in_space(address, *size)) {
        return ERR_NOT_MAPPED;
    }
    *size = whole_pages(*size);
    return keep_heap_from(address, *size);
}

static Status check_mapped(uint64_t address, uint64_t size)
{
    return size == 0 || posix_space->is_mapped(address, size) ? ERR_NONE
                                                              : ERR_NOT_MAPPED;
}

long linux_mprotect(uint64_t address, uint64_t size, unsigned protection)
{
    if (protection & ~ALL_PROTECTIONS) {
        return -EINVAL;
    }
    TRY_NATIVE(decode_range(address, &size));
    if (size == 0) {
        return 0;
    }
    posix_forget_spans();
    return posix_result(
        posix_space->protect(address, size, rights_of(protection)));
}

/* A shared mapping is the file's own blocks, so only saving is left to do. */
long linux_msync(uint64_t address, uint64_t size, unsigned flags)
{
    if ((flags & ~(MS_ASYNC | MS_INVALIDATE | MS_SYNC)) ||
        ((flags & MS_ASYNC) && (flags & MS_SYNC))) {
        return -EINVAL;
    }
    TRY_NATIVE(decode_range(address, &size));
    TRY_NATIVE(check_mapped(address, size));
    return flags & MS_SYNC ? posix_result(vfs_sync()) : 0;
}

long linux_madvise(uint64_t address, uint64_t size, int advice)
{
    TRY_NATIVE(decode_range(address, &size));
    switch (advice) {
    case MADV_DONTNEED:
        return size ? posix_result(posix_space->discard(address, size)) : 0;
    case MADV_NORMAL:
    case MADV_RANDOM:
    case MADV_SEQUENTIAL:
    case MADV_WILLNEED:
    case MADV_FREE:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_DONTDUMP:
    case MADV_DODUMP:
        return posix_result(check_mapped(address, size));
    default:
        return -EINVAL;
    }
}
