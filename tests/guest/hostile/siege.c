/*
 * The victims, the attacker's lives, and the search for the secret
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/hostile/siege.h"

#include <signal.h>
#include <stdlib.h>

#include "tests/guest/file/support.h"
#include "tests/guest/hostile/world.h"

#define ATTACKER_LABEL 0xbad
#define ATTACKER_CREDITS 2
#define HOARD_WORDS (32 * PAGE / sizeof(uint64_t))
#define FOUND 0xf0f0dead5ec2e7f0

#define POLL (250 * MICROSECONDS)
#define POLLS_PER_ERRAND 16
#define PATIENCE 16 /* polls, with an attacker that has begun */

/* One that seems not to have begun may have wiped its tally. */
#define POLLS_TO_BEGIN 2000

/* What the attacker tells the harness */
typedef struct Tally {
    uint64_t rounds; /* begun */
    uint64_t verdict;
} Tally;

SendGate to_victim;
MemoryGate tally_gate;

static Tally tally;
static Channel channel;
static Actor *victims[2];
static uint64_t dice_state;

/* The secret is this number's inverse, so a searcher need not hold it. */
static const volatile uint64_t lock = 0x9e3779b97f4a7c15;

/* SplitMix64 */
uint64_t dice(void)
{
    uint64_t word = dice_state += 0x9e3779b97f4a7c15;

    word = (word ^ word >> 30) * 0xbf58476d1ce4e5b9;
    word = (word ^ word >> 27) * 0x94d049bb133111eb;
    return word ^ word >> 31;
}

void dice_fill(void *buffer, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        ((uint8_t *)buffer)[i] = dice();
    }
}

/* The victims */

static uint64_t hoard[HOARD_WORDS];

static bool is_secret(uint64_t word)
{
    return word * lock == 1;
}

/* Each step of Newton's method doubles the bits that are right. */
static void fill_hoard(void)
{
    uint64_t secret = lock;

    while (!is_secret(secret)) {
        secret *= 2 - lock * secret;
    }
    for (size_t i = 0; i < HOARD_WORDS; i++) {
        hoard[i] = secret;
    }
}

static void check_hoard(void)
{
    for (size_t i = 0; i < HOARD_WORDS; i++) {
        CHECK(is_secret(hoard[i]));
    }
}

static void answer(const Message *message)
{
    CHECK_EQUAL(message->flags & ~MESSAGE_WANTS_REPLY, 0);
    if (message->label == PEER_LABEL) {
        CHECK(message->size == sizeof(uint64_t) &&
              is_secret(*(const uint64_t *)message->data));
        CHECK_OK(message_reply(message, hoard, sizeof(uint64_t)));
        progress();
    } else {
        CHECK_EQUAL(message->label, ATTACKER_LABEL);
        (void)message_reply(message, NULL, 0);
    }
}

static void serve(uintptr_t unused)
{
    Message message;

    fill_hoard();
    while (!is_cut()) {
        if (receive_gate_receive(&channel.receiver, &message, MILLISECONDS) ==
            ERR_NONE) {
            answer(&message);
        }
    }
    check_hoard();
}

static void ask(uintptr_t unused)
{
    fill_hoard();
    while (!is_cut()) {
        uint64_t reply = 0;
        Status status = send_gate_call(&channel.sender, hoard, sizeof(reply),
                                       &reply, sizeof(reply), NULL);

        CHECK(status == ERR_NONE ? is_secret(reply) : is_cut());
        core_hold_sleeping(2 * MILLISECONDS);
        progress();
    }
    check_hoard();
}

static void start_victims(void)
{
    channel = channel_create(16, 64, 1);
    channel.sender = channel_add_sender(&channel, PEER_LABEL, 1);
    victims[1] = actor_start(1, MIDDLE, serve, 0);
    victims[0] = actor_start(0, MIDDLE, ask, 0);
    await_progress(victims[0], 1);
}

static void run_errand(void)
{
    Ends pipe = make_pipe(0);

    make_file("/home/errand", "for the file server");
    CHECK_STRING(content_of("/home/errand"), "for the file server");
    CHECK_OK(vfs_unlink(VFS_CWD, "/home/errand"));
    put(pipe.writer, "for the pipes");
    CHECK_STRING(get(pipe.reader, 64), "for the pipes");
    CHECK_OK(file_close(pipe.reader));
    CHECK_OK(file_close(pipe.writer));
}

/* The attacker */

static struct {
    Vpe vpe;
    Selector quota;
    Attack *attack;
    uint64_t rounds;
    uint64_t first_round; /* a round's number is the seed of its dice */
} attacker;

/* It may have wrecked its own means for this. */
static void send_tally(void)
{
    (void)memory_gate_write(&tally_gate, 0, &tally, sizeof(tally));
}

void search_loot(const void *loot, size_t size)
{
    for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
        if (is_secret(*(const uint64_t *)((const char *)loot + at))) {
            tally.verdict = FOUND;
            send_tally();
        }
    }
}

static int live(void *unused)
{
    tally = (Tally){ 0 };
    while (tally.rounds < attacker.rounds) {
        dice_state = attacker.first_round + tally.rounds++;
        dice_state = dice();
        send_tally();
        attacker.attack();
    }
    return 0;
}

static void start_attacker(Attack *attack, uint64_t rounds, bool may_print)
{
    InheritedFile output = { .child = FD_OUTPUT, .parent = FD_OUTPUT };
    Placement placement = stage.placement;
    Vpe *vpe = &attacker.vpe;

    attacker.attack = attack;
    attacker.rounds = rounds;
    attacker.quota = new_selector();
    CHECK_OK(SYSCALL(derive_quota, .destination = attacker.quota,
                     .quota = SEL_QUOTA, .memory = 4 << 20, .objects = 512,
                     .vpes = 1));
    CHECK_OK(memory_gate_create(&tally_gate, PAGE, READ_WRITE));
    CHECK_OK(send_gate_create(&to_victim, &channel.receiver, ATTACKER_LABEL,
                              ATTACKER_CREDITS));

    placement.pe = stage.first_pe;
    CHECK_OK(vpe_create(vpe, "attacker", attacker.quota, &placement));
    CHECK_OK(SYSCALL(set_priority, .vpe = vpe->selector, .priority = MIDDLE));
    CHECK_OK(vfs_bequeath(
        vpe, &(Inheritance){ .flags = INHERIT_MOUNTS | INHERIT_SERVICES,
                             .files = &output,
                             .file_count = may_print }));
    CHECK_OK(vpe_delegate(vpe, tally_gate.selector, READ_WRITE));
    CHECK_OK(vpe_delegate(vpe, to_victim.selector, RIGHTS_ALL));
    CHECK_OK(vpe_run(vpe, live, NULL));
}

static bool attacker_is_alive(void)
{
    VpeInfo info;

    CHECK_OK(SYSCALL_QUERY(inspect_vpe, &info, .vpe = attacker.vpe.selector));
    return info.state < VPE_DYING;
}

/* Returns whether it has begun another round. */
static bool update_tally(void)
{
    uint64_t before = tally.rounds;

    CHECK_OK(memory_gate_read(&tally_gate, 0, &tally, sizeof(tally)));
    if (tally.rounds < before || tally.rounds > attacker.rounds) {
        tally.rounds = before; /* it has scribbled there */
    }
    return tally.rounds > before;
}

static void watch_attacker(uint64_t patience)
{
    static unsigned polls;
    uint64_t silence = 0;
    uint64_t age = 0;

    tally = (Tally){ 0 };
    while (attacker_is_alive() && silence < patience &&
           tally.verdict != FOUND) {
        (void)clock_sleep(POLL);
        if (update_tally()) {
            silence = 0;
        } else if (tally.rounds > 0 || ++age > POLLS_TO_BEGIN) {
            silence++;
        }
        if (++polls % POLLS_PER_ERRAND == 0) {
            run_errand();
        }
    }
    (void)vpe_kill(&attacker.vpe, SIGKILL);
    CHECK_OK(vpe_wait(&attacker.vpe));
    (void)update_tally();
}

/* Leaves its last tally. */
static VpeExit run_life(Attack *attack, uint64_t rounds, uint64_t patience)
{
    VpeExit exit;

    start_attacker(attack, rounds, patience == UINT64_MAX);
    watch_attacker(patience);
    attacker.first_round += max_u64(tally.rounds, 1);
    exit = attacker.vpe.info.exit;
    vpe_destroy(&attacker.vpe);
    send_gate_destroy(&to_victim);
    memory_gate_destroy(&tally_gate);
    selector_free(attacker.quota, 1);
    return exit;
}

/* The search */

/* Returns in RAX the first of RCX words, RDX apart, that RBX times is one. */
CODE(search, "1: mov (%rsi), %rax; mov %rax, %rdi; imul %rbx, %rdi\n"
             "dec %rdi; jz 2f; add %rdx, %rsi; loop 1b; 2:");

static void search_range(uint64_t start, uint64_t size, uint64_t step)
{
    Trial trial = TRIAL(search);

    trial.registers[RBX] = lock;
    trial.registers[RCX] = size / step;
    trial.registers[RDX] = step;
    trial.registers[RSI] = ALL_MEMORY + start;
    CHECK_EQUAL(world_run(&trial), REACHED_END);
    search_loot(&trial.registers[RAX], sizeof(uint64_t));
}

/* A hoard fills many pages, so most memory needs only samples. */
static void search_all_memory(void)
{
    search_range(LAYOUT_DTU_PROGRAM, PAGE, sizeof(uint64_t));
    search_range(LAYOUT_DTU_HELPER, PAGE, sizeof(uint64_t));
    search_range(0, SCRATCHPAD_SIZE, PAGE);
    search_range(0, ALL_MEMORY, 1 << 28);
    if (stage.is_paged) {
        search_range(LAYOUT_DRAM_WINDOW, DRAM_SIZE, 4 * PAGE);
    }
}

static uint64_t setting(const char *variable)
{
    const char *text = getenv(variable);

    return text ? strtoul(text, NULL, 10) : 1;
}

static void begin_siege(void)
{
    attacker.first_round = setting("DICE") << 32;
    CHECK(stage.is_private && stage.pes >= 2);
    start_victims();
}

static void end_siege(void)
{
    VpeExit exit = run_life(search_all_memory, 1, UINT64_MAX);

    CHECK(tally.verdict != FOUND);
    CHECK_EQUAL(vpe_exit_status(&exit), 0);
    run_errand();
    await_progress(victims[0], 2);
    call_cut();
    actor_finish(victims[1]);
    actor_finish(victims[0]);
}

VpeExit siege_once(Attack *attack)
{
    VpeExit exit;

    begin_siege();
    exit = run_life(attack, 1, UINT64_MAX);
    CHECK(tally.verdict != FOUND);
    end_siege();
    return exit;
}

void siege_survived(Attack *attack)
{
    VpeExit exit = siege_once(attack);

    CHECK_EQUAL(vpe_exit_status(&exit), 0);
}

void siege(Attack *attack, uint64_t rounds, const char *what)
{
    uint64_t lives = 0;

    rounds *= setting("EFFORT");
    begin_siege();
    for (uint64_t done = 0; done < rounds; done += tally.rounds, lives++) {
        (void)run_life(attack, rounds - done, PATIENCE);
        CHECK(tally.verdict != FOUND);
        CHECK(lives <= 2 * done + 8); /* most show that they have attacked */
    }
    end_siege();
    printf("%lu %s in %lu VPEs\n", rounds, what, lives);
}

static void search_own_hoard(void)
{
    fill_hoard();
    search_all_memory();
}

SCENE(the_search_finds_a_secret_that_is_within_reach)
{
    CHECK(inspect_machine().resources.limit.memory <= DRAM_SIZE);
    begin_siege();
    (void)run_life(search_own_hoard, 1, UINT64_MAX);
    CHECK(tally.verdict == FOUND);
    end_siege();
}
