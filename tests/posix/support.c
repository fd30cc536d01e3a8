/*
 * What the Linux programs of this folder share
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "support.h"

#include <sys/sysinfo.h>
#include <sys/wait.h>

#define THREAD_STACK_SIZE (128 << 10)

void *volatile bad_pointer = (void *)8;
pid_t first_parent;

void check_failed(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, text, errno);
    _exit(1);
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

void close_both(const int ends[2])
{
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}

uint64_t free_memory(void)
{
    struct sysinfo info;

    CHECK(sysinfo(&info) == 0 && info.freeram < info.totalram);
    return (uint64_t)info.freeram * info.mem_unit;
}

pid_t try_start_child(void (*function)(void))
{
    pid_t parent = getpid();
    pid_t child = fork();

    if (child == 0) {
        first_parent = parent;
        function();
        _exit(0);
    }
    return child;
}

/* A kill of the -1 from a failed fork would hit all of the user's processes. */
pid_t start_child(void (*function)(void))
{
    pid_t child = try_start_child(function);

    CHECK(child > 0);
    return child;
}

void sleep_for_ever(void)
{
    for (;;) {
        pause();
    }
}

int status_of(pid_t child)
{
    int status;

    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

pthread_t start_thread(void *(*function)(void *), const void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes) == 0);
    CHECK(pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE) == 0);
    CHECK(!pthread_create(&thread, &attributes, function, (void *)argument));
    return thread;
}

long join(pthread_t thread)
{
    void *result;

    CHECK(pthread_join(thread, &result) == 0);
    return (long)result;
}

const Command *command_find(const Command table[], const char *name)
{
    const Command *command = table;

    while (strcmp(command->name, name) != 0) {
        command++;
        CHECK(command->name);
    }
    return command;
}

void commands_run(const Command table[], char *const names[])
{
    for (char *const *name = names; *name; name++) {
        const Command *command = command_find(table, *name);
        char directory[] = "checks-XXXXXX";

        CHECK(mkdtemp(directory) && chdir(directory) == 0);
        command->run();
        CHECK(chdir("..") == 0);
        CHECK(printf("%s ok\n", *name) > 0 && fflush(stdout) == 0);
    }
}
