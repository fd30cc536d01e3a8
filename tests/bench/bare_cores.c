/*
 * -kernel bare-cores -append MILLISECONDS: round trips with no system at all
 *
 * PE 0 copies this image to PE 1. The two then pass a word to and fro, with
 * nothing but their fused commands. PE 2 is the host port, which gets the lines
 * that measure.h describes. All DTUs stay privileged, and hold no VPE.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdbool.h>

#include "abi/boot.h"
#include "abi/external.h"
#include "abi/host.h"
#include "util/doorbell.h"
#include "util/format.h"

#define REGISTERS ((DtuRegisters *)LAYOUT_DTU_PROGRAM)
#define SLOT_SIZE 64
#define BATCH 1000

enum {
    CLIENT,
    SERVER,
    PORT
};
enum {
    EP_RECEIVE,
    EP_TO_SERVER,
    EP_TO_PORT,
    EP_SERVER_MEMORY
};

typedef struct Slot {
    MessageHeader header;
    uint64_t word;
} Slot;

#define SLOT ((Slot *)LAYOUT_REPLIES)

extern char image_start[] __asm__("__executable_start");
extern char image_end[] __asm__("_end");
void entry(void);
_Noreturn void run_core(unsigned element);

/* The stack lies below the image. */
__asm__(".globl entry\nentry: mov $__executable_start, %esp\ncall run_core");

static Status run(DtuOpcode opcode, unsigned endpoint, const void *data,
                  uint64_t size)
{
    REGISTERS->data_address = (uintptr_t)data;
    REGISTERS->data_size = size;
    return doorbell_run(REGISTERS, opcode, endpoint);
}

/* Its next command frees the reply. */
static Status call(unsigned endpoint, const void *data, uint64_t size)
{
    Status status = run(DTU_CALL, endpoint, data, size);

    REGISTERS->release = REGISTERS->fetched;
    return status;
}

static _Noreturn void power_off(unsigned status)
{
    HostRequest request = { HOST_POWER_OFF, HOST_POWER, status };

    for (;;) {
        (void)call(EP_TO_PORT, &request, sizeof(request));
    }
}

static void require(bool condition)
{
    if (!condition) {
        power_off(HOST_EXIT_FAILURE);
    }
}

static void print(const char *format, uint64_t number)
{
    struct {
        HostRequest request;
        char text[SLOT_SIZE - sizeof(MessageHeader) - sizeof(HostRequest)];
    } line = { .request = { HOST_WRITE, HOST_STDOUT, 0 } };
    size_t length = format_text(line.text, sizeof(line.text), format, number);

    require(call(EP_TO_PORT, &line, sizeof(line.request) + length) == ERR_NONE);
}

static void control(DtuExternal request)
{
    require(run(DTU_EXTERNAL, 0, &request, sizeof(request)) == ERR_NONE);
}

static void configure(unsigned element, unsigned endpoint,
                      EndpointConfig config)
{
    control((DtuExternal){ EXTERNAL_CONFIGURE, element, endpoint,
                           .config = config });
}

static void open_buffer(unsigned element)
{
    ReceiveConfig buffer = { LAYOUT_REPLIES, 1, SLOT_SIZE, 0, 0 };

    configure(element, EP_RECEIVE,
              (EndpointConfig){ ENDPOINT_RECEIVE, .receive = buffer });
}

static void connect(unsigned endpoint, unsigned element)
{
    SendConfig send = { UINT64_MAX, EP_RECEIVE, SLOT_SIZE, 1, 1 };

    open_buffer(element);
    configure(CLIENT, endpoint,
              (EndpointConfig){ ENDPOINT_SEND, element, .send = send });
}

static void start_server(void)
{
    uint64_t size = (uintptr_t)image_end - (uintptr_t)image_start;
    MemoryConfig image = { (uintptr_t)image_start, size, RIGHT_WRITE, 0 };

    configure(CLIENT, EP_SERVER_MEMORY,
              (EndpointConfig){ ENDPOINT_MEMORY, SERVER, .memory = image });
    require(run(DTU_WRITE, EP_SERVER_MEMORY, image_start, size) == ERR_NONE);
    control((DtuExternal){
        EXTERNAL_START,
        SERVER,
        .start = { .entry = (uintptr_t)entry, .arguments = { SERVER } },
    });
}

/* The reply is the word in the slot, and the next message has the same id. */
static _Noreturn void serve(void)
{
    (void)run(DTU_SLEEP, 0, &SLOT->word, sizeof(SLOT->word));
    REGISTERS->message = REGISTERS->fetched;
    for (;;) {
        (void)doorbell_run(REGISTERS, DTU_REPLY_SLEEP, 0);
    }
}

static uint64_t milliseconds(void)
{
    require(doorbell_run(REGISTERS, DTU_CLOCK, 0) == ERR_NONE);
    return REGISTERS->value / 1000000;
}

static uint64_t exchange_for(uint64_t duration)
{
    uint64_t end = milliseconds() + duration;
    uint64_t count = 0;

    do {
        for (unsigned i = 0; i < BATCH; i++) {
            count++;
            require(call(EP_TO_SERVER, &count, sizeof(count)) == ERR_NONE &&
                    SLOT->word == count);
        }
    } while (milliseconds() < end);
    return count;
}

void run_core(unsigned element)
{
    const char *digit = ((const BootInfo *)LAYOUT_BOOT_INFO)->command_line;
    uint64_t duration = 0;

    REGISTERS->reply_endpoint = EP_RECEIVE;
    REGISTERS->wait_mask = 1U << EP_RECEIVE;
    if (element == SERVER) {
        serve();
    }
    for (; *digit >= '0' && *digit <= '9'; digit++) {
        duration = duration * 10 + (*digit - '0');
    }
    open_buffer(CLIENT);
    connect(EP_TO_PORT, PORT);
    connect(EP_TO_SERVER, SERVER);
    start_server();

    exchange_for(duration / 8);
    print("start\n", 0);
    print("stop %lu\n", exchange_for(duration));
    power_off(0);
}
