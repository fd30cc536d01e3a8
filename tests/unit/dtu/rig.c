/*
 * Real DTUs on the host, with plain memory and a clock that the test winds
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "rig.h"

#define HOST_PAGE 4096

Rig rig;

static RigElement *element_of(Dtu *dtu)
{
    return CONTAINER_OF(dtu, RigElement, dtu);
}

static void *checked(Dtu *dtu, uint64_t address, uint64_t size)
{
    assert_true(range_fits(address, size, dtu->memory_size));
    return rig_at(element_of(dtu), address);
}

static const void *op_view(Dtu *dtu, uint64_t address)
{
    return checked(dtu, address, 0);
}

static void op_store(Dtu *dtu, uint64_t address, const void *data,
                     uint64_t size)
{
    element_of(dtu)->changes++;
    memmove(checked(dtu, address, size), data, size);
}

static void op_clear(Dtu *dtu, uint64_t address, uint64_t size)
{
    char *start = checked(dtu, address, size);
    uint64_t head = min_u64(size, -address % HOST_PAGE);
    uint64_t pages = align_down(size - head, HOST_PAGE);

    element_of(dtu)->changes++;
    memset(start, 0, head);
    if (pages > 0) {
        assert_int_equal(madvise(start + head, pages, MADV_DONTNEED), 0);
    }
    memset(start + head + pages, 0, size - head - pages);
}

/* The host has a page only if it was used, if only to be read. */
static void op_move(Dtu *to, Dtu *from)
{
    uint64_t pages = from->memory_size / HOST_PAGE;
    unsigned char *used = malloc(pages);

    assert_int_equal(
        mincore(checked(from, 0, from->memory_size), from->memory_size, used),
        0);
    for (uint64_t at = 0; at < from->memory_size; at += HOST_PAGE) {
        if (used[at / HOST_PAGE] & 1) {
            op_store(to, at, op_view(from, at), HOST_PAGE);
        }
    }
    free(used);
    op_clear(from, 0, from->memory_size);
}

static Dtu *op_context(Dtu *dtu, unsigned element)
{
    RigElement *context =
        element >= DTU_FIRST_CONTEXT ? rig_find(element) : NULL;

    return context ? &context->dtu : NULL;
}

static Status deliver(DtuPacket *packet)
{
    RigElement *target = rig_find(packet->element);

    if (packet->element == SEMAPHORE_UNIT_ELEMENT) {
        return semaphore_unit_receive(&rig.semaphores, packet);
    }
    return target ? dtu_receive(&target->dtu, packet) : ERR_NO_ELEMENT;
}

static Status op_transmit(Dtu *dtu, DtuPacket *packet)
{
    return deliver(packet);
}

static uint64_t op_latency(Dtu *dtu, unsigned peer)
{
    return rig.noisy ? random_below(2) * random_below(100) : rig.latency;
}

static uint64_t op_packet_size(Dtu *dtu, uint64_t remaining)
{
    if (rig.noisy && remaining > 0) {
        return random_below(2) ? remaining : 1 + random_below(remaining);
    }
    return rig.packet_size ? min_u64(rig.packet_size, remaining) : remaining;
}

static void op_start(Dtu *dtu, const CuStart *start)
{
    element_of(dtu)->start = *start;
    element_of(dtu)->running = true;
    element_of(dtu)->starts++;
    element_of(dtu)->core_register = 0;
}

static void op_keep(Dtu *dtu)
{
    memcpy(dtu->state.cu, &element_of(dtu)->core_register, dtu->cu_size);
}

static void op_resume(Dtu *dtu)
{
    op_start(dtu, &dtu->state.start);
    memcpy(&element_of(dtu)->core_register, dtu->state.cu, dtu->cu_size);
}

static void op_stop(Dtu *dtu)
{
    element_of(dtu)->running = false;
}

static void op_stall(Dtu *dtu, bool stalled)
{
    element_of(dtu)->stalled = stalled;
}

static void op_interrupt(Dtu *dtu, bool raised)
{
    element_of(dtu)->interrupted = raised;
}

static void op_flush(Dtu *dtu)
{
    element_of(dtu)->flushes++;
}

static void op_wipe(Dtu *dtu)
{
    element_of(dtu)->wipes++;
}

static uint64_t op_time_run(Dtu *dtu)
{
    return element_of(dtu)->time_run;
}

static bool op_has_counters(Dtu *dtu)
{
    return !rig.lacks_counters;
}

static void op_count_instructions(Dtu *dtu, bool is_on)
{
    element_of(dtu)->counts_instructions = is_on;
}

static void op_take_instructions(Dtu *dtu, PerfCounters *executed)
{
    assert_true(element_of(dtu)->counts_instructions);
    executed->instructions = element_of(dtu)->executed;
    element_of(dtu)->executed = 0;
}

static uint64_t op_now(Dtu *dtu)
{
    return rig.now;
}

static uint64_t op_epoch(Dtu *dtu)
{
    return 1000000;
}

static void op_set_alarm(Dtu *dtu, uint64_t when)
{
    element_of(dtu)->alarm = when;
}

static void op_completed(Dtu *dtu, DtuSet set, DtuOpcode opcode, Status status)
{
    assert_int_not_equal(status, ERR_BUSY);
}

static const DtuOps rig_ops = {
    .view = op_view,
    .store = op_store,
    .clear = op_clear,
    .move = op_move,
    .context = op_context,
    .transmit = op_transmit,
    .latency = op_latency,
    .packet_size = op_packet_size,
    .start = op_start,
    .stop = op_stop,
    .keep = op_keep,
    .resume = op_resume,
    .stall = op_stall,
    .interrupt = op_interrupt,
    .flush = op_flush,
    .wipe = op_wipe,
    .time_run = op_time_run,
    .has_counters = op_has_counters,
    .count_instructions = op_count_instructions,
    .take_instructions = op_take_instructions,
    .now = op_now,
    .epoch = op_epoch,
    .set_alarm = op_set_alarm,
    .completed = op_completed,
};

static void power_on(RigElement *element)
{
    element->time_run = DTU_NEVER;
    element->dtu.ops = &rig_ops;
    for (unsigned set = 0; set < DTU_SETS; set++) {
        element->dtu.registers[set] = &element->registers[set];
    }
    dtu_power_on(&element->dtu);
}

static bool is_bank(unsigned element)
{
    unsigned pe = dtu_pe_of_bank(element);

    return pe < rig.count &&
           dtu_number_of_bank(element) < rig.elements[pe].dtu.banks;
}

RigElement *rig_find(unsigned element)
{
    const RigElement *dram = &rig.elements[rig.count - 1];
    unsigned index = element - DTU_FIRST_CONTEXT;

    if (index >= DTU_CONTEXTS && !is_bank(element)) {
        return element < rig.count ? &rig.elements[element] : NULL;
    }
    if (!rig.contexts[index]) {
        rig.contexts[index] = calloc(1, sizeof(RigElement));
        rig.contexts[index]->memory = dram->memory;
        rig.contexts[index]->dtu.context = element;
        rig.contexts[index]->dtu.dram_size = dram->dtu.memory_size;
        power_on(rig.contexts[index]);
    }
    return rig.contexts[index];
}

RigElement *rig_bank(const RigElement *pe, unsigned bank)
{
    return rig_find(dtu_bank_element(pe->dtu.element, bank));
}

unsigned rig_number(const RigElement *element)
{
    return element->dtu.context ?: element->dtu.element;
}

void rig_reset(uint64_t seed)
{
    for (unsigned i = 0; i < rig.count; i++) {
        if (rig.elements[i].memory && !rig.elements[i].dtu.is_paged) {
            munmap(rig_at(&rig.elements[i], 0),
                   rig.elements[i].dtu.memory_size);
        }
    }
    for (unsigned i = 0; i < LENGTH_OF(rig.contexts); i++) {
        free(rig.contexts[i]);
    }
    memset(&rig, 0, sizeof(rig));
    random_seed(seed);
    rig.semaphores.transmit = deliver;
}

RigElement *rig_add(uint64_t memory, unsigned endpoints, unsigned headers)
{
    RigElement *element = &rig.elements[rig.count];
    Dtu *dtu = &element->dtu;

    if (memory != RIG_HOST_MEMORY) {
        void *bytes = mmap(NULL, memory, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        assert_ptr_not_equal(bytes, MAP_FAILED);
        element->memory = (uintptr_t)bytes;
    }
    dtu->element = rig.count++;
    dtu->endpoints = endpoints;
    dtu->headers = headers;
    dtu->memory_size = memory;
    power_on(element);
    return element;
}

void rig_make_paged(RigElement *element, const RigElement *dram)
{
    element->memory = dram->memory;
    element->dtu.memory_size = dram->dtu.memory_size;
    element->dtu.is_paged = true;
}

void rig_give_banks(RigElement *element, unsigned banks)
{
    element->dtu.banks = banks;
    element->dtu.cu_size = banks ? sizeof(element->core_register) : 0;
}

static unsigned check_line(unsigned index)
{
    const SemaphoreUnitState *unit = &rig.semaphores.state;
    const UnitSlot *slot = &unit->slots[index];
    unsigned previous = NO_WAITER;
    unsigned length = 0;

    for (unsigned number = slot->first; number != NO_WAITER;
         number = unit->waiters[number].next) {
        const DtuState *state = &rig_find((number - 1) / DTU_SETS)->dtu.state;
        const DtuCommand *command = &state->commands[(number - 1) % DTU_SETS];

        assert_true(command->is_in_line && command->phase != PHASE_IDLE);
        assert_int_equal(
            state->endpoints[command->endpoint].config.semaphore.slot, index);
        assert_int_equal(unit->waiters[number].previous, previous);
        previous = number;
        length++;
    }
    assert_int_equal(slot->last, previous);
    assert_int_equal(slot->waiters, length);
    assert_true(slot->value <= (length ? 0 : slot->maximum));
    return length;
}

static unsigned count_in_line(const RigElement *element)
{
    return element ? element->dtu.state.commands[DTU_SET_PROGRAM].is_in_line +
                         element->dtu.state.commands[DTU_SET_HELPER].is_in_line
                   : 0;
}

void rig_check_semaphores(void)
{
    unsigned waiters = 0;

    if (rig.semaphores.slot_count == 0) {
        return;
    }
    for (unsigned i = 0; i < rig.semaphores.slot_count; i++) {
        waiters += check_line(i);
    }
    for (unsigned i = 0; i < rig.count; i++) {
        waiters -= count_in_line(&rig.elements[i]);
    }
    for (unsigned i = 0; i < LENGTH_OF(rig.contexts); i++) {
        waiters -= count_in_line(rig.contexts[i]);
    }
    assert_int_equal(waiters, 0);
}

static RigElement *next_to_ring(void)
{
    RigElement *next = &rig.elements[0];

    for (unsigned i = 1; i < rig.count; i++) {
        if (rig.elements[i].alarm < next->alarm) {
            next = &rig.elements[i];
        }
    }
    return next;
}

uint64_t rig_next_alarm(void)
{
    return next_to_ring()->alarm;
}

bool rig_tick(void)
{
    RigElement *next = next_to_ring();

    if (next->alarm == DTU_NEVER) {
        return false;
    }
    rig.now = max_u64(rig.now, next->alarm);
    next->alarm = DTU_NEVER;
    dtu_alarm(&next->dtu);
    return true;
}

Status rig_ring(RigElement *element, DtuSet set, unsigned word,
                unsigned endpoint)
{
    assert_true(
        dtu_ring(&element->dtu, set, word | endpoint << DTU_ENDPOINT_SHIFT));
    return (Status)element->registers[set].status;
}

Status rig_run(RigElement *element, DtuSet set, DtuOpcode opcode,
               unsigned endpoint)
{
    const DtuCommand *command = &element->dtu.state.commands[set];
    Status status = rig_ring(element, set, opcode, endpoint);

    while (status == ERR_BUSY && command->phase != PHASE_SLEEPING &&
           !command->parked_for) {
        assert_true(rig_tick());
        status = (Status)element->registers[set].status;
    }
    return status;
}
