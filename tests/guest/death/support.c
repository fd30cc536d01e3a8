/*
 * Running victims, and counting what they leave behind
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/death/support.h"

#include <stdarg.h>
#include <stdlib.h>

#include "skerry/pager.h"
#include "skerry/schedule.h"
#include "tests/guest/children.h"
#include "tests/guest/death/chain.h"
#include "tests/guest/inspect.h"

/* Reached only by a hang or a leak */
#define PATIENCE (30 * SECONDS)

#define MAX_WAITING_VICTIMS 128
#define MAX_SESSIONS 1024
#define NAME_SIZE 100

char trial_name[NAME_SIZE];

static ReceiveGate news_gate;

Sample sample_read(void)
{
    char *rest;
    unsigned first = strtoul(content_of(SAMPLE_PATH), &rest, 10);

    return (Sample){ first, strtoul(rest, NULL, 10) };
}

/* Victims */

void victim_start(Victim *victim, const char *scenario, unsigned step,
                  Timing timing, const Placement *placement)
{
    char numbers[2][16];
    char *arguments[] = { "victim", (char *)scenario, numbers[0], numbers[1],
                          NULL };
    Vpe *vpe = &victim->vpe;

    snprintf(numbers[0], sizeof(numbers[0]), "%u", step);
    snprintf(numbers[1], sizeof(numbers[1]), "%u", timing);
    *victim = (Victim){ .handle = new_selector() };
    CHECK_OK(send_gate_create(&victim->gate, &news_gate, 0, 1));
    CHECK_OK(process_create(vpe, "victim", PROCESS_NEW_JOB, placement));
    CHECK_OK(schedule_set_priority(vpe->selector, PRIORITY_PROGRAM));
    CHECK_OK(SYSCALL(obtain, .vpe = vpe->selector, .source = SEL_VPE,
                     .destination = victim->handle, .count = 1,
                     .rights = RIGHTS_ALL));
    CHECK_OK(vpe_load(vpe, VICTIM_PATH, arguments, NULL));
    CHECK_OK(vpe_grant(vpe, STEPS_GRANT, victim->gate.selector, RIGHTS_ALL));
    CHECK_OK(vfs_bequeath(vpe, &(Inheritance){ .flags = INHERIT_ALL }));
    CHECK_OK(process_give_session(vpe));
    CHECK_OK(process_start(vpe));
}

bool victim_await_step(Victim *victim)
{
    uint64_t start = clock_now();
    VpeInfo info;

    while (receive_gate_receive(&news_gate, &victim->news, MILLISECONDS) !=
           ERR_NONE) {
        if (process_wait(victim->vpe.info.id,
                         PROCESS_NO_BLOCK | PROCESS_KEEP_RECORD,
                         &info) == ERR_NONE) {
            return receive_gate_fetch(&news_gate, &victim->news) == ERR_NONE;
        }
        if (clock_now() - start > PATIENCE) {
            TRIAL_FAIL("%s", "the victim hangs before its step");
        }
    }
    return true;
}

void victim_release(const Victim *victim)
{
    (void)message_reply(&victim->news, "", 0);
}

VpeExit await_exit(uint32_t id)
{
    ProcessWait wait;
    VpeInfo info = { 0 };
    size_t index;
    Status status = process_wait_begin(&wait, id);

    if (status == ERR_NONE) {
        (void)request_wait_any((Request *[]){ &wait.request }, 1, PATIENCE,
                               &index);
        status = process_wait_end(&wait, &info);
    }
    if (status != ERR_NONE && status != ERR_SERVER_GONE) {
        TRIAL_FAIL("process %u hangs (%s)", id, status_text(status));
    }
    return info.exit;
}

void victim_join(Victim *victim)
{
    victim->exit = await_exit(victim->vpe.info.id);
    send_gate_destroy(&victim->gate);
    selector_free(victim->handle, 1);
}

uint64_t scenario_run(const char *scenario)
{
    static Victim victim;

    scratch_enter();
    victim_start(&victim, scenario, 0, BEFORE_STEP, NULL);

    uint64_t start = clock_now();

    victim_join(&victim);

    uint64_t duration = clock_now() - start;

    if (victim.exit.cause != EXIT_CAUSE_EXITED || victim.exit.code != 0) {
        TRIAL_FAIL("undisturbed, %s gives %d", scenario,
                   vpe_exit_status(&victim.exit));
    }
    scratch_leave();
    return duration;
}

/* What is in use */

typedef struct Census {
    Resources kernel;
    uint64_t frames;
} Census;

static Census census_take(void)
{
    QuotaInfo machine = inspect_machine().resources;
    PagerUsage pager = own_usage();

    /* The pool of a new pager need not have the size of the last. */
    machine.used.memory -= pager.total;
    return (Census){ machine.used, (pager.total - pager.free) / BLOCK };
}

/* Servers hear of closed sessions in turn, and before one more is opened. */
static unsigned count_room(const char *service)
{
    static Session sessions[MAX_SESSIONS];
    unsigned count = 0;

    while (session_open(&sessions[count], service, NULL) == ERR_NONE) {
        CHECK(++count < MAX_SESSIONS);
    }
    for (unsigned i = 0; i < count; i++) {
        session_close(&sessions[i]);
    }
    return count;
}

static const char *const services[] = { "terminal", "files", "pager", "pipes",
                                        "processes" };

static struct {
    Census census;
    unsigned room[LENGTH_OF(services)];
} before;

static void prepare_once(void)
{
    if (!news_gate.selector) {
        int input = create_file(INPUT_PATH);

        CHECK_OK(file_truncate(input, INPUT_SIZE));
        CHECK_OK(file_close(input));
        CHECK_OK(receive_gate_create(&news_gate, MAX_WAITING_VICTIMS, 8));
        CHECK_OK(receive_gate_activate(&news_gate));
    }
}

static void settle(void)
{
    Census last;

    do {
        last = before.census;
        (void)clock_sleep(20 * MILLISECONDS);
        before.census = census_take();
    } while (memcmp(&last, &before.census, sizeof(last)) != 0);
}

/* The first run has the servers and the library take what they keep. */
void sweep_begin(const char *scenario)
{
    prepare_once();
    snprintf(trial_name, NAME_SIZE, "at the start");
    scenario_run(scenario);
    settle();
    for (size_t i = 0; i < LENGTH_OF(services); i++) {
        before.room[i] = count_room(services[i]);
        CHECK(before.room[i] > 0);
    }
    settle();
}

void sweep_end(void)
{
    for (size_t i = 0; i < LENGTH_OF(services); i++) {
        CHECK_EQUAL(count_room(services[i]), before.room[i]);
    }
}

void trial_begin(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(trial_name, NAME_SIZE, format, arguments);
    va_end(arguments);
    scratch_enter();
}

/* Each table is an object and a page. */
static bool differ_by_tables(Resources now, Resources then, unsigned spare)
{
    int64_t tables = (int64_t)(now.objects - then.objects);
    int64_t least = spare ? -(int64_t)spare - 1 : 0;

    return (int64_t)(now.memory - then.memory) == tables * (int64_t)BLOCK &&
           least <= tables && tables <= (int64_t)spare;
}

void trial_end(unsigned spare_tables)
{
    const Census *then = &before.census;

    for (uint64_t pause = 10 * MICROSECONDS;; pause *= 2) {
        Census now = census_take();

        if (differ_by_tables(now.kernel, then->kernel, spare_tables) &&
            now.kernel.vpes == then->kernel.vpes &&
            now.frames == then->frames) {
            break;
        }
        if (pause > PATIENCE / 2) {
            TRIAL_FAIL("left %ld objects, %ld bytes, %ld VPEs and %ld frames",
                       now.kernel.objects - then->kernel.objects,
                       now.kernel.memory - then->kernel.memory,
                       now.kernel.vpes - then->kernel.vpes,
                       now.frames - then->frames);
        }
        (void)clock_sleep(pause);
    }
    scratch_leave();
}
