/*
 * A program to debug that forks, execs, and has threads and signal handlers
 *
 * Its first argument names a scene. The tests find a line by the word in its
 * comment.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE 4096
#define ROUNDS 20
#define ALARM_MICROSECONDS 500

int estate = ESTATE;

/* On a page of its own, which nothing touches after a fork */
_Alignas(PAGE) int heirloom[PAGE / sizeof(int)] = { 1 };

static char **rest;
static volatile int alarms;
static sigjmp_buf refuge;
static pthread_mutex_t mutexes[2] = { PTHREAD_MUTEX_INITIALIZER,
                                      PTHREAD_MUTEX_INITIALIZER };
static pthread_barrier_t barrier;

static int inherit(int amount)
{
    estate += amount; /* INHERIT */
    return estate;
}

/* Processes */

static void print_estate(void)
{
    printf("estate %d\n", inherit(1));
}

static pid_t split(void)
{
    char far_below[4 * PAGE] = "";
    pid_t child = fork(); /* FORK */

    if (child == 0) { /* FORKED */
        _exit(inherit(10 + far_below[0]) != ESTATE + 10);
    }
    return child;
}

static void fork_once(void)
{
    int will = 42;
    int status;

    heirloom[0] = will;
    waitpid(split(), &status, 0); /* SPLIT */
    printf("child %d, estate %d\n", status, inherit(100));
}

static void execute(void)
{
    inherit(2);
    execv(rest[0], rest); /* EXEC */
    warn("%s", rest[0]);  /* FAILED */
}

/* Threads and signals */

static void *spin(void *unused)
{
    while (alarms >= 0) {
    }
    return NULL;
}

static void count_alarm(int signal)
{
    alarms++; /* ALARM */
}

static void sleep_past_alarm(void)
{
    for (int seen = alarms; alarms == seen;) {
        usleep(1);
    }
}

static int step_on(int round)
{
    int sum = round; /* FIRST */

    sum += round * round + 1; /* SQUARE */
    sleep_past_alarm();       /* SLEEP */
    return sum;               /* LAST */
}

static void *go_round(void *unused)
{
    for (int round = 0; round < ROUNDS; round++) {
        step_on(round); /* ROUND */
    }
    return NULL;
}

static void start_alarms(void)
{
    struct timeval interval = { .tv_usec = ALARM_MICROSECONDS };

    signal(SIGALRM, count_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ interval, interval }, NULL);
}

static void be_disturbed(void)
{
    pthread_t threads[2];

    pthread_create(&threads[0], NULL, spin, NULL);
    start_alarms();
    pthread_create(&threads[1], NULL, go_round, NULL);
    go_round(NULL);
    pthread_join(threads[1], NULL);
}

static void await_alarm(void)
{
    start_alarms();
    while (!alarms) {
    }
}

/* Crashes */

static void *crash(void *nowhere)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
    *(volatile int *)nowhere = 1; /* CRASH */
    return NULL;
}

static void crash_at_once(void)
{
    crash(NULL);
}

static void escape(int signal)
{
    siglongjmp(refuge, 1);
}

static void survive(void)
{
    signal(SIGSEGV, escape);
    if (!sigsetjmp(refuge, 1)) {
        crash(NULL);
    }
    puts("survived");
}

static void crash_in_child(void)
{
    char far_below[4 * PAGE] = "";
    int status;

    if (fork() == 0) {
        crash((void *)(long)far_below[0]);
    }
    wait(&status);
    printf("signal %d\n", WTERMSIG(status));
}

static void crash_on_signal(int signal)
{
    crash(NULL);
}

static void crash_in_handler(void)
{
    signal(SIGUSR1, crash_on_signal);
    raise(SIGUSR1);
}

static void crash_in_thread(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, crash, NULL);
    pthread_join(thread, NULL);
}

/* Hangs */

static void *lock_both(void *first)
{
    pthread_mutex_lock(first);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(&mutexes[first == mutexes]); /* SECOND */
    return NULL;
}

static void deadlock(void)
{
    pthread_t thread;

    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&thread, NULL, lock_both, &mutexes[1]);
    lock_both(&mutexes[0]);
}

/* Each child waits for what its parent has, which waits for the child. */
static void wait_for_lock(void)
{
    struct flock all = { .l_type = F_WRLCK };
    int fd = open("/tmp/ranges", O_RDWR | O_CREAT, 0600);

    fcntl(fd, F_SETLK, &all);
    if (fork() == 0) {
        fcntl(fd, F_SETLKW, &all);
    }
    wait(NULL);
}

static void wait_for_flock(void)
{
    flock(open("/tmp/whole", O_RDWR | O_CREAT, 0600), LOCK_EX);
    if (fork() == 0) {
        flock(open("/tmp/whole", O_RDONLY), LOCK_SH);
    }
    signal(SIGUSR1, count_alarm); /* so that the wait is the layer's */
    wait(NULL);
}

static void wait_in_poll(void)
{
    struct pollfd polled[2];
    int ends[2][2];

    if (pipe(ends[0]) != 0 || pipe(ends[1]) != 0) {
        err(1, "pipe");
    }
    if (fork() == 0) {
        pause();
    }
    for (int i = 0; i < 2; i++) {
        polled[i] = (struct pollfd){ .fd = ends[i][0], .events = POLLIN };
    }
    poll(polled, 2, -1);
}

static void *read_own_pipe(void *unused)
{
    int ends[2];

    if (pipe(ends) != 0 || read(ends[0], &(char){ 0 }, 1) < 0) {
        err(1, "pipe");
    }
    return NULL;
}

static void wait_in_reads(void)
{
    pthread_t thread;

    pthread_create(&thread, NULL, read_own_pipe, NULL);
    pthread_create(&thread, NULL, read_own_pipe, NULL);
    read_own_pipe(NULL);
}

static void wait_in_vfork(void)
{
    /* NOLINTNEXTLINE(clang-analyzer-security.insecureAPI.vfork) */
    if (vfork() == 0) {
        pause(); /* NOLINT(clang-analyzer-unix.Vfork) */
        _exit(1);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "print", print_estate },
        { "fork", fork_once },
        { "exec", execute },
        { "disturbed", be_disturbed },
        { "alarm", await_alarm },
        { "survive", survive },
        { "crash", crash_at_once },
        { "crash-child", crash_in_child },
        { "crash-handler", crash_in_handler },
        { "crash-thread", crash_in_thread },
        { "deadlock", deadlock },
        { "lock", wait_for_lock },
        { "flock", wait_for_flock },
        { "poll", wait_in_poll },
        { "reads", wait_in_reads },
        { "vfork", wait_in_vfork },
    };

    rest = argv + 2;
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    errx(2, "no such scene");
}
