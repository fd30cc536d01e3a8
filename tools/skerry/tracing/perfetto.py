# SPDX-License-Identifier: GPL-2.0-or-later
"""A trace in the JSON Trace Event Format, which Perfetto opens.

A PE is a thread, and a VPE's stay on it a slice. Any other event is a slice of
no length within that. A message has one at each end, and a flow between them.
"""

import json
from collections.abc import Callable
from typing import Any

from .events import Event
from .vpes import Directory

PROCESS = 1

# Thread ids. Perfetto takes 0 for Linux's idle task.
FIRST_PE = 1000
SUSPENDED = 2000

_encode = json.JSONEncoder(separators=(",", ":")).encode


class PerfettoWriter:
    def __init__(self, write: Callable[[str], None], directory: Directory) -> None:
        self._write, self._directory = write, directory
        self._flows = 0
        self._occupied: set[int | None] = set()
        write('{"displayTimeUnit":"ns","traceEvents":[\n')
        write(_encode(self._metadata("process_name", SUSPENDED, "Skerry")))

    @staticmethod
    def _metadata(key: str, thread: int, name: str) -> dict[str, Any]:
        arguments = {"name": name}
        return {
            "ph": "M",
            "name": key,
            "pid": PROCESS,
            "tid": thread,
            "args": arguments,
        }

    def _put(self, phase: str, time: int, pe: int | None, **members: Any) -> None:
        thread = SUSPENDED if pe is None else FIRST_PE + pe
        self._write(
            f',\n{{"ph":"{phase}","ts":{time // 1000}.{time % 1000:03},'
            f'"pid":{PROCESS},"tid":{thread},{_encode(members)[1:]}'
        )

    def _add_switch(self, event: Event) -> None:
        if event.opens:
            self._occupied.add(event.pe)
            phase, details = "B", {"start": event.name}
        else:
            self._occupied.discard(event.pe)
            phase, details = "E", {"end": event.name}
        name = event.who.label
        self._put(phase, event.time, event.pe, cat="switch", name=name, args=details)

    def _add_region(self, event: Event) -> None:
        name = event.details["name"]
        self._put(
            "b" if event.opens else "e",
            event.time,
            event.pe,
            cat="region",
            name=name,
            id2={"local": str(name).encode().hex()},
        )

    def _add_instant(self, event: Event) -> None:
        details = {"who": event.who.label, **event.details}
        if event.peer:
            details["to"] = event.peer.label
        common = {"dur": 0, "cat": event.kind, "name": event.name}
        if not (event.peer and event.is_delivery):
            self._put("X", event.time, event.pe, **common, args=details)
            return
        self._flows += 1
        common["bind_id"] = hex(self._flows)
        self._put("X", event.time, event.pe, **common, flow_out=True, args=details)
        details = {"who": event.peer.label, "from": event.who.label}
        self._put("X", event.time, event.peer_pe, **common, flow_in=True, args=details)

    def add(self, event: Event) -> None:
        if event.kind == "switch":
            self._add_switch(event)
        elif event.kind == "region":
            self._add_region(event)
        else:
            self._add_instant(event)

    def finish(self, time: int) -> None:
        names = {SUSPENDED: "suspended VPEs"}
        for pe in self._directory.pes:
            names[FIRST_PE + pe["pe"]] = f"PE {pe['pe']} ({pe['group']})"
            if pe["pe"] in self._occupied:
                self._put("E", time, pe["pe"], cat="switch")
        for thread, name in names.items():
            self._write(",\n" + _encode(self._metadata("thread_name", thread, name)))
        self._write("\n]}\n")
