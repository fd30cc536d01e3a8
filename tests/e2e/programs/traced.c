/*
 * A server with a protocol of its own, and a client that does known amounts of
 * everything, each in a region. With an argument it is the server.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <err.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/protocol.h"
#include "skerry/server.h"
#include "skerry/trace.h"
#include "skerry/vpe.h"
#include "tests/e2e/programs/must.h"

#define CALLS 100
#define FAR_APART (4UL << 20)
#define TOUCHES 5

enum {
    SHOP_BUY = 7,
    SHOP_RESERVE = 200,
    SHOP_STEAL,
};

typedef struct Order {
    uint64_t item;
    uint8_t operation;
    uint64_t amount;
} Order;

typedef struct Receipt {
    uint64_t price;
    uint32_t status;
} Receipt;

PROTOCOL(shop)
{
    PROTOCOL_NUMBER_IN(Order, operation);
    PROTOCOL_STATUS_IN(Receipt, status);
    PROTOCOL_OPERATION(SHOP_BUY, BUY, Order, Receipt);
    PROTOCOL_OPERATION(SHOP_RESERVE, RESERVE, Order, Receipt);
}

/* A reservation is answered only after the request that follows it. */
static void serve(Client *client, const Message *message)
{
    static Message reserved;
    const Order *order = message->data;
    Receipt receipt = { 0 };

    if (order->operation == SHOP_RESERVE) {
        reserved = *message;
        return;
    }
    receipt.status = order->operation == SHOP_BUY ? ERR_NONE : ERR_NO_RIGHT;
    server_reply(message, &receipt, sizeof(receipt));
    if (reserved.id) {
        server_reply(&reserved, &(Receipt){ 0 }, sizeof(receipt));
        reserved.id = 0;
    }
}

static Session session;
static MemoryGate memory;
static char block[1000];
static volatile char *pages;
static unsigned long rounds;

static void call(uint8_t operation)
{
    Order order = { .operation = operation };
    Receipt receipt;

    MUST(send_gate_call(&session.gate, &order, sizeof(order), &receipt,
                        sizeof(receipt), NULL));
}

static void talk(void)
{
    for (unsigned i = 0; i < CALLS; i++) {
        call(SHOP_BUY);
    }
}

static void overtake(void)
{
    Order order = { .operation = SHOP_RESERVE };
    Receipt receipt;
    Request request = { .reply = &receipt, .capacity = sizeof(receipt) };

    MUST(request_send(&request, &session.gate, &order, sizeof(order)));
    call(SHOP_STEAL);
    MUST(request_wait(&request));
}

static void copy(void)
{
    MUST(memory_gate_write(&memory, 0, block, sizeof(block)));
    MUST(memory_gate_write(&memory, 0, block, sizeof(block)));
    MUST(memory_gate_read(&memory, 0, block, 300));
}

static void touch(void)
{
    for (unsigned i = 0; i < TOUCHES; i++, pages += FAR_APART) {
        *pages = 1;
    }
}

/* Two instructions a round */
static void spin(void)
{
    unsigned long left = rounds;

    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(left));
}

/* The first time takes the page faults and the activations out of the way. */
static __attribute__((noinline)) void measure(const char *name,
                                              void (*work)(void))
{
    work();
    MUST(trace_region_begin(name));
    work();
    MUST(trace_region_end(name));
}

static int crash(void *unused)
{
    __builtin_trap();
}

static void expect_missing(long result)
{
    if (result != -1 || errno != ENOSYS) {
        errx(1, "a call that should be missing gives %ld", result);
    }
}

/* A call that is missing, two that have no name, and uses that are missing */
static void lack(void)
{
    expect_missing(syscall(SYS_socket, 2, 1, 6));
    expect_missing(syscall(400, 0, 0, 0));
    expect_missing(syscall(100000, 0, 0, 0x123456));
    expect_missing(syscall(SYS_futex, 0, 99, 0));
    expect_missing(syscall(SYS_getitimer, 2, 0, 0));
}

int main(int argc, char **argv)
{
    static const Server server = {
        .service = "shop",
        .max_clients = 1,
        .credits = 2,
        .message_size = sizeof(Order),
        .message = serve,
    };
    static Vpe child;

    if (argc > 1) {
        MUST(server_run(&server));
    }
    pages = mmap(NULL, FAR_APART * TOUCHES * 2, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    MUST(session_open(&session, "shop", NULL));
    MUST(memory_gate_create(&memory, sizeof(block), RIGHT_READ | RIGHT_WRITE));
    measure("overtake", overtake);
    measure("talk", talk);
    measure("copy", copy);
    measure("touch", touch);
    measure("lack", lack);

    /* A mark's cost depends on where its name lies, so both have one place. */
    char spin_name[] = "spin-1";

    rounds = 1000;
    measure(spin_name, spin);
    rounds = 2001000;
    spin_name[sizeof(spin_name) - 2] = '2';
    measure(spin_name, spin);

    MUST(vpe_create(&child, "a \"b\",\n\xff\xc3\xa9", SEL_QUOTA, NULL));
    MUST(vpe_run(&child, crash, NULL));
    MUST(vpe_wait(&child));
    return 0;
}
