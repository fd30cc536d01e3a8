# SPDX-License-Identifier: GPL-2.0-or-later
"""A trace as one line for each event."""

from collections.abc import Callable

from .events import Event
from .vpes import quoted


class TextWriter:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write = write

    def add(self, event: Event) -> None:
        seconds, nanoseconds = divmod(event.time, 10**9)
        place = "-" if event.pe is None else f"pe{event.pe}"
        parties = event.who.label
        if event.peer:
            parties += f" -> {event.peer.label}"
        details = "".join(
            f" {key}={quoted(value) if isinstance(value, str) else value}"
            for key, value in event.details.items()
        )
        self._write(
            f"{seconds}.{nanoseconds:09} {place:5} {event.kind:8} "
            f"{parties}: {event.name}{details}\n"
        )

    def finish(self, time: int) -> None:
        """Each line stands by itself."""
