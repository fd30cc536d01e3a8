/*
 * count-semaphores: prints what each operation costs, as NAME NUMBER
 *
 * With --seed 0 the clock counts the instructions of all cores, and some core
 * is always running here. What reading the clock takes is subtracted.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/schedule.h"
#include "skerry/semaphore.h"
#include "skerry/vpe.h"
#include "tests/bench/expect.h"

#define ROUNDS 1000

typedef struct Costs {
    uint64_t nothing;
    uint64_t create;
    uint64_t first_up;
    uint64_t up;
    uint64_t down;
    uint64_t destroy;
} Costs;

#define TIME(total, statement)          \
    do {                                \
        uint64_t begin = clock_now();   \
        statement;                      \
        (total) += clock_now() - begin; \
    } while (0)

static Semaphore ping;
static Semaphore pong;

static void live_one_life(Costs *costs)
{
    Status status[4];
    Semaphore semaphore;

    TIME(costs->nothing, (void)0);
    TIME(costs->create, status[0] = semaphore_create(&semaphore, 0, 2));
    TIME(costs->first_up, status[1] = semaphore_up(&semaphore));
    TIME(costs->up, status[2] = semaphore_up(&semaphore));
    TIME(costs->down, status[3] = semaphore_down(&semaphore, NO_TIME_LIMIT));
    TIME(costs->destroy, semaphore_destroy(&semaphore));
    expect(!(status[0] | status[1] | status[2] | status[3]), "a semaphore");
}

static void count_alone(void)
{
    Costs costs = { 0 };

    live_one_life(&(Costs){ 0 });
    for (unsigned round = 0; round < ROUNDS; round++) {
        live_one_life(&costs);
    }
    printf("create %lu\n", (costs.create - costs.nothing) / ROUNDS);
    printf("first-up %lu\n", (costs.first_up - costs.nothing) / ROUNDS);
    printf("up %lu\n", (costs.up - costs.nothing) / ROUNDS);
    printf("down %lu\n", (costs.down - costs.nothing) / ROUNDS);
    printf("destroy %lu\n", (costs.destroy - costs.nothing) / ROUNDS);
}

static int answer(void *unused)
{
    while (semaphore_down(&ping, NO_TIME_LIMIT) == ERR_NONE &&
           semaphore_up(&pong) == ERR_NONE) {
    }
    return 0;
}

static void play(unsigned rounds)
{
    while (rounds-- > 0) {
        expect(semaphore_up(&ping) == ERR_NONE &&
                   semaphore_down(&pong, NO_TIME_LIMIT) == ERR_NONE,
               "a round");
    }
}

static uint64_t calls_and_reports(Selector vpe)
{
    ScheduleInfo info;

    expect(schedule_inspect(vpe, &info) == ERR_NONE, "asking the kernel");
    return info.calls + info.reports;
}

static void count_in_turns(void)
{
    Vpe partner = { 0 };
    uint64_t time = 0;
    uint64_t heard;

    expect(semaphore_create(&ping, 0, 1) == ERR_NONE &&
               semaphore_create(&pong, 0, 1) == ERR_NONE &&
               vpe_create(&partner, "partner", SEL_QUOTA, NULL) == ERR_NONE &&
               vpe_delegate(&partner, ping.selector, RIGHT_DOWN) == ERR_NONE &&
               vpe_delegate(&partner, pong.selector, RIGHT_UP) == ERR_NONE &&
               vpe_run(&partner, answer, NULL) == ERR_NONE,
           "starting a partner");

    /* This activates the endpoints, and touches the pages. */
    TIME(time, play(ROUNDS));
    time = 0;
    heard = -calls_and_reports(partner.selector);
    heard -= calls_and_reports(SEL_VPE);
    TIME(time, play(ROUNDS));
    /* Of the two calls that read our own count, one is between the readings. */
    heard += calls_and_reports(SEL_VPE) - 1;
    heard += calls_and_reports(partner.selector);
    printf("round-trip %lu\nkernel-calls %lu\n", time / ROUNDS, heard);
    vpe_destroy(&partner);
}

int main(void)
{
    count_alone();
    count_in_turns();
    return 0;
}
