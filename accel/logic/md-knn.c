/*
 * Molecular dynamics: the forces from each atom's k neighbours (thesis 6.7.2)
 *
 * The Lennard-Jones potential is 4 epsilon (s^12 - s^6) with s = sigma / r. So
 * a neighbour from which the atom is displaced by d exerts the force
 * 24 epsilon (2 s^12 - s^6) d / r^2. A step does a piece of one atom's list.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <string.h>

#include "arrays.h"

#define STEP_NEIGHBOURS 32

enum {
    POSITIONS,
    LISTS,
    FORCES
};

typedef struct Vector {
    double x, y, z;
} Vector;

typedef struct Dynamics {
    double epsilon;
    double sigma;
    uint64_t atoms;
    uint64_t neighbours; /* of each */

    uint64_t atom;
    uint64_t visited; /* of its neighbours */
    Vector force;     /* from those */
} Dynamics;

static const char *parse_positive(const char *value, double *number)
{
    return parse_real(value, number) || *number <= 0 ? "not a positive number"
                                                     : NULL;
}

static const char *option(void *state, const char *name, const char *value)
{
    Dynamics *dynamics = state;

    if (strcmp(name, "epsilon") == 0) {
        return parse_positive(value, &dynamics->epsilon);
    }
    if (strcmp(name, "sigma") == 0) {
        return parse_positive(value, &dynamics->sigma);
    }
    return "unknown option; the options are epsilon and sigma";
}

static const char *begin(void *state)
{
    Dynamics *dynamics = state;

    if (dynamics->epsilon == 0) {
        dynamics->epsilon = 1;
    }
    if (dynamics->sigma == 0) {
        dynamics->sigma = 1;
    }
    return NULL;
}

static const char *plan(void *state, uint64_t sizes[SKERRY_MAX_AREAS])
{
    static const Element elements[] = {
        [POSITIONS] = { "positions", sizeof(Vector) },
        [LISTS] = { "neighbours", sizeof(int32_t) },
        { 0 },
    };
    Dynamics *dynamics = state;
    uint64_t counts[FORCES] = { 0 };
    const char *complaint = count_elements(elements, sizes, counts);
    uint64_t entries = counts[LISTS];

    if (complaint) {
        return complaint;
    }
    dynamics->atoms = counts[POSITIONS];
    dynamics->neighbours = dynamics->atoms ? entries / dynamics->atoms : 0;
    if (dynamics->neighbours * dynamics->atoms != entries) {
        return complain("%" PRIu64 " neighbours are not the same number for "
                        "each of %" PRIu64 " atoms",
                        entries, dynamics->atoms);
    }
    sizes[FORCES] = sizes[POSITIONS];
    return NULL;
}

static const char *add_force(Dynamics *dynamics, SkerryMemory *memory,
                             Vector own, int32_t neighbour)
{
    Vector other;

    if (neighbour < 0 || (uint64_t)neighbour >= dynamics->atoms) {
        return complain("atom %" PRIu64 " has the neighbour %" PRId32
                        ", but there are %" PRIu64 " atoms",
                        dynamics->atom, neighbour, dynamics->atoms);
    }
    if (!LOAD(memory, POSITIONS, neighbour, &other, 1)) {
        return NULL;
    }

    Vector d = { own.x - other.x, own.y - other.y, own.z - other.z };
    double r2 = d.x * d.x + d.y * d.y + d.z * d.z;

    if (r2 == 0) {
        return complain("atom %" PRIu64 " and its neighbour %" PRId32
                        " are in the same place",
                        dynamics->atom, neighbour);
    }

    double s2 = dynamics->sigma * dynamics->sigma / r2;
    double s6 = s2 * s2 * s2;
    double scale = 24 * dynamics->epsilon * s6 * (2 * s6 - 1) / r2;

    dynamics->force.x += scale * d.x;
    dynamics->force.y += scale * d.y;
    dynamics->force.z += scale * d.z;
    return NULL;
}

static const char *visit_neighbours(Dynamics *dynamics, SkerryMemory *memory)
{
    uint64_t first = dynamics->atom * dynamics->neighbours + dynamics->visited;
    size_t count =
        at_most(dynamics->neighbours - dynamics->visited, STEP_NEIGHBOURS);
    int32_t list[STEP_NEIGHBOURS];
    const char *complaint = NULL;
    Vector own;

    if (!LOAD(memory, POSITIONS, dynamics->atom, &own, 1) ||
        !LOAD(memory, LISTS, first, list, count)) {
        return NULL;
    }
    for (size_t i = 0; i < count && !complaint; i++) {
        complaint = add_force(dynamics, memory, own, list[i]);
    }
    dynamics->visited += count;
    return complaint;
}

static const char *step(void *state, SkerryMemory *memory, bool *done)
{
    Dynamics *dynamics = state;

    if (dynamics->visited < dynamics->neighbours) {
        const char *complaint = visit_neighbours(dynamics, memory);

        if (complaint) {
            return complaint;
        }
    }
    if (dynamics->atom < dynamics->atoms &&
        dynamics->visited == dynamics->neighbours) {
        STORE(memory, FORCES, dynamics->atom, &dynamics->force, 1);
        dynamics->atom++;
        dynamics->visited = 0;
        dynamics->force = (Vector){ 0 };
    }
    *done = dynamics->atom == dynamics->atoms;
    return NULL;
}

const SkerryLogic skerry_logic = {
    .version = SKERRY_LOGIC_VERSION,
    .state_size = sizeof(Dynamics),
    .option = option,
    .begin = begin,
    .request = { .inputs = 2, .outputs = 1, .plan = plan, .step = step },
};
