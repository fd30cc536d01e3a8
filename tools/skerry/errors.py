# SPDX-License-Identifier: GPL-2.0-or-later
"""How the launcher fails, and the exit statuses that it keeps for itself."""

import contextlib
from collections.abc import Iterator

EXIT_TIMEOUT = 124
EXIT_FAILURE = 125

# Whether this process is the command, and not a program that uses the Python API
_is_command = False
_ODD_FLAGS = {"line": "-c", "settings": "--set"}


class SkerryError(Exception):
    """Every failure that Skerry explains. The command says it, and ends with 125."""


class Signalled(BaseException):
    """Unwinds a command, so that its temporary files and children go."""

    def __init__(self, number: int) -> None:
        self.number = number


def spell_options_as_flags() -> None:
    global _is_command
    _is_command = True


def spelled(keyword: str) -> str:
    """An option as the user has typed it: its keyword in Python, or else its flag."""
    if not _is_command:
        return keyword
    return _ODD_FLAGS.get(keyword, "--" + keyword.replace("_", "-"))


def option_error(keyword: str, cause: object) -> SkerryError:
    return SkerryError(f"{spelled(keyword)}: {cause}")


def explain(error: OSError) -> str:
    file = error.filename2 or error.filename
    return f"{file}: {error.strerror}" if file else str(error)


@contextlib.contextmanager
def os_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkerryError(explain(error)) from error
