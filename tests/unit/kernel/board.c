/*
 * The board that the kernel boots on: its PEs, its DRAM and its modules
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "board.h"
#include "kernel/kernel.h"
#include "pages.h"
#include "util/elf.h"
#include "util/format.h"

#define STREAM_SCRATCHPAD 0x10000

Core *init;

static void add_pe(BootInfo *info, PeKind kind, uint64_t memory,
                   unsigned headers)
{
    rig_add(memory, CORE_ENDPOINTS, headers);
    info->pes[info->pe_count] = (PeDescription){
        .memory = memory,
        .kind = kind,
        .group = info->pe_count < CORES ? min_u64(info->pe_count, 2)
                                        : info->pe_count,
        .endpoints = CORE_ENDPOINTS,
        .headers = headers,
    };
    info->pe_count++;
}

static void add_module(BootInfo *info, RigElement *dram, const char *name,
                       uint64_t load_address)
{
    BootModule *module = &info->modules[info->module_count];
    struct {
        ElfHeader header;
        ElfSegment segment;
    } file = {
        { .magic = "\177ELF",
          .word_size = 2,
          .byte_order = 1,
          .type = ELF_TYPE_EXECUTABLE,
          .machine = ELF_MACHINE_X86_64,
          .entry = load_address,
          .segments_offset = sizeof(ElfHeader),
          .segment_size = sizeof(ElfSegment),
          .segment_count = 1 },
        { .type = ELF_SEGMENT_LOAD,
          .address = load_address,
          .file_size = 4,
          .memory_size = 4 },
    };

    *module =
        (BootModule){ "", info->module_count++ * PAGE, PAGE, sizeof(file) };
    memcpy(module->name, name, strlen(name));
    memcpy(rig_at(dram, module->address), &file, sizeof(file));
}

static void vary_board(BootInfo *info)
{
    for (unsigned i = 4; i < CORES; i++) {
        info->pes[i].group = CORES;
    }
    info->pes[FIRST_PAGED + 1].group = FIRST_PAGED;
    add_pe(info, PE_STREAM, LAYOUT_MIN_SCRATCHPAD, CORE_HEADERS);
    add_pe(info, PE_REQUEST, RIG_HOST_MEMORY, CORE_HEADERS);
    rig.elements[rig.count - 1].dtu.has_mmu = true;
}

void machine_boot_board(const Board *board)
{
    static BootInfo info;
    RigElement *dram;

    rig_reset(board->seed);
    rig.noisy = board->seed != 0;
    grants_forget();
    info =
        (BootInfo){ .magic = BOOT_MAGIC,
                    .dram_size = DRAM_SIZE + board->extra_dram + board->swap };
    info.semaphore_slots = rig.semaphores.slot_count = board->semaphores;
    format_text(info.command_line, sizeof(info.command_line), "swap=%lu",
                board->swap);
    add_pe(&info, PE_SPM, RIG_HOST_MEMORY, DTU_MIN_HEADERS);
    for (unsigned i = 0; i < CORES; i++) {
        add_pe(&info, PE_SPM, LAYOUT_MIN_SCRATCHPAD,
               board->headers ?: CORE_HEADERS);
    }
    add_pe(&info, PE_HOST_PORT, LAYOUT_MIN_SCRATCHPAD, CORE_HEADERS);
    for (unsigned i = 0; i < PAGED_CORES; i++) {
        add_pe(&info, PE_PAGED, RIG_HOST_MEMORY, CORE_HEADERS);
        info.pes[FIRST_PAGED + i].memory =
            board->flat_memory ?: RIG_HOST_MEMORY;
    }
    for (unsigned i = 0; i < board->streams; i++) {
        add_pe(&info, PE_STREAM, STREAM_SCRATCHPAD, CORE_HEADERS);
    }
    if (board->is_varied) {
        vary_board(&info);
    }
    dram = rig_add(info.dram_size, 0, 0);
    for (unsigned i = FIRST_PAGED; i < info.pe_count; i++) {
        if (PE_KINDS_PAGED & 1U << info.pes[i].kind) {
            rig_make_paged(&rig.elements[i], dram);
        }
    }
    for (unsigned i = 1; i < info.pe_count; i++) {
        if (PE_KINDS_X86 & 1U << info.pes[i].kind) {
            info.banks[i] = board->banks;
            rig_give_banks(&rig.elements[i], board->banks);
        }
    }
    add_module(&info, dram, "helper", LAYOUT_HELPER);
    add_module(&info, dram, "init", LAYOUT_PROGRAM);
    info.modules[1].size = MODULES_SIZE - PAGE;

    kernel_boot(&info);
    init = &rig.elements[1];
}

void machine_boot(uint64_t seed)
{
    machine_boot_board(&(Board){ .seed = seed });
}

int machine_set_up(void **state)
{
    machine_boot(0);
    return 0;
}
