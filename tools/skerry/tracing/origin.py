# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a result of --stats comes from: its build, board, seed and command."""

import hashlib
import os
from argparse import Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import version
from ..building.build import Products


def _text(argument: str) -> str:
    return os.fsencode(argument).decode(errors="backslashreplace")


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
        "build": {"commit": version.commit(), "sha256": _digest([*system, *programs])},
        "board": {
            "name": _text(options.board),
            "set": [_text(setting) for setting in options.settings],
            "cores": options.cores,
        },
        "seed": options.seed,
        "manifest": _text(options.manifest),
        "command": None if options.line is None else _text(options.line),
    }
