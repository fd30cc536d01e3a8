/*
 * The checks that give EFAULT, where the last one's span does not decide
 *
 * SPDX-License-Identifier: MIT
 */

#include <linux/limits.h>

#include "userland/posix/linux.h"
#include "util/string.h"

Span posix_readable;
Span posix_writable;

Status posix_look_up(uint64_t address, uint64_t size, unsigned right,
                     Span *known)
{
    return size == 0 || posix_space->allows(address, size, right, known) ||
                   (right == RIGHT_READ &&
                    endpoints_buffer_holds(address, size))
               ? ERR_NONE
               : ERR_BAD_LOCAL_ADDRESS;
}

Status posix_check_path(const char *path)
{
    for (size_t done = 0; done < PATH_MAX;) {
        const char *piece = path + done;
        size_t size = LAYOUT_PAGE_SIZE - (uintptr_t)piece % LAYOUT_PAGE_SIZE;

        /* Access is the same all over a page. */
        TRY(posix_check_in(piece, 1));
        if (range_fits((uintptr_t)path, PATH_MAX, posix_readable.end) &&
            (uintptr_t)path >= posix_readable.start) {
            break;
        }
        if (strnlen(piece, size) < size) {
            break;
        }
        done += size;
    }
    return ERR_NONE;
}

long posix_copy_out(void *destination, const void *source, size_t size)
{
    TRY_NATIVE(posix_check_out(destination, size));
    memcpy(destination, source, size);
    return 0;
}
