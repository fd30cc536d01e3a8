# SPDX-License-Identifier: GPL-2.0-or-later
"""Where an address leads: through the page tables and the grants, or directly."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from ..guest import objects
from ..guest.memory import FRAME_MASK, PAGE, PRESENT, WRITABLE, Entry, PagedSpace
from ..guest.system import System, Vpe
from ..layouts import elements
from ..probe import AccessError
from ..wording import printable, table

USER = 4
NO_EXECUTE = 1 << 63


def _rights(value: int) -> str:
    if not value & PRESENT:
        return "not present"
    text = "read" + "+write" * bool(value & WRITABLE)
    text += "" if value & NO_EXECUTE else "+execute"
    return text if value & USER else f"{text}, helper only"


def _grant(system: System, vpe: Vpe, frame: int) -> str:
    """What the DTU lets the core do with a frame, whatever the tables say."""
    layouts, read = system.layouts, partial(system.probe.read, system.dram)
    position, index = divmod(frame, layouts["GRANTS_PER_LEAF"])
    directory = vpe.record.space.grants * PAGE
    leaf = layouts.value(
        "uint32_t", read, directory + position * layouts.size("uint32_t")
    )
    grant = layouts.value(
        "FrameGrant", read, leaf * PAGE + index * layouts.size("FrameGrant")
    )
    if not leaf or not grant.readers:
        return "not granted"
    return f"granted for read{'+write' if grant.writers else ''}"


def _mappings(system: System, vpe: Vpe, address: int) -> Iterator[Any]:
    index = address // system.layouts["LAYOUT_MAP_SPAN"]
    for page_table in elements(vpe.record.space.tables, "Table", "in_space"):
        if page_table.level == 0 and page_table.index == index:
            for cap in elements(page_table.mappings, "Cap", "in_table"):
                if 0 <= address - cap.mapping.address < cap.mapping.frames.count * PAGE:
                    yield cap


def _conclude(system: System, vpe: Vpe, address: int, last: Entry) -> Iterator[str]:
    subject = f"{address:#x} of {vpe}"
    physical = (last.value & FRAME_MASK) + address % PAGE
    in_dram = physical - system.layouts["LAYOUT_DRAM_WINDOW"]
    if not last.value & PRESENT:
        yield f"{subject} is not mapped."
    elif vpe.is_accelerator and (in_dram < 0 or not last.value & USER):
        yield f"{subject} is mapped only for a core: the DTU's MMU refuses it."
    elif in_dram < 0:
        yield f"{subject} is in its DTU: {_rights(last.value)}."
    else:
        yield f"{subject} is at {in_dram:#x} in DRAM: {_rights(last.value)}."
        yield f"The frame is {_grant(system, vpe, in_dram // PAGE)}."
    for source in map(objects.parent_of, _mappings(system, vpe, address)):
        holder = objects.name_of(source.holder)
        yield f"It was mapped from selector {source.selector} of {holder}."


def _walk(system: System, vpe: Vpe, space: PagedSpace, address: int) -> list[str]:
    entries = list(space.walk(address))
    if not entries:
        return [f"{address:#x} is outside the address space of {vpe}."]
    rows = [
        (e.level, f"{e.table:#x}", e.position, f"{e.value:#018x}", _rights(e.value))
        for e in entries
    ]
    lines = table(("LEVEL", "TABLE", "INDEX", "ENTRY", "RIGHTS"), rows)
    return [*lines, *_conclude(system, vpe, address, entries[-1])]


def _locate(system: System, vpe: Vpe | None, address: int) -> str:
    subject = f"{address:#x} of {vpe or 'the kernel'}"
    try:
        place = (vpe.memory if vpe else system.kernel_memory).locate(address)
        system.probe.read(place.element, place.address, 1)
    except AccessError:
        return f"{subject} is outside its scratchpad."
    if place.element == system.dram:
        return f"{subject} is at {place.address:#x} in DRAM, in the swap area."
    return (
        f"{subject} is at {place.address:#x} in the scratchpad of PE {place.element}."
    )


def _has_memory(vpe: Vpe) -> bool:
    """The kernel may have been stopped before it has made the tables."""
    has_tables = not vpe.is_paged or vpe.record.space.root != 0
    return vpe.is_alive and vpe.element is not None and has_tables


def describe_page(system: System, vpe: Vpe | None, address: int) -> list[str]:
    """For a VPE, or the kernel for None."""
    if vpe and not _has_memory(vpe):
        lines = [f"{vpe} has no memory."]
    elif vpe and isinstance(vpe.memory, PagedSpace):
        lines = _walk(system, vpe, vpe.memory, address)
    else:
        lines = [_locate(system, vpe, address)]
    return [printable(line) for line in lines]
