/*
 * A request logic of a user's own: it deals bytes out to two outputs in turn
 *
 * The option "beyond" has it read past its input, and "back" write to it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <skerry/logic.h>
#include <string.h>

typedef struct Dealer {
    uint64_t size;
    uint64_t next;
    bool reads_beyond;
    bool writes_back;
} Dealer;

static const char *option(void *state, const char *name, const char *value)
{
    Dealer *dealer = state;

    dealer->reads_beyond = strcmp(name, "beyond") == 0;
    dealer->writes_back = strcmp(name, "back") == 0;
    return NULL;
}

static const char *plan(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    Dealer *dealer = state;

    dealer->size = sizes[0];
    sizes[2] = sizes[0] / 2;
    sizes[1] = sizes[0] - sizes[2];
    return NULL;
}

static const char *step(void *state, SkerryMemory *memory, bool *done)
{
    Dealer *dealer = state;
    unsigned area = dealer->writes_back ? 0 : 1 + dealer->next % 2;
    uint8_t byte;

    memory->load(memory, 0, dealer->next + dealer->reads_beyond, &byte, 1);
    memory->store(memory, area, dealer->next / 2, &byte, 1);
    *done = ++dealer->next == dealer->size;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Dealer),
    .option = option,
    .request = { .inputs = 1, .outputs = 2, .plan = plan, .step = step },
};
