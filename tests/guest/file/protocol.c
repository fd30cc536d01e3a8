/*
 * The file and pipe servers, as seen by a client without the library
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/file/raw.h"
#include "tests/unit/random.h"

/* A new session's pipe has these handles. */
enum {
    READER,
    WRITER,
};

static Raw raw;
static Raw second;

static void raw_make_pipe(void)
{
    raw_open(&raw, "pipes");
    CHECK_OK(raw_next(&raw, FILE_PIPE, FILE_ROOT));
}

static FileClone with_handle(uint32_t handle)
{
    return (FileClone){ CLONE_NO_ROOT, .handles = { UINT64_C(1) << handle } };
}

/* Windows */

FILE_TEST(three_requests_on_handle_zero_are_enough)
{
    raw_open(&raw, "files");
    raw_open_file(&raw, SCRATCH, OPEN_READ);
    raw_clone(&second, &raw,
              with_handle(
                  raw_open_file(&raw, SCRATCH "/a", OPEN_WRITE | OPEN_CREATE)));
    CHECK_OK(raw_next(&second, FILE_NEXT_OUT, 0));

    uint64_t first_size = second.reply.size;
    CHECK_OK(raw_put(&second, "first"));
    CHECK_EQUAL(info_of("a").size, 0);
    CHECK_OK(raw_next(&second, FILE_NEXT_OUT, 0));
    CHECK_OK(raw_put(&second, "second"));
    CHECK_OK(raw_commit(&second, 0, 3));
    CHECK_EQUAL(info_of("a").size, first_size + 3);
    raw_close(&second);

    raw_clone(&second, &raw,
              with_handle(raw_open_file(&raw, SCRATCH "/a", OPEN_READ)));
    CHECK_OK(raw_next(&second, FILE_NEXT_IN, 0));
    CHECK_STRING(raw_get(&second, 5), "first");
    CHECK_STATUS(raw_put(&second, "x"), ERR_NOT_WRITABLE);
    CHECK_OK(raw_commit(&second, 0, first_size));
    CHECK_OK(raw_next(&second, FILE_NEXT_IN, 0));
    CHECK_EQUAL(second.reply.size, 3);
    CHECK_STRING(raw_get(&second, 3), "sec");
    CHECK_OK(raw_next(&second, FILE_NEXT_IN, 0));
    CHECK_EQUAL(second.reply.size, 0);
    raw_close(&second);
    raw_close(&raw);
}

FILE_TEST(closing_with_a_reservation_open_drops_what_was_not_committed)
{
    int fd = create_file("a");

    put(fd, "kept");
    raw_open(&raw, "files");
    raw_open_file(&raw, SCRATCH "/a", OPEN_WRITE | OPEN_APPEND);
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, 0));
    CHECK_OK(raw_put(&raw, "dropped"));
    CHECK_OK(raw_next(&raw, FILE_CLOSE, 0));
    CHECK_STATUS(raw_put(&raw, "late"), ERR_NO_MEMORY_ENDPOINT);
    CHECK_OK(file_truncate(fd, 2 * BLOCK));
    expect_zeros(fd, 2 * BLOCK - 4);
    raw_close(&raw);
}

FILE_TEST(a_window_is_taken_back_at_whichever_endpoint_it_was_shown)
{
    make_file("a", "text");
    raw_open(&raw, "files");
    raw_open(&second, "files");
    CHECK_OK(raw_delegate(&raw, raw.capability, 1));
    CHECK_OK(raw_delegate(&raw, second.capability, 2));
    raw_open_file(&raw, SCRATCH "/a", OPEN_READ);
    for (uint16_t endpoint = 0; endpoint < 3; endpoint++) {
        CHECK_OK(raw_call(&raw, (FileRequest){ FILE_NEXT_IN, REQUEST_PARTIAL,
                                               .endpoint = endpoint }));
    }
    second.reply = raw.reply;
    CHECK_STRING(raw_get(&second, 4), "text");
    CHECK_OK(try_open("a", OPEN_WRITE | OPEN_TRUNCATE));
    CHECK_STATUS(raw_put(&raw, "x"), ERR_NO_MEMORY_ENDPOINT);
    CHECK_STATUS(raw_put(&second, "x"), ERR_NO_MEMORY_ENDPOINT);
    raw_close(&second);
    raw_close(&raw);
}

FILE_TEST(a_closed_session_keeps_no_window)
{
    Status status;

    make_file("a", "text");
    raw_open(&raw, "files");
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN,
                      raw_open_file(&raw, SCRATCH "/a", OPEN_READ)));
    session_close(&raw.session);

    /* The kernel asks the server one thing at a time, so the CLOSE is first. */
    raw_open(&second, "files");
    status = raw_put(&raw, "x");
    raw.session = second.session;
    selector_free(second.capability, 1);
    endpoint_release(second.endpoint);
    raw_close(&raw);
    CHECK_STATUS(status, ERR_NO_MEMORY_ENDPOINT);
}

/* Pipes */

FILE_TEST(committing_less_than_was_reserved_at_the_rings_end_loses_nothing)
{
    FileRequest one_byte = { FILE_NEXT_OUT, .handle = WRITER, .size = 1 };

    raw_make_pipe();
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, WRITER));

    uint64_t ring = raw.reply.size;
    CHECK_OK(raw_commit(&raw, WRITER, ring - 5));
    for (uint64_t left = ring - 6; left > 0;) {
        CHECK_OK(raw_next(&raw, FILE_NEXT_IN, READER));

        uint64_t size = min_u64(left, raw.reply.size);
        CHECK_OK(raw_commit(&raw, READER, size));
        left -= size;
    }
    CHECK_OK(raw_call(&raw, one_byte));
    CHECK_EQUAL(raw.reply.size, 5);
    CHECK_OK(raw_put(&raw, "ABCDE"));
    CHECK_OK(raw_commit(&raw, WRITER, 2));
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, WRITER));
    CHECK_EQUAL(raw.reply.offset, 0);
    CHECK_OK(raw_put(&raw, "wrapped"));
    CHECK_OK(raw_commit(&raw, WRITER, 7));

    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, READER));
    CHECK_EQUAL(raw.reply.size, 3);
    CHECK_STRING(raw_get(&raw, 3) + 1, "AB");
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, READER));
    CHECK_EQUAL(raw.reply.size, 7);
    CHECK_STRING(raw_get(&raw, 7), "wrapped");
    raw_close(&raw);
}

FILE_TEST(a_holder_that_dies_with_a_window_open_has_moved_nothing)
{
    raw_make_pipe();
    raw_clone(&second, &raw, with_handle(WRITER));
    CHECK_OK(raw_next(&second, FILE_NEXT_OUT, 0));
    CHECK_OK(raw_put(&second, "never committed"));
    CHECK_OK(raw_next(&raw, FILE_NEXT_OUT, WRITER));
    raw_close(&second);
    CHECK_OK(raw_put(&raw, "ok"));
    CHECK_OK(raw_commit(&raw, WRITER, 2));

    raw_clone(&second, &raw, with_handle(READER));
    CHECK_OK(raw_next(&second, FILE_NEXT_IN, 0));
    raw_close(&second);

    /* The kernel asks the server one thing at a time, so the CLOSE is first. */
    CHECK_STATUS(raw_try_clone(&raw, "", 0), ERR_MALFORMED);
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, READER));
    CHECK_EQUAL(raw.reply.size, 2);
    CHECK_STRING(raw_get(&raw, 2), "ok");
    raw_close(&raw);
}

FILE_TEST(a_pipe_outlives_its_creator_and_its_waiting_readers)
{
    Pending pending;

    raw_make_pipe();
    raw_clone(&second, &raw, (FileClone){ CLONE_NO_ROOT, .handles = { 3 } });
    pending_send(&pending, &raw, (FileRequest){ .operation = FILE_NEXT_IN });
    CHECK(pending_waits(&pending, &raw));
    raw_close(&raw);
    CHECK_STATUS(request_wait(&pending.request), ERR_CHANNEL_LOST);

    CHECK_OK(raw_next(&second, FILE_NEXT_OUT, WRITER));
    CHECK_OK(raw_put(&second, "ok"));
    CHECK_OK(raw_commit(&second, WRITER, 2));
    CHECK_OK(raw_next(&second, FILE_NEXT_IN, READER));
    CHECK_STRING(raw_get(&second, 2), "ok");
    CHECK_STATUS(raw_next(&second, FILE_PIPE, FILE_ROOT), ERR_DENIED);
    CHECK_STATUS(raw_next(&second, FILE_PIPE, READER), ERR_DENIED);
    raw_close(&second);
}

FILE_TEST(a_waiting_request_ends_when_it_is_cancelled_or_its_handle_closed)
{
    FileRequest read = { FILE_NEXT_IN, .tag = 7 };
    Pending pending;

    raw_make_pipe();
    CHECK_STATUS(
        raw_call(&raw, (FileRequest){ FILE_NEXT_IN, .flags = REQUEST_NO_WAIT }),
        ERR_WOULD_BLOCK);
    pending_send(&pending, &raw, read);
    CHECK_STATUS(raw_commit(&raw, READER, 0), ERR_IN_USE);
    CHECK_OK(raw_call(&raw, (FileRequest){ FILE_CANCEL, .argument = 8 }));
    CHECK(pending_waits(&pending, &raw));
    CHECK_OK(raw_call(&raw, (FileRequest){ FILE_CANCEL, .argument = 7 }));
    CHECK_STATUS(pending_finish(&pending, &raw), ERR_CANCELLED);

    pending_send(&pending, &raw, read);
    CHECK_OK(raw_next(&raw, FILE_CLOSE, READER));
    CHECK_STATUS(pending_finish(&pending, &raw), ERR_BAD_FILE);
    raw_close(&raw);
}

/* Limited sessions */

FILE_TEST(no_handle_leads_out_of_a_sessions_root)
{
    enum {
        JAIL,
        INNER,
        OUTSIDE
    };
    FileRequest stat = { FILE_STAT, .handle = INNER };
    FileClone wider = { .root = OUTSIDE };

    make_directory("jail");
    make_directory("jail/inner");
    make_file("jail/a", "");
    make_file("secret", "");
    raw_open(&raw, "files");
    raw_open_file(&raw, SCRATCH "/jail", OPEN_READ);
    raw_open_file(&raw, SCRATCH "/jail/inner", OPEN_READ);
    raw_open_file(&raw, SCRATCH, OPEN_READ);
    raw_clone(&second, &raw, (FileClone){ .root = JAIL, .handles = { 7 } });

    CHECK_OK(raw_path(&second, stat, "../../../a"));
    CHECK_OK(try_rename("jail/inner", "moved"));
    CHECK_STATUS(raw_path(&second, stat, "../secret"), ERR_DENIED);
    CHECK_STATUS(raw_next(&second, FILE_PATH, INNER), ERR_DENIED);
    CHECK_STATUS(raw_try_clone(&second, &wider, sizeof(wider)), ERR_DENIED);
    CHECK_STATUS(raw_send(&second,
                          (FileRequest){ FILE_LINK, .handle = OUTSIDE },
                          "secret\0b", 9),
                 ERR_DENIED);
    CHECK_STATUS(raw_send(&second,
                          (FileRequest){ FILE_RENAME, .other = OUTSIDE },
                          "a\0b", 4),
                 ERR_DENIED);
    CHECK_STATUS(raw_send(&second, (FileRequest){ .operation = FILE_RENAME },
                          "..\0b", 5),
                 ERR_IN_USE);
    raw_close(&second);
    raw_close(&raw);
}

/* Bad requests */

FILE_TEST(malformed_requests_are_refused)
{
    static char unending[FILE_PATH_SIZE];
    FileRequest stat = { FILE_STAT, .handle = FILE_ROOT };

    make_file("a", "text");
    memset(unending, 'x', sizeof(unending));
    raw_open(&raw, "files");
    raw_open_file(&raw, SCRATCH "/a", OPEN_READ);
    CHECK_OK(send_gate_call(&raw.session.gate, &stat, 3, &raw.reply,
                            sizeof(raw.reply), NULL));
    CHECK_EQUAL(raw.reply.status, ERR_MALFORMED);
    CHECK_STATUS(raw_next(&raw, FILE_OPERATION_LIMIT, 0), ERR_UNKNOWN_CALL);
    CHECK_STATUS(raw_next(&raw, FILE_PIPE, 0), ERR_NOT_SUPPORTED);
    CHECK_STATUS(raw_next(&raw, FILE_CLOSE, 1), ERR_BAD_FILE);
    CHECK_STATUS(raw_next(&raw, FILE_CLOSE, FILE_ROOT), ERR_BAD_FILE);
    CHECK_STATUS(raw_next(&raw, FILE_NEXT_OUT, 0), ERR_BAD_FILE);
    CHECK_STATUS(raw_next(&raw, FILE_CHANGE, 0), ERR_MALFORMED);
    CHECK_STATUS(raw_send(&raw, stat, "abc", 3), ERR_MALFORMED);
    CHECK_STATUS(raw_send(&raw, stat, unending, sizeof(unending)),
                 ERR_NAME_TOO_LONG);
    CHECK_STATUS(raw_path(&raw,
                          (FileRequest){ FILE_SYMLINK, .handle = FILE_ROOT },
                          SCRATCH "/b"),
                 ERR_MALFORMED);
    CHECK_STATUS(raw_call(&raw, (FileRequest){ FILE_NEXT_IN, .endpoint = 1 }),
                 ERR_BAD_ENDPOINT);
    CHECK_STATUS(raw_commit(&raw, 0, 1), ERR_OUT_OF_BOUNDS);
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, 0));
    CHECK_STATUS(raw_commit(&raw, 0, UINT64_MAX), ERR_OUT_OF_BOUNDS);
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, 0));
    CHECK_STRING(raw_get(&raw, 4), "text");
    raw_close(&raw);
}

FILE_TEST(bad_exchanges_harm_only_the_client)
{
    FileClone unknown = with_handle(1);
    FileClone in_a_file = { .root = 0 };

    make_file("a", "text");
    raw_open(&raw, "files");
    raw_open_file(&raw, SCRATCH "/a", OPEN_READ);
    CHECK_STATUS(raw_try_clone(&raw, &unknown, 4), ERR_MALFORMED);
    CHECK_STATUS(raw_try_clone(&raw, &unknown, sizeof(unknown)), ERR_BAD_FILE);
    CHECK_STATUS(raw_try_clone(&raw, &in_a_file, sizeof(in_a_file)),
                 ERR_NOT_DIRECTORY);
    CHECK_STATUS(raw_delegate(&raw, raw.capability, FILE_MAX_ENDPOINTS),
                 ERR_BAD_ENDPOINT);

    CHECK_OK(raw_delegate(&raw, SEL_VPE, 0));
    CHECK_STATUS(raw_next(&raw, FILE_NEXT_IN, 0), ERR_BAD_ENDPOINT);
    CHECK_OK(raw_delegate(&raw, raw.session.selector, 0));
    CHECK_STATUS(raw_next(&raw, FILE_NEXT_IN, 0), ERR_WRONG_TYPE);
    CHECK_OK(raw_delegate(&raw, raw.capability, 0));
    CHECK_OK(raw_next(&raw, FILE_NEXT_IN, 0));
    CHECK_OK(SYSCALL(revoke, .first = raw.capability, .count = 1,
                     .flags = REVOKE_CHILDREN_ONLY));
    CHECK_STATUS(raw_put(&raw, "x"), ERR_NO_MEMORY_ENDPOINT);
    CHECK_OK(raw_next(&raw, FILE_CLOSE, 0));
    raw_close(&raw);
}

FILE_TEST(a_session_that_runs_out_of_handles_creates_nothing)
{
    FileRequest create = { FILE_OPEN, .handle = FILE_ROOT,
                           .argument = OPEN_CREATE };

    raw_open(&raw, "files");
    for (unsigned i = 0; i < FILE_MAX_HANDLES; i++) {
        CHECK_EQUAL(raw_open_file(&raw, "/", OPEN_READ), i);
    }
    CHECK_STATUS(raw_path(&raw, create, SCRATCH "/a"), ERR_TOO_MANY_FILES);
    CHECK_STATUS(try_stat("a"), ERR_NOT_FOUND);
    raw_close(&raw);
}

static uint64_t pick(const uint64_t *values, size_t count)
{
    return values[random_below(count)];
}

#define PICK(...)                           \
    pick((const uint64_t[]){ __VA_ARGS__ }, \
         LENGTH_OF(((const uint64_t[]){ __VA_ARGS__ })))

static void send_random_requests(Raw *target)
{
    static const char paths[][4] = { "a\0b", "b\0a", "..", "/", "c\0.", "c/a" };

    random_seed(1);
    for (unsigned i = 0; i < 3000; i++) {
        FileRequest request = {
            .operation = 1 + i % (FILE_OPERATION_LIMIT - 1),
            .flags = REQUEST_NO_WAIT | PICK(0, 1, 2, 3, 4, 0xffff),
            .handle = PICK(0, 0, 1, 1, 2, 3, 9999, FILE_ROOT, FILE_ROOT),
            .argument = PICK(0, 1, 2, 0102, 01002, 02102, UINT32_MAX),
            .other = PICK(0, 1, FILE_ROOT),
            .size = PICK(0, 1, 5000, UINT64_MAX),
            .used = PICK(0, 0, 1, 5000, UINT64_MAX),
            .offset = (int64_t)PICK(0, 5000, INT64_MAX - 1, UINT64_MAX),
        };

        if (PICK(0, 1)) {
            request.operation = PICK(FILE_NEXT_IN, FILE_NEXT_OUT, FILE_COMMIT,
                                     FILE_OPEN, FILE_CLOSE);
        }
        if (request.operation != FILE_SYNC) {
            (void)raw_send(target, request, paths[PICK(0, 1, 2, 3, 4, 5)],
                           PICK(0, 3, 4, 4));
        }
    }
}

FILE_TEST(every_random_request_is_answered_and_nothing_leaks)
{
    raw_open(&raw, "files");
    raw_clone(&second, &raw,
              (FileClone){ .root = raw_open_file(&raw, SCRATCH, OPEN_READ) });
    send_random_requests(&second);
    raw_close(&second);
    raw_close(&raw);

    raw_make_pipe();
    send_random_requests(&raw);
    raw_close(&raw);
}
