/*
 * Paths, directories and attributes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <dirent.h>
#include <limits.h>
#include <sys/statvfs.h>

#include "probe.h"

#define RENAME_WITHOUT_REPLACING 1
#define MANY_ENTRIES 300

static void touch(const char *path)
{
    CHECK(close(make_file(path, "text")) == 0);
}

static void open_says_why_it_refuses(void)
{
    static char long_name[PATH_MAX + 1];

    touch("file");
    CHECK(symlink("file", "link") == 0 && symlink("loop", "loop") == 0);
    FAILS(open("absent", O_RDONLY), ENOENT);
    FAILS(open("", O_RDONLY), ENOENT);
    FAILS(open("file", O_WRONLY | O_CREAT | O_EXCL, 0644), EEXIST);
    FAILS(open("file", O_RDONLY | O_DIRECTORY), ENOTDIR);
    FAILS(open("file/", O_RDONLY), ENOTDIR);
    FAILS(open("link", O_RDONLY | O_NOFOLLOW), ELOOP);
    FAILS(open("loop", O_RDONLY), ELOOP);
    FAILS(open(".", O_WRONLY), EISDIR);
    FAILS(openat(99, "file", O_RDONLY), EBADF);

    memset(long_name, 'n', NAME_MAX);
    touch(long_name);
    long_name[NAME_MAX] = 'n';
    FAILS(open(long_name, O_RDONLY), ENAMETOOLONG);
    memset(long_name, '/', PATH_MAX);
    FAILS(open(long_name, O_RDONLY), ENAMETOOLONG);
}

static void at_calls_start_at_their_directory(void)
{
    char target[8];
    struct stat info;

    CHECK(mkdir("base", 0777) == 0);
    int base = open("base", O_RDONLY | O_DIRECTORY);
    CHECK(rename("base", "moved") == 0 && mkdirat(base, "sub", 0777) == 0);
    touch("moved/a");
    CHECK(linkat(base, "a", base, "sub/b", 0) == 0);
    CHECK(symlinkat("sub/b", base, "c") == 0);
    CHECK(readlinkat(base, "c", target, 3) == 3);
    CHECK(memcmp(target, "sub", 3) == 0);
    FAILS(readlinkat(base, "a", target, 3), EINVAL);
    CHECK(fstatat(base, "c", &info, 0) == 0 && info.st_nlink == 2);
    CHECK(fstatat(base, "c", &info, AT_SYMLINK_NOFOLLOW) == 0);
    CHECK(S_ISLNK(info.st_mode) && info.st_size == 5);
    CHECK(fstatat(base, "", &info, AT_EMPTY_PATH) == 0);
    CHECK(info.st_mode == (S_IFDIR | 0755));

    FAILS(
        syscall(SYS_renameat2, base, "a", base, "c", RENAME_WITHOUT_REPLACING),
        EEXIST);
    FAILS(renameat(base, "sub", base, "sub/inside"), EINVAL);
    FAILS(unlinkat(base, "sub", 0), EISDIR);
    FAILS(unlinkat(base, "sub", AT_REMOVEDIR), ENOTEMPTY);
    FAILS(unlinkat(base, "a", AT_REMOVEDIR), ENOTDIR);
    CHECK(renameat(base, "sub/b", AT_FDCWD, "out") == 0);
    CHECK(unlinkat(base, "sub", AT_REMOVEDIR) == 0 && close(base) == 0);
    HOLDS("out", "text");
}

static void the_working_directory_has_a_name(void)
{
    char before[PATH_MAX];
    char now[PATH_MAX];
    int here = open(".", O_RDONLY);

    CHECK(getcwd(before, sizeof(before)));
    CHECK(mkdir("café au lait", 0777) == 0 && chdir("café au lait") == 0);
    CHECK(getcwd(now, sizeof(now)));
    CHECK(strcmp(now + strlen(before), "/café au lait") == 0);
    CHECK(!getcwd(now, 3) && errno == ERANGE);
    FAILS(chdir("../file"), ENOTDIR);
    CHECK(fchdir(here) == 0 && close(here) == 0);
    CHECK(realpath("café au lait/..", now) && strcmp(now, before) == 0);
}

static int count_files(DIR *directory, bool remove)
{
    int count = 0;

    rewinddir(directory);
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] != '.') {
            CHECK(entry->d_type == DT_REG);
            CHECK(!remove || unlinkat(dirfd(directory), entry->d_name, 0) == 0);
            count++;
        }
    }
    return count;
}

static void a_listing_survives_rewinding_and_removal(void)
{
    char name[64];

    CHECK(mkdir("many", 0777) == 0);
    for (int i = 0; i < MANY_ENTRIES; i++) {
        snprintf(name, sizeof(name), "many/an entry with a long name %d", i);
        touch(name);
    }

    DIR *directory = opendir("many");
    CHECK(directory && count_files(directory, false) == MANY_ENTRIES);
    CHECK(count_files(directory, true) == MANY_ENTRIES);
    CHECK(count_files(directory, false) == 0);
    CHECK(closedir(directory) == 0 && rmdir("many") == 0);
}

static void modes_follow_umask_and_chmod(void)
{
    struct stat info;

    CHECK(umask(027) == 022);
    int fd = creat("modes", 0666);
    CHECK(umask(022) == 027);
    CHECK(fstat(fd, &info) == 0 && info.st_mode == (S_IFREG | 0640));
    CHECK(access("modes", R_OK | W_OK) == 0);
    FAILS(access("modes", X_OK), EACCES);
    CHECK(fchmod(fd, 0700) == 0 && access("modes", X_OK) == 0);
    CHECK(chmod("modes", 0604) == 0 && chown("modes", getuid(), -1) == 0);
    CHECK(stat("modes", &info) == 0 && info.st_mode == (S_IFREG | 0604));
    CHECK(info.st_uid == getuid() && close(fd) == 0);
}

static void times_can_be_set(void)
{
    struct timespec both[] = { { 1000, 5 }, { -2000, 6 } };
    struct timespec one[] = { { 0, UTIME_OMIT }, { 0, UTIME_NOW } };
    struct timespec wrong[] = { { 0, -1 }, { 0, 0 } };
    struct stat info;
    int fd = make_file("times", "");

    CHECK(utimensat(AT_FDCWD, "times", both, 0) == 0 && fstat(fd, &info) == 0);
    CHECK(info.st_atim.tv_sec == 1000 && info.st_atim.tv_nsec == 5);
    CHECK(info.st_mtim.tv_sec == -2000 && info.st_mtim.tv_nsec == 6);
    CHECK(futimens(fd, one) == 0 && fstat(fd, &info) == 0);
    CHECK(info.st_atim.tv_sec == 1000 && info.st_mtim.tv_sec > 1000);
    CHECK(futimens(fd, both) == 0 && write(fd, "x", 1) == 1);
    CHECK(fstat(fd, &info) == 0 && info.st_mtim.tv_sec > 1000);
    FAILS(futimens(fd, wrong), EINVAL);
    CHECK(close(fd) == 0);
}

static void the_file_system_reports_its_room(void)
{
    struct statvfs room;

    CHECK(statvfs(".", &room) == 0 && room.f_namemax == NAME_MAX);
    CHECK(room.f_bfree > 0 && room.f_bfree < room.f_blocks);
    CHECK(!(room.f_flag & ST_RDONLY));
}

/* The file server remembers where the last path's directory was. */
static void the_same_path_follows_every_change(void)
{
    CHECK(mkdir("way", 0755) == 0 && mkdir("way/in", 0755) == 0);
    CHECK(close(make_file("way/in/file", "first")) == 0);
    HOLDS("way/in/file", "first");
    HOLDS("way/in//file", "first");
    CHECK(access("way/in/", F_OK) == 0);

    CHECK(chdir("way") == 0);
    FAILS(access("way/in/file", F_OK), ENOENT);
    CHECK(chdir("..") == 0);

    HOLDS("way/in/file", "first");
    CHECK(rename("way", "new-way") == 0);
    FAILS(access("way/in/file", F_OK), ENOENT);
    HOLDS("new-way/in/file", "first");

    CHECK(symlink("../../elsewhere", "new-way/in/link") == 0);
    CHECK(close(make_file("elsewhere", "second")) == 0);
    HOLDS("new-way/in/link", "second");
    HOLDS("new-way/in/file", "first");
}

void probe_names(void)
{
    open_says_why_it_refuses();
    at_calls_start_at_their_directory();
    the_working_directory_has_a_name();
    a_listing_survives_rewinding_and_removal();
    modes_follow_umask_and_chmod();
    times_can_be_set();
    the_file_system_reports_its_room();
    the_same_path_follows_every_change();
}
