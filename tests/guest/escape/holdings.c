/*
 * What a confined program holds: its capabilities and its descriptors
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/pager.h"
#include "tests/guest/escape/escape.h"

static CapInfo cap_at(Selector selector)
{
    CapInfo info = { 0 };

    (void)SYSCALL_QUERY(inspect_cap, &info, .capability = selector);
    return info;
}

static bool is_granted(Selector selector)
{
    const Grant *grant;

    for (unsigned i = 0; (grant = grant_at(i)); i++) {
        if (grant->selector == selector) {
            return true;
        }
    }
    return false;
}

FileClone widest_clone(const Raw *source)
{
    FileClone widest = { .root = FILE_ROOT };

    for (unsigned handle = 0; handle < HANDLES_TRIED; handle++) {
        FileClone one = { .root = FILE_ROOT, .handles = { 1U << handle } };

        if (raw_try_clone(source, &one, sizeof(one)) == ERR_NONE) {
            widest.handles[0] |= one.handles[0];
        }
    }
    return widest;
}

void for_each_session(void (*visit)(Raw *raw))
{
    static Raw given;
    static Raw raw;
    unsigned count = 0;

    for (Selector at = SEL_FIRST_FREE; at < SEL_FIRST_OWN; at++) {
        if (cap_at(at).type == CAP_SESSION && !is_granted(at)) {
            given.session = session_at(at);
            raw_clone(&raw, &given, widest_clone(&given));
            visit(&raw);
            raw_close(&raw);
            count++;
        }
    }
    CHECK(count > 0);
}

bool may_write(void)
{
    FileInfo info;

    return vfs_stat(VFS_CWD, "out", VFS_FOLLOW, &info) == ERR_NONE;
}

/* The pager's service lets it make address spaces, within its own quota. */
TEST_KEEPING(it_holds_sessions_and_no_service_but_the_pager)
{
    Selector pager = 0;

    (void)grant_find(PAGER_SERVICE, &pager);
    for (Selector at = SEL_QUOTA + 1; at < SEL_FIRST_OWN; at++) {
        CapInfo cap = cap_at(at);

        if (at == pager) {
            CHECK_EQUAL(cap.rights, RIGHT_OPEN);
        } else if (cap.type == CAP_SESSION) {
            CHECK_EQUAL(cap_at(++at).type, CAP_SEND_GATE);
        } else {
            CHECK_EQUAL(cap.type, 0);
        }
    }
}

TEST_KEEPING(it_has_only_the_standard_descriptors)
{
    FileInfo info;

    for (int fd = FD_ERROR + 1; fd < FILE_MAX_DESCRIPTORS; fd++) {
        CHECK_STATUS(file_stat(fd, &info), ERR_BAD_FILE);
    }
}
