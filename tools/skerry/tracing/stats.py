# SPDX-License-Identifier: GPL-2.0-or-later
"""Adds up the tracer's counters, for the whole run and for each region.

What a suspended VPE sends or receives counts for the PE that it was on last. A
logic's call counts whole at its start.
"""

from collections import Counter, defaultdict
from typing import Any

from ..debugger.layouts import Layouts
from ..errors import spelled
from ..messages import say
from .records import Numbers, Record, text_of
from .vpes import Directory, Party

COUNTERS = (
    "messages_sent",
    "messages_received",
    "bytes_sent",
    "bytes_received",
    "bytes_read",
    "bytes_written",
    "syscalls",
    "page_faults",
    "exceptions",
    "switches",
    "instructions",
    "trapped_accesses",
    "logic_calls",
    "modelled_busy_ns",
)

# What the hardware's counters amount to under this kernel
MEANINGS = {
    "messages_to_privileged": "syscalls",
    "other_messages_of_helper": "page_faults",
    "saves": "switches",
    "busy_time": "modelled_busy_ns",
}

# The guest chooses how many names there are, and each open region costs time.
MOST_REGIONS = 1024
MOST_OPEN_REGIONS = 64
MOST_VPE_ENTRIES = 50_000  # of the run, and as many of all regions together
OTHER_VPES = (-1, "others")


class Span:
    """The run, or all the stays in one region."""

    def __init__(self) -> None:
        self.entries = self.depth = self.time = self.idle = 0
        self.total: Counter[str] = Counter()
        self.pes: defaultdict[int, Counter[str]] = defaultdict(Counter)
        self.vpes: dict[tuple[int, str], Counter[str]] = {}


class Stats:
    def __init__(
        self,
        layouts: Layouts,
        directory: Directory,
        seeded: bool,
        since: tuple[int, int] | None = None,
    ) -> None:
        """It counts `since` that time and idle time, or else the first it is told."""
        self._layouts, self._directory, self._seeded = layouts, directory, seeded
        self._counts = Numbers(layouts, "RecordCounts")
        self._clock = since
        self._run = Span()
        self._regions: dict[str, Span] = {}
        self._open = {self._run}
        self._entries: Counter[bool] = Counter()  # by whether they are the run's
        self._omissions: set[str] = set()

    def add_vpe(self, vpe: Party) -> None:
        """The run lists it even if it never does a thing."""
        self._entry(self._run, vpe)

    def _entry(self, span: Span, vpe: Party) -> Counter[str]:
        key = (vpe.id, vpe.name)
        if key in span.vpes:
            return span.vpes[key]
        if self._entries[span is self._run] == MOST_VPE_ENTRIES:
            self._omissions.add(
                f'adds up the VPEs after {MOST_VPE_ENTRIES:,} entries as "others"'
            )
            return span.vpes.setdefault(OTHER_VPES, Counter())
        self._entries[span is self._run] += 1
        return span.vpes.setdefault(key, Counter())

    def add(self, record: Record) -> None:
        if record.type == self._layouts["RECORD_COUNTS"]:
            counts = self._counts.of(record.data).items()
            self._count(record, {MEANINGS.get(name, name): n for name, n in counts})
        elif record.type == self._layouts["RECORD_CLOCK"]:
            now = (record.time, record.detail)
            (time, idle), self._clock = self._clock or now, now
            for span in self._open:
                span.time += record.time - time
                span.idle += record.detail - idle
        elif record.type == self._layouts["RECORD_NOTE"]:
            self._take_note(record)

    def _count(self, record: Record, counts: dict[str, int]) -> None:
        party = self._directory.party(record.vpe, record.pe)
        for span in self._open:
            span.total.update(counts)
            span.pes[record.pe].update(counts)
            if party.id or party is self._directory.kernel:
                self._entry(span, party).update(counts)

    def _take_note(self, note: Record) -> None:
        name = text_of(note.data)
        if note.detail == self._layouts["NOTE_FAULT"]:
            self._count(note, {"exceptions": 1})
        elif note.detail == self._layouts["NOTE_REGION_BEGIN"]:
            self._enter(name)
        elif note.detail == self._layouts["NOTE_REGION_END"]:
            self._leave(self._regions.get(name))

    def _enter(self, name: str) -> None:
        region = self._regions.get(name)
        if not region and len(self._regions) == MOST_REGIONS:
            self._omissions.add(f"leaves out the regions after {MOST_REGIONS:,} names")
        elif region not in self._open and len(self._open) > MOST_OPEN_REGIONS:
            self._omissions.add(
                f"leaves out the regions begun while {MOST_OPEN_REGIONS} were open"
            )
        else:
            region = self._regions.setdefault(name, region or Span())
            region.entries += 1
            region.depth += 1
            self._open.add(region)

    def _leave(self, region: Span | None) -> None:
        if region and region.depth:
            region.depth -= 1
            if not region.depth:
                self._open.remove(region)

    def _counters(self, counts: Counter[str]) -> dict[str, int | None]:
        result: dict[str, int | None] = {name: counts[name] for name in COUNTERS}
        return result if self._seeded else result | {"instructions": None}

    def _describe(self, span: Span) -> dict[str, Any]:
        return {
            "time_ns": span.time,
            "idle_ns": span.idle if self._seeded else None,
            "total": self._counters(span.total),
            "pes": [
                pe | self._counters(span.pes[pe["pe"]]) for pe in self._directory.pes
            ],
            "vpes": [
                {"id": number, "name": name} | self._counters(counts)
                for (number, name), counts in sorted(span.vpes.items())
            ],
        }

    def result(self) -> dict[str, Any]:
        for omission in sorted(self._omissions):
            say(f"{spelled('stats')} {omission}")
        regions = {
            name: {"entries": span.entries, "ended": not span.depth}
            | self._describe(span)
            for name, span in self._regions.items()
        }
        return {"run": self._describe(self._run), "regions": regions}
