# SPDX-License-Identifier: GPL-2.0-or-later
"""What an accelerator is doing, by its support module (accel/support/state.h)."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from ..guest.ports import port_mode
from ..guest.system import System, Vpe
from ..layouts import Layouts
from ..wording import counted, enumerator, printable, table, word


def _options(layouts: Layouts, vpe: Vpe) -> list[str]:
    start = layouts["STREAM_SETUP"] + layouts.offset("StreamSetup", "options")
    strings = vpe.memory.read(start, layouts["STREAM_OPTIONS_SIZE"]).split(b"\0")
    return [each.decode(errors="backslashreplace") for each in takewhile(len, strings)]


def _window(port: Any, is_served: bool) -> str:
    if not port.size:
        return "-"
    size = counted(port.size, "byte")
    if is_served:
        return f"{size} open to the writer"
    return f"{port.used} of {size} used, at {port.offset:#x}"


def _port_state(layouts: Layouts, port: Any, holds_request: bool) -> str:
    asked = enumerator(layouts, "FileOperation", port.asked, "FILE_")
    facts = {
        f"has asked for {asked}": port.asked,
        "has yet to answer the writer": holds_request,
        "has bytes to commit": port.is_dirty,
        "has lost its window": port.is_lost,
        "has ended": port.is_ended,
    }
    return ", ".join(text for text, holds in facts.items() if holds) or "-"


def _ports(system: System, vpe: Vpe) -> Iterator[tuple[str, str, str, str]]:
    layouts, sasm = system.layouts, vpe.module.sasm
    for number, port in enumerate(sasm.ports):
        name = word(layouts, "StreamPort", number, "PORT_")
        mode = port_mode(system, vpe, number)
        is_served = (name, mode) == ("input", "neighbour")
        state = _port_state(layouts, port, is_served and sasm.request)
        yield name, mode, _window(port, is_served), state


def _stream(system: System, vpe: Vpe) -> Iterator[str]:
    layouts, sasm = system.layouts, vpe.module.sasm
    phase = enumerator(layouts, "SasmPhase", sasm.phase, "SASM_")
    holdings = f"{counted(sasm.filled, 'byte')} of input"
    if phase in ("OUT", "COMPLAIN"):
        holdings += f" and {counted(sasm.outgoing_size, 'byte')} to write"
    yield f"Phase {phase}, with {holdings}."
    if options := _options(layouts, vpe):
        yield f"Options: {' '.join(options)}"
    if sasm.complaint_size:
        line = vpe.memory.read(layouts["STREAM_COMPLAINT"], sasm.complaint_size)
        yield f"It has failed: {line.decode(errors='backslashreplace').rstrip()}"
    elif sasm.outcome == layouts["OUTCOME_BROKEN_PIPE"]:
        yield "It has failed: its output has no reader."
    elif sasm.outcome == layouts["OUTCOME_FAILURE"]:
        yield "It has failed: the VPE that gave it input has gone."
    yield from table(("PORT", "MODE", "WINDOW", "STATE"), _ports(system, vpe))


def _progress(rasm: Any) -> str:
    steps = counted(rasm.steps, "step")
    if not rasm.is_planned:
        return "no job"
    if rasm.is_done:
        return f"a job that is done after {steps}"
    if rasm.batch_end > rasm.steps:
        return f"a job that has made {steps}, and an answer due after {rasm.batch_end}"
    return f"a job that has made {steps}"


def _request(system: System, vpe: Vpe) -> Iterator[str]:
    rasm = vpe.module.rasm
    phase = enumerator(system.layouts, "RasmPhase", rasm.phase, "RASM_")
    yield f"Phase {phase}, with {_progress(rasm)}."
    if phase == "FAULT":
        access = "write to" if rasm.fault_is_write else "read from"
        address = rasm.fault_address
        yield f"Its last step was undone, as it could not {access} {address:#x}."
    areas = enumerate(zip(rasm.addresses, rasm.sizes, strict=True))
    rows = [(n, f"{at:#x}" if at else "-", size) for n, (at, size) in areas if size]
    if rasm.is_planned and rows:
        yield from table(("AREA", "ADDRESS", "BYTES"), rows)


def describe_accelerator(system: System, vpe: Vpe) -> list[str]:
    group = vpe.record.group.description.name
    heading = f"{vpe} is a {vpe.kind} accelerator of the group {group}"
    if not vpe.dtu:
        return [printable(f"{heading}, which the kernel is setting up.")]
    place = "suspended" if vpe.is_suspended else f"on PE {vpe.element}"
    details = _stream if vpe.kind == "stream" else _request
    return [printable(line) for line in (f"{heading}, {place}.", *details(system, vpe))]
