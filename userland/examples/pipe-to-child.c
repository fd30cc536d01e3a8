/*
 * A pipe between a parent and its child, as in thesis 4.6.2
 *
 * The child inherits two files and nothing else: the pipe as its standard
 * input, and the parent's standard output.
 *
 * SPDX-License-Identifier: MIT
 */

#include <err.h>
#include <stdio.h>

#include "skerry/pipe.h"
#include "skerry/vfs.h"
#include "skerry/vpe.h"

static int read_input(void *argument)
{
    char line[80];

    while (fgets(line, sizeof(line), stdin)) {
        printf("the child read: %s", line);
    }
    return fflush(stdout) != 0;
}

static Status start_reader(Vpe *child, int reader)
{
    InheritedFile files[] = {
        { .child = FD_INPUT, .parent = reader },
        { .child = FD_OUTPUT, .parent = FD_OUTPUT },
    };

    TRY(vpe_create(child, "reader", SEL_QUOTA, NULL));
    TRY(vfs_bequeath(child, &(Inheritance){ .files = files, .file_count = 2 }));
    return vpe_run(child, read_input, NULL);
}

static Status run(Vpe *child)
{
    static const char text[] = "Hello through a pipe\n";
    int reader;
    int writer;
    size_t written;

    TRY(pipe_create(0, &reader, &writer));
    TRY(start_reader(child, reader));
    TRY(file_close(reader));

    TRY(file_write(writer, text, sizeof(text) - 1, &written));
    TRY(file_close(writer));

    return vpe_wait(child);
}

int main(void)
{
    Vpe child;
    Status status = run(&child);

    if (status != ERR_NONE) {
        errx(1, "%s", status_text(status));
    }
    return vpe_exit_status(&child.info.exit);
}
