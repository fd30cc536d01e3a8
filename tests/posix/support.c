/*
 * What the checks of the probe and of `jobs` have in common
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <signal.h>
#include <sys/wait.h>

#include "probe.h"

void *volatile bad_pointer = (void *)8;

void probe_fail(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, text, errno);
    exit(1);
}

int make_file(const char *path, const char *text)
{
    int fd = open(path, O_RDWR | O_CREAT | O_EXCL, 0644);

    CHECK(fd >= 0);
    CHECK(pwrite(fd, text, strlen(text), 0) == (ssize_t)strlen(text));
    return fd;
}

bool file_holds(const char *path, const char *bytes, size_t size)
{
    char buffer[256];
    int fd = open(path, O_RDONLY);

    CHECK(fd >= 0);
    ssize_t length = read(fd, buffer, sizeof(buffer));
    CHECK(close(fd) == 0);
    return length == (ssize_t)size && memcmp(buffer, bytes, size) == 0;
}

bool all_bytes_are(const void *bytes, int value, size_t size)
{
    const uint8_t *first = bytes;

    return size == 0 ||
           (*first == value && memcmp(first, first + 1, size - 1) == 0);
}

int status_of(pid_t child)
{
    int status;

    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

long join(pthread_t thread)
{
    void *result;

    CHECK(pthread_join(thread, &result) == 0);
    return (long)result;
}

void change_mask(int how, int signal)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal);
    CHECK(sigprocmask(how, &set, NULL) == 0);
}
