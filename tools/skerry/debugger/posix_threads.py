# SPDX-License-Identifier: GPL-2.0-or-later
"""The POSIX threads within a VPE (userland/posix/thread/thread.h), and what they wait for."""

import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from .layouts import elements
from .pager import ProgramMemory
from .system import System, Vpe
from .wait import Wait, wait_on
from .wait_servers import process_server_of
from .wording import listing

ALL, RUNNING, WAITING = "posix_threads", "posix_thread", "waiting_threads"

SIGNAL_CALLS = ("pause", "rt_sigsuspend", "rt_sigtimedwait")
P_PID = 1
LARGEST_ID = 0x7FFF_FFFF


@dataclass(frozen=True)
class PosixThread:
    """`record` is the layer's struct Thread."""

    record: Any
    is_current: bool  # the VPE's registers are its own
    is_waiting: bool
    call: str  # that it waits in


@cache
def _symbols_in(path: Path) -> Mapping[str, int]:
    listed = subprocess.run(["nm", "-P", path.absolute()], capture_output=True).stdout
    rows = [line.split() for line in listed.decode(errors="replace").splitlines()]
    return {
        row[0]: int(row[2], 16) for row in rows if row[0] in (ALL, RUNNING, WAITING)
    }


def _symbols(system: System, vpe: Vpe, file: Path | None) -> Mapping[str, int]:
    """A native program has the layer linked in. Any other has it beneath itself."""
    entry = vpe.value("HelperPage", system.layouts["LAYOUT_HELPER_PAGE"]).upcall.entry
    if entry >= system.layouts["LAYOUT_PROGRAM"]:
        return _symbols_in(file) if file else {}
    layer = system.layouts.posix_layer
    names = (ALL, RUNNING, WAITING) if entry else ()
    return {name: layer.symbol("program", name).start for name in names}


def threads_of(system: System, vpe: Vpe, file: Path | None) -> list[PosixThread]:
    """The oldest first. None are found in a native program without its symbols."""
    symbols = _symbols(system, vpe, file) if vpe.has_core and vpe.is_started else {}
    if symbols.keys() != {ALL, RUNNING, WAITING}:
        return []
    layer, read = system.layouts.posix_layer, ProgramMemory(system, vpe).read
    current = layer.value(RUNNING, read, symbols[RUNNING])
    found = []
    for record in elements(layer.value(ALL, read, symbols[ALL]), "Thread", "link"):
        is_waiting = int(record.queue.list or 0) == symbols[WAITING]
        call = system.layouts.linux_call(record.frame.call) if is_waiting else ""
        found.append(PosixThread(record, record == current, is_waiting, call))
    return found


def _children(system: System, vpe: Vpe, thread: PosixThread) -> Wait:
    frame, server = thread.record.frame, process_server_of(system, vpe)
    if thread.call == "wait4":
        wanted = frame.rdi & 0xFFFF_FFFF
    else:
        wanted = frame.rsi & 0xFFFF_FFFF if frame.rdi & 0xFFFF_FFFF == P_PID else 0
    children = [
        child
        for child in (server.children_of(vpe) if server else [])
        if child.id == wanted or not 0 < wanted <= LARGEST_ID
    ]
    if not children:
        return Wait("a child to end", is_open=True)
    return wait_on(f"its child {listing(children, 'or')} to end", children, True)


def own_wait(system: System, vpe: Vpe, thread: PosixThread) -> Wait | None:
    """What only the layer knows of. Files and deadlines show in the DTU too."""
    if thread.call == "futex":
        return Wait(f"the futex at {thread.record.wait.key:#x}")
    if thread.call in ("wait4", "waitid"):
        return _children(system, vpe, thread)
    return Wait("a signal") if thread.call in SIGNAL_CALLS else None


def thread_waits(system: System, vpe: Vpe, file: Path | None) -> Iterator[Wait]:
    """Of a VPE that sleeps. Unless all threads wait, one holds it in the library."""
    threads = threads_of(system, vpe, file)
    if not all(each.is_waiting for each in threads):
        return
    # Then none of them is left to wake another.
    is_stuck = all(
        each.call == "futex" and not each.record.wait.deadline for each in threads
    )
    for thread in threads:
        if wait := own_wait(system, vpe, thread):
            whose = f", in thread {thread.record.id}" * (len(threads) > 1)
            on = (vpe.id,) if is_stuck else wait.on
            yield replace(wait, text=wait.text + whose, on=on)
