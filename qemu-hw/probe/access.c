/*
 * The probe's view of memories, DTUs and cores
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "exec/gdbstub.h"
#include "qemu/units.h"

#include "../contexts.h"
#include "../pe/core-bank.h"
#include "../memory/memory.h"
#include "../semaphores/device.h"
#include "probe.h"

#define MOST_AT_ONCE (1 * MiB)

static void put_bytes(QDict *reply, const char *key, const void *data,
                      size_t size)
{
    g_autofree char *text = g_base64_encode(data, size);

    qdict_put_str(reply, key, text);
}

static guchar *get_bytes(const QDict *request, gsize *size)
{
    return g_base64_decode(qdict_get_try_str(request, "data") ?: "", size);
}

static unsigned element_number(const QDict *request)
{
    return MIN(probe_number(request, "element"), DTU_NO_ELEMENT);
}

/*
 * A core, with the registers that a request is about. For those in a bank, or
 * spilled to a context, it is the core that they were on last: none executes
 * while the probe is served.
 */
typedef struct Loan {
    SkerryCore *core; /* NULL if there are no such registers */
    CoreBank *shown;
    CoreBank own;
} Loan;

static void borrow_core(Loan *loan, const QDict *request)
{
    unsigned element = element_number(request);
    Dtu *holder = skerry_context(element);

    loan->shown = NULL;
    if (holder && holder->state.cu_is_kept) {
        element = holder->element;
        loan->shown = (CoreBank *)holder->state.cu;
    }
    loan->core = (SkerryCore *)object_dynamic_cast(
        OBJECT(skerry_element(element)), TYPE_SKERRY_CORE);
    if (loan->shown) {
        core_bank_save(loan->core, &loan->own);
        core_bank_load(loan->core, loan->shown);
    }
}

static void return_core(const Loan *loan)
{
    if (loan->shown) {
        core_bank_save(loan->core, loan->shown);
        core_bank_load(loan->core, &loan->own);
    }
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Loan, return_core)

const char *probe_describe(const QDict *request, QDict *reply)
{
    const CPUClass *class = SKERRY_CORE(skerry_element(0))->runner.cpu->cc;

    probe_put_number(reply, "elements", skerry_element_count());
    probe_put_number(reply, "time", skerry_now());
    qdict_put_bool(reply, "counters", skerry_has_counters);
    qdict_put_str(reply, "registers",
                  gdb_find_static_feature(class->gdb_core_xml_file)->xml);
    return NULL;
}

static SkerryElement *find_range(const QDict *request, uint64_t size)
{
    SkerryElement *element = skerry_element(element_number(request));

    return element && size <= MOST_AT_ONCE &&
                   range_fits(probe_number(request, "address"), size,
                              memory_region_size(&element->memory))
               ? element
               : NULL;
}

const char *probe_read(const QDict *request, QDict *reply)
{
    uint64_t size = probe_number(request, "size");
    SkerryElement *element = find_range(request, size);

    if (!element) {
        return "no such memory";
    }
    put_bytes(reply, "data", element->bytes + probe_number(request, "address"),
              size);
    return NULL;
}

const char *probe_write(const QDict *request, QDict *reply)
{
    gsize size;
    g_autofree guchar *data = get_bytes(request, &size);
    SkerryElement *element = find_range(request, size);

    if (!element) {
        return "no such memory";
    }
    skerry_element_store(element, probe_number(request, "address"), data, size);
    return NULL;
}

const char *probe_dtu(const QDict *request, QDict *reply)
{
    Dtu *dtu = skerry_dtu_at(element_number(request));
    uint64_t offset = probe_number(request, "offset");
    uint64_t size = probe_number(request, "size");
    DtuRegisters registers[DTU_SETS];

    if (!dtu || !range_fits(offset, size, sizeof(dtu->state))) {
        return "no such DTU state";
    }
    for (unsigned set = 0; set < DTU_SETS; set++) {
        registers[set] = *dtu->registers[set];
    }
    dtu_collect_instructions(dtu);
    put_bytes(reply, "data", (const char *)&dtu->state + offset, size);
    put_bytes(reply, "registers", registers, sizeof(registers));
    probe_put_number(reply, "base", dtu->base);
    return NULL;
}

const char *probe_semaphores(const QDict *request, QDict *reply)
{
    put_bytes(reply, "data", &skerry_semaphore_unit()->state,
              sizeof(SemaphoreUnitState));
    return NULL;
}

const char *probe_cpu(const QDict *request, QDict *reply)
{
    g_autoptr(GByteArray) registers = g_byte_array_new();
    g_auto(Loan) loan = { 0 };
    CPUState *cpu;

    borrow_core(&loan, request);
    if (!loan.core) {
        return "no such core";
    }
    cpu = loan.core->runner.cpu;
    for (int i = 0; i < cpu->gdb_num_g_regs; i++) {
        gdb_read_register(cpu, registers, i);
    }
    put_bytes(reply, "data", registers->data, registers->len);
    return NULL;
}

const char *probe_set_cpu(const QDict *request, QDict *reply)
{
    uint64_t number = probe_number(request, "register");
    g_auto(Loan) loan = { 0 };
    CPUState *cpu;
    uint8_t value[16] = { 0 };
    gsize size;
    g_autofree guchar *data = get_bytes(request, &size);

    borrow_core(&loan, request);
    cpu = loan.core ? loan.core->runner.cpu : NULL;
    if (!cpu || number >= cpu->gdb_num_g_regs || size > sizeof(value)) {
        return "no such register";
    }
    memcpy(value, data, size);
    cpu->cc->gdb_write_register(cpu, value, (int)number);
    return NULL;
}

/* Writes the data, if there is any, over its start. */
const char *probe_bank_window(const QDict *request, QDict *reply)
{
    g_auto(Loan) loan = { 0 };
    BankWindow none = { 0 };
    BankWindow *window = &none;
    gsize size;
    g_autofree guchar *data = get_bytes(request, &size);

    borrow_core(&loan, request);
    if (loan.core && loan.core->banks) {
        window = core_bank_window(loan.core);
    }
    memcpy(window, data, MIN(size, sizeof(*window)));
    put_bytes(reply, "data", window, sizeof(*window));
    return NULL;
}
