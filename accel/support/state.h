/*
 * All that a support module remembers between two steps
 *
 * It has no pointers, and starts as zeros. It lies in DtuState.cu, so a change
 * here changes DTU_STATE_VERSION.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#ifndef SUPPORT_STATE_H
#define SUPPORT_STATE_H

#include <stdbool.h>

#include "abi/accelerator.h"

/*
 *   SETUP -> IN -> COMPUTE -> OUT -> END -> COMPLAIN -> EXIT
 *            ^        ^        |
 *            +--------+--------+
 *
 * The states RD, WR and W of the thesis's figure 6.4 are a READ, a WRITE and a
 * SLEEP in progress. A failure leads from anywhere to END.
 */
typedef enum SasmPhase {
    SASM_SETUP,
    SASM_IN,
    SASM_COMPUTE,
    SASM_OUT,
    SASM_END,
    SASM_COMPLAIN,
    SASM_EXIT,
} SasmPhase;

typedef enum SasmOutcome {
    OUTCOME_SUCCESS,
    OUTCOME_FAILURE,
    OUTCOME_BROKEN_PIPE,
} SasmOutcome;

typedef struct SasmPort {
    uint8_t mode;
    uint8_t asked; /* the FileOperation whose reply is due, or zero */
    bool has_more; /* the input goes on without a wait */
    bool is_dirty; /* the output has had no COMMIT since its last bytes */
    bool is_ended;

    /* The window */
    bool is_lost;
    uint64_t offset;
    uint64_t size;
    uint64_t used;
} SasmPort;

typedef struct Sasm {
    char name[VPE_NAME_SIZE];
    uint8_t phase;
    uint8_t outcome;
    uint8_t port; /* that the command in progress is for */
    uint8_t calls_made;
    SasmPort ports[STREAM_PORTS];

    /* At EP_REQUESTS, and yet to be answered */
    MessageId request;

    bool is_finishing;
    bool again;
    uint64_t filled;   /* bytes in the input buffer */
    uint64_t moving;   /* in the READ or WRITE in progress */
    uint64_t outgoing; /* where the bytes are that are yet to be written */
    uint64_t outgoing_size;
    uint64_t complaint_size;
} Sasm;

/*
 *   EXIT <- FETCH -> COMPUTE -> ANSWER -> FETCH
 *                     |   ^
 *                     v   |
 *                     FAULT
 *
 * Each step of the logic is a transition of its own.
 */
typedef enum RasmPhase {
    RASM_FETCH,
    RASM_COMPUTE,
    RASM_FAULT,
    RASM_ANSWER,
    RASM_EXIT,
} RasmPhase;

typedef struct Rasm {
    uint8_t phase;
    bool is_planned;
    bool is_done;
    bool fault_is_write;
    MessageId request;
    uint64_t fault_address;
    uint64_t steps;
    uint64_t batch_end;
    uint64_t sizes[JOB_MAX_AREAS];
    uint64_t addresses[JOB_MAX_AREAS];
} Rasm;

typedef struct ModuleState {
    uint8_t command; /* the DtuOpcode whose result is due, or zero */
    bool has_exited;
    union {
        Sasm sasm;
        Rasm rasm;
    };
    _Alignas(16) uint8_t logic[];
} ModuleState;

#endif
