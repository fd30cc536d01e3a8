# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a result of --stats comes from: its build, board, seed and command."""

import contextlib
import hashlib
import os
import subprocess
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ..build import Products
from ..paths import ROOT


def _text(argument: str) -> str:
    return os.fsencode(argument).decode(errors="backslashreplace")


def _commit() -> str | None:
    """None for a copy of the sources that is no checkout, or without Git."""
    command = ["git", "--no-optional-locks", "-C", str(ROOT)]
    if (ROOT / ".git").exists():
        with contextlib.suppress(OSError, subprocess.CalledProcessError):
            commit, changes = (
                subprocess.check_output([*command, *words], stderr=subprocess.DEVNULL)
                for words in (["rev-parse", "HEAD"], ["status", "-s", "-uno"])
            )
            return commit.decode().strip() + ("-dirty" if changes else "")
    return None


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def describe(
    options: Namespace, products: Products, programs: Iterable[Path]
) -> dict[str, Any]:
    system = [products.path(name) for name in ("kernel", "helper", "posix_layer")]
    return {
        "build": {"commit": _commit(), "sha256": _digest([*system, *programs])},
        "board": {
            "name": _text(options.board),
            "set": [_text(setting) for setting in options.settings],
            "cores": options.cores,
        },
        "seed": options.seed,
        "manifest": _text(options.manifest),
        "command": None if options.line is None else _text(options.line),
    }
