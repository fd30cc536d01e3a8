# SPDX-License-Identifier: GPL-2.0-or-later
"""A running machine as a Python object: the centre of docs/python.md."""

import os
import posixpath
import stat
import warnings
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Self, Unpack

from .errors import SkerryError, os_errors_explained
from .options import (
    Options,
    checked,
    checked_options,
    checked_seconds,
    checked_text,
)
from .paths import HostPath
from .result import Result
from .running.remote import Operation
from .running.session import Session
from .running.volumes import guest_path, parse_add

MAX_LINE = 256 << 10  # the shell's COMMAND_LIMIT
MAX_PATH = 4095


def _bytes(data: bytes | str) -> bytes:
    return data.encode() if isinstance(data, str) else memoryview(data).tobytes()


def _line(line: str) -> str:
    if len(os.fsencode(text := checked_text(line))) > MAX_LINE:
        raise ValueError(f"it can have at most {MAX_LINE >> 10} KiB")
    return text


def _path(path: str) -> str:
    if not 0 < len(os.fsencode(text := checked_text(path))) <= MAX_PATH:
        raise ValueError(f"it must have 1 to {MAX_PATH} bytes")
    return guest_path(text)


def _permissions(mode: int) -> int:
    if not isinstance(mode, int) or not 0 <= mode <= 0o7777:
        raise ValueError(f"{mode!r} is not a mode like 0o644")
    return mode


def _tree(host: Path, guest: str, mode: int) -> Iterator[tuple[str, int, bytes]]:
    """The path, mode and data of what is to be stored, directories first."""
    if stat.S_ISDIR(mode):
        yield guest, mode, b""
        for entry in sorted(host.iterdir()):
            yield from _tree(entry, f"{guest}/{entry.name}", entry.lstat().st_mode)
    elif stat.S_ISLNK(mode):
        yield guest, mode, os.fsencode(os.readlink(host))
    elif stat.S_ISREG(mode):
        yield guest, mode, host.read_bytes()
    else:
        warnings.warn(f"{host}: left out, since it is no regular file", stacklevel=1)


class Machine:
    """Boots a machine, which runs until `close` or the end of a `with`.

    The keywords are the options of `skerry run`, but `timeout` holds for each call.
    Paths in the machine start at /home. Calls from several threads take turns.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        with os_errors_explained():
            self._session = Session(checked_options(options))
        # For one that is forgotten, at its collection or at Python's exit
        weakref.finalize(self, self._session.abandon)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _type: object, error: BaseException | None, _at: object) -> None:
        try:
            self.close()
        except SkerryError as later:
            if error is None:
                raise
            error.add_note(f"And then, in closing the machine: {later}")

    def run(
        self, line: str, input: bytes | str = b"", *, timeout: float | None = None
    ) -> Result:
        """Run a line in the shell, which keeps its directory, variables and jobs."""
        if timeout is not None:
            checked("timeout", checked_seconds, timeout)
        line, data = checked("line", _line, line), checked("input", _bytes, input)
        return self._session.run(line, data, timeout)

    def add(self, host: HostPath, guest: str | None = None) -> None:
        """Copy a file or tree in, with its modes. `guest` defaults to its name."""
        if guest is not None:
            checked("guest", _path, guest)
        with os_errors_explained():
            copy = parse_add((checked("host", checked_text, host), guest))[0]
            source = Path(copy.host).absolute()
            try:
                self._store(source, copy.guest)
            except SkerryError as error:
                if source.is_dir() or str(error) != f"{copy.guest}: is a directory":
                    raise
                self._store(source, posixpath.join(copy.guest, source.name))
        self._session.learn_programs(source)

    def _store(self, source: Path, guest: str) -> None:
        for path, mode, data in _tree(source, guest, source.stat().st_mode):
            self._session.transfer(Operation.STORE, path, data, mode)

    def write(self, path: str, data: bytes | str, *, mode: int = 0o644) -> None:
        """Make or replace a file, and any directories that it lacks."""
        self._session.transfer(
            Operation.STORE,
            checked("path", _path, path),
            checked("data", _bytes, data),
            stat.S_IFREG | checked("mode", _permissions, mode),
        )

    def read(self, path: str) -> bytes:
        """The contents of a file."""
        return self._session.transfer(Operation.FETCH, checked("path", _path, path))

    def close(self) -> None:
        """Power off, which saves `disk` and writes `get`, `trace` and `stats`."""
        self._session.close()
