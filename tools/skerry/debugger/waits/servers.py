# SPDX-License-Identifier: GPL-2.0-or-later
"""What a request that a standard server keeps is really waiting for.

To explain another server's requests, add a class to SERVERS, and its program to
the target layouts.json.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..guest import objects
from ..guest.buffers import Slot
from ..guest.servers import Server, server_name
from ..guest.system import System, Vpe
from ..layouts import container_of, elements
from ..probe import AccessError
from ..wording import listing
from .wait import Wait, wait_on


class Explainer(Server):
    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        """Nothing, unless the server has put this request off."""
        raise NotImplementedError


class FileServer(Explainer):
    """One that is built on servers/file-server/. Any of them keeps locks."""

    def explain_handle(self, handle: Any, events: int, sender: Vpe) -> list[Wait]:
        return []

    def users(self, clients: set[Any]) -> list[Vpe]:
        caps = [cap for client in clients for cap in self.session_copies(client)]
        return objects.holders(self.system, caps)

    def _lock_owners(self, handle: Any) -> set[Any]:
        """The sessions whose locks are in the way."""
        client, resource = handle.client, handle.file.resource
        if client.awaiter != handle:
            others = elements(resource.handles, "Handle", "link")
            return {each.client for each in others if each.file.whole_lock}
        wanted, shared = client.awaited, self.system.layouts["LOCK_SHARED"]
        return {
            each.owner
            for each in elements(resource.ranges, "Range", "link")
            if each.owner != client
            and each.lock.first <= wanted.last
            and wanted.first <= each.lock.last
            and not each.lock.type == wanted.type == shared
        }

    def _explain(self, handle: Any, events: int, sender: Vpe) -> list[Wait]:
        if not events & self.system.layouts["EVENT_UNLOCKED"]:
            return self.explain_handle(handle, events, sender)
        owners = self.users(self._lock_owners(handle))
        if not (owners := [each for each in owners if each is not sender] or owners):
            return []
        return [wait_on(f"a lock on a file, held by {listing(owners)}", owners)]

    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        client = self.session_state("FileClient", slot.header.label)
        for call in client.calls:
            is_put_off = call.link.list or call.in_line.list
            if call.client and call.message.id == slot.id and is_put_off:
                return [
                    wait
                    for handle, events in self._wanted(call)
                    for wait in self._explain(handle, events, sender)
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
            if entry.events != known["EVENT_CHANGED"]:
                yield self._handle(call.client, entry.handle), entry.events
            if entry.events & known["EVENT_CHANGED"]:
                for number in range(call.client.handle_capacity):
                    handle = self._handle(call.client, number)
                    if handle and handle.lacked:
                        yield handle, handle.lacked

    def _handle(self, client: Any, number: int) -> Any:
        place = client.handles + number * self.system.layouts.size("uint64_t")
        address = self.vpe.value("uint64_t", place)
        return self.value("Handle", address) if address else None


class PipeServer(FileServer):
    @cached_property
    def _known_users(self) -> dict[Any, list[Vpe]]:
        return {}

    def _users(self, pipe: Any, end: Any) -> list[Vpe]:
        if end not in self._known_users:
            handles = elements(pipe.resource.handles, "Handle", "link")
            clients = {handle.client for handle in handles if handle.file == end}
            self._known_users[end] = self.users(clients)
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


class ProcessServer(Explainer):
    @cached_property
    def records(self) -> dict[int, Any]:
        """Its struct Process for each id."""
        processes = elements(self.variable("processes"), "Process", "link")
        return {process.info.id: process for process in processes}

    @cached_property
    def _children(self) -> dict[Any, list[tuple[Vpe, int]]]:
        """Those that run, each with its process group, by their Keeper."""
        found: dict[Any, list[tuple[Vpe, int]]] = {}
        for number, process in self.records.items():
            vpe = self.system.vpes.get(number)
            if vpe and vpe.is_started and not process.adopted:
                found.setdefault(process.keeper, []).append((vpe, process.group))
        return found

    def children_of(self, parent: Vpe) -> list[Vpe]:
        return [
            child
            for keeper, children in self._children.items()
            if keeper and keeper.process and keeper.process.info.id == parent.id
            for child, _ in children
        ]

    def explain(self, slot: Slot, sender: Vpe) -> list[Wait]:
        layouts = self.system.layouts
        keeper = self.session_state("Keeper", slot.header.label)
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


SERVERS: dict[str, type[Explainer]] = {
    "fs": FileServer,
    "pipe": PipeServer,
    "process": ProcessServer,
    "terminal": TerminalServer,
}


def recognize(system: System, vpe: Vpe) -> Explainer | None:
    name = server_name(system, vpe)
    if name is None or name not in SERVERS:
        return None
    return SERVERS[name](system, vpe, system.layouts.servers[name])


def process_server_of(system: System, vpe: Vpe) -> ProcessServer | None:
    """For the kernel, that is the parent of a process."""
    with suppress(AccessError):
        parent = system.vpes.get(vpe.record.info.parent)
        server = recognize(system, parent) if parent else None
        if isinstance(server, ProcessServer):
            return server
    return None
