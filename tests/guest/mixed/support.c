/*
 * What the jobs of the mixed workload share
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/guest/mixed/mixed.h"
#include "util/random.h"

#define LARGEST_PIECE 20000
#define HALVINGS 8

unsigned random_below(unsigned limit)
{
    return random_word() % limit;
}

/* Short ones are as likely as long ones, by orders of magnitude. */
uint64_t random_duration(uint64_t longest)
{
    return 1 + random_word() % (longest >> random_below(HALVINGS));
}

void dawdle(void)
{
    unsigned choice = random_below(4);

    if (choice == 0) {
        usleep(random_below(200));
    } else if (choice == 1) {
        sched_yield();
    }
}

static char letter_at(unsigned key, size_t offset)
{
    return (char)('a' + (key + offset + offset / 251) % 26);
}

void fill_letters(char *letters, size_t size, unsigned key)
{
    for (size_t i = 0; i < size; i++) {
        letters[i] = letter_at(key, i);
    }
}

bool has_letters(const char *letters, size_t size, unsigned key)
{
    for (size_t i = 0; i < size; i++) {
        if (letters[i] != letter_at(key, i)) {
            return false;
        }
    }
    return true;
}

static size_t piece_of(size_t rest)
{
    return min_u64(rest, 1 + random_below(LARGEST_PIECE));
}

bool write_all(int fd, const char *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, data + done, piece_of(size - done));

        if (count < 0 && errno != EINTR) {
            return false;
        }
        done += count > 0 ? count : 0;
    }
    return true;
}

size_t read_all(int fd, char *data, size_t capacity)
{
    size_t done = 0;

    while (done < capacity) {
        ssize_t count = read(fd, data + done, piece_of(capacity - done));

        if (count == 0 || (count < 0 && errno != EINTR)) {
            break;
        }
        done += count > 0 ? count : 0;
    }
    return done;
}

static const char *scratch_name(pid_t job)
{
    static char name[32];

    (void)snprintf(name, sizeof(name), "/tmp/mixed-%d", job);
    return name;
}

int open_scratch_file(void)
{
    const char *name = scratch_name(getpid());
    int fd = open(name, O_RDWR | O_CREAT | O_EXCL, 0600);

    CHECK(fd >= 0);
    CHECK_EQUAL(unlink(name), 0);
    return fd;
}

void remove_scratch_file(pid_t job)
{
    CHECK(unlink(scratch_name(job)) == 0 || errno == ENOENT);
}

void *map_shared(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    CHECK(memory != MAP_FAILED);
    return memory;
}

pid_t fork_checked(void)
{
    pid_t child = fork();

    CHECK_EQUAL(child < 0 ? errno : 0, 0);
    return child;
}

int status_of(pid_t child)
{
    int status;

    CHECK_EQUAL(waitpid(child, &status, 0), child);
    return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
