# SPDX-License-Identifier: GPL-2.0-or-later
"""The user's files for --trace and --stats."""

import contextlib
import os
import stat
from argparse import Namespace

from ..errors import SkerryError
from ..steps import say


class Output:
    """Opening it changes nothing yet. A failure to write is told at the end."""

    def __init__(self, option: str, path: str) -> None:
        self.path = path
        self._title = f"{option} {path}"
        self._failure: OSError | None = None
        try:
            self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_NOCTTY, 0o666)
        except OSError as error:
            raise SkerryError(f"{self._title}: {error.strerror}") from None
        self._file = os.fdopen(self._fd, "w", encoding="utf-8")

    def _is_regular(self) -> bool:
        return stat.S_ISREG(os.fstat(self._fd).st_mode)

    def require_apart_from(self, option: str, path: str | None) -> None:
        if path is None or not os.path.exists(path) or not self._is_regular():
            return
        if os.path.samefile(self.path, path):
            raise SkerryError(f"{self._title}: is also the file of {option}")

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


def open_outputs(options: Namespace) -> tuple[Output | None, Output | None]:
    """For the trace and the statistics. Neither is emptied unless both will do."""
    with contextlib.ExitStack() as opened:
        outputs = []
        for option, path in (("--trace", options.trace), ("--stats", options.stats)):
            output = None if path is None else Output(option, path)
            outputs.append(output)
            if output:
                opened.callback(output.close)
                output.require_apart_from("--disk", options.disk)
        trace, stats = outputs
        if stats:
            stats.require_apart_from("--trace", options.trace)
        opened.pop_all()
    for output in filter(None, outputs):
        output.empty()
    return trace, stats
