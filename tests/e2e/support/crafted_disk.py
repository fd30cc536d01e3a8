# SPDX-License-Identifier: GPL-2.0-or-later
"""Disk files that no file server would write, with a right checksum and hashes.

This follows docs/disk-format.md, for a volume whose tree is a single leaf.
"""

import struct
from pathlib import Path

BLOCK = 4096
WORD = (1 << 64) - 1
ROOT_INODE = 1
KIND_ENTRY = 1
TYPE_DIRECTORY = 4

# Offsets of an inode's fields, with their formats
FIELDS = {"mode": (0, "<I"), "links": (4, "<I"), "size": (16, "<Q")}
FIELDS["parent"] = (32, "<Q")


def _mix(state: int, word: int) -> int:
    product = (state ^ word) * 0x9E3779B97F4A7C15 & WORD
    return (product << 29 | product >> 35) & WORD


def _checksum(content: bytes) -> int:
    total = 0
    for number in range(len(content) // BLOCK):
        lanes = [0] * 4
        for index, word in enumerate(
            struct.unpack_from("<512Q", content, number * BLOCK)
        ):
            lanes[index % 4] = _mix(lanes[index % 4], word)
        state = 0
        for lane in lanes:
            state = _mix(state, lane)
        total += (2 * number + 1) * state
    return total & WORD


def _name_position(name: bytes) -> int:
    state = 0xCBF29CE484222325
    for byte in name:
        state = (state ^ byte) * 0x100000001B3 & WORD
    return KIND_ENTRY << 56 | state >> 16 << 8


class CraftedDisk:
    """Names are unique in the whole volume, so that one stands for its entry."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._content = bytearray(path.read_bytes())
        self._leaf = struct.unpack_from("<Q", self._content, 48)[0] * BLOCK
        node = self._content[self._leaf : self._leaf + BLOCK]
        level, count = struct.unpack_from("<HH", node)
        assert level == 0
        self._items: dict[tuple[int, int], bytearray] = {}
        for offset, size in struct.iter_unpack("<HH", node[8 : 8 + 4 * count]):
            key = struct.unpack_from("<QQ", node, offset)
            self._items[key[0], key[1]] = node[offset + 16 : offset + 16 + size]

    def _key(self, name: bytes) -> tuple[int, int]:
        return next(key for key in self._items if key[1] == _name_position(name))

    def inode(self, name: bytes) -> int:
        return int.from_bytes(self._items[self._key(name)][:8], "little")

    def set(self, inode: int, field: str, value: int) -> None:
        offset, layout = FIELDS[field]
        struct.pack_into(layout, self._items[inode, 0], offset, value)

    def _count(self, inode: int, field: str, change: int) -> None:
        offset, layout = FIELDS[field]
        old = struct.unpack_from(layout, self._items[inode, 0], offset)[0]
        self.set(inode, field, old + change)

    def add(self, directory: int, name: bytes, inode: int) -> None:
        """An entry, which the directory's own counts then include."""
        kind = struct.unpack_from("<I", self._items[inode, 0])[0] >> 12
        position = _name_position(name)
        while (directory, position) in self._items:
            position += 1
        self._items[directory, position] = bytearray(
            struct.pack("<QB", inode, kind) + name
        )
        self._count(directory, "size", 1)
        self._count(directory, "links", kind == TYPE_DIRECTORY)

    def move(self, name: bytes, new_name: bytes, directory: int = ROOT_INODE) -> None:
        inode, key = self.inode(name), self._key(name)
        is_directory = self._items.pop(key)[8] == TYPE_DIRECTORY
        self._count(key[0], "size", -1)
        self._count(key[0], "links", -is_directory)
        self.add(directory, new_name, inode)
        if is_directory:
            self.set(inode, "parent", directory)

    def save(self) -> None:
        node, heap, count = bytearray(BLOCK), BLOCK, len(self._items)
        for index, (key, value) in enumerate(sorted(self._items.items())):
            item = struct.pack("<QQ", *key) + value
            heap -= -(-len(item) // 8) * 8
            node[heap : heap + len(item)] = item
            struct.pack_into("<HH", node, 8 + 4 * index, heap, len(value))
        struct.pack_into("<4H", node, 0, 0, count, heap, BLOCK - heap + 4 * count)
        self._content[self._leaf : self._leaf + BLOCK] = node
        struct.pack_into("<Q", self._content, 16, 0)
        struct.pack_into("<Q", self._content, 16, _checksum(bytes(self._content)))
        self._path.write_bytes(self._content)
