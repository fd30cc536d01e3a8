/*
 * Prints, as JSON, what stack assembly needs of abi/. It runs on the host.
 *
 * A struct's name stands for its size, and Struct.member for an offset.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "abi/accelerator.h"
#include "abi/file.h"
#include "abi/stack.h"
#include "util/macros.h"

typedef struct Name {
    const char *text;
    uint64_t value;
} Name;

/* clang-format off */
#define VALUE(name) { #name, name }
#define SIZE(Type) { #Type, sizeof(Type) }
#define OFFSET(Type, member) { #Type "." #member, offsetof(Type, member) }

#define CALL_NAME(NAME, number, ...) { "CALL_" #NAME, number },
#define CAUSE_NAME(NAME, number) VALUE(STACK_CAUSE_##NAME),
#define COMMAND_NAME(NAME, ...) VALUE(DTU_##NAME),
#define ERROR_NAME(NAME, number, text) { "ERR_" #NAME, number },
#define OPERATION_NAME(NAME, ...) VALUE(FILE_##NAME),
#define REGISTER_NAME(type, name, meaning) OFFSET(DtuRegisters, name),
#define SYSCALL_NAME(NAME, ...) VALUE(SYSCALL_##NAME),

static const Name names[] = {
    /* For programs */
    STACK_CALLS(CALL_NAME)
    VALUE(STACK_ARGUMENTS), VALUE(STACK_PROGRAM), VALUE(STACK_MAX_IMAGE),
    VALUE(STACK_FILE), VALUE(STACK_FILE_SIZE), VALUE(STACK_BLOCK_SIZE),
    VALUE(STACK_PROCESS), SIZE(StackProcess),
    OFFSET(StackProcess, id), OFFSET(StackProcess, memory_size),
    VALUE(STACK_CELL), VALUE(STACK_USER_DEPTH),

    /* For a supervisor: the core */
    STACK_CAUSES(CAUSE_NAME)
    VALUE(STACK_SUPERVISOR), VALUE(STACK_OPCODE_BITS), VALUE(STACK_STORE1),
    VALUE(STACK_DTU), VALUE(STACK_DOORBELL), VALUE(STACK_TRAP_PC),
    VALUE(STACK_CAUSE), VALUE(STACK_CYCLES),

    /* The DTU and the kernel */
    DTU_COMMANDS(COMMAND_NAME)
    DTU_REGISTERS(REGISTER_NAME)
    SYSCALLS(SYSCALL_NAME)
    ALL_ERRORS(ERROR_NAME)
    VALUE(ERR_NONE), VALUE(DTU_ENDPOINT_SHIFT), SIZE(MessageHeader),
    VALUE(EP_SYSCALL), VALUE(EP_REPLY), VALUE(SEL_VPE),
    SIZE(ExitCall), OFFSET(ExitCall, code),
    SIZE(KillVpeCall), OFFSET(KillVpeCall, code),

    /* The ports */
    VALUE(STREAM_SETUP), OFFSET(StreamSetup, name), OFFSET(StreamSetup, modes),
    OFFSET(StreamSetup, call_count), OFFSET(StreamSetup, calls),
    SIZE(StreamCall), OFFSET(StreamCall, size), OFFSET(StreamCall, words),
    VALUE(PORT_INPUT), VALUE(PORT_OUTPUT), VALUE(PORT_ERROR),
    VALUE(PORT_FILE), VALUE(PORT_ZEROS),
    VALUE(EP_PORT_SEND), VALUE(EP_PORT_MEMORY),

    /* The file protocol */
    FILE_OPERATIONS(OPERATION_NAME)
    VALUE(REQUEST_PARTIAL), VALUE(REQUEST_AT_OFFSET),
    SIZE(FileRequest), OFFSET(FileRequest, operation),
    OFFSET(FileRequest, flags), OFFSET(FileRequest, size),
    OFFSET(FileRequest, used), OFFSET(FileRequest, offset),
    SIZE(FileReply), OFFSET(FileReply, offset), OFFSET(FileReply, size),
    OFFSET(FileInfo, size),
};

#define INSTRUCTION(NAME, name, opcode, form, ...) { #name, opcode, form },
static const struct {
    const char *name;
    unsigned opcode;
    unsigned form;
} instructions[] = { STACK_INSTRUCTIONS(INSTRUCTION) };
/* clang-format on */

static void print_bytes(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        printf("%02x", (uint8_t)bytes[i]);
    }
}

static void print_instructions(void)
{
    for (size_t i = 0; i < LENGTH_OF(instructions); i++) {
        unsigned form = instructions[i].form;

        printf("%s[\"%s\", %u, %u, %u, %u, %u]\n", i ? "," : "",
               instructions[i].name, instructions[i].opcode,
               form & STACK_OPERAND, form & STACK_TARGET, form & STACK_LAST,
               form & STACK_MEMORY);
    }
}

/* Each with its zero, by rising number */
static void print_status_texts(void)
{
    for (unsigned status = 0; status <= UINT8_MAX; status++) {
        const char *text = status_text(status);

        print_bytes(text, __builtin_strlen(text) + 1);
    }
}

int main(void)
{
    printf("{\"magic\": \"");
    print_bytes(STACK_MAGIC, sizeof(STACK_MAGIC));
    printf("\",\n\"instructions\": [\n");
    print_instructions();
    printf("],\n\"texts\": {\"STATUS_TEXTS\": \"");
    print_status_texts();
    printf("\"},\n\"names\": {\n");
    for (size_t i = 0; i < LENGTH_OF(names); i++) {
        printf("%s\"%s\": %lu\n", i ? "," : "", names[i].text, names[i].value);
    }
    printf("}}\n");
    return 0;
}
