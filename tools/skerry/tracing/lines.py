# SPDX-License-Identifier: GPL-2.0-or-later
"""The statistics of each line that `shell --remote` runs, as if it were a run."""

from collections.abc import Callable
from typing import Any

from ..debugger.layouts import Layouts
from .records import Record, text_of
from .stats import Stats
from .vpes import Directory, Party

LINE_REGION = "(line)"  # as in userland/shell/remote.c


class Lines:
    def __init__(
        self,
        layouts: Layouts,
        directory: Directory,
        seeded: bool,
        deliver: Callable[[dict[str, Any]], None],
    ) -> None:
        self._layouts, self._directory, self._seeded = layouts, directory, seeded
        self._deliver = deliver
        self._clock = (0, 0)
        self._stats: Stats | None = None

    def add_vpe(self, vpe: Party) -> None:
        if self._stats:
            self._stats.add_vpe(vpe)

    def add(self, record: Record) -> None:
        layouts = self._layouts
        if record.type == layouts["RECORD_CLOCK"]:
            self._clock = (record.time, record.detail)
        if self._is_mark(record, "NOTE_REGION_BEGIN") and not self._stats:
            self._stats = Stats(layouts, self._directory, self._seeded, self._clock)
        elif self._is_mark(record, "NOTE_REGION_END") and self._stats:
            self._deliver(self._stats.result())
            self._stats = None
        elif self._stats:
            self._stats.add(record)

    def _is_mark(self, record: Record, kind: str) -> bool:
        return (
            record.type == self._layouts["RECORD_NOTE"]
            and record.detail == self._layouts[kind]
            and text_of(record.data) == LINE_REGION
        )
