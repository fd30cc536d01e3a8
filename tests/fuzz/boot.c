/*
 * Fuzzes the kernel's loader: the input is the module of init and of the helper
 *
 * The kernel must either load it where such a program belongs, or end the boot
 * with a panic that says that it cannot.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "kernel/loader.h"
#include "kernel/pe.h"
#include "tests/fuzz/elf_seeds.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/kernel/board.h"

/* Within what the machine's own modules take */
#define MODULE_ADDRESS (16 * PAGE)
#define MODULE_SIZE (32 * PAGE)

static jmp_buf refused;

/* The linker puts this in the place of `panic`. */
void __wrap_panic(const char *format, ...);
void __wrap_panic(const char *format, ...)
{
    REQUIRE(strstr(format, "cannot load"));
    longjmp(refused, 1);
}

void fuzz_set_up(void)
{
    SmallProgram seeds[] = { small_program(LAYOUT_PROGRAM),
                             small_program(LAYOUT_HELPER) };

    for (size_t i = 0; i < LENGTH_OF(seeds); i++) {
        fuzz_add_seed(&seeds[i], sizeof(seeds[i]));
    }
    machine_boot(0);
}

static void check_segments(const uint8_t *file, uint64_t size, uint64_t low,
                           uint64_t high)
{
    const ElfHeader *header = (const ElfHeader *)file;

    for (unsigned i = 0; i < header->segment_count; i++) {
        ElfSegment segment;

        memcpy(&segment, file + header->segments_offset + i * sizeof(segment),
               sizeof(segment));
        if (segment.type == ELF_SEGMENT_LOAD) {
            REQUIRE(range_fits(segment.offset, segment.file_size, size));
            REQUIRE(segment.address >= low &&
                    range_fits(segment.address, segment.file_size, high));
        }
    }
}

/* The input's last byte says how many zeros follow it in the file. */
void fuzz_run(Input *input)
{
    uint8_t *file = rig_at(&rig.elements[rig.count - 1], MODULE_ADDRESS);
    uint64_t zeros = input->size ? input->bytes[input->size - 1] * 256 : 0;
    const BootModule module = { "input", MODULE_ADDRESS, MODULE_SIZE,
                                input->size + zeros };

    take_bytes(input, file, MODULE_SIZE);
    if (!setjmp(refused)) {
        loader_install_init(pe_get(1)->vpe, &module);
        check_segments(file, module.file_size, LAYOUT_PROGRAM,
                       LAYOUT_MIN_SCRATCHPAD);
    }
    if (!setjmp(refused)) {
        loader_init(&module, pe_get(1)->vpe->quota);
        check_segments(file, module.file_size, LAYOUT_HELPER,
                       LAYOUT_HELPER_END);
        machine_boot(0); /* which frees the helper's frames */
    }
}
