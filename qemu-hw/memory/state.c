/*
 * An element's memory in the migration stream
 *
 * QEMU's own way would read every page of many GiB, and write a word for each.
 * Here the host says which pages it has ever had to provide, and of those, the
 * ones that are not zeros go into the stream.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"

#include "abi/layout.h"
#include "memory.h"

#define PAGE LAYOUT_PAGE_SIZE
#define NO_MORE_PAGES UINT64_MAX

/* Linux has a word for each of the host's pages, with these bits. */
#define PAGEMAP "/proc/self/pagemap"
#define PAGEMAP_PRESENT BIT_ULL(63)
#define PAGEMAP_SWAPPED BIT_ULL(62)
#define PAGEMAP_WORDS_AT_ONCE 2048

static void put_pages(QEMUFile *file, const SkerryElement *element,
                      uint64_t start, uint64_t end)
{
    for (uint64_t at = start; at < end; at += PAGE) {
        if (!buffer_is_zero(element->bytes + at, PAGE)) {
            qemu_put_be64(file, at);
            qemu_put_buffer(file, element->bytes + at, PAGE);
        }
    }
}

static bool put_provided_pages(QEMUFile *file, SkerryElement *element,
                               int pagemap)
{
    uint64_t words[PAGEMAP_WORDS_AT_ONCE];
    uint64_t size = memory_region_size(&element->memory);
    uint64_t host_page = qemu_real_host_page_size();

    for (uint64_t at = 0; at < size;) {
        uint64_t first = (uintptr_t)(element->bytes + at) / host_page;
        size_t count =
            MIN(DIV_ROUND_UP(size - at, host_page), PAGEMAP_WORDS_AT_ONCE);

        if (pread(pagemap, words, count * sizeof(*words),
                  (off_t)(first * sizeof(*words))) != count * sizeof(*words)) {
            return false;
        }
        for (size_t i = 0; i < count; i++, at += host_page) {
            if (words[i] & (PAGEMAP_PRESENT | PAGEMAP_SWAPPED)) {
                put_pages(file, element, at, MIN(at + host_page, size));
            }
        }
    }
    return true;
}

static int memory_put(QEMUFile *file, void *opaque, size_t unused,
                      const VMStateField *field, JSONWriter *description)
{
    SkerryElement *element = opaque;
    int pagemap = open(PAGEMAP, O_RDONLY | O_CLOEXEC);
    bool is_whole;

    if (pagemap < 0) {
        error_report("cannot open " PAGEMAP ": %s", strerror(errno));
        return -EIO;
    }
    qemu_put_be64(file, element->dense_size);
    is_whole = put_provided_pages(file, element, pagemap);
    qemu_put_be64(file, NO_MORE_PAGES);
    close(pagemap);
    return is_whole ? 0 : -EIO;
}

/* Each page counts as used from then on, as it is stored like a DTU's write. */
static int memory_get(QEMUFile *file, void *opaque, size_t unused,
                      const VMStateField *field)
{
    SkerryElement *element = opaque;
    uint64_t size = memory_region_size(&element->memory);
    uint64_t dense_size = qemu_get_be64(file);
    uint8_t page[PAGE];
    uint64_t at;

    skerry_element_reset_memory(element);
    skerry_element_set_dense(element, MIN(dense_size, size));
    while ((at = qemu_get_be64(file)) != NO_MORE_PAGES) {
        if (!range_fits(at, PAGE, size) ||
            qemu_get_buffer(file, page, PAGE) != PAGE) {
            return -EINVAL;
        }
        skerry_element_store(element, at, page, PAGE);
    }
    return 0;
}

const VMStateInfo skerry_memory_info = { "pages", memory_get, memory_put };
