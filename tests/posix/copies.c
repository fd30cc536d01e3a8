/*
 * sendfile and its kin, and the lesser calls on files
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>

#include "probe.h"

#define LARGE (MIB + 1234)
#define CLOSE_RANGE_ON_EXEC 4

static uint8_t large[LARGE];

static off_t offset_of(int fd)
{
    return lseek(fd, 0, SEEK_CUR);
}

static void sendfile_moves_the_right_offsets(void)
{
    int from = make_file("from", "0123456789");
    int to = make_file("to", "");
    off_t offset = 6;

    CHECK(sendfile(to, from, NULL, 2) == 2 && offset_of(from) == 2);
    CHECK(sendfile(to, from, &offset, 100) == 4 && offset == 10);
    CHECK(sendfile(to, from, &offset, 100) == 0 && offset_of(from) == 2);
    CHECK(sendfile(to, from, NULL, 0) == 0 && offset_of(to) == 6);
    HOLDS("to", "016789");

    offset = 0;
    CHECK(sendfile(to, to, &offset, 3) == 3 && offset_of(to) == 9);
    HOLDS("to", "016789016");
    CHECK(close(from) == 0 && close(to) == 0);
}

static void sendfile_refuses_what_linux_does(void)
{
    int reader = open("from", O_RDONLY);
    int writer = open("to", O_WRONLY);
    int appender = open("to", O_WRONLY | O_APPEND);
    int ends[2];

    CHECK(pipe(ends) == 0 && write(ends[1], "x", 1) == 1);
    FAILS(sendfile(reader, reader, NULL, 1), EBADF);
    FAILS(sendfile(writer, writer, NULL, 1), EBADF);
    FAILS(sendfile(appender, reader, NULL, 1), EINVAL);
    FAILS(sendfile(writer, ends[0], NULL, 1), EINVAL);
    FAILS(sendfile(writer, ends[0], &(off_t){ 0 }, 1), ESPIPE);
    FAILS(sendfile(writer, reader, &(off_t){ -1 }, 1), EINVAL);
    FAILS(sendfile(writer, reader, bad_pointer, 1), EFAULT);
    CHECK(syscall(SYS_close_range, reader, ends[1], 0) == 0);
    FAILS(close(writer), EBADF);
}

static void expect_large(int fd, size_t from, size_t size)
{
    static uint8_t got[LARGE];

    CHECK(read(fd, got, sizeof(got)) == (ssize_t)size);
    CHECK(memcmp(got, large + from, size) == 0);
}

static void sendfile_loses_nothing_to_a_full_pipe(void)
{
    int from = make_file("large", "");
    int to = make_file("copy", "");
    int ends[2];

    for (size_t i = 0; i < LARGE; i++) {
        large[i] = i % 251;
    }
    CHECK(pwrite(from, large, LARGE, 0) == LARGE);
    CHECK(sendfile(to, from, &(off_t){ 1 }, 2 * MIB) == LARGE - 1);
    CHECK(lseek(to, 0, SEEK_SET) == 0);
    expect_large(to, 1, LARGE - 1);

    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    for (ssize_t done = 0, sent; done < (ssize_t)LARGE; done += sent) {
        sent = sendfile(ends[1], from, NULL, LARGE);
        CHECK(sent > 0 && offset_of(from) == done + sent);
        expect_large(ends[0], done, sent);
    }
    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR && close(ends[0]) == 0);
    FAILS(sendfile(ends[1], from, &(off_t){ 0 }, 1), EPIPE);
    CHECK(signal(SIGPIPE, SIG_DFL) != SIG_ERR);
    CHECK(close(from) == 0 && close(to) == 0 && close(ends[1]) == 0);
}

static void ranges_are_copied(void)
{
    int from = open("from", O_RDWR);
    int to = make_file("ranges", "......");
    off_t source = 8;
    off_t target = 3;

    CHECK(copy_file_range(from, &source, to, &target, 5, 0) == 2);
    CHECK(source == 10 && target == 5 && offset_of(to) == 0);
    CHECK(copy_file_range(from, NULL, to, NULL, 2, 0) == 2);
    CHECK(offset_of(from) == 2 && offset_of(to) == 2);
    HOLDS("ranges", "01.89.");
    FAILS(copy_file_range(from, NULL, from, &(off_t){ 3 }, 2, 0), EINVAL);
    FAILS(copy_file_range(from, NULL, to, NULL, 1, 1), EINVAL);
    CHECK(close(from) == 0 && close(to) == 0);
}

static void space_is_allocated(void)
{
    int fd = make_file("allocated", "start");
    struct stat status;
    int left;

    CHECK(pwrite(fd, "far", 3, 5 * PAGE) == 3);
    CHECK(fallocate(fd, 0, 2, 9 * PAGE) == 0 && fstat(fd, &status) == 0);
    CHECK(status.st_size == 9 * PAGE + 2 && status.st_blocks >= 80);
    CHECK(read(fd, large, LARGE) == status.st_size);
    CHECK(memcmp(large, "start", 5) == 0);
    CHECK(memcmp(large + 5 * PAGE, "far", 3) == 0);
    CHECK(all_bytes_are(large + 5, 0, 5 * PAGE - 5));
    CHECK(all_bytes_are(large + 5 * PAGE + 3, 0, 4 * PAGE - 1));
    CHECK(lseek(fd, -7, SEEK_END) > 0);
    CHECK(ioctl(fd, FIONREAD, &left) == 0 && left == 7);
    FAILS(fallocate(fd, 0, 0, 0), EINVAL);
    FAILS(fallocate(fd, 0, INT64_MAX, 2), EFBIG);
    CHECK(posix_fadvise(fd, 0, 0, POSIX_FADV_SEQUENTIAL) == 0);
    CHECK(posix_fadvise(fd, 0, 0, 99) == EINVAL);
    CHECK(syscall(SYS_close_range, fd, ~0U, CLOSE_RANGE_ON_EXEC) == 0);
    CHECK(fcntl(fd, F_GETFD) == FD_CLOEXEC && close(fd) == 0);
}

static void descriptors_have_names(void)
{
    struct stat status;
    char path[32];
    int ends[2];

    CHECK(pipe(ends) == 0 && write(ends[1], "ab", 2) == 2);
    sprintf(path, "/dev/fd/%d", ends[0]);
    CHECK(stat(path, &status) == 0 && S_ISFIFO(status.st_mode));
    HOLDS(path, "ab");
    CHECK(write(ends[1], "c", 1) == 1);
    sprintf(path, "/proc/self/fd/%d", ends[0]);
    HOLDS(path, "c");
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    FAILS(open(path, O_RDONLY), ENOENT);
    FAILS(open("/dev/fd/99999999999", O_RDONLY), ENOENT);
}

static void standard_input_has_a_name(void)
{
    struct stat status;
    int saved = dup(0);
    int ends[2];

    CHECK(pipe(ends) == 0 && dup2(ends[0], 0) == 0);
    CHECK(stat("/dev/stdin", &status) == 0 && S_ISFIFO(status.st_mode));
    CHECK(close(0) == 0 && close(ends[0]) == 0 && close(ends[1]) == 0);
    FAILS(stat("/dev/stdin", &status), ENOENT);
    CHECK(lstat("/dev/stdin", &status) == 0 && open("from", O_RDONLY) == 0);
    CHECK(stat("/dev/stdin", &status) == 0 && status.st_size == 10);
    CHECK(dup2(saved, 0) == 0 && close(saved) == 0);
}

/* musl's headers lack it, so only the probes with glibc have this check. */
#ifdef STATX_BASIC_STATS
static void statx_agrees_with_stat(void)
{
    struct statx extended;
    struct stat plain;

    CHECK(stat("from", &plain) == 0);
    CHECK(statx(AT_FDCWD, "from", 0, STATX_BASIC_STATS, &extended) == 0);
    CHECK(extended.stx_size == 10 && extended.stx_ino == plain.st_ino);
    CHECK(extended.stx_mode == plain.st_mode);
    CHECK(extended.stx_mtime.tv_nsec == plain.st_mtim.tv_nsec);
    CHECK(statx(AT_FDCWD, "/dev/zero", 0, STATX_TYPE, &extended) == 0);
    CHECK(extended.stx_rdev_major == 1 && extended.stx_rdev_minor == 5);
    FAILS(statx(AT_FDCWD, "none", 0, STATX_TYPE, &extended), ENOENT);
}
#endif

void probe_copies(void)
{
    sendfile_moves_the_right_offsets();
    sendfile_refuses_what_linux_does();
    sendfile_loses_nothing_to_a_full_pipe();
    ranges_are_copied();
    space_is_allocated();
    descriptors_have_names();
    standard_input_has_a_name();
#ifdef STATX_BASIC_STATS
    statx_agrees_with_stat();
#endif
}
