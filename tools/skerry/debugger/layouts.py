# SPDX-License-Identifier: GPL-2.0-or-later
"""Reads the guest's bytes as C values, by the layouts that the build has written.

An integer is an int, an array of char a str, any other array a list, and a
struct or union a Struct. A pointer to a struct is that Struct, or None.
"""

import json
import math
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from .probe import AccessError

Reader = Callable[[int, int], bytes]
Type = dict[str, Any]

# A list of the guest's that is longer is taken for a damaged one.
LONGEST_LIST = 1 << 18


class Layouts:
    """`servers` has the layouts of each standard server whose state is read."""

    def __init__(self, source: Path | dict[str, Any]) -> None:
        content = (
            source if isinstance(source, dict) else json.loads(source.read_bytes())
        )
        self.servers = {
            name: Layouts(each) for name, each in content.get("servers", {}).items()
        }
        self._layer = content.get("posix_layer")
        self.build_id = content.get("build_id")  # a server's program's
        # What keeps the debugger from finding the VPEs of a user's own kernel
        self.kernel_lacks: str | None = content.get("kernel_lacks")
        self._linux_calls: dict[str, str] = content.get("linux_calls", {})
        self._types: dict[str, Type] = content["types"]
        self._names: dict[str, int] = content["names"]
        self._symbols: dict[str, dict[str, list[int]]] = content["symbols"]
        self._constants: dict[str, int] = {
            name.removeprefix("MACRO_"): value
            for each in self._types.values()
            for name, value in each.get("values", {}).items()
        }

    @cached_property
    def posix_layer(self) -> "Layouts":
        """The layouts of the POSIX layer's records of its threads."""
        return Layouts(self._layer or {})

    def __getitem__(self, name: str) -> int:
        """An enumerator, or a macro that tools/layout_types.c keeps."""
        return self._constants[name]

    def type(self, key: str | int) -> Type:
        """By the name of a typedef or variable, or as another type refers to it."""
        return self._types[str(self._names[key] if isinstance(key, str) else key)]

    def enumerators(self, name: str) -> dict[int, str]:
        return {value: word for word, value in self.type(name)["values"].items()}

    def linux_call(self, number: int) -> str:
        """Its name in the host's headers, or else its number."""
        return self._linux_calls.get(str(number), str(number))

    def size(self, key: str | int) -> int:
        kind = self.type(key)
        if kind["kind"] == "array":
            return int(math.prod(kind["counts"]) * self.size(kind["of"]))
        return int(kind["size"])

    def offset(self, name: str, member: str) -> int:
        """Of a member, or of one within it, like "turn.in_queue"."""
        total, kind = 0, self.type(name)
        for part in member.split("."):
            offset, key = kind["fields"][part]
            total, kind = total + offset, self.type(key)
        return total

    def symbol(self, image: str, name: str) -> range:
        """Where a function or variable of the "kernel" or the "helper" is."""
        address, size = self._symbols[image][name]
        return range(address, address + size)

    def value(self, key: str | int, read: Reader, address: int) -> Any:
        return self._decode(self.type(key), read, address)

    def unpack(self, name: str, data: bytes) -> Any:
        """A value from bytes at hand. What they lack reads as zeros."""
        return self.value(name, lambda at, n: data[at : at + n].ljust(n, b"\0"), 0)

    def _decode(self, kind: Type, read: Reader, address: int) -> Any:
        if kind["kind"] == "struct":
            return Struct(self, kind, read, address)
        if kind["kind"] == "array":
            return self._decode_array(kind, read, address)
        signed = kind.get("signed", False)
        number = int.from_bytes(read(address, kind["size"]), "little", signed=signed)
        if kind.get("to") and self.type(kind["to"])["kind"] == "struct":
            return self.value(kind["to"], read, number) if number else None
        return number

    def _decode_array(self, kind: Type, read: Reader, address: int) -> Any:
        count, *inner = kind["counts"]
        step = math.prod(inner) * self.size(kind["of"])
        item = {**kind, "counts": inner} if inner else self.type(kind["of"])
        if item["kind"] == "char":
            text = read(address, count).partition(b"\0")[0]
            return text.decode(errors="backslashreplace")
        return [self._decode(item, read, address + i * step) for i in range(count)]


class Struct:
    """Its members are attributes, and are read when they are asked for."""

    def __init__(
        self, layouts: Layouts, kind: Type, read: Reader, address: int
    ) -> None:
        self._layouts, self._kind, self._read, self._address = (
            layouts,
            kind,
            read,
            address,
        )

    def __getattr__(self, name: str) -> Any:
        if name not in self._kind["fields"]:
            raise AttributeError(f'a structure lacks the member "{name}"')
        offset, key = self._kind["fields"][name]
        return self._layouts.value(key, self._read, self._address + offset)

    def __int__(self) -> int:
        """Its address. (A method by any plain name might hide a member.)"""
        return self._address

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Struct) and int(self) == int(other)

    def __hash__(self) -> int:
        return self._address

    def __dir__(self) -> list[str]:
        return list(self._kind["fields"])


def container_of(part: Struct, name: str, member: str) -> Any:
    address = int(part) - part._layouts.offset(name, member)
    return part._layouts.value(name, part._read, address)


def elements(head: Struct, name: str, member: str) -> Iterator[Any]:
    """Walk a List of util/list.h, whose links are `member` of the type `name`."""
    link = head.first
    for _ in range(LONGEST_LIST):
        if link is None:
            return
        yield container_of(link, name, member)
        link = link.next
    raise AccessError(f"a list of {name} does not end")
