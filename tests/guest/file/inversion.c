/*
 * No priority inversion through files, pipes or the terminal, on one core
 *
 * A child of low priority transfers all the time. This program, of high
 * priority, wakes at random moments, and so preempts it at any point. It then
 * raises a spinning child above the first, and makes a transfer of its own. If
 * that waited for the first child, it would never end.
 *
 * Standard input must be INPUT_WORDS words as feed_words writes them. The
 * records that go to standard output are for tests/e2e/test_files.py to check.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/schedule.h"
#include "tests/guest/file/support.h"
#include "util/random.h"

enum {
    PRIORITY_IDLE = 1,
    PRIORITY_LOW,
    PRIORITY_MIDDLE,
};

#define IDLE_DELAY (20 * MICROSECONDS)
#define LOW_RECORDS 40
#define INPUT_WORDS 20000
#define FILE_WORDS 60000
#define WORD_SIZE 8
#define HEADER_SIZE 8
#define LARGEST_TRANSFER 24000

/* One transfer, by the child or by this program. False if it was the last. */
typedef bool Step(bool is_low);

/* The children are clones, so they find all of this too. */
static Step *step;
static int shared;
static size_t largest;
static unsigned records;
static uint64_t words_sum;
static uint64_t words_count;
static Ends results;
static char bytes[LARGEST_TRANSFER + 1];

static int spin(void *argument)
{
    for (;;) {
        __asm__ volatile("");
    }
    return 0;
}

static int step_to_the_end(void *argument)
{
    size_t done;

    while (step(true)) {
    }
    CHECK_OK(file_write(results.writer, (uint64_t[]){ words_sum, words_count },
                        2 * sizeof(uint64_t), &done));
    return 0;
}

static void start_at(Vpe *child, unsigned priority, VpeFunction *function,
                     unsigned inherited)
{
    CHECK_OK(vpe_create(child, "child", SEL_QUOTA, NULL));
    CHECK_OK(schedule_set_priority(child->selector, priority));
    CHECK_OK(vfs_bequeath(child, &(Inheritance){ .flags = inherited }));
    CHECK_OK(vpe_run(child, function, NULL));
}

static RunState state_of(const Vpe *vpe)
{
    ScheduleInfo info;

    CHECK_OK(schedule_inspect(vpe->selector, &info));
    return info.state;
}

/* Adds what the child has read to what this program has. */
static void contend(Step *what, int fd, size_t largest_transfer)
{
    uint64_t longest_pause = IDLE_DELAY;
    uint64_t of_child[2];
    size_t done;
    Vpe middle;
    Vpe low;

    step = what;
    shared = fd;
    largest = largest_transfer;
    records = words_sum = words_count = 0;
    results = make_pipe(0);
    start_at(&middle, PRIORITY_IDLE, spin, 0);
    start_at(&low, PRIORITY_LOW, step_to_the_end, INHERIT_ALL);

    do {
        CHECK_OK(clock_sleep(1 + random_word() % longest_pause));

        uint64_t start = clock_now();

        CHECK_OK(schedule_set_priority(middle.selector, PRIORITY_MIDDLE));
        step(false);
        CHECK_OK(schedule_set_priority(middle.selector, PRIORITY_IDLE));

        /* So the child gets about one transfer further, at any speed. */
        longest_pause = IDLE_DELAY + 3 * (clock_now() - start);
    } while (state_of(&low) != RUN_ENDED);
    vpe_destroy(&middle);
    child_join(&low);
    CHECK_OK(file_read(results.reader, of_child, sizeof(of_child), &done));
    words_sum += of_child[0];
    words_count += of_child[1];
}

/* Writing: a record is a line of its writer's letter, number and letters */

static size_t record_make(char *record, bool is_low, unsigned number)
{
    size_t size = HEADER_SIZE + 1 + number * 7919UL % (largest - HEADER_SIZE);
    char letter = is_low ? 'L' : 'H';

    memset(record, letter, size);
    snprintf(record, HEADER_SIZE, "%c%06u", letter, number);
    record[HEADER_SIZE - 1] = ' ';
    record[size - 1] = '\n';
    return size;
}

static bool write_record(bool is_low)
{
    size_t size = record_make(bytes, is_low, records++);
    size_t done;

    CHECK_OK(file_write(shared, bytes, size, &done));
    CHECK_EQUAL(done, size);
    return records < LOW_RECORDS;
}

static bool open_and_append_record(bool is_low)
{
    shared = open_file("a", OPEN_WRITE | OPEN_APPEND);

    bool goes_on = write_record(is_low);

    CHECK_OK(file_close(shared));
    return goes_on;
}

/* The child keeps the file open, and so its reservation. */
static bool append_record(bool is_low)
{
    if (is_low && records == 0) {
        shared = open_file("a", OPEN_WRITE | OPEN_APPEND);
    }
    return is_low ? write_record(true) : open_and_append_record(false);
}

static size_t read_fully(int fd, char *buffer, size_t size)
{
    size_t total = 0;
    size_t done;

    do {
        CHECK_OK(file_read(fd, buffer + total, size - total, &done));
        total += done;
    } while (done > 0 && total < size);
    return total;
}

/* Returns the number of this program's records. */
static unsigned check_records(int fd)
{
    static char expected[sizeof(bytes)];
    unsigned counts[2] = { 0 };

    while (read_fully(fd, bytes, 1) == 1) {
        bool is_low = bytes[0] == 'L';
        size_t size = record_make(expected, is_low, counts[is_low]++);

        CHECK_EQUAL(read_fully(fd, bytes + 1, size - 1), size - 1);
        CHECK(memcmp(bytes, expected, size) == 0);
    }
    CHECK_EQUAL(counts[true], LOW_RECORDS);
    return counts[false];
}

static void contend_for_file(Step *what, unsigned flags)
{
    int fd = open_file("a", OPEN_CREATE | flags);

    contend(what, fd, LARGEST_TRANSFER);
    CHECK_EQUAL(check_records(open_file("a", OPEN_READ)), records);
}

FILE_TEST(writers_of_one_open_file)
{
    contend_for_file(write_record, OPEN_WRITE);
}

FILE_TEST(a_writer_that_keeps_its_reservation)
{
    contend_for_file(append_record, OPEN_READ);
}

FILE_TEST(writers_that_each_open_the_file)
{
    contend_for_file(open_and_append_record, OPEN_READ);
}

/* It has this program's priority, like the feeder below. */
static int drain_records(void *argument)
{
    const Ends *ends = argument;

    CHECK_OK(file_close(ends->writer));
    largest = PIPE_ATOMIC_SIZE;
    CHECK(check_records(ends->reader) > 0);
    return 0;
}

FILE_TEST(writers_of_one_pipe)
{
    Ends ends = make_pipe(0);
    Vpe drain;

    child_start(&drain, NULL, drain_records, &ends);
    contend(write_record, ends.writer, PIPE_ATOMIC_SIZE);
    CHECK_OK(file_close(ends.writer));
    child_join(&drain);
}

FILE_TEST(writers_of_the_terminal)
{
    contend(write_record, FD_OUTPUT, 80);
    printf("%u records\n", records);
}

/* Reading: a word is a line with its own number */

static void feed_words(int fd, unsigned count)
{
    const unsigned at_once = 500;
    size_t done;

    for (unsigned number = 0; number < count; number++) {
        char *word = bytes + (size_t)(number % at_once) * WORD_SIZE;

        for (unsigned i = WORD_SIZE - 1, rest = number; i-- > 0; rest /= 10) {
            word[i] = (char)('0' + rest % 10);
        }
        word[WORD_SIZE - 1] = '\n';
        if ((number + 1) % at_once == 0) {
            CHECK_OK(file_write(fd, bytes, (size_t)at_once * WORD_SIZE, &done));
        }
    }
}

static uint64_t word_value(const char *word)
{
    uint64_t value = 0;

    for (unsigned i = 0; i < WORD_SIZE - 1; i++) {
        value = value * 10 + (word[i] - '0');
    }
    return value;
}

static bool read_words(bool is_low)
{
    size_t size = align_up(1 + random_word() % largest, WORD_SIZE);
    size_t done;

    CHECK_OK(file_read(shared, bytes, size, &done));
    CHECK_EQUAL(done % WORD_SIZE, 0);

    uint64_t expected = word_value(bytes);

    for (size_t at = 0; at < done; at += WORD_SIZE, expected++) {
        CHECK(word_value(bytes + at) == expected);
        words_sum += expected;
        words_count++;
    }
    return done > 0;
}

static void contend_for_words(int fd, size_t largest_read, uint64_t count)
{
    contend(read_words, fd, largest_read);
    CHECK_EQUAL(words_count, count);
    CHECK_EQUAL(words_sum, count * (count - 1) / 2);
}

FILE_TEST(readers_of_one_open_file)
{
    int fd = create_file("a");

    feed_words(fd, FILE_WORDS);
    seek(fd, 0, FROM_START);
    contend_for_words(fd, LARGEST_TRANSFER, FILE_WORDS);
}

static int feed_pipe(void *argument)
{
    feed_words(((const Ends *)argument)->writer, FILE_WORDS);
    return 0;
}

FILE_TEST(readers_of_one_pipe)
{
    Ends ends = make_pipe(0);
    Vpe feeder;

    child_start(&feeder, NULL, feed_pipe, &ends);
    CHECK_OK(file_close(ends.writer));
    contend_for_words(ends.reader, LARGEST_TRANSFER, FILE_WORDS);
    child_join(&feeder);
}

FILE_TEST(readers_of_the_terminal)
{
    contend_for_words(FD_INPUT, PIPE_ATOMIC_SIZE, INPUT_WORDS);
}
