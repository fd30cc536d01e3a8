/*
 * Open files, pipes and devices
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "probe.h"

static void positioned_transfers_leave_the_offset(void)
{
    char buffer[16];
    int fd = make_file("positioned", "0123456789");

    CHECK(read(fd, buffer, 2) == 2);
    CHECK(pread(fd, buffer, 16, 7) == 3 && memcmp(buffer, "789", 3) == 0);
    CHECK(pread(fd, buffer, 16, 100) == 0);
    CHECK(pwrite(fd, "ab", 2, 3) == 2 && pwrite(fd, "z", 1, 12) == 1);
    CHECK(read(fd, buffer, 3) == 3 && memcmp(buffer, "2ab", 3) == 0);
    CHECK(lseek(fd, 0, SEEK_CUR) == 5 && lseek(fd, -1, SEEK_END) == 12);
    HOLDS("positioned", "012ab56789\0\0z");
    FAILS(pread(fd, buffer, 1, -1), EINVAL);
    FAILS(pwrite(fd, buffer, 1, -1), EINVAL);
    FAILS(lseek(fd, -1, SEEK_SET), EINVAL);
    FAILS(lseek(fd, 0, 99), EINVAL);
    CHECK(fsync(fd) == 0 && close(fd) == 0);
}

static void appends_go_to_the_end(void)
{
    int plain = make_file("log", "a");
    int one = open("log", O_WRONLY | O_APPEND);
    int two = open("log", O_WRONLY | O_APPEND);

    CHECK(write(one, "b", 1) == 1 && write(two, "c", 1) == 1);
    CHECK(lseek(one, 0, SEEK_SET) == 0 && write(one, "d", 1) == 1);
    CHECK(lseek(one, 0, SEEK_CUR) == 4);
    CHECK(fcntl(plain, F_SETFL, O_APPEND) == 0 && write(plain, "e", 1) == 1);
    CHECK((fcntl(plain, F_GETFL) & (O_ACCMODE | O_APPEND)) ==
          (O_RDWR | O_APPEND));
    HOLDS("log", "abcde");
    CHECK(close(plain) == 0 && close(one) == 0 && close(two) == 0);
}

static void truncation_cuts_and_extends_with_zeros(void)
{
    char byte;
    int fd = make_file("cut", "abcdef");
    int reader = open("cut", O_RDONLY);

    CHECK(read(reader, &byte, 1) == 1);
    CHECK(ftruncate(fd, 1) == 0 && read(reader, &byte, 1) == 0);
    CHECK(truncate("cut", 4) == 0);
    HOLDS("cut", "a\0\0\0");
    FAILS(ftruncate(fd, -1), EINVAL);
    FAILS(ftruncate(reader, 0), EINVAL);
    FAILS(truncate(".", 0), EISDIR);
    CHECK(close(open("cut", O_WRONLY | O_TRUNC)) == 0);
    HOLDS("cut", "");
    CHECK(close(fd) == 0 && close(reader) == 0);
}

static void vectors_move_every_piece(size_t piece)
{
    static char data[3 * PAGE];
    static char back[4 * PAGE];
    struct iovec out[] = { { data, piece },
                           { NULL, 0 },
                           { data + piece, 2 * piece } };
    struct iovec in[] = { { back, 2 * piece },
                          { back + 2 * piece, 2 * piece } };
    ssize_t size = (ssize_t)(3 * piece);
    int fd = make_file("vectors", "");

    for (size_t i = 0; i < sizeof(data); i++) {
        data[i] = (char)(i % 251);
    }
    CHECK(writev(fd, out, 3) == size && pwritev(fd, out, 3, size) == size);
    CHECK(readv(fd, in, 2) == size && memcmp(data, back, size) == 0);
    CHECK(preadv(fd, in, 2, 1) == (ssize_t)(4 * piece));
    CHECK(memcmp(back, data + 1, size - 1) == 0);
    CHECK(memcmp(back + size - 1, data, piece + 1) == 0);
    CHECK(close(fd) == 0 && unlink("vectors") == 0);
}

static void copies_share_an_offset(void)
{
    char byte;
    int fd = make_file("shared", "abc");
    int copy = dup(fd);

    CHECK(read(fd, &byte, 1) == 1 && read(copy, &byte, 1) == 1 && byte == 'b');
    CHECK(dup2(fd, 50) == 50 && dup2(50, 50) == 50 && fcntl(50, F_GETFD) == 0);
    CHECK(fcntl(fd, F_DUPFD_CLOEXEC, 50) == 51);
    CHECK(fcntl(51, F_GETFD) == FD_CLOEXEC);
    CHECK(fcntl(51, F_SETFD, 0) == 0 && fcntl(51, F_GETFD) == 0);
    CHECK(close(fd) == 0 && close(copy) == 0 && close(50) == 0);
    CHECK(read(51, &byte, 1) == 1 && byte == 'c');
    FAILS(dup3(51, 51, 0), EINVAL);
    FAILS(dup2(51, -1), EBADF);
    FAILS(fcntl(51, F_DUPFD, -1), EINVAL);
    CHECK(close(51) == 0);
    FAILS(close(51), EBADF);
}

static void wrong_descriptors_and_pointers_are_errors(void)
{
    char byte;
    struct winsize size;
    struct iovec piece = { bad_pointer, 1 };
    int fd = make_file("errors", "abc");
    int writer = open("errors", O_WRONLY);
    int directory = open(".", O_RDONLY);

    FAILS(read(writer, &byte, 1), EBADF);
    FAILS(write(directory, "x", 1), EBADF);
    FAILS(read(directory, &byte, 1), EISDIR);
    FAILS(read(-1, &byte, 1), EBADF);
    FAILS(ioctl(fd, TIOCGWINSZ, &size), ENOTTY);
    FAILS(ioctl(99, TIOCGPGRP, &size), EBADF);
    FAILS(read(fd, bad_pointer, 1), EFAULT);
    FAILS(write(fd, bad_pointer, 1), EFAULT);
    FAILS(writev(fd, &piece, 1), EFAULT);
    FAILS(readv(fd, bad_pointer, 1), EFAULT);
    FAILS(open(bad_pointer, O_RDONLY), EFAULT);
    FAILS(syscall(SYS_fstat, fd, bad_pointer), EFAULT);
    HOLDS("errors", "abc");
    CHECK(close(fd) == 0 && close(writer) == 0 && close(directory) == 0);
}

static void a_pipe_gives_what_it_has(void)
{
    char buffer[8];
    struct iovec in[] = { { buffer, 2 }, { buffer + 2, 6 } };
    struct stat info;
    int ends[2];

    CHECK(pipe(ends) == 0 && fstat(ends[0], &info) == 0);
    CHECK(S_ISFIFO(info.st_mode));
    FAILS(lseek(ends[0], 0, SEEK_CUR), ESPIPE);
    FAILS(pread(ends[0], buffer, 1, 0), ESPIPE);

    struct pollfd entry = { .fd = ends[0], .events = POLLIN };
    CHECK(poll(&entry, 1, 0) == 0 && poll(&entry, 1, 1) == 0);
    CHECK(write(ends[1], "ab", 2) == 2);
    CHECK(poll(&entry, 1, -1) == 1 && entry.revents == POLLIN);
    CHECK(readv(ends[0], in, 2) == 2);
    CHECK(write(ends[1], "cdef", 4) == 4 && readv(ends[0], in, 2) == 4);
    CHECK(memcmp(buffer, "cdef", 4) == 0);

    CHECK(fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
    FAILS(read(ends[0], buffer, 1), EAGAIN);
    CHECK(close(ends[1]) == 0 && read(ends[0], buffer, 1) == 0);
    CHECK(poll(&entry, 1, -1) == 1 && entry.revents == POLLHUP);
    CHECK(close(ends[0]) == 0);
    CHECK(poll(&entry, 1, -1) == 1 && entry.revents == POLLNVAL);
}

static void an_ignored_sigpipe_leaves_epipe(void)
{
    int ends[2];

    CHECK(signal(SIGPIPE, SIG_IGN) != SIG_ERR);
    CHECK(pipe(ends) == 0 && close(ends[0]) == 0);
    FAILS(write(ends[1], "x", 1), EPIPE);
    CHECK(signal(SIGPIPE, SIG_DFL) == SIG_IGN && close(ends[1]) == 0);
}

static void the_devices_and_tmp_exist(void)
{
    char first[33];
    char second[33];
    char name[] = "/tmp/probe-XXXXXX";
    struct stat info;
    int null = open("/dev/null", O_RDWR | O_TRUNC | O_CREAT, 0644);
    int zero = open("/dev/zero", O_RDONLY);
    int full = open("/dev/full", O_RDWR);
    int random = open("/dev/urandom", O_RDONLY);
    int temporary = mkstemp(name);

    CHECK(write(null, "abc", 3) == 3 && read(null, first, 1) == 0);
    CHECK(fstat(null, &info) == 0 && S_ISCHR(info.st_mode));
    FAILS(write(full, "abc", 3), ENOSPC);
    memset(first, 1, 3);
    CHECK(read(full, first, 3) == 3 && all_bytes_are(first, 0, 3));
    CHECK(close(full) == 0);
    CHECK(read(random, first, 33) == 33 && read(random, second, 33) == 33);
    CHECK(memcmp(first, second, 33) != 0);
    CHECK(read(zero, first, 33) == 33 && all_bytes_are(first, 0, 33));
    CHECK(temporary >= 0 && unlink(name) == 0);
    CHECK(write(temporary, "gone", 4) == 4 &&
          pread(temporary, first, 9, 0) == 4);
    CHECK(close(null) == 0 && close(zero) == 0 && close(random) == 0);
    CHECK(close(temporary) == 0);
}

static void stdio_reads_what_it_wrote(void)
{
    char line[32];
    char expected[32];
    FILE *file = fopen("stdio", "w+");

    CHECK(file);
    for (int i = 0; i < 3000; i++) {
        CHECK(fprintf(file, "line %d\n", i) > 0);
    }
    rewind(file);
    for (int i = 0; i < 3000; i++) {
        snprintf(expected, sizeof(expected), "line %d\n", i);
        CHECK(fgets(line, sizeof(line), file) && strcmp(line, expected) == 0);
    }
    CHECK(fgetc(file) == EOF && fclose(file) == 0);
}

void probe_files(void)
{
    positioned_transfers_leave_the_offset();
    appends_go_to_the_end();
    truncation_cuts_and_extends_with_zeros();
    vectors_move_every_piece(5);
    vectors_move_every_piece(PAGE);
    copies_share_an_offset();
    wrong_descriptors_and_pointers_are_errors();
    a_pipe_gives_what_it_has();
    an_ignored_sigpipe_leaves_epipe();
    the_devices_and_tmp_exist();
    stdio_reads_what_it_wrote();
}
