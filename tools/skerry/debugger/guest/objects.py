# SPDX-License-Identifier: GPL-2.0-or-later
"""Ways through the kernel's objects (kernel/objects.h). A `cap` is a struct Cap."""

from collections.abc import Iterable, Iterator
from typing import Any

from ..layouts import LONGEST_LIST, container_of, elements
from ..probe import AccessError
from .system import System, Vpe


def name_of(record: Any) -> str:
    """Of a struct Vpe, as a Vpe prints."""
    return f"{record.info.name} (VPE {record.info.id})"


def name_by_id(system: System, vpe_id: int) -> str:
    return str(system.vpes.get(vpe_id, f"VPE {vpe_id}"))


def table_of(vpe: Vpe) -> dict[int, Any]:
    """Its capabilities, by rising selector."""
    caps = {cap.selector: cap for cap in elements(vpe.record.table, "Cap", "in_table")}
    return dict(sorted(caps.items()))


def parent_of(cap: Any) -> Any:
    siblings = cap.in_parent.list
    return siblings and container_of(siblings, "Cap", "children")


def ancestry(cap: Any) -> list[Any]:
    """From the top of its tree down to the capability itself."""
    line = [cap]
    while parent := parent_of(line[-1]):
        if len(line) == LONGEST_LIST:
            raise AccessError("the derivation tree has no top")
        line.append(parent)
    return line[::-1]


def root_of(cap: Any) -> Any:
    """The capability that its object was made with."""
    return next((each for each in reversed(ancestry(cap)) if each.is_root), cap)


def subtree(cap: Any) -> Iterator[tuple[int, Any]]:
    """Itself and all that derive from it, each with its depth, parents first."""
    stack = [(0, cap)]
    for _ in range(LONGEST_LIST):
        if not stack:
            return
        depth, cap = stack.pop()
        yield depth, cap
        children = list(elements(cap.children, "Cap", "in_parent"))
        stack += [(depth + 1, child) for child in reversed(children)]
    raise AccessError("the derivation tree does not end")


def holders(system: System, caps: Iterable[Any]) -> list[Vpe]:
    """Those that are alive, each once."""
    found = map(system.vpes.get, sorted({cap.holder.info.id for cap in caps}))
    return [vpe for vpe in found if vpe and vpe.is_alive]


def relatives(system: System, cap: Any, kind: str) -> list[Any]:
    """The capabilities of a type at and below the root of this one's object."""
    number = system.layouts[kind]
    return [each for _, each in subtree(root_of(cap)) if each.type == number]


def start_header(system: System, vpe: Vpe) -> Any:
    return vpe.value("StartHeader", system.layouts["LAYOUT_START_INFO"])


def grant_names(system: System, vpe: Vpe) -> dict[int, str]:
    """What its parent has called the capabilities that it gave, by selector."""
    if not vpe.has_core:
        return {}
    try:
        header = start_header(system, vpe)
        return {g.selector: g.name for g in header.grants[: header.grant_count]}
    except AccessError:
        return {}
