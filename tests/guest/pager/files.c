/*
 * Mapped files, and what the file server does under a mapping
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"
#include "tests/guest/pager/support.h"

#define OWN PAGER_OWN_SPACE
#define PAGES 24
#define SIZE (PAGES * PAGE)

#define MINE 1
#define SECRET 0x5ec00000000

static void put_at(int fd, uint64_t offset, const void *data, size_t size)
{
    size_t done;

    CHECK_OK(file_write_at(fd, data, size, (int64_t)offset, &done));
    CHECK_EQUAL(done, size);
}

static uint64_t word_at(int fd, uint64_t offset)
{
    uint64_t word;
    size_t done;

    CHECK_OK(file_read_at(fd, &word, sizeof(word), (int64_t)offset, &done));
    CHECK_EQUAL(done, sizeof(word));
    return word;
}

/* Its pages have marks. Written backwards, each is an extent of its own. */
static int marked_file(const char *path, uint64_t salt)
{
    static uint64_t page[PAGE / sizeof(uint64_t)];
    int fd = create_file(path);

    for (uint64_t at = SIZE; at > 0; at -= PAGE) {
        page[0] = salt + at - PAGE;
        put_at(fd, at - PAGE, page, PAGE);
    }
    return fd;
}

PAGER_TEST(a_private_mapping_works_at_an_offset_and_across_extents)
{
    int fd = marked_file("f", MINE);
    uint64_t size = SIZE - 3 * PAGE;

    CHECK_OK(try_map_file(
        fd, (PagerMapping){ AREA, SIZE, READ_WRITE, .offset = 3 * PAGE }));

    uint64_t resident = own_usage().resident;
    expect_marks(AREA, size, MINE + 3 * PAGE);
    CHECK_EQUAL(own_usage().resident, resident);
    CHECK_STATUS(try_access(AREA + size, RIGHT_READ), ERR_PAST_END);
    CHECK_STATUS(try_transfer(AREA + size, RIGHT_READ), ERR_BAD_LOCAL_ADDRESS);

    mark(AREA + PAGE, 10 * PAGE, 2);
    CHECK_EQUAL(word_at(fd, 4 * PAGE), MINE + 4 * PAGE);
    CHECK_OK(file_close(fd));
    expect_marks(AREA + PAGE, 10 * PAGE, 2);
    CHECK_OK(pager_unmap(OWN, AREA, PAGE));
    CHECK_OK(pager_discard(OWN, AREA + PAGE, size - PAGE));
    expect_marks(AREA + PAGE, size - PAGE, MINE + 4 * PAGE);
}

PAGER_TEST(padding_hides_the_rest_of_the_file)
{
    static uint8_t ones[8 * PAGE];
    int fd = create_file("f");

    memset(ones, 1, sizeof(ones));
    put_at(fd, 0, ones, sizeof(ones));
    for (uint64_t length = 0; length <= 3 * PAGE; length += PAGE / 2) {
        CHECK_OK(try_map_file(
            fd, (PagerMapping){ AREA, 12 * PAGE, READ_WRITE, MAPPING_PADDED,
                                .offset = PAGE, .length = length }));
        expect_blank(AREA + 4 * PAGE, 8 * PAGE);
        CHECK(memcmp((void *)AREA, ones, length) == 0);
        expect_blank(AREA + length, 4 * PAGE - length);
    }
}

static int mark_area(void *unused)
{
    mark(AREA, SIZE, 3);
    return 0;
}

PAGER_TEST(a_shared_mapping_and_its_file_see_each_other)
{
    int fd = marked_file("f", MINE);

    map_file(fd, AREA, SIZE, MAPPING_SHARED);
    expect_marks(AREA, SIZE, MINE);
    put_at(fd, 5 * PAGE, &(uint64_t){ 2 }, sizeof(uint64_t));
    expect_marks(AREA + 5 * PAGE, PAGE, 2);
    child_run(NULL, mark_area, NULL);
    expect_marks(AREA, SIZE, 3);
    for (uint64_t at = 0; at < SIZE; at += PAGE) {
        CHECK_EQUAL(word_at(fd, at), 3 + at);
    }
}

PAGER_TEST(a_hole_gets_blocks_only_when_it_is_written)
{
    int fd = create_file("f");

    CHECK_OK(file_truncate(fd, 8 * MIB + 8));
    map_file(fd, AREA, 9 * MIB, MAPPING_SHARED);
    map_file(fd, OTHER_AREA, 9 * MIB, MAPPING_SHARED);
    expect_blank(OTHER_AREA, 2 * PAGE);
    expect_blank(OTHER_AREA + 8 * MIB, PAGE);
    CHECK_EQUAL(info_of("f").allocated, 0);

    put_at(fd, 0, &(uint64_t){ 2 }, sizeof(uint64_t));
    expect_marks(OTHER_AREA, PAGE, 2);
    mark(AREA + PAGE, 40 * PAGE, 3);
    mark(AREA + 8 * MIB, PAGE, 4);
    expect_marks(OTHER_AREA + PAGE, 40 * PAGE, 3);
    expect_marks(OTHER_AREA + 8 * MIB, PAGE, 4);
    expect_blank(OTHER_AREA + MIB, PAGE);
    CHECK_EQUAL(word_at(fd, 8 * MIB), 4);
    CHECK_EQUAL(info_of("f").size, 8 * MIB + 8);
    CHECK(info_of("f").allocated < MIB);
}

static int scribbled_file(void)
{
    int fd = open_file("f", OPEN_READ_WRITE | OPEN_CREATE | OPEN_TRUNCATE);

    put(fd, "12345678");
    map_file(fd, AREA, PAGE, MAPPING_SHARED);
    memset((void *)(AREA + 8), 'x', PAGE - 8);
    return fd;
}

PAGER_TEST(what_is_written_past_the_end_never_shows)
{
    int fd = scribbled_file();

    CHECK_OK(file_truncate(fd, PAGE));
    expect_zeros(fd, PAGE - 8);

    fd = scribbled_file();
    put_at(fd, 100, "y", 1);
    expect_zeros(fd, 92);
    CHECK_STRING(get(fd, 8), "y");
    memset((void *)(AREA + 101), 'x', 100);
    put_at(fd, 3 * PAGE, "z", 1);
    expect_zeros(fd, 3 * PAGE - 101);
}

PAGER_TEST(a_mapping_has_no_more_rights_than_its_descriptor)
{
    PagerMapping shared = { AREA, PAGE, READ_WRITE, .flags = MAPPING_SHARED };
    int writer = marked_file("f", MINE);
    int reader = open_file("f", OPEN_READ);

    /* The pager then has a lease to write, for another's ticket. */
    map_file(writer, OTHER_AREA, PAGE, MAPPING_SHARED);
    mark(OTHER_AREA, PAGE, MINE);

    CHECK_STATUS(try_map_file(reader, shared), ERR_DENIED);
    CHECK_STATUS(try_map_file(open_file("f", OPEN_WRITE), shared), ERR_DENIED);
    CHECK_STATUS(try_map_file(make_pipe(0).reader, shared), ERR_NOT_SUPPORTED);
    shared.rights = RIGHT_READ;
    CHECK_OK(try_map_file(reader, shared));
    CHECK_STATUS(pager_protect(OWN, AREA, PAGE, READ_WRITE), ERR_DENIED);
    CHECK_STATUS(try_access(AREA, RIGHT_WRITE), ERR_NO_RIGHT);
    map_file(reader, AREA, PAGE, 0);
    mark(AREA, PAGE, 2);
    CHECK_EQUAL(word_at(reader, 0), MINE);
}

static int truncate_then_read(void *flags)
{
    int fd = marked_file("f", MINE);

    map_file(fd, AREA, SIZE, *(unsigned *)flags);
    expect_marks(AREA, SIZE, MINE);
    CHECK_OK(try_transfer(AREA + 2 * PAGE, RIGHT_READ));
    CHECK_OK(file_truncate(fd, PAGE));
    marked_file("secret", SECRET);

    expect_marks(AREA, PAGE, MINE);
    CHECK_STATUS(try_transfer(AREA + 2 * PAGE, RIGHT_READ),
                 ERR_BAD_LOCAL_ADDRESS);
    CHECK_OK(vfs_unlink(VFS_CWD, "f"));
    CHECK_OK(vfs_unlink(VFS_CWD, "secret"));
    return *byte_at(AREA + 2 * PAGE) + 1;
}

PAGER_TEST(truncating_takes_the_pages_away)
{
    CHECK_STATUS(refusal_in(truncate_then_read, &(unsigned){ 0 }),
                 ERR_PAST_END);
    CHECK_STATUS(refusal_in(truncate_then_read, &(unsigned){ MAPPING_SHARED }),
                 ERR_PAST_END);
}

PAGER_TEST(overwriting_never_leads_a_mapping_into_another_file)
{
    map_file(marked_file("f", MINE), AREA, SIZE, MAPPING_SHARED);
    mark(AREA, SIZE, 2);

    int fd = open_file("f", OPEN_READ_WRITE | OPEN_TRUNCATE);
    int secret = marked_file("secret", SECRET);

    CHECK_OK(file_truncate(fd, SIZE));
    expect_blank(AREA, SIZE);
    mark(AREA, SIZE, 3);
    for (uint64_t at = 0; at < SIZE; at += PAGE) {
        CHECK_EQUAL(word_at(secret, at), SECRET + at);
        CHECK_EQUAL(word_at(fd, at), 3 + at);
    }
}

PAGER_TEST(a_removed_file_lasts_as_long_as_its_mapping)
{
    int fd = marked_file("f", MINE);

    map_file(fd, AREA, SIZE, 0);
    expect_marks(AREA, SIZE / 2, MINE);
    CHECK_OK(file_close(fd));
    CHECK_OK(vfs_unlink(VFS_CWD, "f"));
    CHECK_OK(file_close(marked_file("secret", SECRET)));
    expect_marks(AREA, SIZE, MINE);

    uint64_t before = free_blocks();
    CHECK_OK(pager_unmap(OWN, AREA, SIZE));
    CHECK(free_blocks() >= before + PAGES);
}

static Status try_lease(const Raw *raw, FileLease terms, CapInfo *info)
{
    SyscallData data = { .request = &terms, .request_size = sizeof(terms) };
    Selector memory;

    CHECK_OK(selector_allocate(1, &memory));

    Status status = session_obtain(&raw->session, SEL_VPE, memory, 1, &data);
    if (status == ERR_NONE) {
        CHECK_OK(SYSCALL_QUERY(inspect_cap, info, .capability = memory));
    }
    selector_free(memory, 1);
    return status;
}

PAGER_TEST(the_file_server_checks_tickets_and_leases)
{
    FileRequest redeem = { FILE_REDEEM, .handle = FILE_ROOT };
    CapInfo info = { 0 };
    Raw raw;

    raw_open(&raw, "files");

    uint32_t file = raw_open_file(&raw, "/etc/passwd", OPEN_READ);
    uint32_t directory = raw_open_file(&raw, "/etc", OPEN_READ);

    CHECK_OK(try_lease(&raw, (FileLease){ .handle = file }, &info));
    CHECK_EQUAL(info.size, PAGE);
    CHECK_EQUAL(info.rights, RIGHT_READ | RIGHT_EXECUTE);
    CHECK_STATUS(try_lease(&raw, (FileLease){ file, RIGHT_WRITE, 0, 0 }, &info),
                 ERR_DENIED);
    CHECK_STATUS(try_lease(&raw, (FileLease){ file, .offset = 1 }, &info),
                 ERR_MISALIGNED);
    CHECK_STATUS(try_lease(&raw, (FileLease){ file, .offset = -PAGE }, &info),
                 ERR_PAST_END);
    CHECK_STATUS(try_lease(&raw, (FileLease){ .handle = directory }, &info),
                 ERR_IS_DIRECTORY);
    CHECK_STATUS(try_lease(&raw, (FileLease){ .handle = 99 }, &info),
                 ERR_BAD_FILE);

    CHECK_STATUS(raw_call(&raw, redeem), ERR_NOT_FOUND);
    CHECK_OK(raw_call(&raw, (FileRequest){ FILE_TICKET, .handle = file }));
    redeem.offset = (int64_t)raw.reply.position;
    CHECK_OK(raw_call(&raw, (FileRequest){ FILE_CLOSE, .handle = file }));
    CHECK_STATUS(raw_call(&raw, redeem), ERR_NOT_FOUND);
    raw_close(&raw);
}
