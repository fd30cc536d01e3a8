# SPDX-License-Identifier: GPL-2.0-or-later
"""How the launcher fails, and the exit statuses that it keeps for itself."""

import contextlib
from collections.abc import Iterator

EXIT_TIMEOUT = 124
EXIT_FAILURE = 125


class SkerryError(Exception):
    """Every failure that Skerry explains. The command says it, and ends with 125."""


class Signalled(BaseException):
    """Unwinds a command, so that its temporary files and children go."""

    def __init__(self, number: int) -> None:
        self.number = number


def explain(error: OSError) -> str:
    file = error.filename2 or error.filename
    return f"{file}: {error.strerror}" if file else str(error)


@contextlib.contextmanager
def os_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkerryError(explain(error)) from error
