/*
 * execve: the checks of its arguments, and its errors
 *
 * userland/lib/load/replace.h says how one program takes the place of another.
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/load/replace.h"
#include "userland/posix/internal.h"
#include "userland/posix/process/programs.h"
#include "util/format.h"

#define COMPLAINT_SIZE 512
#define SUBJECT_SIZE 384

static char *const empty_name[] = { "", NULL };

void posix_complain(const char *subject, const char *text)
{
    char line[COMPLAINT_SIZE];
    size_t size = format_text(line, sizeof(line), "%.*s: %s\n", SUBJECT_SIZE,
                              subject, text);

    (void)file_write(FD_ERROR, line, size, &size);
}

/* Both count down the room, so that a huge list is refused quickly. */
static Status check_string(const char *string, size_t *room)
{
    size_t size;
    size_t length;

    do {
        size = LAYOUT_PAGE_SIZE - (uintptr_t)string % LAYOUT_PAGE_SIZE;
        TRY(posix_check_in(string, 1));
        length = strnlen(string, size);
        if (length >= *room) {
            return ERR_ARGUMENTS_TOO_LONG;
        }
        *room -= length + (length < size);
        string += length;
    } while (length == size);
    return ERR_NONE;
}

static Status check_list(char *const list[], size_t *room)
{
    for (; list; list++) {
        TRY(posix_check_in(list, sizeof(*list)));
        if (!*list) {
            break;
        }
        TRY(check_string(*list, room));
    }
    return ERR_NONE;
}

/* A program that runs itself again is named by its first argument. */
static const char *name_of(const Invocation *invocation)
{
    const char *path = invocation->path;

    return posix_last_name(
        posix_names_executable(path) ? invocation->arguments[0] ?: path : path);
}

/* A signal that came for a handler which is now gone has its default effect. */
static void bequeath_signals(StartSignals *signals)
{
    SignalOrigin origin;
    int signal;

    posix_signals_bequeath(signals);
    while ((signal = posix_dequeue_signal(~signals->blocked, &origin))) {
        if (!(signals->ignored & SIGNAL_BIT(signal))) {
            posix_set_action(signal, &(struct sigaction){ 0 });
            posix_send_self(signal, &origin);
        }
        posix_signals_bequeath(signals);
    }
}

void posix_leave_program(const char *name, StartSignals *signals)
{
    char cut[VPE_NAME_SIZE];
    SyscallData data = { .request = cut,
                         .request_size = vpe_cut_name(cut, name) };

    (void)SYSCALL_WITH(rename_vpe, &data, .vpe = SEL_VPE);
    bequeath_signals(signals);
    posix_give_back_memory();
    posix_release_parent();
}

static Status replace(Invocation *invocation, const char *file)
{
    Replacement replacement;
    Executable program;
    Status status;

    TRY(invocation_open(invocation, file, &program));
    status = replacement_stage(&replacement, invocation, &program);
    executable_close(&program);
    TRY(status);
    status = vfs_prepare_exec();
    if (status != ERR_NONE) {
        replacement_abandon(&replacement);
        return status;
    }

    posix_leave_program(name_of(invocation), &replacement.start.signals);
    replacement_enter(&replacement);
}

/*
 * No errno says what is wrong with such a file, and after ENOEXEC a shell would
 * run it as a script.
 */
static long explain(const Invocation *invocation, Status status, int error)
{
    posix_complain(invocation->path, status == ERR_PROGRAM_TOO_LARGE
                                         ? "too large for the address space"
                                         : status_text(status));
    return -error;
}

static long exec_error(const Invocation *invocation, Status status)
{
    switch (status) {
    case ERR_NOT_EXECUTABLE:
        return -ENOEXEC;
    case ERR_BAD_INTERPRETER:
        return invocation->scripts > MAX_SCRIPTS ? -ELOOP : -ENOEXEC;
    case ERR_NO_INTERPRETER:
        return -ENOENT;
    case ERR_IS_DIRECTORY:
        return -EACCES;
    case ERR_ARGUMENTS_TOO_LONG:
        return -E2BIG;
    case ERR_DYNAMIC_ELF:
    case ERR_NO_POSIX_LAYER:
    case ERR_NO_SUPERVISOR:
        return explain(invocation, status, ELIBACC);
    case ERR_WRONG_ARCHITECTURE:
    case ERR_DAMAGED_ELF:
    case ERR_DAMAGED_STACK_PROGRAM:
    case ERR_BAD_LOAD_ADDRESS:
    case ERR_PROGRAM_TOO_LARGE:
    case ERR_CARRIAGE_RETURN:
    case ERR_BAD_DESCRIPTION:
    case ERR_WRONG_ACCELERATOR:
        return explain(invocation, status, EINVAL);
    case ERR_NO_ACCELERATOR:
    case ERR_NO_STACK_CORE:
        return explain(invocation, status, ENODEV);
    case ERR_VPE_QUOTA:
        return -EAGAIN;
    default:
        return posix_error(status);
    }
}

static Status execute(Invocation *invocation)
{
    const char *file = posix_follow_executable(invocation->path);
    size_t room = START_STRINGS_SIZE;
    Status status;

    TRY(check_list(invocation->arguments, &room));
    TRY(check_list(invocation->environment, &room));
    if (!invocation->arguments[0]) {
        invocation->arguments = empty_name; /* as Linux does */
    }
    status = replace(invocation, file);
    if (status != ERR_NOT_EXECUTABLE || invocation->scripts > 0) {
        return status;
    }
    return posix_become_stream(file, name_of(invocation),
                               invocation->arguments + 1);
}

long linux_execve(const char *path, char *const arguments[],
                  char *const environment[])
{
    Invocation invocation;

    TRY_NATIVE(posix_check_path(path));
    if (!posix_check_pager("execve")) {
        return posix_missing_case();
    }
    invocation_init(&invocation, path, arguments, environment);
    return exec_error(&invocation, execute(&invocation));
}

long linux_execveat(int directory, const char *path, char *const arguments[],
                    char *const environment[], unsigned flags)
{
    char absolute[FILE_PATH_SIZE];
    FileInfo info;

    if (flags & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) {
        return -EINVAL;
    }
    TRY_NATIVE(posix_check_path(path));
    if (path[0] == '\0') {
        return flags & AT_EMPTY_PATH ? posix_missing_case() : -ENOENT;
    }
    if (flags & AT_SYMLINK_NOFOLLOW) {
        TRY_NATIVE(vfs_stat(directory, path, VFS_NO_FOLLOW, &info));
        if ((info.mode & MODE_TYPE_MASK) == MODE_SYMLINK) {
            return -ELOOP;
        }
    }
    if (directory != AT_FDCWD) {
        TRY_NATIVE(vfs_absolute_path(directory, path, absolute));
        path = absolute;
    }
    return linux_execve(path, arguments, environment);
}
