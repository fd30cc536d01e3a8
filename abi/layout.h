/*
 * The address space of an x86 PE
 *
 * On a scratchpad core these are physical addresses as well. Everything of
 * Skerry's own lies below 4 MiB, where static Linux executables begin. The
 * file is also read by the assembler and by linker scripts.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_LAYOUT_H
#define ABI_LAYOUT_H

/* It has 64 bits, so that no product with a frame's number wraps. */
#define LAYOUT_PAGE_SIZE 0x1000UL

/* Two page tables that map the first GiB to itself, written by a reset */
#define LAYOUT_RESET_TABLES 0x1000

/* Each command set is a page of registers, then a page with the doorbell. */
#define LAYOUT_DTU_PROGRAM 0x10000
#define LAYOUT_DTU_HELPER 0x12000
#define LAYOUT_DTU_DOORBELL_OFFSET 0x1000
#define LAYOUT_DTU_SET_SIZE 0x2000

#define LAYOUT_HELPER 0x20000
#define LAYOUT_HELPER_DATA 0x24000
#define LAYOUT_HELPER_END 0x3f000

/* The buffers of EP_HELPER_REPLY and EP_REPLY */
#define LAYOUT_HELPER_REPLIES 0x3f000
#define LAYOUT_REPLIES 0x40000

/* A BootInfo, on the kernel's PE and on that of init */
#define LAYOUT_BOOT_INFO 0x52000

/* A HelperPage */
#define LAYOUT_HELPER_PAGE 0x5f000

/* What a parent tells its child; all zeros for init */
#define LAYOUT_START_INFO 0x60000
#define LAYOUT_START_INFO_END 0x100000

/* The POSIX layer, beside a program that does not link it */
#define LAYOUT_POSIX 0x100000
#define LAYOUT_POSIX_END 0x1f0000

/* Nothing is mapped between the POSIX layer and the stack. */
#define LAYOUT_STACK 0x200000
#define LAYOUT_STACK_END 0x400000

#define LAYOUT_PROGRAM 0x400000

#define LAYOUT_MIN_SCRATCHPAD 0x500000
#define LAYOUT_MAX_SCRATCHPAD 0x40000000

/*
 * On a paged core, the kernel pins all below LAYOUT_START_INFO, and MAP covers
 * the rest up to here, no more than one span of a page table at a time.
 */
#define LAYOUT_PAGED_END 0x400000000000
#define LAYOUT_MAP_SPAN 0x200000

/* Above it, each endpoint has a place for a pinned receive buffer. */
#define LAYOUT_BUFFERS LAYOUT_PAGED_END
#define LAYOUT_BUFFER_SIZE 0x10000000

/* The root page table holds itself here, read-only, for the VMA to walk. */
#define LAYOUT_PAGE_TABLES_SLOT 255

/* The physical address at which a paged core finds the DRAM */
#define LAYOUT_DRAM_WINDOW 0x1000000000

#endif
