/*
 * The host port: the standard streams, the power switch and the disk files
 *
 * The port is a PE that runs no software. Whoever holds its VPE activates
 * receive gates on it, with buffers anywhere in its memory, and it serves the
 * messages that arrive there. A message's label is the set of channels that
 * its sender may use, one bit each. Requests on one channel are served in
 * order, and do not wait for those on another.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_HOST_H
#define ABI_HOST_H

#include "abi/dtu.h"

#define HOST_PORT_MEMORY (4U << 20)
#define HOST_PORT_ENDPOINTS 16
#define HOST_PORT_HEADERS 64

#define HOST_MAX_READ 4096
#define HOST_MAX_WRITE 32768

typedef enum HostChannel {
    HOST_STDIN,
    HOST_STDOUT,
    HOST_STDERR,
    HOST_BUTTON,
    HOST_POWER,
    HOST_DISK0,
    HOST_DISK1,
    HOST_SNAPSHOTS,
    HOST_CHANNELS,
} HostChannel;

/* X(NAME, number, what it does) */
/* clang-format off */
#define HOST_OPERATIONS(X) \
    X(DESCRIBE, 1, \
      "Any channel, and never waits: is anything attached, and is it a " \
      "terminal, of what size? A terminal passes each key on, and echoes " \
      "nothing, but still turns LF into CR LF on output.") \
    X(READ, 2, \
      "STDIN: waits for at most `value` bytes. None is the end of the input.") \
    X(WRITE, 3, \
      "STDOUT, STDERR: answers once the host has taken all the data, or " \
      "with ERR_BROKEN_PIPE, ERR_NO_SPACE or ERR_IO. If `value` is " \
      "HOST_VERBATIM, a terminal leaves each LF as it is.") \
    X(AWAIT_BUTTON, 4, \
      "BUTTON: waits until the host asks the machine to end. The reply's " \
      "value is the signal that asked: SIGHUP, SIGINT or SIGTERM.") \
    X(POWER_OFF, 5, \
      "POWER: ends the machine, with `value` as the exit status, once all " \
      "output is written.") \
    X(SAVE_BEGIN, 6, "DISK: starts a new disk file, all zeros.") \
    X(SAVE_WRITE, 7, "DISK: puts the data into it at offset `value`.") \
    X(SAVE_COMMIT, 8, \
      "DISK: makes it `value` bytes long and replaces the old one with it.") \
    X(CANCEL_READS, 9, \
      "STDIN, and never waits: ends the READs that wait with ERR_CANCELLED, " \
      "so that a reader which has died takes no more input.") \
    X(SNAPSHOT, 10, \
      "SNAPSHOTS: asks the host to save the machine, where the host likes. " \
      "A machine that is resumed gets the same answer as the one that was " \
      "saved.")
/* clang-format on */

#define HOST_OPERATION_ENUMERATOR(NAME, number, text) HOST_##NAME = (number),
typedef enum HostOperation {
    HOST_OPERATIONS(HOST_OPERATION_ENUMERATOR)
} HostOperation;

/* The data of a WRITE or a SAVE_WRITE follows. */
typedef struct HostRequest {
    uint32_t operation;
    uint32_t channel;
    uint64_t value;
} HostRequest;
_Static_assert(sizeof(HostRequest) == 16, "HostRequest has no padding");

#define HOST_SLOT_SIZE \
    (sizeof(MessageHeader) + sizeof(HostRequest) + HOST_MAX_WRITE)

#define HOST_VERBATIM 1U

#define HOST_ATTACHED 1U
#define HOST_IS_TERMINAL 2U
#define HOST_IS_STALE 4U /* a disk that wants a save, changes or not */

/* The data of a READ follows. */
typedef struct HostReply {
    uint32_t status;
    uint32_t value; /* bytes read, a signal, or DESCRIBE's flags */
    uint32_t rows;
    uint32_t columns;
} HostReply;
_Static_assert(sizeof(HostReply) == 16, "HostReply has no padding");

/* The exit status when the machine itself has failed */
#define HOST_EXIT_FAILURE 125

#endif
