# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints a message's payload as the C type that its protocol declares.

GDB's own printing will not do: a message may be cut off within its type, and a
pointer in it means nothing in the VPE that happens to be selected.
"""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

import gdb

from skerry.debugger.guest.declarations import Declaration

TYPE_NAME = re.compile(r"([\w ]+)(?:\[([1-9]\d*)\])?")
AGGREGATES = (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)


@cache
def _resolved(path: str | Path) -> Path:
    return Path(path).resolve()


def _scope(declaration: Declaration) -> gdb.Block | None:
    """The source file that has the PROTOCOL, as others may use its names too."""
    name = f"protocol_{declaration.protocol.name}_holder"
    for space in gdb.progspaces():
        for objfile in space.objfiles():
            if _resolved(objfile.filename or "") == _resolved(declaration.program):
                symbol = objfile.lookup_static_symbol(name)
                return symbol.symtab.static_block() if symbol else None
    return None


def _find_type(declaration: Declaration, name: str) -> gdb.Type | None:
    """None if the program has no debug information."""
    scope, parts = _scope(declaration), TYPE_NAME.fullmatch(name)
    if not scope or not parts:
        return None
    with suppress(gdb.error):
        found = gdb.lookup_type(parts[1].strip(), scope)
        return found.array(int(parts[2]) - 1) if parts[2] else found
    return None


def _end(field: gdb.Field) -> int:
    assert field.type
    return -(-((field.bitpos or 0) + (field.bitsize or 8 * field.type.sizeof)) // 8)


def _members(value: gdb.Value, size: int) -> tuple[list[str], int]:
    """Those that lie within its first bytes, and where the last of them ends."""
    kind = value.type.strip_typedefs()
    fields = kind.fields()
    if kind.code == gdb.TYPE_CODE_UNION and size < kind.sizeof:
        # It was cut off after the member that is meant.
        fields = [field for field in fields if _end(field) == size]
    texts, used = [], 0
    for field in fields:
        start, member = (field.bitpos or 0) // 8, value[field]
        if not field.name and member.type.strip_typedefs().code in AGGREGATES:
            inner, length = _members(member, max(0, size - start))
            texts += inner
            used = max(used, start + length if inner else 0)
        elif start < _end(field) <= size:
            texts.append(f"{field.name} = {_format(member)}")
            used = max(used, _end(field))
    return texts, used


def _format(value: gdb.Value) -> str:
    kind = value.type.strip_typedefs()
    if kind.code in AGGREGATES:
        return f"{{{', '.join(_members(value, kind.sizeof)[0])}}}"
    if kind.code == gdb.TYPE_CODE_PTR:
        return f"{int(value):#x}"
    if kind.code == gdb.TYPE_CODE_INT and kind.sizeof == 1:
        return str(int(value))
    if kind.code != gdb.TYPE_CODE_ARRAY:
        return value.format_string()
    if kind.target().sizeof == 1:
        with gdb.with_parameter("print null-stop", kind.target().name == "char"):
            return value.format_string()
    items = (_format(value[i]) for i in range(kind.sizeof // kind.target().sizeof))
    return f"{{{', '.join(items)}}}"


def decode(declaration: Declaration, name: str, payload: bytes) -> tuple[str, int]:
    """A Decoder of skerry.debugger.views.channels."""
    kind = _find_type(declaration, name)
    if kind is None or not kind.sizeof:
        return "", 0
    value = gdb.Value(payload.ljust(kind.sizeof, b"\0"), kind)
    if len(payload) >= kind.sizeof:
        return f"({name}) {_format(value)}", _covered(kind)
    if kind.strip_typedefs().code not in AGGREGATES:
        return "", 0
    texts, used = _members(value, len(payload))
    return f"({name}) {{{', '.join(texts)}}}" if texts else "", used


def _covered(kind: gdb.Type) -> int:
    """A flexible array at its end may begin within what would be its padding."""
    kind = kind.strip_typedefs()
    if kind.code == gdb.TYPE_CODE_STRUCT:
        last = kind.fields()[-1]
        if last.type and last.type.code == gdb.TYPE_CODE_ARRAY and not last.type.sizeof:
            return _end(last)
    return kind.sizeof
