/*
 * System calls: taking one in, decoding its arguments, and answering it
 *
 * A handler first decodes: it checks everything and changes nothing. Only then
 * does it act, and that cannot fail. It returns the status for the reply, or
 * CALL_DEFERRED and sees to it that call_finish() follows.
 *
 * The decoders take a pointer to an argument, so that a refusal can name it.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef KERNEL_CALL_H
#define KERNEL_CALL_H

#include "objects.h"

#define CALL_DEFERRED ERR_BUSY

/* sys_noop() and so on, each in the file of the object that it is about */
#define SYSCALL_HANDLER(NAME, name, Name, number, data, text) \
    Status sys_##name(Call *call, const Name##Call *arguments);
SYSCALLS(SYSCALL_HANDLER)

/* Returns the call if its reply is ready, for the caller to send. */
Call *call_serve(Incoming message);

void call_finish(Call *call, Status status);

/* Ends a call whose caller has died. */
void call_drop(Call *call);

/* Makes room in the reply for a member of its union. */
#define CALL_RESULT(call, member) \
    ((call)->reply_size += sizeof((call)->reply.member), &(call)->reply.member)

/* Returns the status. If it is an error, the reply will name the argument. */
static inline Status refuse(Call *call, const uint64_t *argument, Status status)
{
    if (status != ERR_NONE) {
        call->reply.argument = argument - call->words;
    }
    return status;
}

static inline Status decode_range(Call *call, const uint64_t *argument,
                                  uint64_t lowest, uint64_t highest)
{
    if (*argument < lowest || *argument > highest) {
        return refuse(call, argument, ERR_BAD_ARGUMENT);
    }
    return ERR_NONE;
}

/* A capability of the caller that is not being revoked */
Status decode_any_cap(Call *call, const uint64_t *selector, Cap **cap);
Status decode_cap(Call *call, const uint64_t *selector, CapType type,
                  unsigned rights, Cap **cap);
Status decode_live_vpe(Call *call, const uint64_t *selector, Vpe **vpe);

/* Rights that are all among those allowed */
Status decode_rights(Call *call, const uint64_t *rights, unsigned allowed);

/* Selectors of a VPE that all hold a capability, or are free and affordable */
Status decode_sources(Call *call, const Vpe *vpe, const uint64_t *first,
                      unsigned count);
Status decode_destinations(Call *call, const Vpe *vpe, const uint64_t *first,
                           unsigned count);
Status decode_destination(Call *call, const uint64_t *selector);

/* The number of one of the caller's endpoints that is set up to receive */
Status decode_receive_endpoint(Call *call, const uint64_t *endpoint);

#endif
