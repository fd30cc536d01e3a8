# SPDX-License-Identifier: GPL-2.0-or-later
"""Writes layouts.json from the build's DWARF, so that no layout is stated twice."""

import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from elftools.dwarf.compileunit import CompileUnit
from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from .guest.programs import read_program

SIGNED_ENCODINGS = (5, 6)  # DW_ATE_signed and DW_ATE_signed_char
NAMING_TAGS = ("DW_TAG_typedef", "DW_TAG_variable")

# Where the standard servers keep their sessions, pipes, locks, regions and processes
SERVER_SOURCES = ("server.c", "main.c", "lock.c", "region.c", "table.c")
LAYER_SOURCES = ("wait.c",)


def _get(die: DIE, attribute: str, default: Any = None) -> Any:
    found = die.attributes.get(f"DW_AT_{attribute}")
    value = default if found is None else found.value
    return value.decode() if isinstance(value, bytes) else value


def _target(die: DIE, base: int) -> int | None:
    """A type is known by the offset of its entry, plus `base`."""
    while "DW_AT_type" in die.attributes:
        die = die.get_DIE_from_attribute("DW_AT_type")
        if die.tag not in ("DW_TAG_typedef", "DW_TAG_const_type"):
            return base + int(die.offset)
    return None


def _fields(die: DIE, base: int, start: int = 0) -> dict[str, tuple[int, int | None]]:
    fields: dict[str, tuple[int, int | None]] = {}
    for member in die.iter_children():
        offset = start + _get(member, "data_member_location", 0)
        if name := _get(member, "name"):
            fields[name] = (offset, _target(member, base))
        else:
            fields |= _fields(member.get_DIE_from_attribute("DW_AT_type"), base, offset)
    return fields


def _describe(die: DIE, base: int) -> dict[str, Any] | None:
    size = _get(die, "byte_size", 0)
    match die.tag:
        case "DW_TAG_base_type":
            kind = "char" if _get(die, "name") == "char" else "integer"
            signed = _get(die, "encoding") in SIGNED_ENCODINGS
            return {"kind": kind, "size": size, "signed": signed}
        case "DW_TAG_enumeration_type":
            values = {
                _get(e, "name"): _get(e, "const_value") for e in die.iter_children()
            }
            return {"kind": "integer", "size": size, "signed": False, "values": values}
        case "DW_TAG_pointer_type":
            return {"kind": "pointer", "size": size, "to": _target(die, base)}
        case "DW_TAG_structure_type" | "DW_TAG_union_type":
            return {"kind": "struct", "size": size, "fields": _fields(die, base)}
        case "DW_TAG_array_type":
            counts = [_get(r, "upper_bound", -1) + 1 for r in die.iter_children()]
            return {"kind": "array", "counts": counts, "of": _target(die, base)}
    return None


def symbols_of(path: Path) -> dict[str, tuple[int, int]]:
    with path.open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        if not isinstance(table, SymbolTableSection):
            return {}
        return {s.name: (s["st_value"], s["st_size"]) for s in table.iter_symbols()}


def types_of_unit(
    unit: CompileUnit, base: int = 0
) -> tuple[dict[int, Any], dict[str, Any]]:
    """The types by their keys, which start at `base`, and the keys by name."""
    types, names = {}, {}
    for die in unit.get_top_DIE().iter_children():
        if die.tag in NAMING_TAGS and _get(die, "name"):
            names[_get(die, "name")] = _target(die, base)
        elif description := _describe(die, base):
            types[base + die.offset] = description
    return types, names


def _types(path: Path, sources: Collection[str] = ()) -> dict[str, Any]:
    """Of a whole program, or of those of its source files that have these names."""
    content: dict[str, Any] = {"types": {}, "names": {}}
    with path.open("rb") as file:
        for unit in ELFFile(file).get_dwarf_info().iter_CUs():
            if (
                not sources
                or Path(_get(unit.get_top_DIE(), "name", "")).name in sources
            ):
                types, names = types_of_unit(unit)
                content["types"] |= types
                content["names"] |= names
    return content


def _kernel_types(path: Path) -> list[str]:
    """The names of those that a header in kernel/ declares."""
    with path.open("rb") as file:
        dwarf = ELFFile(file).get_dwarf_info()
        (unit,) = dwarf.iter_CUs()
        lines = dwarf.line_program_for_CU(unit)
        assert lines
        directories = [
            lines["include_directory"][each.dir_index] for each in lines["file_entry"]
        ]
        return [
            _get(die, "name")
            for die in unit.get_top_DIE().iter_children()
            if die.tag == "DW_TAG_typedef"
            and directories[_get(die, "decl_file")].endswith(b"/kernel")
        ]


def _state(path: Path, sources: Collection[str]) -> dict[str, Any]:
    program, content = read_program(path.name, path), _types(path, sources)
    assert program
    variables = {n: s for n, s in symbols_of(path).items() if n in content["names"]}
    _, build_id = program.identity
    return content | {"build_id": build_id, "symbols": {"program": variables}}


def _linux_calls(macros: Path) -> dict[str, str]:
    found = re.findall(r"^#define __NR_(\w+) (\d+)$", macros.read_text(), re.M)
    return {number: name for name, number in found}


def build(
    output: Path,
    types_file: Path,
    linux_numbers: Path,
    kernel: Path,
    helper: Path,
    posix_layer: Path,
    *servers: Path,
) -> None:
    content = _types(types_file)
    content["kernel_types"] = _kernel_types(types_file)
    content["linux_calls"] = _linux_calls(linux_numbers)
    content["symbols"] = {"kernel": symbols_of(kernel), "helper": symbols_of(helper)}
    content["servers"] = {path.name: _state(path, SERVER_SOURCES) for path in servers}
    content["posix_layer"] = _state(posix_layer, LAYER_SOURCES)
    output.write_text(json.dumps(content))
