/*
 * How a VPE ended: as a shell's status, and in words
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "util/format.h"

#define STATUS_SIGNALLED 128

/* Linux's numbers */
enum {
    SIGNAL_ILL = 4,
    SIGNAL_TRAP = 5,
    SIGNAL_ABRT = 6,
    SIGNAL_BUS = 7,
    SIGNAL_FPE = 8,
    SIGNAL_KILL = 9,
    SIGNAL_SEGV = 11,
    SIGNAL_MAX = 64,
};

#define VECTOR_PAGE_FAULT 14
#define PAGE_FAULT_PRESENT 1U
#define PAGE_FAULT_WRITE 2U
#define PAGE_FAULT_FETCH 16U

typedef struct Exception {
    const char *name;
    unsigned signal;
} Exception;

/* By vector, with the signal that Linux sends for each */
static const Exception exceptions[] = {
    [0] = { "divide error", SIGNAL_FPE },
    [1] = { "debug trap", SIGNAL_TRAP },
    [3] = { "breakpoint", SIGNAL_TRAP },
    [6] = { "illegal instruction", SIGNAL_ILL },
    [11] = { "segment not present", SIGNAL_BUS },
    [12] = { "bad stack pointer", SIGNAL_BUS },
    [13] = { "general protection fault", SIGNAL_SEGV },
    [16] = { "floating-point exception", SIGNAL_FPE },
    [17] = { "misaligned access", SIGNAL_BUS },
    [19] = { "floating-point exception", SIGNAL_FPE },
};

static Exception exception_of(const VpeExit *exit)
{
    if (exit->code < LENGTH_OF(exceptions) && exceptions[exit->code].name) {
        return exceptions[exit->code];
    }
    return (Exception){ NULL, SIGNAL_SEGV };
}

static unsigned signal_of(const VpeExit *exit)
{
    if (exit->cause == EXIT_CAUSE_FAULTED) {
        return exception_of(exit).signal;
    }
    return exit->code > 0 && exit->code <= SIGNAL_MAX ? exit->code
                                                      : SIGNAL_KILL;
}

int vpe_exit_status(const VpeExit *exit)
{
    if (exit->cause == EXIT_CAUSE_EXITED) {
        return (uint8_t)exit->code;
    }
    return STATUS_SIGNALLED + (int)signal_of(exit);
}

static void describe_page_fault(const VpeExit *exit, char *text, size_t size)
{
    const char *state =
        exit->error_code & PAGE_FAULT_PRESENT ? "protected" : "unmapped";

    if (exit->error_code & PAGE_FAULT_FETCH ||
        exit->address == exit->instruction) {
        format_text(text, size, "jump to %s address 0x%lx", state,
                    exit->address);
    } else if (exit->address >= LAYOUT_POSIX_END &&
               exit->address < LAYOUT_STACK) {
        format_text(text, size, "stack overflow at 0x%lx", exit->instruction);
    } else {
        format_text(text, size, "%s %s address 0x%lx at 0x%lx",
                    exit->error_code & PAGE_FAULT_WRITE ? "write to"
                                                        : "read from",
                    state, exit->address, exit->instruction);
    }
}

static void describe_fault(const VpeExit *exit, char *text, size_t size)
{
    const char *name = exception_of(exit).name;

    if (exit->code == VECTOR_PAGE_FAULT) {
        describe_page_fault(exit, text, size);
    } else if (name) {
        format_text(text, size, "%s at 0x%lx", name, exit->instruction);
    } else {
        format_text(text, size, "exception %lu at 0x%lx", exit->code,
                    exit->instruction);
    }
}

static void describe_cause(const VpeExit *exit, char *text, size_t size)
{
    if (exit->cause == EXIT_CAUSE_NONE) {
        format_text(text, size, "has not ended");
    } else if (exit->cause == EXIT_CAUSE_EXITED) {
        format_text(text, size, "exited with status %d", vpe_exit_status(exit));
    } else if (exit->cause == EXIT_CAUSE_FAULTED) {
        describe_fault(exit, text, size);
    } else if (exit->code == 0) {
        format_text(text, size, "ended by a revocation");
    } else if (exit->code == SIGNAL_ABRT) {
        format_text(text, size, "aborted");
    } else {
        format_text(text, size, "killed by signal %lu", exit->code);
    }
}

char *vpe_describe_exit(const VpeInfo *info, char *buffer, size_t size)
{
    char cause[VPE_DESCRIPTION_SIZE];

    describe_cause(&info->exit, cause, sizeof(cause));
    format_text(buffer, size, "%.*s (VPE %u, PE %u): %s", VPE_NAME_SIZE,
                info->name, info->id, info->pe, cause);
    return buffer;
}
