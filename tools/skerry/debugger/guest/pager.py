# SPDX-License-Identifier: GPL-2.0-or-later
"""A program's memory as it would find it, with the pages that only the pager knows.

Page tables are a cache of the pager's tables (servers/pager/table.h). After a fork,
for one, neither parent nor child has any of its data mapped.
"""

from functools import cached_property
from typing import Any

from ..probe import AccessError
from . import objects
from .memory import PAGE, cached, pieces
from .servers import Server, server_name
from .system import System, Vpe

MAX_TREE_HEIGHT = 24  # of util/intervals.c


class _Pager(Server):
    def _entry(self, intervals: Any, name: str, address: int) -> Any:
        """The one of an Intervals (util/intervals.h) that holds the address."""
        number = intervals.root
        for _ in range(MAX_TREE_HEIGHT):
            if not number:
                break
            offset = (number - 1) * intervals.entry_size
            entry = self.value(name, int(intervals.entries) + offset)
            if entry.range.start <= address < entry.range.end:
                return entry
            number = entry.range.children[int(address >= entry.range.end)]
        return None

    def _frame(self, table: Any, address: int) -> int:
        """Zero if there is none."""
        entry = self._entry(table.spans, "TableEntry", address)
        return (
            int(entry.span.frames[(address - entry.span.start) // PAGE]) if entry else 0
        )

    def page(self, label: int, address: int) -> bytes:
        """Of a client. One that is still a file's cannot be had here."""
        space = self.session_state("PagerClient", label).space
        region = self._entry(space.regions.all, "Region", address)
        if region and region.rights:
            offset = region.offset + address - region.range.start
            if region.memory:
                frame = self._frame(region.memory.table, offset)
            else:
                frame = self._frame(space.table, address)
            if frame and space.pool in self.table:
                place = self.table[space.pool].memory.base + frame * PAGE
                return self.system.probe.read(self.system.dram, place, PAGE)
            if not frame and (not region.file or offset >= region.padding):
                return bytes(PAGE)
        raise AccessError(f"nothing is mapped at {address:#x}")


class ProgramMemory:
    """It keeps what it has read, so make a new one after the machine has run."""

    def __init__(self, system: System, vpe: Vpe) -> None:
        self._system, self._vpe = system, vpe
        self._read_unmapped = cached(self._ask_pager)

    @cached_property
    def _session(self) -> tuple[_Pager, int] | None:
        """The standard pager, and the label by which that knows the VPE."""
        system, vpe = self._system, self._vpe
        if vpe.kind != "paged" or not vpe.is_started:
            return None
        number = objects.start_header(system, vpe).pager_endpoint
        if not 0 < number < vpe.record.info.endpoints:
            return None
        config = vpe.dtu.endpoints[number].config
        pager = system.vpes.get(config.vpe)
        if not pager or server_name(system, pager) != "pager":
            return None
        return _Pager(system, pager, system.layouts.servers["pager"]), config.send.label

    @property
    def is_complete(self) -> bool:
        """Whether what cannot be read is either nothing, or as its file has it."""
        return self._session is not None

    def _ask_pager(self, address: int, _size: int) -> bytes:
        if not self._session:
            raise AccessError(f"nothing is mapped at {address:#x}")
        pager, label = self._session
        return pager.page(label, address)

    def _read_piece(self, address: int, size: int) -> bytes:
        try:
            return self._vpe.memory.read(address, size)
        except AccessError:
            return self._read_unmapped(address, size)

    def read(self, address: int, size: int) -> bytes:
        return b"".join(self._read_piece(*each) for each in pieces(address, size))
