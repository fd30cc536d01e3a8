/*
 * Names, directories, symbolic links and the two volumes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/support.h"

static const char *working_directory(void)
{
    static char path[FILE_PATH_SIZE];

    CHECK_OK(vfs_working_directory(path, sizeof(path)));
    return path;
}

static void make_symlink(const char *target, const char *path)
{
    CHECK_OK(vfs_symlink(target, VFS_CWD, path));
}

FILE_TEST(opening_refuses_what_posix_refuses)
{
    make_file("file", "");
    make_symlink("file", "link");
    make_symlink("missing", "dangling");
    CHECK_STATUS(try_open("", OPEN_READ), ERR_NOT_FOUND);
    CHECK_STATUS(try_open("no/file", OPEN_CREATE), ERR_NOT_FOUND);
    CHECK_STATUS(try_open("file/", OPEN_READ), ERR_NOT_DIRECTORY);
    CHECK_STATUS(try_open("file/..", OPEN_READ), ERR_NOT_DIRECTORY);
    CHECK_STATUS(try_open("file", OPEN_DIRECTORY), ERR_NOT_DIRECTORY);
    CHECK_STATUS(try_open("new/", OPEN_CREATE), ERR_IS_DIRECTORY);
    CHECK_STATUS(try_open(".", OPEN_WRITE), ERR_IS_DIRECTORY);
    CHECK_STATUS(try_open("link", OPEN_NO_FOLLOW), ERR_LINK_LOOP);
    CHECK_STATUS(try_open("dangling", OPEN_CREATE | OPEN_EXCLUSIVE),
                 ERR_EXISTS);
    CHECK_OK(try_open("dangling", OPEN_CREATE));
    CHECK_OK(try_stat("missing"));
}

FILE_TEST(symbolic_links_are_followed_before_dot_dot)
{
    char target[8];
    size_t length;

    make_directory("a");
    make_directory("a/b");
    make_file("a/f\xc3\xbc r", "found");
    make_symlink("a/b", "relative");
    make_symlink(SCRATCH "/relative/", "absolute");
    make_symlink("loop", "loop");
    CHECK_STRING(content_of("absolute/..//./f\xc3\xbc r"), "found");
    CHECK_EQUAL(info_of("relative").mode & MODE_TYPE_MASK, MODE_SYMLINK);
    CHECK_EQUAL(info_of("relative/").inode, info_of("a/b").inode);
    CHECK_STATUS(try_stat("loop"), ERR_LINK_LOOP);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "relative/"), ERR_NOT_DIRECTORY);
    CHECK_OK(vfs_readlink(VFS_CWD, "relative", target, 2, &length));
    CHECK(length == 2 && memcmp(target, "a/", 2) == 0);
    CHECK_STATUS(vfs_readlink(VFS_CWD, "a", target, 2, &length),
                 ERR_BAD_ARGUMENT);
}

FILE_TEST(names_and_paths_work_up_to_their_limits)
{
    static char path[FILE_PATH_SIZE + 1];
    static char other[FILE_PATH_SIZE];

    memset(path, 'n', FILE_NAME_SIZE);
    CHECK_STATUS(try_open(path, OPEN_CREATE), ERR_NAME_TOO_LONG);
    make_file(path + 1, "long");
    CHECK_OK(try_rename(path + 1, "a"));

    memset(path, '/', FILE_PATH_SIZE);
    path[0] = '.';
    path[FILE_PATH_SIZE - 1] = 'a';
    CHECK_STATUS(try_stat(path), ERR_NAME_TOO_LONG);
    memcpy(path + FILE_PATH_SIZE - 2, "a", 2);
    memcpy(other, path, FILE_PATH_SIZE);
    other[FILE_PATH_SIZE - 2] = 'b';
    CHECK_OK(try_rename(path, other));
    make_symlink(other, path);
    CHECK_STRING(content_of(path), "long");
}

FILE_TEST(the_longest_chain_of_the_longest_links_fits_the_server)
{
    static char target[FILE_PATH_SIZE];

    /* Each link leaves nearly all of its target to be walked later. */
    memset(target, '/', FILE_PATH_SIZE - 1);
    target[0] = 'l';
    make_symlink(target, "l");
    CHECK_STATUS(try_stat(target), ERR_LINK_LOOP);
}

FILE_TEST(the_rest_of_a_path_outlasts_many_long_links)
{
    static char target[FILE_PATH_SIZE];

    memset(target, '/', FILE_PATH_SIZE - 1);
    for (char name[] = "a"; name[0] < 'f'; name[0]++) {
        target[0] = (char)(name[0] + 1);
        make_symlink(target, name);
    }
    make_directory("f");
    make_file("f/file", "found");
    CHECK_STRING(content_of("a/file"), "found");
}

FILE_TEST(a_file_lives_until_its_last_name_goes)
{
    make_file("a", "shared");
    make_file("c", "replaced");
    CHECK_OK(try_link("a", "b"));
    CHECK_EQUAL(info_of("a").links, 2);
    CHECK_STATUS(try_link("a", "c"), ERR_EXISTS);
    CHECK_STATUS(try_link(".", "d"), ERR_NOT_PERMITTED);
    CHECK_OK(vfs_unlink(VFS_CWD, "a"));

    int replaced = open_file("c", OPEN_READ);
    CHECK_STATUS(vfs_rename(VFS_CWD, "b", VFS_CWD, "c", false), ERR_EXISTS);
    CHECK_OK(try_rename("b", "c"));
    CHECK_STRING(content_of("c"), "shared");
    CHECK_STRING(get(replaced, 9), "replaced");
}

FILE_TEST(directories_are_removed_and_moved_only_as_posix_allows)
{
    make_directory("a");
    make_directory("a/b/");
    CHECK_STATUS(vfs_make_directory(VFS_CWD, "a/..", 0), ERR_EXISTS);
    CHECK_STATUS(vfs_unlink(VFS_CWD, "a"), ERR_IS_DIRECTORY);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "a"), ERR_NOT_EMPTY);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "a/b/."), ERR_BAD_ARGUMENT);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "/"), ERR_IN_USE);
    CHECK_STATUS(try_rename("a", "a/b/c"), ERR_BAD_ARGUMENT);
    CHECK_STATUS(try_rename("a/b/..", "c"), ERR_IN_USE);
    CHECK_OK(try_rename("a/b/", "c/"));
}

/* The server remembers where the start of a client's last path has led. */
FILE_TEST(a_path_that_was_just_used_sees_every_change)
{
    make_directory("a");
    make_directory("a/b");
    make_directory("other");
    make_file("other/f", "333");
    make_file("a/b/f", "1");
    CHECK_EQUAL(info_of("a/b/f").size, 1);

    CHECK_OK(try_rename("a", "moved"));
    CHECK_STATUS(try_stat("a/b/f"), ERR_NOT_FOUND);
    make_directory("a");
    CHECK_OK(vfs_make_directory(VFS_CWD, "a/b/", 0));
    CHECK_STATUS(try_stat("a/b/f"), ERR_NOT_FOUND);

    /* Paths that end in a slash leave what is remembered alone. */
    CHECK_OK(try_rename("other/", "a/b/"));
    CHECK_EQUAL(info_of("a/b/f").size, 3);
    CHECK_OK(vfs_unlink(VFS_CWD, "a/b/f"));
    CHECK_OK(vfs_remove_directory(VFS_CWD, "a/b/"));
    CHECK_OK(vfs_make_directory(VFS_CWD, "a/b/", 0));
    make_file("a/b/f", "22");
    CHECK_EQUAL(info_of("a/b/f").size, 2);
}

FILE_TEST(home_is_a_volume_of_its_own)
{
    make_file("a", "");
    CHECK_EQUAL(info_of("/home").volume, VOLUME_HOME);
    CHECK_EQUAL(info_of("../..").volume, VOLUME_ROOT);
    CHECK_EQUAL(info_of("/../home/..").inode, info_of("/").inode);
    CHECK_STATUS(try_link("a", "/tmp/a"), ERR_CROSS_DEVICE);
    CHECK_STATUS(try_rename("a", "/tmp/a"), ERR_CROSS_DEVICE);
    CHECK_STATUS(try_rename("/home", "/house"), ERR_IN_USE);
    CHECK_STATUS(try_rename("/tmp", "/home"), ERR_IN_USE);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "/home"), ERR_IN_USE);
}

FILE_TEST(the_working_directory_survives_a_rename_but_not_removal)
{
    char path[8];

    make_directory("a");
    CHECK_OK(vfs_change_directory(VFS_CWD, "a"));
    CHECK_OK(try_rename("../a", "../b"));
    CHECK_STRING(working_directory(), SCRATCH "/b");
    CHECK_STATUS(vfs_working_directory(path, sizeof(path)), ERR_OUT_OF_BOUNDS);
    CHECK_OK(vfs_remove_directory(VFS_CWD, "../b"));
    CHECK_STATUS(try_open("new", OPEN_CREATE), ERR_NOT_FOUND);
    CHECK_STATUS(vfs_working_directory(path, sizeof(path)), ERR_NOT_FOUND);
    CHECK_OK(vfs_change_directory(VFS_CWD, "/"));
    CHECK_STRING(working_directory(), "/");
}

FILE_TEST(a_listing_has_every_name_once_and_can_start_again)
{
    enum {
        NAMES = 300
    };
    _Alignas(8) char entries[2 * FILE_MAX_DATA];
    int directory = open_file(".", OPEN_DIRECTORY);
    unsigned count = 0;
    size_t size;

    for (unsigned i = 0; i < NAMES; i++) {
        snprintf(entries, sizeof(entries), "name %u", i);
        CHECK_OK(try_open(entries, OPEN_CREATE));
    }
    CHECK_STATUS(file_list(directory, entries, 8, &size), ERR_BAD_ARGUMENT);
    do {
        CHECK_OK(file_list(directory, entries, sizeof(entries), &size));
        for (size_t at = 0; at < size; count++) {
            const FileEntry *entry = (const FileEntry *)(entries + at);

            CHECK_EQUAL(entry->inode, info_of(entry->name).inode);
            CHECK_EQUAL(entry->type, info_of(entry->name).mode >> 12);
            if (entry->name[0] != '.') {
                CHECK_OK(vfs_unlink(directory, entry->name));
            }
            at += entry->size;
        }
    } while (size > 0);
    CHECK_EQUAL(count, NAMES + 2);
    seek(directory, 0, FROM_START);
    CHECK_OK(file_list(directory, entries, sizeof(entries), &size));
    CHECK_STRING(((const FileEntry *)entries)->name, ".");
}

FILE_TEST(modes_and_times_are_kept)
{
    FileChange change = { CHANGE_MODE | CHANGE_MODIFIED, .mode = 04711,
                          .modified = 1234 };
    unsigned mask = vfs_set_umask(027);
    int fd = create_file("a");

    CHECK_EQUAL(vfs_set_umask(mask), 027);
    CHECK_EQUAL(info_of("a").mode, MODE_REGULAR | 0640);
    put(fd, "x");
    CHECK_OK(vfs_change(VFS_CWD, "a", VFS_FOLLOW, &change));
    CHECK_EQUAL(info_of("a").mode, MODE_REGULAR | 04711);
    CHECK_EQUAL(info_of("a").modified, 1234);

    seek(fd, 0, FROM_START);
    put(fd, "y");
    CHECK(info_of("a").modified > 1234);
    CHECK_OK(file_change(fd, &change));
    CHECK_OK(try_open("a", OPEN_WRITE | OPEN_TRUNCATE));
    CHECK(info_of("a").modified > 1234);
}

FILE_TEST(paths_cross_into_and_out_of_a_mount)
{
    make_directory("source");
    make_directory("source/inner");
    make_file("source/a", "inside");
    make_file("b", "outside");
    CHECK_STATUS(vfs_mount_directory("/mnt/", "source", false),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(vfs_mount_directory("/mnt", "b", false), ERR_NOT_DIRECTORY);
    CHECK_OK(vfs_mount_directory(SCRATCH "/mnt", "source", true));
    CHECK_STATUS(vfs_mount_directory(SCRATCH "/mnt", ".", true), ERR_EXISTS);

    CHECK_STRING(content_of("mnt/a"), "inside");
    CHECK_STRING(content_of("/home/./scratch//mnt/inner/../a"), "inside");
    CHECK_STATUS(try_stat("mnta"), ERR_NOT_FOUND);
    CHECK_STATUS(try_open("mnt/a", OPEN_WRITE), ERR_READ_ONLY);
    CHECK_STATUS(try_link("mnt/a", "c"), ERR_CROSS_DEVICE);
    CHECK_OK(vfs_change_directory(VFS_CWD, "mnt/inner"));
    CHECK_STRING(working_directory(), SCRATCH "/mnt/inner");
    CHECK_STRING(content_of("../../b"), "outside");

    int fd = open_file("../a", OPEN_READ);
    CHECK_OK(vfs_unmount(SCRATCH "/mnt"));
    CHECK_STATUS(try_stat(SCRATCH "/mnt/a"), ERR_NOT_FOUND);
    CHECK_STRING(get(fd, 9), "inside");
}

FILE_TEST(a_draft_has_no_name_until_it_is_published)
{
    int draft;
    int dropped;

    make_file("file", "old");
    make_directory("directory");
    CHECK_OK(vfs_create_draft(VFS_CWD, ".", 0600, &draft));
    CHECK_OK(vfs_create_draft(VFS_CWD, "directory", 0600, &dropped));
    put(draft, "new");
    put(dropped, "never seen");
    CHECK_STRING(content_of("file"), "old");

    CHECK_STATUS(vfs_create_draft(VFS_CWD, "file", 0, &(int){ 0 }),
                 ERR_NOT_DIRECTORY);
    CHECK_STATUS(vfs_publish(draft, VFS_CWD, "directory"), ERR_IS_DIRECTORY);
    CHECK_STATUS(vfs_publish(draft, VFS_CWD, "/tmp/file"), ERR_CROSS_DEVICE);
    CHECK_OK(vfs_publish(draft, VFS_CWD, "file"));
    CHECK_STATUS(vfs_publish(draft, VFS_CWD, "again"), ERR_BAD_FILE);
    CHECK_OK(file_close(draft));
    CHECK_STRING(content_of("file"), "new");
    CHECK_EQUAL(info_of("file").links, 1);
}
