/*
 * The client of a request accelerator's support module (thesis 6.5.3)
 *
 * SPDX-License-Identifier: MIT
 */

#include "skerry/offload.h"
#include "skerry/accelerator.h"
#include "userland/lib/internal.h"
#include "util/format.h"

static Status connect(Offload *offload)
{
    Selector vpe = offload->vpe.selector;

    TRY(pager_create_space(&offload->vpe, 0, &offload->space));
    TRY(receive_gate_create(&offload->requests, 1, sizeof(JobRequest)));
    TRY(SYSCALL(activate, .target = vpe, .endpoint = EP_REQUESTS,
                .gate = offload->requests.selector));
    TRY(send_gate_create(&offload->gate, &offload->requests, 0, 1));
    return SYSCALL(start_vpe, .vpe = vpe);
}

Status offload_open(Offload *offload, const char *name)
{
    Placement placement;
    Status status;

    *offload = (Offload){ .next_address = OFFLOAD_FIRST_ADDRESS };
    vpe_adopt(&offload->vpe, SELECTOR_LIMIT);
    if (!pager_is_available()) {
        return ERR_NO_SERVICE;
    }
    TRY(accelerator_find(name, PE_REQUEST, &placement));
    TRY(vpe_create(&offload->vpe, name, SEL_QUOTA, &placement));
    status = connect(offload);
    if (status != ERR_NONE) {
        offload_close(offload);
    }
    return status;
}

void offload_close(Offload *offload)
{
    request_abandon(&offload->request);
    vpe_destroy(&offload->vpe);
    send_gate_destroy(&offload->gate);
    receive_gate_destroy(&offload->requests);
}

/* Memory */

/* A page after each stays unmapped, so that no area can run into the next. */
static Status map_next(Offload *offload, PagerMapping mapping,
                       uint64_t *address)
{
    if (!range_fits(offload->next_address, mapping.size, LAYOUT_PAGED_END)) {
        return ERR_NO_MEMORY;
    }
    mapping.address = offload->next_address;
    mapping.size = align_up(mapping.size, LAYOUT_PAGE_SIZE);
    if (mapping.size > 0) {
        TRY(pager_map(offload->space, &mapping, 1));
    }
    *address = mapping.address;
    offload->next_address += mapping.size + LAYOUT_PAGE_SIZE;
    return ERR_NONE;
}

Status offload_map_file(Offload *offload, int fd, uint64_t size,
                        unsigned rights, uint64_t *address)
{
    PagerMapping mapping = { .size = size,
                             .rights = rights,
                             .flags = MAPPING_SHARED };

    TRY(pager_file_ticket(fd, &mapping.ticket));
    return map_next(offload, mapping, address);
}

Status offload_map_memory(Offload *offload, uint64_t size, uint64_t *address)
{
    PagerMapping mapping = { .size = size, .rights = RIGHT_READ | RIGHT_WRITE };

    return map_next(offload, mapping, address);
}

/* Jobs */

/* Gives a failure that is not the accelerator's its message, too. */
static Status explain(Offload *offload, Status status)
{
    JobReply *job = &offload->job;

    if (status != ERR_NONE) {
        job->status = status;
        format_text(job->message, sizeof(job->message), "%s",
                    status_text(status));
    }
    return status;
}

static Status call(Offload *offload, const JobRequest *request)
{
    JobReply *job = &offload->job;

    TRY(explain(offload,
                send_gate_call(&offload->gate, request, sizeof(*request), job,
                               sizeof(*job), NULL)));
    return (Status)job->status;
}

static Status pack_options(char packed[JOB_OPTIONS_SIZE],
                           const char *const options[])
{
    size_t used = 0;

    for (size_t i = 0; options && options[i]; i++) {
        size_t size = strlen(options[i]) + 1;

        /* An empty one ends the list, and needs a byte itself. */
        if (size == 1) {
            return ERR_BAD_ARGUMENT;
        }
        if (!range_fits(used, size, JOB_OPTIONS_SIZE - 1)) {
            return ERR_ARGUMENTS_TOO_LONG;
        }
        memcpy(packed + used, options[i], size);
        used += size;
    }
    return ERR_NONE;
}

Status offload_plan(Offload *offload, const char *const options[],
                    const uint64_t sizes[], size_t inputs)
{
    /* The accelerator refuses too many, and says how many it takes. */
    JobRequest request = { JOB_PLAN, .inputs = min_u64(inputs, UINT32_MAX) };

    TRY(explain(offload, pack_options(request.options, options)));
    memcpy(request.areas, sizes,
           min_u64(inputs, JOB_MAX_AREAS) * sizeof(*sizes));
    return call(offload, &request);
}

static JobRequest run_request(const JobReply *job, const uint64_t areas[],
                              uint64_t batch)
{
    JobRequest request = { JOB_RUN, .batch = batch };

    memcpy(request.areas, areas,
           min_u64(job->inputs + job->outputs, JOB_MAX_AREAS) * sizeof(*areas));
    return request;
}

Status offload_run(Offload *offload, const uint64_t areas[], uint64_t batch)
{
    JobRequest request = run_request(&offload->job, areas, batch);

    while (offload->job.status != ERR_NONE || !offload->job.is_done) {
        TRY(call(offload, &request));
    }
    return ERR_NONE;
}

Status offload_start(Offload *offload, const uint64_t areas[], uint64_t batch)
{
    JobRequest request = run_request(&offload->job, areas, batch);

    if (offload->request.status == ERR_BUSY) {
        return explain(offload, ERR_BUSY);
    }
    offload->request.reply = &offload->job;
    offload->request.capacity = sizeof(offload->job);
    return explain(offload, request_send(&offload->request, &offload->gate,
                                         &request, sizeof(request)));
}

Status offload_wait(Offload *offload)
{
    TRY(explain(offload, request_wait(&offload->request)));
    return (Status)offload->job.status;
}
