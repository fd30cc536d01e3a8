# SPDX-License-Identifier: GPL-2.0-or-later
"""Tells Ninja from which files a step has made its output."""

import os
from collections.abc import Iterable
from pathlib import Path


def write_depfile(depfile: Path, output: Path, inputs: Iterable[Path]) -> None:
    """The names are relative, since a depfile cannot hold all that a checkout's may."""
    names = sorted({os.path.relpath(path).replace(" ", "\\ ") for path in inputs})
    depfile.write_bytes(os.fsencode(f"{output}: {' '.join(names)}\n"))
