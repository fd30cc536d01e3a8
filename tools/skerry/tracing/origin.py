# SPDX-License-Identifier: GPL-2.0-or-later
"""Where a result of --stats comes from: its build, board, seed and command."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import version
from ..building.build import Products
from ..description.config import name_of
from ..options import Options


def _text(argument: str) -> str:
    return os.fsencode(argument).decode(errors="backslashreplace")


def _digest(files: Iterable[Path]) -> str:
    whole = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            whole.update(hashlib.file_digest(file, "sha256").digest())
    return whole.hexdigest()


def describe(
    line: str | None, options: Options, products: Products, programs: Iterable[Path]
) -> dict[str, Any]:
    system = [products.path(name) for name in ("kernel", "helper", "posix_layer")]
    return {
        "build": {"commit": version.commit(), "sha256": _digest([*system, *programs])},
        "board": {
            "name": _text(name_of(options["board"])),
            "set": [_text(setting) for setting in options["settings"]],
            "cores": options["cores"],
        },
        "seed": options["seed"],
        "manifest": _text(name_of(options["manifest"])),
        "command": None if line is None else _text(line),
    }
