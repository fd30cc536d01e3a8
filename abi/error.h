/*
 * The one error enum of the DTU, the kernel, the library and the servers
 *
 * Programs depend on the numbers, so a new error takes a new one.
 *
 * SPDX-License-Identifier: MIT
 */

#ifndef ABI_ERROR_H
#define ABI_ERROR_H

/* X(name, number, text) */
/* clang-format off */
#define DTU_ERRORS(X) \
    X(BUSY, 1, "the command is still in progress") \
    X(UNKNOWN_COMMAND, 2, "unknown DTU command") \
    X(BAD_ENDPOINT, 3, "no endpoint has this number") \
    X(NO_SEND_ENDPOINT, 4, "not a send endpoint") \
    X(NO_RECEIVE_ENDPOINT, 5, "not a receive endpoint") \
    X(NO_MEMORY_ENDPOINT, 6, "not a memory endpoint") \
    X(NO_REPLY_ENDPOINT, 7, "the reply has no receive endpoint to go to") \
    X(NO_CREDITS, 8, "no credits left") \
    X(MESSAGE_TOO_LARGE, 9, "the message is larger than a slot") \
    X(BUFFER_FULL, 10, "the receive buffer is full") \
    X(RECEIVER_CLOSED, 11, "the receiver's endpoint is not set up") \
    X(WRONG_VPE, 12, "the VPE is not on its PE") \
    X(NO_MESSAGE, 13, "no unread message") \
    X(BAD_MESSAGE, 14, "not a message that was fetched and is still held") \
    X(NO_REPLY_WANTED, 15, "the message cannot be answered") \
    X(BAD_LOCAL_ADDRESS, 16, "the data is outside the PE's own memory") \
    X(BAD_REMOTE_ADDRESS, 17, "the address is outside the remote memory") \
    X(OUT_OF_BOUNDS, 18, "outside the bounds of the memory") \
    X(NOT_READABLE, 19, "the memory may not be read") \
    X(NOT_WRITABLE, 20, "the memory may not be written") \
    X(ABORTED, 21, "aborted, and may or may not have taken effect") \
    X(INTERRUPTED, 22, "the wait was interrupted") \
    X(TIMED_OUT, 23, "the time limit has passed") \
    X(CHANNEL_LOST, 24, "the channel was revoked while a reply was due") \
    X(NOT_PRIVILEGED, 25, "the DTU is not privileged") \
    X(NO_ELEMENT, 26, "nothing on the interconnect has this number") \
    X(BAD_EXTERNAL, 27, "malformed external command") \
    X(CREDITS_OUTSTANDING, 28, "the endpoint still waits for replies") \
    X(ENDPOINT_IN_USE, 29, "the endpoint is in use") \
    X(ATTENTION, 30, "a supervised DTU has something to report")

#define KERNEL_ERRORS(X) \
    X(UNKNOWN_CALL, 64, "unknown operation") \
    X(MALFORMED, 65, "malformed request") \
    X(BAD_ARGUMENT, 66, "invalid argument") \
    X(BAD_SELECTOR, 67, "the selector is out of range") \
    X(EMPTY_SELECTOR, 68, "no capability at this selector") \
    X(SELECTOR_IN_USE, 69, "the selector already holds a capability") \
    X(WRONG_TYPE, 70, "a capability of another type is needed") \
    X(NO_RIGHT, 71, "the capability lacks the right") \
    X(REVOKED, 72, "the capability is revoked") \
    X(OBJECT_QUOTA, 73, "the quota of kernel objects is used up") \
    X(MEMORY_QUOTA, 74, "the quota of memory is used up") \
    X(VPE_QUOTA, 75, "the quota of VPEs is used up") \
    X(NO_MEMORY, 76, "out of memory") \
    X(NO_SUCH_PE, 77, "the board has no such PE") \
    X(NO_FREE_PE, 78, "no free PE") \
    X(NO_HEADERS, 79, "the DTU's header table has no room for the slots") \
    X(RESERVED_ENDPOINT, 80, "the endpoint is reserved") \
    X(GATE_IN_USE, 81, "the gate is active on another endpoint") \
    X(GATE_NOT_READY, 82, "the receive gate is not activated") \
    X(VPE_STARTED, 83, "the VPE was started before") \
    X(VPE_DEAD, 84, "the VPE has ended") \
    X(ALREADY_WATCHED, 85, "the capability is watched already") \
    X(ALREADY_SERVED, 86, "the service has a server already") \
    X(NOT_SERVING, 87, "the service is not served through this capability") \
    X(NO_REQUEST, 88, "no request waits for an answer") \
    X(SERVER_GONE, 89, "the server is gone") \
    X(SESSION_CLOSED, 90, "the session is closed") \
    X(BAD_ANSWER, 91, "the server's answer was invalid") \
    X(END_OF_LIST, 92, "no further entry") \
    X(NOT_PAGED, 93, "the VPE's core has no paging") \
    X(NOT_DRAM, 94, "only DRAM can be mapped") \
    X(MISALIGNED, 95, "not a whole number of pages") \
    X(PRIORITY_TOO_HIGH, 96, "the priority is higher than the caller's own") \
    X(ALREADY_IN_GANG, 97, "the VPE is in a gang already") \
    X(GANG_TOO_LARGE, 98, "the gang has no PE for another member") \
    X(NO_SUCH_VPE, 99, "no VPE has this id") \
    X(VPE_NOT_STARTED, 100, "the VPE has not been started") \
    X(QUOTA_TOO_DEEP, 101, "too many quotas lie within each other") \
    X(NO_SEMAPHORE_ENDPOINT, 105, "not a semaphore endpoint") \
    X(SEMAPHORE_FULL, 106, "the semaphore is at its maximum") \
    X(SEMAPHORE_ELSEWHERE, 107, \
      "the semaphore needs an endpoint if it is in the unit, and else a call") \
    X(NO_COUNTERS, 109, "the board has no performance counters")

#define FILE_ERRORS(X) \
    X(NOT_FOUND, 128, "no such file or directory") \
    X(EXISTS, 129, "file exists") \
    X(NOT_DIRECTORY, 130, "not a directory") \
    X(IS_DIRECTORY, 131, "is a directory") \
    X(NOT_EMPTY, 132, "directory not empty") \
    X(NAME_TOO_LONG, 133, "file name too long") \
    X(LINK_LOOP, 134, "too many levels of symbolic links") \
    X(TOO_MANY_LINKS, 135, "too many links") \
    X(CROSS_DEVICE, 136, "not on the same file system") \
    X(NO_SPACE, 137, "no space left on device") \
    X(FILE_TOO_LARGE, 138, "file too large") \
    X(READ_ONLY, 139, "read-only file system") \
    X(DENIED, 140, "permission denied") \
    X(NOT_PERMITTED, 141, "operation not permitted") \
    X(BAD_FILE, 142, "bad file descriptor") \
    X(TOO_MANY_FILES, 143, "too many open files") \
    X(NOT_SEEKABLE, 144, "illegal seek") \
    X(BROKEN_PIPE, 145, "broken pipe") \
    X(WOULD_BLOCK, 146, "the request would have to wait") \
    X(CANCELLED, 147, "the request was cancelled") \
    X(WINDOW_LOST, 148, "the server has taken the window back") \
    X(NOT_TERMINAL, 149, "not a terminal") \
    X(IN_USE, 150, "device or resource busy") \
    X(IO, 151, "input/output error") \
    X(DAMAGED, 152, "the file system is damaged") \
    X(NEWER_FORMAT, 153, "the file system was written by a newer Skerry") \
    X(NOT_SUPPORTED, 154, "operation not supported") \
    X(TOO_MANY_LOCKS, 155, "too many locks") \
    X(DEADLOCK, 156, "waiting for the lock would be a deadlock") \
    X(NO_READER, 157, "nobody has the named pipe open for reading")

#define PROGRAM_ERRORS(X) \
    X(NOT_EXECUTABLE, 192, "not an executable") \
    X(DAMAGED_ELF, 193, "a damaged ELF file") \
    X(WRONG_ARCHITECTURE, 194, "an executable for another architecture") \
    X(DYNAMIC_ELF, 195, "dynamically linked; only static programs can run") \
    X(PROGRAM_TOO_LARGE, 196, "the program is too large for the scratchpad") \
    X(BAD_LOAD_ADDRESS, 197, "linked at an address that Skerry reserves") \
    X(ARGUMENTS_TOO_LONG, 198, "argument list too long") \
    X(NO_PROCESS, 199, "no such process") \
    X(NO_SERVICE, 200, "no service of this name was granted") \
    X(NO_FREE_SELECTOR, 201, "no free selector") \
    X(NO_FREE_ENDPOINT, 202, "no free endpoint") \
    X(TOO_MANY_SESSIONS, 203, "the server has no room for another session") \
    X(TOO_MANY_REQUESTS, 204, "too many requests wait for an answer") \
    X(TOO_MANY_GRANTS, 205, "too many capabilities are granted by name") \
    X(TOO_MANY_PROCESSES, 206, "too many processes") \
    X(NO_INTERPRETER, 207, "the interpreter on its #! line was not found") \
    X(BAD_INTERPRETER, 208, "its #! line names no usable interpreter") \
    X(NO_POSIX_LAYER, 209, "needs /lib/posix, which is missing") \
    X(ALREADY_GRANTED, 210, "the VPE was given that before") \
    X(ALREADY_LOADED, 211, "the VPE has a program already") \
    X(NO_PROGRAM, 212, "no program was loaded into the VPE") \
    X(CARRIAGE_RETURN, 213, "a carriage return: lines must end in LF or CR LF")

#define PAGER_ERRORS(X) \
    X(NOT_MAPPED, 240, "nothing is mapped at the address") \
    X(PAST_END, 241, "the page lies past the end of its file") \
    X(NO_ADDRESS_SPACE, 242, "no such address space")

#define STACK_ERRORS(X) \
    X(NO_STACK_CORE, 110, "needs a stack core, and the board has none") \
    X(DAMAGED_STACK_PROGRAM, 111, "a damaged stack program") \
    X(NO_SUPERVISOR, 112, \
      "needs /lib/stack-supervisor, which is missing or damaged")

#define ACCELERATOR_ERRORS(X) \
    X(NO_ACCELERATOR, 248, "the board has no accelerator of this name") \
    X(WRONG_ACCELERATOR, 249, "an accelerator of the other kind") \
    X(BAD_DESCRIPTION, 250, "its @= line names no accelerator") \
    X(JOB_FAILED, 251, "the accelerator's logic has refused the job")
/* clang-format on */

#define ALL_ERRORS(X) \
    STACK_ERRORS(X)   \
    DTU_ERRORS(X)     \
    KERNEL_ERRORS(X)  \
    FILE_ERRORS(X) PROGRAM_ERRORS(X) PAGER_ERRORS(X) ACCELERATOR_ERRORS(X)

/* The compiler objects to a Status that is dropped without a (void). */
/* clang-format off */
#ifdef __clang__
#define MUST_CHECK __attribute__((warn_unused_result))
#else
#define MUST_CHECK [[nodiscard]]
#endif

#define STATUS_ENUMERATOR(name, number, text) ERR_##name = (number),
typedef enum MUST_CHECK Status {
    ERR_NONE = 0,
    ALL_ERRORS(STATUS_ENUMERATOR)
} Status;
/* clang-format on */

#define STATUS_TEXT_CASE(name, number, text) \
    case ERR_##name:                         \
        return text;

static inline const char *status_text(Status status)
{
    switch (status) {
    case ERR_NONE:
        return "success";
        ALL_ERRORS(STATUS_TEXT_CASE)
    }
    return "unknown error";
}

/* Returns from the calling function unless the expression is ERR_NONE. */
#define TRY(expression)               \
    do {                              \
        Status tried_ = (expression); \
        if (tried_ != ERR_NONE) {     \
            return tried_;            \
        }                             \
    } while (0)

#endif
