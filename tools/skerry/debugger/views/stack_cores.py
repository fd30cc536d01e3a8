# SPDX-License-Identifier: GPL-2.0-or-later
"""The registers and stacks of a stack core (accel/support/stack/state.h)."""

from ..guest.system import System, Vpe
from ..wording import printable, word


def _stack(name: str, cells: list[int]) -> str:
    return f"  {name} stack, top last: {' '.join(map(hex, cells)) or 'empty'}"


def describe_state(system: System, element: int) -> list[str]:
    """Of a PE, or of the context of a suspended VPE."""
    state = system.module(element, "StackState")
    registers = state.registers
    mode = word(system.layouts, "StackMode", registers.mode, "STACK_MODE_")
    names = ("pc", "ir", "a", "lb", "ub", "tpc")
    values = (f"{name.upper()} {getattr(registers, name):#x}" for name in names)
    return [
        f"  Mode {mode}, after {registers.cycles} cycles",
        "  " + "  ".join(values),
        _stack("Data", state.data[: registers.data_depth]),
        _stack("Return", state.returns[: registers.return_depth]),
    ]


def describe_stack_vpe(system: System, vpe: Vpe) -> list[str]:
    heading = printable(f"{vpe} is a stack program")
    if vpe.element is None:
        return [f"{heading}, which the kernel is setting up."]
    place = "suspended" if vpe.is_suspended else f"on PE {vpe.element}"
    return [f"{heading}, {place}.", *describe_state(system, vpe.element)]
