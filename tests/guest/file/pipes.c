/*
 * Pipes through the library
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/support.h"

static Ends ends;

static unsigned events_of(int fd)
{
    unsigned ready;

    CHECK_OK(file_poll(fd, EVENT_READABLE | EVENT_WRITABLE, false, &ready));
    return ready;
}

FILE_TEST(a_read_takes_all_that_is_there_and_then_meets_the_end)
{
    ends = make_pipe(0);
    put(ends.writer, "one");
    CHECK_STRING(get(ends.reader, 2), "on");
    put(ends.writer, "two");
    CHECK_STRING(get(ends.reader, 99), "etwo");
    put(ends.writer, "three");
    CHECK_OK(file_close(ends.writer));
    CHECK_STRING(get(ends.reader, 99), "three");
    CHECK_STRING(get(ends.reader, 99), "");
    CHECK_STATUS(file_seek(ends.reader, 0, FROM_START, NULL), ERR_NOT_SEEKABLE);
    CHECK_STATUS(terminal_discard_input(ends.reader), ERR_NOT_TERMINAL);
}

FILE_TEST(a_writer_that_never_wrote_ends_the_pipe_too)
{
    ends = make_pipe(0);
    CHECK_OK(file_close(ends.writer));
    CHECK_STRING(get(ends.reader, 9), "");
}

FILE_TEST(a_pipe_without_a_reader_is_broken_even_for_a_kept_window)
{
    ends = make_pipe(0);
    put(ends.writer, "kept");
    CHECK_OK(file_close(ends.reader));
    CHECK_STATUS(try_put(ends.writer, "x"), ERR_BROKEN_PIPE);
    CHECK_STATUS(try_put(ends.writer, "x"), ERR_BROKEN_PIPE);
    CHECK(events_of(ends.writer) & EVENT_BROKEN);
}

FILE_TEST(a_pipe_takes_its_capacity_wherever_the_ring_stands)
{
    ends = make_pipe(OPEN_NONBLOCK);
    put_pattern(ends.writer, 7, 0, PIPE_CAPACITY);
    for (uint64_t at = 0, size = 1; at < 12 * PIPE_CAPACITY; at += size) {
        size = 1 + (size * 7 + 4093) % PIPE_CAPACITY;
        expect_pattern(ends.reader, 7, at, size);
        put_pattern(ends.writer, 7, at + PIPE_CAPACITY, size);
    }
}

FILE_TEST(a_full_or_empty_pipe_refuses_to_block)
{
    static char data[4 * PIPE_CAPACITY];
    size_t written;
    size_t done;

    ends = make_pipe(OPEN_NONBLOCK);
    CHECK_STATUS(try_get(ends.reader), ERR_WOULD_BLOCK);
    CHECK_EQUAL(events_of(ends.reader), 0);
    CHECK_EQUAL(events_of(ends.writer), EVENT_WRITABLE);
    CHECK_STATUS(file_write(ends.writer, data, sizeof(data), &written),
                 ERR_WOULD_BLOCK);
    CHECK(written >= PIPE_CAPACITY);
    CHECK_EQUAL(events_of(ends.writer), 0);

    /* There is room for some of a short write, which is not enough. */
    CHECK_OK(file_read(ends.reader, data, 10, &done));
    CHECK_EQUAL(events_of(ends.reader), EVENT_READABLE);
    CHECK_STATUS(file_write(ends.writer, data, 11, &done), ERR_WOULD_BLOCK);
    CHECK_EQUAL(done, 0);
    CHECK_OK(file_read(ends.reader, data, sizeof(data), &done));
    CHECK_EQUAL(done, written - 10);
    CHECK_EQUAL(events_of(ends.reader), 0);
}

FILE_TEST(a_poll_waits_beside_other_requests_and_can_be_cancelled)
{
    FilePoll second;
    FilePoll poll;
    unsigned ready;

    ends = make_pipe(0);
    CHECK_OK(file_poll_begin(&poll, ends.reader, EVENT_READABLE));
    CHECK_STATUS(file_poll_begin(&second, ends.writer, 0), ERR_IN_USE);
    CHECK_OK(file_poll_end(&poll, &ready));
    CHECK_EQUAL(ready, 0);

    CHECK_OK(file_poll_begin(&poll, ends.reader, EVENT_READABLE));
    put(ends.writer, "x");
    CHECK_OK(request_wait(&poll.request));
    CHECK_OK(file_poll_end(&poll, &ready));
    CHECK_EQUAL(ready, EVENT_READABLE);

    CHECK_STRING(get(ends.reader, 1), "x");
    CHECK_OK(file_poll_begin(&poll, ends.reader, EVENT_READABLE));
    CHECK_OK(file_close(ends.writer));
    CHECK_OK(request_wait(&poll.request));
    CHECK_OK(file_poll_end(&poll, &ready));
    CHECK_EQUAL(ready, EVENT_HANGUP);
}

static int write_records(void *writer)
{
    put_records(ends.writer, (uintptr_t)writer);
    return 0;
}

FILE_TEST(short_writes_of_several_writers_are_not_interleaved)
{
    Vpe writers[RECORD_WRITERS];

    ends = make_pipe(0);
    for (uintptr_t i = 0; i < RECORD_WRITERS; i++) {
        child_start(&writers[i], NULL, write_records, (void *)i);
    }
    CHECK_OK(file_close(ends.writer));
    expect_records(ends.reader);
    for (unsigned i = 0; i < RECORD_WRITERS; i++) {
        child_join(&writers[i]);
    }
}

/* Marks each number that it gets in the file "seen". */
static int read_numbers(void *unused)
{
    int seen = open_file("seen", OPEN_WRITE | OPEN_APPEND);
    uint16_t number;
    size_t done;

    CHECK_OK(file_close(ends.writer));
    for (;;) {
        CHECK_OK(file_read(ends.reader, &number, sizeof(number), &done));
        if (done == 0) {
            return 0;
        }
        CHECK_OK(file_write(seen, &number, done, &done));
    }
}

FILE_TEST(several_readers_get_each_byte_once)
{
    enum {
        NUMBERS = 300
    };
    int seen = create_file("seen");
    uint16_t numbers[NUMBERS + 1];
    bool has_seen[NUMBERS] = { false };
    Vpe readers[2];
    size_t done;

    ends = make_pipe(0);
    child_start(&readers[0], NULL, read_numbers, NULL);
    child_start(&readers[1], NULL, read_numbers, NULL);
    for (unsigned i = 0; i < NUMBERS; i++) {
        numbers[0] = i;
        CHECK_OK(file_write(ends.writer, numbers, sizeof(*numbers), &done));
    }
    CHECK_OK(file_close(ends.writer));
    child_join(&readers[0]);
    child_join(&readers[1]);
    CHECK_OK(file_read(seen, numbers, sizeof(numbers), &done));
    CHECK_EQUAL(done, NUMBERS * sizeof(*numbers));
    for (unsigned i = 0; i < NUMBERS; i++) {
        CHECK(numbers[i] < NUMBERS && !has_seen[numbers[i]]);
        has_seen[numbers[i]] = true;
    }
}

static int write_until_broken(void *unused)
{
    static char data[4 * PIPE_CAPACITY];
    size_t done;

    CHECK_OK(file_close(ends.reader));
    CHECK_STATUS(file_write(ends.writer, data, sizeof(data), &done),
                 ERR_BROKEN_PIPE);
    CHECK(done > 0 && done < sizeof(data));
    return 0;
}

FILE_TEST(a_waiting_writer_learns_that_the_reader_is_gone)
{
    Vpe writer;

    ends = make_pipe(0);
    child_start(&writer, NULL, write_until_broken, NULL);
    CHECK_OK(try_get(ends.reader));
    CHECK_OK(file_close(ends.reader));
    child_join(&writer);
}
