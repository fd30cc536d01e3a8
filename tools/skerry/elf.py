# SPDX-License-Identifier: GPL-2.0-or-later
"""Tells an ELF file from any other, without the cost of importing pyelftools."""

from pathlib import Path

MAGIC = b"\x7fELF"


def is_elf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC
