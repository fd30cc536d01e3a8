/*
 * The support module for request accelerators
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "spaces.h"

/* Each of its words is on a page of its own, or across two. */
#define STRIDE (PAGE - 2)
#define STEPS 3
#define AREA_SIZE (STEPS * STRIDE)
#define OUTPUT (PAGED + 4 * PAGE)

typedef struct Sums {
    uint32_t sum;
    uint32_t steps;
} Sums;

static Space space;
static JobReply reply;
static SkerryLogic logic;

static const char *plan_sums(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    sizes[1] = sizes[0];
    return sizes[0] ? NULL : "the input is empty";
}

static const char *take_option(void *state, const char *name, const char *value)
{
    ((Sums *)state)->sum = strlen(value);
    return strcmp(name, "from") == 0 ? NULL : "no such option";
}

/* Adds running sums to the output, so that a step that counts twice shows. */
static const char *add_sums(void *state, SkerryMemory *memory, bool *done)
{
    Sums *sums = state;
    uint64_t offset = sums->steps++ * STRIDE;
    uint32_t word;

    memory->load(memory, 0, offset, &word, sizeof(word));
    sums->sum += word;
    memory->load(memory, 1, offset, &word, sizeof(word));
    word += sums->sum;
    memory->store(memory, 1, offset, &word, sizeof(word));
    *done = sums->steps == STEPS;
    return NULL;
}

static void *data_at(const Space *owner, uint64_t address)
{
    return (char *)frame_at(owner->frames) + (address - PAGED);
}

static uint32_t output_of(const Space *owner, unsigned step)
{
    uint32_t word;

    memcpy(&word, data_at(owner, OUTPUT + step * STRIDE), sizeof(word));
    return word;
}

/* The input is 1, 2 and 3 times `factor`. */
static void create(Space *owner, uint32_t factor, bool is_restless)
{
    space_create(owner, pes[0]);
    for (uint32_t step = 0; step < STEPS; step++) {
        memcpy(data_at(owner, PAGED + step * STRIDE),
               &(uint32_t){ (step + 1) * factor }, sizeof(uint32_t));
    }
    owner->guest->is_restless = is_restless;
    guest_start(owner->guest);
}

static void assert_sums(const Space *owner, uint32_t factor)
{
    assert_int_equal(output_of(owner, 0), factor);
    assert_int_equal(output_of(owner, 1), 3 * factor);
    assert_int_equal(output_of(owner, 2), 6 * factor);
}

static int set_up_job(void **state)
{
    logic = (SkerryLogic){
        .state_size = sizeof(Sums),
        .option = take_option,
        .request = { 1, 1, plan_sums, add_sums },
    };
    machine_create(&logic, NULL);
    create(&space, 1, false);
    return 0;
}

static Status await_reply(void)
{
    assert_true(client_receive(&reply, sizeof(reply)));
    return (Status)reply.status;
}

static Status ask(const Space *owner, JobRequest request)
{
    client_send(owner->guest, &request, sizeof(request));
    return await_reply();
}

static JobRequest planning(void)
{
    return (JobRequest){ JOB_PLAN, 1, .areas = { AREA_SIZE } };
}

static JobRequest running(uint64_t batch)
{
    return (JobRequest){ JOB_RUN, .batch = batch, .areas = { PAGED, OUTPUT } };
}

static void begin_job(const Space *owner)
{
    JobRequest request = running(JOB_ALL_STEPS);

    client_send(owner->guest, &request, sizeof(request));
}

static Status run_job(const Space *owner)
{
    assert_ok(ask(owner, planning()));
    begin_job(owner);
    return await_reply();
}

static void map_all(void)
{
    for (unsigned page = 0; page < PAGED_PAGES; page++) {
        space_map(&space, PAGED + page * PAGE, space.frames + page, READ_WRITE);
    }
}

static void a_plan_gives_the_sizes_of_the_outputs(void **state)
{
    assert_ok(ask(&space, planning()));
    assert_int_equal(reply.inputs, 1);
    assert_int_equal(reply.outputs, 1);
    assert_int_equal(reply.sizes[1], AREA_SIZE);
    assert_false(reply.is_done);
}

static void a_step_that_faults_is_reset_and_repeated(void **state)
{
    assert_ok(run_job(&space));
    assert_true(reply.is_done);
    assert_int_equal(reply.steps, STEPS);
    assert_sums(&space, 1);

    /* Two pages of input, and two of output that are read and then written */
    assert_int_equal(space.faults, 2 + 2 * 2);
}

static void a_step_that_faults_has_stored_nothing(void **state)
{
    map_all();
    space_map(&space, OUTPUT + PAGE, space.frames + 5, RIGHT_READ);
    space.pager.is_silent = true;
    assert_ok(ask(&space, planning()));
    begin_job(&space);
    machine_run();
    assert_int_equal(output_of(&space, 0), 1);
    assert_int_equal(output_of(&space, 1), 0);

    service_resume(&space.pager);
    assert_int_equal(space.fault.address, OUTPUT + PAGE);
    assert_int_equal(space.fault.access, RIGHT_WRITE);
    assert_ok(await_reply());
    assert_sums(&space, 1);
}

static void a_batch_ends_after_its_steps_and_faults_do_not_count(void **state)
{
    assert_ok(ask(&space, planning()));
    assert_ok(ask(&space, running(2)));
    assert_int_equal(reply.steps, 2);
    assert_false(reply.is_done);
    assert_int_equal(output_of(&space, 2), 0);
    for (unsigned i = 0; i < 2; i++) {
        assert_ok(ask(&space, running(UINT64_MAX)));
        assert_int_equal(reply.steps, STEPS);
        assert_true(reply.is_done);
        assert_sums(&space, 1);
    }
}

static void a_new_plan_begins_with_a_new_state(void **state)
{
    JobRequest request = planning();

    strcpy(request.options, "from=seven..");
    assert_ok(ask(&space, request));
    assert_ok(ask(&space, running(1)));
    assert_int_equal(output_of(&space, 0), 7 + 1);
    memset(data_at(&space, OUTPUT), 0, sizeof(uint32_t));
    assert_ok(run_job(&space));
    assert_sums(&space, 1);
}

static void assert_refused(JobRequest request, Status status, const char *text)
{
    assert_status(ask(&space, request), status);
    assert_string_equal(reply.message, text);
    assert_status(ask(&space, running(1)), ERR_NO_REQUEST);
}

static void a_bad_plan_is_refused_and_leaves_the_accelerator_free(void **state)
{
    JobRequest endless = planning();

    assert_refused((JobRequest){ JOB_PLAN, .inputs = UINT32_MAX },
                   ERR_BAD_ARGUMENT, "it takes 1 input, not 4294967295");
    assert_refused((JobRequest){ JOB_PLAN, .inputs = 1 }, ERR_JOB_FAILED,
                   "the input is empty");
    assert_refused((JobRequest){ JOB_PLAN, 1, .options = "from\0to=1" },
                   ERR_JOB_FAILED, "to=1: no such option");
    memset(endless.options, 'x', sizeof(endless.options));
    assert_status(ask(&space, endless), ERR_JOB_FAILED);
    assert_non_null(strstr(reply.message, "x...: no such option"));
    assert_ok(run_job(&space));
    assert_sums(&space, 1);
}

static void a_malformed_request_is_refused(void **state)
{
    JobRequest request = planning();

    assert_status(ask(&space, (JobRequest){ .operation = 77 }), ERR_MALFORMED);
    client_send(space.guest, &request, sizeof(request) - 1);
    assert_status(await_reply(), ERR_MALFORMED);
}

static void an_area_that_is_not_mapped_fails_the_job(void **state)
{
    JobRequest request = running(JOB_ALL_STEPS);

    request.areas[0] = PAGED - 2;
    assert_ok(ask(&space, planning()));
    assert_status(ask(&space, request), ERR_NOT_MAPPED);
    assert_non_null(strstr(reply.message, "read from address 0xfffffffffe"));
}

static void an_area_cannot_reach_the_buffers_or_wrap(void **state)
{
    const uint64_t wild[] = { LAYOUT_BUFFERS, LAYOUT_BUFFERS - 4, -PAGE };
    JobRequest request = running(JOB_ALL_STEPS);

    for (unsigned i = 0; i < LENGTH_OF(wild); i++) {
        request.areas[1] = wild[i];
        assert_ok(ask(&space, planning()));
        assert_refused(request, ERR_OUT_OF_BOUNDS,
                       "area 1 lies outside the address space");
    }
}

static void a_job_fails_when_its_pager_goes(void **state)
{
    space.pager.is_silent = true;
    assert_ok(ask(&space, planning()));
    begin_job(&space);
    machine_run();
    assert_ok(invalidate(space.guest->at, EP_PAGER, true));
    assert_status(await_reply(), ERR_SERVER_GONE);
}

typedef struct Access {
    bool is_store;
    unsigned area;
    uint64_t offset;
    size_t size;
    unsigned times;
    const char *error;
} Access;

static const Access *wild_access;

static const char *access_wildly(void *state, SkerryMemory *memory, bool *done)
{
    static char data[AREA_SIZE];
    const Access *a = wild_access;

    memory->store(memory, 1, 0, "lost", 4);
    for (unsigned i = 0; i < a->times; i++) {
        if (a->is_store) {
            memory->store(memory, a->area, a->offset, data, a->size);
        } else {
            memory->load(memory, a->area, a->offset, data, a->size);
        }
    }
    *done = true;
    return "its own reason";
}

static void a_step_that_fails_says_why_and_stores_nothing(void **state)
{
    static const Access accesses[] = {
        { false, 0, 0, 1, 1, "its own reason" },
        { false, 0, AREA_SIZE, 1, 1,
          "its logic loads 1 byte at offset 12282 of area 0, whose size is "
          "12282" },
        { true, 1, UINT64_MAX, 2, 1,
          "its logic stores 2 bytes at offset 18446744073709551615 of area 1, "
          "whose size is 12282" },
        { true, 0, 0, 1, 1, "its logic stores to area 0, which is an input" },
        { false, 2, 0, 0, 1, "its logic uses area 2, which it does not have" },
        { true, 1, PAGE - 1, 2, SKERRY_MAX_STORES - 1, "its own reason" },
        { true, 1, 0, 1, SKERRY_MAX_STORES,
          "its logic stores more than 256 times or 65536 bytes in one step" },
        { true, 1, 0, AREA_SIZE, 6,
          "its logic stores more than 256 times or 65536 bytes in one step" },
    };

    map_all();
    logic.request.step = access_wildly;
    for (unsigned i = 0; i < LENGTH_OF(accesses); i++) {
        wild_access = &accesses[i];
        assert_int_not_equal(run_job(&space), ERR_NONE);
        assert_string_equal(reply.message, wild_access->error);
        assert_false(reply.is_done);
        assert_int_equal(output_of(&space, 0), 0);
    }
}

/* Pages that lie this far apart compete for the two ways of the TLB. */
#define TLB_SPAN (DTU_TLB_SETS * PAGE)

static const char *store_and_evict(void *state, SkerryMemory *memory,
                                   bool *done)
{
    char byte;

    memory->store(memory, 1, 0, "kept", 5);
    memory->load(memory, 0, 0, &byte, 1);
    memory->load(memory, 0, TLB_SPAN, &byte, 1);
    *done = true;
    return NULL;
}

/* The kernel changes an entry first, and flushes later. */
static void a_store_is_not_lost_while_its_page_is_being_protected(void **state)
{
    const uint64_t input = OUTPUT + TLB_SPAN;

    logic.request.step = store_and_evict;
    map_all();
    space_map(&space, input, space.frames, RIGHT_READ);
    space_map(&space, input + TLB_SPAN, space.frames, RIGHT_READ);
    assert_ok(
        ask(&space, (JobRequest){ JOB_PLAN, 1, .areas = { 2 * TLB_SPAN } }));
    assert_int_equal(dtu_store(&space.guest->at->dtu, OUTPUT, "old", 4), 4);
    space_map(&space, OUTPUT, space.frames + 4, RIGHT_READ);

    assert_ok(ask(&space, (JobRequest){ JOB_RUN, .areas = { input, OUTPUT } }));
    assert_string_equal(data_at(&space, OUTPUT), "kept");
}

static void the_vpe_ends_with_its_endpoint_for_requests(void **state)
{
    assert_ok(run_job(&space));
    assert_ok(invalidate(space.guest->at, EP_REQUESTS, true));
    machine_run();
    assert_true(space.guest->has_ended);
    assert_int_equal(space.guest->exit_code, 0);
}

static void a_silent_pager_cannot_keep_another_vpe_out(void **state)
{
    static Space other;

    space.pager.is_silent = true;
    assert_ok(ask(&space, planning()));
    begin_job(&space);
    machine_run();
    guest_suspend(space.guest);

    create(&other, 100, false);
    assert_ok(run_job(&other));
    assert_sums(&other, 100);
    guest_end(other.guest);

    assert_true(guest_is_blocked(space.guest));
    space.pager.is_silent = false;
    service_resume(&space.pager);
    assert_false(guest_is_blocked(space.guest));
    guest_resume(space.guest, pes[0]);
    assert_ok(await_reply());
    assert_sums(&space, 1);
}

static void two_jobs_that_are_switched_after_each_step_stay_apart(void **state)
{
    static Space other;

    for (uint64_t latency = 0; latency <= 1; latency++) {
        machine_create(&logic, NULL);
        rig.latency = latency;
        create(&space, 1, true);
        create(&other, 100, true);
        assert_ok(ask(&space, planning()));
        assert_ok(ask(&other, planning()));
        begin_job(&space);
        begin_job(&other);
        assert_ok(await_reply());
        assert_ok(await_reply());
        assert_sums(&space, 1);
        assert_sums(&other, 100);
        assert_int_equal(space.faults, 6);
        assert_true(space.guest->switches > 6 * 3);
    }
}

#define JOB_TEST(name) cmocka_unit_test_setup(name, set_up_job)

int main(void)
{
    const struct CMUnitTest tests[] = {
        JOB_TEST(a_plan_gives_the_sizes_of_the_outputs),
        JOB_TEST(a_step_that_faults_is_reset_and_repeated),
        JOB_TEST(a_step_that_faults_has_stored_nothing),
        JOB_TEST(a_batch_ends_after_its_steps_and_faults_do_not_count),
        JOB_TEST(a_new_plan_begins_with_a_new_state),
        JOB_TEST(a_bad_plan_is_refused_and_leaves_the_accelerator_free),
        JOB_TEST(a_malformed_request_is_refused),
        JOB_TEST(an_area_that_is_not_mapped_fails_the_job),
        JOB_TEST(an_area_cannot_reach_the_buffers_or_wrap),
        JOB_TEST(a_job_fails_when_its_pager_goes),
        JOB_TEST(a_step_that_fails_says_why_and_stores_nothing),
        JOB_TEST(a_store_is_not_lost_while_its_page_is_being_protected),
        JOB_TEST(the_vpe_ends_with_its_endpoint_for_requests),
        JOB_TEST(a_silent_pager_cannot_keep_another_vpe_out),
        JOB_TEST(two_jobs_that_are_switched_after_each_step_stay_apart),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
