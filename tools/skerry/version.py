# SPDX-License-Identifier: GPL-2.0-or-later
"""Which Skerry this is."""

import contextlib
import subprocess

from .paths import IS_INSTALLED, PACKAGE, ROOT

# In an installation, the file that names the commit from which it was built
COMMIT_FILE = "COMMIT"


def number() -> str:
    return (ROOT / "VERSION").read_text().strip()


def commit() -> str | None:
    """None for a copy of the sources that is no checkout, or without Git."""
    if IS_INSTALLED:
        return (PACKAGE / COMMIT_FILE).read_text() or None
    command = ["git", "--no-optional-locks", "-C", str(ROOT)]
    if (ROOT / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            head, changes = (
                subprocess.check_output([*command, *words], stderr=subprocess.DEVNULL)
                for words in (["rev-parse", "HEAD"], ["status", "-s", "-uno"])
            )
            return head.decode().strip() + ("-dirty" if changes else "")
    return None


def title() -> str:
    source = commit()
    return f"skerry {number()}" + (f" (commit {source})" if source else "")


def describe() -> str:
    """What `skerry --version` prints."""
    notices = PACKAGE / "licences/README" if IS_INSTALLED else ROOT / "README.md"
    return (
        f"{title()}\n"
        "Free software under GPL-2.0-or-later, with no warranty. For the licences and\n"
        f"the sources of all its parts, see {notices}"
    )
