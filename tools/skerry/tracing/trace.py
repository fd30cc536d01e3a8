# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes the events that the user has asked for."""

import os
from functools import cached_property, lru_cache
from pathlib import Path

from ..debugger.guest.programs import Catalogue
from ..debugger.guest.protocols import Protocols
from ..debugger.layouts import Layouts
from ..errors import spelled
from ..messages import say
from ..options import Options
from .events import Event, Interpreter
from .output import Output
from .perfetto import PerfettoWriter
from .records import Record, text_of
from .text import TextWriter
from .vpes import Directory, Party


class Programs:
    """The host's files for what VPEs run."""

    def __init__(self, layouts: Layouts, files: list[tuple[str, Path]]) -> None:
        self._layouts, self._files = layouts, files
        self._find = lru_cache(maxsize=256)(self._search)

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue(self._layouts, self._files)

    def _search(self, name: str, identity: tuple[int, int]) -> Path | None:
        program = self._catalogue.find(name, identity)
        return program.path if program else None

    def run_by(self, vpe: Party) -> Path | None:
        return self._find(vpe.name, vpe.identity) if vpe.identity else None


class Trace:
    def __init__(
        self,
        options: Options,
        output: Output,
        layouts: Layouts,
        directory: Directory,
        kernel: Path,
        programs: Programs,
    ) -> None:
        self._interpreter = Interpreter(
            layouts, Protocols(kernel), directory, programs.run_by
        )
        self._kinds = set(options["trace_kind"])
        self._vpes = {text_of(os.fsencode(str(word))) for word in options["trace_vpe"]}
        self._unseen = self._vpes - {directory.kernel.name}
        self._time = 0
        self._writer = (
            PerfettoWriter(output.write, directory)
            if output.path.lower().endswith(".json")
            else TextWriter(output.write)
        )

    def add_vpe(self, vpe: Party) -> None:
        self._unseen -= {vpe.name, str(vpe.id)}

    def _is_chosen(self, party: Party | None) -> bool:
        if party is None:
            return False
        return party.name in self._vpes or (
            party.id > 0 and str(party.id) in self._vpes
        )

    def _is_wanted(self, event: Event) -> bool:
        if self._kinds and event.kind not in self._kinds:
            return False
        # A region is about the whole machine, whoever marks it.
        if not self._vpes or event.kind == "region":
            return True
        return self._is_chosen(event.who) or self._is_chosen(event.peer)

    def add(self, record: Record) -> None:
        self._time = record.time
        event = self._interpreter.event(record)
        if event and self._is_wanted(event):
            self._writer.add(event)

    def finish(self) -> None:
        self._writer.finish(self._time)
        for word in sorted(self._unseen):
            say(f'{spelled("trace_vpe")}: the run had no VPE "{word}"')
