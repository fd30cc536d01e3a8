/*
 * A pipe's ring, against a reader and a writer that move at random
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "servers/pipe/ring.h"
#include "tests/unit/assertions.h"
#include "tests/unit/random.h"
#include "tests/unit/seed.h"

/* Each side keeps its span while the other moves, as clients do. */
typedef struct Side {
    RingSpan span;
    uint64_t moved;
} Side;

/* For each byte of the buffer, its position in the stream */
static uint64_t marks[RING_SIZE];

static void side_advance(Side *side, uint64_t size)
{
    side->span.start += size;
    side->span.size -= size;
    side->moved += size;
}

static void write_some(Ring *ring, Side *writer)
{
    uint64_t size = 1 + random_below(PIPE_ATOMIC_SIZE);

    if (writer->span.size < size) {
        if (!ring_has_room(ring, size)) {
            assert_true(ring_unread(ring) >= UINT64_C(2) * PIPE_CAPACITY);
            return;
        }
        writer->span = ring_reserve(ring, size);
        assert_true(writer->span.size >= size);
        assert_true(
            range_fits(writer->span.start, writer->span.size, RING_SIZE));
    }
    for (uint64_t i = 0; i < size; i++) {
        marks[writer->span.start + i] = writer->moved + i;
    }
    ring_produce(ring, size);
    side_advance(writer, size);
}

static void read_some(Ring *ring, Side *reader)
{
    if (reader->span.size == 0) {
        reader->span = ring_data(ring);
        assert_int_equal(reader->span.size > 0, ring_unread(ring) > 0);
    }
    uint64_t size =
        min_u64(reader->span.size, 1 + random_below(PIPE_ATOMIC_SIZE));
    if (size > 0) {
        assert_int_equal(marks[reader->span.start], reader->moved);
        assert_int_equal(marks[reader->span.start + size - 1],
                         reader->moved + size - 1);
        ring_consume(ring, size);
        side_advance(reader, size);
    }
}

static void bytes_come_out_in_order_and_room_is_never_wasted(void **state)
{
    Ring ring = { 0 };
    Side reader = { 0 };
    Side writer = { 0 };

    random_seed(seed_or(1));
    for (unsigned step = 0; step < 20000; step++) {
        /* The ring is mostly full and mostly empty in turn. */
        if (random_below(4) < (step / 500 % 2 ? 1 : 3)) {
            write_some(&ring, &writer);
        } else {
            read_some(&ring, &reader);
        }
        assert_int_equal(ring_unread(&ring), writer.moved - reader.moved);
    }
    assert_true(reader.moved > 50 * RING_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bytes_come_out_in_order_and_room_is_never_wasted),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
