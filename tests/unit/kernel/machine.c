/*
 * The real kernel against real DTUs, with the test in place of all user cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>

#include "kernel/kernel.h"
#include "kernel/pe.h"
#include "kernel/platform.h"
#include "kernel/vpe.h"
#include "machine.h"
#include "util/elf.h"
#include "util/format.h"
#include "util/x86.h"

#define KERNEL (&rig.elements[KERNEL_ELEMENT])
#define FIRST_FREE_FRAME (MODULES_SIZE / PAGE)
#define FREE_FRAMES (DRAM_SIZE / PAGE - FIRST_FREE_FRAME)
#define STREAM_SCRATCHPAD 0x10000
#define REPLY_TO_CALL 0xca11

Core *init;
SyscallReply reply;

/* The kernel has fetched a message, which its next step serves. */
static bool has_fetched;

/* Or it has learnt of an element that wants attention. */
static bool has_report;

/* The sum of what can change the grants of a core, when they were checked */
static unsigned grants_checked_at[PAGED_CORES];

DtuRegisters *platform_registers(void)
{
    return &KERNEL->registers[DTU_SET_PROGRAM];
}

/* Where the kernel would sleep, it is woken, so that the test goes on. */
Status platform_run(DtuOpcode opcode, unsigned endpoint)
{
    Status status = rig_run(KERNEL, DTU_SET_PROGRAM, opcode, endpoint);

    if (status == ERR_BUSY) {
        status = rig_ring(KERNEL, DTU_SET_PROGRAM, DTU_WAKE, 0);
    }
    has_report = status == ERR_ATTENTION;
    has_fetched =
        status == ERR_NONE && (opcode == DTU_FETCH || opcode == DTU_SLEEP ||
                               opcode == DTU_REPLY_SLEEP);
    return status;
}

uint64_t platform_address(const void *pointer)
{
    return (uintptr_t)pointer;
}

const void *platform_pointer(uint64_t address)
{
    return (const void *)address;
}

void platform_halt(void)
{
    const Core *port = &rig.elements[CORES + 1];

    fail_msg("%s", (char *)rig_at(port, 2 * sizeof(MessageHeader)));
    abort();
}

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
    memset(grants_checked_at, 0, sizeof(grants_checked_at));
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

void machine_boot_with_swap(uint64_t seed)
{
    machine_boot_board(&(Board){ .seed = seed, .swap = SWAP_SIZE });
}

int machine_set_up(void **state)
{
    machine_boot(0);
    return 0;
}

static void check_endpoint(const Binding *binding, const EndpointConfig *config)
{
    const Cap *gate = binding ? binding->gate : NULL;

    if (!gate) {
        assert_int_equal(config->type, ENDPOINT_INVALID);
    } else if (gate->type == CAP_MEMORY) {
        assert_int_equal(config->type, ENDPOINT_MEMORY);
        assert_int_equal(config->vpe, gate->memory.owner.vpe);
        assert_true(config->vpe
                        ? config->element < DTU_FIRST_CONTEXT
                        : config->element == gate->memory.owner.element);
        assert_true(range_fits(config->memory.base - gate->memory.base,
                               config->memory.size, gate->memory.size));
        assert_false(config->memory.rights & ~gate->rights);
    } else if (gate->type == CAP_SEND_GATE) {
        const Binding *receiver = gate->send_gate->receiver->binding;

        assert_int_equal(config->type, ENDPOINT_SEND);
        assert_int_equal(config->vpe, receiver->vpe->info.id);
        assert_true(config->element < DTU_FIRST_CONTEXT);
        assert_int_equal(config->send.endpoint, receiver->endpoint);
    } else if (gate->type == CAP_SEMAPHORE) {
        assert_int_equal(config->type, ENDPOINT_SEMAPHORE);
        assert_int_equal(config->semaphore.slot, gate->semaphore->slot);
        assert_int_equal(config->semaphore.rights, gate->rights);
    } else {
        assert_int_equal(config->type, ENDPOINT_RECEIVE);
    }
}

uint64_t frame_of(uint64_t entry)
{
    return ((entry & ~X86_PAGE_NO_EXECUTE) - LAYOUT_DRAM_WINDOW) / PAGE;
}

uint64_t page_entry(const Core *core, uint64_t address)
{
    return page_entry_below(core->start.page_table, address);
}

uint64_t page_entry_below(uint64_t root_frame, uint64_t address)
{
    const Core *core = &rig.elements[FIRST_PAGED];
    uint64_t entry = LAYOUT_DRAM_WINDOW + root_frame * PAGE;

    for (unsigned shift = 39; entry && shift >= 12; shift -= 9) {
        const uint64_t *table = rig_at(core, frame_of(entry) * PAGE);

        entry = table[(address >> shift) % 512];
    }
    return entry;
}

static void collect_rights(const Core *core, uint64_t frame, uint8_t *rights)
{
    struct {
        uint64_t frame;
        unsigned level;
    } tables[64] = { { frame, 3 } };

    for (unsigned count = 1, at = 0; at < count; at++) {
        const uint64_t *table = rig_at(core, tables[at].frame * PAGE);

        rights[tables[at].frame - FIRST_FREE_FRAME] |= RIGHT_READ;
        for (unsigned i = 0; i < 512; i++) {
            uint64_t next = frame_of(table[i]);

            if (next - FIRST_FREE_FRAME >= FREE_FRAMES || next == frame) {
                continue;
            }
            if (tables[at].level == 0) {
                rights[next - FIRST_FREE_FRAME] |=
                    RIGHT_READ | (table[i] & X86_PAGE_WRITABLE);
            } else {
                assert_true(count < LENGTH_OF(tables));
                tables[count].frame = next;
                tables[count++].level = tables[at].level - 1;
            }
        }
    }
}

/* A core is granted just what its page tables show, and those to read. */
static void check_grants(Core *core)
{
    unsigned *checked_at = &grants_checked_at[core->dtu.element - FIRST_PAGED];
    unsigned now = rig.elements[rig.count - 1].changes + core->starts;
    uint8_t rights[FREE_FRAMES] = { 0 };

    _Static_assert(X86_PAGE_WRITABLE == RIGHT_WRITE, "one bit serves as both");
    if (!core->running) {
        assert_int_equal(core->dtu.state.mmu.grants, 0);
    } else if (*checked_at != now) {
        *checked_at = now;
        collect_rights(core, core->start.page_table, rights);
        for (uint64_t frame = 0; frame < sizeof(rights); frame++) {
            assert_int_equal(
                dtu_granted_rights(&core->dtu, FIRST_FREE_FRAME + frame),
                rights[frame]);
        }
    }
}

/* Returns how many calls the kernel has open for the VPE, which may be NULL. */
static unsigned check_dtu(const Core *core, const Vpe *vpe)
{
    unsigned first = vpe && vpe_makes_calls(vpe) ? EP_FIRST_FREE : 0;
    const DtuState *state = &core->dtu.state;

    assert_false(state->privileged);
    assert_int_equal(state->vpe, vpe ? vpe->info.id : VPE_ID_NONE);
    if (core->dtu.is_paged && !core->dtu.has_mmu) {
        assert_int_equal(state->started, vpe && vpe_is_alive(vpe));
    } else {
        assert_int_equal(state->started, vpe && vpe->info.state == VPE_RUNNING);
    }
    if (!core->dtu.context) {
        assert_int_equal(core->running,
                         state->started &&
                             state->supervision.switch_phase != SWITCH_VACATED);
    }
    for (unsigned i = first; i < CORE_ENDPOINTS; i++) {
        check_endpoint(vpe ? &vpe->bindings[i] : NULL,
                       &state->endpoints[i].config);
    }
    return vpe ? !!vpe->calls[0].message + !!vpe->calls[1].message : 0;
}

static unsigned check_dtus(void)
{
    unsigned open_calls = 0;

    for (unsigned i = 1; pe_get(i); i++) {
        open_calls += check_dtu(&rig.elements[i], pe_get(i)->vpe);
        for (unsigned bank = 0; bank < pe_get(i)->group->banks; bank++) {
            open_calls += check_dtu(rig_find(dtu_bank_element(i, bank)),
                                    pe_get(i)->banks[bank].vpe);
        }
    }
    for (unsigned i = 0; i < DTU_MIN_HEADERS; i++) {
        const Vpe *vpe = vpe_at(i);

        if (rig.contexts[i]) {
            open_calls +=
                check_dtu(rig.contexts[i],
                          vpe && vpe->element == vpe_context(vpe) ? vpe : NULL);
        }
    }
    return open_calls;
}

bool machine_has_work(void)
{
    return has_fetched || has_report || kernel_has_work() ||
           KERNEL->dtu.state.unread || KERNEL->dtu.state.attention.words_in_use;
}

bool machine_step(void)
{
    const char *violation;
    unsigned held_slots = 0;

    kernel_step();
    violation = kernel_check_invariants();
    if (violation) {
        fail_msg("it does not hold that %s", violation);
    }
    for (unsigned i = 0; i < DTU_MIN_HEADERS; i++) {
        held_slots += KERNEL->dtu.state.headers[i].state == SLOT_HELD;
    }
    assert_int_equal(held_slots, check_dtus() + has_fetched);
    rig_check_semaphores();
    return machine_has_work();
}

bool play_rctmux(Core *core)
{
    if (!core->running || core->is_stubborn ||
        !core->registers[DTU_SET_HELPER].switch_request) {
        return false;
    }
    (void)rig_ring(core, DTU_SET_HELPER, DTU_VACATE | DTU_NO_STALL, 0);
    return true;
}

void machine_settle(void)
{
    bool is_busy;

    do {
        is_busy = machine_step();
        for (unsigned i = 1; pe_get(i); i++) {
            is_busy |= play_rctmux(&rig.elements[i]);
        }
    } while (is_busy);
    for (unsigned i = 0; i < PAGED_CORES; i++) {
        check_grants(&rig.elements[FIRST_PAGED + i]);
    }
}

Status post(Core *core, DtuSet set, const void *call, size_t size)
{
    DtuRegisters *registers = &core->registers[set];
    bool is_program = set == DTU_SET_PROGRAM;

    memcpy(rig_at(core, OUTBOX), call, size);
    registers->data_address = OUTBOX;
    registers->data_size = size;
    registers->reply_endpoint = is_program ? EP_REPLY : EP_HELPER_REPLY;
    registers->reply_label = REPLY_TO_CALL;
    return rig_run(core, set, DTU_SEND,
                   is_program ? EP_SYSCALL : EP_HELPER_SYSCALL);
}

static const MessageHeader *take(Core *core, unsigned endpoint)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];
    const MessageHeader *header;

    if (rig_run(core, DTU_SET_PROGRAM, DTU_FETCH, endpoint) != ERR_NONE) {
        return NULL;
    }
    header = rig_at(core, registers->value);
    registers->message = registers->fetched;
    assert_ok(rig_run(core, DTU_SET_PROGRAM, DTU_ACK, 0));
    return header;
}

const void *take_message(Core *core, unsigned endpoint)
{
    const MessageHeader *header = take(core, endpoint);

    return header ? header + 1 : NULL;
}

Status collect(Core *core, DtuSet set)
{
    const MessageHeader *header;

    do {
        header =
            take(core, set == DTU_SET_PROGRAM ? EP_REPLY : EP_HELPER_REPLY);
    } while (header && header->label != REPLY_TO_CALL);
    if (!header) {
        return ERR_BUSY;
    }
    memset(&reply, 0, sizeof(reply));
    memcpy(&reply, header + 1, min_u64(header->size, sizeof(reply)));
    return (Status)reply.status;
}

Status call_kernel(Core *core, const void *call, size_t size)
{
    assert_ok(post(core, DTU_SET_PROGRAM, call, size));
    machine_settle();
    return collect(core, DTU_SET_PROGRAM);
}

Core *spawn(Core *parent, Selector vpe, Selector quota)
{
    Core *core;

    assert_ok(CALL(parent, CREATE_VPE, CreateVpe, vpe, vpe + 1, quota,
                   1U << PE_SPM, PE_ANY, PE_ANY));
    core = &rig.elements[reply.vpe.pe];
    assert_ok(CALL(parent, START_VPE, StartVpe, vpe, LAYOUT_PROGRAM));
    return core;
}

Core *create_paged(Core *parent, Selector vpe, Selector quota)
{
    assert_ok(CALL(parent, CREATE_VPE, CreateVpe, vpe, vpe + 1, quota,
                   1U << PE_PAGED, PE_ANY, PE_ANY));
    return &rig.elements[reply.vpe.pe];
}

void give(Core *from, Selector vpe, Selector source, Selector destination)
{
    assert_ok(CALL(from, DELEGATE, Delegate, vpe, source, destination, 1,
                   RIGHTS_ALL));
}

Status revoke_one(Core *core, Selector selector)
{
    return CALL(core, REVOKE, Revoke, selector, 1, 0);
}

bool holds(Core *core, Selector selector)
{
    return CALL(core, INSPECT_CAP, InspectCap, selector) == ERR_NONE;
}

Resources in_use(void)
{
    assert_ok(CALL(init, INSPECT_MACHINE, InspectMachine, SEL_QUOTA));
    return reply.quota.used;
}

void assert_in_use(Resources expected)
{
    Resources actual = in_use();

    assert_int_equal(actual.memory, expected.memory);
    assert_int_equal(actual.objects, expected.objects);
    assert_int_equal(actual.vpes, expected.vpes);
}

void listen_on(Core *core, Selector gate, unsigned endpoint)
{
    assert_ok(CALL(core, CREATE_RECEIVE_GATE, CreateReceiveGate, gate, 4,
                   SYSCALL_SLOT_SIZE));
    assert_ok(CALL(core, ACTIVATE, Activate, SEL_VPE, endpoint, gate,
                   INBOX + endpoint * PAGE, 0, 0));
}

Status run_forwarded(Core *core, DtuOpcode opcode, unsigned endpoint)
{
    (void)rig_run(core, DTU_SET_PROGRAM, opcode, endpoint);
    while (core->dtu.state.commands[DTU_SET_PROGRAM].parked_for &&
           machine_step()) {
    }
    return (Status)core->registers[DTU_SET_PROGRAM].status;
}

Status access_on(Core *core, DtuOpcode opcode, unsigned endpoint,
                 uint64_t offset)
{
    DtuRegisters *registers = &core->registers[DTU_SET_PROGRAM];

    registers->data_address = INBOX;
    registers->data_size = 1;
    registers->offset = offset;
    registers->reply_endpoint = EP_REPLY;
    registers->reply_label = 0;
    return run_forwarded(core, opcode, endpoint);
}

Status send_on(Core *core, unsigned endpoint)
{
    return access_on(core, DTU_SEND, endpoint, 0);
}
