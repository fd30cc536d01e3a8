/*
 * Scripts for BusyBox's sh that were saved with CRLF or a byte-order mark
 *
 * That shell takes both for parts of a word, and no read may hide them. So
 * `sh FILE ...` starts as `sh -c TEXT FILE ...`, with the file's text less
 * those. $0 is still the file, and whoever reads it gets its true bytes.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/file/layer.h"
#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"
#include "util/utf8.h"

#define BUSYBOX_PATH "/bin/busybox"
#define STATUS_CANNOT_RUN 126

/* A first line that is longer counts as one without CR. */
#define HEAD_SIZE 4096

typedef struct Script {
    int fd;
    uint64_t size;
    size_t mark_size; /* or zero */
    bool has_crlf;    /* at the end of its first line */
} Script;

static bool is_named(const char *path, const char *name)
{
    return path && strcmp(posix_last_name(path), name) == 0;
}

/* Returns the words after the shell's name, or NULL for any other program. */
static char **after_shell_name(char **words)
{
    words += is_named(*words, "busybox");
    return is_named(*words, "sh") || is_named(*words, "ash") ? words + 1 : NULL;
}

/* Returns the word that names a script, or NULL if the shell is to run none. */
static char **after_options(char **words)
{
    while (*words && (**words == '-' || **words == '+')) {
        const char *option = *words++;

        if (strcmp(option, "-") == 0 || strcmp(option, "--") == 0) {
            break;
        }
        for (option++; *option && *option != '-'; option++) {
            if (*option == 'c' || *option == 's') {
                return NULL;
            }
            words += *option == 'o' && *words;
        }
    }
    return *words ? words : NULL;
}

/* The path that the program was started by may be any applet's. */
static bool is_busybox(void)
{
    const char *path = posix_follow_executable("/proc/self/exe");
    FileInfo own;
    FileInfo busybox;

    return vfs_stat(VFS_CWD, path, 0, &own) == ERR_NONE &&
           vfs_stat(VFS_CWD, BUSYBOX_PATH, 0, &busybox) == ERR_NONE &&
           own.volume == busybox.volume && own.inode == busybox.inode;
}

/* Fills in all but `fd`. What cannot be read is the shell's to report. */
static bool script_needs_cleaning(Script *script)
{
    char head[HEAD_SIZE];
    FileInfo info;
    size_t size;

    if (file_stat(script->fd, &info) != ERR_NONE ||
        (info.mode & MODE_TYPE_MASK) != MODE_REGULAR ||
        file_read_at(script->fd, head, sizeof(head), 0, &size) != ERR_NONE) {
        return false;
    }
    const char *line_end = memchr(head, '\n', size);

    script->size = info.size;
    script->mark_size = utf8_mark_size(head, size);
    script->has_crlf = line_end && line_end > head && line_end[-1] == '\r';
    return script->mark_size > 0 || script->has_crlf;
}

/* Zeros go too: the shell skips them in a file, but they would end a word. */
static void drop_stray_bytes(char *text, size_t size, bool has_crlf)
{
    char *kept = text;

    for (size_t i = 0; i < size; i++) {
        bool ends_line = i + 1 == size || text[i + 1] == '\n';

        if (text[i] != '\0' && !(has_crlf && text[i] == '\r' && ends_line)) {
            *kept++ = text[i];
        }
    }
    *kept = '\0';
}

/* The text begins with an empty line, as those of -c are counted from zero. */
static Status script_read_clean(const Script *script, char **result)
{
    size_t size = script->size - min_u64(script->mark_size, script->size);
    char *text = pages_allocate(1 + size + 1);

    if (!text) {
        return ERR_NO_MEMORY;
    }
    text[0] = '\n';
    for (size_t at = 0, done = 1; at < size && done > 0; at += done) {
        TRY(file_read_at(script->fd, text + 1 + at, size - at,
                         (int64_t)(script->mark_size + at), &done));
    }
    drop_stray_bytes(text + 1, size, script->has_crlf);
    *result = text;
    return ERR_NONE;
}

/* Returns NULL if the shell can have the file as it is. */
static char *clean_text_of(const char *path)
{
    Script script;
    char *text = NULL;

    if (vfs_open_unnoticed(path, OPEN_READ, &script.fd) != ERR_NONE) {
        return NULL;
    }
    if (script_needs_cleaning(&script) && is_busybox() &&
        script_read_clean(&script, &text) != ERR_NONE) {
        posix_complain(path, "has CRLF line ends or a byte-order mark, and "
                             "cannot be read into memory; use dos2unix");
        vpe_exit(STATUS_CANNOT_RUN);
    }
    (void)file_close_keeping_locks(script.fd);
    return text;
}

static void insert_word(char **place, char *word)
{
    for (; word; place++) {
        char *next = *place;

        *place = word;
        word = next;
    }
    *place = NULL;
}

size_t posix_pass_script_as_text(char **arguments)
{
    char **options = after_shell_name(arguments);
    char **path = options ? after_options(options) : NULL;
    char *text = path ? clean_text_of(*path) : NULL;

    if (!text) {
        return 0;
    }
    insert_word(path, text);
    insert_word(options, "-c");
    return SCRIPT_ADDED_ARGUMENTS;
}
