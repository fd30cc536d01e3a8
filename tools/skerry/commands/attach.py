# SPDX-License-Identifier: GPL-2.0-or-later
"""Finds the machine that `skerry debug --attach` means, among the user's own."""

import contextlib
import os
import tempfile
from pathlib import Path

from ..errors import SkerryError
from ..running.attendant import SOCKET_FREE, SOCKET_TAKEN


def _running() -> dict[int, Path]:
    """The sockets by their launchers' ids. A killed launcher leaves one behind."""
    found = {}
    for directory in Path(tempfile.gettempdir()).glob("skerry-*"):
        with contextlib.suppress(OSError, ValueError):
            if directory.lstat().st_uid != os.getuid():
                continue
            for socket in directory.glob(f"{SOCKET_FREE}*"):
                launcher = int(socket.name.rpartition("-")[2])
                held = Path(f"/proc/{launcher}/fd").iterdir()
                if any(
                    os.path.realpath(each) == str(directory.resolve()) for each in held
                ):
                    found[launcher] = socket
    return found


def _describe(launcher: int) -> str:
    """Its command line. A program that uses the Python API keeps its own."""
    words = os.fsdecode(Path(f"/proc/{launcher}/cmdline").read_bytes()).split("\0")
    for at, word in enumerate(words):
        if os.path.basename(word) in ("__main__.py", "skerry"):
            words = ["skerry", *words[at + 1 :]]
            break
    return f"  {launcher}  {' '.join(words).strip()}"


def find_socket(launcher: int | None) -> Path:
    running = _running()
    if launcher is None and len(running) == 1:
        (launcher,) = running
    if launcher not in running:
        if not running:
            raise SkerryError("--attach: no machine of yours is running")
        cause = "say which" if launcher is None else f"{launcher} is none of these"
        lines = [_describe(each) for each in sorted(running)]
        raise SkerryError("\n".join([f"--attach: {cause}:", *lines]))
    if running[launcher].name.startswith(SOCKET_TAKEN):
        raise SkerryError(f"--attach: machine {launcher} has a GDB already")
    return running[launcher]
