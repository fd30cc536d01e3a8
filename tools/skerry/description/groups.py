# SPDX-License-Identifier: GPL-2.0-or-later
"""A board's groups of PEs: their keys, and the QEMU device of each.

The limits are those of abi/ and qemu-hw/pe/group.c.
"""

import re
from pathlib import Path
from typing import NamedTuple

from ..paths import ROOT
from .config import Table, format_size

BOARDS = ROOT / "images/boards"

MIB = 1 << 20
PAGE_SIZE = 4096

MAX_PES = 255
MAX_USER_PES = MAX_PES - 2  # the kernel and the host port take one each
MIN_SCRATCHPAD = 5 * MIB
MAX_SCRATCHPAD = 1 << 30
MIN_ENDPOINTS, MAX_ENDPOINTS = 8, 64
MIN_HEADERS, MAX_HEADERS = 64, 4096
MIN_BANKS, MAX_BANKS = 2, 8
MAX_NAME_LENGTH = 23

MIN_STREAM_SCRATCHPAD, MAX_STREAM_SCRATCHPAD = 12 << 10, 16 * MIB
DEFAULT_STREAM_SCRATCHPAD = 136 << 10  # for blocks of 64 KiB

MIN_STACK_SCRATCHPAD, DEFAULT_STACK_SCRATCHPAD = 128 << 10, 256 << 10

# In nanoseconds
DEFAULT_COST, MAX_COST = 10**3, 10**7
MAX_LINK_DELAY = 10**4

X86_KINDS = ("spm", "paged")
KINDS = (*X86_KINDS, "stream", "request", "stack")
KINDS_WITH_PORTS = ("stream", "stack")
RESERVED_NAMES = ("kernel", "host-port")


def qemu_size(size: int) -> str:
    return format_size(size).replace(" ", "").removesuffix("iB")


def qemu_text(value: str | Path) -> str:
    """QEMU's options end at a comma that is not doubled."""
    return str(value).replace(",", ",,")


class Group(NamedTuple):
    """PEs that are alike."""

    name: str
    kind: str
    size: int
    memory: int
    endpoints: int = 0
    headers: int = 0
    link_delay: int = 0
    banks: int = 0

    # Of accelerators. The path of a logic that comes with Skerry is relative.
    logic: Path | None = None
    cost: int = 0

    def device(self, shipped_logics: Path = Path()) -> str:
        device = f"skerry-pes,name={self.name},kind={self.kind},count={self.size}"
        if self.memory:
            device += f",memory={qemu_size(self.memory)}"
        if self.logic:
            device += f",logic={qemu_text(shipped_logics / self.logic)}"
            device += f",cost={self.cost}"
        elif self.endpoints:
            device += f",endpoints={self.endpoints},headers={self.headers}"
        if self.banks:
            device += f",banks={self.banks}"
        if self.link_delay:
            device += f",link-delay={self.link_delay}"
        return device


def pages(
    table: Table, key: str, low: int, high: int, default: int | None = None
) -> int:
    size = table.size(key, low, high, default)
    if size % PAGE_SIZE:
        raise table.error(key, f"is {format_size(size)}, not a multiple of 4 KiB")
    return size


def core_group(
    name: str, kind: str, size: int, table: Table, least_memory: int
) -> Group:
    return Group(
        name,
        kind,
        size,
        pages(table, "memory", least_memory, MAX_SCRATCHPAD),
        table.integer("endpoints", MIN_ENDPOINTS, MAX_ENDPOINTS, default=32),
        table.integer("headers", MIN_HEADERS, MAX_HEADERS, default=1024),
    )


def _banks(table: Table) -> int:
    banks = table.integer("banks", 0, MAX_BANKS, default=0)
    if 0 < banks < MIN_BANKS:
        cause = f"is {banks}, but a switch needs {MIN_BANKS}; give 0 for none"
        raise table.error("banks", cause)
    return banks


def _logic(table: Table, group: str) -> Path:
    name = table.text("logic", group)
    if re.fullmatch(r"[\w-]+", name):
        return Path(f"{name}.so")
    file = table.path("logic").absolute()
    if not file.is_file():
        raise table.error("logic", f"there is no file {file}")
    return file


def _accelerator_group(name: str, kind: str, size: int, table: Table) -> Group:
    memory = 0
    if kind == "stream":
        memory = pages(
            table,
            "memory",
            MIN_STREAM_SCRATCHPAD,
            MAX_STREAM_SCRATCHPAD,
            DEFAULT_STREAM_SCRATCHPAD,
        )
    cost = table.duration("cost", 1, MAX_COST, DEFAULT_COST)
    return Group(name, kind, size, memory, logic=_logic(table, name), cost=cost)


def _stack_group(name: str, size: int, table: Table) -> Group:
    limits = (MIN_STACK_SCRATCHPAD, MAX_STREAM_SCRATCHPAD, DEFAULT_STACK_SCRATCHPAD)
    return Group(name, "stack", size, pages(table, "memory", *limits))


def _keys_of(kind: str) -> tuple[str, ...]:
    if kind in X86_KINDS:
        return ("memory", "endpoints", "headers", "banks")
    if kind == "stack":
        return ("memory",)
    return ("memory", "logic", "cost") if kind == "stream" else ("logic", "cost")


def user_group(groups: Table, name: str) -> Group:
    if not re.fullmatch(rf"[A-Za-z][A-Za-z0-9_-]{{,{MAX_NAME_LENGTH - 1}}}", name):
        raise groups.error(
            name,
            f"a group's name is up to {MAX_NAME_LENGTH} ASCII letters, digits, "
            "- and _, and starts with a letter",
        )
    if name in RESERVED_NAMES:
        raise groups.error(name, "this name belongs to a PE that every board has")
    table = groups.table(name)
    kind = table.choice("kind", KINDS) if "kind" in table else KINDS[0]
    # A board may give its cores a name that the default has for an accelerator.
    if kind in X86_KINDS and table.comes_from("cost", BOARDS):
        table.remove("cost")
    table.allow("kind", "count", *_keys_of(kind), "link_delay")
    if "kind" not in table:
        others = ", ".join(each for each in groups if each != name) or "none"
        cause = f"is missing, and a new group needs one; the other groups are {others}"
        raise table.error("kind", cause)
    size = table.integer("count", 0, MAX_USER_PES, default=1)
    if kind in X86_KINDS:
        group = core_group(name, kind, size, table, MIN_SCRATCHPAD)
        group = group._replace(banks=_banks(table))
    elif kind == "stack":
        group = _stack_group(name, size, table)
    else:
        group = _accelerator_group(name, kind, size, table)
    return group._replace(link_delay=table.duration("link_delay", 0, MAX_LINK_DELAY, 0))
