# SPDX-License-Identifier: GPL-2.0-or-later
"""Types at the shell's prompt, on a `terminal` of conftest.py."""

from conftest import Terminal

CTRL_A, CTRL_C, CTRL_D = "\x01", "\x03", "\x04"
QUIT_KEY = "\x1c"


def enter(session: Terminal, keys: str) -> list[str]:
    """Type a line, and return the lines that appear before the next prompt."""
    session.send(keys + "\r")
    session.expect("\n")
    return [row.rpartition("\r")[2] for row in session.expect().split("\r\n")[:-1]]


def begin(session: Terminal, line: str, sign: str = "waiting") -> None:
    session.send(line + "\r")
    session.expect(f"{sign}\r\n")


def commands(session: Terminal) -> list[str]:
    """The names of what runs, from the shell on and without the `ps` itself."""
    names = [row.split()[4] for row in enter(session, "ps")]
    return names[names.index("shell") + 1 : -1]
