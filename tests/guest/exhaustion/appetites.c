/*
 * Each function takes one thing until it is refused
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/exhaustion/appetites.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "skerry/capability.h"
#include "skerry/pager.h"
#include "skerry/process.h"
#include "skerry/session.h"
#include "skerry/syscall.h"
#include "tests/guest/pager/raw.h"
#include "util/macros.h"

#define PAGE LAYOUT_PAGE_SIZE
#define MIB (UINT64_C(1) << 20)

/* Far from all that the C library maps */
#define AREA (UINT64_C(1) << 40)

void hold(void)
{
    for (;;) {
        pause();
    }
}

static Haul haul(uint64_t count, const char *cause)
{
    Haul result = { .count = count };

    (void)snprintf(result.cause, sizeof(result.cause), "%s", cause);
    return result;
}

/* Counts the calls that succeed. Each is told how many did before it. */
static Haul repeat(Status (*take_one)(uint64_t number))
{
    uint64_t count = 0;
    Status status;

    while ((status = take_one(count)) == ERR_NONE) {
        count++;
    }
    return haul(count, status_text(status));
}

static uint64_t resident(void)
{
    PagerUsage usage = { 0 };

    (void)pager_usage(PAGER_OWN_SPACE, &usage);
    return usage.resident;
}

/* In MiB. It asks as a fault would, and so lives to tell of the refusal. */
static Haul take_memory(void)
{
    PagerMapping all = { AREA, AREA, .rights = RIGHT_READ | RIGHT_WRITE };
    Status status = pager_map(PAGER_OWN_SPACE, &all, 1);
    uint64_t before = resident();
    uint64_t size = 0;

    while (status == ERR_NONE) {
        PageFault fault = { PAGER_FAULT, RIGHT_WRITE, AREA + size };

        status = send_raw(&fault, sizeof(fault));
        size = resident() - before;
    }

    /* The last MiB is for the hog's own faults, until it has reported. */
    size -= min_u64(size, MIB);
    (void)pager_discard(PAGER_OWN_SPACE, AREA + size, MIB);
    return haul(size / MIB, status_text(status));
}

/* In MiB */
static Haul take_dram(void)
{
    Status status = ERR_NONE;
    uint64_t total = 0;
    MemoryGate gate;

    for (uint64_t size = AREA; size >= PAGE; size /= 2) {
        while ((status = memory_gate_create(&gate, size, RIGHT_READ)) ==
               ERR_NONE) {
            total += size;
        }
    }
    return haul(total / MIB, status_text(status));
}

static Status take_object(uint64_t number)
{
    Selector selector;

    TRY(selector_allocate(1, &selector));
    return SYSCALL(create_service, .destination = selector);
}

static Haul take_objects(void)
{
    return repeat(take_object);
}

/* The mapping goes at once, so only its page tables stay. */
static Status take_table(uint64_t number)
{
    static MemoryGate page;
    uint64_t address = AREA + number * LAYOUT_MAP_SPAN;

    if (number == 0) {
        TRY(memory_gate_create(&page, PAGE, RIGHT_READ));
    }
    TRY(vpe_map(SEL_VPE, address, &page, 0, PAGE, RIGHT_READ));
    return SYSCALL(unmap, .vpe = SEL_VPE, .address = address, .size = PAGE);
}

static Haul take_tables(void)
{
    return repeat(take_table);
}

/* Each is for a VPE in a quota of its own, as if that were somebody else. */
static Status open_for_stranger(const char *name)
{
    static Vpe stranger;
    Selector service;
    Selector quota;
    Selector first;

    TRY(grant_find(name, &service));
    if (stranger.selectors_given >= 64 || !stranger.selector) {
        TRY(selector_allocate(1, &quota));
        TRY(SYSCALL(share_quota, .destination = quota, .quota = SEL_QUOTA,
                    .memory = UINT64_MAX, .objects = UINT64_MAX, .vpes = 1));
        TRY(vpe_create(&stranger, "stranger", quota, NULL));
    }
    TRY(vpe_allocate_selectors(&stranger, SESSION_CAPS, &first));
    return SYSCALL(open_session, .service = service, .vpe = stranger.selector,
                   .first = first, .count = SESSION_CAPS);
}

/* At all five servers. The count is the first one's. */
static Haul take_sessions(void)
{
    static const char *const services[] = { "files", "pipes", "terminal",
                                            "processes", "pager" };
    Status status = ERR_TOO_MANY_SESSIONS;
    uint64_t count = 0;

    for (size_t i = 0;
         i < LENGTH_OF(services) && status == ERR_TOO_MANY_SESSIONS; i++) {
        while ((status = open_for_stranger(services[i])) == ERR_NONE) {
            count += i == 0;
        }
    }
    return haul(count, status_text(status));
}

static Haul take_files(void)
{
    uint64_t count = 0;

    while (open("/etc/passwd", O_RDONLY) >= 0) {
        count++;
    }
    return haul(count, strerror(errno));
}

/* It has no name, and so goes with its last holder. */
static int create_file(const char *directory)
{
    char path[32];
    int fd;

    (void)snprintf(path, sizeof(path), "%s/hog-XXXXXX", directory);
    fd = mkstemp(path);
    if (fd < 0 || unlink(path) != 0) {
        err(EXIT_FAILURE, "%s", path);
    }
    return fd;
}

static Haul take_locks(void)
{
    struct flock lock = { .l_type = F_WRLCK, .l_len = 1 };
    int fd = create_file("/tmp");

    while (fcntl(fd, F_SETLK, &lock) == 0) {
        lock.l_start += 2;
    }
    return haul(lock.l_start / 2, strerror(errno));
}

static Haul take_mapped_files(void)
{
    for (uint64_t count = 0;; count++) {
        int fd = create_file("/tmp");

        if (mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0) == MAP_FAILED) {
            return haul(count, strerror(errno));
        }
        close(fd);
    }
}

static Status take_mapping_batch(uint64_t number)
{
    PagerMapping batch[PAGER_MAX_MAPPINGS];

    for (size_t i = 0; i < LENGTH_OF(batch); i++) {
        batch[i] = (PagerMapping){
            .address = AREA + (number * LENGTH_OF(batch) + i) * 2 * PAGE,
            .size = PAGE,
        };
    }
    return pager_map(PAGER_OWN_SPACE, batch, LENGTH_OF(batch));
}

static Haul take_mappings(void)
{
    Haul batches = repeat(take_mapping_batch);

    return haul(batches.count * PAGER_MAX_MAPPINGS, batches.cause);
}

static Haul take_pipes(void)
{
    uint64_t count = 0;
    int ends[2];

    while (pipe(ends) == 0) {
        close(ends[1]);
        count++;
    }
    return haul(count, strerror(errno));
}

static off_t fill(int fd)
{
    off_t total = 0;

    for (off_t size = (off_t)AREA; size >= (off_t)PAGE; size /= 2) {
        while ((errno = posix_fallocate(fd, total, size)) == 0) {
            total += size;
        }
    }
    return total;
}

/* In MiB, of both volumes */
static Haul take_disk(void)
{
    off_t total = fill(create_file("/home")) + fill(create_file("/tmp"));

    return haul(total / MIB, strerror(errno));
}

static Status take_vpe(uint64_t number)
{
    return vpe_create(&(Vpe){ 0 }, "idle", SEL_QUOTA, NULL);
}

static Haul take_vpes(void)
{
    return repeat(take_vpe);
}

/* A session that is no process's begins a job with each, as the shell's does.
 */
static Status take_job(uint64_t number)
{
    static Session session;
    ProcessCreateRequest request = { PROCESS_CREATE,   PROCESS_NEW_JOB,
                                     1ULL << PE_PAGED, PE_ANY,
                                     PE_ANY,           "idle" };
    SyscallData data = { .request = &request, .request_size = sizeof(request) };
    Selector first;

    if (number == 0) {
        TRY(session_open(&session, PROCESS_SERVICE, NULL));
    }
    TRY(selector_allocate(2, &first));
    return session_obtain(&session, SEL_VPE, first, 2, &data);
}

static Haul take_jobs(void)
{
    return repeat(take_job);
}

static Haul take_forks(void)
{
    for (uint64_t count = 0;; count++) {
        pid_t child = fork();

        if (child < 0) {
            return haul(count, strerror(errno));
        }
        if (child == 0) {
            hold();
        }
    }
}

/* It returns only in the last of a line of children, on whom all wait. */
static Haul take_vforks(void)
{
    volatile uint64_t count = 0;

    /* NOLINTNEXTLINE(clang-analyzer-*.vfork,clang-analyzer-unix.Vfork) */
    while (vfork() == 0) {
        count++; /* NOLINT(clang-analyzer-unix.Vfork) */
    }
    return haul(count, strerror(errno));
}

static const Appetite appetites[] = {
    { "memory", take_memory, true },
    { "dram", take_dram, false },
    { "objects", take_objects, false },
    { "tables", take_tables, false },
    { "sessions", take_sessions, false },
    { "files", take_files, true },
    { "locks", take_locks, true },
    { "mapped-files", take_mapped_files, true },
    { "mappings", take_mappings, true },
    { "pipes", take_pipes, true },
    { "disk", take_disk, false },
    { "vpes", take_vpes, false },
    { "jobs", take_jobs, false },
    { "forks", take_forks, false },
    { "vforks", take_vforks, false },
};

const Appetite *appetite_find(const char *name)
{
    for (size_t i = 0; i < LENGTH_OF(appetites); i++) {
        if (strcmp(appetites[i].name, name) == 0) {
            return &appetites[i];
        }
    }
    return NULL;
}
