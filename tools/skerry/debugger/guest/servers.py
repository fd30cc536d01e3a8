# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads a standard server's state from its memory, by the layouts of its own DWARF.

So this is done only for a VPE that runs the very file that the build has made. The
programs are those of the target layouts.json.
"""

from functools import cached_property
from typing import Any

from ..layouts import Layouts
from ..probe import AccessError
from . import objects
from .system import System, Vpe

SEAT_INDEX_LIMIT = 1 << 16  # GENERATION_STEP of userland/lib/server.c


class Server:
    """The part that the library's server loop keeps: a seat for each session."""

    def __init__(self, system: System, vpe: Vpe, layouts: Layouts) -> None:
        self.system, self.vpe, self.layouts = system, vpe, layouts
        self._loop = self.variable("loop")

    def value(self, name: str, address: int) -> Any:
        return self.layouts.value(name, self.vpe.memory.read, address)

    def variable(self, name: str) -> Any:
        return self.value(name, self.layouts.symbol("program", name).start)

    def _seat(self, index: int) -> Any:
        if not 0 <= index < self._loop.seats_used:
            raise AccessError("there is no such session")
        return self.value("Seat", int(self._loop.seats) + index * self._seat_size)

    @cached_property
    def _seat_size(self) -> int:
        return self.layouts.size("Seat")

    @cached_property
    def table(self) -> dict[int, Any]:
        return objects.table_of(self.vpe)

    def session_state(self, name: str, label: int) -> Any:
        seat = self._seat(label % SEAT_INDEX_LIMIT)
        return self.value(name, seat.client.state)

    def session_copies(self, state: Any) -> list[Any]:
        """The clients' capabilities for the session that has this state."""
        loop = self._loop
        seat = self._seat((int(state) - loop.states) // loop.server.state_size)
        root = self.table.get(seat.caps) if seat.caps else None
        return [cap for depth, cap in objects.subtree(root) if depth] if root else []


def server_name(system: System, vpe: Vpe) -> str | None:
    """Its key in Layouts.servers, if it runs one of those."""
    if not vpe.has_core:
        return None
    found = objects.start_header(system, vpe).identity
    for name, layouts in system.layouts.servers.items():
        if layouts.build_id == found.build_id:
            return str(name)
    return None
