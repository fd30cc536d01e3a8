/*
 * Joins a target to libFuzzer
 *
 * Limits count CPU time, so that a busy host neither shortens a campaign nor
 * makes an input look like a hang.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/fuzz.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define HANG_SECONDS 10

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, condition);
    abort();
}

bool is_filled(const void *bytes, uint8_t byte, size_t size)
{
    const uint8_t *first = bytes;

    return *first == byte && memcmp(first, first + 1, size - 1) == 0;
}

void fuzz_add_seed(const void *bytes, size_t size)
{
    static unsigned count;
    const char *directory = getenv("SKERRY_FUZZ_SEEDS");
    char path[PATH_MAX];

    if (!directory) {
        return;
    }
    snprintf(path, sizeof(path), "%s/seed-%u", directory, count++);

    FILE *file = fopen(path, "wb");

    REQUIRE(file && fwrite(bytes, 1, size, file) == size && !fclose(file));
}

void fuzz_add_random_seeds(unsigned count, size_t size)
{
    unsigned short state[3] = { 0 };
    uint8_t *bytes = malloc(size);

    while (count-- > 0) {
        for (size_t i = 0; i < size; i++) {
            bytes[i] = nrand48(state) >> 16;
        }
        fuzz_add_seed(bytes, size);
    }
    free(bytes);
}

void take_bytes(Input *input, void *to, size_t size)
{
    size_t count = size < input->size ? size : input->size;

    memcpy(to, input->bytes, count);
    memset((uint8_t *)to + count, 0, size - count);
    input->bytes += count;
    input->size -= count;
}

uint8_t take_byte(Input *input)
{
    if (input->size == 0) {
        return 0;
    }
    input->size--;
    return *input->bytes++;
}

bool take_bool(Input *input)
{
    return take_byte(input) & 1;
}

uint64_t take_word(Input *input)
{
    uint64_t word;

    take_bytes(input, &word, sizeof(word));
    return word;
}

uint64_t take_below(Input *input, uint64_t limit)
{
    uint64_t value = 0;

    REQUIRE(limit > 0);
    for (uint64_t range = limit - 1; range > 0; range >>= 8) {
        value = value << 8 | take_byte(input);
    }
    return value % limit;
}

uint64_t take_number(Input *input)
{
    uint8_t form = take_byte(input);

    if (form < 128) {
        return form;
    }
    if (form < 192) {
        return (UINT64_C(1) << (form - 128)) + (int8_t)take_byte(input) / 16;
    }
    if (form < 208) {
        return UINT64_MAX - (form - 192);
    }
    return form < 240 ? take_below(input, 1 << 16) : take_word(input);
}

uint64_t take_mostly(Input *input, uint64_t usual)
{
    return take_byte(input) < 240 ? usual : take_number(input);
}

static void report_hang(int number)
{
    static const char message[] = "the input takes too long: a hang\n";

    (void)!write(STDERR_FILENO, message, sizeof(message) - 1);
    abort();
}

/* libFuzzer takes SIGUSR1 as a request to end after the current input. */
static void limit_campaign(const char *seconds)
{
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL,
                              .sigev_signo = SIGUSR1 };
    const struct itimerspec limit = { .it_value.tv_sec =
                                          strtol(seconds, NULL, 10) };
    timer_t timer;

    REQUIRE(!timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) &&
            !timer_settime(timer, 0, &limit, NULL));
}

int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT: not our types */
{
    setenv("CMOCKA_TEST_ABORT", "1", true);
    signal(SIGPROF, report_hang);
    limit_campaign(getenv("SKERRY_FUZZ_SECONDS") ?: "0");
    fuzz_set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const struct itimerval limit = { .it_value.tv_sec = HANG_SECONDS };

    setitimer(ITIMER_PROF, &limit, NULL);
    fuzz_run(&(Input){ bytes, size });
    return 0;
}
