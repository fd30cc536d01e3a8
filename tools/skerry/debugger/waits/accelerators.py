# SPDX-License-Identifier: GPL-2.0-or-later
"""What an accelerator that is stalled in its DTU waits for.

Its DTU alone would mislead. A stream accelerator has requests under way on all its
ports, and one of them, the POLL to its neighbour, is never answered. It goes on
only with the port that its phase needs, as in accel/support/sasm.c.
"""

from collections.abc import Iterator

from ..guest.ports import port_mode
from ..guest.system import Vpe
from ..wording import listing
from .causes import Stall, request_waits, senders_of, waits_of
from .wait import KERNEL, Wait, wait_on


def _clients(stall: Stall) -> list[Vpe]:
    gate = stall.vpe.record.bindings[stall.layouts["EP_REQUESTS"]].gate
    return senders_of(stall.system, gate) if gate else []


def _request(stall: Stall) -> Wait:
    if clients := _clients(stall):
        return wait_on(f"a request, which {listing(clients, 'or')} can send", clients)
    return Wait("a request, which no VPE has a send gate for")


def _awaited_port(stall: Stall) -> int:
    layouts, sasm = stall.layouts, stall.vpe.module.sasm
    if sasm.phase == layouts["SASM_COMPLAIN"]:
        return layouts["PORT_ERROR"]
    # Before it waits for input that is not at hand, it commits its output.
    if sasm.phase == layouts["SASM_IN"] and (
        sasm.ports[layouts["PORT_INPUT"]].has_more
        or not sasm.ports[layouts["PORT_OUTPUT"]].is_dirty
    ):
        return layouts["PORT_INPUT"]
    return layouts["PORT_OUTPUT"]


def _port(stall: Stall, port: int) -> Iterator[Wait]:
    number = stall.layouts["EP_PORT_SEND"] + port
    is_neighbour = port_mode(stall.system, stall.vpe, port) == "neighbour"
    if is_neighbour and port == stall.layouts["PORT_INPUT"]:
        if writers := _clients(stall):
            yield wait_on(f"input from its neighbour {listing(writers)}", writers)
        else:
            yield Wait("input from a neighbour, and is linked to none")
        return
    config = stall.endpoints[number].config
    if not (server := stall.system.vpes.get(config.vpe)):
        return
    if is_neighbour:
        yield wait_on(f"room in the scratchpad of its neighbour {server}", [server])
        return
    sent = stall.scene.requests(stall.vpe, server, config.send.endpoint)
    for slot in (own := [s for s in sent if s.return_path.send_endpoint == number]):
        yield from request_waits(stall, slot)
    if not own:
        yield Wait(f"an answer that cannot come: {server} has dropped its message")


def accelerator_waits(stall: Stall) -> list[Wait]:
    layouts, vpe = stall.layouts, stall.vpe
    if not stall.is_asleep or stall.is_call:
        return waits_of(stall)
    if vpe.module.has_exited:
        return [Wait("the kernel to end it, as it has asked", (KERNEL,))]
    if not stall.mask >> layouts["EP_REPLY"] & 1:
        return [_request(stall)]
    return list(_port(stall, _awaited_port(stall)))
