/*
 * Things that happen at the worst moment of a switch
 *
 * Each scene repeats its race with random delays, so that a seed hits other
 * moments than the last.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "tests/guest/switching/traffic.h"
#include "util/doorbell.h"

#define REGISTERS DTU_PROGRAM_REGISTERS
#define DEATHS 6

/* A little longer than the default idle delay and the switch after it */
#define IDLE_TURNS 16000

/* A wake-up that is lost leaves both asleep for ever. */
SCENE(a_message_lands_between_the_last_check_and_the_sleep_or_in_the_switch)
{
    Traffic traffic = traffic_create(1, 8, 1);
    Actor *server;

    traffic.most_turns = IDLE_TURNS;
    start_spinner(0, LOW);
    start_spinner(1, LOW);
    server = actor_start(0, MIDDLE, receiver, (uintptr_t)&traffic);
    check_delivery(server, actor_start(1, MIDDLE, caller, (uintptr_t)&traffic),
                   100);
}

static void receive_impatiently(uintptr_t channel)
{
    ReceiveGate *gate = &((Channel *)channel)->receiver;
    Message message;

    for (uint64_t number = 0;;) {
        Status status = receive_gate_receive(
            gate, &message, 1 + random_below(60 * MICROSECONDS));

        if (status != ERR_TIMED_OUT) {
            CHECK_OK(status);
            pattern_check(message.data, message.size, number++);
            message_drop(&message);
            progress();
        }
    }
}

SCENE(a_message_that_ties_with_a_time_limit_is_not_lost)
{
    Traffic traffic = traffic_create(4, 8, DTU_UNLIMITED_CREDITS);
    Actor *server;

    traffic.most_turns = 2 * IDLE_TURNS;
    start_spinner(0, LOW);
    server = actor_start(0, MIDDLE, receive_impatiently,
                         (uintptr_t)&traffic.channel);
    check_delivery(server, actor_start(1, MIDDLE, sender, (uintptr_t)&traffic),
                   50);
}

static void yield_for_ever(uintptr_t unused)
{
    for (;;) {
        take_turns();
    }
}

/* The receiver's PE does next to nothing but switch. */
SCENE(a_message_reaches_a_vpe_that_is_half_saved_or_half_restored)
{
    Traffic traffic = traffic_create(16, 2 * PAGE, DTU_UNLIMITED_CREDITS);
    Actor *server;

    traffic.most_turns = 2000;
    actor_start(0, MIDDLE, yield_for_ever, 0);
    server = actor_start(0, MIDDLE, polling_receiver, (uintptr_t)&traffic);
    check_delivery(server, actor_start(1, MIDDLE, sender, (uintptr_t)&traffic),
                   100);
}

/* The server outranks its client, which has not seen its send end by then. */
SCENE(a_forwarded_message_is_answered_at_once)
{
    Traffic traffic = traffic_create(2, 8, 2);
    Actor *server = actor_start(0, HIGH, receiver, (uintptr_t)&traffic);

    check_delivery(server, actor_start(0, LOW, caller, (uintptr_t)&traffic),
                   30);
}

/* Keeps its gate open, and never looks at it. */
static void ignore_messages(uintptr_t channel)
{
    CHECK_OK(receive_gate_activate(&((Channel *)channel)->receiver));
    napper(3600 * SECONDS);
}

static void prepare_send(const void *data, size_t size)
{
    REGISTERS->data_address = (uintptr_t)data;
    REGISTERS->data_size = size;
    REGISTERS->reply_endpoint = DTU_NO_ENDPOINT;
}

static void ring_send(const SendGate *gate)
{
    doorbell_ring(REGISTERS, DTU_SEND | gate->endpoint << DTU_ENDPOINT_SHIFT |
                                 DTU_NO_STALL);
}

static Status await_result(void)
{
    while (REGISTERS->status == ERR_BUSY) {
        doorbell_ring(REGISTERS, DTU_STALL);
    }
    return (Status)REGISTERS->status;
}

static Channel full;

static void fail_at_the_receiver(uint64_t turns)
{
    while (send_gate_send(&full.sender, NULL, 0) == ERR_NONE) {
    }
    ring_send(&full.sender);
    spin(turns);
    CHECK_STATUS(await_result(), ERR_BUFFER_FULL);
}

static void fail_at_once(uint64_t turns)
{
    DtuRegisters before;

    REGISTERS->offset = random_below(UINT64_MAX);
    REGISTERS->reply_label = random_below(UINT64_MAX);
    CHECK_STATUS(doorbell_run(REGISTERS, DTU_FETCH, EP_SYSCALL),
                 ERR_NO_RECEIVE_ENDPOINT);
    before = *REGISTERS;
    spin(turns);
    CHECK(memcmp(&before, REGISTERS, sizeof(before)) == 0);
}

static void keep_failing(uintptr_t step)
{
    repeat_preempted((void (*)(uint64_t))step);
}

SCENE(the_result_of_a_failed_command_survives_preemption)
{
    Actor *local;
    Actor *remote;

    full = channel_create(1, 8, DTU_UNLIMITED_CREDITS);
    actor_start(0, MIDDLE, ignore_messages, (uintptr_t)&full);
    local = actor_start(0, MIDDLE, keep_failing, (uintptr_t)fail_at_once);
    remote =
        actor_start(0, MIDDLE, keep_failing, (uintptr_t)fail_at_the_receiver);
    await_progress(remote, 4);
    AWAIT(progress_of(local) >= 4);
}

#define CREDITS 3

static void count_empty_messages(uintptr_t channel)
{
    Message message;

    for (;;) {
        CHECK_OK(receive_gate_receive(&((Channel *)channel)->receiver, &message,
                                      NO_TIME_LIMIT));
        CHECK_EQUAL(message.size, 0);
        message_drop(&message);
        progress();
    }
}

static void forge_forwarding(uintptr_t channel)
{
    static const Status forged[] = { ERR_BUSY, ERR_WRONG_VPE };
    SendGate *gate = &((Channel *)channel)->sender;

    CHECK_OK(send_gate_send(gate, NULL, 0));
    for (unsigned round = 1; round < 3 * CREDITS; round++) {
        prepare_send(NULL, 0);
        REGISTERS->route = stage.first_pe + round % 2;
        ring_send(gate);
        prepare_send(arena, 8);
        CHECK_STATUS(await_result(),
                     round < CREDITS ? ERR_NONE : ERR_NO_CREDITS);

        REGISTERS->status = forged[round % LENGTH_OF(forged)];
        doorbell_ring(REGISTERS, DTU_STALL);
        spin(IDLE_TURNS);
        take_turns();
    }
}

SCENE(nothing_is_forwarded_but_what_was_sent_and_paid_for)
{
    Channel channel = channel_create(4 * CREDITS, 8, CREDITS);
    Actor *server =
        actor_start(0, LOW, count_empty_messages, (uintptr_t)&channel);

    actor_finish(actor_start(0, MIDDLE, forge_forwarding, (uintptr_t)&channel));
    AWAIT(progress_of(server) >= CREDITS &&
          schedule_of(server).state != RUN_RUNNING &&
          schedule_of(server).state != RUN_READY);
    CHECK_EQUAL(progress_of(server), CREDITS);
}

/* What was aborted may be missing. What was sent may not, and none is twice. */
typedef struct Attempt {
    uint64_t number;
    uint64_t last_sent;
} Attempt;

static void send_and_abort(uintptr_t channel)
{
    SendGate *gate = &((Channel *)channel)->sender;
    Attempt attempt = { 1, 0 };
    Status status = send_gate_send(gate, &attempt, sizeof(attempt));

    for (;;) {
        if (status == ERR_NONE) {
            attempt.last_sent = attempt.number;
        } else {
            CHECK(status == ERR_ABORTED || status == ERR_BUFFER_FULL);
            take_turns();
        }
        attempt.number++;
        prepare_send(&attempt, sizeof(attempt));
        ring_send(gate);
        spin(random_below(1U << random_below(14)));
        if (REGISTERS->status == ERR_BUSY) {
            doorbell_ring(REGISTERS, DTU_ABORT_HARD);
        }
        status = await_result();
    }
}

static void check_attempts(uintptr_t channel)
{
    Message message;

    for (uint64_t last = 0;;) {
        const Attempt *attempt;

        CHECK_OK(receive_gate_receive(&((Channel *)channel)->receiver, &message,
                                      NO_TIME_LIMIT));
        attempt = message.data;
        CHECK(attempt->number > last && attempt->last_sent <= last);
        last = attempt->number;
        message_drop(&message);
        progress();
    }
}

SCENE(a_send_that_is_aborted_while_it_waits_arrives_at_most_once)
{
    Channel channel = channel_create(4, sizeof(Attempt), DTU_UNLIMITED_CREDITS);
    Actor *server = actor_start(0, MIDDLE, check_attempts, (uintptr_t)&channel);

    actor_start(0, MIDDLE, send_and_abort, (uintptr_t)&channel);
    await_progress(server, 40);
}

static void pause_at_random(void)
{
    CHECK_OK(clock_sleep(1 + random_below(50 * MICROSECONDS)));
}

SCENE(a_vpe_is_destroyed_at_any_step_of_a_switch)
{
    Actor *bystander = actor_start(0, MIDDLE, yielder, 0);

    for (unsigned round = 0; round < DEATHS; round++) {
        Actor *victim = actor_start(0, MIDDLE, yielder, 0);

        /* Otherwise it is still starting, and waits for its pager. */
        if (round % 3) {
            await_progress(victim, 1);
        }
        pause_at_random();
        actor_destroy(victim);
        await_progress(bystander, 2);
    }
}

static void write_until_it_fails(uintptr_t memory)
{
    Status status;

    for (uint64_t at = 0;
         (status = memory_gate_write((MemoryGate *)memory,
                                     (uintptr_t)arena + at % ARENA_SIZE, arena,
                                     PAGE)) == ERR_NONE;
         at += PAGE) {
        progress();
    }
    CHECK(status == ERR_REVOKED || status == ERR_WRONG_VPE ||
          status == ERR_ABORTED || status == ERR_BAD_REMOTE_ADDRESS);
}

static void call_until_it_fails(uintptr_t channel)
{
    Status status;

    while ((status = send_gate_call(&((Channel *)channel)->sender, NULL, 0,
                                    NULL, 0, NULL)) == ERR_NONE) {
        progress();
    }
    CHECK(status == ERR_REVOKED || status == ERR_WRONG_VPE ||
          status == ERR_CHANNEL_LOST || status == ERR_RECEIVER_CLOSED ||
          status == ERR_ABORTED);
}

/* A client may die before its answer. */
static void answer_all(uintptr_t channel)
{
    Message message;

    for (;;) {
        Status status;

        CHECK_OK(receive_gate_receive(&((Channel *)channel)->receiver, &message,
                                      NO_TIME_LIMIT));
        status = message_reply(&message, NULL, 0);
        CHECK(status == ERR_NONE || status == ERR_WRONG_VPE ||
              status == ERR_RECEIVER_CLOSED);
        progress();
    }
}

static void play_death(unsigned round, bool of_target)
{
    Channel channel = channel_create(1, 8, 1);
    Actor *target = actor_start(0, MIDDLE, answer_all, (uintptr_t)&channel);
    Actor *client;
    Actor *writer;

    scene_share(target->vpe.memory.selector);
    client =
        actor_start(round, MIDDLE, call_until_it_fails, (uintptr_t)&channel);
    writer = actor_start(round + 1, MIDDLE, write_until_it_fails,
                         (uintptr_t)&target->vpe.memory);
    AWAIT(progress_of(client) > 0 && progress_of(writer) > 0);
    pause_at_random();
    if (of_target) {
        actor_destroy(target);
        CHECK_OK(
            SYSCALL(revoke, .first = channel.receiver.selector, .count = 1));
        actor_finish(client);
        actor_finish(writer);
    } else {
        actor_destroy(writer);
        actor_destroy(client);
        CHECK_OK(memory_gate_read(&target->vpe.memory, (uintptr_t)arena, arena,
                                  ARENA_SIZE));
    }
}

static void repeat_deaths(bool of_target)
{
    for (unsigned round = 0; round < 2; round++) {
        scene_begin();
        actor_start(0, MIDDLE, yield_for_ever, 0);
        play_death(round, of_target);
        scene_end();
    }
}

TEST(the_target_dies_while_commands_wait_for_it)
{
    repeat_deaths(true);
}

TEST(senders_die_while_their_commands_wait)
{
    repeat_deaths(false);
}
