/* Has a child, on a PE of its own, add up the numbers from 1 to N. */

#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include <skerry/vfs.h>
#include <skerry/vpe.h>

/* The child starts with a copy of its parent's memory. */
static int add_up(void *argument)
{
    long last = *(const long *)argument;
    long sum = 0;

    for (long i = 1; i <= last; i++) {
        sum += i;
    }
    printf("The sum is %ld\n", sum);
    return fflush(stdout) != 0;
}

static Status run_child(Vpe *child, long last)
{
    /* A child has only what it is given: here, our standard output. */
    InheritedFile file = { .child = FD_OUTPUT, .parent = FD_OUTPUT };

    TRY(vpe_create(child, "child", SEL_QUOTA, NULL));
    TRY(vfs_bequeath(child, &(Inheritance){ .files = &file, .file_count = 1 }));
    TRY(vpe_run(child, add_up, &last));
    return vpe_wait(child);
}

int main(int argc, char **argv)
{
    long last = argc > 1 ? strtol(argv[1], NULL, 10) : 10;
    Vpe child;
    Status status = run_child(&child, last);

    if (status != ERR_NONE) {
        errx(1, "%s", status_text(status));
    }
    return vpe_exit_status(&child.info.exit);
}
