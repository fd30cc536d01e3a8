/*
 * Locks and polls as the servers keep them: against a model, and at the limits
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"
#include "tests/unit/random.h"

#define OWNERS 2
#define BYTES 12

/* Each has the file as its handle 0. */
static Raw owners[OWNERS];

static void owners_open(void)
{
    make_file("a", "");
    for (unsigned i = 0; i < OWNERS; i++) {
        raw_open(&owners[i], "files");
        raw_open_file(&owners[i], SCRATCH "/a", OPEN_READ_WRITE);
    }
}

static void owners_close(void)
{
    for (unsigned i = 0; i < OWNERS; i++) {
        CHECK_OK(raw_next(&owners[i], FILE_CLOSE, 0));
        raw_close(&owners[i]);
    }
}

static Status send_lock(unsigned owner, LockCommand command, FileLock lock)
{
    return raw_send(&owners[owner],
                    (FileRequest){ FILE_LOCK, .argument = command }, &lock,
                    sizeof(lock));
}

static Status set(unsigned owner, uint64_t first, uint64_t last, LockType type)
{
    return send_lock(owner, LOCK_SET_RANGE, (FileLock){ first, last, type, 0 });
}

/* What each owner holds of each byte */
static uint8_t model[OWNERS][BYTES];

/* The other owner's lowest range that is in the way */
static FileLock model_conflict(unsigned owner, FileLock wanted)
{
    const uint8_t *held = model[!owner];

    for (uint64_t at = wanted.first; at <= wanted.last; at++) {
        if (held[at] == LOCK_NONE || wanted.type == LOCK_NONE ||
            (held[at] == LOCK_SHARED && wanted.type == LOCK_SHARED)) {
            continue;
        }
        FileLock found = { at, at, held[at], 0 };
        while (found.first > 0 && held[found.first - 1] == found.type) {
            found.first--;
        }
        while (found.last + 1 < BYTES && held[found.last + 1] == found.type) {
            found.last++;
        }
        return found;
    }
    return (FileLock){ .type = LOCK_NONE };
}

static unsigned model_count(unsigned owner)
{
    const uint8_t *held = model[owner];
    unsigned count = 0;

    for (unsigned at = 0; at < BYTES; at++) {
        count += held[at] != LOCK_NONE && (at == 0 || held[at - 1] != held[at]);
    }
    return count;
}

static void step_both(unsigned owner, FileLock wanted)
{
    FileLock expected = model_conflict(owner, wanted);

    CHECK_OK(send_lock(owner, LOCK_FIND, wanted));
    CHECK(memcmp(owners[owner].result, &expected, sizeof(expected)) == 0);
    if (expected.type != LOCK_NONE) {
        CHECK_STATUS(send_lock(owner, LOCK_SET_RANGE, wanted), ERR_WOULD_BLOCK);
        return;
    }
    CHECK_OK(send_lock(owner, LOCK_SET_RANGE, wanted));
    memset(&model[owner][wanted.first], (int)wanted.type,
           wanted.last - wanted.first + 1);
    CHECK_EQUAL(owners[owner].reply.size, model_count(owner));
}

FILE_TEST(ranges_split_and_merge_as_a_model_of_bytes_says)
{
    owners_open();
    memset(model, LOCK_NONE, sizeof(model));
    random_seed(0);
    for (unsigned i = 0; i < 1000; i++) {
        unsigned first = random_below(BYTES);
        unsigned last = first + random_below(min_u64(BYTES - first, 6));
        unsigned type = random_below(LOCK_NONE + 1);

        step_both(random_below(OWNERS), (FileLock){ first, last, type, 0 });
    }
    owners_close();
}

FILE_TEST(a_session_has_only_so_many_locks)
{
    const uint64_t end = UINT64_C(4) * FILE_MAX_LOCKS;

    owners_open();
    for (uint64_t at = 0; at < end; at += 4) {
        CHECK_OK(set(0, at, at + 2, LOCK_EXCLUSIVE));
    }
    CHECK_STATUS(set(0, end, end, LOCK_SHARED), ERR_TOO_MANY_LOCKS);
    CHECK_STATUS(set(0, 1, 1, LOCK_NONE), ERR_TOO_MANY_LOCKS);
    CHECK_STATUS(set(1, 1, 1, LOCK_SHARED), ERR_WOULD_BLOCK);
    CHECK_OK(set(1, end, INT64_MAX, LOCK_SHARED));
    CHECK_OK(set(0, 3, 3, LOCK_EXCLUSIVE));
    CHECK_OK(set(0, 1, 1, LOCK_NONE));
    owners_close();
}

FILE_TEST(a_malformed_lock_is_refused)
{
    FileRequest at_root = { FILE_LOCK, .handle = FILE_ROOT };

    owners_open();
    CHECK_STATUS(set(0, 2, 1, LOCK_SHARED), ERR_BAD_ARGUMENT);
    CHECK_STATUS(set(0, 0, UINT64_MAX, LOCK_SHARED), ERR_BAD_ARGUMENT);
    CHECK_STATUS(set(0, 0, 0, (LockType)(LOCK_NONE + 1)), ERR_BAD_ARGUMENT);
    CHECK_STATUS(send_lock(0, (LockCommand)(LOCK_FIND + 1), (FileLock){ 0 }),
                 ERR_BAD_ARGUMENT);
    CHECK_STATUS(raw_next(&owners[0], FILE_LOCK, 0), ERR_MALFORMED);
    CHECK_STATUS(raw_call(&owners[0], at_root), ERR_BAD_FILE);
    owners_close();
}

FILE_TEST(one_poll_takes_any_mix_of_files)
{
    Ends ends = make_pipe(0);
    FileWatch watches[FILE_MAX_POLL + 3];

    for (size_t i = 0; i < LENGTH_OF(watches); i++) {
        watches[i] = (FileWatch){ ends.reader, EVENT_READABLE, 0xffff };
    }
    watches[1] = (FileWatch){ FD_OUTPUT, 0, 0xffff };
    watches[2].fd = -1;
    CHECK_STATUS(file_poll_all(watches, LENGTH_OF(watches), false, 0),
                 ERR_WOULD_BLOCK);
    CHECK_STATUS(file_poll_all(watches, LENGTH_OF(watches), true, MILLISECONDS),
                 ERR_TIMED_OUT);
    put(ends.writer, "x");
    CHECK_OK(file_poll_all(watches, LENGTH_OF(watches), true, NO_TIME_LIMIT));
    for (size_t i = 0; i < LENGTH_OF(watches); i++) {
        CHECK_EQUAL(watches[i].ready, i == 1 || i == 2 ? 0 : EVENT_READABLE);
    }
    CHECK_OK(file_close(ends.reader));
    CHECK_OK(file_poll_all(watches, 1, true, NO_TIME_LIMIT));
    CHECK_EQUAL(watches[0].ready, EVENT_CLOSED);
}
