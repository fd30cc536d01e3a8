/*
 * spawner GROUP...: runs groups of checks
 * spawner as ROLE...: is the program that such a check executes
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spawner.h"

void *volatile bad_pointer = (void *)8;

void probe_fail(const char *file, int line, const char *text)
{
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, text, errno);
    _exit(1);
}

int outcome_of(pid_t child)
{
    int status;

    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

pid_t start_child(void (*function)(void))
{
    pid_t child = fork();

    if (child == 0) {
        function();
        _exit(0);
    }
    return child;
}

const char *output_of(const char *path, char *const arguments[])
{
    static char text[PAGE];
    size_t size = 0;
    ssize_t done;
    int ends[2];

    CHECK(pipe2(ends, O_CLOEXEC) == 0);
    pid_t child = fork();
    if (child == 0) {
        CHECK(dup2(ends[1], STDOUT_FILENO) == STDOUT_FILENO);
        CHECK(execve(path, arguments, WORDS("COLOUR=grün")) == 0);
    }
    CHECK(close(ends[1]) == 0);
    while ((done = read(ends[0], text + size, sizeof(text) - 1 - size)) > 0) {
        size += done;
    }
    CHECK(close(ends[0]) == 0 && outcome_of(child) == 0);
    text[size] = '\0';
    return text;
}

void make_program(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0755);

    CHECK(write(fd, text, strlen(text)) == (ssize_t)strlen(text));
    CHECK(close(fd) == 0);
}

static const struct {
    const char *name;
    void (*run)(void);
} groups[] = {
    { "fork", check_fork },
    { "vfork", check_vfork },
    { "exec", check_exec },
    { "scripts", check_scripts },
    { "threads", check_threads_and_handlers },
    { "refusals", check_refusals },
    { "quota", check_quota },
    { "no-pager", check_without_pager },
    { "idle-children", check_idle_children },
    { "former-mappings", check_former_mappings },
    { "file-in-pieces", check_file_in_pieces },
};

static void run_group(const char *name)
{
    char directory[] = "spawner-XXXXXX";
    size_t i = 0;

    while (strcmp(groups[i].name, name) != 0) {
        i++;
        CHECK(i < sizeof(groups) / sizeof(groups[0]));
    }
    CHECK(mkdtemp(directory) && chdir(directory) == 0);
    groups[i].run();
    CHECK(chdir("..") == 0);
    printf("%s ok\n", name);
    CHECK(fflush(stdout) == 0);
}

int main(int argc, char **argv)
{
    if (argc == 1 && argv[0][0] == '\0') {
        return play_role(WORDS("nameless"));
    }
    if (argc > 2 && strcmp(argv[1], "as") == 0) {
        return play_role(argv + 2);
    }
    if (argc > 2 && strcmp(argv[1], "as echo") == 0) {
        return play_role(WORDS("echo", argv[2], argv[3]));
    }
    for (int i = 1; i < argc; i++) {
        run_group(argv[i]);
    }
    return 0;
}
