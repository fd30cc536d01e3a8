/*
 * What a fuzz target provides, and how it reads its input
 *
 * A target must act the same whenever it gets the same input, so it keeps
 * nothing from one input to the next.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The bytes that have not been taken yet */
typedef struct Input {
    const uint8_t *bytes;
    size_t size;
} Input;

/* Each target defines these two. The first is called once, before any input. */
void fuzz_set_up(void);
void fuzz_run(Input *input);

/* For fuzz_set_up: gives the fuzzer an input to start from. */
void fuzz_add_seed(const void *bytes, size_t size);
void fuzz_add_random_seeds(unsigned count, size_t size);

/* Fails the input unless the condition holds. So do CMocka's assertions. */
#define REQUIRE(condition) \
    ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

__attribute__((noreturn)) void fuzz_fail(const char *file, int line,
                                         const char *condition);

/* Whether they all are that byte. The size must not be zero. */
bool is_filled(const void *bytes, uint8_t byte, size_t size);

/* An input that has run out goes on with zeros. */
void take_bytes(Input *input, void *to, size_t size);
uint8_t take_byte(Input *input);
bool take_bool(Input *input);
uint64_t take_word(Input *input);

/* A number below `limit`, from as few bytes as that needs */
uint64_t take_below(Input *input, uint64_t limit);

/* Any number, but mostly one that is small or close to a power of two */
uint64_t take_number(Input *input);

/* Mostly `usual`, and else any number */
uint64_t take_mostly(Input *input, uint64_t usual);

#define TAKE_ONE_OF(input, array) \
    ((array)[take_below(input, sizeof(array) / sizeof((array)[0]))])

#endif
