/*
 * A deadlock, for docs/debugging.md: a parent waits for its child to end before
 * it answers the child's question
 *
 * SPDX-License-Identifier: MIT
 */

#include <stdio.h>

#include "skerry/vpe.h"

static ReceiveGate questions;
static SendGate to_parent;

static int ask(void *unused)
{
    char answer[8];

    return send_gate_call(&to_parent, "why?", 4, answer, sizeof(answer), NULL);
}

int main(void)
{
    Message question;
    Vpe child;

    TRY(receive_gate_create(&questions, 1, 8));
    TRY(receive_gate_activate(&questions));
    TRY(send_gate_create(&to_parent, &questions, 0, 1));
    TRY(vpe_create(&child, "child", SEL_QUOTA, NULL));
    TRY(vpe_delegate(&child, to_parent.selector, RIGHTS_ALL));
    TRY(vpe_run(&child, ask, NULL));

    puts("the child is running");
    (void)fflush(stdout);
    TRY(vpe_wait(&child));
    TRY(receive_gate_receive(&questions, &question, NO_TIME_LIMIT));
    return message_reply(&question, "because", 8);
}
