# SPDX-License-Identifier: GPL-2.0-or-later
"""What a request that a standard server keeps is really waiting for.

The server's state is read from its memory, by the layouts of its own DWARF. So
this is done only for a VPE that runs the very file that the build has made.
To explain another server's requests, add a class to SERVERS, and its program to
the target layouts.json.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from . import objects
from .buffers import Slot
from .layouts import Layouts, container_of, elements
from .probe import AccessError
from .system import System, Vpe
from .wait import Wait, wait_on
from .wording import listing

SEAT_INDEX_LIMIT = 1 << 16  # GENERATION_STEP of userland/lib/server.c


class Server:
    """The part that the library's server loop keeps: a seat for each session."""

    def __init__(self, system: System, vpe: Vpe, layouts: Layouts) -> None:
        self.system, self.vpe, self.layouts = system, vpe, layouts
        self._loop = self.variable("loop")

    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        """Nothing, unless the server has put this request off."""
        raise NotImplementedError

    def value(self, name: str, address: int) -> Any:
        return self.layouts.value(name, self.vpe.memory.read, address)

    def variable(self, name: str) -> Any:
        return self.value(name, self.layouts.symbol("server", name).start)

    def _seat(self, index: int) -> Any:
        if not 0 <= index < self._loop.seats_used:
            raise AccessError("there is no such session")
        return self.value("Seat", int(self._loop.seats) + index * self._seat_size)

    @cached_property
    def _seat_size(self) -> int:
        return self.layouts.size("Seat")

    @cached_property
    def _table(self) -> dict[int, Any]:
        return objects.table_of(self.vpe)

    def session_state(self, name: str, slot: Slot) -> Any:
        seat = self._seat(slot.header.label % SEAT_INDEX_LIMIT)
        return self.value(name, seat.client.state)

    def session_copies(self, state: Any) -> list[Any]:
        """The clients' capabilities for the session that has this state."""
        loop = self._loop
        seat = self._seat((int(state) - loop.states) // loop.server.state_size)
        root = self._table.get(seat.caps) if seat.caps else None
        return [cap for depth, cap in objects.subtree(root) if depth] if root else []


class FileServer(Server):
    """One that is built on servers/file-server/."""

    def explain_handle(self, handle: Any, events: int, sender: Vpe) -> list[Wait]:
        raise NotImplementedError

    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        client = self.session_state("FileClient", slot)
        for call in client.calls:
            is_put_off = call.link.list or call.in_line.list
            if call.client and call.message.id == slot.id and is_put_off:
                return [
                    wait
                    for handle, events in self._wanted(call)
                    for wait in self.explain_handle(handle, events, sender)
                ]
        return []

    def _wanted(self, call: Any) -> Iterator[tuple[Any, int]]:
        """Handles, each with the events that the request needs of it."""
        known, operation = self.system.layouts, call.request.operation
        if operation != known["FILE_POLL"]:
            reads = operation == known["FILE_NEXT_IN"]
            if call.handle:
                yield call.handle, known[f"EVENT_{'READ' if reads else 'WRIT'}ABLE"]
            return
        step = known.size("FilePollEntry")
        for address in range(call.data, call.data + call.data_size, step):
            entry = self.vpe.value("FilePollEntry", address)
            place = call.client.handles + entry.handle * known.size("uint64_t")
            yield self.value("Handle", self.vpe.value("uint64_t", place)), entry.events


class PipeServer(FileServer):
    @cached_property
    def _known_users(self) -> dict[Any, list[Vpe]]:
        return {}

    def _users(self, pipe: Any, end: Any) -> list[Vpe]:
        if end not in self._known_users:
            handles = elements(pipe.resource.handles, "Handle", "link")
            clients = {handle.client for handle in handles if handle.file == end}
            caps = [cap for client in clients for cap in self.session_copies(client)]
            self._known_users[end] = objects.holders(self.system, caps)
        return self._known_users[end]

    def explain_handle(self, handle: Any, events: int, sender: Vpe) -> list[Wait]:
        pipe = container_of(handle.file.resource, "Pipe", "resource")
        known = self.system.layouts
        mask = known["OPEN_ACCESS_MASK"]
        access = handle.file.flags & mask
        if access == known["OPEN_READ_WRITE"]:
            reads = bool(events & known["EVENT_READABLE"])
        else:
            reads = access == known["OPEN_READ"]
        need, verb = ("data", "write") if reads else ("room", "read")
        users = list(
            dict.fromkeys(
                user
                for other in elements(pipe.resource.handles, "Handle", "link")
                if other.file.flags & mask
                != known[f"OPEN_{'READ' if reads else 'WRITE'}"]
                for user in self._users(pipe, other.file)
            )
        )
        text = f"{need} in pipe {pipe.number}"
        if others := [user for user in users if user is not sender]:
            return [
                wait_on(f"{text}, which {listing(others, 'or')} can {verb}", others)
            ]
        if users:
            return [wait_on(f"{text}, which only it can {verb} itself", users)]
        if pipe.link.list and not (pipe.writers if reads else pipe.readers):
            return [Wait(f"any program to open a named pipe and {verb} it")]
        # A session is being handed over, or the server has yet to hear of its end.
        return [wait_on(f"{text}, whose other end is with {self.vpe}", [self.vpe])]


class TerminalServer(FileServer):
    def explain_handle(self, handle: Any, events: int, sender: Vpe) -> list[Wait]:
        # Ctrl-C is how a user gives up on a deadlock, and no way out of one.
        waits = {
            "EVENT_READABLE": Wait("input from the terminal", is_open=True),
            "EVENT_WRITABLE": Wait("the terminal to take its output", is_open=True),
            "EVENT_DRAINED": Wait("the host to take its output", is_open=True),
            "EVENT_INTERRUPT": Wait("Ctrl-C"),
        }
        return [w for name, w in waits.items() if events & self.system.layouts[name]]


class ProcessServer(Server):
    @cached_property
    def _children(self) -> dict[Any, list[tuple[Vpe, int]]]:
        """Those that run, each with its process group, by their Keeper."""
        found: dict[Any, list[tuple[Vpe, int]]] = {}
        for process in elements(self.variable("processes"), "Process", "link"):
            vpe = self.system.vpes.get(process.info.id)
            if vpe and vpe.is_started and not process.adopted:
                found.setdefault(process.keeper, []).append((vpe, process.group))
        return found

    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        layouts = self.system.layouts
        keeper = self.session_state("Keeper", slot)
        by_group = keeper.wait_flags & layouts["PROCESS_GROUP"]
        children = [
            child
            for child, group in self._children.get(keeper, [])
            if keeper.awaited
            in (group if by_group else child.id, layouts["PROCESS_ANY"])
        ]
        if keeper.wait.id != slot.id or not children:
            return []
        event = "to execute a program or end" if keeper.awaits_release else "to end"
        text = f"its child {listing(children, 'or')} {event}"
        return [wait_on(text, children, is_for_end=True)]


SERVERS: dict[str, type[Server]] = {
    "pipe": PipeServer,
    "process": ProcessServer,
    "terminal": TerminalServer,
}


def recognize(system: System, vpe: Vpe) -> Server | None:
    if not vpe.has_core:
        return None
    found = objects.start_header(system, vpe).identity
    for name, layouts in system.layouts.servers.items():
        if layouts.identity == (found.file_size, found.build_id):
            return SERVERS[name](system, vpe, layouts)
    return None
