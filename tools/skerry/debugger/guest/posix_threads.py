# SPDX-License-Identifier: GPL-2.0-or-later
"""The POSIX threads within a VPE (userland/posix/thread/thread.h)."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ..layouts import elements
from .pager import ProgramMemory
from .sections import addresses_of
from .system import System, Vpe

ALL, RUNNING, WAITING = "posix_threads", "posix_thread", "waiting_threads"


@dataclass(frozen=True)
class PosixThread:
    """`record` is the layer's struct Thread."""

    record: Any
    is_current: bool  # the VPE's registers are its own
    is_waiting: bool
    call: str  # that it waits in


@cache
def _symbols_in(path: Path) -> Mapping[str, int]:
    return addresses_of(path, (ALL, RUNNING, WAITING))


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
