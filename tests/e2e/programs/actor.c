/*
 * Plays the parts that the shell's tests need, as its argument says
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "skerry/await.h"
#include "skerry/server.h"
#include "util/x86.h"

static void answer(Client *client, const Message *message)
{
    static uint64_t calls;

    calls++;
    server_reply(message, &calls, sizeof(calls));
}

static Status serve(const char *name)
{
    Server server = {
        .service = name,
        .max_clients = 4,
        .message_size = 8,
        .message = answer,
    };

    return server_run(&server);
}

static Status call(const char *name)
{
    Session session;
    uint64_t calls;

    TRY(session_open(&session, name, NULL));
    TRY(send_gate_call(&session.gate, "", 1, &calls, sizeof(calls), NULL));
    printf("%s: call %lu\n", name, calls);
    return ERR_NONE;
}

__attribute__((naked)) static void loop(void)
{
    __asm__("1: jmp 1b");
}

static void spin(void)
{
    puts("spinning");
    fflush(stdout);
    loop();
}

/* Leads its own DTU's interrupt to a loop, so that its helper never answers. */
static Status get_stuck(void)
{
    MemoryGate self = { .selector = SEL_MEMORY };
    uint64_t entry = (uintptr_t)loop;
    uint64_t gate = 0x8eULL << 40 | X86_KERNEL_CODE << 16 | (entry & 0xffff) |
                    (entry & 0xffff0000) << 32;
    TablePointer gates;

    (void)*(volatile const char *)entry; /* it must not fault there */
    __asm__("sidt %0" : "=m"(gates));
    TRY(memory_gate_write(&self,
                          (uintptr_t)gates.base +
                              DTU_INTERRUPT_VECTOR * sizeof(InterruptGate),
                          &gate, sizeof(gate)));
    loop();
    return ERR_NONE;
}

static Status await_input(void)
{
    Await input = { AWAIT_FILE, .fd = FD_INPUT, .wanted = EVENT_READABLE };
    char line[80];

    puts(status_text(await_any(&input, 1, MILLISECONDS)));
    fflush(stdout);
    TRY(await_any(&input, 1, NO_TIME_LIMIT));
    TRY(input.status);
    printf("read %s", fgets(line, sizeof(line), stdin) ? line : "nothing\n");
    return ERR_NONE;
}

static Status act(const char *part, const char *service)
{
    if (strcmp(part, "fault") == 0) {
        __asm__ volatile("movb $0, 0x10");
    } else if (strcmp(part, "trap") == 0) {
        __builtin_trap();
    } else if (strcmp(part, "spin") == 0) {
        spin();
    } else if (strcmp(part, "stick") == 0) {
        return get_stuck();
    } else if (strcmp(part, "await") == 0) {
        return await_input();
    } else if (strcmp(part, "nice") == 0) {
        printf("%d\n", getpriority(PRIO_PROCESS, 0));
        return ERR_NONE;
    } else if (strcmp(part, "serve") == 0) {
        return serve(service);
    } else if (strcmp(part, "call") == 0) {
        return call(service);
    }
    return ERR_BAD_ARGUMENT;
}

int main(int argc, char **argv)
{
    Status status = argc > 1 ? act(argv[1], argv[2]) : ERR_BAD_ARGUMENT;

    if (status != ERR_NONE) {
        printf("actor: %s\n", status_text(status));
    }
    return status != ERR_NONE;
}
