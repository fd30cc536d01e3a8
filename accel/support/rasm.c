/*
 * The support module for request accelerators (thesis 6.5)
 *
 * It never waits inside a step. One that faults is undone, and the module waits
 * for the page in the DTU, where it can be switched out like any sleeper. So no
 * pager can hold the accelerator.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "module.h"

static Rasm *rasm_of(const Accelerator *accelerator)
{
    return &state_of(accelerator)->rasm;
}

static void send_reply(Accelerator *accelerator, JobReply *reply)
{
    Rasm *rasm = rasm_of(accelerator);

    reply->inputs = accelerator->logic->request.inputs;
    reply->outputs = accelerator->logic->request.outputs;
    reply->is_done = rasm->is_done;
    reply->steps = rasm->steps;
    memcpy(reply->sizes, rasm->sizes, sizeof(reply->sizes));
    rasm->phase = RASM_FETCH;
    module_reply(accelerator, rasm->request, reply, sizeof(*reply));
}

static void answer(Accelerator *accelerator)
{
    send_reply(accelerator, &(JobReply){ .status = ERR_NONE });
}

PRINTF_LIKE(3)
static void refuse(Accelerator *accelerator, Status status, const char *format,
                   ...)
{
    JobReply reply = { .status = status };
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(reply.message, sizeof(reply.message), format, arguments);
    va_end(arguments);
    rasm_of(accelerator)->is_planned = false;
    send_reply(accelerator, &reply);
}

static void plan(Accelerator *accelerator, JobRequest *request)
{
    const SkerryRequest *logic = &accelerator->logic->request;
    Rasm *rasm = rasm_of(accelerator);
    char error[ACCELERATOR_MESSAGE_SIZE];
    const char *cause = NULL;

    *rasm = (Rasm){ .request = rasm->request };
    if (request->inputs != logic->inputs) {
        refuse(accelerator, ERR_BAD_ARGUMENT, "it takes %u input%s, not %u",
               logic->inputs, logic->inputs == 1 ? "" : "s", request->inputs);
        return;
    }
    memcpy(rasm->sizes, request->areas, logic->inputs * sizeof(uint64_t));
    if (!module_begin(accelerator, request->options, sizeof(request->options),
                      error)) {
        cause = error;
    } else if (logic->plan) {
        cause = logic->plan(state_of(accelerator)->logic, rasm->sizes);
    }
    if (cause) {
        refuse(accelerator, ERR_JOB_FAILED, "%s", cause);
    } else {
        rasm->is_planned = true;
        answer(accelerator);
    }
}

static void begin_batch(Accelerator *accelerator, const JobRequest *request)
{
    Rasm *rasm = rasm_of(accelerator);

    if (!rasm->is_planned) {
        refuse(accelerator, ERR_NO_REQUEST, "no job is planned");
    } else if (rasm->is_done) {
        answer(accelerator);
    } else {
        memcpy(rasm->addresses, request->areas, sizeof(rasm->addresses));
        /* JOB_ALL_STEPS gives a count that is passed already. */
        rasm->batch_end = rasm->steps + request->batch;
        rasm->phase = RASM_COMPUTE;
    }
}

static void take_request(Accelerator *accelerator)
{
    JobRequest request;
    bool is_whole = module_read_message(accelerator, &request, sizeof(request));

    rasm_of(accelerator)->request = registers_of(accelerator)->fetched;
    if (is_whole && request.operation == JOB_PLAN) {
        plan(accelerator, &request);
    } else if (is_whole && request.operation == JOB_RUN) {
        begin_batch(accelerator, &request);
    } else {
        refuse(accelerator, ERR_MALFORMED, "%s", status_text(ERR_MALFORMED));
    }
}

static void await_page(Accelerator *accelerator)
{
    DtuRegisters *registers = registers_of(accelerator);
    const Rasm *rasm = rasm_of(accelerator);

    accelerator->dtu->registers[DTU_SET_HELPER]->miss_answer = ERR_NOT_MAPPED;
    registers->data_address = rasm->fault_address;
    registers->offset = rasm->fault_is_write ? RIGHT_WRITE : RIGHT_READ;
    module_ring(accelerator, DTU_TOUCH, 0);
}

static void refuse_page(Accelerator *accelerator)
{
    const Rasm *rasm = rasm_of(accelerator);
    Status status =
        (Status)accelerator->dtu->registers[DTU_SET_HELPER]->miss_answer;

    refuse(accelerator, status, "cannot %s address 0x%lx: %s",
           rasm->fault_is_write ? "write to" : "read from", rasm->fault_address,
           status_text(status));
}

static uint64_t compute(Accelerator *accelerator)
{
    Rasm *rasm = rasm_of(accelerator);
    StepResult result;

    rasm_step(accelerator, &result);
    if (result.end == STEP_FAULTED) {
        rasm->phase = RASM_FAULT;
    } else if (result.end != STEP_COMPLETE) {
        refuse(accelerator,
               result.end == STEP_FAILED ? ERR_JOB_FAILED : ERR_OUT_OF_BOUNDS,
               "%s", result.error);
    } else if (++rasm->steps == rasm->batch_end || rasm->is_done) {
        rasm->phase = RASM_ANSWER;
    }
    return accelerator->cost + result.accesses * accelerator->access_time;
}

uint64_t rasm_advance(Accelerator *accelerator)
{
    const ExitCall exit = { SYSCALL_EXIT, 0 };

    switch ((RasmPhase)rasm_of(accelerator)->phase) {
    case RASM_FETCH:
        module_sleep(accelerator, 1U << EP_REQUESTS);
        break;
    case RASM_COMPUTE:
        return compute(accelerator);
    case RASM_FAULT:
        await_page(accelerator);
        break;
    case RASM_ANSWER:
        answer(accelerator);
        break;
    case RASM_EXIT:
        module_exit(accelerator, &exit, sizeof(exit));
        break;
    }
    return 0;
}

/* A reply that fails has nobody to go to. */
void rasm_take_result(Accelerator *accelerator, DtuOpcode command,
                      Status status)
{
    Rasm *rasm = rasm_of(accelerator);

    if (command == DTU_SLEEP && status == ERR_NONE) {
        take_request(accelerator);
    } else if (command == DTU_SLEEP) {
        rasm->phase = RASM_EXIT;
    } else if (command == DTU_TOUCH && status == ERR_NONE) {
        rasm->phase = RASM_COMPUTE;
    } else if (command == DTU_TOUCH) {
        refuse_page(accelerator);
    }
}
