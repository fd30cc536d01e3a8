# SPDX-License-Identifier: GPL-2.0-or-later
"""Inputs, expected results and timings for programs that filter a stream."""

import hashlib
import random
import re
import shlex
import string
from pathlib import Path

from support.commands import Run

LETTERS = string.ascii_letters.encode()
ROTATED = b"nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM"
ROT13 = bytes.maketrans(LETTERS, ROTATED)
SLICES = ["10us", "37us", "200us"]


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest() + "\n"


def noise(tmp_path: Path, name: str, size: int) -> bytes:
    data = random.Random(name).randbytes(size)
    (tmp_path / name).write_bytes(data)
    return data


def timing_of(seed: int | None) -> list[str]:
    if seed is None:
        return []
    return [f"--seed={seed}", f"--set=kernel.slice={SLICES[seed % len(SLICES)]}"]


def outcomes(run: Run, lines: list[str], *options: str) -> list[tuple[str, int]]:
    """All that each line prints, errors included, and its status."""
    script = "; ".join(f'{line}; echo "<$?>"' for line in lines)
    result = run(f"shell -c {shlex.quote(script)} 2>&1", *options)
    found = re.findall(r"(.*?)<(\d+)>\n", result.check(), re.DOTALL)
    return [(text, int(status)) for text, status in found]
