# SPDX-License-Identifier: GPL-2.0-or-later
"""The user's files for --trace and --stats."""

import contextlib
import errno
import io
import os
import select
import stat
import time
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import SkerryError, spelled
from ..messages import say
from ..options import Options
from ..paths import HostPath

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

OPEN_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_NOCTTY

# Seconds that a reader may stand still once the time is up. The guest may be
# waiting for it, and needs the rest of its grace to save its files.
READER_PATIENCE = 2


class _TimedFile(io.FileIO):
    """Waits for the reader of a pipe or a terminal no longer than the run may last."""

    def __init__(self, path: str, timeout: float) -> None:
        self._deadline = time.monotonic() + timeout
        self._is_stalled = False
        super().__init__(self._open(path), "w")

    def _open(self, path: str) -> int:
        while True:
            try:
                return os.open(path, OPEN_FLAGS | os.O_NONBLOCK, 0o666)
            except OSError as error:
                if error.errno != errno.ENXIO or not Path(path).is_fifo():
                    raise
            if time.monotonic() > self._deadline:
                raise OSError(errno.ENXIO, "no reader came before the timeout")
            time.sleep(0.02)

    def write(self, data: "ReadableBuffer") -> int:
        room = select.poll()
        room.register(self, select.POLLOUT)
        end = max(self._deadline, time.monotonic() + READER_PATIENCE)
        while not self._is_stalled:
            with contextlib.suppress(BlockingIOError):
                return os.write(self.fileno(), data)
            self._is_stalled = not room.poll(1000) and time.monotonic() > end
        raise OSError(errno.ETIMEDOUT, "cut short: its reader stalled past the timeout")


class Output:
    """Opening it changes nothing yet. A failure to write is told at the end."""

    def __init__(self, keyword: str, path: HostPath, timeout: float | None) -> None:
        self.path = os.fspath(path)
        self._title = f"{spelled(keyword)} {path}"
        self._failure: OSError | None = None
        try:
            file = (
                io.FileIO(os.open(path, OPEN_FLAGS, 0o666), "w")
                if timeout is None
                else _TimedFile(self.path, timeout)
            )
        except OSError as error:
            raise SkerryError(f"{self._title}: {error.strerror}") from None
        self._fd = file.fileno()
        self._file = io.TextIOWrapper(
            io.BufferedWriter(file), encoding="utf-8", line_buffering=file.isatty()
        )

    def _is_regular(self) -> bool:
        return stat.S_ISREG(os.fstat(self._fd).st_mode)

    def require_apart_from(self, keyword: str, path: HostPath | None) -> None:
        if path is None or not os.path.exists(path) or not self._is_regular():
            return
        if os.path.samefile(self.path, path):
            raise SkerryError(f"{self._title}: is also the file of {spelled(keyword)}")

    def empty(self) -> None:
        if self._is_regular():
            self._file.truncate(0)

    def write(self, text: str) -> None:
        if not self._failure:
            try:
                self._file.write(text)
            except OSError as error:
                self._failure = error

    def close(self) -> bool:
        """Tell whether all was written."""
        try:
            self._file.close()
        except OSError as error:
            self._failure = self._failure or error
        if self._failure:
            say(f"{self._title}: {self._failure.strerror}")
        return not self._failure


def open_outputs(options: Options) -> tuple[Output | None, Output | None]:
    """For the trace and the statistics. Neither is emptied unless both will do."""
    with contextlib.ExitStack() as opened:
        outputs = []
        for name in ("trace", "stats"):
            path = options[name]
            output = None if path is None else Output(name, path, options["timeout"])
            outputs.append(output)
            if output:
                opened.callback(output.close)
                for other in ("disk", "kernel", "resume"):
                    output.require_apart_from(other, options[other])
        trace, stats = outputs
        if stats:
            stats.require_apart_from("trace", options["trace"])
        opened.pop_all()
    for output in filter(None, outputs):
        output.empty()
    return trace, stats
