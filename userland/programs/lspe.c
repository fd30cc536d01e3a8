/*
 * lspe: lists the machine's PEs. With -r it shows how much of the machine is in
 * use, with -b how many register banks, with -s how much of the semaphore unit,
 * and with -c whether it has performance counters.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <string.h>

#include "skerry/syscall.h"
#include "util/macros.h"
#include "util/printable.h"

#define KIB 1024UL
#define MIB (1024 * KIB)

static PeInfo pes[BOOT_MAX_PES];
static unsigned suspended[BOOT_MAX_PES];

static Status read_pes(size_t *count)
{
    for (*count = 0; *count < LENGTH_OF(pes); ++*count) {
        Status status = SYSCALL_QUERY(list_pes, &pes[*count],
                                      .quota = SEL_QUOTA, .pe = *count);

        if (status == ERR_END_OF_LIST) {
            break;
        }
        TRY(status);
    }
    return ERR_NONE;
}

static bool is_on_a_pe(uint32_t id, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (pes[i].vpe == id) {
            return true;
        }
    }
    return false;
}

/* Counts the VPEs that were last on each PE, and are not on it now. */
static Status count_suspended(size_t count)
{
    VpeInfo vpe = { .id = 0 };

    for (;;) {
        uint32_t after = vpe.id;
        Status status =
            SYSCALL_QUERY(list_vpes, &vpe, .quota = SEL_QUOTA, .after = after);

        if (status != ERR_NONE) {
            return status == ERR_END_OF_LIST ? ERR_NONE : status;
        }
        if (vpe.state != VPE_DEAD && vpe.pe < count &&
            !is_on_a_pe(vpe.id, count)) {
            suspended[vpe.pe]++;
        }
    }
}

/* The VPE may have ended since its PE was read. */
static void print_name(uint32_t id)
{
    VpeInfo vpe;

    if (SYSCALL_QUERY(list_vpes, &vpe, .quota = SEL_QUOTA, .after = id - 1) ==
            ERR_NONE &&
        vpe.id == id) {
        fputs(make_printable(vpe.name), stdout);
    }
}

static void print_occupants(const PeInfo *pe, unsigned others)
{
    if (pe->vpe) {
        printf("%5u  ", pe->vpe);
        print_name(pe->vpe);
    } else if (pe->is_kernel) {
        printf("%5s  (kernel)", "-");
    } else {
        printf("%5s  %s", "-", others ? "(none)" : "(free)");
    }
    if (others) {
        printf(" +%u suspended", others);
    }
    putchar('\n');
}

/* A request accelerator has none of its own. */
static void print_memory(uint64_t size)
{
    bool whole = size % MIB == 0;

    if (size == 0) {
        printf("%10s", "-");
    } else {
        printf("%7lu%s", size / (whole ? MIB : KIB), whole ? "MiB" : "KiB");
    }
}

static Status list_pes(void)
{
    size_t count;
    size_t width = strlen("GROUP");

    TRY(read_pes(&count));
    TRY(count_suspended(count));
    for (size_t i = 0; i < count; i++) {
        width = max_u64(width, strlen(pes[i].description.name));
    }
    printf("%3s  %-*s  %-9s %10s  %9s  %5s  %s\n", "PE", (int)width, "GROUP",
           "KIND", "MEMORY", "ENDPOINTS", "VPE", "NAME");
    for (size_t i = 0; i < count; i++) {
        const PeDescription *pe = &pes[i].description;

        printf("%3zu  %-*s  %-9s ", i, (int)width, pe->name,
               pe_kind_name(pe->kind));
        print_memory(pe->memory);
        printf("  %9u  ", pe->endpoints);
        print_occupants(&pes[i], suspended[i]);
    }
    return ERR_NONE;
}

static Status list_banks(void)
{
    size_t count;

    TRY(read_pes(&count));
    printf("%3s  %5s  %4s  %10s\n", "PE", "BANKS", "USED", "SPILLS");
    for (size_t i = 0; i < count; i++) {
        if (pes[i].banks > 0) {
            printf("%3zu  %5u  %4u  %10lu\n", i, pes[i].banks,
                   pes[i].banks_in_use, pes[i].spills);
        }
    }
    return ERR_NONE;
}

static void print_resource(const char *name, uint64_t total, uint64_t used)
{
    printf("%-10s %10lu %10lu %10lu\n", name, total, used, total - used);
}

static void print_heading(void)
{
    printf("%-10s %10s %10s %10s\n", "RESOURCE", "TOTAL", "USED", "FREE");
}

static Status list_semaphore_slots(void)
{
    MachineInfo machine;

    TRY(SYSCALL_QUERY(inspect_machine, &machine, .quota = SEL_QUOTA));
    print_heading();
    print_resource("slots", machine.semaphore_slots,
                   machine.semaphore_slots_used);
    return ERR_NONE;
}

static Status list_resources(void)
{
    QuotaInfo machine;

    TRY(SYSCALL_QUERY(inspect_machine, &machine, .quota = SEL_QUOTA));
    print_heading();
    print_resource("DRAM(KiB)", machine.limit.memory / KIB,
                   machine.used.memory / KIB);
    print_resource("objects", machine.limit.objects, machine.used.objects);
    print_resource("VPEs", machine.limit.vpes, machine.used.vpes);
    return ERR_NONE;
}

static Status say_whether_counted(void)
{
    Status status = SYSCALL(count, .vpe = SEL_VPE);

    if (status != ERR_NO_COUNTERS) {
        TRY(status);
    }
    printf("performance counters: %s\n", status == ERR_NONE ? "on" : "off");
    return ERR_NONE;
}

int main(int argc, char **argv)
{
    Status status;

    if (argc < 2) {
        status = list_pes();
    } else if (argc == 2 && strcmp(argv[1], "-b") == 0) {
        status = list_banks();
    } else if (argc == 2 && strcmp(argv[1], "-r") == 0) {
        status = list_resources();
    } else if (argc == 2 && strcmp(argv[1], "-s") == 0) {
        status = list_semaphore_slots();
    } else if (argc == 2 && strcmp(argv[1], "-c") == 0) {
        status = say_whether_counted();
    } else {
        fputs("usage: lspe [-b | -c | -r | -s]\n", stderr);
        return 2;
    }
    if (status != ERR_NONE) {
        fprintf(stderr, "lspe: cannot inspect the machine: %s\n",
                status_text(status));
        return 1;
    }
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("lspe: cannot write");
        return 1;
    }
    return 0;
}
