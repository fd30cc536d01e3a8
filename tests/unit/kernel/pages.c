/*
 * What a paged core's tables show, and that its grants say the same
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "pages.h"
#include "util/x86.h"

#define FIRST_FREE_FRAME (MODULES_SIZE / PAGE)
#define FREE_FRAMES (DRAM_SIZE / PAGE - FIRST_FREE_FRAME)

/* The sum of what can change the grants of a core, when they were checked */
static unsigned grants_checked_at[PAGED_CORES];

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

void grants_check(void)
{
    for (unsigned i = 0; i < PAGED_CORES; i++) {
        check_grants(&rig.elements[FIRST_PAGED + i]);
    }
}

void grants_forget(void)
{
    memset(grants_checked_at, 0, sizeof(grants_checked_at));
}
