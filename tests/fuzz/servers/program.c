/*
 * Runs servers on cores of the rig, each as a coroutine
 *
 * A server's memory is the host's, and not its core's scratchpad. So the data
 * of each command is copied between the two. A message gets a block of its own
 * size for as long as it has its slot, which shows ASan any use beyond either.
 *
 * The library finds its registers and its StartInfo at fixed addresses. Those
 * are mapped on the host too, and filled in for whichever server runs.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/program.h"

#include <sanitizer/common_interface_defs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "abi/helper.h"
#include "abi/start.h"
#include "skerry/schedule.h"
#include "tests/fuzz/servers/heap.h"
#include "tests/fuzz/servers/seam/util/doorbell.h"
#include "tests/fuzz/servers/seam/util/random.h"

#define MAX_PROGRAMS 2
#define STACK_SIZE (256 << 10)

#define LOW_MEMORY ((void *)LAYOUT_DTU_PROGRAM)
#define LOW_MEMORY_SIZE (LAYOUT_PROGRAM - LAYOUT_DTU_PROGRAM)

/* Pages have one address on the host and in the scratchpad, for the kernel. */
#define PAGES_SIZE ((LAYOUT_PROGRAM - LAYOUT_POSIX) / MAX_PROGRAMS)

#define STAGE LAYOUT_PROGRAM
#define STAGE_SIZE (LAYOUT_MIN_SCRATCHPAD - STAGE)

typedef struct Fetched {
    MessageId id;
    void *copy;
} Fetched;

struct Program {
    const Image *image;
    Selector vpe;
    Core *core;
    StartHeader start;
    ucontext_t context;
    bool is_stalled;
    uint64_t pages;
    uint64_t pages_used;
    Fetched fetched[DTU_MAX_HEADERS];
    unsigned fetched_count;
};

static Program programs[MAX_PROGRAMS];
static unsigned program_count;

static Program *current;
static ucontext_t harness;
static stack_t harness_stack;
static unsigned until_stall;
static uint64_t random_state;

#define FOR_EACH_PROGRAM(each) \
    for (Program *each = programs; each < programs + program_count; each++)

/* Memory */

void *program_take_pages(size_t size)
{
    void *pages = (void *)(current->pages + current->pages_used);

    if (size > program_pages_left()) {
        return NULL;
    }
    current->pages_used += align_up(size, PAGE);
    return pages;
}

void program_give_back_pages(void *pages, size_t size)
{
    if (pages) {
        current->pages_used -= align_up(size, PAGE);
        REQUIRE((uintptr_t)pages == current->pages + current->pages_used);
        memset(pages, 0, size);
    }
}

size_t program_pages_left(void)
{
    return PAGES_SIZE - current->pages_used;
}

uint64_t random_word(void)
{
    return random_state += 0x9e3779b97f4a7c15;
}

/* Commands */

/* ASan has to be told of each change of the stack, before and after. */
static void switch_context(ucontext_t *from, ucontext_t *to, stack_t stack)
{
    void *fake_stack;

    __sanitizer_start_switch_fiber(&fake_stack, stack.ss_sp, stack.ss_size);
    swapcontext(from, to);
    __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

static void yield(void)
{
    switch_context(&current->context, &harness, harness_stack);
}

static void drop_copy(MessageId id)
{
    for (unsigned i = 0; i < current->fetched_count; i++) {
        if (current->fetched[i].id == id) {
            free(current->fetched[i].copy);
            current->fetched[i] = current->fetched[--current->fetched_count];
            return;
        }
    }
}

/* The library takes all of a ServiceRequest, whatever its size. */
static void *make_copy(MessageId id, const MessageHeader *header)
{
    bool is_whole =
        header->flags & MESSAGE_FROM_KERNEL && message_endpoint(id) != EP_REPLY;
    size_t size =
        sizeof(*header) + (is_whole ? sizeof(ServiceRequest) : header->size);
    void *copy = memcpy(malloc(size), header, size);

    current->fetched[current->fetched_count++] = (Fetched){ id, copy };
    return copy;
}

static bool is_reply(DtuOpcode opcode)
{
    return opcode == DTU_REPLY || opcode == DTU_REPLY_SLEEP;
}

static bool sends_data(DtuOpcode opcode)
{
    return opcode == DTU_SEND || opcode == DTU_CALL || opcode == DTU_WRITE ||
           is_reply(opcode);
}

static bool fetches(DtuOpcode opcode)
{
    return opcode == DTU_FETCH || opcode == DTU_SLEEP || opcode == DTU_CALL ||
           opcode == DTU_REPLY_SLEEP;
}

static Status run_to_end(DtuOpcode opcode, unsigned endpoint)
{
    Core *core = current->core;

    if (until_stall > 0 && --until_stall == 0) {
        current->is_stalled = true;
        yield();
    }
    (void)rig_run(core, DTU_SET_PROGRAM, opcode, endpoint);
    while (core->registers[DTU_SET_PROGRAM].status == ERR_BUSY) {
        if (!board_step()) {
            yield();
        }
    }
    return (Status)core->registers[DTU_SET_PROGRAM].status;
}

Status doorbell_run(DtuRegisters *registers, DtuOpcode opcode,
                    unsigned endpoint)
{
    const DtuRegisters given = *registers;
    DtuRegisters *real = &current->core->registers[DTU_SET_PROGRAM];
    void *stage = rig_at(current->core, STAGE);
    void *data = (void *)given.data_address;

    *real = given;
    real->data_address = STAGE;
    if (sends_data(opcode) && data) {
        REQUIRE(given.data_size <= STAGE_SIZE);
        memcpy(stage, data, given.data_size);
    }
    drop_copy(given.release);
    if (opcode == DTU_ACK || is_reply(opcode)) {
        drop_copy(given.message);
    }

    Status status = run_to_end(opcode, endpoint);

    *registers = *real;
    registers->data_address = given.data_address;
    if (status == ERR_NONE && opcode == DTU_READ) {
        memcpy(data, stage, given.data_size);
    } else if (status == ERR_NONE && fetches(opcode)) {
        registers->value = (uintptr_t)make_copy(
            real->fetched, rig_at(current->core, real->value));
    }
    return status;
}

/* Running */

bool programs_run(void)
{
    bool has_run = false;

    FOR_EACH_PROGRAM(program)
    {
        if (program->core->running && !program->is_stalled &&
            program->core->registers[DTU_SET_PROGRAM].status != ERR_BUSY) {
            current = program;
            *(StartHeader *)LAYOUT_START_INFO = program->start;
            switch_context(&harness, &program->context,
                           program->context.uc_stack);
            has_run = true;
        }
    }
    return has_run;
}

void programs_stall_at(unsigned command)
{
    until_stall = command;
}

void programs_go_on(void)
{
    until_stall = 0;
    FOR_EACH_PROGRAM(program)
    {
        program->is_stalled = false;
    }
}

bool programs_are_idle(void)
{
    FOR_EACH_PROGRAM(program)
    {
        const DtuCommand *command =
            &program->core->dtu.state.commands[DTU_SET_PROGRAM];

        if (!program->core->running || command->phase != PHASE_SLEEPING ||
            command->wait_mask == 1U << EP_REPLY) {
            return false;
        }
    }
    return true;
}

Holdings programs_holdings(void)
{
    Holdings sum = { .heap_blocks = heap_blocks() };

    FOR_EACH_PROGRAM(program)
    {
        sum.selectors += program->image->count_selectors();
        sum.pages += program->pages_used / PAGE;
        for (unsigned i = 0; i < program->core->dtu.headers; i++) {
            sum.messages +=
                program->core->dtu.state.headers[i].state == SLOT_HELD;
        }
    }
    return sum;
}

/* Starting and ending */

void programs_set_up(void)
{
    REQUIRE(mmap(LOW_MEMORY, LOW_MEMORY_SIZE, PROT_READ | PROT_WRITE,
                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1,
                 0) == LOW_MEMORY);
}

/* ASan would object to the gaps that it leaves between variables. */
static void copy_unseen(void *to, const void *from, size_t size)
{
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size)::"memory");
}

/* A target creates the same images in the same order, whatever its input. */
static void load(const Image *image, unsigned index)
{
    static char *pristine[MAX_PROGRAMS][IMAGE_SECTIONS];

    for (unsigned i = 0; i < IMAGE_SECTIONS; i++) {
        Section section = image->sections[i];
        size_t size = (uintptr_t)section.end - (uintptr_t)section.start;

        if (!pristine[index][i]) {
            pristine[index][i] = malloc(size);
            copy_unseen(pristine[index][i], section.start, size);
        }
        copy_unseen(section.start, pristine[index][i], size);
    }
}

static void enter(void)
{
    __sanitizer_finish_switch_fiber(NULL, (const void **)&harness_stack.ss_sp,
                                    &harness_stack.ss_size);
    *(DtuRegisters *)LAYOUT_DTU_PROGRAM = (DtuRegisters){ 0 };
    ((HelperPage *)LAYOUT_HELPER_PAGE)->memory_size = LAYOUT_MIN_SCRATCHPAD;
    fail_msg("the server has ended with status %d",
             current->image->main(1, (char *[]){ "server", NULL }));
}

Program *program_create(const Image *image, Resources quota)
{
    static char stacks[MAX_PROGRAMS][STACK_SIZE];
    unsigned index = program_count;
    Program *program = &programs[index];

    program->image = image;
    program->vpe = witness_selectors(CHILD_SELECTORS);
    program->core = child_create(program->vpe, 0, quota, PRIORITY_SERVER);
    REQUIRE(program->core);
    program_count++;
    program->start = (StartHeader){ .id = program->core->dtu.state.vpe,
                                    .endpoints = CORE_ENDPOINTS };
    program->pages = LAYOUT_POSIX + index * PAGES_SIZE;
    program->pages_used = 0;
    load(image, index);

    getcontext(&program->context);
    program->context.uc_stack =
        (stack_t){ .ss_sp = stacks[index], .ss_size = STACK_SIZE };
    makecontext(&program->context, enter, 0);
    return program;
}

void program_grant(Program *program, const char *name, Selector source,
                   unsigned rights)
{
    Selector selector = SEL_FIRST_FREE + program->start.grant_count;
    Grant *grant = &program->start.grants[program->start.grant_count++];

    grant->selector = selector;
    memcpy(grant->name, name, strlen(name) + 1);
    assert_ok(ASK(&witness, DELEGATE, Delegate, program->vpe, source, selector,
                  1, rights));
}

void program_serve(Program *program, const char *name, Selector service)
{
    assert_ok(ASK(&witness, CREATE_SERVICE, CreateService, service));
    program_grant(program, name, service, RIGHT_SERVE);
    assert_ok(ASK(&witness, START_VPE, StartVpe, program->vpe, LAYOUT_PROGRAM));
}

void programs_end(void)
{
    FOR_EACH_PROGRAM(program)
    {
        while (program->fetched_count > 0) {
            free(program->fetched[--program->fetched_count].copy);
        }
    }
    program_count = 0;
    random_state = 0;
    heap_free_all();
    REQUIRE(madvise(LOW_MEMORY, LOW_MEMORY_SIZE, MADV_DONTNEED) == 0);
}
