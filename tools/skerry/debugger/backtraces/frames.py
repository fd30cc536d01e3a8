# SPDX-License-Identifier: GPL-2.0-or-later
"""How to get from a frame to its caller's, for code without call frame information.

Debian's musl has none. So this follows a function's instructions from its start,
and keeps count of what they put on the stack. They are text in AT&T's syntax, as
objdump and GDB print it.
"""

import re
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

WORD = 8

# A signal handler returns to a ucontext with these from its sixth word on.
CONTEXT_ORDER = [f"r{number}" for number in range(8, 16)]
CONTEXT_ORDER += ["rdi", "rsi", "rbp", "rbx", "rdx", "rax", "rcx", "rsp", "rip"]
IN_CONTEXT = {name: WORD * word for word, name in enumerate(CONTEXT_ORDER, 5)}
CALLEE_SAVED = {"%rbx", "%rbp", "%r12", "%r13", "%r14", "%r15"}
PREFIX = re.compile(r"^(?:(?:repz?|bnd|notrack|addr32) +)+")


class Instruction(NamedTuple):
    address: int
    text: str


class Shape(NamedTuple):
    """All are distances below the CFA, which is RSP as it was before the call."""

    rsp: int | None = WORD  # None after an array of variable length
    rbp: int | None = None  # if it has been given the value of RSP
    saved: tuple[tuple[str, int], ...] = ()  # the caller's registers, like "rbx"


def _split(instruction: Instruction) -> tuple[str, str]:
    name, operands, *_ = [*PREFIX.sub("", instruction.text).split(), "", ""]
    return name, operands


def _signed(text: str) -> int:
    return (int(text or "0", 16) + (1 << 63)) % (1 << 64) - (1 << 63)


def _moved(distance: int | None, step: int) -> int | None:
    return None if distance is None else distance + step


def _push(shape: Shape, register: str) -> Shape:
    rsp, saved = _moved(shape.rsp, WORD), shape.saved
    if rsp and register in CALLEE_SAVED and register[1:] not in dict(saved):
        saved += ((register[1:], rsp),)
    return Shape(rsp, shape.rbp, saved)


def _pop(shape: Shape, register: str) -> Shape:
    saved = tuple(each for each in shape.saved if each != (register[1:], shape.rsp))
    rbp = None if register == "%rbp" else shape.rbp
    return Shape(_moved(shape.rsp, -WORD), rbp, saved)


def _new_rsp(shape: Shape, name: str, source: str) -> int | None:
    if name in ("add", "sub") and source.startswith("$"):
        return _moved(shape.rsp, _signed(source[1:]) * (1 if name == "sub" else -1))
    if name == "lea" and source.endswith("(%rbp)"):
        return _moved(shape.rbp, -_signed(source.removesuffix("(%rbp)")))
    return shape.rbp if (name, source) == ("mov", "%rbp") else None


def _after(shape: Shape, name: str, operands: str) -> Shape:
    if name.startswith("push"):
        return _push(shape, operands)
    if name in ("pop", "popq", "popf"):
        return _pop(shape, operands)
    if name == "leave":
        return _pop(shape._replace(rsp=shape.rbp), "%rbp")
    if (name, operands) == ("mov", "%rsp,%rbp"):
        return shape._replace(rbp=shape.rsp)
    if operands.endswith(",%rsp") and name not in ("cmp", "test"):
        return shape._replace(rsp=_new_rsp(shape, name, operands[: -len(",%rsp")]))
    return shape


def shapes_of(function: Sequence[Instruction]) -> dict[int, Shape]:
    """The frame's shape before each instruction, by its address."""
    positions = {each.address: at for at, each in enumerate(function)}
    found: dict[int, Shape] = {}
    # What nothing leads to is a case of a switch, reached by an indirect jump.
    at_switch = Shape()
    for start in range(len(function)):
        work = deque([(start, at_switch)])
        while work:
            at, shape = work.popleft()
            if at == len(function) or function[at].address in found:
                continue
            found[function[at].address] = shape
            name, operands = _split(function[at])
            if name.startswith("j") and operands.startswith("*"):
                at_switch = shape if shape != Shape() else at_switch
            elif name.startswith("j") and int(operands, 16) in positions:
                work.appendleft((positions[int(operands, 16)], shape))
            # A call may never return, so any other way to what follows it wins.
            if name == "call":
                work.append((at + 1, shape))
            elif name not in ("jmp", "ret", "ud2", "hlt"):
                work.appendleft((at + 1, _after(shape, name, operands)))
    return found
