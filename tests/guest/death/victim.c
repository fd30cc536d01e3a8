/*
 * victim SCENARIO STEP TIMING: goes through a protocol, and announces one step
 *
 * It exits with the Status of the first call that fails, and ERR_DAMAGED if it
 * reads what was not written. Its children end by themselves once it has.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#define _GNU_SOURCE

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "tests/guest/death/chain.h"
#include "tests/guest/death/steps.h"
#include "userland/programs/offload/output.h"
#include "util/macros.h"

#define PAGE ((size_t)LAYOUT_PAGE_SIZE)
#define AREA_SIZE (4 * PAGE)
#define SIGNAL_SIZE (4 * PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define MARK 0x5a

static char bytes[PIPE_CAPACITY / 2];

/* For a call of the C library */
static Status posix(long result)
{
    if (result >= 0) {
        return ERR_NONE;
    }
    return errno == EIO ? ERR_SERVER_GONE : ERR_BAD_ANSWER;
}

static Status intact(bool condition)
{
    return condition ? ERR_NONE : ERR_DAMAGED;
}

static Status put(int fd, size_t size)
{
    size_t done;

    memset(bytes, MARK, sizeof(bytes));
    for (; size > 0; size -= done) {
        TRY(file_write(fd, bytes, min_u64(size, sizeof(bytes)), &done));
    }
    return ERR_NONE;
}

static Status get(int fd, size_t size)
{
    size_t done;

    for (; size > 0; size -= done) {
        TRY(file_read(fd, bytes, min_u64(size, sizeof(bytes)), &done));
        if (done == 0) {
            return ERR_BROKEN_PIPE;
        }
        TRY(intact(bytes[0] == MARK && bytes[done - 1] == MARK));
    }
    return ERR_NONE;
}

static Status create(const char *path, int *fd)
{
    return vfs_open(VFS_CWD, path, OPEN_READ_WRITE | OPEN_CREATE, 0666, fd);
}

static Status reap(pid_t child)
{
    int status;

    TRY(posix(waitpid(child, &status, 0)));
    return WIFEXITED(status) ? (Status)WEXITSTATUS(status) : ERR_VPE_DEAD;
}

/* Files */

static Status use_data(void)
{
    struct flock range = { .l_type = F_WRLCK, .l_len = 10 };
    int appender;
    int fd;

    TRY(create("file", &fd));
    TRY(posix(flock(fd, LOCK_EX | LOCK_NB)));
    TRY(posix(fcntl(fd, F_SETLK, &range)));
    TRY(put(fd, 3 * PAGE + 1));
    TRY(vfs_open(VFS_CWD, "file", OPEN_WRITE | OPEN_APPEND, 0, &appender));
    TRY(put(appender, PAGE));
    TRY(file_seek(fd, 0, FROM_START, NULL));
    TRY(get(fd, 4 * PAGE));
    TRY(posix(fallocate(fd, 0, 0, 16 * (off_t)PAGE)));
    TRY(file_truncate(fd, 10));
    TRY(vfs_unlink(VFS_CWD, "file"));
    TRY(put(appender, PAGE));
    TRY(file_close(appender));
    return file_close(fd);
}

static Status use_names(void)
{
    size_t size;
    int fd;

    TRY(vfs_create_draft(VFS_CWD, ".", 0666, &fd));
    TRY(put(fd, PAGE));
    TRY(vfs_publish(fd, VFS_CWD, "draft"));
    TRY(vfs_link(VFS_CWD, "draft", VFS_FOLLOW, VFS_CWD, "link"));
    TRY(vfs_symlink("link", VFS_CWD, "symlink"));
    TRY(vfs_rename(VFS_CWD, "link", VFS_CWD, "name", true));
    TRY(vfs_mount_directory("/view", ".", true));
    TRY(vfs_open(VFS_CWD, "/view", OPEN_DIRECTORY, 0, &fd));
    TRY(file_list(fd, bytes, PAGE, &size));
    TRY(vfs_make_directory(VFS_CWD, "gone", 0777));
    TRY(vfs_change_directory(VFS_CWD, "gone"));
    TRY(vfs_remove_directory(VFS_CWD, "../gone"));
    return vfs_sync();
}

/* Several of these may run at once. */
static Status use_files(void)
{
    char name[16];

    snprintf(name, sizeof(name), "%u", vpe_own_id());
    TRY(vfs_make_directory(VFS_CWD, name, 0777));
    TRY(vfs_change_directory(VFS_CWD, name));
    TRY(use_data());
    return use_names();
}

/* Pipes */

typedef Status Traffic(int fd, size_t size);

/* It is more than the pipe holds, so each side has to wait. */
static Status trade(Traffic *own, Traffic *childs)
{
    int ends[2];
    int own_end = own == put;

    TRY(pipe_create(0, &ends[0], &ends[1]));

    pid_t child = fork();

    TRY(posix(child));
    if (child == 0) {
        _exit((int)(file_close(ends[own_end])
                        ?: childs(ends[!own_end], 3UL * PIPE_CAPACITY)));
    }
    TRY(file_close(ends[!own_end]));
    TRY(own(ends[own_end], 3UL * PIPE_CAPACITY));
    TRY(file_close(ends[own_end]));
    return reap(child);
}

static Status use_pipes(void)
{
    FilePoll poll;
    unsigned ready;
    int fd;

    signal(SIGPIPE, SIG_IGN);
    TRY(posix(mkfifo("fifo", 0666)));
    TRY(create("fifo", &fd));
    TRY(file_poll_begin(&poll, fd, EVENT_READABLE));
    TRY(put(fd, 1));
    TRY(file_poll_end(&poll, &ready));
    TRY(get(fd, 1));
    TRY(trade(put, get));
    return trade(get, put);
}

/* The terminal */

static Status if_terminal(Status status)
{
    return status == ERR_NOT_TERMINAL ? ERR_NONE : status;
}

static Status use_terminal(void)
{
    TerminalModes modes;
    FilePoll poll;
    unsigned ready;
    size_t done;
    int fd;

    TRY(file_poll_begin(&poll, FD_INPUT, EVENT_INTERRUPT));
    TRY(file_write(FD_OUTPUT, ".", 1, &done));
    TRY(file_read(FD_INPUT, bytes, 1, &done));
    TRY(file_poll_end(&poll, &ready));
    TRY(posix(write(FD_OUTPUT, ".", 1)));
    TRY(posix(read(FD_INPUT, bytes, 1)));
    TRY(if_terminal(terminal_get_modes(FD_INPUT, &modes)));
    TRY(if_terminal(vfs_open(VFS_CWD, "/dev/tty", OPEN_READ_WRITE, 0, &fd)));
    return file_close(FD_OUTPUT);
}

/* The pager */

static Status map(int fd, int flags, char **area)
{
    *area = mmap(NULL, AREA_SIZE, READ_WRITE, flags, fd, 0);
    TRY(posix((long)*area));
    memset(*area, MARK, AREA_SIZE);
    return ERR_NONE;
}

static Status use_pager(void)
{
    char *areas[4];
    int fd;

    TRY(create("mapped", &fd));
    TRY(file_truncate(fd, AREA_SIZE));
    TRY(map(-1, MAP_PRIVATE | MAP_ANONYMOUS, &areas[0]));
    TRY(map(-1, MAP_SHARED | MAP_ANONYMOUS, &areas[1]));
    TRY(map(fd, MAP_PRIVATE, &areas[2]));
    TRY(map(fd, MAP_SHARED, &areas[3]));
    TRY(get(fd, AREA_SIZE));
    TRY(file_close(fd));
    TRY(vfs_unlink(VFS_CWD, "mapped"));

    pid_t child = fork();

    TRY(posix(child));
    for (size_t i = 0; i < LENGTH_OF(areas); i++) {
        TRY(intact(areas[i][PAGE] == MARK));
        areas[i][0] = 0;
    }
    if (child == 0) {
        _exit(0);
    }
    TRY(posix(mprotect(areas[2], PAGE, PROT_READ)));
    TRY(posix(madvise(areas[0], PAGE, MADV_DONTNEED)));
    TRY(posix(
        (long)mremap(areas[0], AREA_SIZE, 64 * AREA_SIZE, MREMAP_MAYMOVE)));
    TRY(posix(munmap(areas[3], AREA_SIZE)));
    return reap(child);
}

/* Processes */

static char *const true_arguments[] = { "true", NULL };

static Status spawn(void)
{
    VpeInfo info;
    Vpe child;

    TRY(process_create(&child, "discarded", PROCESS_NEW_JOB, NULL));
    process_discard(&child);
    TRY(process_create(&child, "true", PROCESS_NEW_JOB, NULL));
    TRY(vpe_load(&child, "/bin/true", true_arguments, NULL));
    TRY(vfs_bequeath(&child, &(Inheritance){ .flags = INHERIT_ALL }));
    TRY(process_give_session(&child));
    TRY(process_start(&child));
    return process_wait(child.info.id, 0, &info);
}

static Status fork_and_kill(void)
{
    int reader;
    int writer;

    TRY(pipe_create(0, &reader, &writer));

    pid_t child = fork();

    TRY(posix(child));
    if (child == 0) {
        _exit((int)(file_close(writer) ?: get(reader, 1)));
    }
    TRY(posix(setpgid(child, 0)));
    TRY(posix(kill(child, SIGKILL)));
    return posix(waitpid(child, NULL, 0));
}

static int do_nothing(void *argument)
{
    return 0;
}

static Status use_processes(void)
{
    Vpe own;

    TRY(spawn());
    TRY(fork_and_kill());
    TRY(vpe_create(&own, "own", SEL_QUOTA, NULL));
    TRY(vpe_run(&own, do_nothing, NULL));
    TRY(vpe_wait(&own));
    return posix(execv("/bin/true", true_arguments));
}

/* Accelerators */

static Status use_chain(void)
{
    static Vpe stages[CHAIN_STAGES];
    VpeInfo info;

    TRY(chain_start(stages));
    for (int i = 0; i < CHAIN_STAGES; i++) {
        TRY(process_wait(stages[i].info.id, 0, &info));
        if (vpe_exit_status(&info.exit) != 0) {
            return ERR_VPE_DEAD;
        }
    }
    return ERR_NONE;
}

/* As the command does, and with its code for the output */
static Status use_offload(void)
{
    static Offload offload;
    static Output output;
    uint64_t areas[2];
    int fd;

    TRY(offload_open(&offload, "fft1d"));
    TRY(vfs_open(VFS_CWD, INPUT_PATH, OPEN_READ, 0, &fd));
    TRY(offload_map_file(&offload, fd, SIGNAL_SIZE, RIGHT_READ, &areas[0]));
    TRY(offload_plan(&offload, NULL, &(uint64_t){ SIGNAL_SIZE }, 1));
    TRY(output_open(&output, OUTPUT_NAME));
    TRY(output_map(&output, &offload, SIGNAL_SIZE));
    areas[1] = output.address;
    TRY(offload_run(&offload, areas, 16));
    TRY(output_commit(&output));
    offload_close(&offload);
    return ERR_NONE;
}

static const struct {
    const char *name;
    Status (*run)(void);
} scenarios[] = {
    { "files", use_files },         { "pipes", use_pipes },
    { "terminal", use_terminal },   { "pager", use_pager },
    { "processes", use_processes }, { "chain", use_chain },
    { "offload", use_offload },
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 4 && i < LENGTH_OF(scenarios); i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            _exit((int)(steps_announce(strtoul(argv[2], NULL, 10),
                                       (Timing)strtoul(argv[3], NULL, 10))
                            ?: scenarios[i].run()));
        }
    }
    return ERR_BAD_ARGUMENT;
}
