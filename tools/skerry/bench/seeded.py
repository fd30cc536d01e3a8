# SPDX-License-Identifier: GPL-2.0-or-later
"""How a benchmark that counts runs the machine: with seed 0, and so exactly."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Unpack

from ..machine import Machine
from ..options import Options
from ..result import Result
from .probes import UNTIMED_LIMIT

Settings = dict[str, str | int]  # of the board


def run(
    line: str,
    *programs: Path,
    files: Mapping[str, bytes] | None = None,
    manifest_lines: Sequence[str] = (),
    **options: Unpack[Options],
) -> Result:
    """Boot, run a shell line that must succeed, and power off.

    `programs` and `files` are in /home from the start, so that no server has worked
    on them. `manifest_lines` extend the default manifest.
    """
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        added = [*programs]
        for name, content in (files or {}).items():
            added.append(Path(scratch, name))
            added[-1].write_bytes(content)
        if manifest_lines:
            options["manifest"] = manifest = Path(scratch, "manifest.toml")
            manifest.write_text("\n".join(['extends = "default"', *manifest_lines]))
        options.update({"add": added, "seed": 0, "timeout": UNTIMED_LIMIT})
        with Machine(**options) as machine:
            return machine.run(line).check()


def figures(result: Result) -> dict[str, int]:
    """What a program has printed as lines of NAME NUMBER."""
    return {name: int(n) for name, n in map(str.split, result.text.splitlines())}
