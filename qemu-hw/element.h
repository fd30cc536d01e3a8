/*
 * An element of the interconnect: a memory behind a DTU (thesis 5.6)
 *
 * As it is, it serves as the DRAM. A PE is a subclass that adds a CU.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SKERRY_ELEMENT_H
#define SKERRY_ELEMENT_H

#include "exec/memory.h"
#include "hw/qdev-core.h"

#include "abi/boot.h"
#include "dtu/dtu.h"
#include "scheduler/scheduler.h"

#define TYPE_SKERRY_ELEMENT "skerry-element"
OBJECT_DECLARE_TYPE(SkerryElement, SkerryElementClass, SKERRY_ELEMENT)

struct SkerryElement {
    DeviceState parent_obj;

    /* Set before it is realized. Of a memory, only the size is described. */
    PeDescription description;
    uint64_t link_delay; /* one way, between it and the interconnect */

    MemoryRegion memory;
    uint8_t *bytes;
    ram_addr_t ram_address;
    unsigned long *stored; /* pages that a DTU has written, one bit each */
    uint64_t dense_size;   /* of its start, which has the host's huge pages */

    /* Whose memory the DTU works on: its own, or for a paged core the DRAM */
    SkerryElement *backing;

    Alarm alarm;
    DtuRegisters registers[DTU_SETS]; /* unless the CU has them elsewhere */

    /* Apart, since QOM would touch every page of its tables */
    Dtu *dtu;
};

/* The DTU's signals to the CU. One that is left out goes nowhere. */
struct SkerryElementClass {
    DeviceClass parent_class;

    void (*start)(SkerryElement *element, const CuStart *start);
    void (*stop)(SkerryElement *element);
    void (*keep)(SkerryElement *element);
    void (*resume)(SkerryElement *element);
    void (*stall)(SkerryElement *element, bool stalled);
    void (*interrupt)(SkerryElement *element, bool raised);
    void (*flush)(SkerryElement *element);
    void (*wipe)(SkerryElement *element);
    uint64_t (*time_run)(SkerryElement *element);
    void (*count_instructions)(SkerryElement *element, bool is_on);
    void (*take_instructions)(SkerryElement *element, PerfCounters *executed);

    /* Whether a seed delays and splits its commands */
    bool has_latency;
};

/* Gives it the next number on the interconnect. */
void skerry_element_attach(SkerryElement *element);

/* A subclass calls this from its own realize. It attaches the PE too. */
bool skerry_pe_realize(SkerryElement *element, uint64_t memory_size,
                       Error **errp);

/* For a paged PE: its DTU works on the DRAM, and not on its own memory. */
void skerry_pe_use_dram(SkerryElement *element);

/* Whether the board's DTUs have performance counters */
extern bool skerry_has_counters;

unsigned skerry_element_count(void);
SkerryElement *skerry_element(unsigned number);

const char *skerry_command_name(DtuOpcode opcode);

/* That of a PE, of the DRAM or of a context; NULL for any other number */
Dtu *skerry_dtu_at(unsigned number);

extern const DtuOps skerry_element_ops;
extern const VMStateDescription skerry_dtu_state, skerry_element_state;

/* The first field of a subclass's state */
#define VMSTATE_ELEMENT(Type) \
    VMSTATE_STRUCT(parent_obj, Type, 0, skerry_element_state, SkerryElement)

#endif
