# SPDX-License-Identifier: GPL-2.0-or-later
"""The process or thread that reads QEMU's records, and writes the user's files.

It takes no signal, and ends at the end of the records. So the files are whole
however QEMU or the launcher ends.
"""

import gc
import json
import os
import signal
import threading
from pathlib import Path
from queue import SimpleQueue
from typing import Any, BinaryIO, NoReturn

from ..building.build import Products
from ..debugger.layouts import Layouts
from ..errors import EXIT_FAILURE, spelled
from ..messages import say, start_thread
from ..options import Options
from . import origin
from .lines import Lines
from .output import open_outputs
from .records import read_records
from .stats import Stats
from .trace import Programs, Trace
from .vpes import Directory

KINDS_OF_MESSAGES = {"message", "syscall", "fault"}


class Recorder:
    """Start it in one of its two ways before QEMU."""

    def __init__(
        self,
        line: str | None,
        options: Options,
        products: Products,
        executables: list[tuple[str, Path]],
        earlier_vpes: list[tuple[int, int, str, tuple[int, int] | None]],
        scratch: Path,
        counts_lines: bool,
    ) -> None:
        self._counts_lines = counts_lines
        self._lines: SimpleQueue[dict[str, Any] | None] = SimpleQueue()
        self._line, self._options, self._products = line, options, products
        self._executables, self._earlier_vpes = executables, earlier_vpes
        self._trace_file, self._stats_file = open_outputs(options)

        # A named pipe reaches QEMU whatever starts it, a debugger included.
        self.pipe = scratch / "records"
        os.mkfifo(self.pipe, 0o600)
        self._reader = os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK)
        self._keeper = os.open(self.pipe, os.O_WRONLY)
        os.set_blocking(self._reader, True)
        self._thread: threading.Thread | None = None
        self._is_finished = self._is_complete = False

    def start_process(self) -> None:
        """It outlasts a launcher that is killed. There must be no thread yet."""
        self._child = os.fork()
        if self._child == 0:
            self._run_child()
        os.close(self._reader)
        self._close_outputs()

    def start_thread(self) -> None:
        self._thread = start_thread(self._record)

    def _close_outputs(self) -> bool:
        outputs = filter(None, (self._trace_file, self._stats_file))
        return not [output for output in outputs if not output.close()]

    def device_options(self) -> str:
        """What QEMU need not record, it does not."""
        kinds = set(self._options["trace_kind"])
        everything = self._trace_file and not kinds
        wanted = {
            "messages": everything or kinds & KINDS_OF_MESSAGES,
            "transfers": everything or "transfer" in kinds,
            "traps": everything or "trap" in kinds,
            "semaphores": everything or "semaphore" in kinds,
            "commands": "command" in kinds,
            "counts": self._stats_file or self._counts_lines,
        }
        return "".join(f",{name}=on" for name, is_on in wanted.items() if is_on)

    def next_line(self) -> dict[str, Any]:
        """Wait for the statistics of a line that has ended; empty if there are none."""
        if (stats := self._lines.get()) is None:
            self._lines.put(None)
        return stats or {}

    def finish(self) -> bool:
        """Wait for the files, once QEMU has ended. Tell whether they are whole."""
        if not self._is_finished:
            self._is_finished = True
            os.close(self._keeper)
            if self._thread:
                self._thread.join()
            else:
                self._is_complete = os.waitpid(self._child, 0)[1] == 0
        return self._is_complete

    def _run_child(self) -> NoReturn:
        try:
            for number in (
                signal.SIGHUP,
                signal.SIGINT,
                signal.SIGQUIT,
                signal.SIGTERM,
            ):
                signal.signal(number, signal.SIG_IGN)
            os.close(self._keeper)
            gc.enable()  # which the launcher does without
            self._record()
        finally:
            os._exit(0 if self._is_complete else EXIT_FAILURE)

    def _record(self) -> None:
        with open(self._reader, "rb") as stream:
            try:
                self._decode(stream)
                self._is_complete = self._close_outputs()
            except Exception as error:
                both = f"{spelled('trace')} and {spelled('stats')}"
                say(f"{both} end here: {type(error).__name__}: {error}")
                self._close_outputs()
            self._lines.put(None)
            while stream.read(1 << 16):  # The machine is not to wait for ever.
                pass

    def _decode(self, stream: BinaryIO) -> None:
        options, products = self._options, self._products
        layouts = Layouts(products.path("layouts"))
        directory = Directory(layouts)
        seeded = options["seed"] is not None
        trace = stats = None
        if self._trace_file:
            programs = Programs(layouts, self._executables)
            kernel = products.path("kernel")
            trace = Trace(
                options, self._trace_file, layouts, directory, kernel, programs
            )
        if self._stats_file:
            stats = Stats(layouts, directory, seeded)
            files = (path for _, path in self._executables)
            heading = origin.describe(self._line, options, products, files)

        consumers: list[Trace | Stats | Lines] = [
            each for each in (trace, stats) if each
        ]
        if self._counts_lines:
            consumers.append(Lines(layouts, directory, seeded, self._lines.put))
        for earlier in self._earlier_vpes:
            party = directory.add_vpe(*earlier)
            for consumer in consumers:
                consumer.add_vpe(party)
        pe, note = layouts["RECORD_PE"], layouts["RECORD_NOTE"]
        for record in read_records(stream, layouts):
            if record.type == pe:
                directory.add_pe(record)
            vpe = directory.take_note(record) if record.type == note else None
            for consumer in consumers:
                if vpe:
                    consumer.add_vpe(vpe)
                consumer.add(record)

        if trace:
            trace.finish()
        if stats and self._stats_file:
            self._stats_file.write(
                json.dumps(heading | stats.result(), indent=1) + "\n"
            )
