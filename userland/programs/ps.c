/*
 * ps: lists the machine's VPEs
 *
 * A process's id is that of its VPE, so the first column is what `kill` takes.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/syscall.h"

static const char *state_name(VpeState state)
{
    switch (state) {
    case VPE_CREATED:
        return "created";
    case VPE_RUNNING:
        return "running";
    case VPE_DYING:
        return "dying";
    case VPE_DEAD:
        return "dead";
    }
    return "unknown";
}

/* A VPE's creator chose its name, which must not pass for further lines. */
static void print_name(const char *name)
{
    for (; *name; name++) {
        putchar((unsigned char)*name < ' ' ? '?' : *name);
    }
    putchar('\n');
}

static Status list_vpes(void)
{
    VpeInfo vpe = { .id = 0 };

    for (;;) {
        uint32_t after = vpe.id;

        TRY(SYSCALL_QUERY(list_vpes, &vpe, .quota = SEL_QUOTA, .after = after));
        if (!after) {
            printf("%5s %4s  %-9s %-8s %s\n", "VPE", "PE", "KIND", "STATE",
                   "NAME");
        }
        printf("%5u %4u  %-9s %-8s ", vpe.id, vpe.pe, pe_kind_name(vpe.kind),
               state_name(vpe.state));
        print_name(vpe.name);
    }
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        fputs("usage: ps\n", stderr);
        return 2;
    }
    Status status = list_vpes();

    if (status != ERR_END_OF_LIST) {
        fprintf(stderr, "ps: cannot list the VPEs: %s\n", status_text(status));
        return 1;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("ps: cannot write");
        return 1;
    }
    return 0;
}
