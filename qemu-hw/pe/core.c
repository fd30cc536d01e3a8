/*
 * A PE with an x86-64 core: with a scratchpad, or paged (types A and C)
 *
 * The core has no APIC, no firmware and no devices. The DTU's registers are
 * pages of the PE's own memory, so only the doorbell is a trapped access. A
 * paged core has no more memory of its own than that.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/cputlb.h"
#include "exec/translation-block.h"
#include "hw/boards.h"
#include "qapi/error.h"
#include "qemu/error-report.h"
#include "qemu/main-loop.h"
#include "system/runstate.h"

#include "abi/host.h"
#include "abi/layout.h"
#include "core-bank.h"
#include "core-doorbell.h"
#include "core.h"
#include "../guest-errors.h"
#include "../memory/memory.h"

static const uint64_t set_addresses[DTU_SETS] = {
    [DTU_SET_PROGRAM] = LAYOUT_DTU_PROGRAM,
    [DTU_SET_HELPER] = LAYOUT_DTU_HELPER,
};

/* Long mode needs paging, so a reset maps the first GiB to itself. */
static void core_write_reset_tables(SkerryElement *element)
{
    const uint64_t directory = LAYOUT_RESET_TABLES + LAYOUT_PAGE_SIZE;
    const uint64_t writable = PG_PRESENT_MASK | PG_RW_MASK;
    const uint64_t entries[] = { directory | writable, PG_PSE_MASK | writable };

    skerry_element_store(element, LAYOUT_RESET_TABLES, &entries[0],
                         sizeof(entries[0]));
    skerry_element_store(element, directory, &entries[1], sizeof(entries[1]));
}

static void core_enter_long_mode(CPUX86State *env, uint64_t page_table)
{
    const unsigned present = DESC_P_MASK | DESC_S_MASK | DESC_A_MASK;

    cpu_x86_update_cr4(env, CR4_PAE_MASK);
    cpu_load_efer(env, MSR_EFER_LME | MSR_EFER_NXE);
    env->cr[3] = page_table;
    cpu_x86_update_cr0(env,
                       CR0_PE_MASK | CR0_ET_MASK | CR0_WP_MASK | CR0_PG_MASK);
    cpu_x86_load_seg_cache(env, R_CS, 0x08, 0, UINT32_MAX,
                           present | DESC_CS_MASK | DESC_R_MASK | DESC_L_MASK);
    cpu_x86_load_seg_cache(env, R_SS, 0x10, 0, UINT32_MAX,
                           present | DESC_W_MASK);
}

static void core_start(SkerryElement *element, const CuStart *start)
{
    SkerryCore *core = SKERRY_CORE(element);
    CPUX86State *env = cpu_env(core->runner.cpu);

    cpu_reset(core->runner.cpu);
    env->mcg_ctl = core->mcg_ctl;
    memcpy(env->mce_banks, core->mce_banks, sizeof(core->mce_banks));
    if (element->dtu->is_paged) {
        core_enter_long_mode(env,
                             LAYOUT_DRAM_WINDOW + (uint64_t)start->page_table *
                                                      LAYOUT_PAGE_SIZE);
    } else {
        core_write_reset_tables(element);
        core_enter_long_mode(env, LAYOUT_RESET_TABLES);
    }
    env->eip = start->entry;
    env->regs[R_EDI] = start->arguments[0];
    env->regs[R_ESI] = start->arguments[1];
    core_bank_clear_window(core, true);

    core->started = true;
    core_update_runner(core);
}

static void core_stop(SkerryElement *element)
{
    SkerryCore *core = SKERRY_CORE(element);

    core->started = false;
    core->runner.is_metered = false;
    core_update_runner(core);
}

static void core_keep(SkerryElement *element)
{
    core_bank_save(SKERRY_CORE(element), (CoreBank *)element->dtu->state.cu);
}

static void core_resume(SkerryElement *element)
{
    SkerryCore *core = SKERRY_CORE(element);

    core_bank_load(core, (const CoreBank *)element->dtu->state.cu);
    core->runner.cpu->cflags_next_tb = -1; /* it was for the last VPE's code */
    core->started = true;
    core_update_runner(core);
}

/* The TLB holds what the window has allowed, whatever the page tables were. */
static void core_flush(SkerryElement *element)
{
    tlb_flush(SKERRY_CORE(element)->runner.cpu);
}

static void core_wipe(SkerryElement *element)
{
    static const char zeros[LAYOUT_PAGE_SIZE];

    /*
     * QEMU keeps up the TLB of a core unless it is empty. The stop is too early
     * for this: the store that rang VACATE still uses its entry.
     */
    core_flush(element);
    core_bank_clear_window(SKERRY_CORE(element), false);

    /* The pages of the registers are all the memory that a paged core has. */
    if (element->dtu->is_paged) {
        for (unsigned set = 0; set < DTU_SETS; set++) {
            skerry_element_store(element, set_addresses[set], zeros,
                                 sizeof(zeros));
        }
    }
}

static uint64_t core_time_run(SkerryElement *element)
{
    return runner_take_time(&SKERRY_CORE(element)->runner);
}

static void core_count_instructions(SkerryElement *element, bool is_on)
{
    SkerryCore *core = SKERRY_CORE(element);

    cpu_count_insns(core->runner.cpu, &core->executed, is_on);
}

static void core_take_instructions(SkerryElement *element,
                                   PerfCounters *executed)
{
    InsnCounts *counts = &SKERRY_CORE(element)->executed;

    executed->instructions = counts->user;
    executed->helper_instructions = counts->system;
    *counts = (InsnCounts){ 0 };
}

static void core_stall(SkerryElement *element, bool stalled)
{
    /* Every message comes by here twice, so the cast is not QOM's. */
    core_update_runner(container_of(element, SkerryCore, parent_obj));
}

static void core_interrupt(SkerryElement *element, bool raised)
{
    SkerryCore *core = SKERRY_CORE(element);

    if (raised) {
        cpu_interrupt(core->runner.cpu, CPU_INTERRUPT_HARD);
        core_update_runner(core); /* it may have executed HLT */
        runner_hurry(&core->runner);
    } else {
        cpu_reset_interrupt(core->runner.cpu, CPU_INTERRUPT_HARD);
    }
}

static void core_halted(X86CPU *cpu, bool by_triple_fault)
{
    Dtu *dtu = SKERRY_ELEMENT(OBJECT(cpu)->parent)->dtu;

    BQL_LOCK_GUARD();
    if (by_triple_fault) {
        skerry_guest_error(dtu, "triple fault");
    }
    dtu_cu_halted(dtu, by_triple_fault);

    /* Nobody supervises the kernel: the machine would hang without a word. */
    if (by_triple_fault && dtu->element == 0) {
        error_report("the kernel has crashed: a triple fault at 0x%" PRIx64,
                     (uint64_t)cpu->env.eip);
        qemu_system_shutdown_request_with_code(SHUTDOWN_CAUSE_GUEST_PANIC,
                                               HOST_EXIT_FAILURE);
    }
}

static void core_map_command_set(SkerryCore *core, DtuSet set)
{
    SkerryElement *element = SKERRY_ELEMENT(core);

    element->dtu->registers[set] =
        (DtuRegisters *)(element->bytes + set_addresses[set]);
    memory_region_add_subregion_overlap(
        &core->bus, set_addresses[set] + LAYOUT_DTU_DOORBELL_OFFSET,
        &core->doorbells[set].region, 1);
}

static void core_create_cpu(SkerryCore *core, Error **errp)
{
    static const struct {
        const char *name;
        bool present;
    } features[] = {
        { "apic", false },  { "svm", false },     { "pdpe1gb", true },
        { "rdrand", true }, { "fsgsbase", true },
    };
    Object *cpu = object_new(current_machine->cpu_type);

    object_property_add_child(OBJECT(core), "cpu", cpu);
    object_unref(cpu);
    for (size_t i = 0; i < ARRAY_SIZE(features); i++) {
        object_property_set_bool(cpu, features[i].name, features[i].present,
                                 &error_abort);
    }
    object_property_set_uint(cpu, "apic-id", 0, &error_abort);
    object_property_set_link(cpu, "memory", OBJECT(&core->bus), &error_abort);
    X86_CPU(cpu)->fixed_intr_vector = DTU_INTERRUPT_VECTOR;
    X86_CPU(cpu)->halted_for_good = core_halted;
    core->runner.cpu = CPU(cpu);
    core->runner.is_favoured = SKERRY_ELEMENT(core)->dtu->element == 0;
    qdev_realize(DEVICE(cpu), NULL, errp);
    core->mcg_ctl = X86_CPU(cpu)->env.mcg_ctl;
    memcpy(core->mce_banks, X86_CPU(cpu)->env.mce_banks,
           sizeof(core->mce_banks));

    /*
     * For each position-independent block that it drops, QEMU empties the jump
     * cache of every core. A program that ends drops thousands.
     */
    CPU(cpu)->tcg_cflags &= ~CF_PCREL;
}

static void core_realize(DeviceState *device, Error **errp)
{
    SkerryCore *core = SKERRY_CORE(device);
    SkerryElement *element = SKERRY_ELEMENT(device);
    bool is_paged = element->description.kind == PE_PAGED;

    if (!skerry_pe_realize(element,
                           is_paged ? LAYOUT_DTU_HELPER + LAYOUT_DTU_SET_SIZE
                                    : element->description.memory,
                           errp)) {
        return;
    }
    memory_region_init_io(&core->bus, OBJECT(core), &skerry_nothing_ops,
                          element->dtu, "bus", UINT64_MAX);
    if (is_paged) {
        skerry_pe_use_dram(element);
        dram_window_init(&core->window, element, &core->bus);
        memory_region_init_alias(&core->registers, OBJECT(core), "registers",
                                 &element->memory, LAYOUT_DTU_PROGRAM,
                                 DTU_SETS * LAYOUT_DTU_SET_SIZE);
        memory_region_add_subregion(&core->bus, LAYOUT_DTU_PROGRAM,
                                    &core->registers);
    } else {
        skerry_element_track_writes(element);
        memory_region_add_subregion(&core->bus, 0, &element->memory);
    }
    core_doorbells_init(core);
    for (unsigned set = 0; set < DTU_SETS; set++) {
        core_map_command_set(core, set);
    }
    core_bank_init(core);
    core_create_cpu(core, errp);
}

/*
 * QEMU's own section for the CPU, which is loaded before this, lacks what only
 * TCG has, such as the rest of an exception that is about to be delivered. A
 * bank has it all.
 */
static int cpu_put(QEMUFile *file, void *opaque, size_t size,
                   const VMStateField *field, JSONWriter *description)
{
    SkerryCore *core = opaque;
    CPUState *cpu = core->runner.cpu;
    g_autofree CoreBank *bank = g_new0(CoreBank, 1);

    /* A command is held back only while its target executes. */
    assert(!core->held_back.doorbell);

    core_bank_save(core, bank);
    vmstate_info_sparse.put(file, bank, sizeof(*bank), field, NULL);
    qemu_put_byte(file, (cpu->tcg_cflags & CF_COUNT_INSNS) != 0);

    /* Where a block ends decides when an interrupt is taken. */
    qemu_put_be32(file, skerry_is_seeded() ? cpu->cflags_next_tb : -1);
    return 0;
}

static int cpu_get(QEMUFile *file, void *opaque, size_t size,
                   const VMStateField *field)
{
    SkerryCore *core = opaque;
    g_autofree CoreBank *bank = g_new0(CoreBank, 1);

    vmstate_info_sparse.get(file, bank, sizeof(*bank), field);
    core_bank_load(core, bank);
    core_count_instructions(&core->parent_obj, qemu_get_byte(file));
    core->runner.cpu->cflags_next_tb = qemu_get_be32(file);
    return 0;
}

static const VMStateInfo cpu_info = { "cpu", cpu_get, cpu_put };

static const VMStateField core_state_fields[] = {
    VMSTATE_ELEMENT(SkerryCore),          VMSTATE_COMPUTED("cpu", cpu_info),
    VMSTATE_SPARSE(executed, SkerryCore), VMSTATE_BOOL(started, SkerryCore),
    VMSTATE_RUNNER(runner, SkerryCore),   VMSTATE_END_OF_LIST(),
};

static const VMStateDescription core_state = {
    .name = TYPE_SKERRY_CORE,
    .fields = core_state_fields,
};

static void core_class_init(ObjectClass *class, void *data)
{
    SkerryElementClass *element_class = SKERRY_ELEMENT_CLASS(class);

    DEVICE_CLASS(class)->realize = core_realize;
    DEVICE_CLASS(class)->vmsd = &core_state;
    element_class->start = core_start;
    element_class->stop = core_stop;
    element_class->keep = core_keep;
    element_class->resume = core_resume;
    element_class->stall = core_stall;
    element_class->interrupt = core_interrupt;
    element_class->flush = core_flush;
    element_class->wipe = core_wipe;
    element_class->time_run = core_time_run;
    element_class->count_instructions = core_count_instructions;
    element_class->take_instructions = core_take_instructions;
    element_class->has_latency = true;
}

static const TypeInfo core_types[] = { {
    .name = TYPE_SKERRY_CORE,
    .parent = TYPE_SKERRY_ELEMENT,
    .instance_size = sizeof(SkerryCore),
    .class_init = core_class_init,
} };

DEFINE_TYPES(core_types)
