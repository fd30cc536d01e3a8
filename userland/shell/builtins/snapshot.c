/*
 * The builtin "snapshot", which asks the host to save the machine
 *
 * The host chooses the file, and says what has become of it. The builtin ends
 * once in the machine that was saved, and once in each that is resumed.
 *
 * SPDX-License-Identifier: GPL-2.0-or-later
 */

#include "abi/manifest.h"
#include "skerry/capability.h"
#include "skerry/gate.h"
#include "userland/shell/builtins/builtins.h"

int builtin_snapshot(Command *command)
{
    static SendGate port;
    HostRequest request = { HOST_SNAPSHOT, HOST_SNAPSHOTS, 0 };
    HostReply reply;
    Status status;

    if (command->arguments.count != 1) {
        return command_fail(command, STATUS_FAILURE,
                            "snapshot: takes no file; the host names that, "
                            "with --snapshot FILE");
    }
    if (grant_find(GRANT_SNAPSHOTS, &port.selector) != ERR_NONE) {
        return command_fail(command, STATUS_FAILURE,
                            "snapshot: only a shell that the manifest gives "
                            "host = [\"snapshots\"] can ask for one");
    }
    status = send_gate_call(&port, &request, sizeof(request), &reply,
                            sizeof(reply), NULL);
    if (status == ERR_NONE) {
        status = (Status)reply.status;
    }
    if (status == ERR_NONE || status == ERR_IO) {
        return status == ERR_NONE ? STATUS_SUCCESS : STATUS_FAILURE;
    }
    return command_fail(command, STATUS_FAILURE, "snapshot: %s",
                        status_text(status));
}
