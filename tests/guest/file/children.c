/*
 * What children inherit, and files that several programs use at once
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/support.h"

static int shared;
static int other;
static Ends ends;

static int take_turn(void *unused)
{
    char text[2] = "";
    size_t done;

    CHECK_OK(file_read_at(shared, text, 1, 0, &done));
    CHECK_STRING(get(shared, 2), "23");
    CHECK_STRING(get(ends.reader, 2), "cd");
    put(shared, "x");
    return 0;
}

FILE_TEST(parent_and_child_share_an_offset)
{
    make_file("a", "0123456789");
    shared = open_file("a", OPEN_READ_WRITE);
    ends = make_pipe(0);
    put(ends.writer, "abcdef");
    CHECK_STRING(get(shared, 2), "01");
    CHECK_STRING(get(ends.reader, 2), "ab");
    child_run(NULL, take_turn, NULL);
    CHECK_STRING(get(shared, 2), "56");
    CHECK_STRING(get(ends.reader, 9), "ef");
    CHECK_EQUAL(seek(shared, 0, FROM_CURRENT), 7);
    CHECK_STRING(content_of("a"), "0123x56789");
}

static int write_records(void *writer)
{
    put_records(shared, (uintptr_t)writer);
    put_records(open_file("appended", OPEN_WRITE | OPEN_APPEND),
                (uintptr_t)writer);
    return 0;
}

FILE_TEST(concurrent_writes_at_a_shared_offset_or_the_end_stay_whole)
{
    Vpe writers[RECORD_WRITERS];

    shared = create_file("shared");
    other = create_file("appended");
    for (uintptr_t i = 0; i < RECORD_WRITERS; i++) {
        child_start(&writers[i], NULL, write_records, (void *)i);
    }
    for (unsigned i = 0; i < RECORD_WRITERS; i++) {
        child_join(&writers[i]);
    }
    seek(shared, 0, FROM_START);
    expect_records(shared);
    expect_records(other);
}

static int write_and_crash(void *unused)
{
    put(create_file("a"), "survives");
    __builtin_trap();
}

FILE_TEST(what_was_written_survives_the_writers_crash)
{
    Vpe child;

    child_start(&child, NULL, write_and_crash, NULL);
    CHECK_OK(vpe_wait(&child));
    CHECK_EQUAL(child.info.exit.cause, EXIT_CAUSE_FAULTED);
    vpe_destroy(&child);
    CHECK_STRING(content_of("a"), "survives");
}

/* Its blocks keep moving between the two files. */
static int churn(void *unused)
{
    static char data[16 * BLOCK];
    int files[] = { open_file("public", OPEN_WRITE), create_file("secret") };
    size_t done;

    put(ends.writer, "x");
    for (unsigned i = 0; i < 100; i++) {
        memset(data, i % 2 ? 's' : 'p', sizeof(data));
        CHECK_OK(file_truncate(files[1 - i % 2], 0));
        CHECK_OK(file_write_at(files[i % 2], data, sizeof(data), 0, &done));
    }
    return 0;
}

FILE_TEST(a_reader_never_sees_blocks_that_have_gone_to_another_file)
{
    static char data[4 * BLOCK];
    int fd = create_file("public");
    unsigned ready = 0;
    size_t done;
    Vpe child;

    ends = make_pipe(0);
    child_start(&child, NULL, churn, NULL);
    CHECK_OK(file_close(ends.writer));
    while (!(ready & EVENT_HANGUP)) {
        CHECK_OK(file_read_at(fd, data, sizeof(data), BLOCK, &done));
        CHECK(!memchr(data, 's', done) && !memchr(data, 0, done));
        CHECK_OK(file_poll(ends.reader, 0, false, &ready));
    }
    child_join(&child);
}

static int have_only_what_was_chosen(void *unused)
{
    FileChange change = { .fields = CHANGE_MODE };
    FileInfo info;

    CHECK_STRING(get(FD_INPUT, 2), "ab");
    CHECK_STRING(get(20, 2), "cd");
    expect_zeros(21, 9);
    CHECK_STATUS(try_get(shared), ERR_BAD_FILE);
    CHECK_STATUS(try_put(FD_ERROR, "x"), ERR_BAD_FILE);
    CHECK_STATUS(try_stat("/"), ERR_NOT_FOUND);
    CHECK_STATUS(try_stat("a"), ERR_NOT_FOUND);
    CHECK_STATUS(vfs_stat(22, "a", VFS_FOLLOW, &info), ERR_DENIED);
    CHECK_STATUS(file_change(FD_INPUT, &change), ERR_READ_ONLY);
    CHECK_STATUS(pipe_create(0, &other, &other), ERR_NO_SERVICE);
    return 0;
}

FILE_TEST(a_child_has_only_the_files_that_were_chosen)
{
    make_file("a", "abcd");
    shared = open_file("a", OPEN_READ | OPEN_CLOSE_ON_EXEC);

    const InheritedFile files[] = {
        { FD_INPUT, shared },
        { FD_OUTPUT, FD_OUTPUT },
        { 20, shared },
        { 21, open_file("/dev/zero", OPEN_READ) },
        { 22, open_file(".", OPEN_DIRECTORY) },
    };
    child_run(&(Inheritance){ .files = files, .file_count = LENGTH_OF(files) },
              have_only_what_was_chosen, NULL);
}

static int have_the_rest(void *unused)
{
    CHECK_STATUS(try_get(shared), ERR_BAD_FILE);
    CHECK_STATUS(try_get(other), ERR_BAD_FILE);
    CHECK_STRING(get(FILE_MAX_DESCRIPTORS - 1, 9), "text");
    CHECK_STRING(content_of("a"), "text");
    CHECK_STRING(content_of("/again/a"), "text");
    CHECK_EQUAL(vfs_set_umask(0), 077);
    ends = make_pipe(0);
    return 0;
}

FILE_TEST(a_child_can_have_all_but_what_is_closed_for_it)
{
    unsigned mask = vfs_set_umask(077);

    make_file("a", "text");
    shared = open_file("a", OPEN_READ | OPEN_CLOSE_ON_EXEC);
    other = open_file("a", OPEN_READ);
    CHECK_OK(file_duplicate_to(other, FILE_MAX_DESCRIPTORS - 1, false));
    CHECK_OK(vfs_mount_directory("/again", ".", false));
    child_run(&(Inheritance){ INHERIT_ALL, &(InheritedFile){ other, -1 },
                              .file_count = 1 },
              have_the_rest, NULL);
    CHECK_OK(vfs_unmount("/again"));
    vfs_set_umask(mask);
}

static void expect_nothing_outside(void)
{
    FileInfo info;

    CHECK_STRING(content_of("a"), "inside");
    CHECK_STRING(content_of("/../../a"), "inside");
    CHECK_STATUS(try_stat("../secret"), ERR_NOT_FOUND);
    CHECK_STATUS(try_stat("up"), ERR_NOT_FOUND);
    CHECK_STATUS(try_stat("absolute"), ERR_NOT_FOUND);
    CHECK_STATUS(vfs_stat(other, "secret", VFS_FOLLOW, &info), ERR_DENIED);
}

static void expect_no_change(void)
{
    FileChange change = { .fields = CHANGE_MODE };

    CHECK_STATUS(try_open("a", OPEN_WRITE), ERR_READ_ONLY);
    CHECK_STATUS(try_open("a", OPEN_READ | OPEN_TRUNCATE), ERR_READ_ONLY);
    CHECK_STATUS(try_open("new", OPEN_READ | OPEN_CREATE), ERR_READ_ONLY);
    CHECK_STATUS(vfs_make_directory(VFS_CWD, "new", 0), ERR_READ_ONLY);
    CHECK_STATUS(vfs_remove_directory(VFS_CWD, "empty"), ERR_READ_ONLY);
    CHECK_STATUS(vfs_symlink("a", VFS_CWD, "new"), ERR_READ_ONLY);
    CHECK_STATUS(vfs_unlink(VFS_CWD, "a"), ERR_READ_ONLY);
    CHECK_STATUS(try_link("a", "new"), ERR_READ_ONLY);
    CHECK_STATUS(try_rename("a", "new"), ERR_READ_ONLY);
    CHECK_STATUS(vfs_change(VFS_CWD, "a", VFS_FOLLOW, &change), ERR_READ_ONLY);
    CHECK_STATUS(file_change(open_file("a", OPEN_READ), &change),
                 ERR_READ_ONLY);
}

static int stay_confined(void *unused)
{
    expect_nothing_outside();
    expect_no_change();
    put(shared, "an open file stays writable");
    CHECK_OK(vfs_mount_directory("/wider", "/..", false));
    CHECK_STATUS(try_stat("/wider/secret"), ERR_NOT_FOUND);
    CHECK_STATUS(try_open("/wider/a", OPEN_WRITE), ERR_READ_ONLY);
    return 0;
}

FILE_TEST(a_child_with_one_directory_to_read_can_reach_nothing_else)
{
    const InheritedMount jail = { "/", "jail", true };

    make_directory("jail");
    make_directory("jail/empty");
    make_file("jail/a", "inside");
    make_file("secret", "outside");
    CHECK_OK(vfs_symlink("../secret", VFS_CWD, "jail/up"));
    CHECK_OK(vfs_symlink(SCRATCH "/secret", VFS_CWD, "jail/absolute"));
    shared = create_file("log");
    other = open_file(".", OPEN_DIRECTORY);
    child_run(&(Inheritance){ INHERIT_ALL, .mounts = &jail, .mount_count = 1 },
              stay_confined, NULL);
    CHECK_STRING(content_of("log"), "an open file stays writable");
}

FILE_TEST(a_bad_inheritance_is_refused_and_leaks_nothing)
{
    const InheritedMount mounts[] = { { "/", ".", false },
                                      { "/a", "missing", false } };
    const Inheritance closed = { .files = &(InheritedFile){ 0, 99 },
                                 .file_count = 1 };
    Vpe child;

    CHECK_OK(vpe_create(&child, "child", SEL_QUOTA, NULL));
    CHECK_STATUS(vfs_bequeath(&child, &closed), ERR_BAD_FILE);
    CHECK_STATUS(vfs_bequeath(&child, &(Inheritance){ .mounts = mounts,
                                                      .mount_count = 2 }),
                 ERR_NOT_FOUND);
    vpe_destroy(&child);
}
