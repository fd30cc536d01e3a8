/*
 * Declares a server's protocol, so that a trace and GDB can name its messages
 *
 *     PROTOCOL(store)
 *     {
 *         PROTOCOL_NUMBER_IN(StoreRequest, operation);
 *         PROTOCOL_STATUS_IN(StoreReply, status);
 *         PROTOCOL_OPERATION(STORE_GET, GET, StoreRequest, StoreReply);
 *         PROTOCOL_OPERATION(STORE_PUT, PUT, StorePut, StoreReply);
 *     }
 *
 * Write it once, in a file of the server. It leaves lines of text in a section
 * of the executable that is never loaded, and nothing of it runs.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_PROTOCOL_H
#define ABI_PROTOCOL_H

#include <stddef.h>

#define PROTOCOL(name)                                                       \
    static inline __attribute__((always_inline)) void protocol_##name(void); \
    static __attribute__((used)) void protocol_##name##_holder(void)         \
    {                                                                        \
        PROTOCOL_LINE_("protocol;" #name, 0, 0);                             \
        protocol_##name();                                                   \
    }                                                                        \
    static inline void protocol_##name(void)

/* Where a request has its operation's number. Without this, all are 0. */
#define PROTOCOL_NUMBER_IN(Request, member) \
    PROTOCOL_MEMBER_("number", Request, member)

/* Where a reply has its Status, if it has one */
#define PROTOCOL_STATUS_IN(Reply, member) \
    PROTOCOL_MEMBER_("status", Reply, member)

/* Either type may be void. The variables put both into the DWARF. */
#define PROTOCOL_OPERATION(number, NAME, Request, Reply)                       \
    {                                                                          \
        __attribute__((unused)) __typeof__(Request) *request;                  \
        __attribute__((unused)) __typeof__(Reply) *reply;                      \
        PROTOCOL_LINE_("operation;%c0;" #NAME ";" #Request ";" #Reply, number, \
                       0);                                                     \
    }

#define PROTOCOL_MEMBER_(key, Type, member)                \
    PROTOCOL_LINE_(key ";%c0;%c1", offsetof(Type, member), \
                   sizeof(((Type *)0)->member))

#define PROTOCOL_LINE_(text, first, second)                            \
    __asm__ volatile(".pushsection .skerry.protocols,\"\",@progbits\n" \
                     ".asciz \"" text "\"\n"                           \
                     ".popsection"                                     \
                     :                                                 \
                     : "n"(first), "n"(second))

#endif
