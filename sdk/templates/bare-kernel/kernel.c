/*
 * A minimal kernel: it lists the PEs through the host port, and powers off
 *
 * It starts on PE 0, in ring 0 of long mode, with the first GiB mapped to
 * itself. Its DTU is privileged, so it can configure any endpoint of any PE.
 */

#include <abi/boot.h>
#include <abi/external.h>
#include <abi/host.h>
#include <util/doorbell.h>
#include <util/format.h>

#define BOOT ((const BootInfo *)LAYOUT_BOOT_INFO)
#define DTU ((DtuRegisters *)LAYOUT_DTU_PROGRAM)
#define SLOT_SIZE 256

enum {
    EP_RECEIVE,
    EP_TO_HOST,
};

_Noreturn void kernel_main(void);

/* The stack lies below the image. */
__asm__(".globl kernel_entry\n"
        "kernel_entry: mov $__executable_start, %esp\n"
        "call kernel_main");

static Status run(DtuOpcode opcode, unsigned endpoint, const void *data,
                  uint64_t size)
{
    DTU->data_address = (uintptr_t)data;
    DTU->data_size = size;
    return doorbell_run(DTU, opcode, endpoint);
}

static Status configure(unsigned pe, unsigned endpoint, EndpointConfig config)
{
    DtuExternal request = { EXTERNAL_CONFIGURE, pe, endpoint,
                            .config = config };

    return run(DTU_EXTERNAL, 0, &request, sizeof(request));
}

/* The port gets a buffer for requests, and PE 0 one for the replies. */
static Status connect_to_host(void)
{
    EndpointConfig buffer = { ENDPOINT_RECEIVE,
                              .receive = { LAYOUT_REPLIES, 1, SLOT_SIZE } };
    /* The label has a bit for each of the port's channels that we may use. */
    EndpointConfig gate = { ENDPOINT_SEND, .send = { UINT64_MAX, EP_RECEIVE,
                                                     SLOT_SIZE, 1, 1 } };
    unsigned port = 0;

    while (BOOT->pes[port].kind != PE_HOST_PORT) {
        port++;
    }
    gate.element = port;
    DTU->reply_endpoint = EP_RECEIVE;
    DTU->wait_mask = 1U << EP_RECEIVE;
    TRY(configure(0, EP_RECEIVE, buffer));
    TRY(configure(port, EP_RECEIVE, buffer));
    return configure(0, EP_TO_HOST, gate);
}

static Status call_host(const HostRequest *request, uint64_t size)
{
    TRY(run(DTU_CALL, EP_TO_HOST, request, size));
    DTU->release = DTU->fetched; /* The next command frees the reply's slot. */
    return ERR_NONE;
}

static Status print_pe(unsigned pe)
{
    struct {
        HostRequest request;
        char text[80];
    } line = { .request = { HOST_WRITE, HOST_STDOUT } };
    size_t length = format_text(line.text, sizeof(line.text), "PE %u: %s\n", pe,
                                BOOT->pes[pe].name);

    return call_host(&line.request, sizeof(line.request) + length);
}

void kernel_main(void)
{
    HostRequest power_off = { HOST_POWER_OFF, HOST_POWER };
    Status status = connect_to_host();

    for (unsigned pe = 0; pe < BOOT->pe_count && status == ERR_NONE; pe++) {
        status = print_pe(pe);
    }
    power_off.value = status == ERR_NONE ? 0 : HOST_EXIT_FAILURE;
    for (;;) {
        (void)call_host(&power_off, sizeof(power_off));
    }
}
