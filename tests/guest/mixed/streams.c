/*
 * Jobs that move bytes: a shell's pipeline, a relay of forks, and threads
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/guest/mixed/mixed.h"
#include "util/macros.h"

/* More than a pipe takes */
#define MOST_LETTERS (160 * 1024)

#define MOST_STAGES 4
#define THREADS 3
#define INCREMENTS 10
#define ROT13 13

typedef struct Stage {
    const char *command;
    unsigned rotation;
} Stage;

/* Accelerators in a row are a gang. The board has one scratchpad core. */
static const Stage stages[] = {
    { "rot13", ROT13 }, { "rot13", ROT13 },   { "rot13", ROT13 },
    { "cat", 0 },       { "tr a-z b-za", 1 }, { "@spm cat", 0 },
};

static char letters[MOST_LETTERS + 1];

/* Most are short, since only some need to fill a pipe. */
static size_t make_letters(unsigned key)
{
    size_t size = random_duration(MOST_LETTERS);

    fill_letters(letters, size, key);
    return size;
}

static void expect_letters(int fd, size_t size, unsigned key)
{
    memset(letters, 0, size);
    CHECK_EQUAL(read_all(fd, letters, sizeof(letters)), size);
    CHECK(has_letters(letters, size, key));
}

/* Returns how far the line rotates each letter. */
static unsigned choose_pipeline(char *line, size_t capacity)
{
    unsigned count = 1 + random_below(MOST_STAGES);
    unsigned rotation = 0;
    size_t length = 0;

    for (unsigned i = 0; i < count; i++) {
        const Stage *stage = &stages[random_below(LENGTH_OF(stages))];

        length += snprintf(line + length, capacity - length, "%s%s",
                           i ? " | " : "", stage->command);
        rotation += stage->rotation;
    }
    return rotation;
}

void job_pipeline(void)
{
    unsigned key = random_below(26);
    size_t size = make_letters(key);
    char line[100];
    unsigned rotation = choose_pipeline(line, sizeof(line));
    int input = open_scratch_file();
    int output[2];

    CHECK(write_all(input, letters, size));
    CHECK_EQUAL(lseek(input, 0, SEEK_SET), 0);
    CHECK_EQUAL(pipe2(output, O_CLOEXEC), 0);
    pid_t shell = fork_checked();

    if (shell == 0) {
        dup2(input, STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execl("/bin/shell", "shell", "-c", line, NULL);
        _exit(127);
    }
    close(output[1]);
    expect_letters(output[0], size, key + rotation);
    CHECK_EQUAL(status_of(shell), 0);
}

/* With no input, it writes the letters that it has inherited. */
static bool pass_on(int input, int output, size_t size)
{
    if (input < 0) {
        return write_all(output, letters, size);
    }
    while ((size = read_all(input, letters, 1 + random_below(30000))) > 0) {
        dawdle();
        if (!write_all(output, letters, size)) {
            return false;
        }
    }
    return true;
}

void job_relay(void)
{
    unsigned key = random_below(26);
    size_t size = make_letters(key);
    unsigned count = 1 + random_below(MOST_STAGES - 1);
    pid_t children[MOST_STAGES];
    int input = -1;

    for (unsigned i = 0; i < count; i++) {
        int ends[2];

        CHECK_EQUAL(pipe(ends), 0);
        children[i] = fork_checked();
        if (children[i] == 0) {
            close(ends[0]);
            _exit(!pass_on(input, ends[1], size));
        }
        close(ends[1]);
        if (input >= 0) {
            close(input);
        }
        input = ends[0];
    }
    expect_letters(input, size, key);
    for (unsigned i = 0; i < count; i++) {
        CHECK_EQUAL(status_of(children[i]), 0);
    }
}

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned counter;
static int counts[2];

/* Sends each value that it gives the counter, so they arrive in order. */
static void *count_up(void *argument)
{
    for (unsigned i = 0; i < INCREMENTS; i++) {
        pthread_mutex_lock(&lock);
        unsigned seen = counter;

        dawdle();
        counter = seen + 1;
        CHECK(write_all(counts[1], (char *)&counter, sizeof(counter)));
        pthread_mutex_unlock(&lock);
        dawdle();
    }
    return NULL;
}

static void do_nothing(int signal)
{
}

void job_threads(void)
{
    struct timeval period = { .tv_usec = 1000 + random_below(4000) };
    pthread_t threads[THREADS];

    CHECK_EQUAL(pipe(counts), 0);
    CHECK_EQUAL(sigaction(SIGALRM,
                          &(struct sigaction){ .sa_handler = do_nothing },
                          NULL),
                0);
    CHECK_EQUAL(
        setitimer(ITIMER_REAL, &(struct itimerval){ period, period }, NULL), 0);
    for (unsigned i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_create(&threads[i], NULL, count_up, NULL), 0);
    }
    for (unsigned expected = 1; expected <= THREADS * INCREMENTS; expected++) {
        unsigned value = 0;

        CHECK_EQUAL(read_all(counts[0], (char *)&value, sizeof(value)),
                    sizeof(value));
        CHECK_EQUAL(value, expected);
    }
    for (unsigned i = 0; i < THREADS; i++) {
        CHECK_EQUAL(pthread_join(threads[i], NULL), 0);
    }
    CHECK_EQUAL(setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL), 0);
}
