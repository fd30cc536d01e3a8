# SPDX-License-Identifier: GPL-2.0-or-later
"""Inputs and expected results for programs that filter a stream."""

import hashlib
import random
import string
from pathlib import Path

LETTERS = string.ascii_letters.encode()
ROTATED = b"nopqrstuvwxyzabcdefghijklmNOPQRSTUVWXYZABCDEFGHIJKLM"
ROT13 = bytes.maketrans(LETTERS, ROTATED)


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest() + "\n"


def noise(tmp_path: Path, name: str, size: int) -> bytes:
    data = random.Random(name).randbytes(size)
    (tmp_path / name).write_bytes(data)
    return data
