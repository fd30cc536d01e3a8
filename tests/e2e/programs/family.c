/*
 * A native program to debug: it calls its clone, with a limit on the wait
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include <stdio.h>

#include "skerry/vpe.h"

#define LIMIT_NS 1000000000

static ReceiveGate questions;
static SendGate to_parent;
static int generation = 1;

static int child(void *unused)
{
    int question = 6;
    int answer = 0;

    generation++;
    TRY(send_gate_call(&to_parent, &question, sizeof(question), /* ASK */
                       &answer, sizeof(answer), NULL));
    return answer;
}

static Status answer_child(void)
{
    Message message;
    int answer;

    TRY(receive_gate_receive(&questions, &message, LIMIT_NS)); /* RECEIVE */
    answer = 7 * *(int *)message.data;
    return message_reply(&message, &answer, sizeof(answer));
}

static Status run(Vpe *vpe)
{
    TRY(receive_gate_create(&questions, 1, sizeof(int)));
    TRY(receive_gate_activate(&questions));
    TRY(send_gate_create(&to_parent, &questions, 0, 1));
    TRY(vpe_create(vpe, "the \"clone\"", SEL_QUOTA, NULL));
    TRY(vpe_delegate(vpe, to_parent.selector, RIGHTS_ALL));
    TRY(vpe_run(vpe, child, NULL));
    TRY(answer_child());
    return vpe_wait(vpe);
}

int main(void)
{
    Vpe vpe;
    Status status = run(&vpe);

    if (status != ERR_NONE) {
        printf("failed: %s\n", status_text(status));
        return 1;
    }
    printf("the answer is %d\n", vpe_exit_status(&vpe.info.exit));
    return 0;
}
