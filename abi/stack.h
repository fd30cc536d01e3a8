/*
 * The stack core (LaForest's poster): its instructions, its devices, its
 * executables, and what its supervisor offers
 *
 * A cell has 64 bits, and memory is little-endian and addressed in bytes. An
 * instruction word is a cell with eight opcodes, the lowest byte first. Their
 * operands are the cells after it, in order. The core, the assembler, the
 * disassembler and the tables of docs/stack-core.md all come from this file.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_STACK_H
#define ABI_STACK_H

#include <stdint.h>

#define STACK_CELL 8
#define STACK_OPCODE_BITS 8

/* What an instruction means for the cells around it */
#define STACK_OPERAND 1U /* it has one */
#define STACK_TARGET 2U  /* which is the address of code */
#define STACK_LAST 4U    /* the rest of its word is never executed */
#define STACK_MEMORY 8U  /* it accesses 1 << (opcode & 3) bytes at A */
#define STACK_BRANCH (STACK_OPERAND | STACK_TARGET)

/*
 * X(NAME, name, opcode, form, cycles, cells taken from the data stack, cells
 *   left there, the same two for the return stack, effect, what it does)
 */
/* clang-format off */
#define STACK_INSTRUCTIONS(X) \
    X(NEXT, next, 0, STACK_LAST, 1, 0, 0, 0, 0, "--", \
      "Fetches the next word into IR. A word that is used up reads as this.") \
    X(LIT, lit, 1, STACK_OPERAND, 1, 0, 1, 0, 0, "-- x", \
      "Pushes its operand.") \
    X(JUMP, jump, 2, STACK_BRANCH | STACK_LAST, 1, 0, 0, 0, 0, "--", \
      "Goes to its operand.") \
    X(JZ, jz, 3, STACK_BRANCH, 1, 1, 0, 0, 0, "x --", \
      "The same if x is zero.") \
    X(JNZ, jnz, 4, STACK_BRANCH, 1, 1, 0, 0, 0, "x --", \
      "The same unless x is zero.") \
    X(CALL, call, 5, STACK_BRANCH | STACK_LAST, 1, 0, 0, 0, 1, "--", \
      "Puts PC on the return stack, and goes to its operand.") \
    X(RET, ret, 6, STACK_LAST, 1, 0, 0, 1, 0, "--", \
      "Takes PC from the return stack.") \
    X(RTU, rtu, 7, 0, 2, 2, 0, 2, 0, "lb ub --", \
      "Returns to user mode. In user mode it traps: a system call.") \
    X(LOAD1, load1, 8, STACK_MEMORY, 2, 0, 1, 0, 0, "-- x", \
      "Loads the byte at A.") \
    X(LOAD2, load2, 9, STACK_MEMORY, 2, 0, 1, 0, 0, "-- x", "2 bytes.") \
    X(LOAD4, load4, 10, STACK_MEMORY, 2, 0, 1, 0, 0, "-- x", "4 bytes.") \
    X(LOAD, load, 11, STACK_MEMORY, 2, 0, 1, 0, 0, "-- x", "A cell.") \
    X(STORE1, store1, 12, STACK_MEMORY, 2, 1, 0, 0, 0, "x --", \
      "Stores the lowest byte at A.") \
    X(STORE2, store2, 13, STACK_MEMORY, 2, 1, 0, 0, 0, "x --", "2 bytes.") \
    X(STORE4, store4, 14, STACK_MEMORY, 2, 1, 0, 0, 0, "x --", "4 bytes.") \
    X(STORE, store, 15, STACK_MEMORY, 2, 1, 0, 0, 0, "x --", "A cell.") \
    X(SETA, seta, 16, 0, 1, 1, 0, 0, 0, "x --", "Sets A.") \
    X(GETA, geta, 17, 0, 1, 0, 1, 0, 0, "-- x", "Pushes A.") \
    X(PUSH, push, 18, 0, 1, 1, 0, 0, 1, "x --", \
      "Moves a cell to the return stack.") \
    X(POP, pop, 19, 0, 1, 0, 1, 1, 0, "-- x", "Moves one back.") \
    X(PEEK, peek, 20, 0, 1, 0, 1, 1, 1, "-- x", "Copies one back.") \
    X(DEPTH, depth, 21, 0, 1, 0, 1, 0, 0, "-- n", \
      "Counts the cells on the data stack.") \
    X(DUP, dup, 22, 0, 1, 1, 2, 0, 0, "x -- x x", "") \
    X(DROP, drop, 23, 0, 1, 1, 0, 0, 0, "x --", "") \
    X(SWAP, swap, 24, 0, 1, 2, 2, 0, 0, "x y -- y x", "") \
    X(OVER, over, 25, 0, 1, 2, 3, 0, 0, "x y -- x y x", "") \
    X(ADD, add, 26, 0, 1, 2, 1, 0, 0, "x y -- z", "x + y") \
    X(SUB, sub, 27, 0, 1, 2, 1, 0, 0, "x y -- z", "x - y") \
    X(MUL, mul, 28, 0, 1, 2, 1, 0, 0, "x y -- z", "x * y") \
    X(LESS, less, 29, 0, 1, 2, 1, 0, 0, "x y -- z", \
      "1 if x < y without sign, and else 0") \
    X(NOT, not, 30, 0, 1, 1, 1, 0, 0, "x -- z", "Inverts each bit.") \
    X(AND, and, 31, 0, 1, 2, 1, 0, 0, "x y -- z", "") \
    X(OR, or, 32, 0, 1, 2, 1, 0, 0, "x y -- z", "") \
    X(XOR, xor, 33, 0, 1, 2, 1, 0, 0, "x y -- z", "") \
    X(SHL, shl, 34, 0, 1, 2, 1, 0, 0, "x n -- z", \
      "Shifts left. From 64 bits on, that gives 0.") \
    X(SHR, shr, 35, 0, 1, 2, 1, 0, 0, "x n -- z", \
      "Shifts right, with zeros.")

/* Why the core has trapped. X(NAME, number) */
#define STACK_CAUSES(X) \
    X(SYSTEM_CALL, 0) \
    X(ACCESS, 1) /* a load or a store out of bounds */ \
    X(FETCH, 2)  /* the same for a word or an operand */ \
    X(BAD_OPCODE, 3) \
    X(DATA_OVERFLOW, 4) \
    X(DATA_UNDERFLOW, 5) \
    X(RETURN_OVERFLOW, 6) \
    X(RETURN_UNDERFLOW, 7)

/* The supervisor's. X(NAME, number, effect, what it does) */
#define STACK_CALLS(X) \
    X(EXIT, 0, "status --", "Ends the program.") \
    X(GETPID, 1, "-- id", "Gives its process id.") \
    X(READ, 2, "address size -- count", \
      "Reads what standard input has at hand. 0 is its end.") \
    X(WRITE, 3, "address size --", "Writes all of it to standard output.") \
    X(WARN, 4, "address size --", "The same to standard error.") \
    X(BLOCK, 5, "address number -- count", \
      "Reads a block of 4,096 bytes of the mapped file; fewer at its end.") \
    X(SIZE, 6, "-- size", "Gives the size of the mapped file.") \
    X(CYCLES, 7, "-- count", "Reads the cycle counter.")

#define STACK_OPCODE_ENUMERATOR(NAME, name, opcode, ...) \
    STACK_##NAME = (opcode),
typedef enum StackOpcode {
    STACK_INSTRUCTIONS(STACK_OPCODE_ENUMERATOR)
} StackOpcode;

#define STACK_CAUSE_ENUMERATOR(NAME, number) STACK_CAUSE_##NAME = (number),
typedef enum StackCause {
    STACK_CAUSES(STACK_CAUSE_ENUMERATOR)
} StackCause;
/* clang-format on */

/* Cells on each stack. The rest is for a trap and its handler. */
#define STACK_USER_DEPTH 64
#define STACK_FULL_DEPTH 96

/* The core starts here, in supervisor mode, with empty stacks. */
#define STACK_SUPERVISOR 0x2000

/* Devices. The first is a DtuRegisters, and each of the others one cell. */
#define STACK_DTU 0x80000000
#define STACK_DOORBELL 0x80001000 /* only for stores */
#define STACK_TRAP_PC 0x80001008
#define STACK_CAUSE 0x80001010  /* of the last trap; only for loads */
#define STACK_CYCLES 0x80001018 /* only for loads */

#define STACK_MIN_SCRATCHPAD 0x20000

/*
 * The rest is software's. Below the supervisor, the scratchpad is that of a
 * stream accelerator (abi/accelerator.h), with a StackProcess in it.
 */
#define STACK_PROCESS 0x800

/* A program's memory starts with their count, and then each with its zero. */
#define STACK_ARGUMENTS 0xf000
#define STACK_PROGRAM 0x10000

/* Its standard input is mapped here. */
#define STACK_FILE 0x100000000
#define STACK_FILE_SIZE 0x10000000000
#define STACK_BLOCK_SIZE 4096

/* The process's header. A program can read it by trap. */
typedef struct StackProcess {
    uint64_t id;
    uint64_t memory_size;
} StackProcess;

#define STACK_MAGIC "\177STACK1" /* with its zero */
#define STACK_MAX_IMAGE 0x40000

/* An executable is this and its image, which is entered at its first byte. */
typedef struct StackHeader {
    char magic[sizeof(STACK_MAGIC)];
    uint64_t origin;
    uint64_t size; /* whole cells */
} StackHeader;
_Static_assert(sizeof(StackHeader) == 24, "StackHeader has no padding");

#endif
