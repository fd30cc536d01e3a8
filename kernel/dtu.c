/*
 * All of the kernel's access to its DTU, and through it to the others
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/note.h"
#include "dtu.h"
#include "panic.h"
#include "platform.h"
#include "util/string.h"

/* Pointed anew at whatever the kernel has to reach */
#define KERNEL_EP_SCRATCH 1
#define KERNEL_EP_DRAM 2

#define REMOTE_TIME_LIMIT_NS 1000000000

static unsigned dram_element;

static void set_data(const void *data, uint64_t size)
{
    DtuRegisters *registers = platform_registers();

    registers->data_address = platform_address(data);
    registers->data_size = size;
}

static Status run_remote(DtuOpcode opcode, unsigned endpoint)
{
    DtuRegisters *registers = platform_registers();
    Status status;

    registers->timeout = REMOTE_TIME_LIMIT_NS;
    status = platform_run(opcode, endpoint);
    registers->timeout = 0;
    return status;
}

static void require(Status status, const char *action, unsigned element)
{
    if (status != ERR_NONE) {
        panic("%s element %u: %s", action, element, status_text(status));
    }
}

static Status try_external(const DtuExternal *request)
{
    set_data(request, sizeof(*request));
    return run_remote(DTU_EXTERNAL, 0);
}

static void external(ExternalOpcode opcode, unsigned element,
                     DtuExternal *request)
{
    request->opcode = opcode;
    request->element = element;
    require(try_external(request), "controlling", element);
}

void dtu_configure(unsigned element, unsigned endpoint,
                   const EndpointConfig *config)
{
    external(EXTERNAL_CONFIGURE, element,
             &(DtuExternal){ .endpoint = endpoint, .config = *config });
}

Status dtu_invalidate(unsigned element, unsigned endpoint, bool force,
                      uint32_t *credits)
{
    Status status = try_external(&(DtuExternal){
        .opcode = EXTERNAL_INVALIDATE,
        .element = element,
        .endpoint = endpoint,
        .force = force,
    });

    if (status != ERR_CREDITS_OUTSTANDING) {
        require(status, "invalidating an endpoint of", element);
        *credits = platform_registers()->value;
    }
    return status;
}

void dtu_downgrade(unsigned element)
{
    external(EXTERNAL_DOWNGRADE, element, &(DtuExternal){ 0 });
}

void dtu_reset(unsigned element, uint32_t vpe)
{
    external(EXTERNAL_RESET, element, &(DtuExternal){ .vpe = vpe });
}

void dtu_start(unsigned element, const CuStart *start)
{
    external(EXTERNAL_START, element, &(DtuExternal){ .start = *start });
}

void dtu_stop(unsigned element)
{
    external(EXTERNAL_STOP, element, &(DtuExternal){ 0 });
}

void dtu_interrupt(unsigned element)
{
    external(EXTERNAL_INTERRUPT, element, &(DtuExternal){ 0 });
}

void dtu_flush_tlbs(unsigned element)
{
    external(EXTERNAL_FLUSH, element, &(DtuExternal){ 0 });
}

void dtu_supervise(unsigned element, DtuLimits limits)
{
    external(EXTERNAL_SUPERVISE, element, &(DtuExternal){ .limits = limits });
}

DtuReport dtu_poll(unsigned element, uint32_t take)
{
    DtuExternal request = { .take = take };

    external(EXTERNAL_POLL, element, &request);
    return request.report;
}

bool dtu_relay(unsigned element, DtuRelay relay)
{
    external(EXTERNAL_RELAY, element, &(DtuExternal){ .relay = relay });
    return platform_registers()->value;
}

void dtu_evict(unsigned element)
{
    external(EXTERNAL_EVICT, element, &(DtuExternal){ 0 });
}

void dtu_swap(ExternalOpcode opcode, unsigned element, DtuSwap swap)
{
    external(opcode, element, &(DtuExternal){ .swap = swap });
}

/* Every switch comes by here, so it fills in only what the command reads. */
DtuReport dtu_select(unsigned element, unsigned bank, uint64_t swap_address,
                     DtuLimits limits)
{
    static DtuExternal request;

    request.banking.bank = bank;
    request.banking.address = swap_address;
    request.banking.limits = limits;
    external(EXTERNAL_SELECT, element, &request);
    return request.report;
}

void dtu_move_bank(ExternalOpcode opcode, unsigned element, unsigned bank,
                   unsigned context)
{
    external(opcode, element,
             &(DtuExternal){ .banking = { .bank = bank, .context = context } });
}

void dtu_set_semaphore(SemaphoreSetting setting)
{
    external(EXTERNAL_SET_SEMAPHORE, SEMAPHORE_UNIT_ELEMENT,
             &(DtuExternal){ .semaphore = setting });
}

void dtu_get_semaphore(unsigned slot, uint32_t *value, uint32_t *waiters)
{
    external(EXTERNAL_GET_SEMAPHORE, SEMAPHORE_UNIT_ELEMENT,
             &(DtuExternal){ .semaphore.slot = slot });
    *value = (uint32_t)platform_registers()->value;
    *waiters = platform_registers()->value >> 32;
}

Status dtu_count(unsigned element, bool watch, PerfCounters *total)
{
    Status status = try_external(&(DtuExternal){
        .opcode = EXTERNAL_COUNT,
        .element = element,
        .watch = watch,
    });

    if (status != ERR_NO_COUNTERS) {
        require(status, "reading the counters of", element);
        *total = platform_registers()->counters;
    }
    return status;
}

uint64_t dtu_now(void)
{
    require(platform_run(DTU_CLOCK, 0), "reading the clock of", KERNEL_ELEMENT);
    return platform_registers()->value;
}

void dtu_set_alert(uint64_t when)
{
    platform_registers()->offset = when;
    require(platform_run(DTU_SET_ALERT, 0), "setting the alert of",
            KERNEL_ELEMENT);
}

static void note_name(const VpeInfo *info)
{
    uint64_t name[NOTE_WORDS];

    _Static_assert(sizeof(name) == sizeof(info->name), "a name is one note");
    memcpy(name, info->name, sizeof(name));
    note_fill(platform_registers(), name[0], name[1], name[2], name[3]);
    (void)platform_run(DTU_NOTE, NOTE_VPE_NAME);
}

void dtu_note_vpe(const VpeInfo *info, unsigned context)
{
    note_name(info);
    note_fill(platform_registers(), info->id, context, 0, 0);
    (void)platform_run(DTU_NOTE, NOTE_VPE);
}

void dtu_note_rename(const VpeInfo *info)
{
    note_name(info);
    note_fill(platform_registers(), info->id, 0, 0, 0);
    (void)platform_run(DTU_NOTE, NOTE_RENAME);
}

void dtu_attach_dram(unsigned element, uint64_t size)
{
    EndpointConfig config = {
        .type = ENDPOINT_MEMORY,
        .element = element,
        .memory = { 0, size, RIGHT_READ | RIGHT_WRITE, 0 },
    };

    dram_element = element;
    dtu_configure(KERNEL_ELEMENT, KERNEL_EP_DRAM, &config);
}

static void point_scratch_endpoint(Address at, EndpointConfig config)
{
    config.element = at.element;
    config.vpe = at.vpe;
    external(EXTERNAL_INVALIDATE, KERNEL_ELEMENT,
             &(DtuExternal){ .endpoint = KERNEL_EP_SCRATCH });
    dtu_configure(KERNEL_ELEMENT, KERNEL_EP_SCRATCH, &config);
}

static void access_memory(DtuOpcode opcode, Address at, uint64_t address,
                          const void *data, uint64_t size)
{
    unsigned endpoint = KERNEL_EP_DRAM;

    if (at.element != dram_element) {
        MemoryConfig memory = { 0, address + size, RIGHT_READ | RIGHT_WRITE,
                                0 };

        endpoint = KERNEL_EP_SCRATCH;
        point_scratch_endpoint(
            at, (EndpointConfig){ .type = ENDPOINT_MEMORY, .memory = memory });
    }
    set_data(data, size);
    platform_registers()->offset = address;
    require(run_remote(opcode, endpoint), "accessing the memory of",
            at.element);
}

void dtu_read(Address from, uint64_t address, void *data, uint64_t size)
{
    access_memory(DTU_READ, from, address, data, size);
}

void dtu_write(Address to, uint64_t address, const void *data, uint64_t size)
{
    access_memory(DTU_WRITE, to, address, data, size);
}

void dtu_clear(Address in, uint64_t address, uint64_t size)
{
    access_memory(DTU_CLEAR, in, address, NULL, size);
}

Status dtu_send(Address to, unsigned endpoint, uint64_t label, const void *data,
                uint64_t size)
{
    SendConfig send = { label, endpoint, size, 1, 1 };

    point_scratch_endpoint(
        to, (EndpointConfig){ .type = ENDPOINT_SEND, .send = send });
    set_data(data, size);
    platform_registers()->reply_endpoint = DTU_NO_ENDPOINT;
    return platform_run(DTU_SEND, KERNEL_EP_SCRATCH);
}

static Incoming run_receive(DtuOpcode opcode, Status *status)
{
    DtuRegisters *registers = platform_registers();

    registers->wait_mask = 1ULL << KERNEL_EP_CALLS;
    *status = platform_run(opcode, KERNEL_EP_CALLS);
    if (*status == ERR_NONE) {
        return (Incoming){ registers->fetched, DTU_NO_ELEMENT,
                           platform_pointer(registers->value) };
    }
    return (Incoming){
        .element = *status == ERR_ATTENTION ? registers->value : DTU_NO_ELEMENT,
    };
}

Incoming dtu_fetch(void)
{
    Status status;

    return run_receive(DTU_FETCH, &status);
}

Incoming dtu_sleep(void)
{
    Status status;

    return run_receive(DTU_SLEEP, &status);
}

void dtu_drop(MessageId message)
{
    platform_registers()->message = message;
    require(platform_run(DTU_ACK, 0), "freeing a slot of", KERNEL_ELEMENT);
}

static void set_reply(MessageId message, unsigned element, const void *data,
                      uint64_t size)
{
    set_data(data, size);
    platform_registers()->message = message;
    platform_registers()->route = element;
}

void dtu_reply(MessageId message, unsigned element, const void *data,
               uint64_t size)
{
    set_reply(message, element, data, size);
    if (platform_run(DTU_REPLY, 0) != ERR_NONE) {
        dtu_drop(message);
    }
}

Incoming dtu_reply_and_sleep(MessageId message, unsigned element,
                             const void *data, uint64_t size)
{
    Status status;
    Incoming next;

    set_reply(message, element, data, size);
    next = run_receive(DTU_REPLY_SLEEP, &status);
    if (status != ERR_NONE && status != ERR_ATTENTION &&
        status != ERR_INTERRUPTED) {
        dtu_drop(message);
    }
    return next;
}
