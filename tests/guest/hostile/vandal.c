/*
 * Attacks on the shell and the launcher, for which the host judges the outcome
 *
 * The argument names one. Some end the program.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <string.h>

#include "abi/note.h"
#include "skerry/trace.h"
#include "tests/guest/ring0.h"
#include "tests/guest/switching/scene.h"
#include "util/doorbell.h"
#include "util/format.h"
#include "util/random.h"

#define NOTE_KINDS 256
#define MANY_REGIONS 2000
#define MANY_NAMES 51000

__attribute__((naked)) static void halt_masked(void)
{
    __asm__("hlt");
}

__attribute__((naked)) static void lose_the_gates(void)
{
    __asm__("push $0; push $0; lidt (%rsp); ud2");
}

TEST(halt)
{
    ring0_run(halt_masked);
}

TEST(triple_fault)
{
    ring0_run(lose_the_gates);
}

/* Others can list it meanwhile. */
TEST(halt_after_input)
{
    (void)getchar();
    ring0_run(halt_masked);
}

/* Small words pass for the ids of other VPEs. */
TEST(feign_notes)
{
    for (unsigned i = 0; i < 16 * NOTE_KINDS; i++) {
        uint64_t first = i / NOTE_KINDS < 12 ? i / NOTE_KINDS : random_word();

        note_fill(DTU_PROGRAM_REGISTERS, first, random_word(), random_word(),
                  random_word());
        CHECK_OK(doorbell_run(DTU_PROGRAM_REGISTERS, DTU_NOTE, i % NOTE_KINDS));
    }
}

static const char *name_of(unsigned number)
{
    static char name[16];

    format_text(name, sizeof(name), "%u", number);
    return name;
}

TEST(many_regions)
{
    for (unsigned i = 0; i < MANY_REGIONS; i++) {
        CHECK_OK(trace_region_begin(name_of(i)));
        CHECK_OK(trace_region_end(name_of(i)));
    }
    for (unsigned i = 0; i < MANY_REGIONS; i++) {
        CHECK_OK(trace_region_begin(name_of(i)));
    }
}

TEST(many_names)
{
    for (unsigned i = 0; i < MANY_NAMES; i++) {
        const char *name = name_of(i);
        SyscallData data = { .request = name, .request_size = strlen(name) };

        CHECK_OK(SYSCALL_WITH(rename_vpe, &data, .vpe = SEL_VPE));
    }
}
