/*
 * What the tests of the pager share
 *
 * The program must run with a pager, and be granted "files" to speak that
 * protocol itself: `with files ./paging`.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_GUEST_PAGER_SUPPORT_H
#define TESTS_GUEST_PAGER_SUPPORT_H

#include "skerry/pager.h"
#include "tests/guest/file/support.h"
#include "tests/guest/inspect.h"
#include "tests/guest/pager/raw.h"

#define PAGE BLOCK
#define MIB (KIB * KIB)
#define READ_WRITE (RIGHT_READ | RIGHT_WRITE)

/* Far from what the C library chooses, and eight pages before a span's end */
#define AREA (UINT64_C(0x200000000000) - 8 * PAGE)
#define OTHER_AREA UINT64_C(0x210000003000)

/*
 * A case that runs in a clone, in the empty directory SCRATCH. Afterwards every
 * frame, block and inode must be free again, and the servers' kernel objects.
 * The program's own mappings and page tables may have grown.
 */
#define PAGER_TEST(name)           \
    static void name##_body(void); \
    TEST_KEEPING(name)             \
    {                              \
        run_apart(name##_body);    \
    }                              \
    static void name##_body(void)

void run_apart(void (*body)(void));

static inline volatile uint8_t *byte_at(uint64_t address)
{
    return (volatile uint8_t *)address;
}

/* These end the case if anything fails. */

void map_zeros(uint64_t address, uint64_t size, unsigned flags);
void map_file(int fd, uint64_t address, uint64_t size, unsigned flags);

/* Checks that a new program still gets the memory to run. */
void expect_another_to_run(void);

/* Each page gets a number of its own, which differs with the salt. */
void mark(uint64_t address, uint64_t size, uint64_t salt);
void expect_marks(uint64_t address, uint64_t size, uint64_t salt);
void expect_blank(uint64_t address, uint64_t size);

/*
 * Each runs a clone, for the function or for one access, and returns why the
 * pager refused the fault that ended it: ERR_NONE if it exited with status 0.
 */
Status refusal_in(VpeFunction *function, void *argument);
Status try_access(uint64_t address, unsigned access);

/* Has the DTU write a byte there, or read one. */
Status try_transfer(uint64_t address, unsigned access);

/* Gets the ticket, and maps with it. */
Status try_map_file(int fd, PagerMapping mapping);

#endif
