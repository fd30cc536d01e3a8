/*
 * A client that stalls with a window open holds up nobody, and loses nothing
 *
 * `stalled` speaks the protocol by hand, so that it stops exactly where a case
 * wants it to. If the server waited for it, the case would never end.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"

enum {
    READER,
    WRITER,
};

static Raw other;
static Raw stalled;

/* Both have the file as their handle 0. */
static void share_file(unsigned flags)
{
    raw_open(&other, "files");
    CHECK_EQUAL(raw_open_file(&other, SCRATCH "/a", flags), 0);
    raw_clone(&stalled, &other,
              (FileClone){ .handles = { 1 }, .root = FILE_ROOT });
}

static void share_pipe(void)
{
    raw_open(&other, "pipes");
    CHECK_OK(raw_next(&other, FILE_PIPE, FILE_ROOT));
    raw_clone(&stalled, &other, (FileClone){ CLONE_NO_ROOT, .handles = { 3 } });
}

static void close_both(void)
{
    raw_close(&stalled);
    raw_close(&other);
}

static uint64_t ask(Raw *raw, FileOperation next, uint32_t handle,
                    uint64_t size)
{
    CHECK_OK(
        raw_call(raw, (FileRequest){ next, .handle = handle, .size = size }));
    return raw->reply.size;
}

static void write_text(Raw *raw, uint32_t handle, const char *text)
{
    ask(raw, FILE_NEXT_OUT, handle, strlen(text));
    CHECK_OK(raw_put(raw, text));
    CHECK_OK(raw_commit(raw, handle, strlen(text)));
}

static const char *read_text(Raw *raw, size_t size)
{
    size = min_u64(size, ask(raw, FILE_NEXT_IN, 0, size));

    const char *text = raw_get(raw, size);

    CHECK_OK(raw_commit(raw, 0, size));
    return text;
}

/* Writes to the pipe without waiting, until it is full or has taken `most`. */
static uint64_t fill(uint64_t most)
{
    FileRequest next = { FILE_NEXT_OUT, REQUEST_NO_WAIT, .handle = WRITER };
    uint64_t done = 0;

    while (done < most && raw_call(&other, next) == ERR_NONE) {
        uint64_t size = min_u64(other.reply.size, most - done);

        CHECK_OK(raw_commit(&other, WRITER, size));
        done += size;
    }
    return done;
}

static void drain(uint64_t size)
{
    while (size > 0) {
        uint64_t part = ask(&other, FILE_NEXT_IN, READER, size);

        CHECK_OK(raw_commit(&other, READER, part));
        size -= part;
    }
}

/* Writers */

FILE_TEST(writes_to_a_shared_file_land_in_the_order_of_their_commits)
{
    share_file(OPEN_WRITE | OPEN_CREATE);
    ask(&stalled, FILE_NEXT_OUT, 0, 0);
    CHECK_OK(raw_put(&stalled, "late"));
    write_text(&other, 0, "dropped");
    CHECK_OK(raw_next(&other, FILE_TRUNCATE, 0));
    CHECK_OK(raw_next(&other, FILE_SEEK, 0));
    write_text(&other, 0, "early ");
    CHECK_OK(raw_commit(&stalled, 0, 4));
    CHECK_EQUAL(stalled.reply.position, 10);
    CHECK_STRING(content_of("a"), "early late");
    close_both();
}

FILE_TEST(a_writer_that_has_lost_its_reservation_cannot_lose_the_next_window)
{
    const unsigned flags = OPEN_WRITE | OPEN_CREATE | OPEN_APPEND;
    int fd;

    raw_open(&stalled, "files");
    raw_open_file(&stalled, SCRATCH "/a", flags);
    ask(&stalled, FILE_NEXT_OUT, 0, 4);
    CHECK(stalled.reply.flags & REPLY_KEEP);
    CHECK_OK(raw_put(&stalled, "lost"));

    fd = open_file("a", flags);
    put(fd, "one ");
    CHECK_OK(file_close(fd));
    CHECK_STATUS(raw_put(&stalled, "lost"), ERR_NO_MEMORY_ENDPOINT);
    CHECK_STATUS(raw_commit(&stalled, 0, 4), ERR_WINDOW_LOST);

    ask(&stalled, FILE_NEXT_OUT, 0, 5);
    CHECK_OK(raw_put(&stalled, "three"));
    put(open_file("a", flags), "two ");
    CHECK_OK(raw_commit(&stalled, 0, 5));
    CHECK_STRING(content_of("a"), "one two three");
    raw_close(&stalled);
}

FILE_TEST(an_append_that_needs_two_reservations_gets_one_window)
{
    make_file("a", "text");
    make_file("in the way", "text");
    raw_open(&stalled, "files");
    raw_open_file(&stalled, SCRATCH "/a", OPEN_WRITE | OPEN_APPEND);
    write_text(&stalled, 0, "more");
    CHECK(ask(&stalled, FILE_NEXT_OUT, 0, 64 * KIB) >= 64 * KIB);
    CHECK_OK(raw_put(&stalled, "last"));
    CHECK_OK(raw_commit(&stalled, 0, 64 * KIB));
    CHECK_EQUAL(info_of("a").size, 8 + 64 * KIB);
    CHECK_STRING(get(open_file("a", OPEN_READ), 12), "textmorelast");
    raw_close(&stalled);
}

FILE_TEST(the_offset_follows_an_append_that_was_copied)
{
    int first = open_file("a", OPEN_WRITE | OPEN_CREATE | OPEN_APPEND);

    put(first, "one ");
    put(open_file("a", OPEN_WRITE | OPEN_APPEND), "two ");
    put(first, "three");
    CHECK_EQUAL(seek(first, 0, FROM_CURRENT), 13);
}

FILE_TEST(writes_to_a_shared_pipe_land_in_the_order_of_their_commits)
{
    share_pipe();
    ask(&stalled, FILE_NEXT_OUT, WRITER, 0);
    CHECK_OK(raw_put(&stalled, "late"));
    write_text(&other, WRITER, "early ");
    CHECK_OK(raw_commit(&stalled, WRITER, 4));
    CHECK_STRING(read_text(&other, 20), "early late");
    close_both();
}

FILE_TEST(a_commit_that_is_cancelled_says_how_much_the_pipe_has_taken)
{
    FileRequest commit = { FILE_COMMIT, .tag = 7, .handle = WRITER,
                           .used = 4 * BLOCK };
    Pending pending;

    share_pipe();
    ask(&stalled, FILE_NEXT_OUT, WRITER, commit.used);

    uint64_t unread = fill(UINT64_MAX);

    pending_send(&pending, &stalled, commit);
    drain(BLOCK);
    CHECK(pending_waits(&pending, &stalled));
    CHECK_OK(raw_call(&stalled, (FileRequest){ FILE_CANCEL, .argument = 7 }));
    CHECK_STATUS(pending_finish(&pending, &stalled), ERR_CANCELLED);
    CHECK_EQUAL(stalled.reply.size, BLOCK);
    drain(unread);
    CHECK_STATUS(raw_call(&other, (FileRequest){ FILE_NEXT_IN,
                                                 .flags = REQUEST_NO_WAIT }),
                 ERR_WOULD_BLOCK);
    close_both();
}

FILE_TEST(a_buffer_shows_nothing_of_an_earlier_session)
{
    for (unsigned i = 0; i < 2; i++) {
        share_file(OPEN_WRITE | OPEN_CREATE);
        ask(&stalled, FILE_NEXT_OUT, 0, 6);
        CHECK_OK(raw_commit(&stalled, 0, 6));
        write_text(&stalled, 0, "secret");
        close_both();
        expect_zeros(open_file("a", OPEN_READ), 6);
    }
}

/* Readers */

static void pass_a_stalled_reader(void)
{
    CHECK_EQUAL(ask(&stalled, FILE_NEXT_IN, 0, 4), 4);
    CHECK_STRING(read_text(&other, 4), "two ");
    CHECK_STRING(raw_get(&stalled, 4), "one ");

    /* What it does not use stays its own. */
    CHECK_OK(raw_commit(&stalled, 0, 1));
    CHECK_STRING(read_text(&stalled, 20), "ne ");

    /* If nobody has come between, it goes back. */
    CHECK_EQUAL(ask(&stalled, FILE_NEXT_IN, 0, 5), 5);
    CHECK_OK(raw_commit(&stalled, 0, 2));
    CHECK_STRING(read_text(&other, 20), "ree");
    close_both();
}

FILE_TEST(a_file_is_read_on_behind_a_stalled_reader)
{
    make_file("a", "one two three");
    share_file(OPEN_READ);
    pass_a_stalled_reader();
}

FILE_TEST(a_pipe_is_read_on_behind_a_stalled_reader)
{
    share_pipe();
    write_text(&other, WRITER, "one two three");
    pass_a_stalled_reader();
}

FILE_TEST(a_stalled_read_of_several_extents_stays_whole)
{
    int fd = create_file("a");

    seek(fd, BLOCK, FROM_START);
    put(fd, "one two three");
    share_file(OPEN_READ_WRITE);
    CHECK_EQUAL(ask(&stalled, FILE_NEXT_IN, 0, BLOCK + 4), BLOCK);
    write_text(&other, 0, "TWO ");
    CHECK_EQUAL(ask(&stalled, FILE_NEXT_IN, 0, 4), 4);
    CHECK_OK(
        raw_call(&other, (FileRequest){ FILE_SEEK, .argument = FROM_CURRENT }));
    CHECK_EQUAL(other.reply.position, BLOCK + 8);
    CHECK_STRING(raw_get(&stalled, 4), "one ");
    seek(fd, BLOCK, FROM_START);
    CHECK_STRING(get(fd, 20), "one TWO three");
    close_both();
}

FILE_TEST(a_stalled_read_across_the_rings_end_stays_whole)
{
    share_pipe();

    uint64_t ring = fill(UINT64_MAX);

    drain(ring - 2);
    write_text(&other, WRITER, "one two");
    CHECK_EQUAL(ask(&stalled, FILE_NEXT_IN, READER, 6), 2);
    CHECK_STRING(read_text(&other, 20), "two");

    /* The ring's memory is used again. */
    drain(fill(UINT64_MAX));
    write_text(&other, WRITER, "overwritten");
    CHECK_STRING(read_text(&stalled, 4), "one ");
    close_both();
}

/* Huge writes */

static uint64_t window_for(Raw *raw, uint32_t handle, uint64_t size)
{
    CHECK_OK(
        raw_call(raw, (FileRequest){ FILE_NEXT_OUT, .flags = REQUEST_PARTIAL,
                                     .handle = handle, .size = size }));
    return raw->reply.size;
}

FILE_TEST(a_huge_write_to_a_shared_file_stays_whole)
{
    const uint64_t size = 4 * KIB * KIB + 1;

    share_file(OPEN_WRITE | OPEN_CREATE);
    CHECK_EQUAL(window_for(&other, 0, size), size);
    CHECK_OK(raw_put(&other, "huge"));
    window_for(&stalled, 0, 4);
    CHECK_OK(raw_put(&stalled, "tiny"));
    CHECK_OK(raw_commit(&stalled, 0, 4));
    CHECK_OK(raw_commit(&other, 0, size));
    CHECK_EQUAL(info_of("a").size, 4 + size);
    CHECK_STRING(get(open_file("a", OPEN_READ), 8), "tinyhuge");

    /* More than there is memory for goes in pieces. */
    CHECK_EQUAL(window_for(&other, 0, UINT64_MAX), size - 1);
    close_both();
}
