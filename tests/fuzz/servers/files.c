/*
 * The file protocol, as a client speaks it that behaves well
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/fuzz/servers/files.h"

#include <string.h>

static unsigned own_session = SIDE_SESSION;
static unsigned own_window;

void message_add(FileMessage *message, const void *data, size_t size)
{
    size = min_u64(size, sizeof(message->data) - message->size);
    memcpy(message->data + message->size, data, size);
    message->size += size;
}

void message_add_text(FileMessage *message, const char *text)
{
    message_add(message, text, strlen(text) + 1);
}

Status file_give_window(const Client *client, unsigned session, unsigned window)
{
    (void)ASK(client, DERIVE_ENDPOINT, DeriveEndpoint, SEL_WINDOWS + window,
              SEL_VPE, EP_WINDOWS + window);
    return client_exchange(client,
                           (SessionObtainCall){ SYSCALL_SESSION_DELEGATE,
                                                SEL_SESSION(session), SEL_VPE,
                                                SEL_WINDOWS + window, 1 },
                           &(FileDelegation){ window }, sizeof(FileDelegation));
}

void witness_connect(Selector service)
{
    assert_ok(client_open(&witness, service, own_session));
    assert_ok(file_give_window(&witness, own_session, own_window));
}

void witness_in_other_session(void (*check)(void))
{
    own_session = 0;
    own_window = 1;
    witness_connect(SEL_SERVICE);
    check();
    assert_ok(ASK(&witness, REVOKE, Revoke, SEL_SESSION(own_session), 2, 0));
    own_session = SIDE_SESSION;
    own_window = 0;
}

const FileReply *witness_try(FileRequest request, const char *path)
{
    FileMessage message;

    message.request = request;
    message.request.endpoint = own_window;
    message.size = 0;
    if (path) {
        message_add_text(&message, path);
    }
    return witness_call(own_session, &message.request,
                        sizeof(request) + message.size);
}

const FileReply *witness_do(FileRequest request, const char *path)
{
    const FileReply *answer = witness_try(request, path);

    assert_ok((Status)answer->status);
    return answer;
}

uint32_t witness_open(const char *path, unsigned flags)
{
    FileRequest request = { FILE_OPEN, .handle = FILE_ROOT, .argument = flags };

    return witness_do(request, path)->value;
}

void witness_close(uint32_t handle)
{
    witness_do((FileRequest){ FILE_CLOSE, .handle = handle }, NULL);
}

void witness_rewind(uint32_t handle)
{
    witness_do((FileRequest){ FILE_SEEK, .handle = handle }, NULL);
}

static void transfer(FileOperation operation, uint32_t handle, uint8_t byte,
                     uint64_t size)
{
    uint8_t *data = rig_at(witness.core, DATA);
    bool is_read = operation == FILE_NEXT_IN;

    while (size > 0) {
        FileReply window = *witness_do(
            (FileRequest){ operation, .handle = handle, .size = size }, NULL);
        uint64_t used = min_u64(size, window.size);

        REQUIRE(used > 0);
        memset(data, is_read ? ~byte : byte, used);
        assert_ok(client_transfer(&witness, is_read ? DTU_READ : DTU_WRITE,
                                  EP_WINDOWS + own_window, window.offset,
                                  used));
        REQUIRE(is_filled(data, byte, used));
        witness_do((FileRequest){ FILE_COMMIT, .handle = handle, .used = used },
                   NULL);
        size -= used;
    }
}

void witness_write(uint32_t handle, uint8_t byte, uint64_t size)
{
    transfer(FILE_NEXT_OUT, handle, byte, size);
}

void witness_read(uint32_t handle, uint8_t byte, uint64_t size)
{
    transfer(FILE_NEXT_IN, handle, byte, size);
}
