/*
 * Puts VPEs into every kind of wait at once, and then calls `settled`
 *
 * Each is a clone that is named after its part. With a number as its argument,
 * it makes a ring of that many VPEs instead, in which each calls the next.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>
#include <stdlib.h>

#include "abi/protocol.h"
#include "skerry/await.h"
#include "skerry/capability.h"
#include "skerry/pipe.h"
#include "skerry/request.h"
#include "skerry/schedule.h"
#include "skerry/session.h"
#include "skerry/vfs.h"
#include "skerry/vpe.h"
#include "tests/e2e/programs/must.h"

#define AN_HOUR (3600 * SECONDS)
#define SLOTS 8

typedef enum Fruit {
    APPLE,
    PEAR,
} Fruit;

typedef struct Order {
    uint32_t operation;
    Fruit fruit;
    struct {
        int16_t aisle;
        uint8_t shelf;
    } place;
    char note[12];
    const char *pointer;
} Order;

typedef struct Receipt {
    uint32_t status;
    uint32_t price;
} Receipt;

enum {
    SHOP_BUY = 7
};

PROTOCOL(shop)
{
    PROTOCOL_NUMBER_IN(Order, operation);
    PROTOCOL_STATUS_IN(Receipt, status);
    PROTOCOL_OPERATION(SHOP_BUY, BUY, Order, Receipt);
}

static const Order order = { SHOP_BUY, PEAR, { -3, 65 }, "ripe", "secret" };

/* What the next clone is given, unless the selector is zero */
static ReceiveGate own_gate;
static SendGate send_gate;
static Selector other;

static Vpe faulter;
char untouched[1 << 22];

/* The parts */

static int rest(void *argument)
{
    return clock_sleep(AN_HOUR);
}

static int stay_deaf(void *argument)
{
    MUST(receive_gate_activate(&own_gate));
    return rest(NULL);
}

static int keep(void *argument)
{
    Message message;

    MUST(receive_gate_receive(&own_gate, &message, NO_TIME_LIMIT));
    return rest(NULL);
}

static int drop(void *argument)
{
    Message message;

    MUST(receive_gate_receive(&own_gate, &message, NO_TIME_LIMIT));
    message_drop(&message);
    return rest(NULL);
}

static _Noreturn int sell(void *argument)
{
    Receipt receipt = { ERR_NO_SPACE, 42 };
    Message message;

    for (;;) {
        MUST(receive_gate_receive(&own_gate, &message, NO_TIME_LIMIT));
        MUST(message_reply(&message, &receipt, sizeof(receipt)));
    }
}

static int call(void *argument)
{
    Receipt receipt;

    if (own_gate.selector) {
        MUST(receive_gate_activate(&own_gate));
    }
    return send_gate_call(&send_gate, &order, sizeof(order), &receipt,
                          sizeof(receipt), NULL);
}

static _Noreturn int call_and_spin(void *argument)
{
    MUST(call(NULL));
    for (;;) {
    }
}

static int overspend(void *argument)
{
    Request request = { 0 };

    MUST(request_send(&request, &send_gate, &order, sizeof(order)));
    return call(NULL);
}

static int call_patiently(void *argument)
{
    Request request = { 0 };
    size_t index;

    MUST(receive_gate_activate(&own_gate));
    MUST(request_send(&request, &send_gate, &order, sizeof(order)));
    return request_wait_any((Request *[]){ &request }, 1, AN_HOUR, &index);
}

static int send_oddities(void *argument)
{
    const uint32_t unknown[] = { 99, 0xfeedface };

    MUST(send_gate_send(&send_gate, &order, offsetof(Order, place) + 1));
    MUST(send_gate_send(&send_gate, unknown, sizeof(unknown)));
    return rest(NULL);
}

static int serve_deafly(void *argument)
{
    MUST(receive_gate_activate(&own_gate));
    MUST(SYSCALL(serve, .service = other, .endpoint = own_gate.endpoint));
    return rest(NULL);
}

static int open_session(void *argument)
{
    Selector first;

    MUST(selector_allocate(SESSION_CAPS, &first));
    return SYSCALL(open_session, .service = other, .vpe = SEL_VPE,
                   .first = first, .count = SESSION_CAPS);
}

static int touch_later(void *argument)
{
    MUST(clock_sleep(100 * MILLISECONDS));
    untouched[sizeof(untouched) / 4] = 1;
    return 0;
}

static int peek(void *argument)
{
    char byte;

    return memory_gate_read(&(MemoryGate){ .selector = other },
                            (uintptr_t)&untouched[sizeof(untouched) / 2], &byte,
                            1);
}

static int raise_child(void *argument)
{
    Vpe child;

    MUST(vpe_create(&child, "baby", SEL_QUOTA, NULL));
    MUST(vpe_run(&child, rest, NULL));
    return vpe_wait(&child);
}

static int read_input(void *argument)
{
    char byte;
    size_t size;

    return file_read(FD_INPUT, &byte, 1, &size);
}

static int poll_input(void *argument)
{
    Await event = { AWAIT_FILE, .fd = FD_INPUT, .wanted = EVENT_READABLE };

    return await_any(&event, 1, NO_TIME_LIMIT);
}

static int flood_output(void *argument)
{
    size_t size;

    return file_write(FD_OUTPUT, untouched, 4 * PIPE_CAPACITY, &size);
}

/* Casting */

static void prepare(Vpe *vpe, const char *name, const Placement *placement)
{
    const Selector gifts[] = { own_gate.selector, send_gate.selector, other };

    MUST(vpe_create(vpe, name, SEL_QUOTA, placement));
    for (unsigned i = 0; i < LENGTH_OF(gifts); i++) {
        if (gifts[i]) {
            MUST(vpe_delegate(vpe, gifts[i], RIGHTS_ALL));
        }
    }
}

static void forget_gifts(void)
{
    own_gate = (ReceiveGate){ 0 };
    send_gate = (SendGate){ 0 };
    other = 0;
}

static void start(Vpe *vpe, VpeFunction *part)
{
    MUST(vpe_run(vpe, part, NULL));
    forget_gifts();
}

static void cast(const char *name, VpeFunction *part)
{
    Vpe vpe;

    prepare(&vpe, name, NULL);
    start(&vpe, part);
}

static ReceiveGate new_gate(void)
{
    ReceiveGate gate;

    MUST(receive_gate_create(&gate, SLOTS, sizeof(ServiceRequest)));
    return gate;
}

static ReceiveGate cast_receiver(const char *name, VpeFunction *part)
{
    ReceiveGate gate = new_gate();

    own_gate = gate;
    cast(name, part);
    return gate;
}

static void cast_sender(const char *name, VpeFunction *part, ReceiveGate target,
                        unsigned credits)
{
    static uint64_t label = 0x100;

    MUST(send_gate_create(&send_gate, &target, label++, credits));
    cast(name, part);
}

static void cast_with_files(const char *name, VpeFunction *part, int input,
                            int output)
{
    InheritedFile files[] = { { .child = FD_INPUT, .parent = input },
                              { .child = FD_OUTPUT, .parent = output } };
    Vpe vpe;

    prepare(&vpe, name, NULL);
    MUST(vfs_bequeath(&vpe, &(Inheritance){ .files = files, .file_count = 2 }));
    start(&vpe, part);
}

static void cast_ring(unsigned count)
{
    ReceiveGate first = new_gate();
    ReceiveGate gate = first;

    for (unsigned i = 0; i < count; i++) {
        ReceiveGate next = i + 1 < count ? new_gate() : first;
        char name[VPE_NAME_SIZE];

        snprintf(name, sizeof(name), "ring-%u", i);
        own_gate = gate;
        cast_sender(name, call, next, 1);
        gate = next;
    }
}

static void cast_gates(ReceiveGate deaf)
{
    cast_sender("caller", call, deaf, 1);
    cast_sender("spender", overspend, deaf, 1);
    cast_sender("odd \"on\u00e9\"\n", send_oddities, deaf, 2);
    cast_sender("kept", call, cast_receiver("keeper", keep), 1);
    cast_sender("dropped", call, cast_receiver("dropper", drop), 1);
    cast_sender("early", call, cast_receiver("late", rest), 1);
    cast_sender("silent", rest, cast_receiver("listener", keep), 1);
    own_gate = new_gate();
    cast_sender("patient", call_patiently, own_gate, 2);
}

static Selector new_service(void)
{
    Selector service;

    MUST(selector_allocate(1, &service));
    MUST(SYSCALL(create_service, .destination = service));
    return service;
}

static void cast_client(const char *name, Selector service)
{
    Vpe vpe;

    prepare(&vpe, name, NULL);
    MUST(vpe_delegate(&vpe, service, RIGHT_OPEN));
    other = service;
    start(&vpe, open_session);
}

static void cast_services(void)
{
    Selector served = new_service();
    Selector unserved = new_service();

    other = served;
    cast_receiver("deaf-server", serve_deafly);
    cast_client("client", served);
    MUST(clock_sleep(10 * MILLISECONDS));
    cast_client("next-client", served);
    other = unserved;
    cast("deputy", rest);
    cast_client("hopeful", unserved);
}

static void cast_pipes(void)
{
    int readers[3];
    int writers[3];

    for (unsigned i = 0; i < LENGTH_OF(readers); i++) {
        MUST(pipe_create(0, &readers[i], &writers[i]));
    }
    cast_with_files("left", read_input, readers[0], writers[1]);
    cast_with_files("right", read_input, readers[1], writers[0]);
    cast_with_files("flooder", flood_output, readers[2], writers[2]);
    cast_with_files("poller", poll_input, readers[0], FD_OUTPUT);
    for (unsigned i = 0; i < LENGTH_OF(readers); i++) {
        MUST(file_close(readers[i]));
        MUST(file_close(writers[i]));
    }
}

/* One whose page faults go unread, and one that reads its memory */
static void cast_faults(ReceiveGate deaf)
{
    SendGate gate;

    prepare(&faulter, "faulter", NULL);
    start(&faulter, touch_later);
    MUST(clock_sleep(50 * MILLISECONDS));
    MUST(send_gate_create(&gate, &deaf, 0, 1));
    MUST(SYSCALL(activate, .target = faulter.selector, .gate = gate.selector,
                 .endpoint = faulter.start.pager_endpoint));
    MUST(clock_sleep(100 * MILLISECONDS));
    other = faulter.memory.selector;
    cast("peeker", peek);
}

/* Two that are pinned to one PE, which the higher priority never gives up */
static void cast_rivals(void)
{
    ReceiveGate shop = cast_receiver("seller", sell);
    Placement placement = PLACEMENT_ANY_CORE;
    ScheduleInfo own;
    Vpe spinner;
    Vpe starved;

    MUST(schedule_inspect(SEL_VPE, &own));
    placement.pe = own.pe;
    prepare(&starved, "starved", &placement);
    MUST(vpe_load_clone(&starved, rest, NULL));
    MUST(schedule_set_priority(starved.selector, 4));

    MUST(send_gate_create(&send_gate, &shop, 0, 1));
    prepare(&spinner, "spinner", &placement);
    MUST(schedule_set_priority(spinner.selector, 5));
    start(&spinner, call_and_spin);
    MUST(clock_sleep(5 * MILLISECONDS));
    MUST(vpe_start(&starved));
    MUST(clock_sleep(MILLISECONDS));
}

static void cast_all(void)
{
    ReceiveGate deaf = cast_receiver("deaf", stay_deaf);
    Vpe unborn;

    cast_gates(deaf);
    cast_ring(2);
    cast_services();
    cast_pipes();
    cast("parent", raise_child);
    prepare(&unborn, "unborn", NULL);
    if (unborn.has_pager) {
        cast_faults(deaf);
    }
    MUST(clock_sleep(SECONDS));
    cast_rivals();
}

__attribute__((noipa)) static void settled(void)
{
    printf("settled at %lu\n", clock_now());
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        cast_ring(strtoul(argv[1], NULL, 10));
        MUST(clock_sleep(SECONDS));
    } else {
        cast_all();
    }
    settled();
    /* If its pager went first, it would crash, and GDB would stop for that. */
    if (faulter.selector) {
        vpe_destroy(&faulter);
    }
    return 0;
}
