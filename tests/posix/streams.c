/*
 * Transfers through pipes, named or not, among threads and handlers
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <limits.h>
#include <poll.h>
#include <sys/uio.h>

#include "handlers.h"
#include "polling.h"
#include "probe.h"

#define RECORDS 100

static uint8_t large[MIB];

static void expect_large(int fd, size_t size)
{
    static uint8_t got[MIB];

    for (size_t done = 0; done < size;) {
        ssize_t more = read(fd, got + done, size - done);

        CHECK(more > 0);
        done += more;
    }
    CHECK(memcmp(got, large, size) == 0);
}

static void a_handler_interrupts_a_transfer(void)
{
    int ends[2];
    char byte;

    CHECK(pipe(ends) == 0);
    handle(SIGALRM, note, 0);
    ring_every(1000);
    FAILS(read(ends[0], &byte, 1), EINTR);
    FAILS(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1),
          EINTR);

    ssize_t written = write(ends[1], large, sizeof(large));
    CHECK(written > 0 && written < (ssize_t)sizeof(large));
    FAILS(write(ends[1], large, PIPE_BUF), EINTR);
    ring_every(0);
    CHECK(unread(ends[0]) == written);
    expect_large(ends[0], written);
    CHECK(unread(ends[0]) == 0);

    handle(SIGALRM, note, SA_RESTART);
    ring_every(500);
    pthread_t writer = start_thread(write_later, &ends[1]);
    CHECK(read(ends[0], &byte, 1) == 1 && join(writer) == 0);
    ring_every(0);
    CHECK(signal(SIGALRM, SIG_DFL) != SIG_ERR);
    close_both(ends);
}

static void a_pipe_can_refuse_to_wait(void)
{
    int ends[2];
    char byte;

    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    CHECK(fcntl(ends[0], F_GETPIPE_SZ) == 65536);
    FAILS(read(ends[0], &byte, 1), EAGAIN);

    ssize_t written = write(ends[1], large, sizeof(large));
    CHECK(written >= 65536 && written < (ssize_t)sizeof(large));
    FAILS(write(ends[1], large, PIPE_BUF), EAGAIN);
    CHECK(events_of(ends[1], POLLOUT) == 0);
    expect_large(ends[0], written);
    CHECK(close(ends[1]) == 0 && read(ends[0], &byte, 1) == 0);
    CHECK(close(ends[0]) == 0);
}

static void only_a_broken_pipe_runs_the_handler(void)
{
    int ends[2];

    handle(SIGPIPE, note, 0);
    a_pipe_can_refuse_to_wait();
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    FAILS(write(ends[1], "x", 1), EPIPE);
    CHECK(calls == 1 && close(ends[1]) == 0);
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
}

static void *write_large(void *fd)
{
    CHECK(write(*(int *)fd, large, sizeof(large)) == sizeof(large));
    return NULL;
}

static void *write_records(void *fd)
{
    static int writers;
    char record[PIPE_BUF];
    struct iovec halves[] = { { record, 1 }, { record + 1, PIPE_BUF - 1 } };

    memset(record, __atomic_add_fetch(&writers, 1, __ATOMIC_RELAXED), PIPE_BUF);
    for (int i = 0; i < RECORDS; i++) {
        CHECK(writev(*(int *)fd, halves, 2) == PIPE_BUF);
    }
    return NULL;
}

static void expect_records_of(int reader, const int writers[2])
{
    pthread_t first = start_thread(write_records, &writers[0]);
    pthread_t second = start_thread(write_records, &writers[1]);
    char record[PIPE_BUF];

    for (int i = 0; i < 2 * RECORDS; i++) {
        CHECK(read(reader, record, PIPE_BUF) == PIPE_BUF);
        CHECK(all_bytes_are(record, record[0], PIPE_BUF));
    }
    CHECK(join(first) == 0 && join(second) == 0);
}

static void threads_share_a_pipe(void)
{
    int ends[2];

    CHECK(pipe(ends) == 0);
    pthread_t writer = start_thread(write_large, &ends[1]);
    expect_large(ends[0], sizeof(large));
    CHECK(join(writer) == 0);
    expect_records_of(ends[0], (int[]){ ends[1], ends[1] });
    close_both(ends);
}

static void *write_part(void *fd)
{
    CHECK(write(*(int *)fd, large, sizeof(large)) < (ssize_t)sizeof(large));
    return NULL;
}

static void a_write_never_goes_on_in_another_file(void)
{
    int file = make_file("other", "");
    int ends[2];

    CHECK(pipe(ends) == 0 && signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    pthread_t writer = start_thread(write_part, &ends[1]);
    CHECK(poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, -1) ==
          1);
    CHECK(dup2(file, ends[1]) == ends[1] && close(ends[0]) == 0);
    CHECK(join(writer) == 0);
    HOLDS("other", "");
    CHECK(close(file) == 0 && close(ends[1]) == 0);
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
}

static void *open_and_write_large(void *path)
{
    int fd = open(path, O_WRONLY);

    CHECK(fd >= 0 && !write_large(&fd) && close(fd) == 0);
    return NULL;
}

static void a_named_pipe_joins_those_who_open_it(void)
{
    struct stat status;
    char text[4];

    CHECK(mkfifo("named", 0666) == 0 && stat("named", &status) == 0);
    CHECK(status.st_mode == (S_IFIFO | 0644));
    FAILS(mkfifo("named", 0666), EEXIST);
    FAILS(open("named", O_WRONLY | O_NONBLOCK), ENXIO);

    pthread_t writer = start_thread(open_and_write_large, "named");
    int reader = open("named", O_RDONLY);
    expect_large(reader, sizeof(large));
    CHECK(read(reader, text, 1) == 0 && join(writer) == 0);

    int late = open("named", O_RDONLY | O_NONBLOCK);
    CHECK(events_of(late, POLLIN) == 0 && read(late, text, 1) == 0);
    CHECK(events_of(reader, POLLIN) == POLLHUP);

    int writers[] = { open("named", O_WRONLY), open("named", O_RDWR) };
    expect_records_of(reader, writers);
    CHECK(unlink("named") == 0 && write(writers[0], "abc", 3) == 3);
    CHECK(read(reader, text, 1) == 1 && read(late, text + 1, 1) == 1);
    CHECK(read(writers[1], text + 2, 2) == 1 && memcmp(text, "abc", 3) == 0);
    close_both(writers);
    close_both((int[]){ reader, late });
}

static void a_reader_that_did_not_wait_sees_the_end(void)
{
    CHECK(mkfifo("unused", 0666) == 0);

    int reader = open("unused", O_RDONLY | O_NONBLOCK);
    CHECK(fcntl(reader, F_SETFL, 0) == 0 && read(reader, large, 1) == 0);

    /* A writer that had come and gone would leave a POLLHUP. */
    FAILS(truncate("unused", 0), EINVAL);
    CHECK(events_of(reader, POLLIN) == 0 && close(reader) == 0);
}

static void a_handler_interrupts_opening_a_named_pipe(void)
{
    CHECK(mkfifo("lonely", 0666) == 0);
    handle(SIGALRM, note, 0);
    ring_every(1000);
    FAILS(open("lonely", O_RDONLY), EINTR);
    FAILS(open("lonely", O_WRONLY), EINTR);
    ring_every(0);
    FAILS(open("lonely", O_WRONLY | O_NONBLOCK), ENXIO);
    CHECK(signal(SIGALRM, SIG_DFL) != SIG_ERR);
}

/* Short transfers and long ones take different ways through the server. */
static void transfers_of_all_sizes_keep_their_order(const int ends[2])
{
    static const size_t sizes[] = { 1, 256, 257, 7, 9000, 255, 3, 4096, 200 };
    static uint8_t got[9000];
    const size_t count = sizeof(sizes) / sizeof(*sizes);
    size_t written = 0;
    size_t taken = 0;

    for (size_t i = 0; written < MIB / 4; i++) {
        size_t size = sizes[i % count];

        CHECK(write(ends[1], large + written, size) == (ssize_t)size);
        written += size;
        for (size_t j = i; written - taken > i % 4 * 100; j += 2) {
            size_t wanted = sizes[j % count];

            size = wanted < written - taken ? wanted : written - taken;
            CHECK(read(ends[0], got, wanted) == (ssize_t)size);
            CHECK(memcmp(got, large + taken, size) == 0);
            taken += size;
        }
    }
    close_both(ends);
}

static void both_kinds_of_pipe_take_all_sizes(void)
{
    int ends[2];

    CHECK(pipe(ends) == 0);
    transfers_of_all_sizes_keep_their_order(ends);
    CHECK(mkfifo("sizes", 0600) == 0);
    ends[0] = open("sizes", O_RDONLY | O_NONBLOCK);
    ends[1] = open("sizes", O_WRONLY);
    transfers_of_all_sizes_keep_their_order(ends);
    CHECK(unlink("sizes") == 0);
}

static void *read_byte(void *descriptor)
{
    char byte = 0;

    CHECK(read((int)(long)descriptor, &byte, 1) >= 0);
    return (void *)(long)byte;
}

static void *write_too_much(void *descriptor)
{
    return (void *)write((int)(long)descriptor, large, MIB / 4);
}

static pthread_t begin(void *(*transfer)(void *), int descriptor)
{
    pthread_t thread = start_thread(transfer, (void *)(long)descriptor);

    CHECK(usleep(100) == 0);
    return thread;
}

static void each_waiting_thread_hears_of_its_own_pipe(void)
{
    static uint8_t got[MIB / 4];
    pthread_t crowd[3];
    int ends[5][2];

    for (int i = 0; i < 5; i++) {
        CHECK(pipe(ends[i]) == 0);
    }
    pthread_t first = begin(read_byte, ends[0][0]);
    pthread_t ended = begin(read_byte, ends[1][0]);
    pthread_t writer = begin(write_too_much, ends[2][1]);
    pthread_t last = begin(read_byte, ends[3][0]);

    for (int i = 0; i < 3; i++) {
        crowd[i] = begin(read_byte, ends[4][0]);
    }
    CHECK(write(ends[0][1], "f", 1) == 1 && join(first) == 'f');
    CHECK(write(ends[4][1], "cc", 2) == 2 && usleep(100) == 0);
    CHECK(close(ends[4][1]) == 0);
    CHECK(join(crowd[0]) + join(crowd[1]) + join(crowd[2]) == 2L * 'c');
    CHECK(close(ends[1][1]) == 0 && join(ended) == 0);
    for (ssize_t done = 0, size; done < (ssize_t)MIB / 4; done += size) {
        CHECK((size = read(ends[2][0], got + done, MIB / 4 - done)) > 0);
    }
    CHECK(join(writer) == MIB / 4 && memcmp(got, large, MIB / 4) == 0);
    CHECK(write(ends[3][1], "l", 1) == 1 && join(last) == 'l');
    CHECK(close(ends[1][0]) == 0 && close(ends[4][0]) == 0);
    close_both(ends[0]);
    close_both(ends[2]);
    close_both(ends[3]);
}

static void fill_large(void)
{
    for (size_t i = 0; i < sizeof(large); i++) {
        large[i] = i % 251;
    }
}

void probe_streams(void)
{
    fill_large();
    a_pipe_can_refuse_to_wait();
    a_handler_interrupts_a_transfer();
    only_a_broken_pipe_runs_the_handler();
    threads_share_a_pipe();
    both_kinds_of_pipe_take_all_sizes();
    each_waiting_thread_hears_of_its_own_pipe();
    a_write_never_goes_on_in_another_file();
    a_named_pipe_joins_those_who_open_it();
    a_reader_that_did_not_wait_sees_the_end();
    a_handler_interrupts_opening_a_named_pipe();
}

/* Nobody drains standard output until this has reported on standard error. */
void probe_undrained(void)
{
    size_t done = 0;
    ssize_t written;

    fill_large();
    handle(SIGALRM, note, 0);
    ring_every(20000);
    while ((written = write(STDOUT_FILENO, large + done, MIB - done)) > 0) {
        done += written;
    }
    ring_every(0);
    CHECK(errno == EINTR && done < MIB);
    CHECK(dprintf(STDERR_FILENO, "interrupted\n") > 0);
    CHECK(write(STDOUT_FILENO, large + done, MIB - done) ==
          (ssize_t)(MIB - done));
}
