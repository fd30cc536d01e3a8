# SPDX-License-Identifier: GPL-2.0-or-later
"""What a stream through accelerators costs the host, in time and in memory."""

import contextlib
import hashlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from .chains import random_bytes, rot13
from .kinds import Pair
from .probes import peak_memory, seconds_per_unit, skerry_run

FILE_SIZE = 16 << 20
COPIES_IN_A_LONG_STREAM = 64


@contextlib.contextmanager
def _data_file(data: bytes) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="skerry-") as scratch:
        file = Path(scratch, "data")
        file.write_bytes(data)
        yield file


def hashing_time(command: str, size: int = FILE_SIZE) -> float:
    """Seconds for each byte, from before the command's start until its end."""
    line = f"echo start; {command} <data && echo stop {size}"
    data = random_bytes(size)
    digest = hashlib.sha256(data).hexdigest()
    with _data_file(data) as file:
        return seconds_per_unit(skerry_run(line, file), digest.encode())


def streaming_memory(copies: int, size: int = FILE_SIZE) -> float:
    """QEMU's peak, with copies of a file going through a pipe and a link."""
    line = f"cat{' data' * copies} | /accel/rot13 | /accel/sha256; echo stop; head -n 1"
    data = random_bytes(size)
    rotated, digest = rot13(data), hashlib.sha256()
    for _ in range(copies):
        digest.update(rotated)
    with _data_file(data) as file:
        return peak_memory(skerry_run(line, file), digest.hexdigest().encode())


def stream_pairs() -> list[Pair]:
    return [
        Pair(
            "accel sha256",
            "MiB/s",
            partial(hashing_time, "/accel/sha256"),
            partial(hashing_time, "sha256sum"),
            "sha256sum",
            factor=2,
        ),
        Pair(
            "accel memory",
            "MiB",
            partial(streaming_memory, COPIES_IN_A_LONG_STREAM),
            partial(streaming_memory, 1),
            "a short stream",
            margin=2,
        ),
    ]
