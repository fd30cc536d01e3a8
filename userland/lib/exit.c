/*
 * How a VPE ended: as a shell's status, and in words
 *
 * SPDX-License-Identifier: MIT
 */

#include "userland/lib/internal.h"
#include "util/format.h"
#include "util/printable.h"
#include "util/x86.h"

#define STATUS_SIGNALLED 128

/* In the error code, beside the bits of util/x86.h */
#define FAULT_PRESENT 1U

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

/* Why the pager refused a page fault; ERR_NONE if none was asked */
static Status pager_status(const VpeExit *exit)
{
    return (Status)(exit->error_code >> FAULT_STATUS_SHIFT);
}

static unsigned page_fault_signal(const VpeExit *exit)
{
    switch (pager_status(exit)) {
    case ERR_NONE:
    case ERR_NOT_MAPPED:
    case ERR_NO_RIGHT:
        return SIGNAL_SEGV;
    case ERR_NO_MEMORY:
        return SIGNAL_KILL;
    default:
        return SIGNAL_BUS;
    }
}

static unsigned signal_of(const VpeExit *exit)
{
    if (exit->cause == EXIT_CAUSE_FAULTED) {
        return exit->code == X86_VECTOR_PAGE_FAULT ? page_fault_signal(exit)
                                                   : exception_of(exit).signal;
    }
    if (exit->cause == EXIT_CAUSE_STUCK) {
        return SIGNAL_KILL;
    }
    return exit->code > 0 && exit->code <= SIGNAL_MAX ? exit->code
                                                      : SIGNAL_KILL;
}

int vpe_exit_number(const VpeExit *exit)
{
    return exit->cause == EXIT_CAUSE_EXITED ? (uint8_t)exit->code
                                            : (int)signal_of(exit);
}

int vpe_exit_status(const VpeExit *exit)
{
    return vpe_exit_number(exit) +
           (exit->cause == EXIT_CAUSE_EXITED ? 0 : STATUS_SIGNALLED);
}

static bool is_fetch(const VpeExit *exit)
{
    return exit->error_code & X86_FAULT_FETCH ||
           (exit->address == exit->instruction &&
            !(exit->error_code & X86_FAULT_WRITE));
}

static bool is_in_guard(uint64_t address)
{
    return (address >= LAYOUT_POSIX_END && address < LAYOUT_STACK) ||
           (address >= START_GUARD && address < START_STACK);
}

/* What kind of address it was */
static const char *address_state(const VpeExit *exit)
{
    switch (pager_status(exit)) {
    case ERR_NONE:
        return exit->error_code & FAULT_PRESENT ? "protected " : "unmapped ";
    case ERR_NOT_MAPPED:
        return "unmapped ";
    case ERR_NO_RIGHT:
        if (is_fetch(exit)) {
            return "non-executable ";
        }
        return exit->error_code & X86_FAULT_WRITE ? "read-only " : "protected ";
    default:
        return "";
    }
}

/* Why the access failed, where the kind of address does not say; or NULL */
static const char *access_remark(const VpeExit *exit)
{
    switch (pager_status(exit)) {
    case ERR_NONE:
    case ERR_NOT_MAPPED:
    case ERR_NO_RIGHT:
        return exit->address < LAYOUT_PAGE_SIZE ? "null pointer" : NULL;
    case ERR_PAST_END:
        return "past the end of a mapped file";
    case ERR_IO:
        return "the mapped file cannot provide the page";
    default:
        return "the pager does not answer";
    }
}

static void describe_access(const VpeExit *exit, char *text, size_t size)
{
    const char *remark = access_remark(exit);
    size_t length;

    if (is_fetch(exit)) {
        length = format_text(text, size, "jump to %saddress 0x%lx",
                             address_state(exit), exit->address);
    } else {
        length = format_text(
            text, size, "%s %saddress 0x%lx at 0x%lx",
            exit->error_code & X86_FAULT_WRITE ? "write to" : "read from",
            address_state(exit), exit->address, exit->instruction);
    }
    if (remark) {
        format_text(text + length, size - length, " (%s)", remark);
    }
}

static void describe_page_fault(const VpeExit *exit, char *text, size_t size)
{
    if (pager_status(exit) == ERR_NO_MEMORY) {
        format_text(text, size, "out of memory for address 0x%lx at 0x%lx",
                    exit->address, exit->instruction);
    } else if (is_in_guard(exit->address) && !is_fetch(exit)) {
        format_text(text, size, "stack overflow at 0x%lx", exit->instruction);
    } else {
        describe_access(exit, text, size);
    }
}

static void describe_fault(const VpeExit *exit, char *text, size_t size)
{
    const char *name = exception_of(exit).name;

    if (exit->code == X86_VECTOR_PAGE_FAULT) {
        describe_page_fault(exit, text, size);
    } else if (name) {
        format_text(text, size, "%s at 0x%lx", name, exit->instruction);
    } else {
        format_text(text, size, "exception %lu at 0x%lx", exit->code,
                    exit->instruction);
    }
}

static const char *stuck_text(const VpeInfo *info)
{
    switch (info->exit.code) {
    case STUCK_HALTED:
        return "it halted its core with interrupts masked";
    case STUCK_TRIPLE_FAULT:
        return info->kind == PE_STACK
                   ? "a fault of its supervisor shut its core down"
                   : "a triple fault shut its core down";
    default:
        return "it did not give up its PE in time";
    }
}

static void describe_cause(const VpeInfo *info, char *text, size_t size)
{
    const VpeExit *exit = &info->exit;

    if (exit->cause == EXIT_CAUSE_NONE) {
        format_text(text, size, "has not ended");
    } else if (exit->cause == EXIT_CAUSE_EXITED) {
        format_text(text, size, "exited with status %d", vpe_exit_status(exit));
    } else if (exit->cause == EXIT_CAUSE_FAULTED) {
        describe_fault(exit, text, size);
    } else if (exit->cause == EXIT_CAUSE_STUCK) {
        format_text(text, size, "stuck: %s", stuck_text(info));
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

    describe_cause(info, cause, sizeof(cause));
    format_text(buffer, size, "%.*s (VPE %u, PE %u): %s", VPE_NAME_SIZE,
                info->name, info->id, info->pe, cause);
    return size > 0 ? make_printable(buffer) : buffer;
}
