# SPDX-License-Identifier: GPL-2.0-or-later
"""An ELF file's sections and symbols, without pyelftools: for GDB's own Python too."""

import struct
from collections.abc import Collection
from pathlib import Path

# Of an ELF64 file: where its section headers are, and what one of them says
_FILE_HEADER = struct.Struct("<40xQ10xHHH")
_SECTION_HEADER = struct.Struct("<I20xQQ")
_SYMBOL = struct.Struct("<I4xQ8x")  # st_name, st_value

# What reading a damaged file raises
DAMAGE = (OSError, ValueError, IndexError, OverflowError, struct.error)


def read_section(path: Path, wanted: bytes) -> bytes:
    """`wanted` ends with a zero byte. A section that is not there is empty."""
    with path.open("rb") as file:

        def read(offset: int, size: int) -> bytes:
            file.seek(offset)
            return file.read(min(size, path.stat().st_size))

        table, step, count, names = _FILE_HEADER.unpack(read(0, _FILE_HEADER.size))
        headers = [
            _SECTION_HEADER.unpack(read(table + i * step, _SECTION_HEADER.size))
            for i in range(count)
        ]
        strings = read(*headers[names][1:])
        return b"".join(
            read(offset, size)
            for name, offset, size in headers
            if strings.startswith(wanted, name)
        )


def addresses_of(path: Path, names: Collection[str]) -> dict[str, int]:
    """Of those symbols that it has. A file that is damaged has none."""
    wanted = {f"{name}\0".encode(): name for name in names}
    try:
        strings = read_section(path, b".strtab\0")
        symbols = _SYMBOL.iter_unpack(read_section(path, b".symtab\0"))
    except DAMAGE:
        return {}
    return {
        name: address
        for at, address in symbols
        for text, name in wanted.items()
        if strings.startswith(text, at)
    }
