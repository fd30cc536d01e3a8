# SPDX-License-Identifier: GPL-2.0-or-later
"""Makes layouts.json fit a kernel of the user's own, by that kernel's DWARF.

The types of the hardware and of the ABI stay ours. None of our kernel's types or
symbols stays, so what the other kernel lacks is an error, and is never misread.
"""

import json
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from .layouts import Layouts
from .layouts_build import symbols_of, types_of_unit

# The least by which system.py finds the PEs and VPEs
NEEDED_SYMBOLS = ("pe_count", "pes", "vpe_pool")
NEEDED_MEMBERS = {
    "Pe": ("group", "next"),
    "Pool": ("entries", "touched", "capacity"),
    "Vpe": ("info.id", "info.name", "info.state", "element", "group", "space.root"),
}


def _take_types(content: dict[str, Any], elf: ELFFile) -> None:
    wanted = set(content["kernel_types"])
    for name in wanted:
        del content["names"][name]
    if not elf.has_dwarf_info(strict=True):
        return
    # Their keys follow ours, and so their enumerators win.
    base = max(map(int, content["types"])) + 1
    # Reading all units takes seconds, and the largest one has most of the types.
    for unit in sorted(elf.get_dwarf_info().iter_CUs(), key=lambda each: -each.size):
        types, names = types_of_unit(unit, base)
        for name in sorted(wanted & names.keys()):
            if types.get(names[name], {}).get("size"):
                wanted.remove(name)
                content["names"][name] = names[name]
                _take_reachable(content["types"], types, names[name])
        if not wanted:
            return


def _take_reachable(taken: dict[str, Any], types: dict[int, Any], start: int) -> None:
    keys: list[int | None] = [start]
    while keys:
        if (key := keys.pop()) is not None and key in types and str(key) not in taken:
            kind = taken[str(key)] = types[key]
            keys += [kind.get("to"), kind.get("of")]
            keys += [member for _, member in kind.get("fields", {}).values()]


def _take_addresses(content: dict[str, Any], elf: ELFFile) -> None:
    """A kernel is taken to be mapped in one piece, as its last segment is."""
    *_, last = elf.iter_segments("PT_LOAD")
    values = {"MACRO_KERNEL_LOAD_ADDRESS": 0}
    if base := (last["p_vaddr"] - last["p_paddr"]) % 2**64:
        lowest = min(each["p_paddr"] for each in elf.iter_segments("PT_LOAD"))
        values = {"MACRO_KERNEL_BASE": base, "MACRO_KERNEL_LOAD_ADDRESS": lowest}
    content["types"]["addresses"] = {"values": values}


def _what_is_lacking(content: dict[str, Any]) -> str | None:
    for name in NEEDED_SYMBOLS:
        if name not in content["symbols"]["kernel"]:
            return f"the symbol {name}"
    layouts = Layouts(content)
    for name, members in NEEDED_MEMBERS.items():
        if name not in content["names"]:
            return f"debug information on the type {name}"
        for member in members:
            try:
                layouts.offset(name, member)
            except KeyError:
                return f"the member {member} in the type {name}"
    return None


def adapt(ours: Path, kernel: Path, output: Path) -> None:
    content = json.loads(ours.read_bytes())
    content["symbols"]["kernel"] = symbols_of(kernel)
    with kernel.open("rb") as file:
        elf = ELFFile(file)
        if "vpe_pool" in content["symbols"]["kernel"]:
            _take_types(content, elf)
        _take_addresses(content, elf)
    content["kernel_lacks"] = _what_is_lacking(content)
    output.write_text(json.dumps(content))
