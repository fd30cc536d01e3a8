# SPDX-License-Identifier: GPL-2.0-or-later
"""How the launcher fails, and the exit statuses that it keeps for itself."""

EXIT_TIMEOUT = 124
EXIT_FAILURE = 125


class SkerryError(Exception):
    """Ends the command with `skerry: MESSAGE` and EXIT_FAILURE."""


def explain(error: OSError) -> str:
    file = error.filename2 or error.filename
    return f"{file}: {error.strerror}" if file else str(error)
