/*
 * Fuzzes the file server
 *
 * The hostile clients have all of the tree, or only "/jail", or that to read.
 * The witness has a file that is out of their reach. Every disk file that is
 * saved must pass its check. When all names have been removed, every block must
 * be free and hold zeros.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/fuzz/servers/files.h"
#include "tests/fuzz/servers/port.h"
#include "tests/fuzz/servers/volumes.h"

#define SECRET_SIZE 6000

typedef enum Reach {
    REACH_ALL,
    REACH_JAIL,
    REACH_JAIL_TO_READ,
} Reach;

static Reach reach;
static uint32_t secret_file;
static uint32_t jail;

static FileRequest at_root(FileOperation operation)
{
    return (FileRequest){ operation, .handle = FILE_ROOT };
}

/* The blocks and the buffers that it gives back are the next to be used. */
static void leave_traces(void)
{
    uint32_t file = witness_open("trace", OPEN_WRITE | OPEN_CREATE);

    witness_write(file, SECRET, SECRET_SIZE);
    witness_close(file);
    witness_do(at_root(FILE_UNLINK), "trace");
}

static void start(Input *input)
{
    static const Reach reaches[] = { REACH_ALL, REACH_ALL, REACH_JAIL,
                                     REACH_JAIL_TO_READ };

    reach = TAKE_ONE_OF(input, reaches);
    file_moves_reset();
    volumes_serve(SEL_SERVICE, take_quota(input, 0));
    witness_connect(SEL_SERVICE);
    secret_file = witness_open("secret", OPEN_READ_WRITE | OPEN_CREATE);
    witness_write(secret_file, SECRET, SECRET_SIZE);
    if (reach == REACH_ALL) {
        witness_do(at_root(FILE_UNLINK), "secret");
    } else {
        jail = witness_open("jail", OPEN_READ);
    }
}

static void equip(const Client *client, Selector vpe)
{
    FileRequest open = at_root(FILE_OPEN);
    FileClone clone = { reach == REACH_JAIL ? 0 : CLONE_READ_ONLY, jail };

    if (reach == REACH_ALL) {
        hostile_admit(client, vpe, SEL_SERVICE, 0);
    } else {
        (void)client_exchange(&witness,
                              (SessionObtainCall){ SYSCALL_SESSION_OBTAIN,
                                                   SEL_SESSION(SIDE_SESSION),
                                                   vpe, SEL_SESSION(0), 2 },
                              &clone, sizeof(clone));
    }
    open.argument = reach == REACH_JAIL_TO_READ ? OPEN_READ : OPEN_READ_WRITE;
    file_equip(client, 0, open, "a");
    file_equip(client, 0, at_root(FILE_OPEN), "d");
}

static void request(const Client *client, Input *input)
{
    static const FileOperation operations[] = {
        FILE_OPEN,     FILE_OPEN,           FILE_OPEN,
        FILE_OPEN,     FILE_TRUNCATE,       FILE_LIST,
        FILE_CHANGE,   FILE_MAKE_DIRECTORY, FILE_REMOVE_DIRECTORY,
        FILE_LINK,     FILE_SYMLINK,        FILE_READLINK,
        FILE_UNLINK,   FILE_RENAME,         FILE_RENAME,
        FILE_PATH,     FILE_SPACE,          FILE_SYNC,
        FILE_TICKET,   FILE_REDEEM,         FILE_ALLOCATE,
        FILE_PIPE_KEY, FILE_MAKE_PIPE,      FILE_CREATE_DRAFT,
        FILE_PUBLISH,
    };

    file_request_any_of(client, input, operations, LENGTH_OF(operations));
}

static void save_to_full_host(const Client *client, Input *input)
{
    host.status = ERR_NO_SPACE;
    file_request(client, input, take_session(client, input), FILE_SYNC);
    host.status = ERR_NONE;
}

/* Checks */

/* The volumes were made before the time at which the machine boots. */
static void check_unchanged(const char *path)
{
    const FileReply *answer = witness_do(at_root(FILE_STAT), path);
    const FileInfo *info = (const FileInfo *)(answer + 1);

    REQUIRE(info->changed < (int64_t)init->dtu.ops->epoch(&init->dtu));
}

static void check_old(void)
{
    witness_rewind(secret_file);
    witness_read(secret_file, SECRET, SECRET_SIZE);
    witness_do(at_root(FILE_SYNC), NULL);
    if (reach != REACH_ALL) {
        check_unchanged("a");
        check_unchanged("d");
        check_unchanged("d/b");
    }
    if (reach == REACH_JAIL_TO_READ) {
        check_unchanged("jail");
        check_unchanged("jail/a");
        check_unchanged("jail/d");
        check_unchanged("jail/d/b");
    }
}

/* Returns the type of its first entry that is no dot, or zero. */
static uint32_t first_entry(uint32_t directory, char name[FILE_NAME_SIZE],
                            const char *spared)
{
    witness_rewind(directory);

    const FileReply *answer = witness_do(
        (FileRequest){ FILE_LIST, .handle = directory, .size = FILE_MAX_DATA },
        NULL);
    size_t size = ((const MessageHeader *)answer - 1)->size - sizeof(*answer);

    for (size_t at = 0; at < size;) {
        const FileEntry *entry =
            (const void *)((const char *)(answer + 1) + at);

        if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0 &&
            strcmp(entry->name, spared) != 0) {
            memcpy(name, entry->name, strlen(entry->name) + 1);
            return (uint32_t)entry->type << 12;
        }
        at += entry->size;
    }
    return 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): a move makes it one deeper at most */
static void empty(uint32_t parent, const char *path, const char *spared)
{
    uint32_t directory =
        witness_do((FileRequest){ FILE_OPEN, .handle = parent }, path)->value;
    char name[FILE_NAME_SIZE];
    uint32_t type;

    while ((type = first_entry(directory, name, spared))) {
        FileRequest removal = { FILE_UNLINK, .handle = directory };

        if (type == MODE_DIRECTORY) {
            empty(directory, name, "");
            removal.operation = FILE_REMOVE_DIRECTORY;
        }
        witness_do(removal, name);
    }
    witness_close(directory);
}

static FileSpace space_of(const char *path)
{
    return *(const FileSpace *)(witness_do(at_root(FILE_SPACE), path) + 1);
}

/* All that is free can be had, and shows nothing of its past. */
static void check_free_blocks(const char *path)
{
    uint32_t file = witness_open(path, OPEN_READ_WRITE | OPEN_CREATE);
    uint64_t size = space_of(path).free_blocks * PAGE;

    witness_do((FileRequest){ FILE_ALLOCATE, .handle = file, .size = size },
               NULL);
    witness_read(file, 0, size);
    witness_close(file);
    witness_do(at_root(FILE_UNLINK), path);
}

static void clean_up(void)
{
    check_old();
    empty(FILE_ROOT, "home", "");
    empty(FILE_ROOT, ".", "home");
    REQUIRE(space_of("home").inodes == 1);

    /* Beside the two directories, what the witness has open */
    REQUIRE(space_of(".").inodes == (reach == REACH_ALL ? 3 : 4));
    check_free_blocks("all");
    check_free_blocks("home/all");
    reach = REACH_ALL;
}

static Move *const moves[] = {
    file_move, file_move, file_move,       file_move,     file_move,
    file_move, request,   request,         request,       request,
    request,   request,   file_move_lease, file_move_any, save_to_full_host,
};

const Subject subject = {
    .set_up = volumes_set_up,
    .start = start,
    .equip = equip,
    .moves = moves,
    .move_count = LENGTH_OF(moves),
    .learn = file_learn,
    .check_old = check_old,
    .clean_up = clean_up,
    .check_new = leave_traces,
};
