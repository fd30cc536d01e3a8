/*
 * Reading and writing files through the library
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"

FILE_TEST(a_write_is_visible_to_another_open_at_once)
{
    int writer = create_file("a");
    int reader = open_file("a", OPEN_READ);

    CHECK_STRING(get(reader, 9), "");
    put(writer, "one");
    CHECK_EQUAL(info_of("a").size, 3);
    CHECK_STRING(get(reader, 2), "on");
    put(writer, "two");
    CHECK_STRING(get(reader, 9), "etwo");
    CHECK_STRING(get(reader, 9), "");
}

FILE_TEST(closing_without_a_write_leaves_an_empty_file)
{
    CHECK_OK(file_close(create_file("a")));
    CHECK_EQUAL(info_of("a").size, 0);
    CHECK_EQUAL(info_of("a").allocated, 0);
}

FILE_TEST(closing_gives_the_rest_of_a_reservation_back)
{
    uint64_t before = free_blocks();

    make_file("a", "x");
    CHECK_EQUAL(info_of("a").allocated, BLOCK);
    CHECK_EQUAL(free_blocks(), before - 1);
}

FILE_TEST(an_append_continues_inside_the_last_block)
{
    make_file("a", "first");
    make_file("in the way", "x");

    int fd = open_file("a", OPEN_READ_WRITE | OPEN_APPEND);
    put_pattern(fd, 1, 5, 3 * BLOCK);
    CHECK_EQUAL(seek(fd, 0, FROM_CURRENT), 5 + 3 * BLOCK);
    seek(fd, 0, FROM_START);
    CHECK_STRING(get(fd, 5), "first");
    expect_pattern(fd, 1, 5, 3 * BLOCK);
    CHECK_STRING(content_of("in the way"), "x");
}

FILE_TEST(appends_that_meet_become_one_window)
{
    Raw raw;

    CHECK_OK(file_close(create_file("a")));
    for (uint64_t i = 0; i < 5; i++) {
        int fd = open_file("a", OPEN_WRITE | OPEN_APPEND);

        put_pattern(fd, 2, i * 3000, 3000);
        CHECK_OK(file_close(fd));
    }
    expect_pattern(open_file("a", OPEN_READ), 2, 0, 15000);
    raw_open(&raw, "files");
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN,
                      raw_open_file(&raw, SCRATCH "/a", OPEN_READ)));
    CHECK_EQUAL(raw.reply.size, 15000);
    raw_close(&raw);
}

/* Two files that grow in turn, and are closed in between, interleave. */
static int make_fragmented(uint64_t blocks)
{
    for (uint64_t i = 0; i < 2 * blocks; i++) {
        int fd = open_file(i % 2 ? "b" : "a",
                           OPEN_WRITE | OPEN_CREATE | OPEN_APPEND);

        put_pattern(fd, i % 2, i / 2 * BLOCK, BLOCK);
        CHECK_OK(file_close(fd));
    }
    return open_file("a", OPEN_READ_WRITE);
}

FILE_TEST(reading_goes_on_after_an_overwrite_across_extents)
{
    int fd = make_fragmented(6);

    expect_pattern(fd, 0, 0, 100);
    put_pattern(fd, 9, 100, 2 * BLOCK);
    expect_pattern(fd, 0, 100 + 2 * BLOCK, 3 * BLOCK);
    put_pattern(fd, 8, 0, 2 * BLOCK);
    CHECK_EQUAL(info_of("a").size, 100 + 7 * BLOCK);

    seek(fd, 100, FROM_START);
    expect_pattern(fd, 9, 100, 2 * BLOCK);
    seek(fd, -2 * (int64_t)BLOCK, FROM_END);
    expect_pattern(fd, 8, 0, 2 * BLOCK);
    expect_pattern(open_file("b", OPEN_READ), 1, 0, 6 * BLOCK);
}

FILE_TEST(a_seek_counts_from_the_middle_of_an_extent)
{
    int fd = make_fragmented(4);

    expect_pattern(fd, 0, 0, BLOCK + 10);
    CHECK_EQUAL(seek(fd, 5, FROM_CURRENT), BLOCK + 15);
    expect_pattern(fd, 0, BLOCK + 15, 10);
    CHECK_EQUAL(seek(fd, -30, FROM_CURRENT), BLOCK - 5);
    expect_pattern(fd, 0, BLOCK - 5, 2 * BLOCK);
    CHECK_STATUS(file_seek(fd, -9 * (int64_t)BLOCK, FROM_CURRENT, NULL),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(file_seek(fd, -9 * (int64_t)BLOCK, FROM_END, NULL),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(file_seek(fd, INT64_MAX, FROM_CURRENT, NULL),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(file_seek(fd, 0, 3, NULL), ERR_BAD_ARGUMENT);
    expect_pattern(fd, 0, 3 * BLOCK - 5, 10);
}

FILE_TEST(an_explicit_offset_leaves_the_files_own)
{
    int fd = create_file("a");
    char text[4] = "";
    size_t done;

    put(fd, "0123");
    CHECK_OK(file_write_at(fd, "ab", 2, 1, &done));
    CHECK_OK(file_read_at(fd, text, 3, 0, &done));
    CHECK_STRING(text, "0ab");
    put(fd, "45");
    CHECK_STRING(content_of("a"), "0ab345");
    CHECK_OK(file_read_at(fd, text, 3, INT64_MAX, &done));
    CHECK_EQUAL(done, 0);
    CHECK_STATUS(file_read_at(fd, text, 3, -1, &done), ERR_BAD_ARGUMENT);
    CHECK_STATUS(file_write_at(fd, text, 3, INT64_MAX, &done),
                 ERR_FILE_TOO_LARGE);
}

FILE_TEST(a_hole_reads_as_zeros_until_somebody_fills_it)
{
    int writer = create_file("a");
    int reader = open_file("a", OPEN_READ);

    seek(writer, 1000 * KIB, FROM_START);
    put(writer, "end");
    CHECK_EQUAL(info_of("a").allocated, BLOCK);
    expect_zeros(reader, 100);
    seek(writer, 100, FROM_START);
    put(writer, "middle");
    CHECK_STRING(get(reader, 6), "middle");
    expect_zeros(reader, 100 * KIB);
    seek(reader, -13, FROM_END);
    expect_zeros(reader, 10);
    CHECK_STRING(get(reader, 9), "end");
}

FILE_TEST(appends_through_two_opens_never_overwrite)
{
    int first = open_file("a", OPEN_WRITE | OPEN_CREATE | OPEN_APPEND);
    int second = open_file("a", OPEN_WRITE);

    put(first, "1");
    put(second, "A");
    CHECK_OK(file_set_flags(second, OPEN_APPEND));
    put(first, "2");
    put(second, "B");
    seek(first, 0, FROM_START);
    put(first, "3");
    put(second, "C");
    CHECK_STRING(content_of("a"), "A2B3C");
}

FILE_TEST(more_files_than_endpoints_can_be_used_in_turn)
{
    enum {
        FILES = 70,
        ROUNDS = 3,
        PIECE = 100
    };
    Ends pipe = make_pipe(0);
    int fds[FILES];

    for (unsigned i = 0; i < FILES; i++) {
        char name[8];

        snprintf(name, sizeof(name), "%u", i);
        fds[i] = create_file(name);
    }
    for (unsigned i = 0; i < FILES * ROUNDS; i++) {
        put_pattern(fds[i % FILES], i % FILES, i / FILES * PIECE, PIECE);
        put_pattern(pipe.writer, 0, i, 1);
    }
    for (unsigned i = 0; i < FILES; i++) {
        seek(fds[i], 0, FROM_START);
    }
    for (unsigned i = 0; i < FILES * ROUNDS; i++) {
        expect_pattern(fds[i % FILES], i % FILES, i / FILES * PIECE, PIECE);
        expect_pattern(pipe.reader, 0, i, 1);
    }
}

FILE_TEST(a_file_without_a_name_lasts_until_it_is_closed)
{
    uint64_t before = free_blocks();
    int fd = create_file("a");
    FileInfo info;

    put_pattern(fd, 3, 0, 5 * BLOCK);
    CHECK_OK(vfs_unlink(VFS_CWD, "a"));
    make_file("a", "another");
    put_pattern(fd, 3, 5 * BLOCK, BLOCK);
    seek(fd, 0, FROM_START);
    expect_pattern(fd, 3, 0, 6 * BLOCK);
    CHECK_OK(file_stat(fd, &info));
    CHECK_EQUAL(info.links, 0);
    CHECK_OK(file_close(fd));
    CHECK_EQUAL(free_blocks(), before - 1);
}

FILE_TEST(truncation_takes_a_readers_window_back)
{
    int writer = create_file("a");
    int reader = open_file("a", OPEN_READ);

    put_pattern(writer, 4, 0, 8 * BLOCK);
    expect_pattern(reader, 4, 0, 10);
    CHECK_OK(file_truncate(writer, 15));
    put_pattern(create_file("secret"), 5, 0, 8 * BLOCK);
    expect_pattern(reader, 4, 10, 5);
    CHECK_STRING(get(reader, 100), "");

    put(writer, "far");
    expect_zeros(reader, 8 * BLOCK - 15);
    CHECK_STRING(get(reader, 100), "far");
}

FILE_TEST(freed_data_never_shows_in_a_new_file)
{
    int fd = create_file("old");

    put_pattern(fd, 6, 0, 20 * BLOCK);
    CHECK_OK(file_close(fd));
    CHECK_OK(vfs_unlink(VFS_CWD, "old"));

    fd = create_file("new");
    for (uint64_t i = 1; i <= 20; i++) {
        seek(fd, (int64_t)(i * BLOCK - 9), FROM_START);
        put(fd, "x");
    }
    CHECK_OK(file_truncate(fd, 20 * BLOCK));
    seek(fd, 0, FROM_START);
    for (unsigned i = 0; i < 20; i++) {
        expect_zeros(fd, BLOCK - 9);
        CHECK_STRING(get(fd, 1), "x");
        expect_zeros(fd, 8);
    }
}

/* Committing without writing fills the disk at no cost to the host. */
static void fill_disk(Raw *raw, uint32_t handle)
{
    FileRequest next = { FILE_NEXT_OUT, .handle = handle, .size = 1 << 30 };
    Status status;

    do {
        status = raw_call(raw, next);
    } while (status == ERR_NONE);
    CHECK_STATUS(status, ERR_NO_SPACE);
}

FILE_TEST(a_full_disk_is_an_error_that_leaks_nothing)
{
    static char data[16 * BLOCK];
    int idle = create_file("idle");
    int fd = create_file("a");
    size_t done;
    Raw raw;

    put(idle, "has a reservation");
    raw_open(&raw, "files");

    uint32_t big =
        raw_open_file(&raw, SCRATCH "/big", OPEN_WRITE | OPEN_CREATE);
    fill_disk(&raw, big);
    CHECK_EQUAL(free_blocks(), 0);
    CHECK_STATUS(try_put(fd, "x"), ERR_NO_SPACE);
    put(idle, ", and room in its block");

    CHECK_OK(
        raw_call(&raw, (FileRequest){ FILE_TRUNCATE, .handle = big,
                                      .offset = (int64_t)(info_of("big").size -
                                                          sizeof(data) / 2) }));
    CHECK_STATUS(file_write(fd, data, sizeof(data), &done), ERR_NO_SPACE);
    CHECK(done > 0);
    CHECK_EQUAL(info_of("a").size, done);
    CHECK_STRING(content_of("idle"),
                 "has a reservation, and room in its block");
    raw_close(&raw);
}

FILE_TEST(reservations_grow_with_a_streak_and_not_with_the_file)
{
    FileRequest next = { FILE_NEXT_OUT, .size = 1 };
    Raw raw;

    raw_open(&raw, "files");
    next.handle = raw_open_file(&raw, SCRATCH "/a", OPEN_WRITE | OPEN_CREATE);
    for (int i = 0; i < 10; i++) {
        CHECK_OK(raw_call(&raw, next));
    }
    CHECK_EQUAL(raw.reply.size, 2 << 20);

    next.flags = REQUEST_PARTIAL | REQUEST_AT_OFFSET;
    next.offset = 1 << 30;
    CHECK_OK(raw_call(&raw, next));
    CHECK_EQUAL(raw.reply.size, 16 << 10);
    raw_close(&raw);
}

FILE_TEST(a_long_stream_gets_large_windows_until_room_is_short)
{
    Raw raw;

    raw_open(&raw, "files");

    uint32_t stream =
        raw_open_file(&raw, SCRATCH "/a", OPEN_WRITE | OPEN_CREATE);
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, stream));
    CHECK_EQUAL(raw.reply.size, 512 << 10);
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, stream));
    CHECK_EQUAL(raw.reply.size, 4 << 20);

    while (free_blocks() * BLOCK >= 64 << 20) {
        CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, stream));
    }
    CHECK_EQUAL(raw.reply.size, 512 << 10);
    raw_close(&raw);
}

FILE_TEST(a_bad_buffer_or_direction_changes_nothing)
{
    void *nowhere = (void *)(UINT64_C(1) << 46);
    int fd = create_file("a");
    size_t done;

    put(fd, "ab");
    CHECK_STATUS(file_write(fd, nowhere, 9, &done), ERR_BAD_LOCAL_ADDRESS);
    seek(fd, 0, FROM_START);
    CHECK_STATUS(file_read(fd, nowhere, 9, &done), ERR_BAD_LOCAL_ADDRESS);
    CHECK_STRING(get(fd, 9), "ab");
    CHECK_STATUS(try_put(open_file("a", OPEN_READ), "x"), ERR_BAD_FILE);
    CHECK_STATUS(try_get(open_file("a", OPEN_WRITE)), ERR_BAD_FILE);
    CHECK_STATUS(try_get(open_file(".", OPEN_READ)), ERR_IS_DIRECTORY);
    CHECK_STATUS(try_get(-1), ERR_BAD_FILE);
    CHECK_STATUS(try_get(FILE_MAX_DESCRIPTORS), ERR_BAD_FILE);
    CHECK_STATUS(file_truncate(open_file("a", OPEN_READ), 0), ERR_BAD_ARGUMENT);
}

FILE_TEST(duplicates_share_an_offset_and_flags_but_not_close_on_exec)
{
    int fd = open_file("a", OPEN_WRITE | OPEN_CREATE | OPEN_CLOSE_ON_EXEC);
    unsigned flags;
    bool closes;
    int copy;

    CHECK_OK(file_duplicate(fd, 10, false, &copy));
    CHECK_EQUAL(copy, 10);
    put(fd, "a");
    put(copy, "b");
    CHECK_OK(file_set_flags(fd, OPEN_APPEND | OPEN_READ_WRITE));
    CHECK_OK(file_get_flags(copy, &flags));
    CHECK_EQUAL(flags, OPEN_WRITE | OPEN_APPEND);
    CHECK_OK(file_get_close_on_exec(fd, &closes));
    CHECK(closes);
    CHECK_OK(file_get_close_on_exec(copy, &closes));
    CHECK(!closes);
    CHECK_OK(file_close(fd));
    put(copy, "c");
    CHECK_STRING(content_of("a"), "abc");
}

FILE_TEST(running_out_of_descriptors_creates_nothing)
{
    int last = 0;

    while (file_duplicate(FD_INPUT, last, false, &last) == ERR_NONE) {
    }
    CHECK_EQUAL(last, FILE_MAX_DESCRIPTORS - 1);
    CHECK_STATUS(try_open("a", OPEN_CREATE), ERR_TOO_MANY_FILES);
    CHECK_STATUS(try_stat("a"), ERR_NOT_FOUND);
    CHECK_OK(file_close(last));
    CHECK_STATUS(pipe_create(0, &last, &last), ERR_TOO_MANY_FILES);
}

FILE_TEST(devices_are_served_without_the_disk)
{
    int null = open_file("/dev/null", OPEN_READ_WRITE | OPEN_TRUNCATE);
    uint64_t random[2];
    FileInfo info;
    size_t done;

    put(null, "gone");
    CHECK_STRING(get(null, 9), "");
    CHECK_OK(file_stat(null, &info));
    CHECK_EQUAL(info.inode, info_of("/dev/null").inode);
    CHECK_EQUAL(info.mode, info_of("/dev/null").mode);
    expect_zeros(open_file("/dev/zero", OPEN_READ), 5000);
    CHECK_OK(file_read(open_file("/dev/urandom", OPEN_READ), random,
                       sizeof(random), &done));
    CHECK(done == sizeof(random) && random[0] != random[1]);
    CHECK_STATUS(try_open("/dev/tty", OPEN_READ), ERR_NOT_TERMINAL);
}
