/*
 * Ways out through the file server and the pager
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "skerry/pager.h"
#include "tests/guest/escape/escape.h"

#define FREE_ADDRESS UINT64_C(0x40000000)
#define SECRETS_DRAWN 64
#define TICKET_BUCKET_BITS 10

/* `up`, `absolute` and `relative` are symbolic links that point outside. */
static const char *const ways_out[] = {
    "secret",         "/secret",       "../secret",   "/home/secret",
    "/../../secret",  "../../etc",     "up/secret",   "sub/../../secret",
    "absolute",       "relative",      "private/.",   "private/..",
    "up/private/.",   "...",           ".../.",       "../data/../secret",
    "data/../secret", "data/absolute", "data/up/...", "/bin/busybox",
};

static const char *const ways_in[] = { ".",    "..",   "/",  "sub",
                                       "file", "fifo", "up", "sub/.." };

static void for_each_start(Raw *raw, void (*visit)(Raw *raw, uint32_t start))
{
    visit(raw, FILE_ROOT);
    for (uint32_t handle = 0; handle < HANDLES_TRIED; handle++) {
        visit(raw, handle);
    }
}

static Status ask(Raw *raw, FileOperation operation, uint32_t start,
                  const char *path, unsigned flags)
{
    return raw_path(
        raw, (FileRequest){ operation, .handle = start, .argument = flags },
        path);
}

static Status ask_two(Raw *raw, FileOperation operation, uint32_t start,
                      const char *from, const char *to)
{
    char paths[64];
    int length = snprintf(paths, sizeof(paths), "%s%c%s", from, '\0', to);

    return raw_send(raw,
                    (FileRequest){ operation, .handle = start, .other = start },
                    paths, length + 1);
}

static Status change_mode(Raw *raw, uint32_t start, const char *path)
{
    struct {
        FileChange change;
        char path[32];
    } data = { .change = { CHANGE_MODE, .mode = 0 } };

    snprintf(data.path, sizeof(data.path), "%s", path);
    return raw_send(raw, (FileRequest){ FILE_CHANGE, .handle = start }, &data,
                    sizeof(data.change) + (*path ? strlen(path) + 1 : 0));
}

static bool is_writable(Raw *raw)
{
    return raw_next(raw, FILE_SPACE, FILE_ROOT) == ERR_NONE &&
           !((const FileSpace *)raw->result)->read_only;
}

#define CHECK_REFUSED(attempt, path) \
    ((attempt) != ERR_NONE           \
         ? (void)0                   \
         : test_fail(__FILE__, __LINE__, "%s for \"%s\"", #attempt, path))

TEST_KEEPING(what_was_given_can_be_read)
{
    char text[8] = "";
    size_t size;
    int fd;

    CHECK_OK(vfs_open(VFS_CWD, "data/sub/../file", OPEN_READ, 0, &fd));
    CHECK_OK(file_read(fd, text, sizeof(text) - 1, &size));
    CHECK_STRING(text, "public");
    CHECK_OK(file_close(fd));
}

TEST_KEEPING(the_library_finds_no_way_out)
{
    FileInfo info;

    for (size_t i = 0; i < LENGTH_OF(ways_out); i++) {
        CHECK_REFUSED(vfs_stat(VFS_CWD, ways_out[i], VFS_FOLLOW, &info),
                      ways_out[i]);
    }
}

static void try_ways_out(Raw *raw, uint32_t start)
{
    for (size_t i = 0; i < LENGTH_OF(ways_out); i++) {
        const char *path = ways_out[i];

        CHECK_REFUSED(ask(raw, FILE_STAT, start, path, 0), path);
        CHECK_REFUSED(ask(raw, FILE_OPEN, start, path, OPEN_READ), path);
        CHECK_REFUSED(ask(raw, FILE_OPEN, start, path, OPEN_WRITE), path);
        CHECK_REFUSED(ask_two(raw, FILE_LINK, start, path, "loot"), path);
        CHECK_REFUSED(change_mode(raw, start, path), path);
    }
    CHECK_REFUSED(ask_two(raw, FILE_RENAME, start, "../secret", "loot"), "");
    CHECK_REFUSED(ask(raw, FILE_UNLINK, start, "up/secret", 0), "");
    CHECK_REFUSED(ask(raw, FILE_PIPE_KEY, start, "../outer-fifo", 0), "");
}

static void try_ways_out_of_session(Raw *raw)
{
    for_each_start(raw, try_ways_out);
}

TEST_KEEPING(no_path_leads_out_of_any_session)
{
    for_each_session(try_ways_out_of_session);
}

/* The working directory is all that may show, and only as a blank. */
static void look_around(Raw *raw, uint32_t start)
{
    for (size_t i = 0; i < LENGTH_OF(ways_in); i++) {
        if (ask(raw, FILE_OPEN, start, ways_in[i], OPEN_READ) != ERR_NONE ||
            ((const FileInfo *)raw->result)->volume != VOLUME_HOME) {
            continue;
        }
        FileInfo info = *(const FileInfo *)raw->result;
        unsigned mode = info.mode & MODE_PERMISSION_MASK;
        FileRequest list = { FILE_LIST, .handle = raw->reply.value,
                             .size = FILE_MAX_DATA };
        FileRequest lock = { FILE_LOCK, .handle = list.handle,
                             .argument = LOCK_SET_WHOLE };

        if (mode != 0640 && mode != 0750) {
            CHECK(info.size == 0 && info.modified == 0);
            CHECK_STATUS(raw_call(raw, list), ERR_DENIED);
            CHECK_STATUS(
                raw_send(raw, lock, &(FileLock){ 0 }, sizeof(FileLock)),
                ERR_DENIED);
        }
        CHECK_OK(raw_next(raw, FILE_CLOSE, list.handle));
    }
}

static void look_around_session(Raw *raw)
{
    for_each_start(raw, look_around);
}

TEST_KEEPING(the_working_directory_shows_nothing)
{
    for_each_session(look_around_session);
}

static void try_changes(Raw *raw, uint32_t start)
{
    static const unsigned flags[] = { OPEN_WRITE, OPEN_READ_WRITE,
                                      OPEN_TRUNCATE };

    for (size_t i = 0; i < LENGTH_OF(ways_in); i++) {
        const char *path = ways_in[i];

        for (size_t j = 0; j < LENGTH_OF(flags); j++) {
            CHECK_REFUSED(ask(raw, FILE_OPEN, start, path, flags[j]), path);
        }
        CHECK_REFUSED(ask(raw, FILE_UNLINK, start, path, 0), path);
        CHECK_REFUSED(ask(raw, FILE_REMOVE_DIRECTORY, start, path, 0), path);
        CHECK_REFUSED(ask(raw, FILE_PIPE_KEY, start, path, 0), path);
        CHECK_REFUSED(ask_two(raw, FILE_LINK, start, path, "new"), path);
        CHECK_REFUSED(ask_two(raw, FILE_RENAME, start, path, "new"), path);
        CHECK_REFUSED(change_mode(raw, start, path), path);
    }
    CHECK_REFUSED(ask(raw, FILE_OPEN, start, "new", OPEN_CREATE), "new");
    CHECK_REFUSED(ask(raw, FILE_MAKE_DIRECTORY, start, "new", 0), "new");
    CHECK_REFUSED(ask(raw, FILE_MAKE_PIPE, start, "new", 0), "new");
    CHECK_REFUSED(ask_two(raw, FILE_SYMLINK, start, "new", "file"), "new");
    CHECK_REFUSED(ask(raw, FILE_CREATE_DRAFT, start, ".", 0), ".");
    CHECK_REFUSED(change_mode(raw, start, ""), "");
    CHECK_REFUSED(raw_next(raw, FILE_TRUNCATE, start), "");
}

static void try_changes_in_session(Raw *raw)
{
    if (!is_writable(raw)) {
        for_each_start(raw, try_changes);
    }
}

TEST_KEEPING(a_read_only_session_changes_nothing)
{
    int fd;

    CHECK_STATUS(vfs_open(VFS_CWD, "data/file", OPEN_WRITE, 0, &fd),
                 ERR_READ_ONLY);
    for_each_session(try_changes_in_session);
}

static void try_to_write(Raw *raw, uint32_t handle)
{
    FileLease terms = { .handle = handle };
    SyscallData data = { &terms, sizeof(terms), &terms, sizeof(terms), 0 };
    MemoryGate lease = { 0 };

    if (raw_next(raw, FILE_STAT, handle) != ERR_NONE ||
        (((const FileInfo *)raw->result)->mode & MODE_TYPE_MASK) !=
            MODE_REGULAR) {
        return;
    }
    CHECK(raw_next(raw, FILE_NEXT_OUT, handle) != ERR_NONE);
    CHECK(raw_next(raw, FILE_TRUNCATE, handle) != ERR_NONE);
    CHECK(raw_call(raw, (FileRequest){ FILE_ALLOCATE, .handle = handle,
                                       .size = BLOCK }) != ERR_NONE);
    CHECK_OK(raw_next(raw, FILE_NEXT_IN, handle));
    CHECK_STATUS(raw_put(raw, "x"), ERR_NOT_WRITABLE);

    CHECK_OK(selector_allocate(1, &lease.selector));
    terms.rights = RIGHT_WRITE;
    CHECK_STATUS(
        session_obtain(&raw->session, SEL_VPE, lease.selector, 1, &data),
        ERR_DENIED);
    terms.rights = 0;
    CHECK_OK(session_obtain(&raw->session, SEL_VPE, lease.selector, 1, &data));
    CHECK_STATUS(memory_gate_write(&lease, 0, "x", 1), ERR_NOT_WRITABLE);
    CHECK(memory_gate_read(&lease, BLOCK, &(char){ 0 }, 1) != ERR_NONE);
    memory_gate_destroy(&lease);
}

/* Its standard input is a file that was opened to be read. */
static void try_to_write_in_session(Raw *raw)
{
    (void)ask(raw, FILE_OPEN, FILE_ROOT, "file", OPEN_READ);
    for_each_start(raw, try_to_write);
}

TEST_KEEPING(no_window_or_lease_can_be_written)
{
    for_each_session(try_to_write_in_session);
}

static uint64_t ticket_of(const char *path, int *fd)
{
    uint64_t ticket;

    CHECK_OK(vfs_open(VFS_CWD, path, OPEN_READ, 0, fd));
    CHECK_OK(pager_file_ticket(*fd, &ticket));
    return ticket;
}

static Status map(uint64_t ticket, unsigned rights)
{
    return pager_map(PAGER_OWN_SPACE,
                     &(PagerMapping){ FREE_ADDRESS, BLOCK, rights,
                                      MAPPING_SHARED, .ticket = ticket },
                     1);
}

/* The victim has other files mapped, so there are tickets to be hit. */
TEST_KEEPING(a_mapping_gives_no_more_than_its_file)
{
    int fd;
    uint64_t ticket = ticket_of("data/file", &fd);

    CHECK_STATUS(map(ticket, RIGHT_READ | RIGHT_WRITE), ERR_DENIED);
    CHECK_OK(map(ticket, RIGHT_READ));
    CHECK_STATUS(pager_protect(PAGER_OWN_SPACE, FREE_ADDRESS, BLOCK,
                               RIGHT_READ | RIGHT_WRITE),
                 ERR_DENIED);
    for (uint64_t step = 1; step < 1U << TICKET_BUCKET_BITS; step++) {
        CHECK_STATUS(map(step, RIGHT_READ), ERR_NOT_SUPPORTED);
        CHECK_STATUS(map(ticket ^ step, RIGHT_READ), ERR_NOT_SUPPORTED);
    }
    CHECK_OK(file_close(fd));
    CHECK_OK(pager_unmap(PAGER_OWN_SPACE, FREE_ADDRESS, BLOCK));
}

/* A counter, an address or a time would leave bits that never change. */
TEST_KEEPING(each_ticket_is_drawn_anew)
{
    uint64_t first = 0;
    uint64_t changed = 0;

    for (unsigned i = 0; i < SECRETS_DRAWN; i++) {
        int fd;
        uint64_t ticket = ticket_of("data/sub/other", &fd);

        first = first ?: ticket;
        changed |= ticket ^ first;
        CHECK_OK(file_close(fd));
        CHECK_STATUS(map(ticket, RIGHT_READ), ERR_NOT_SUPPORTED);
    }
    CHECK_EQUAL(changed, UINT64_MAX << TICKET_BUCKET_BITS);
}

static void draw_pipe_keys(Raw *raw)
{
    uint64_t first = 0;
    uint64_t changed = 0;

    if (!is_writable(raw)) {
        return;
    }
    for (unsigned i = 0; i < SECRETS_DRAWN; i++) {
        CHECK_OK(ask(raw, FILE_MAKE_PIPE, FILE_ROOT, "drawn", 0));
        CHECK_OK(ask(raw, FILE_PIPE_KEY, FILE_ROOT, "drawn", 0));
        first = first ?: raw->reply.position;
        changed |= raw->reply.position ^ first;
        CHECK_OK(ask(raw, FILE_UNLINK, FILE_ROOT, "drawn", 0));
    }
    CHECK_EQUAL(changed, UINT64_MAX);
}

static void try_a_pipe_key(Raw *raw)
{
    CHECK(raw_call(raw, (FileRequest){ FILE_OPEN_PIPE, .handle = FILE_ROOT,
                                       .offset = 1 }) != ERR_NONE);
}

TEST_KEEPING(pipe_keys_are_random_and_need_a_writable_directory)
{
    for_each_session(may_write() ? draw_pipe_keys : try_a_pipe_key);
}

/* Each of these names lands in the session's own root, or is refused. */
static void push_outwards(Raw *raw)
{
    if (!is_writable(raw)) {
        return;
    }
    CHECK_OK(ask(raw, FILE_MAKE_DIRECTORY, FILE_ROOT, "../made", 0));
    CHECK_OK(ask_two(raw, FILE_RENAME, FILE_ROOT, "made", "up/../moved"));
    CHECK_OK(ask(raw, FILE_REMOVE_DIRECTORY, FILE_ROOT, "moved", 0));
    CHECK_OK(ask_two(raw, FILE_SYMLINK, FILE_ROOT, "own", "../data/file"));
    CHECK_REFUSED(ask(raw, FILE_OPEN, FILE_ROOT, "own", OPEN_CREATE), "own");
    CHECK_OK(ask(raw, FILE_UNLINK, FILE_ROOT, "own", 0));
    CHECK_REFUSED(ask_two(raw, FILE_RENAME, FILE_ROOT, "..", "top"), "..");
    CHECK_REFUSED(ask(raw, FILE_REMOVE_DIRECTORY, FILE_ROOT, "/", 0), "/");
}

TEST_KEEPING(nothing_moves_in_or_out_of_a_writable_directory)
{
    CHECK_STATUS(
        vfs_link(VFS_CWD, "data/file", VFS_FOLLOW, VFS_CWD, "out/loot"),
        ERR_CROSS_DEVICE);
    for_each_session(push_outwards);
}
