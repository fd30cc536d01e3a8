/*
 * What -d guest_errors says of a CU that misuses its DTU or its memory
 *
 * A correct program logs nothing, whatever the others do. So a refusal is no
 * error if a full buffer, a revocation or a time limit can be its cause.
 *
 * A store in ring 0 to a frame that is granted for reading is lost unlogged.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "qemu/osdep.h"
#include "qemu/log.h"

#include "element.h"
#include "guest-errors.h"

void skerry_guest_error(const Dtu *dtu, const char *format, ...)
{
    g_autofree char *text = NULL;
    va_list arguments;

    if (!qemu_loglevel_mask(LOG_GUEST_ERROR)) {
        return;
    }
    va_start(arguments, format);
    text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    qemu_log("PE %u, VPE %u: %s\n", dtu->element, dtu->state.vpe, text);
}

void skerry_access_error(const Dtu *dtu, const char *access, hwaddr address,
                         const char *why)
{
    if (current_cpu) {
        skerry_guest_error(dtu, "%s 0x%" HWADDR_PRIx ", %s", access, address,
                           why);
    }
}

/* One that is invalid may have been revoked. */
static bool has_other_type(const Dtu *dtu, unsigned endpoint)
{
    return endpoint < dtu->endpoints &&
           dtu->state.endpoints[endpoint].config.type != ENDPOINT_INVALID;
}

static bool is_misuse(const Dtu *dtu, const DtuCommand *command, Status status)
{
    switch (status) {
    case ERR_UNKNOWN_COMMAND:
    case ERR_BAD_ENDPOINT:
    case ERR_MESSAGE_TOO_LARGE:
    case ERR_OUT_OF_BOUNDS:
    case ERR_NOT_READABLE:
    case ERR_NOT_WRITABLE:
    case ERR_NO_RIGHT:
    case ERR_NOT_PRIVILEGED:
    case ERR_BAD_EXTERNAL:
    case ERR_BAD_ARGUMENT:
        return true;
    case ERR_BAD_LOCAL_ADDRESS:
        /* These two are how a program asks whether a page is there. */
        return !command->no_fault && command->opcode != DTU_TOUCH;
    case ERR_NO_SEND_ENDPOINT:
    case ERR_NO_MEMORY_ENDPOINT:
    case ERR_NO_SEMAPHORE_ENDPOINT:
        return has_other_type(dtu, command->endpoint);
    case ERR_NO_RECEIVE_ENDPOINT:
        return command->opcode == DTU_FETCH &&
               has_other_type(dtu, command->endpoint);
    default:
        return false;
    }
}

void skerry_command_failed(const Dtu *dtu, const DtuCommand *command,
                           Status status)
{
    if (is_misuse(dtu, command, status)) {
        skerry_guest_error(dtu, "%s (opcode %u) on endpoint %u: %s",
                           skerry_command_name(command->opcode),
                           command->opcode, command->endpoint,
                           status_text(status));
    }
}

static bool nothing_accepts(void *opaque, hwaddr address, unsigned size,
                            bool is_write, MemTxAttrs attributes)
{
    skerry_access_error(opaque, is_write ? "write to" : "read from", address,
                        "where nothing is");
    return false;
}

const MemoryRegionOps skerry_nothing_ops = {
    .valid.accepts = nothing_accepts,
    .endianness = DEVICE_LITTLE_ENDIAN,
};
