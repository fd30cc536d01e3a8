/*
 * The kernel's start, and its loop
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/layout.h"
#include "call.h"
#include "cap.h"
#include "kernel.h"
#include "loader.h"
#include "memory.h"
#include "panic.h"
#include "pe.h"
#include "pool.h"
#include "quota.h"
#include "report.h"
#include "revoke.h"
#include "schedule.h"
#include "semaphore.h"
#include "settings.h"
#include "space.h"
#include "util/string.h"
#include "vpe.h"

static Incoming incoming;

static const BootModule *find_module(const BootInfo *info, const char *name)
{
    for (unsigned i = 0; i < info->module_count; i++) {
        if (strcmp(info->modules[i].name, name) == 0) {
            return &info->modules[i];
        }
    }
    panic("there is no boot module named %s", name);
}

/*
 * Init gets all authority. Its first capabilities are no roots, since it and
 * the whole quota last as long as the machine.
 */
static void start_init(const BootInfo *info, Quota *everything)
{
    static const char name[] = "init";
    VpePlan plan;
    Vpe *init;
    Pe *pe;

    if (pe_choose(PE_KINDS_X86, PE_ANY, PE_ANY, everything, &pe) != ERR_NONE) {
        panic("the board has no core for init");
    }
    if (vpe_plan(pe, &plan) != ERR_NONE ||
        quota_check(everything, plan.cost) != ERR_NONE) {
        panic("the DRAM has no room for init");
    }
    plan.priority = PRIORITY_HIGHEST;
    init = vpe_create(&plan, everything, name, sizeof(name));
    cap_create(init, SEL_VPE, CAP_VPE, 0, NULL)->vpe = init;
    vpe_give_memory(init, init, SEL_MEMORY, NULL);
    cap_create(init, SEL_QUOTA, CAP_QUOTA, RIGHT_INSPECT, NULL)->quota =
        everything;
    for (unsigned i = 0; i < info->module_count; i++) {
        memory_create(init, SEL_FIRST_FREE + i, RIGHTS_MEMORY,
                      info->modules[i].address, info->modules[i].size);
    }
    loader_write(init, LAYOUT_BOOT_INFO, info, sizeof(*info));
    vpe_start(init, loader_install_init(init, find_module(info, name)));
}

void kernel_boot(const BootInfo *info)
{
    const unsigned dram_element = info->pe_count;
    Quota *everything;

    ASSERT(info->magic == BOOT_MAGIC);
    pes_init(info);
    for (unsigned i = KERNEL_ELEMENT + 1; i <= dram_element; i++) {
        dtu_downgrade(i);
    }

    settings_read(info);
    pes_share_swap(1U << PE_SPM, info->dram_size - settings.swap,
                   settings.swap - settings.stream_swap);
    pes_share_swap(PE_KINDS_WITH_PORTS, info->dram_size - settings.stream_swap,
                   settings.stream_swap);
    incoming = (Incoming){ .element = DTU_NO_ELEMENT };
    pools_init();
    caps_init();
    revoke_init();
    schedule_init();
    semaphores_init(info->semaphore_slots);
    spaces_init();
    memory_init(dram_element, info->dram_size, settings.swap);
    everything = quota_create(
        NULL, (Resources){ memory_size(), KERNEL_MAX_OBJECTS, vpes_init() });
    for (unsigned i = 0; i < info->module_count; i++) {
        memory_take(everything, memory_frames(info->modules[i].address,
                                              info->modules[i].size));
    }
    loader_init(find_module(info, "helper"), everything);
    start_init(info, everything);
}

bool kernel_has_work(void)
{
    return schedule_is_pending() || revoke_is_pending();
}

void kernel_step(void)
{
    Call *served = incoming.id ? call_serve(incoming) : NULL;

    if (incoming.element != DTU_NO_ELEMENT) {
        report_serve(incoming.element);
    }
    if (kernel_has_work()) {
        if (served) {
            call_finish(served, (Status)served->reply.status);
        }
        if (schedule_is_pending()) {
            schedule_step();
        }
        revoke_step();
        incoming = kernel_has_work() ? dtu_fetch() : dtu_sleep();
    } else if (served) {
        MessageId message = served->message;

        served->message = 0;
        incoming = dtu_reply_and_sleep(message, served->caller->element,
                                       &served->reply, served->reply_size);
    } else {
        incoming = dtu_sleep();
    }
}
