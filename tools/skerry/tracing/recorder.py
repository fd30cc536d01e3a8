# SPDX-License-Identifier: GPL-2.0-or-later
"""The process that reads QEMU's records, and writes the user's files.

It takes no signal, and ends at the end of the records. So the files are whole
however QEMU or the launcher ends.
"""

import gc
import json
import os
import signal
from argparse import Namespace
from pathlib import Path
from typing import BinaryIO, NoReturn

from ..build import Products
from ..debugger.layouts import Layouts
from ..errors import EXIT_FAILURE
from ..steps import say
from . import origin
from .output import open_outputs
from .records import read_records
from .stats import Stats
from .trace import Programs, Trace
from .vpes import Directory

KINDS_OF_MESSAGES = {"message", "syscall", "fault"}


class Recorder:
    """Make it before any thread, since it forks."""

    def __init__(
        self,
        options: Namespace,
        products: Products,
        executables: list[tuple[str, Path]],
        scratch: Path,
    ) -> None:
        self._options, self._products = options, products
        self._executables = executables
        self._trace_file, self._stats_file = open_outputs(options)

        # A named pipe reaches QEMU whatever starts it, a debugger included.
        self.pipe = scratch / "records"
        os.mkfifo(self.pipe, 0o600)
        reader = os.open(self.pipe, os.O_RDONLY | os.O_NONBLOCK)
        self._keeper = os.open(self.pipe, os.O_WRONLY)
        os.set_blocking(reader, True)
        self._is_complete: bool | None = None
        self._child = os.fork()
        if self._child == 0:
            self._run_child(reader)
        os.close(reader)
        for output in filter(None, (self._trace_file, self._stats_file)):
            output.close()

    def device_options(self) -> str:
        """What QEMU need not record, it does not."""
        kinds = set(self._options.trace_kind)
        everything = self._trace_file and not kinds
        wanted = {
            "messages": everything or kinds & KINDS_OF_MESSAGES,
            "transfers": everything or "transfer" in kinds,
            "traps": everything or "trap" in kinds,
            "semaphores": everything or "semaphore" in kinds,
            "commands": "command" in kinds,
            "counts": self._stats_file,
        }
        return "".join(f",{name}=on" for name, is_on in wanted.items() if is_on)

    def finish(self) -> bool:
        """Wait for the files, once QEMU has ended. Tell whether they are whole."""
        if self._is_complete is None:
            os.close(self._keeper)
            self._is_complete = os.waitpid(self._child, 0)[1] == 0
        return self._is_complete

    def _run_child(self, reader: int) -> NoReturn:
        status = EXIT_FAILURE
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
            self._decode(os.fdopen(reader, "rb", closefd=False))
            outputs = filter(None, (self._trace_file, self._stats_file))
            failed = [output for output in outputs if not output.close()]
            status = EXIT_FAILURE if failed else 0
        except Exception as error:
            say(f"--trace and --stats end here: {type(error).__name__}: {error}")
            while os.read(reader, 1 << 16):  # The machine is not to wait for ever.
                pass
        finally:
            os._exit(status)

    def _decode(self, stream: BinaryIO) -> None:
        options, products = self._options, self._products
        layouts = Layouts(products.path("layouts"))
        directory = Directory(layouts)
        trace = stats = None
        if self._trace_file:
            programs = Programs(layouts, self._executables)
            kernel = products.path("kernel")
            trace = Trace(
                options, self._trace_file, layouts, directory, kernel, programs
            )
        if self._stats_file:
            stats = Stats(layouts, directory, options.seed is not None)
            files = (path for _, path in self._executables)
            heading = origin.describe(options, products, files)

        consumers: list[Trace | Stats] = [each for each in (trace, stats) if each]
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
