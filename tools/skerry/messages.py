# SPDX-License-Identifier: GPL-2.0-or-later
"""Speaks to the user: on standard error, or into the results of a `Machine`."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path


class _Audience(threading.local):
    """Where a thread's messages go, if not to standard error"""

    messages: list[str] | None = None


_audience = _Audience()


@contextlib.contextmanager
def messages_to(messages: list[str] | None) -> Iterator[None]:
    """Collect what `say` and `report` would write, also in `start_thread`'s threads."""
    before, _audience.messages = _audience.messages, messages
    try:
        yield
    finally:
        _audience.messages = before


def start_thread(work: Callable[[], object]) -> threading.Thread:
    messages = _audience.messages

    def begin() -> None:
        _audience.messages = messages
        work()

    thread = threading.Thread(target=begin, daemon=True)
    thread.start()
    return thread


def say(message: str) -> None:
    if _audience.messages is not None:
        _audience.messages.append(message)
        return
    # The terminal may be gone, and the work must still be finished.
    with contextlib.suppress(OSError):
        os.write(2, os.fsencode(f"skerry: {message}\n"))


def report(lines: Sequence[str]) -> None:
    """Say the first line, and indent the others. The terminal may be a raw one."""
    import termios

    if lines and _audience.messages is not None:
        say("\n  ".join(lines))
        return
    end = "\n"
    with contextlib.suppress(termios.error):
        translating = termios.OPOST | termios.ONLCR
        end = end if termios.tcgetattr(2)[1] & translating == translating else "\r\n"
    text = f"skerry: {f'{end}  '.join(lines)}{end}" if lines else ""
    # A guest's names need not fit the host's locale.
    data = text.encode(sys.getfilesystemencoding(), "backslashreplace")
    with contextlib.suppress(OSError):
        while data:
            data = data[os.write(2, data) :]


def print_lines(lines: Iterable[str | Path]) -> None:
    """A command's answer, on standard output. File names keep their bytes."""
    with open(1, "wb", closefd=False) as output:
        output.writelines(os.fsencode(line) + b"\n" for line in lines)
