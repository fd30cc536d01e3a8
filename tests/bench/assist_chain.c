/*
 * The assisted variant of thesis 6.7.3: software moves every block of a chain
 *
 * It is written to be cheap, since the others are measured against it. Like a
 * driver, it has endpoints of its own and fills in the DTU's registers itself.
 * The DTU does all copying, and the files are read and written a whole queue at
 * a time. A queue before each accelerator lets that go on as soon as it has
 * answered, whatever its neighbours are doing. The one core drives all chains.
 *
 * Run it on a scratchpad core. On a paged one, the helper's translations for
 * the DTU would cost more than all of this.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/bench/chain.h"

#include <string.h>

#include "skerry/dtu.h"
#include "skerry/file.h"
#include "skerry/syscall.h"
#include "tests/bench/expect.h"
#include "util/doorbell.h"

#define REGISTERS DTU_PROGRAM_REGISTERS

/* As large as an accelerator's window on a file */
#define QUEUE_SIZE (4 << 20)

/* A chain has one for each stage, and one for its output. */
#define MAX_WORKERS 16

typedef struct Queue {
    uint8_t *data;
    size_t start;
    size_t end;
    bool is_closed; /* no more will come */
} Queue;

typedef enum WorkerPhase {
    WORKER_IDLE,
    WORKER_BUSY,
    WORKER_HELD_UP, /* the next queue has no room for its output */
    WORKER_ENDED,
    WORKER_FILE, /* follows the last accelerator, and has only a queue */
} WorkerPhase;

typedef struct Worker {
    WorkerPhase phase;
    int file; /* of the first and the last of a chain; -1 for the others */
    Queue input;
    Vpe *vpe;
    size_t block_size;
    uint64_t output_address;
    ReceiveGate requests;
    unsigned memory_endpoint;
    unsigned send_endpoint;
    AssistRequest asked;
    AssistReply reply;
} Worker;

static Worker workers[MAX_WORKERS];
static size_t worker_count;
static size_t running_chains;
static ReceiveGate replies; /* whose labels are the workers' addresses */
static uint8_t queue_memory[MAX_WORKERS][QUEUE_SIZE];

static size_t queue_length(const Queue *queue)
{
    return queue->end - queue->start;
}

static void queue_rewind(Queue *queue)
{
    memmove(queue->data, queue->data + queue->start, queue_length(queue));
    queue->end -= queue->start;
    queue->start = 0;
}

static Status queue_fill(Queue *queue, int fd)
{
    size_t size;

    queue_rewind(queue);
    TRY(file_read(fd, queue->data + queue->end, QUEUE_SIZE - queue->end,
                  &size));
    queue->end += size;
    queue->is_closed = size == 0;
    return ERR_NONE;
}

static Status queue_drain(Queue *queue, int fd)
{
    size_t size = queue->end;

    queue->end = 0;
    return file_write(fd, queue->data, size, &size);
}

static bool lacks_input(const Worker *worker)
{
    return queue_length(&worker->input) < worker->block_size &&
           !worker->input.is_closed;
}

static Status transfer(const Worker *worker, DtuOpcode opcode, uint64_t address,
                       void *data, size_t size)
{
    REGISTERS->data_address = (uintptr_t)data;
    REGISTERS->data_size = size;
    REGISTERS->offset = address;
    return doorbell_run(REGISTERS, opcode, worker->memory_endpoint);
}

static Status ask(Worker *worker)
{
    worker->phase = WORKER_BUSY;
    REGISTERS->data_address = (uintptr_t)&worker->asked;
    REGISTERS->data_size = sizeof(worker->asked);
    REGISTERS->reply_endpoint = replies.endpoint;
    REGISTERS->reply_label = (uintptr_t)worker;
    return doorbell_run(REGISTERS, DTU_SEND, worker->send_endpoint);
}

/* An accelerator that fails gives ERR_CHANNEL_LOST. */
static Status await_answer(Worker **worker)
{
    REGISTERS->wait_mask = UINT64_C(1) << replies.endpoint;
    TRY(doorbell_run(REGISTERS, DTU_SLEEP, 0));

    const MessageHeader *header = (const MessageHeader *)REGISTERS->value;

    *worker = (Worker *)header->label;
    (*worker)->reply = *(const AssistReply *)(header + 1);
    REGISTERS->release = REGISTERS->fetched;
    return ERR_NONE;
}

/* Gives an idle worker its next block, or the end, if either is at hand. */
static Status feed(Worker *worker)
{
    Queue *queue = &worker->input;

    while (lacks_input(worker)) {
        if (worker->file < 0) {
            return ERR_NONE;
        }
        TRY(queue_fill(queue, worker->file));
    }
    worker->asked.size = min_u64(queue_length(queue), worker->block_size);
    TRY(transfer(worker, DTU_WRITE, STREAM_BUFFERS, queue->data + queue->start,
                 worker->asked.size));
    queue->start += worker->asked.size;
    return ask(worker);
}

/* Takes a worker's output and sets it going again, if there is room. */
static Status collect(Worker *worker)
{
    Worker *next = worker + 1;
    Queue *queue = &next->input;

    if (worker->reply.size > QUEUE_SIZE - queue->end) {
        if (next->phase == WORKER_FILE) {
            TRY(queue_drain(queue, next->file));
        } else if (lacks_input(next)) {
            queue_rewind(queue);
        } else {
            worker->phase = WORKER_HELD_UP;
            return ERR_NONE;
        }
    }
    if (worker->reply.size > 0) {
        TRY(transfer(worker, DTU_READ, worker->output_address,
                     queue->data + queue->end, worker->reply.size));
        queue->end += worker->reply.size;
    }

    if (worker->reply.again) {
        return ask(worker);
    }
    if (worker->asked.size == 0) {
        worker->phase = WORKER_ENDED;
        queue->is_closed = true;
        running_chains -= next->phase == WORKER_FILE;
        return ERR_NONE;
    }
    worker->phase = WORKER_IDLE;
    return feed(worker);
}

/* An answer gives the next worker input, and those before this one room. */
static Status take_answer(Worker *worker)
{
    TRY(collect(worker));
    if (worker[1].phase == WORKER_IDLE) {
        TRY(feed(worker + 1));
    }
    while (worker != workers && (--worker)->phase == WORKER_HELD_UP) {
        TRY(collect(worker));
    }
    return ERR_NONE;
}

/* An assisted accelerator exits when its requests end. */
static Status dismiss(Worker *worker)
{
    if (worker->phase == WORKER_FILE) {
        TRY(queue_drain(&worker->input, worker->file));
        return file_close(worker->file);
    }
    receive_gate_destroy(&worker->requests);
    TRY(vpe_wait(worker->vpe));
    expect(vpe_exit_status(&worker->vpe->info.exit) == 0,
           worker->vpe->info.name);
    vpe_destroy(worker->vpe);
    return ERR_NONE;
}

__attribute__((flatten)) Status assist_run(Chain chains[], size_t count)
{
    Worker *first = workers;

    for (Chain *chain = chains; chain < chains + count; chain++) {
        for (size_t i = 0; i < chain->length; i++) {
            TRY(vpe_start(&chain->stages[i].vpe));
        }
        TRY(feed(first));
        first += chain->length + 1;
    }
    for (running_chains = count; running_chains > 0;) {
        Worker *worker;

        TRY(await_answer(&worker));
        TRY(take_answer(worker));
    }
    for (size_t i = 0; i < worker_count; i++) {
        TRY(dismiss(&workers[i]));
    }
    return ERR_NONE;
}

static Status worker_connect(Worker *worker, const Vpe *vpe)
{
    ReceiveGate *requests = &worker->requests;
    SendGate gate;

    TRY(receive_gate_create(requests, STREAM_REQUEST_SLOTS,
                            STREAM_REQUEST_SLOT_SIZE - sizeof(MessageHeader)));
    TRY(SYSCALL(activate, .target = vpe->selector, .endpoint = EP_REQUESTS,
                .gate = requests->selector, .offset = STREAM_REQUESTS));
    TRY(send_gate_create(&gate, requests, 0, 1));
    TRY(endpoint_reserve(&worker->send_endpoint));
    TRY(SYSCALL(activate, .target = SEL_VPE, .endpoint = worker->send_endpoint,
                .gate = gate.selector));

    TRY(endpoint_reserve(&worker->memory_endpoint));
    return SYSCALL(activate, .target = SEL_VPE,
                   .endpoint = worker->memory_endpoint,
                   .gate = vpe->memory.selector, .size = vpe->info.memory_size,
                   .rights = RIGHT_READ | RIGHT_WRITE);
}

static Status worker_create(Worker *worker, Stage *stage)
{
    Vpe *vpe = &stage->vpe;

    TRY(vpe_create(vpe, stage->description.name, SEL_QUOTA, &stage->placement));
    TRY(accelerator_load(
        vpe, &stage->description,
        (int[]){ STREAM_ASSISTED, STREAM_ASSISTED, FD_ERROR }));

    uint64_t buffer_size = stream_buffer_size(vpe->info.memory_size);

    expect(stage->block_size > 0 && stage->block_size <= buffer_size,
           "a block must fit the scratchpad");
    expect(buffer_size <= QUEUE_SIZE / 2, "two blocks must fit a queue");
    worker->vpe = vpe;
    worker->block_size = stage->block_size;
    worker->output_address = STREAM_BUFFERS + buffer_size;
    return worker_connect(worker, vpe);
}

static Worker *worker_add(WorkerPhase phase, int file)
{
    expect(worker_count < MAX_WORKERS, "the chains have too many stages");
    workers[worker_count] = (Worker){ .phase = phase,
                                      .input.data = queue_memory[worker_count],
                                      .file = file };
    return &workers[worker_count++];
}

Status assist_prepare(Chain *chain)
{
    if (worker_count == 0) {
        TRY(receive_gate_create(&replies, MAX_WORKERS, sizeof(AssistReply)));
        TRY(receive_gate_activate(&replies));
    }
    for (size_t i = 0; i < chain->length; i++) {
        TRY(worker_create(worker_add(WORKER_IDLE, i == 0 ? chain->input : -1),
                          &chain->stages[i]));
    }
    worker_add(WORKER_FILE, chain->output);
    return ERR_NONE;
}
