/*
 * grow-descriptors CASE N: counts the instructions of work on N pipes,
 * descriptors or waiters
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tests/bench/expect.h"
#include "tests/bench/growth.h"
#include "util/macros.h"

#define MOST 1000
#define THREAD_STACK_SIZE 16384
#define NAMED_PIPE "/tmp/named"
#define SCRIPT "/tmp/script"

enum {
    READ_END,
    WRITE_END
};

static int pipes[MOST][2];
static int answers[2];
static int named;
static sem_t semaphores[MOST];
static pthread_t threads[MOST];

static void put(int descriptor)
{
    expect(write(descriptor, "x", 1) == 1, "writing");
}

static void take(int descriptor)
{
    expect(read(descriptor, &(char){ 0 }, 1) == 1, "reading");
}

/* Descriptors */

static void make_pipes(void)
{
    expect(count <= MOST, "finding room");
    for (long i = 0; i < count; i++) {
        expect(pipe(pipes[i]) == 0, "making a pipe");
    }
}

static void use_pipes(void)
{
    make_pipes();
    for (long i = 0; i < count; i++) {
        put(pipes[i][WRITE_END]);
        take(pipes[i][READ_END]);
    }
    for (long i = 0; i < count; i++) {
        close(pipes[i][READ_END]);
        close(pipes[i][WRITE_END]);
    }
}

static void duplicate(void)
{
    for (long i = 0; i < count; i++) {
        expect(dup(STDIN_FILENO) >= 0, "dup");
    }
}

static void poll_pipes(void)
{
    static struct pollfd entries[MOST];

    for (long i = 0; i < count; i++) {
        entries[i] = (struct pollfd){ pipes[i][READ_END], POLLIN, 0 };
    }
    put(pipes[count - 1][WRITE_END]);
    expect(poll(entries, count, -1) == 1, "poll");
}

static void run_shell(void)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        execl("/bin/shell", "shell", SCRIPT, NULL);
        _exit(EXIT_FAILURE);
    }
    expect(waitpid(child, &status, 0) == child && status == 0, "the shell");
}

static void write_script(long variables)
{
    FILE *script = fopen(SCRIPT, "w");

    expect(script, "making the script");
    for (long i = 0; i < variables; i++) {
        fprintf(script, "name%ld=$PATH\n", i);
    }
    fclose(script);
}

static void prepare_heir(void)
{
    write_script(0);
    make_pipes();
}

static void prepare_variables(void)
{
    write_script(count);
}

/* Processes that wait. Each answers once it is there, and then each byte. */

static void start_children(void (*await_byte)(long))
{
    expect(pipe(answers) == 0, "making a pipe");
    for (long i = 0; i < count; i++) {
        pid_t child = fork();

        expect(child >= 0, "fork");
        if (child == 0) {
            for (;;) {
                put(answers[WRITE_END]);
                await_byte(i);
            }
        }
        take(answers[READ_END]);
    }
}

static void await_by_poll(long index)
{
    struct pollfd entries[] = { { pipes[index][READ_END], POLLIN, 0 },
                                { pipes[index][WRITE_END], 0, 0 } };

    expect(poll(entries, LENGTH_OF(entries), -1) == 1, "poll");
    take(entries[0].fd);
}

static void start_pollers(void)
{
    make_pipes();
    start_children(await_by_poll);
}

static void ask_each(void)
{
    for (long i = 0; i < count; i++) {
        put(pipes[i][WRITE_END]);
        take(answers[READ_END]);
    }
}

static void await_by_name(long index)
{
    int own = open(NAMED_PIPE, O_RDONLY);

    take(own);
    close(own);
}

static void start_readers(void)
{
    expect(mkfifo(NAMED_PIPE, 0600) == 0, "making the named pipe");
    named = open(NAMED_PIPE, O_RDWR);
    start_children(await_by_name);
}

static void ask_any(void)
{
    for (long i = 0; i < count; i++) {
        put(named);
        take(answers[READ_END]);
    }
}

/* Threads that wait */

static void start_threads(void *(*body)(void *))
{
    pthread_attr_t attributes;

    expect(count <= MOST, "finding room");
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    for (long i = 0; i < count; i++) {
        expect(pthread_create(&threads[i], &attributes, body, (void *)i) == 0,
               "starting a thread");
    }
    sched_yield();
}

/* The later it comes, the sooner it gives up. */
static void *await_semaphore(void *index)
{
    struct timespec limit = { .tv_sec = time(NULL) + 2L * MOST - (long)index };

    while (sem_timedwait(&semaphores[(long)index], &limit) == 0) {
        put(answers[WRITE_END]);
    }
    return NULL;
}

static void start_sleepers(void)
{
    expect(pipe(answers) == 0, "making a pipe");
    start_threads(await_semaphore);
}

static void post_each(void)
{
    for (long i = 0; i < count; i++) {
        sem_post(&semaphores[i]);
        take(answers[READ_END]);
    }
}

static void *await_pipe(void *index)
{
    while (read(pipes[(long)index][READ_END], &(char){ 0 }, 1) == 1) {
        put(answers[WRITE_END]);
    }
    return NULL;
}

static void start_listeners(void)
{
    expect(pipe(answers) == 0, "making a pipe");
    make_pipes();
    start_threads(await_pipe);
}

const GrowthCase growth_cases[] = {
    { "pipes", NULL, use_pipes },
    { "duplicates", NULL, duplicate },
    { "polled-pipes", make_pipes, poll_pipes },
    { "inherited-pipes", prepare_heir, run_shell },
    { "shell-variables", prepare_variables, run_shell },
    { "polling-processes", start_pollers, ask_each },
    { "named-pipe-readers", start_readers, ask_any },
    { "sleeping-threads", start_sleepers, post_each },
    { "reading-threads", start_listeners, ask_each },
    { NULL },
};
