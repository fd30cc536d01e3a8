/*
 * Requests to the pager that the library would not send
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "tests/guest/pager/raw.h"

#include "abi/helper.h"
#include "skerry/dtu.h"
#include "util/doorbell.h"
#include "util/macros.h"

Status send_raw(const void *data, size_t size)
{
    const HelperPage *helper = (const HelperPage *)LAYOUT_HELPER_PAGE;
    DtuRegisters *registers = DTU_PROGRAM_REGISTERS;

    registers->data_address = (uintptr_t)data;
    registers->data_size = size;
    registers->reply_endpoint = EP_REPLY;
    registers->wait_mask = 1U << EP_REPLY;
    TRY(doorbell_run(registers, DTU_CALL, helper->pager_endpoint));
    registers->release = registers->fetched;

    const MessageHeader *reply = (const MessageHeader *)registers->value;
    return (Status)((const PagerReply *)(reply + 1))->status;
}
