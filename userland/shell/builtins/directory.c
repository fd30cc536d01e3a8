/*
 * The working directory: cd and pwd
 *
 * As in POSIX, the shell remembers the path that the user took, so ".." leads
 * back through a symbolic link.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "userland/shell/builtins/builtins.h"

/* Takes over the path. */
static void set_directory(Shell *shell, char *path)
{
    free(shell->directory);
    shell->directory = path;
    variables_set(&shell->variables, "PWD", path);
}

/* A directory that was removed has no path. */
static char *physical_path(void)
{
    char path[FILE_PATH_SIZE];

    return string_copy(
        vfs_working_directory(path, sizeof(path)) == ERR_NONE ? path : ".");
}

static bool is_working_directory(const char *path)
{
    FileInfo there;
    FileInfo here;

    return path && *path == '/' &&
           vfs_stat(VFS_CWD, path, VFS_FOLLOW, &there) == ERR_NONE &&
           vfs_stat(VFS_CWD, ".", VFS_FOLLOW, &here) == ERR_NONE &&
           there.volume == here.volume && there.inode == here.inode;
}

void directory_init(Shell *shell)
{
    const char *inherited = variables_get(&shell->variables, "PWD");

    set_directory(shell, is_working_directory(inherited)
                             ? string_copy(inherited)
                             : physical_path());
    variables_assign(&shell->variables, "PWD")->exported = true;
}

static void append_components(Text *path, const char *components)
{
    char *copy = string_copy(components);

    for (char *rest = copy; rest;) {
        const char *component = strsep(&rest, "/");
        const char *slash = strrchr(text_string(path), '/');

        if (strcmp(component, "..") == 0) {
            text_erase(path, slash ? slash - path->bytes : 0, path->length);
        } else if (*component && strcmp(component, ".") != 0) {
            text_add(path, '/');
            text_append(path, component);
        }
    }
    free(copy);
}

char *path_from(const char *directory, const char *target)
{
    Text path = { 0 };

    if (*target != '/') {
        append_components(&path, directory);
    }
    append_components(&path, target);
    text_append(&path, path.length ? "" : "/");
    return text_take(&path);
}

/* The remembered path is useless once a directory on it was renamed. */
static Status change_directory(Shell *shell, const char *target)
{
    char *path = path_from(shell->directory, target);

    if (vfs_change_directory(VFS_CWD, path) != ERR_NONE) {
        free(path);
        TRY(vfs_change_directory(VFS_CWD, target));
        path = physical_path();
    }
    variables_set(&shell->variables, "OLDPWD", shell->directory);
    set_directory(shell, path);
    return ERR_NONE;
}

int builtin_cd(Command *command)
{
    char **operands = command->arguments.items + 1;

    operands += *operands && strcmp(*operands, "--") == 0;
    if (*operands && operands[1]) {
        return builtin_usage(command);
    }
    bool back = *operands && strcmp(*operands, "-") == 0;
    const char *variable = back ? "OLDPWD" : "HOME";
    const char *target = *operands && !back
                             ? *operands
                             : variables_get(command->variables, variable);

    if (!target) {
        return command_fail(command, STATUS_FAILURE, "cd: %s is not set",
                            variable);
    }
    Status status = change_directory(command->shell, target);

    if (status != ERR_NONE) {
        return command_fail(command, STATUS_FAILURE, "cd: %s: %s", target,
                            status_text(status));
    }
    if (back) {
        text_printf(&command->output, "%s\n", command->shell->directory);
    }
    return STATUS_SUCCESS;
}

int builtin_pwd(Command *command)
{
    const char *option = command->arguments.items[1];
    const char *logical = command->shell->directory;
    char path[FILE_PATH_SIZE];

    if (command->arguments.count > 2 || (option && strcmp(option, "-P") != 0)) {
        return builtin_usage(command);
    }
    Status status = vfs_working_directory(path, sizeof(path));

    if (status != ERR_NONE) {
        return command_fail(command, STATUS_FAILURE, "pwd: %s",
                            status_text(status));
    }
    text_printf(&command->output, "%s\n",
                !option && is_working_directory(logical) ? logical : path);
    return STATUS_SUCCESS;
}
