/*
 * What needs an MMU: protection, demand paging and mappings of files
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <time.h>

#include "probe.h"

#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)
#define INSTRUCTION_RETURN 0xc3

static const char constant[256] = "constant";

static char *map_file(size_t size, int protection, int flags, int fd,
                      size_t offset)
{
    char *pages = mmap(NULL, size, protection, flags, fd, (off_t)offset);

    CHECK(pages != MAP_FAILED);
    return pages;
}

static char *map(size_t size, int protection)
{
    return map_file(size, protection, ANONYMOUS, -1, 0);
}

/* Page n is filled with the n-th letter. */
static int make_letters(const char *path, int pages)
{
    int fd = make_file(path, "");
    char page[PAGE];

    for (int i = 0; i < pages; i++) {
        memset(page, 'a' + i, PAGE);
        CHECK(pwrite(fd, page, PAGE, (off_t)(i * PAGE)) == PAGE);
    }
    return fd;
}

static char byte_at(int fd, size_t offset)
{
    char byte;

    CHECK(pread(fd, &byte, 1, (off_t)offset) == 1);
    return byte;
}

static void a_reservation_can_be_used_in_parts(void)
{
    size_t size = 65536 * MIB;
    char *pages = map(size, PROT_NONE);
    char *middle = pages + size / 2;
    char *last = pages + size - PAGE;

    CHECK(mprotect(middle, 2 * PAGE, READ_WRITE) == 0);
    CHECK(mmap(last, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0) == last);
    CHECK(all_bytes_are(middle, 0, 2 * PAGE) && all_bytes_are(last, 0, PAGE));
    middle[PAGE] = 1;
    last[0] = 2;
    CHECK(mprotect(pages, size, PROT_NONE) == 0);
    CHECK(mprotect(pages, size, PROT_READ) == 0);
    CHECK(middle[PAGE] == 1 && last[0] == 2 && pages[0] == 0);
    CHECK(munmap(pages, size) == 0);
}

static void data_executes_if_asked(void)
{
    uint8_t *code = (uint8_t *)map(PAGE, READ_WRITE);
    static const uint8_t load_eax[] = { 0xb8, 0, 0, 0, 0, INSTRUCTION_RETURN };

    for (int value = 1; value <= 2; value++) {
        memcpy(code, load_eax, sizeof(load_eax));
        code[1] = value;
        CHECK(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0);
        CHECK(((int (*)(void))code)() == value);
        CHECK(mprotect(code, PAGE, READ_WRITE) == 0);
    }
    CHECK(munmap(code, PAGE) == 0);
}

static void there_can_be_thousands_of_mappings(void)
{
    size_t count = 3000;
    char *pages = map(2 * count * PAGE, READ_WRITE);

    for (size_t i = 0; i < count; i++) {
        CHECK(munmap(pages + (2 * i + 1) * PAGE, PAGE) == 0);
    }
    for (size_t i = 0; i < count; i += 333) {
        char *page = pages + 2 * i * PAGE;

        CHECK(getcwd(page, PAGE) && page[0] == '/');
        FAILS(syscall(SYS_getcwd, page + PAGE, PAGE), EFAULT);
    }
    CHECK(munmap(pages, 2 * count * PAGE) == 0);
}

static void a_moved_mapping_keeps_its_pages_and_rights(void)
{
    char *pages = map(8 * MIB + PAGE, READ_WRITE);
    char *place = map(16 * MIB, PROT_NONE);

    pages[0] = 'a';
    pages[8 * MIB - 1] = 'z';
    CHECK(mprotect(pages, 8 * MIB, PROT_READ) == 0);

    char *moved = mremap(pages, 8 * MIB, 9 * MIB, MREMAP_MAYMOVE);
    CHECK(moved != MAP_FAILED && moved != pages);
    FAILS(mprotect(pages, PAGE, PROT_READ), ENOMEM);
    CHECK(mremap(moved, 9 * MIB, 16 * MIB, MREMAP_MAYMOVE | MREMAP_FIXED,
                 place) == place);
    CHECK(place[0] == 'a' && place[8 * MIB - 1] == 'z' && !place[8 * MIB]);
    FAILS(syscall(SYS_getcwd, place + 15 * MIB, PAGE), EFAULT);
    CHECK(munmap(place, 16 * MIB) == 0 && munmap(pages + 8 * MIB, PAGE) == 0);
}

static void discarded_pages_are_as_new(void)
{
    int fd = make_letters("discarded", 1);
    char *anonymous = map(3 * PAGE, READ_WRITE);
    char *private = map_file(PAGE, READ_WRITE, MAP_PRIVATE, fd, 0);
    char *shared =
        map_file(PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    memset(anonymous, 1, 3 * PAGE);
    private[0] = shared[0] = 1;
    CHECK(madvise(anonymous + PAGE, PAGE, MADV_DONTNEED) == 0);
    CHECK(madvise(private, PAGE, MADV_DONTNEED) == 0);
    CHECK(madvise(shared, PAGE, MADV_DONTNEED) == 0);
    CHECK(all_bytes_are(anonymous + PAGE, 0, PAGE));
    CHECK(anonymous[PAGE - 1] == 1 && anonymous[2 * PAGE] == 1);
    CHECK(private[0] == 'a' && shared[0] == 1);

    CHECK(munmap(anonymous, 3 * PAGE) == 0 && munmap(private, PAGE) == 0);
    FAILS(madvise(private, PAGE, MADV_DONTNEED), ENOMEM);
    FAILS(msync(private, PAGE, MS_SYNC), ENOMEM);
    CHECK(munmap(shared, PAGE) == 0 && close(fd) == 0);
}

static void a_shared_mapping_is_the_file(void)
{
    int fd = make_letters("shared", 4);
    char *shared = map_file(2 * PAGE, READ_WRITE, MAP_SHARED, fd, PAGE);
    volatile char *other = map_file(4 * PAGE, PROT_READ, MAP_SHARED, fd, 0);
    char *private = map_file(4 * PAGE, READ_WRITE, MAP_PRIVATE, fd, 0);

    CHECK(shared[0] == 'b' && shared[PAGE] == 'c' && other[PAGE] == 'b');
    private[PAGE] = 'P';
    shared[0] = 'S';
    CHECK(other[PAGE] == 'S' && private[PAGE] == 'P');
    CHECK(msync(shared, 2 * PAGE, MS_SYNC) == 0 && byte_at(fd, PAGE) == 'S');
    CHECK(pwrite(fd, "W", 1, 2 * PAGE) == 1 && other[2 * PAGE] == 'W');

    shared = mremap(shared, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE);
    CHECK(shared != MAP_FAILED && shared[2 * PAGE] == 'd');
    CHECK(close(fd) == 0 && unlink("shared") == 0);
    shared[2 * PAGE] = 'U';
    CHECK(other[3 * PAGE] == 'U');
    CHECK(munmap(shared, 3 * PAGE) == 0 && munmap(private, 4 * PAGE) == 0);
    CHECK(munmap((char *)other, 4 * PAGE) == 0);
}

static void a_file_open_for_reading_cannot_be_changed(void)
{
    int fd = make_letters("guarded", 1);
    int reader = open("guarded", O_RDONLY);
    char *shared = map_file(PAGE, PROT_READ, MAP_SHARED, reader, 0);
    char *private = map_file(PAGE, PROT_READ, MAP_PRIVATE, reader, 0);

    FAILS(mmap(NULL, PAGE, READ_WRITE, MAP_SHARED, reader, 0), EACCES);
    FAILS(mprotect(shared, PAGE, READ_WRITE), EACCES);
    CHECK(mprotect(private, PAGE, READ_WRITE) == 0);
    private[0] = 'P';
    CHECK(shared[0] == 'a' && byte_at(fd, 0) == 'a');
    CHECK(munmap(shared, PAGE) == 0 && munmap(private, PAGE) == 0);
    CHECK(close(fd) == 0 && close(reader) == 0);
}

static void untouched_buffers_can_be_read_and_written(void)
{
    int source = make_letters("source", 20);
    int fd = make_file("copy", "");
    char *fresh = map(MIB, READ_WRITE);
    char *file = map_file(20 * PAGE, PROT_READ, MAP_PRIVATE, source, 0);

    CHECK(write(fd, file, 20 * PAGE) == 20 * PAGE);
    CHECK(write(fd, fresh + MIB / 2, 3 * PAGE) == 3 * PAGE);
    CHECK(pread(fd, fresh + 1, MIB / 2, 0) == 23 * PAGE);
    CHECK(memcmp(fresh + 1, file, 20 * PAGE) == 0 && file[19 * PAGE] == 't');
    CHECK(all_bytes_are(fresh + 1 + 20 * PAGE, 0, 3 * PAGE));
    CHECK(munmap(fresh, MIB) == 0 && munmap(file, 20 * PAGE) == 0);
    CHECK(close(fd) == 0 && close(source) == 0);
}

static void nothing_is_written_to(void *bad)
{
    int fd = make_file("data", "file");
    int zeros = open("/dev/zero", O_RDONLY);
    int ends[2];
    char text[8];

    CHECK(pipe(ends) == 0 && write(ends[1], "pipe", 4) == 4);
    CHECK(read(fd, text, 1) == 1);
    FAILS(read(fd, bad, 3), EFAULT);
    FAILS(read(ends[0], bad, 4), EFAULT);
    FAILS(read(zeros, bad, 4), EFAULT);
    FAILS(readv(fd, &(struct iovec){ bad, 3 }, 1), EFAULT);
    CHECK(read(fd, text, 8) == 3 && memcmp(text, "ile", 3) == 0);
    CHECK(read(ends[0], text, 8) == 4 && memcmp(text, "pipe", 4) == 0);

    FAILS(syscall(SYS_fstat, fd, bad), EFAULT);
    FAILS(syscall(SYS_pipe, bad), EFAULT);
    FAILS(syscall(SYS_getcwd, bad, 200), EFAULT);
    FAILS(syscall(SYS_getrandom, bad, 8, 0), EFAULT);
    FAILS(syscall(SYS_clock_gettime, CLOCK_REALTIME, bad), EFAULT);
    FAILS(syscall(SYS_getrlimit, RLIMIT_STACK, bad), EFAULT);
    FAILS(syscall(SYS_poll, bad, 1, 0), EFAULT);
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0 && close(zeros) == 0);
    CHECK(close(fd) == 0 && unlink("data") == 0);
}

static void nothing_is_read_from(void *bad)
{
    int fd = make_file("data", "file");
    int ends[2];

    CHECK(pipe2(ends, O_NONBLOCK) == 0);
    FAILS(write(fd, bad, 4), EFAULT);
    FAILS(write(ends[1], bad, 4), EFAULT);
    FAILS(writev(fd, &(struct iovec){ bad, 4 }, 1), EFAULT);
    FAILS(syscall(SYS_open, bad, O_RDONLY), EFAULT);
    FAILS(syscall(SYS_nanosleep, bad, NULL), EFAULT);
    FAILS(read(ends[0], &(char){ 0 }, 1), EAGAIN);
    CHECK(lseek(fd, 0, SEEK_CUR) == 0);
    HOLDS("data", "file");
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
    CHECK(close(fd) == 0 && unlink("data") == 0);
}

static void bad_buffers_give_efault(void)
{
    int fd = make_letters("short", 1);
    char *file = map_file(2 * PAGE, READ_WRITE, MAP_SHARED, fd, 0);
    char *pages = map(3 * PAGE, READ_WRITE);

    /* Each was good a moment ago. */
    CHECK(getcwd(pages, 3 * PAGE) && access(pages, F_OK) == 0);
    CHECK(mprotect(pages, PAGE, PROT_READ) == 0);
    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    CHECK(munmap(pages + 2 * PAGE, PAGE) == 0);

    char *unreadable[] = { pages + PAGE, pages + 2 * PAGE, file + PAGE, NULL };
    for (size_t i = 0; i < sizeof(unreadable) / sizeof(char *); i++) {
        nothing_is_written_to(unreadable[i]);
        nothing_is_read_from(unreadable[i]);
    }
    nothing_is_written_to(pages);
    nothing_is_written_to((char *)constant);
    CHECK(munmap(pages, 3 * PAGE) == 0 && munmap(file, 2 * PAGE) == 0);
    CHECK(close(fd) == 0);
}

/* The call may fail or be short, but the next one goes on where it stopped. */
static void a_partly_bad_buffer_loses_nothing(void)
{
    char *pages = map(2 * PAGE, READ_WRITE);
    char *edge = pages + PAGE - 4;
    int ends[2];

    CHECK(mprotect(pages + PAGE, PAGE, PROT_NONE) == 0);
    CHECK(pipe(ends) == 0 && write(ends[1], "0123456789", 10) == 10);

    int sources[] = { ends[0], make_file("digits", "0123456789") };
    for (int i = 0; i < 2; i++) {
        char text[10];
        ssize_t done = read(sources[i], edge, 10);

        CHECK(done <= 4 && (done > 0 || errno == EFAULT));
        done = done < 0 ? 0 : done;
        memcpy(text, edge, done);
        CHECK(read(sources[i], text + done, 10 - done) == 10 - done);
        CHECK(memcmp(text, "0123456789", 10) == 0 && close(sources[i]) == 0);
    }

    memcpy(edge, "./.", 4);
    CHECK(access(edge, F_OK) == 0);
    edge[3] = '/';
    FAILS(access(edge, F_OK), EFAULT);
    CHECK(close(ends[1]) == 0 && munmap(pages, 2 * PAGE) == 0);
}

static void the_stack_is_large(void)
{
    volatile char frame[7 * MIB + MIB / 2];
    struct rlimit limit;

    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur == 8 * MIB);
    CHECK(getcwd((char *)frame, PAGE) && frame[0] == '/');
}

static void the_break_stops_at_a_mapping(void)
{
    long before = syscall(SYS_brk, 0);
    char *end = (char *)((before + PAGE - 1) & -PAGE) + PAGE;
    char *wall = end + 4 * PAGE;

    CHECK(syscall(SYS_brk, end) == (long)end);
    CHECK(mmap(wall, PAGE, READ_WRITE, ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
               0) == wall);
    wall[0] = 1;
    CHECK(syscall(SYS_brk, end + PAGE) == (long)(end + PAGE));
    CHECK(syscall(SYS_brk, wall + PAGE) == (long)(end + PAGE));
    end[0] = 1;
    CHECK(syscall(SYS_brk, before) == before && wall[0] == 1);
    CHECK(munmap(wall, PAGE) == 0);
}

void probe_paging(void)
{
    a_reservation_can_be_used_in_parts();
    data_executes_if_asked();
    there_can_be_thousands_of_mappings();
    a_moved_mapping_keeps_its_pages_and_rights();
    discarded_pages_are_as_new();
    a_shared_mapping_is_the_file();
    a_file_open_for_reading_cannot_be_changed();
    untouched_buffers_can_be_read_and_written();
    bad_buffers_give_efault();
    a_partly_bad_buffer_loses_nothing();
    the_stack_is_large();
    the_break_stops_at_a_mapping();
}
