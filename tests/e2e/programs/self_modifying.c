/*
 * Changes code by stores that cross into a new page, while QEMU's TLB grows
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>

#define PAGE 4096
#define ROUNDS 2500

typedef int Function(void);
typedef uint64_t __attribute__((aligned(1))) Unaligned;

int main(void)
{
    uint8_t *pages =
        mmap(NULL, 2 * ROUNDS * PAGE, PROT_READ | PROT_WRITE | PROT_EXEC,
             MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int stale = 0;

    for (size_t i = 0; i < ROUNDS; i++) {
        volatile uint8_t *code = pages + (2 * i + 1) * PAGE - 6;

        code[0] = 0xb8; /* mov $1, %eax */
        code[1] = 1;
        code[5] = 0xc3; /* ret */
        stale += ((Function *)code)() != 1;
        *(volatile Unaligned *)(code + 1) = 0xc300000002;
        stale += ((Function *)code)() != 2;
    }
    printf("%d stale\n", stale);
    return 0;
}
