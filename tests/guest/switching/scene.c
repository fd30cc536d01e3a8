/*
 * The stage, its actors, and how the director watches them
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/switching/scene.h"

#include "util/random.h"

#define MOST_ACTORS 10
#define MOST_GATES 16
#define CUT_NOTE MOST_ACTORS

/* The pauses double, so that a slow switch leaves the actors some time too. */
#define FIRST_PAUSE (20 * MICROSECONDS)
#define DOUBLINGS 9
#define MOST_POLLS 3000 /* only a hang gets there */

Stage stage;

static Actor actors[MOST_ACTORS];
static MemoryGate notes;
static Selector shared[MOST_GATES];
static unsigned shared_count;
static Selector owned[MOST_GATES];
static unsigned owned_count;

/* What a clone finds out about itself */
static struct {
    const Actor *actor;
    Role *role;
    uint64_t progress;
} self;

static void find_stage(void)
{
    PeInfo info;

    if (stage.pes > 0) {
        return;
    }
    stage.is_private = placement_parse("stage", &stage.placement) == ERR_NONE;
    if (!stage.is_private) {
        CHECK_OK(SYSCALL_QUERY(list_pes, &info, .quota = SEL_QUOTA,
                               .pe = own_schedule().pe));
        CHECK_OK(placement_parse(info.description.name, &stage.placement));
    }
    stage.is_paged = stage.placement.kinds == 1U << PE_PAGED;
    for (unsigned pe = 0; SYSCALL_QUERY(list_pes, &info, .quota = SEL_QUOTA,
                                                         .pe = pe) == ERR_NONE;
         pe++) {
        if (info.description.group == stage.placement.group &&
            stage.pes++ == 0) {
            stage.first_pe = pe;
            stage.banks = info.banks;
        }
    }
}

bool stage_is_paged(void)
{
    find_stage();
    return stage.is_paged;
}

bool stage_is_private(void)
{
    find_stage();
    return stage.is_private;
}

void scene_share(Selector selector)
{
    CHECK(shared_count < MOST_GATES);
    shared[shared_count++] = selector;
}

static void own_and_share(Selector selector)
{
    scene_share(selector);
    owned[owned_count++] = selector;
}

static void clear_stage(void)
{
    for (Actor *actor = actors; actor < actors + MOST_ACTORS; actor++) {
        if (actor->is_cast) {
            actor_destroy(actor);
        }
    }
    while (owned_count > 0) {
        selector_free(owned[--owned_count], 1);
    }
    shared_count = 0;
}

static void check_survival(const Actor *actor)
{
    char text[VPE_DESCRIPTION_SIZE];
    VpeInfo info;

    CHECK_OK(SYSCALL_QUERY(inspect_vpe, &info, .vpe = actor->vpe.selector));
    if (info.state >= VPE_DYING && vpe_exit_status(&info.exit) != 0) {
        test_fail(__FILE__, __LINE__, "actor %ld: %s", actor - actors,
                  vpe_describe_exit(&info, text, sizeof(text)));
    }
}

static void check_actors(void)
{
    for (Actor *actor = actors; actor < actors + MOST_ACTORS; actor++) {
        if (actor->is_cast && !actor->may_die) {
            check_survival(actor);
        }
    }
}

void scene_begin(void)
{
    find_stage();
    clear_stage(); /* of a scene that has failed */
    CHECK_OK(memory_gate_create(&notes, PAGE, READ_WRITE));
    own_and_share(notes.selector);
}

void scene_end(void)
{
    check_actors();
    clear_stage();
}

void scene_pause(unsigned polls, const char *file, int line, const char *text)
{
    if (polls > DOUBLINGS) {
        check_actors();
    }
    if (polls == MOST_POLLS) {
        test_fail(file, line, "never: %s", text);
    }
    CHECK_OK(clock_sleep(FIRST_PAUSE << min_u64(polls, DOUBLINGS)));
}

static uint64_t note_read(size_t index)
{
    uint64_t value;

    CHECK_OK(
        memory_gate_read(&notes, index * sizeof(value), &value, sizeof(value)));
    return value;
}

static void note_write(size_t index, uint64_t value)
{
    CHECK_OK(memory_gate_write(&notes, index * sizeof(value), &value,
                               sizeof(value)));
}

void progress(void)
{
    note_write(self.actor - actors, ++self.progress);
}

uint64_t progress_of(const Actor *actor)
{
    return note_read(actor - actors);
}

void await_progress(const Actor *actor, uint64_t steps)
{
    uint64_t goal = progress_of(actor) + steps;

    AWAIT(progress_of(actor) >= goal);
}

void call_cut(void)
{
    note_write(CUT_NOTE, true);
}

bool is_cut(void)
{
    return note_read(CUT_NOTE);
}

Actor *actor_create(uint64_t place, unsigned priority)
{
    Placement placement = stage.placement;
    Actor *actor = actors;

    while (actor->is_cast) {
        CHECK(++actor < actors + MOST_ACTORS);
    }
    if (place != ANYWHERE) {
        placement.pe = stage.first_pe + place % stage.pes;
    }
    CHECK_OK(vpe_create(&actor->vpe, "actor", SEL_QUOTA, &placement));
    actor->is_cast = true;
    actor->may_die = false;
    actor_set_priority(actor, priority);
    note_write(actor - actors, 0);
    give_output(&actor->vpe);
    for (unsigned i = 0; i < shared_count; i++) {
        CHECK_OK(vpe_delegate(&actor->vpe, shared[i], RIGHTS_ALL));
    }
    return actor;
}

static int play_role(void *argument)
{
    self.role((uintptr_t)argument);
    return 0;
}

void actor_load(Actor *actor, Role *role, uintptr_t argument)
{
    self.actor = actor;
    self.role = role;
    CHECK_OK(vpe_load_clone(&actor->vpe, play_role, (void *)argument));
}

void actor_run(Actor *actor, Role *role, uintptr_t argument)
{
    actor_load(actor, role, argument);
    CHECK_OK(vpe_start(&actor->vpe));
}

Actor *actor_start(uint64_t place, unsigned priority, Role *role,
                   uintptr_t argument)
{
    Actor *actor = actor_create(place, priority);

    actor_run(actor, role, argument);
    return actor;
}

ScheduleInfo actor_finish(Actor *actor)
{
    ScheduleInfo last;

    AWAIT((last = schedule_of(actor)).state == RUN_ENDED);
    check_survival(actor);
    actor_destroy(actor);
    return last;
}

void actor_destroy(Actor *actor)
{
    vpe_destroy(&actor->vpe);
    actor->is_cast = false;
}

void actor_set_priority(const Actor *actor, unsigned priority)
{
    CHECK_OK(SYSCALL(set_priority, .vpe = actor->vpe.selector,
                     .priority = priority));
}

Status actor_join(const Actor *actor, const Actor *member)
{
    return SYSCALL(join_gang, .vpe = actor->vpe.selector,
                   .member = member->vpe.selector);
}

ScheduleInfo schedule_of(const Actor *actor)
{
    return inspect_schedule(actor->vpe.selector);
}

void spin(uint64_t turns)
{
    /* With a seed, time is instructions, and NOPs cost QEMU least. */
    __asm__ volatile("1: .rept 30; nop; .endr; sub $16, %0; jnc 1b"
                     : "+r"(turns)
                     :
                     : "cc", "memory");
}

void yield(void)
{
    CHECK_OK(SYSCALL(yield));
}

void take_turns(void)
{
    spin(random_below(stage.is_paged ? 4000 : 100000));
    yield();
}

uint64_t random_below(uint64_t limit)
{
    return random_word() % limit;
}

void spinner(uintptr_t unused)
{
    for (;;) {
        spin(2000);
        /* Neither a switch nor the events of others may show. */
        CHECK_EQUAL(HELPER_PAGE->interrupts, 0);
        progress();
    }
}

void napper(uintptr_t pause)
{
    for (;;) {
        progress();
        CHECK_OK(clock_sleep(pause));
    }
}

void yielder(uintptr_t unused)
{
    for (;;) {
        progress();
        take_turns();
    }
}

Actor *start_spinner(uint64_t place, unsigned priority)
{
    Actor *actor = actor_start(place, priority, spinner, 0);

    await_progress(actor, 2);
    return actor;
}

void push_off(const Actor *actor)
{
    ScheduleInfo before = schedule_of(actor);
    Actor *pusher = start_spinner(before.pe - stage.first_pe, HIGH);

    AWAIT(schedule_of(actor).migrations > before.migrations);
    actor_destroy(pusher);
}

void repeat_preempted(void (*step)(uint64_t turns))
{
    /* The two calls to the kernel may each cost a switch as well. */
    const unsigned enough = 3;

    for (uint64_t turns = 1000;;) {
        uint64_t before = own_schedule().switches;

        step(turns);
        if (own_schedule().switches - before >= enough) {
            progress();
        } else {
            turns += turns / 2;
        }
    }
}

Channel channel_create(unsigned slots, size_t size, unsigned credits)
{
    Channel channel;

    CHECK_OK(receive_gate_create(&channel.receiver, slots, size));
    own_and_share(channel.receiver.selector);
    channel.sender = channel_add_sender(&channel, 0, credits);
    return channel;
}

SendGate channel_add_sender(const Channel *channel, uint64_t label,
                            unsigned credits)
{
    SendGate gate;

    CHECK_OK(send_gate_create(&gate, &channel->receiver, label, credits));
    own_and_share(gate.selector);
    return gate;
}
